//! Notices: the lines that a green run writes to stderr. Each careless test has a twin that gets none.

mod quiet;
mod settings;

use std::path::Path;
use std::process::Command;

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use insta::assert_snapshot;
use ruda_test::check::Tensors;
use ruda_test::reference;
use ruda_test::stepping::{Context, Fields, Network, Node, NodeResult, Script};
use ruda_test::timing::TimeExperiment;
use ruda_test::{
    Check, HostData, Need, Operand, Refused, TestInput, TestTensor, Tolerance, assert_close,
    assert_equals_approx, client,
};

use crate::{NEVER, launch_negate, negation, outcome, unjudged};

/// `y += a·x` with `adds`, and else `y = a·x`.
#[cube(launch)]
fn scale(x: &[f32], y: &mut [f32], a: f32, #[comptime] adds: bool) {
    if adds {
        y[CUBE_POS] += a * x[CUBE_POS];
    } else {
        y[CUBE_POS] = a * x[CUBE_POS];
    }
}

fn launch_scale(client: &Client, n: usize, [x, y]: [BufferArg; 2], a: f32, adds: bool) {
    scale::launch(client, CubeCount::new_1d(n as u32), CubeDim::new_single(), x, y, a, adds)
}

fn scaling(a: f32, adds: bool) -> impl Fn(&Client, &Tensors<TensorHandle>) {
    move |client, t| {
        launch_scale(client, t.dim("n"), ["x", "y"].map(|name| t.buffer_arg(name)), a, adds)
    }
}

fn input() -> TestTensor {
    TestInput::builder(client(), [8]).uniform(1, 1, 2).generate_test_tensor()
}

fn scaled(x: &TestTensor, name: &str, a: f32) -> TestTensor {
    let y = TestInput::builder(client(), [8]).name(name).output().generate_test_tensor();
    launch_scale(&client(), 8, [x.buffer_arg(), y.buffer_arg()], a, false);
    y
}

fn times(host: &HostData, a: f32) -> HostData {
    HostData::from_vec(host.shape(), host.to_vec::<f32>().iter().map(|x| a * x).collect())
}

fn unread_outputs(is_careless: bool) {
    let x = input();
    let (y, z) = (scaled(&x, "y", 1.0), scaled(&x, "z", 1.0));
    let by_handle = TestInput::builder(client(), [8]).name("w").output().generate_test_tensor();
    let argument = by_handle.handle.clone().binding().into_buffer_arg();
    launch_scale(&client(), 8, [x.buffer_arg(), argument], 1.0, false);
    let _unused = TestInput::builder(client(), [8]).output().generate_test_tensor();
    let chained = scaled(&scaled(&x, "between", 1.0), "last", 1.0).handle;
    assert_close(&y.read().unwrap(), &x.host);
    assert_close(&HostData::read(&client(), &chained).unwrap(), &x.host);
    negation(NEVER).run();
    if !is_careless {
        for output in [z, by_handle] {
            assert_close(&output.read().unwrap(), &x.host);
        }
    }
}

fn plain_update(is_careless: bool) {
    let (x, a) = (input(), 1e-4);
    let w = TestInput::builder(client(), [8]).in_place().uniform(1, 1, 2).generate_test_tensor();
    launch_scale(&client(), 8, [x.buffer_arg(), w.buffer_arg()], a, true);
    let epsilon = if is_careless { 1e-3 } else { 1e-6 };
    assert_equals_approx(&w.read().unwrap(), &times(&x.host, 1.0 + a), epsilon)
        .as_test_outcome()
        .enforce();
    // Here the starting values are the right answer.
    let kept = TestInput::builder(client(), [8]).in_place().arange().generate_test_tensor();
    assert_close(&kept.read().unwrap(), &kept.host);
}

fn plain_epsilon(is_careless: bool) {
    let small = times(&input().host, 1e-3);
    let epsilon = if is_careless { 1e-3 } else { 1e-6 };
    assert_equals_approx(&small, &times(&small, 1.0), epsilon).as_test_outcome().enforce();
    let peaked = HostData::from_fn([1000], |at| if at[0] == 501 { 1.0f32 } else { 1e-8 });
    assert_close(&peaked, &times(&peaked, 1.0));
}

