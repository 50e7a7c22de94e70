//! A network beside its reference.

use insta::assert_snapshot;
use ruda_test::stepping::{
    Context, Divergence, Fields, Lockstep, LockstepError, Network, Node, NodeResult, Script,
};
use ruda_test::{HostData, Tolerance, client};
use ruda_test_kernels::faulty::Twin;
use ruda_test_kernels::stateful::adam::{Adam, HostAdam};
use ruda_test_kernels::stateful::decoder::{Decoder, HostDecoder, SIZE, WINDOW};

use super::{Noise, random, simulator};

fn divergence(lockstep: Lockstep) -> Divergence {
    match lockstep.try_run() {
        Err(LockstepError::Diverged(divergence)) => *divergence,
        other => panic!("it did not diverge: {other:?}"),
    }
}

fn adam(client: fn() -> cubecl::client::Client, twin: Twin) -> Lockstep<'static> {
    Script::new(200).input("adam.gradient", random(&[5])).lockstep(
        move || Network::new(&client()).node("adam", Adam::new(&client(), 5, twin)),
        move || Network::new(&client()).node("adam", HostAdam::new(5)),
    )
}

fn decoder(twin: Twin) -> Lockstep<'static> {
    Script::new(100)
        .input("decoder.token", random(&[3, SIZE]))
        .lockstep(
            move || Network::new(&client()).node("decoder", Decoder::new(&client(), twin)),
            || Network::new(&client()).node("decoder", HostDecoder::default()),
        )
        .leave_out("decoder.cache")
        .leave_out("decoder.position")
        .leave_out("decoder.tokens")
}

#[test]
fn adam_and_the_decoder_keep_step_with_their_references() {
    adam(client, Twin::Corrected).try_run().unwrap();
    adam(client, Twin::Corrected).resync().try_run().unwrap();
    decoder(Twin::Corrected).try_run().unwrap();
}

#[test]
fn a_bias_correction_off_by_one_is_found_in_the_first_step() {
    let Divergence { step, node, tensor, element, is_drift, shrunk, .. } =
        divergence(adam(client, Twin::Faulty));
    assert_eq!(
        (step, &*node, &*tensor, element, is_drift, shrunk),
        (1, "adam", "weights", vec![0], false, vec![1])
    );
    assert_snapshot!(divergence(adam(simulator, Twin::Faulty)), @r"
    step 1 is the first that diverges, in `weights` of node `adam`: 5/5 elements mismatched (max |Δ|=0.002559, mean |Δ|=0.002559, worst at [4])
      [0]: got 0.007441, expected 0.010, |Δ|=0.002559 > 1.001e-5 allowed
      [1]: got 0.007441, expected 0.010, |Δ|=0.002559 > 1.001e-5 allowed
      [2]: got -0.007441, expected -0.010, |Δ|=0.002559 > 1.001e-5 allowed
      [3]: got -0.007441, expected -0.010, |Δ|=0.002559 > 1.001e-5 allowed
      [4]: got -0.007441, expected -0.010, |Δ|=0.002559 > 1.001e-5 allowed
    === weights shape=[5] ===
      |         0          1          2          3          4
    --+-------------------------------------------------------
    0 |  0.007441*  0.007441* -0.007441* -0.007441* -0.007441*
    pattern: the output is 0.744137 times what was expected
    a step is wrong by itself, so this is no drift
    shrunk to 1 of 200 steps, with the inputs of 1
    ");
}

#[test]
fn a_cache_that_wraps_wrongly_is_found_when_it_first_wraps() {
    let Divergence { step, node, tensor, element, is_drift, shrunk, .. } =
        divergence(decoder(Twin::Faulty));
    assert_eq!(
        (step, &*node, &*tensor, element, is_drift, shrunk.len()),
        (WINDOW + 1, "decoder", "out", vec![0], false, WINDOW + 1)
    );
}

/// A running sum, which adds `error` in each step, and takes no input as less than `floor`.
#[derive(Debug)]
struct Total {
    sum: f64,
    error: f64,
    floor: f64,
}

impl Node for Total {
    const INPUTS: &[&str] = &["x"];
    const OUTPUTS: &[&str] = &["y"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        self.sum += context.read("x")?.get::<f64>(&[]).max(self.floor) + self.error;
        context.write("y", self.sum)
    }

    fn state(&mut self, fields: &mut Fields) {
        fields.field("sum", &mut self.sum);
    }
}

fn totals(error: f64, floor: f64) -> Network {
    let total = |error, floor| Total { sum: 0.0, error, floor };
    Network::new(&client())
        .node("z", total(error, floor))
        .node("a", total(0.0, f64::MIN))
        .connect("z.y", "a.x")
}

fn sums(steps: usize, error: f64, floor: f64) -> Lockstep<'static> {
    let script = Script::new(steps)
        .input("z.x", |step| HostData::from_vec([], vec![if step == 50 { -1.0 } else { 1.0 }]));
    script
        .lockstep(move || totals(error, floor), || totals(0.0, f64::MIN))
        .tolerance(Tolerance::atol_rtol(0.01, 0))
}

