//! Time and memory a step, early and late in a run of 100,000 steps of Adam.
//!
//! A machine's speed drifts more over the run than the target allows, so the last tenth takes turns with
//! the first tenth of a second run. That one has its own process, where nothing has built up.

use std::io::{BufRead, BufReader, Write};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use ruda_test::stepping::{Network, run};
use ruda_test::{Config, DeviceName};
use ruda_test_benchmarks::{Targets, held_bytes, median, median_seconds, this_program};
use ruda_test_kernels::faulty::Twin;
use ruda_test_kernels::stateful::adam::Adam;

const STEPS: usize = 100_000;
const STEPS_A_TURN: usize = 100;
const TURNS_A_TENTH: usize = STEPS / 10 / STEPS_A_TURN;

/// Makes this process the second run, on the device that it names.
const SECOND_RUN: &str = "SECOND_RUN";
/// Stands before each time that the second run prints, as a test harness may print too.
const REPLY: &str = "seconds a step: ";

/// Starts a run, and gives a function that takes one turn and returns its median seconds a step.
fn start(device: &DeviceName) -> impl FnMut() -> f64 + use<> {
    let client = ruda_test::client_for(device).unwrap();
    let network = Network::new(&client).node("adam", Adam::new(&client, 64, Twin::Corrected));
    let mut run = run(network).with_input("adam.gradient", vec![0.5f32; 64]);
    // One step of a turn is its warm-up.
    move || median_seconds(STEPS_A_TURN - 1, || run.step(Duration::from_millis(1)).unwrap())
}

/// Each turn's seconds a step in the first tenth of a second run, and in the next tenth of `turn`.
fn beside_a_second_run(device: &DeviceName, mut turn: impl FnMut() -> f64) -> Vec<(f64, f64)> {
    let mut second = this_program()
        .env(SECOND_RUN, device.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut requests = second.stdin.take().unwrap();
    let mut replies = BufReader::new(second.stdout.take().unwrap())
        .lines()
        .filter_map(|line| Some(line.unwrap().split_once(REPLY)?.1.parse::<f64>().unwrap()));
    let times = (0..TURNS_A_TENTH)
        .map(|_| {
            writeln!(requests).unwrap();
            (replies.next().expect("the second run ended early"), turn())
        })
        .collect();
    drop(requests);
    assert!(second.wait().unwrap().success());
    times
}

pub fn main() -> ExitCode {
    // A virtual machine's cores can differ twofold in speed for seconds, so both runs share the first.
    if !core_affinity::get_core_ids().is_some_and(|cores| core_affinity::set_for_current(cores[0]))
    {
        println!("The runs are not held to one core, so expect more noise.");
    }
    if let Ok(device) = std::env::var(SECOND_RUN) {
        let mut turn = start(&device.parse().unwrap());
        std::io::stdin().lines().for_each(|_| println!("{REPLY}{}", turn()));
        return ExitCode::SUCCESS;
    }
    let mut targets = Targets::default();
    for device in [&DeviceName::Sim("nvidia".into()), &Config::current().device] {
        let mut turn = start(device);
        let held = [(); 9].map(|()| {
            (0..TURNS_A_TENTH).for_each(|_| _ = turn());
            held_bytes()
        });
        let times = beside_a_second_run(device, &mut turn);
        let first = median(times.iter().map(|(first, _)| *first));
        let ratio = median(times.into_iter().map(|(first, last)| last / first));
        let figure = format!(
            "{device}: {:.0} µs a step in the first tenth, {ratio:.2}× that in the last",
            first * 1e6
        );
        targets.report(figure, "flat: at most 1.25×", ratio <= 1.25);
        let growth = (held_bytes() as f64 - held[0] as f64) / (0.9 * STEPS as f64);
        targets.report(
            format!("  the heap grows by {growth:.2} bytes a step"),
            "flat: under 8",
            growth < 8.0,
        );
    }
    targets.exit_code()
}