fn idle_update(is_careless: bool) {
    let ranged = || Operand::new(["n"]).uniform(1, 2);
    let check = unjudged().input("x", ranged()).output("y", ranged().accumulates());
    let check = check.kernel(scaling(1e-4, true));
    let check = check.reference(|t| reference::zip(&t["y"], &t["x"], |y, x| y + 1e-4 * x));
    check.tolerance(Tolerance::epsilon(if is_careless { 1e-3 } else { 1e-6 })).run();
}

fn weak_properties(is_careless: bool) {
    type Holds = fn(&[f64], &[f64]) -> bool;
    let weak: [Holds; 7] = [
        |_, y| y.iter().all(|y| y.is_finite()),
        |x, y| x.iter().zip(y).all(|(x, y)| y + x < 1e-3),
        |x, y| x.iter().zip(y).all(|(x, y)| y + x > -1e-3),
        |x, y| x.iter().chain(y).sum::<f64>().abs() < 1e-3,
        |x, y| x.iter().zip(y).all(|(x, y)| (y + x).abs() <= 0.2 * x.abs()),
        |x, y| y[0] == -x[0],
        |x, y| x.iter().zip(y).all(|(x, y)| x * x == y * y),
    ];
    let tight: [Holds; 2] = [
        |x, y| x.iter().zip(y).all(|(x, y)| *y == -x),
        |x, y| {
            let [x, y] = [x, y].map(|values| HostData::from_vec([values.len()], values.into()));
            assert_close(&y, &times(&x, -1.0));
            true
        },
    ];
    for holds in if is_careless { &weak[..] } else { &tight } {
        let check = unjudged().dim("n", 2..=100).kernel(scaling(-1.0, false));
        check.property("p", |t| holds(&t.host("x").to_vec(), &t.host("y").to_vec())).run();
    }
}

fn time(check: Check) {
    let experiment = TimeExperiment::default().warm_ups(1).max_samples(2);
    experiment.measure(&mut check.workload(&[("n", 8)]).cold_cache()).expect_valid();
}

fn workloads(is_careless: bool) {
    let check = if is_careless { unjudged().kernel(scaling(-1.0, false)) } else { negation(NEVER) };
    time(check.repeatable());

    // `z` has no bound on values of both signs, and in the careless one on any.
    let both = unjudged().output("z", ["n"]).kernel(|client, t| {
        launch_negate(client, t, NEVER);
        launch_scale(client, t.dim("n"), ["x", "z"].map(|name| t.buffer_arg(name)), 1.0, false)
    });
    time(both.reference(move |t| {
        let is_free = is_careless || t["x"].elements().iter().any(|x| x.value() < 0.0);
        let z = reference::map(&t["x"], |x| x.allowing(if is_free { f64::INFINITY } else { 0.0 }));
        (reference::map(&t["x"], |x| -x), z)
    }));
}

/// Adds `rate` to its weight in each step, and refuses a negative one.
#[derive(Debug)]
struct Rising {
    weight: f32,
    rate: f32,
}

impl Node for Rising {
    const OUTPUTS: &[&str] = &["seen"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        if self.rate < 0.0 {
            return Err(ruda_test::ReadError::Refused("no such rate".into()).into());
        }
        self.weight = (self.weight + self.rate).min(2.0);
        context.write("seen", HostData::from_vec([1], vec![self.weight]))
    }

    fn state(&mut self, fields: &mut Fields) {
        fields.field("weight", &mut self.weight);
    }
}

/// The same under another type, to stand for a reference.
#[derive(Debug)]
struct Other(Rising);

impl Node for Other {
    const OUTPUTS: &[&str] = Rising::OUTPUTS;

    fn update(&mut self, context: &mut Context) -> NodeResult {
        self.0.update(context)
    }

    fn state(&mut self, fields: &mut Fields) {
        self.0.state(fields)
    }
}

fn rising(rate: f32) -> ruda_test::stepping::Lockstep<'static> {
    let network = |rate| move || Network::new(&client()).node("n", Rising { weight: 1.0, rate });
    Script::new(5)
        .lockstep(network(rate), move || {
            Network::new(&client()).node("n", Other(Rising { weight: 1.0, rate: rate.max(0.0) }))
        })
        .tolerance(Tolerance::epsilon(1e-2))
}

