//! Wrong verdicts and the time to a verdict on a real device, beside CubeCL's `Benchmark` and
//! criterion. `COMPARISONS` is the count of each kind: 200 by default, which take up to two hours.

use std::cmp::Ordering;
use std::fmt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use cubecl::benchmark::{Benchmark, BenchmarkComputations, TimingMethod};
use cubecl::prelude::*;
use ruda_test::timing::{Comparator, Verdict, Workload};
use ruda_test::{HostData, TestInput, TestTensor, assert_equals_approx};
use ruda_test_benchmarks::{Targets, this_program};

const UNITS: usize = 1 << 14;
/// The steps of the baseline, and of the kernel that does a tenth more.
const STEPS: [u32; 2] = [1000, 1100];
/// Our default. CubeCL's `Benchmark` gives no verdict, so its medians are held to it too.
const THRESHOLD: f64 = 0.03;

/// Converges to 2.
#[cube(launch)]
fn iterate(y: &mut [f32], steps: u32) {
    let mut value = f32::cast_from(ABSOLUTE_POS);
    for _ in 0..steps {
        value = 0.5 * value + 1.0;
    }
    y[ABSOLUTE_POS] = value;
}

struct Kernel {
    client: Client,
    y: TestTensor,
    steps: u32,
}

impl Kernel {
    fn new(steps: u32) -> Self {
        let client = ruda_test::client();
        Self {
            y: TestInput::builder(client.clone(), [UNITS]).output().generate_test_tensor(),
            client,
            steps,
        }
    }

    fn launch(&self) {
        iterate::launch(
            &self.client,
            CubeCount::new_1d(UNITS as u32 / 64),
            CubeDim::new_1d(64),
            self.y.buffer_arg(),
            self.steps,
        );
    }

    fn workload(&self) -> Workload<'_> {
        let validate = || {
            Ok(assert_equals_approx(
                &self.y.read()?,
                &HostData::from_vec([UNITS], vec![2.0; UNITS]),
                1e-6,
            ))
        };
        Workload::new("iterate", &self.client, || self.launch(), validate)
    }
}

impl Benchmark for Kernel {
    type Input = ();
    type Output = ();

    fn prepare(&self) {}

    fn execute(&self, (): ()) -> Result<(), String> {
        self.launch();
        Ok(())
    }

    fn name(&self) -> String {
        "iterate".into()
    }

    fn sync(&self) {
        cubecl::future::block_on(self.client.sync()).unwrap();
    }
}

fn ours(now: u32, before: u32) -> Verdict {
    let (a, b) = (Kernel::new(now), Kernel::new(before));
    Comparator::default().compare(&mut a.workload(), &mut b.workload()).verdict
}

fn by_cubecl(now: u32, before: u32) -> Verdict {
    let median = |steps| {
        BenchmarkComputations::new(&Kernel::new(steps).run(TimingMethod::System).unwrap())
            .median
            .as_secs_f64()
    };
    match median(now) / median(before) {
        ratio if ratio > 1.0 + THRESHOLD => Verdict::Slower,
        ratio if ratio < 1.0 / (1.0 + THRESHOLD) => Verdict::Faster,
        _ => Verdict::Same,
    }
}

/// One run of criterion, which prints its verdict against its last run in `directory`.
fn by_criterion(steps: u32, directory: &Path) -> Option<Verdict> {
    let output = this_program()
        .env("CRITERION_STEPS", steps.to_string())
        .env("CRITERION_HOME", directory)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8_lossy(&output.stdout);
    [
        ("regressed", Verdict::Slower),
        ("improved", Verdict::Faster),
        ("No change in performance", Verdict::Same),
        ("within noise threshold", Verdict::Same),
    ]
    .into_iter()
    .find_map(|(words, verdict)| text.contains(words).then_some(verdict))
}

/// The verdicts on one kind of pair.
#[derive(Default)]
struct Tally {
    pairs: usize,
    wrong: usize,
    inconclusive: usize,
}

/// How one tool did.
#[derive(Default)]
struct Score {
    equal: Tally,
    different: Tally,
    seconds: f64,
}

impl Score {
    fn add(&mut self, now: u32, before: u32, compare: impl FnOnce() -> Verdict) {
        let start = Instant::now();
        let verdict = compare();
        self.seconds += start.elapsed().as_secs_f64();
        let (tally, right) = match now.cmp(&before) {
            Ordering::Equal => {
                (&mut self.equal, matches!(verdict, Verdict::Same | Verdict::Inconclusive))
            }
            Ordering::Greater => (&mut self.different, verdict == Verdict::Slower),
            Ordering::Less => (&mut self.different, verdict == Verdict::Faster),
        };
        tally.pairs += 1;
        tally.wrong += usize::from(!right);
        tally.inconclusive += usize::from(verdict == Verdict::Inconclusive);
    }

    fn wrong(&self) -> usize {
        self.equal.wrong + self.different.wrong
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kind, tally) in [("equal", &self.equal), ("different", &self.different)] {
            let Tally { pairs, wrong, inconclusive } = tally;
            write!(f, "{pairs} {kind} pairs, {wrong} wrong, {inconclusive} inconclusive; ")?;
        }
        let verdicts = self.equal.pairs + self.different.pairs;
        write!(f, "{:.2} s a verdict", self.seconds / verdicts as f64)
    }
}

pub fn main() -> ExitCode {
    if let Ok(steps) = std::env::var("CRITERION_STEPS") {
        let kernel = Kernel::new(steps.parse().unwrap());
        criterion::Criterion::default()
            .bench_function("iterate", |bencher| bencher.iter(|| (kernel.launch(), kernel.sync())));
        std::process::exit(0);
    }
    let repeats: usize = std::env::var("COMPARISONS")
        .map_or(200, |text| text.parse().expect("a count of comparisons"));
    let directory = tempfile::tempdir().unwrap();
    let [mut mine, mut cubecl, mut criterion]: [Score; 3] = Default::default();

    // In the order A A B B A A .., each run of criterion is the baseline of the next.
    by_criterion(STEPS[0], directory.path());
    for turn in 0..2 * repeats {
        let (before, now) = (STEPS[turn / 2 % 2], STEPS[turn.div_ceil(2) % 2]);
        mine.add(now, before, || ours(now, before));
        cubecl.add(now, before, || by_cubecl(now, before));
        criterion.add(now, before, || {
            by_criterion(now, directory.path()).expect("criterion gave no verdict")
        });
        let wrong = [&mine, &cubecl, &criterion].map(Score::wrong);
        eprint!(
            "comparison {} of {}; wrong so far {wrong:?}; ours took {:.0} s\r",
            turn + 1,
            2 * repeats,
            mine.seconds
        );
    }
    eprintln!();
    // One verdict of its own takes it two runs.
    criterion.seconds *= 2.0;

    println!("ruda-test: {mine}\nCubeCL's Benchmark: {cubecl}\ncriterion: {criterion}");
    let mut targets = Targets::default();
    targets.report(
        format!("{} wrong verdicts", mine.wrong()),
        "no more than either",
        mine.wrong() <= cubecl.wrong().min(criterion.wrong()),
    );
    let share = mine.seconds / criterion.seconds;
    targets.report(format!("{share:.3} of criterion's time"), "at most a fifth", share <= 0.2);
    targets.exit_code()
}