#[test]
fn a_late_fault_shrinks_to_the_one_step_that_shows_it() {
    let Divergence { step, node, shrunk, is_drift, .. } = divergence(sums(80, 0.0, 0.0));
    assert_eq!((step, &*node, shrunk, is_drift), (50, "z", vec![50], false));
}

#[test]
fn resyncing_tells_drift_from_a_wrong_step() {
    let drifting = divergence(sums(80, 0.001, f64::MIN));
    assert!(drifting.is_drift && drifting.step == 5, "{drifting}");
    sums(80, 0.001, f64::MIN).resync().try_run().unwrap();
    assert_eq!(divergence(sums(80, 0.001, 0.0).resync()).step, 50);
}

#[test]
fn a_run_that_fails_or_proves_nothing_is_no_pass() {
    let noise = |name: &'static str| move || Network::new(&client()).node(name, Noise);
    let runs = [
        sums(0, 0.0, 0.0),
        sums(3, 0.0, 0.0).tolerance(Tolerance::epsilon(100)),
        Script::new(3).lockstep(noise("a"), noise("b")),
        Script::new(3).lockstep(noise("z"), || totals(0.0, 0.0)),
        Script::new(3).lockstep(|| totals(0.0, 0.0), noise("z")),
    ];
    assert_snapshot!(runs.map(|run| run.try_run().unwrap_err().to_string()).join("\n"), @r"
    the lockstep run proved nothing: no output or shared field was compared that zeros would not match
    the lockstep run proved nothing: no output or shared field was compared that zeros would not match
    the reference has a node `b`, which the network lacks
    in the reference, node `z` failed in step 1: its input `x` has no value yet; give it one with `with_input` or `write`
    node `z` failed in step 1: its input `x` has no value yet; give it one with `with_input` or `write`
    ");
    assert!(std::panic::catch_unwind(|| ruda_test::Config::default().scope(|| sums(80, 0.0, 0.0).run())).is_err());
}

#[test]
fn a_counter_that_matches_does_not_vouch_for_the_floats() {
    let error =
        adam(simulator, Twin::Faulty).tolerance(Tolerance::epsilon(1e3)).try_run().unwrap_err();
    assert!(error.to_string().contains("proved nothing"), "{error}");
}

/// A running sum that keeps its state under `name`, and shows only that it has stepped.
#[derive(Debug)]
struct Hidden {
    name: &'static str,
    sum: f64,
    step: f64,
}

impl Node for Hidden {
    const OUTPUTS: &[&str] = &["done"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        self.sum += self.step;
        context.write("done", 1.0)
    }

    fn state(&mut self, fields: &mut Fields) {
        fields.field(self.name, &mut self.sum);
    }
}

#[test]
fn a_field_on_one_side_only_fails_unless_it_is_left_out() {
    let side =
        |name, step| move || Network::new(&client()).node("n", Hidden { name, sum: 0.0, step });
    let run = |name, step| Script::new(3).lockstep(side("sum", step), side(name, 1.0));
    let errors = [
        run("summ", 2.0),
        run("summ", 2.0).leave_out("n.sum"),
        run("summ", 2.0).leave_out("n.summ"),
        run("sum", 1.0).leave_out("n.total"),
        run("sum", 1.0).leave_out("n"),
    ];
    assert_snapshot!(errors.map(|run| run.try_run().unwrap_err().to_string()).join("\n"), @r"
    only the network has the field `n.sum`, and only the reference has the field `n.summ`; give a field one name on both sides, or say `.leave_out(..)`
    only the reference has the field `n.summ`; give a field one name on both sides, or say `.leave_out(..)`
    only the network has the field `n.sum`; give a field one name on both sides, or say `.leave_out(..)`
    `n.total` is left out, but is no node, field or output of either side
    the lockstep run proved nothing: no output or shared field was compared that zeros would not match
    ");
    assert_eq!(divergence(run("sum", 2.0)).tensor, "sum");
    run("sum", 1.0).try_run().unwrap();
    run("summ", 2.0).leave_out("n.sum").leave_out("n.summ").try_run().unwrap();
}