fn still_lockstep(is_careless: bool) {
    let rates = if is_careless { [1e-4, 0.0] } else { [0.1, 1.0] };
    rates.into_iter().for_each(|rate| rising(rate).run());
}

fn dropped_errors(is_careless: bool) {
    let errors: [fn(); 3] = [
        || drop(unjudged().try_run()),
        || drop(negation(NEVER).requires(Need::new("magic", |_| false)).try_run()),
        || drop(rising(-1.0).try_run()),
    ];
    let passes: [fn(); 2] = [|| drop(negation(NEVER).try_run()), || drop(rising(0.1).try_run())];
    // A test tells only of the first that it drops.
    for &body in if is_careless { &errors[..] } else { &passes } {
        let name = std::thread::current().name().unwrap().to_owned();
        std::thread::Builder::new().name(name).spawn(body).unwrap().join().unwrap();
    }
}

fn unjudged_sizes(is_careless: bool) {
    let check = negation(NEVER).dim("n", [8, 17]).kernel(move |client, t| {
        (!is_careless || t.dim("n") < 17)
            .then(|| launch_negate(client, t, NEVER))
            .ok_or(Refused::new("odd"))
    });
    check.run();
}

/// Negates `x` into `y`, and puts `x` in `spare`.
#[cube(launch)]
fn negate_and_keep(x: &[f32], y: &mut [f32], spare: &mut [f32]) {
    y[CUBE_POS] = -x[CUBE_POS];
    spare[CUBE_POS] = x[CUBE_POS];
}

fn unread_writes(is_careless: bool) {
    let with_spare = negation(NEVER).kernel(move |client, t| {
        let (n, [x, y]) = (t.dim("n"), ["x", "y"].map(|name| t.buffer_arg(name)));
        let spare = TensorHandle::empty(client, [n], t.dtype());
        let spare = || spare.clone().binding().into_buffer_arg();
        let (cubes, units) = (CubeCount::new_1d(n as u32), CubeDim::new_single());
        negate_and_keep::launch(client, cubes, units, x, y, spare());
        if !is_careless {
            launch_scale(client, n, [spare(), t.buffer_arg("y")], -1.0, false);
        }
    });
    with_spare.run();

    let x = input();
    let w = TestInput::builder(client(), [8]).name("w").in_place().zeros().generate_test_tensor();
    (0..2).for_each(|_| launch_scale(&client(), 8, [x.buffer_arg(), w.buffer_arg()], 1.0, true));
    let other = if is_careless { scaled(&x, "y", 2.0) } else { w };
    assert_close(&other.read().unwrap(), &times(&x.host, 2.0));
}

fn unseen_result(is_careless: bool) {
    let x = input();
    let got = scaled(&x, "y", 1.0).read().unwrap();
    assert!(if is_careless {
        got.len() == 8
    } else {
        got.to_vec::<f32>() == x.host.to_vec::<f32>()
    });
}

fn skipped_errors(is_careless: bool) {
    let x = input();
    let y = TestInput::builder(client(), [8]).name("y").output().generate_test_tensor();
    let count = if is_careless { 7 } else { 8 };
    launch_scale(&client(), count, [x.buffer_arg(), y.buffer_arg()], 2.0, false);
    if let Ok(got) = y.read() {
        assert_close(&got, &times(&x.host, 2.0));
    }
}

fn self_comparison(is_careless: bool) {
    let x = input();
    let (got, expected) = (scaled(&x, "y", 2.0).read().unwrap(), times(&x.host, 2.0));
    assert_close(&got, if is_careless { &got } else { &expected });
}

fn two_reads(is_careless: bool) {
    let x = input();
    let y = scaled(&x, "y", 2.0);
    let first = y.read().unwrap();
    if !is_careless {
        launch_scale(&client(), 8, [x.buffer_arg(), y.buffer_arg()], 2.0, false);
    }
    assert_close(&HostData::read(&client(), &y.handle).unwrap(), &first);
}

fn own_reference_kernel(is_careless: bool) {
    let check = unjudged().kernel(scaling(-1.0, false));
    match is_careless {
        true => check.reference_kernel(scaling(-1.0, false)).run(),
        false => check.reference_kernel(|client, t| launch_negate(client, t, NEVER)).run(),
    };
}

