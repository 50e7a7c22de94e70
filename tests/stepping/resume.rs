//! Stopping and restoring.

use std::sync::atomic::{AtomicU32, Ordering};

use ruda_test::client;
use ruda_test::stepping::{Context, Fields, Network, Node, NodeResult, Script, run};
use ruda_test_kernels::faulty::Twin;
use ruda_test_kernels::stateful::{adam::Adam, decoder};

use super::{MS, chain, device, noisy_chain, random, read, stepped};

#[test]
fn ten_steps_and_ten_more_equal_twenty_to_the_last_bit() {
    let mut first = stepped(run(noisy_chain()).with_seed(7), 9);
    // So that the nodes' last updates differ.
    first.step_nodes(MS, &["noise"]).unwrap();
    let resumed = run(noisy_chain()).with_state(&first.state_dict().unwrap());
    assert_eq!(
        (resumed.timer().now(), resumed.read_with_time("chain.b.x").unwrap().1),
        (10_000_000, Some(9_000_000))
    );

    let (mut resumed, mut unbroken) = (stepped(resumed, 10), stepped(first, 10));
    assert_eq!(read(&resumed, "chain.b.x").to_bits(), read(&unbroken, "chain.b.x").to_bits());
    assert_eq!(resumed.state_dict().unwrap(), unbroken.state_dict().unwrap());
    assert_ne!(stepped(resumed, 1).state_dict().unwrap(), unbroken.state_dict().unwrap());
}

#[test]
fn the_worked_nodes_resume() {
    let adam = || Network::new(&client()).node("adam", Adam::new(&client(), 5, Twin::Corrected));
    Script::new(8).input("adam.gradient", random(&[5])).check_resume(adam).unwrap();
    let decoder = || {
        Network::new(&client()).node("decoder", decoder::Decoder::new(&client(), Twin::Corrected))
    };
    Script::new(12)
        .input("decoder.token", random(&[3, decoder::SIZE]))
        .check_resume(decoder)
        .unwrap();
    Script::new(6).check_resume(noisy_chain).unwrap();
    assert!(Script::new(1).check_resume(noisy_chain).is_err());
}

/// Its output rises every fourth step.
#[derive(Debug)]
struct Schedule {
    count: u32,
    is_saved: bool,
}

impl Node for Schedule {
    const OUTPUTS: &[&str] = &["rate"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        self.count += 1;
        context.write("rate", f64::from(self.count / 4))
    }

    fn state(&mut self, fields: &mut Fields) {
        if self.is_saved {
            fields.field("count", &mut self.count);
        }
    }
}

#[test]
fn a_counter_left_out_of_the_state_is_named() {
    let check = |is_saved| {
        let network = || {
            chain(&device())
                .node("schedule", Schedule { count: 0, is_saved })
                .connect("schedule.rate", "a.u")
        };
        Script::new(6)
            .initial("a.u", ruda_test::HostData::from_vec([], vec![1.0]))
            .check_resume(network)
    };
    check(true).unwrap();
    let error = check(false).unwrap_err();
    assert_eq!(error.node.as_deref(), Some("schedule"));
    insta::assert_snapshot!(error, @r"
    node `schedule` does not resume: restored after step 1, `schedule/port/rate` differs at step 4
      `count: 1` came back as `count: 0`; list it in `Node::state`
    ");
}

#[derive(Debug)]
struct Global;

impl Node for Global {
    const OUTPUTS: &[&str] = &["out"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        context.write("out", CALLS.fetch_add(1, Ordering::Relaxed))
    }
}

#[test]
fn a_node_that_is_not_deterministic_is_named() {
    insta::assert_snapshot!(Script::new(3).check_resume(|| Network::new(&client()).node("global", Global)).unwrap_err(), @r"
    node `global` differs between two runs from the start, in `global/port/out` at step 1
      it depends on something that neither `Node::state` nor its `Debug` text holds
    ");
}
