//! What Cargo starts in place of each binary. It gives the binary its orders, and notes how it ended.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use ruda_test::sim::Profile;
use ruda_test::{Config, DeviceName};
use ruda_test_stand_in::{ORDERS_VARIABLE, Orders};
use serde::{Deserialize, Serialize};

use crate::Trouble;
use crate::arguments::Mode;
use crate::briefing::Briefing;
use crate::harness::{self, Passing};

/// The first argument of a runner.
pub const FLAG: &str = "--as-runner";

/// What a binary's directory holds: a [`Binary`], its launches, and the records of `ruda-test`'s own checks.
pub const BINARY_FILE: &str = "binary.json";
pub const LOG_FILE: &str = "launches.jsonl";
pub const RECORDS_DIRECTORY: &str = "records";

/// What rustdoc calls a binary of doctests. It takes no arguments, so asking it for its list would run it again.
const DOCTESTS: &str = "rust_out";
/// The hexadecimal digits that Cargo adds to a test binary's name.
const HASH_DIGITS: usize = 16;

/// One run of a binary.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Binary {
    pub package: String,
    pub name: String,
    /// The tests that its harness ran, if that got to its end, and those of them that failed.
    pub tests: BTreeSet<String>,
    pub failed: BTreeSet<String>,
    /// It failed, and no harness said in which test.
    pub is_broken: bool,
    /// The findings that its settings allow in every kernel.
    pub allow: Vec<String>,
    /// Those that they allow in one: the code, the kernel and the reason.
    pub allowances: Vec<[String; 3]>,
}

/// The profile that `device`, or else the settings, choose for every runtime.
pub fn profile(device: Option<&str>) -> Result<Option<String>, Trouble> {
    let (_, settings) = Config::load_with_origins()?;
    let configured =
        settings.into_iter().find(|setting| setting.name == "device").map(|setting| setting.value);
    let Some(text) = device.map(String::from).or(configured) else { return Ok(None) };
    match text.parse()? {
        DeviceName::Sim(name) if text.contains(':') => Ok(Some(Profile::named(&name)?.name)),
        DeviceName::Sim(_) => Ok(None),
        // The settings may name the card on which these tests usually run.
        _ if device.is_none() => Ok(None),
        _ => {
            Err(format!("--device takes a simulated device, such as sim:amd, and not `{text}`")
                .into())
        }
    }
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    match status.code() {
        Some(0) => ExitCode::SUCCESS,
        Some(code @ 1..=255) => ExitCode::from(code as u8),
        _ => ExitCode::FAILURE,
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
    let (arguments, settings) = (Vec::from_iter(arguments), Config::load()?.sim);
    let directory: PathBuf = tempfile::tempdir_in(&briefing.notes)?.keep();
    let mut binary = Binary {
        package: std::env::var("CARGO_PKG_NAME").unwrap_or_default(),
        name: name_of(path.as_ref()),
        is_broken: true,
        allow: settings.allow.iter().map(ToString::to_string).collect(),
        allowances: settings
            .allowances
            .iter()
            .map(|each| [each.finding.to_string(), each.kernel.clone(), each.reason.clone()])
            .collect(),
        ..Binary::default()
    };
    // It is saved first too, as this process may be killed along with a test that takes too long.
    let save = |binary: &Binary| {
        crate::crates::write(&directory.join(BINARY_FILE), &serde_json::to_vec(binary)?)
    };
    save(&binary)?;

    let orders = Orders::new(directory.join(LOG_FILE), profile(None)?, &settings);
    let mut command = Command::new(&path);
    briefing.restore(&mut command);
    command.args(&arguments).env(ORDERS_VARIABLE, serde_json::to_string(&orders)?);
    command.env("RUDA_TEST_SAVE_RECORDS", directory.join(RECORDS_DIRECTORY));
    if briefing.mode != Mode::Run {
        command.stdout(Stdio::piped());
    }
    let mut child = command.spawn().map_err(|error| format!("{}: {error}", path.display()))?;
    let output = child.stdout.take().map(|output| Passing::start(output, std::io::stdout()));
    let status = child.wait()?;
    let seen = output.map(Passing::finish).unwrap_or_default();
    if status.code().is_none() {
        eprintln!("ruda-test: `{}` ended with {status}", binary.name);
    }
    if seen.has_started && seen.has_ended && binary.name != DOCTESTS {
        binary.tests = harness::tests(&path, &arguments);
        binary.failed = if status.success() { BTreeSet::new() } else { seen.failed };
    }
    binary.is_broken = !status.success() && binary.failed.is_empty();
    save(&binary)?;
    Ok(exit_code(status))
}