fn refused_launch(is_careless: bool) {
    let (x, units) = (input(), if is_careless { 4096 } else { 1 });
    let y = TestInput::builder(client(), [8]).output().generate_test_tensor();
    let (cubes, units) = (CubeCount::new_1d(8), CubeDim::new_1d(units));
    scale::launch(&client(), cubes, units, x.buffer_arg(), y.buffer_arg(), 1.0, false);
    if !is_careless {
        assert_close(&y.read().unwrap(), &x.host);
    }
}

fn wide_bounds(is_careless: bool) {
    let pairs = if is_careless { [(1.0, 0.3), (1.02, 0.05)] } else { [(1.0, 0.05), (1.001, 0.05)] };
    for (a, share) in pairs {
        let check = unjudged().kernel(scaling(a, false));
        check.reference(|t| reference::map(&t["x"], |x| x.allowing(share * x.value().abs()))).run();
    }
    let (tolerance, rate) = if is_careless { (0.2, 0.95) } else { (0.01, 1.000001) };
    let network = |rate| move || Network::new(&client()).node("n", Rising { weight: 0.5, rate });
    Script::new(3)
        .lockstep(network(rate), network(1.0))
        .tolerance(Tolerance::epsilon(tolerance))
        .run();
    rising(1.0).tolerance(Tolerance::epsilon(tolerance)).run();
}

fn thin_sweeps(is_careless: bool) {
    negation(NEVER).dim("n", 1..=6).cases(if is_careless { 4 } else { 12 }).run();
}

