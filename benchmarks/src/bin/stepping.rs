//! Time and memory a step, early and late in a run of 100,000 steps of Adam.

use std::process::ExitCode;
use std::time::Duration;

use ruda_test::sim::{self, Profile};
use ruda_test::stepping::{Network, run};
use ruda_test_benchmarks::{Targets, held_bytes, median_seconds};
use ruda_test_kernels::faulty::Twin;
use ruda_test_kernels::stateful::adam::Adam;

const STEPS: usize = 100_000;

pub fn main() -> ExitCode {
    let mut targets = Targets::default();
    for (name, client) in [("sim", sim::client(&Profile::nvidia())), ("wgpu", ruda_test::client())]
    {
        let network = Network::new(&client).node("adam", Adam::new(&client, 64, Twin::Corrected));
        let mut run = run(network).with_input("adam.gradient", vec![0.5f32; 64]);
        let tenths = [(); 10].map(|()| {
            (
                median_seconds(STEPS / 10, || run.step(Duration::from_millis(1)).unwrap()),
                held_bytes(),
            )
        });
        let ((first, before), (last, after)) = (tenths[0], tenths[9]);
        let figure = format!(
            "{name}: {:.0} µs a step in the first tenth, {:.2}× that in the last",
            first * 1e6,
            last / first
        );
        targets.report(figure, "flat: at most 1.25×", last <= 1.25 * first);
        let growth = (after as f64 - before as f64) / (0.9 * STEPS as f64);
        targets.report(
            format!("  the heap grows by {growth:.2} bytes a step"),
            "flat: under 8",
            growth < 8.0,
        );
    }
    targets.exit_code()
}
