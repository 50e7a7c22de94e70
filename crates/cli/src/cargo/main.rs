//! `cargo ruda-test`: runs a package's own tests with the simulator in place of CubeCL's runtimes.
//!
//! It prepares a lockfile and a target directory of its own, and has Cargo patch the stand-ins in.
//! Cargo starts each test binary through this same program, as its [`runner`]. What the binaries
//! leave behind then goes into one [`account`].

mod account;
mod arguments;
mod briefing;
mod crates;
mod destination;
mod harness;
mod lockfile;
mod mirror;
mod project;
mod records;
mod runner;
mod runner_settings;
#[path = "../text.rs"]
#[allow(dead_code)]
mod text;
mod toolchain;
mod wording;

use std::process::ExitCode;

use ruda_test::Config;

use self::account::Account;
use self::arguments::{Arguments, Request, USAGE};
use self::briefing::Briefing;
use self::destination::Destination;
use self::project::Project;

/// Why there is no run to speak of.
type Trouble = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    let result = match arguments.next_if_eq(runner::FLAG) {
        Some(_) => runner::run(arguments),
        None => Request::parse(arguments).and_then(|request| match request {
            Request::Run(arguments) => run(&arguments),
            Request::Help => Ok(say(USAGE)),
            Request::Version => Ok(say(concat!("cargo-ruda-test ", env!("CARGO_PKG_VERSION")))),
        }),
    };
    result.unwrap_or_else(|trouble| {
        eprintln!("ruda-test: {}", wording::block(&trouble.to_string(), ""));
        ExitCode::from(2)
    })
}

fn say(text: &str) -> ExitCode {
    println!("{text}");
    ExitCode::SUCCESS
}

fn run(arguments: &Arguments) -> Result<ExitCode, Trouble> {
    let project = Project::find(arguments)?;
    let claim = || {
        Destination::claim(&project.target)
            .map_err(|error| format!("{}: {error}", project.target.display()))
    };
    let destination = (!arguments.runs_nothing()).then(claim).transpose()?;
    // This announces the variables that weaken a run.
    let config = Config::load().map(|_| Config::current())?;
    let profile =
        runner::profile(arguments.device.as_deref())?.unwrap_or(config.sim.profiles[0].clone());
    let build = project.prepare(arguments, profile.starts_with("webgpu"))?;

    let notes = tempfile::Builder::new().prefix("run-").tempdir_in(&project.target)?;
    let mut cargo = Briefing::give(build, notes.path(), arguments)?;
    let status = cargo.status().map_err(|error| format!("cannot run cargo: {error}"))?;
    let account = Account::read(notes.path())?;
    // The build failed, or only a build or a list was asked for.
    if account.tests.is_empty() && !status.success()
        || arguments.runs_nothing() && !account.has_faults()
    {
        return Ok(runner::exit_code(status));
    }

    let destination = destination.map_or_else(claim, Ok)?;
    let directory = config.save.records.as_ref().unwrap_or(&destination.directory);
    records::write(&account, directory)?;
    eprint!("{}", wording::account(&account, &project.hint(arguments)));
    eprintln!("for a page: ruda-test report {}", directory.display());
    Ok(match account.has_faults() || account.has_checked_nothing() {
        true if status.success() => ExitCode::FAILURE,
        _ => runner::exit_code(status),
    })
}