/// A test by its name. It is told whether to be careless.
type Twin = (&'static str, fn(bool));

macro_rules! twins {
    ($($name:ident),*) => {
        const TWINS: &[Twin] = &[$((stringify!($name), $name)),*];
    };
}

twins!(
    unread_outputs,
    plain_update,
    plain_epsilon,
    idle_update,
    weak_properties,
    workloads,
    still_lockstep,
    dropped_errors,
    unjudged_sizes,
    unread_writes,
    unseen_result,
    wide_bounds,
    thin_sweeps,
    skipped_errors,
    self_comparison,
    two_reads,
    own_reference_kernel,
    refused_launch
);

#[test]
#[ignore = "run in a child process by the tests of `notices`"]
fn child() {
    let Ok(chosen) = std::env::var("TWIN") else { return };
    let (name, is_careless) = chosen.rsplit_once(' ').unwrap();
    TWINS.iter().chain(quiet::RIGHT).find(|twin| twin.0 == name).unwrap().1(is_careless == "true");
}

/// Runs one twin in `directory`, where it leaves its records, and gives whether it passed, with its stderr.
fn run(directory: &Path, name: &str, is_careless: bool) -> (bool, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    for (variable, _) in std::env::vars().filter(|(variable, _)| variable.starts_with("RUDA_TEST_"))
    {
        command.env_remove(variable);
    }
    command.args(["--ignored", "--exact", "notices::child", "--nocapture"]).current_dir(directory);
    command.env("TWIN", format!("{name} {is_careless}")).env("RUDA_TEST_DEVICE", "sim");
    let output = command.env("RUDA_TEST_SAVE_RECORDS", directory.join("records")).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

/// The notices of one twin, which passes, prints no panic and records no failure of a sound run.
fn notices(name: &str, is_careless: bool) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    let (has_passed, stderr) = run(directory.path(), name, is_careless);
    assert!(has_passed && !stderr.contains("panicked"), "{name}: {stderr}");
    let has_failure = records(directory.path()).contains(r#""message":"#);
    assert_eq!(has_failure, (name, is_careless) == ("dropped_errors", true), "{name}");
    let lines = stderr.lines().filter_map(|line| line.strip_prefix("ruda-test: notices::child: "));
    let without_place =
        |line: &str| match line.strip_prefix("the comparison at tests/check/notices/mod.rs:") {
            Some(rest) => format!("the comparison at ..: {}", rest.split_once(": ").unwrap().1),
            None => line.into(),
        };
    lines.map(without_place).collect()
}

fn records(directory: &Path) -> String {
    let files = std::fs::read_dir(directory.join("records")).unwrap();
    files.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect()
}

#[test]
fn a_careless_test_gets_a_line() {
    let each = |(name, _): &(&str, _)| format!("{name}:\n  {}", notices(name, true).join("\n  "));
    assert_snapshot!(Vec::from_iter(TWINS.iter().map(each)).join("\n"), @"
    unread_outputs:
      [output-unjudged] the output `w` was launched on and never read; [output-unjudged] the output `z` was launched on and never read
    plain_update:
      the comparison at ..: [start-passes] under ε=0.001, the result would pass with the values that it started with
    plain_epsilon:
      the comparison at ..: [tolerance-loose] under ε=0.001, the result would pass with every element off by a tenth
    idle_update:
      check `negate`: [start-passes] `y` would pass with the values that it started with
    weak_properties:
      check `negate`: [decoy-passes] `y` is judged only by properties, which also hold of all zeros
      check `negate`: [decoy-passes] `y` is judged only by properties, which also hold of -10000 in every element
      check `negate`: [decoy-passes] `y` is judged only by properties, which also hold of 10000 in every element
      check `negate`: [decoy-passes] `y` is judged only by properties, which also hold of its values in reverse order
      check `negate`: [decoy-passes] `y` is judged only by properties, which also hold of 0.9 times its values
      check `negate`: [decoy-passes] `y` is judged only by properties, which also hold of its values with the last one times 0.9
      check `negate`: [decoy-passes] `y` is judged only by properties, which also hold of its values with their signs turned
    workloads:
      check `negate`: [self-compared] `y` was compared only with a second run
      check `negate`: [nothing-compared] `z` was never checked; vacuous: 1 because no bound can be derived
    still_lockstep:
      a lockstep run: [start-passes] `n.seen` would pass with the values that it started with; [start-passes] `n.weight` would pass with the values that it started with
      a lockstep run: [start-passes] the values that were compared never changed
    dropped_errors:
      [failure-ignored] check `negate` is invalid, and that was not enforced
      [failure-ignored] check `negate` could not run, and that was not enforced
      [failure-ignored] a lockstep run was refused, and that was not enforced
    unjudged_sizes:
      check `negate`: [cases-refused] 41 cases ran, but 19 refused because odd; [choice-unchecked] nothing was checked with n=17 (odd)
    unread_writes:
      check `negate`: [output-unjudged] `negate_and_keep` writes `arg2`, which is no declared output, and nothing reads it
      [output-unjudged] `scale` writes `w`, and nothing read that afterwards
    unseen_result:
      [output-unjudged] the tensor `y` was read back, and no value of any result was looked at
    wide_bounds:
      check `negate`: [tolerance-loose] `y` would pass with every element off by a tenth
      a lockstep run: [tolerance-loose] `n.seen` would pass with every element off by a tenth; [tolerance-loose] `n.weight` would pass with every element off by a tenth
    thin_sweeps:
      check `negate`: [sweep-short] a budget of 4 is too small to try n=3, 6
    skipped_errors:
      [failure-ignored] it got no result after this error: tensor `y`: 1 element never written, the first at [7]
    self_comparison:
      the comparison at ..: [self-compared] a tensor was compared with itself, so nothing was checked
    two_reads:
      the comparison at ..: [self-compared] both tensors are reads of one buffer, with no launch between them
    own_reference_kernel:
      check `negate`: [self-compared] the reference kernel made the very same launches as the kernel
    refused_launch:
      [not-run] the device refused its launch, and it read nothing back
    ");
}

#[test]
fn its_twin_gets_none() {
    for (name, _) in TWINS {
        assert_eq!(notices(name, false), [""; 0], "{name}");
    }
}

#[test]
fn a_summary_tells_of_constraints_and_of_bounds_only_where_there_are_any() {
    let summary = |check| outcome(check).unwrap().to_string();
    let halved = negation(NEVER).variant("fast", [false, true]);
    let halved =
        summary(halved.constraint(|case| case.variant::<bool>("fast") == (case.dim("n") > 9)));
    assert_snapshot!(halved.lines().find(|line| line.contains("constraints")).unwrap().trim(), @r"removed by constraints: 49.1% of the draws");
    let whole = summary(negation(NEVER));
    assert!(!whole.contains("constraints") && whole.contains("had no bound"), "{whole}");
    let peer = summary(unjudged().kernel(scaling(-1.0, false)).repeatable());
    assert!(peer.contains("cases, with no reference") && !peer.contains("had no bound"), "{peer}");
}
