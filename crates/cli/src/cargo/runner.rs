//! What Cargo starts in place of each binary. It gives the binary its orders, and notes how it ended.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use ruda_test_config::{DeviceName, Loaded};
use ruda_test_process::{ORDERS_VARIABLE, Orders, crashed_thread};
use ruda_test_sim::Gpu;
use ruda_test_stand_in::Settings;

use super::arguments::Mode;
use super::briefing::Briefing;
use crate::Trouble;
use crate::account::ending::{Ending, Endings, MAIN, UNKNOWN_TEST};
use crate::account::harness::{self, Passing};
use crate::account::notes::{self, Binary, RECORDS_DIRECTORY};
use crate::signals::{self, Interrupts};
use crate::simulator;

/// The first argument of a runner.
pub const FLAG: &str = "--as-runner";

/// What rustdoc calls a binary of doctests. It takes no arguments, so asking it for its list would run it again.
const DOCTESTS: &str = "rust_out";
/// A binary of merged doctests starts a process for each only if this holds its path. Rustdoc leaves it out
/// when there is a runner.
const DOCTESTS_VARIABLE: &str = "RUSTDOC_DOCTEST_BIN_PATH";
/// The hexadecimal digits that Cargo adds to a test binary's name.
const HASH_DIGITS: usize = 16;

/// Why a binary is started.
#[derive(Debug, PartialEq)]
enum Purpose {
    /// To run its tests, with or without a harness.
    Tests,
    /// Nextest runs this one test.
    OneTest(String),
    /// Nextest asks which tests it has.
    List,
    /// It is the user's program.
    Program,
}

impl Purpose {
    fn of(mode: Mode, arguments: &[OsString]) -> Self {
        let exact = arguments.iter().skip_while(|each| *each != "--exact").nth(1);
        match (mode, exact) {
            (Mode::Test, _) => Self::Tests,
            (Mode::Run, _) => Self::Program,
            (Mode::Nextest, Some(name)) => Self::OneTest(name.to_string_lossy().into()),
            (Mode::Nextest, None) => Self::List,
        }
    }

    /// The endings when all that is known is that of the whole process.
    fn endings(&self, ending: Ending) -> Endings {
        match self {
            Self::Tests if ending == Ending::unseen() => {
                Endings::without_harness(UNKNOWN_TEST, ending)
            }
            Self::Tests | Self::Program => Endings::without_harness(MAIN, ending),
            Self::OneTest(name) => Endings::of_one_test(name, ending),
            Self::List => Endings::default(),
        }
    }
}

/// The profile that `device`, or else the settings, choose for every runtime.
pub fn profile(loaded: &Loaded, device: Option<&str>) -> Result<Option<String>, Trouble> {
    let configured =
        loaded.settings.iter().find(|it| it.name == "device").map(|it| it.value.clone());
    let Some(text) = device.map(String::from).or(configured) else { return Ok(None) };
    match text.parse()? {
        DeviceName::Sim(name) if text.contains(':') => Ok(Some(Gpu::named(&name)?.name)),
        DeviceName::Sim(_) => Ok(None),
        // The settings may name the card on which these tests usually run.
        _ if device.is_none() => Ok(None),
        _ => {
            Err(format!("--device takes a simulated device, such as sim:amd, and not `{text}`")
                .into())
        }
    }
}

fn name_of(binary: &Path) -> String {
    let stem = binary.file_stem().unwrap_or_default().to_string_lossy();
    let is_hash = |hash: &str| {
        hash.len() == HASH_DIGITS && hash.chars().all(|digit| digit.is_ascii_hexdigit())
    };
    stem.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map_or(&*stem, |(name, _)| name).into()
}

pub fn run(mut arguments: impl Iterator<Item = OsString>) -> Result<ExitCode, Trouble> {
    let briefing = Briefing::receive()?;
    let path = arguments.next().ok_or_else(|| format!("{FLAG} needs a binary"))?;
    let (arguments, loaded) = (Vec::from_iter(arguments), ruda_test_config::load()?);
    let rules = ruda_test_config::rules(&loaded.config.sim);
    let purpose = Purpose::of(briefing.mode, &arguments);
    let (directory, _alive) = notes::enter(&briefing.notes)?;
    let attempt = std::env::var("NEXTEST_ATTEMPT").ok().and_then(|number| number.parse().ok());
    let mut binary = Binary {
        lists_programs: false,
        skipped: Default::default(),
        package: std::env::var("CARGO_PKG_NAME").unwrap_or_default(),
        name: name_of(path.as_ref()),
        attempt: attempt.unwrap_or_default(),
        endings: purpose.endings(Ending::unseen()),
        rules: rules.clone(),
    };
    // It is saved first too, as this process may be killed along with a test that takes too long.
    binary.save(&directory)?;

    let plain_command = || {
        let mut command = Command::new(&path);
        briefing.restore(&mut command);
        command
    };
    let settings = Settings {
        profile: profile(&loaded, None)?,
        first_profile: loaded.config.sim.profiles[0].clone(),
        rules,
        reports_leaks: briefing.reports_leaks,
        names_programs: false,
    };
    let orders = Orders {
        simulator: std::env::current_exe()?,
        log: directory.clone(),
        settings: serde_json::to_string(&settings)?,
    };
    let mut command = plain_command();
    briefing.cuda.iter().try_for_each(|stand_ins| stand_ins.give_to_programs(&mut command))?;
    command.args(&arguments).env(ORDERS_VARIABLE, orders.to_string());
    command.env("RUDA_TEST_SAVE_RECORDS", directory.join(RECORDS_DIRECTORY));
    let is_doctests = purpose == Purpose::Tests && binary.name == DOCTESTS;
    command.envs(is_doctests.then_some((DOCTESTS_VARIABLE, &path)));
    if purpose == Purpose::Tests {
        command.stdout(Stdio::piped());
    }
    let mut interrupts = Interrupts::catch()?;
    let mut child = command.spawn().map_err(|error| format!("{}: {error}", path.display()))?;
    let process = child.id();
    let output = child.stdout.take().map(|output| Passing::start(output, std::io::stdout()));
    // Nextest signals a test's whole group, so the test has its signal already.
    let receivers = || Vec::from_iter((briefing.mode != Mode::Nextest).then_some(process));
    let status = interrupts.wait(&mut child, receivers)?.status;

    let of_process = || purpose.endings(Ending::of_process(status));
    binary.endings = match output.map(Passing::finish).filter(|seen| seen.announced.is_some()) {
        None => of_process(),
        Some(seen) if is_doctests => Endings::of_doctests(&seen, status),
        Some(seen) => match harness::tests(plain_command, &arguments) {
            // A custom harness may print Rust's first line and yet list no tests, so only its exit status counts.
            chosen if chosen.is_empty() && !seen.has_ended => of_process(),
            chosen => {
                Endings::of_harness(&seen, chosen, status, crashed_thread(&directory, process))
            }
        },
    };
    binary.save(&directory)?;
    if !signals::was_killed(status) {
        simulator::wait_for_all(&directory)?;
    }
    Ok(signals::end_as(status))
}
