//! Checks a softmax against a host reference, shows the diff of a faulty twin, and then a race
//! in a kernel whose values are right.

use ruda_test::experiment::ExecutionOutcome;
use ruda_test::sim::FindingKind;
use ruda_test::{Config, HostData, TestInput, TestOutcome, assert_close, assert_equals_approx};
use ruda_test_kernels::faulty::{self, Twin};
use ruda_test_kernels::{findings, worked};

/// Enforces an outcome as a test would, and prints how that fails. The example then goes on.
fn show_failure(outcome: TestOutcome) {
    let enforce = || {
        outcome.enforce();
        ExecutionOutcome::Value(())
    };
    let ExecutionOutcome::Failed(panic) = ExecutionOutcome::catch(enforce) else {
        panic!("the faulty twin should fail")
    };
    println!("{}", panic.split_once("Test failed: ").map_or(&*panic, |(_, why)| why));
}

pub(crate) fn main() {
    let client = ruda_test::client();
    let tensor = || TestInput::builder(client.clone(), [4, 6]);
    let x = tensor().linspace(78.0, 89.5).generate_test_tensor();
    let expected = HostData::from_fn([4, 6], |index| {
        let weight = |column| x.host.get::<f64>(&[index[0], column]).exp();
        weight(index[1]) / (0..6).map(weight).sum::<f64>()
    });

    let y = tensor().output().generate_test_tensor();
    worked::softmax::softmax(&client, &x.handle, &y.handle);
    assert_close(&y.read().unwrap(), &expected);
    println!("The softmax matches its reference.\n");

    println!("Its faulty twin does not subtract the row's maximum:\n");
    let y = tensor().output().generate_test_tensor();
    faulty::precision::launch_softmax(&client, Twin::Faulty, &x.handle, &y.handle);
    // In a test, RUDA_TEST_PRINT=1 turns drawing on.
    let mut drawing = Config::current();
    drawing.print.enabled = true;
    drawing.scope(|| {
        let result = assert_equals_approx(&y.read().unwrap(), &expected, 1e-5);
        println!();
        show_failure(result.as_test_outcome());
    });

    let [racy, ..] = findings::race::PAIRS else { unreachable!() };
    let mut unchecked = Config::current();
    (unchecked.sim.allow, unchecked.sim.seed) = (vec![FindingKind::Race], 0);
    let values = unchecked.scope(|| (racy.run)(Twin::Faulty)).read().unwrap();
    assert_close(&values, &HostData::from_fn([64], |index| 63.0 - index[0] as f32));
    println!("\nThis kernel reverses 64 values through shared memory, and gets every one right.");
    println!("On the simulator it fails all the same:\n");
    show_failure((racy.run)(Twin::Faulty).read().unwrap_err().into());
}
