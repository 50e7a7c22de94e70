//! A node that fails ends its run, and a mistake is named.

use std::error::Error;
use std::time::Duration;

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::stepping::{Context, Fields, Network, Node, NodeResult, run};
use ruda_test::{ReadError, TestInput};

use super::{MS, Noise, chain, device, simulator, stepped};

#[cube(launch)]
fn fill(y: &mut Tensor<f32>) {
    y[ABSOLUTE_POS] = 1.0;
}

#[derive(Debug, Clone, Copy)]
enum How {
    Error,
    Panic,
    /// It launches this many units on two elements.
    Launch(u32),
}

/// It fails in its third step. It has no output, so only its state can show a fault.
#[derive(Debug)]
struct Fragile(How, TensorHandle);

impl Node for Fragile {
    fn update(&mut self, context: &mut Context) -> NodeResult {
        let units = match self.0 {
            _ if context.now() < 3_000_000 => 2,
            How::Error => "many".parse()?,
            How::Panic => panic!("out of patience"),
            How::Launch(units) => units,
        };
        fill::launch(
            context.client(),
            CubeCount::new_single(),
            CubeDim::new_1d(units),
            self.1.clone().into_arg(),
        );
        Ok(())
    }

    fn state(&mut self, fields: &mut Fields) {
        fields.field("y", &mut self.1);
    }
}

#[test]
fn a_refused_kernel_is_a_refusal_in_lockstep() {
    let network = |units| {
        move || {
            let y = TestInput::builder(simulator(), [2]).zeros().generate();
            Network::new(&simulator()).node("fragile", Fragile(How::Launch(units), y))
        }
    };
    let script = |units| ruda_test::stepping::Script::new(3).lockstep(network(units), network(2));
    assert!(matches!(
        script(1 << 20).try_run(),
        Err(ruda_test::stepping::LockstepError::Refused(_))
    ));
    ruda_test::Config::default().scope(|| script(1 << 20).run());
    assert!(matches!(script(3).try_run(), Err(ruda_test::stepping::LockstepError::Failed(_))));
}

#[test]
fn a_failure_names_its_node_and_step_and_comes_back_from_every_later_call() {
    type Cause = dyn Error + 'static;
    type IsCause = fn(&Cause) -> bool;
    let kinds: [(_, _, IsCause); 4] = [
        (device(), How::Error, |cause| cause.is::<std::num::ParseIntError>()),
        (device(), How::Panic, |cause| cause.to_string().ends_with("out of patience")),
        (simulator(), How::Launch(1 << 20), |cause| cause.is::<ReadError>()),
        (simulator(), How::Launch(3), |cause| cause.to_string().contains("[out-of-bounds]")),
    ];
    for (client, how, is_its_cause) in kinds {
        let inner = Network::new(&client).node(
            "fragile",
            Fragile(how, TestInput::builder(client.clone(), [2]).zeros().generate()),
        );
        let mut run = stepped(run(chain(&device()).nest("in", inner)).with_input("a.u", 1.0), 2);
        let error = run.step(MS).unwrap_err();
        assert_eq!((error.node(), error.step()), (Some("in.fragile"), Some(3)));
        assert!(
            error.to_string().starts_with("node `in.fragile` failed in step 3: ")
                && is_its_cause(error.source().unwrap()),
            "{error}"
        );

        let later = [
            run.step(MS),
            run.step_nodes(MS, &["a"]),
            run.write("a.u", 0.0),
            run.read("a.x").map(drop),
            run.state_dict().map(drop),
        ];
        assert_eq!(run.timer().now(), 3_000_000);
        assert!(
            later
                .into_iter()
                .chain([run.shutdown()])
                .all(|later| later.unwrap_err().to_string() == error.to_string())
        );
    }
}

#[test]
fn each_mistake_is_named() {
    let (client, mut sound) = (device(), run(chain(&device())).with_input("a.u", 1.0));
    let first_step = |network| run(network).step(MS);
    let results = [
        first_step(Network::new(&client)),
        first_step(chain(&client)),
        first_step(chain(&client).node("a", Noise)),
        first_step(chain(&client).node("c.d", Noise)),
        first_step(chain(&client).connect("b.x", "b.u")),
        first_step(chain(&client).connect("b.u", "a.u")),
        first_step(chain(&client).connect("b.x", "a.v")),
        run(chain(&client)).with_input("u", 1.0).check(),
        stepped(run(chain(&client)).with_input("a.u", 1.0), 1).with_seed(1).check(),
        sound.step_nodes(MS, &["c"]),
        sound.write("b.u", 1.0),
        sound.step(Duration::MAX),
    ];
    insta::assert_snapshot!(results.map(|result| result.unwrap_err().to_string()).join("\n"), @r#"
    the network has no node
    node `a` failed in step 1: its input `u` has no value yet; give it one with `with_input` or `write`
    `a` must be letters, digits, `_` and `-`, and name one node
    `c.d` must be letters, digits, `_` and `-`, and name one node
    the input `b.u` is connected twice
    there is no output `b.u` to connect
    there is no input `a.v` to connect
    there is no port `u`, only ["a.u", "a.x", "b.u", "b.x"]
    `with_seed` must come before `with_state` and the first step
    there is no node `c`, only ["a", "b"]
    `b.u` cannot be written, since a node writes it as `a.x`
    a step of 18446744073709551615.999999999s passes 2⁶⁴ nanoseconds
    "#);
    sound.step(MS).unwrap();
    assert_eq!(sound.timer().now(), 1_000_000);
}

/// It launches this many units on a scratch buffer of two elements.
#[derive(Debug)]
struct Scribbler(u32);

impl Node for Scribbler {
    fn update(&mut self, context: &mut Context) -> NodeResult {
        let (client, units) = (context.client(), CubeDim::new_1d(self.0));
        let scratch = TestInput::builder(client.clone(), [2]).zeros().generate();
        fill::launch(client, CubeCount::new_single(), units, scratch.into_arg());
        Ok(())
    }
}

#[test]
fn a_finding_in_a_node_s_scratch_ends_the_run() {
    let step = |units| run(Network::new(&simulator()).node("n", Scribbler(units))).step(MS);
    assert!(step(3).unwrap_err().to_string().contains("[out-of-bounds]"));
    step(2).unwrap();
}
