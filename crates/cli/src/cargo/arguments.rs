//! The command line. Nearly all of it is Cargo's, and is passed on as it is.

use std::ffi::{OsStr, OsString};

use crate::Trouble;

pub const USAGE: &str = "\
Run a package's CubeCL or Burn tests, unchanged, on a simulated GPU that checks every launch

Usage: cargo ruda-test [test] [--device DEVICE] [cargo test's arguments]
       cargo ruda-test run [--device DEVICE] [cargo run's arguments]
       cargo ruda-test nextest [--device DEVICE] [cargo nextest run's arguments]

It stands in for CubeCL's cuda, hip and cpu runtimes, so turn one of them on.

Options:
      --device DEVICE  sim:nvidia, sim:amd or sim:webgpu, for all three
                       [default: sim:amd for hip, and else sim:nvidia]
  -h, --help           Print help
  -V, --version        Print version

Examples:
  cargo ruda-test --features cuda
  cargo ruda-test --device sim:webgpu --features cubecl/cuda reduce -- --nocapture

Exit status: Cargo's if that fails, 1 for a finding or if nothing was launched, 2 for trouble.";

/// The subcommands of nextest that build.
const NEXTEST_COMMANDS: [&str; 3] = ["run", "r", "list"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Test,
    Run,
    Nextest,
}

#[derive(Debug, PartialEq)]
pub enum Request {
    Run(Arguments),
    Help,
    Version,
}

#[derive(Debug, PartialEq)]
pub struct Arguments {
    pub mode: Mode,
    pub device: Option<String>,
    pub target_directory: Option<OsString>,
    /// Cargo's subcommand, in one or two words.
    pub command: Vec<OsString>,
    /// What stands before any `--`.
    pub options: Vec<OsString>,
    /// The rest, with that `--`.
    pub trailing: Vec<OsString>,
}

/// Takes each `name VALUE` and `name=VALUE` out of `options`, and gives the values.
fn take(options: &mut Vec<OsString>, name: &str) -> Result<Vec<OsString>, Trouble> {
    let (mut values, mut rest) = (Vec::new(), std::mem::take(options).into_iter());
    while let Some(option) = rest.next() {
        match option.to_str().and_then(|text| text.strip_prefix(name)) {
            Some("") => values.push(rest.next().ok_or_else(|| format!("{name} needs a value"))?),
            Some(joined) if joined.starts_with('=') => values.push(joined[1..].into()),
            _ => options.push(option),
        }
    }
    Ok(values)
}

impl Request {
    pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Self, Trouble> {
        let mut arguments = arguments.peekable();
        // Cargo gives a subcommand its own name first.
        arguments.next_if_eq("ruda-test");
        let mut options =
            Vec::from_iter(std::iter::from_fn(|| arguments.next_if(|each| each != "--")));
        let has = |names: [&str; 2]| {
            options.iter().any(|option| names.map(OsStr::new).contains(&&**option))
        };
        match () {
            () if has(["-h", "--help"]) => return Ok(Self::Help),
            () if has(["-V", "--version"]) => return Ok(Self::Version),
            () => {}
        }
        let device =
            take(&mut options, "--device")?.pop().map(|name| name.to_string_lossy().into());
        let target_directory = take(&mut options, "--target-dir")?.pop();
        let mut word = |words: &[&str]| {
            let is_first =
                options.first().is_some_and(|first| words.iter().any(|word| first == word));
            is_first.then(|| options.remove(0))
        };
        let (mode, command) = match word(&["test", "run", "nextest"]) {
            Some(run) if run == "run" => (Mode::Run, vec![run]),
            Some(nextest) if nextest == "nextest" => {
                (Mode::Nextest, vec![nextest, word(&NEXTEST_COMMANDS).unwrap_or("run".into())])
            }
            _ => (Mode::Test, vec!["test".into()]),
        };
        Ok(Self::Run(Arguments {
            mode,
            device,
            target_directory,
            command,
            options,
            trailing: arguments.collect(),
        }))
    }
}

impl Arguments {
    pub fn values(&self, name: &str) -> Vec<OsString> {
        take(&mut self.options.clone(), name).unwrap_or_default()
    }

    /// The options that say which workspace is meant, and how its packages may be fetched.
    pub fn of_resolving(&self) -> Vec<OsString> {
        let pairs = ["--manifest-path", "--config"]
            .map(|name| self.values(name).into_iter().flat_map(move |value| [name.into(), value]));
        let is_offline =
            self.options.iter().any(|option| option == "--offline" || option == "--frozen");
        pairs.into_iter().flatten().chain(is_offline.then(|| "--offline".into())).collect()
    }

    pub fn is_locked(&self) -> bool {
        self.options.iter().any(|option| option == "--locked" || option == "--frozen")
    }

    /// Whether it asks only to build or to list.
    pub fn runs_nothing(&self) -> bool {
        self.options.iter().any(|option| option == "--no-run")
            || self.mode == Mode::Test && self.trailing.iter().any(|option| option == "--list")
            || self.command.ends_with(&["list".into()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Arguments {
        match Request::parse(line.split(' ').map(OsString::from)) {
            Ok(Request::Run(arguments)) => arguments,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn only_our_options_are_taken_and_only_before_the_dashes() {
        let arguments =
            parsed("ruda-test --device sim:amd run --target-dir=t -p x -- --device 3 --help");
        assert_eq!((arguments.mode, arguments.device.unwrap()), (Mode::Run, "sim:amd".into()));
        assert_eq!(arguments.target_directory.unwrap(), "t");
        assert_eq!(
            [arguments.options, arguments.trailing].concat(),
            ["-p", "x", "--", "--device", "3", "--help"]
        );
        assert!(Request::parse(["--device".into()].into_iter()).is_err());
    }

    #[test]
    fn a_subcommand_is_told_from_a_filter() {
        let words = |line| [parsed(line).command, parsed(line).options];
        assert_eq!(words("test run"), [["test"], ["run"]]);
        assert_eq!(words("reduce"), [["test"], ["reduce"]]);
        assert_eq!(words("nextest sum"), words("nextest run sum"));
        assert!(parsed("nextest list").runs_nothing() && !parsed("list").runs_nothing());
    }

    #[test]
    fn resolving_gets_the_manifest_and_stays_offline() {
        assert_eq!(
            parsed("--frozen --manifest-path=a --lib").of_resolving(),
            ["--manifest-path", "a", "--offline"]
        );
    }
}
