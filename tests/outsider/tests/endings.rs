//! Tests that end badly, and their twins. They are all ignored, and the command's tests run them by name.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Barrier;
use std::time::Duration;

use cubecl::prelude::*;
use outsider::{client, launch};

/// The variable that chooses what a test does.
const HOW: &str = "HOW";
const READY: &str = "ready to be killed";

fn how() -> String {
    std::env::var(HOW).unwrap_or_default()
}

/// It ends by itself in the end, so that a test of the command that fails leaves nothing behind.
fn wait_to_be_killed() {
    println!("\n{READY}");
    std::thread::sleep(Duration::from_secs(120));
}

/// Its launch begins, and then never gets past building the kernel.
#[cube(launch)]
fn stuck() {
    comptime!(wait_to_be_killed());
}

struct Observer;

impl cubecl::logging::LaunchObserver for Observer {
    fn launched(&self, _: &'static str) {}
}

#[test]
#[ignore]
fn child() {
    let client = client();
    // CubeCL has one place for an observer, and the verdict must not depend on who holds it.
    let _observation = cubecl::logging::LaunchObservation::new(std::sync::Arc::new(Observer));
    match &*how() {
        "stuck" => stuck::launch(&client, CubeCount::new_single(), CubeDim::new_single()),
        how => drop(launch(&client, 64, how == "sound")),
    }
    wait_to_be_killed();
}

#[test]
#[ignore]
fn kills_its_child() {
    launch(&client(), 64, true);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "child", "--nocapture"]).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    assert!(
        BufReader::new(child.stdout.take().unwrap()).lines().any(|line| line.unwrap() == READY)
    );
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
#[ignore]
fn aborts_after_its_launch() {
    launch(&client(), 64, how() == "sound");
    std::process::abort();
}

#[test]
#[ignore]
fn leaves_a_thread_launching() {
    launch(&client(), 64, true);
    std::thread::spawn(|| {
        loop {
            launch(&client(), 64, true);
        }
    });
    std::thread::sleep(Duration::from_millis(50));
}

#[test]
#[ignore]
fn times_its_launches() {
    let client = client();
    let time = |units| client.profile(|| drop(launch(&client, units, true)), "reverse");
    assert!(time(64).is_ok() && time(2048).is_err());
}

/// On two threads, the third starts once the first has passed, and crashes while the second runs.
mod four {
    use super::*;

    static BOTH_RUN: Barrier = Barrier::new(2);

    fn launch_unless_early() {
        if how() != "abort-early" {
            launch(&client(), 64, true);
        }
    }

    fn overflow(depth: u64) -> u64 {
        if depth == u64::MAX { 0 } else { std::hint::black_box(overflow(depth + 1)) + 1 }
    }

    #[test]
    #[ignore]
    fn a_passes() {
        launch_unless_early();
    }

    #[test]
    #[ignore]
    fn b_runs_on() {
        launch_unless_early();
        BOTH_RUN.wait();
        if how() != "sound" {
            wait_to_be_killed();
        }
    }

    #[test]
    #[ignore]
    fn c_crashes() {
        BOTH_RUN.wait();
        match &*how() {
            "abort" | "abort-early" => std::process::abort(),
            "exit" => std::process::exit(3),
            "overflow" => _ = overflow(0),
            // SAFETY: none, as this is meant to crash. No system maps its first page.
            "fault" => unsafe { std::ptr::without_provenance_mut::<u8>(1).write_volatile(1) },
            _ => launch_unless_early(),
        }
    }

    #[test]
    #[ignore]
    fn d_comes_last() {
        launch_unless_early();
    }
}
