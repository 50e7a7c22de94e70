//! The one table of settings, which serves both the file and the environment.

use std::path::PathBuf;

use ruda_test_records::{REPLAY_VARIABLE, SHARD_VARIABLE};
use ruda_test_tensor::View;
use ruda_test_words::alternatives;

use crate::notices::{NoticeCode, codes};
use crate::settings::{Config, Policy, is_every_profile};
use crate::shown::{POLICIES, Shown, VIEWS};

pub(crate) struct Key {
    pub section: &'static str,
    pub name: &'static str,
    pub variable: &'static str,
    /// Applies a value, or says what is wrong with it.
    pub set: fn(&mut Config, &str) -> Result<(), String>,
    pub get: fn(&Config) -> String,
}

/// For these keys, an empty value is a setting of its own, and does not leave the key unset.
const FILTER: &str = "filter";
pub(crate) const ALLOW: &str = "allow";
pub(crate) const DENY: &str = "deny";
const COMPILE_FOR: &str = "compile-for";
pub(crate) const LISTS: [&str; 4] = [ALLOW, DENY, COMPILE_FOR, PROFILES];

/// The keys that can weaken a run, with [`ALLOW`].
pub(crate) const POLICY: &str = "policy";
pub(crate) const PROFILES: &str = "profiles";
pub(crate) const CASES: &str = "cases";
pub(crate) const SHARD: &str = "shard";
pub(crate) const REPLAY: &str = "replay";

/// `sim` and `sim:nvidia` open the same device, but only `sim` makes a check sweep the other profiles too.
const DEVICE: Key = Key {
    section: "test",
    name: "device",
    variable: "RUDA_TEST_DEVICE",
    set: |config, text| {
        config.device = parsed(text)?;
        config.names_a_profile = text.contains(':') && config.device == parsed("sim")?;
        Ok(())
    },
    get: |config| if is_every_profile(config) { "sim".into() } else { config.device.to_string() },
};

macro_rules! keys {
    ($($section:literal $name:tt $variable:tt $($field:ident).+ = $parse:expr $(, then $next:ident)?;)*) => {
        pub(crate) const ALL: &[Key] = &[$(Key {
            section: $section,
            name: $name,
            variable: $variable,
            set: |config, text| $parse(text).map(|value| config.$($field).+ = value),
            get: |config| config.$($field).+.shown(),
        } $(, $next)?),*];
    };
}

keys! {
    "test" POLICY "RUDA_TEST_POLICY" policy = policy, then DEVICE;
    "print" "enabled" "RUDA_TEST_PRINT" print.enabled = switch;
    "print" "view" "RUDA_TEST_PRINT_VIEW" print.view = view;
    "print" "force-fail" "RUDA_TEST_PRINT_FORCE_FAIL" print.force_fail = switch;
    "print" "fail-only" "RUDA_TEST_PRINT_FAIL_ONLY" print.fail_only = switch;
    "print" "show-expected" "RUDA_TEST_PRINT_SHOW_EXPECTED" print.show_expected = switch;
    "print" "hex" "RUDA_TEST_PRINT_HEX" print.hex = switch;
    "print" "chain" "RUDA_TEST_PRINT_CHAIN" print.chain = switch;
    "print" FILTER "RUDA_TEST_PRINT_FILTER" print.filter = parsed;
    "sim" "seed" "RUDA_TEST_SIM_SEED" sim.seed = number;
    "sim" "step-limit" "RUDA_TEST_SIM_STEP_LIMIT" sim.step_limit = number;
    "sim" "cube-limit" "RUDA_TEST_SIM_CUBE_LIMIT" sim.cube_limit = number;
    "sim" "print-limit" "RUDA_TEST_SIM_PRINT_LIMIT" sim.print_limit = number;
    "sim" ALLOW "RUDA_TEST_SIM_ALLOW" sim.allow = list;
    "sim" "report-same-value-writes" "RUDA_TEST_SIM_REPORT_SAME_VALUE_WRITES" sim.report_same_value_writes = switch;
    "sim" "report-narrow-offsets" "RUDA_TEST_SIM_REPORT_NARROW_OFFSETS" sim.report_narrow_offsets = switch;
    "sim" PROFILES "RUDA_TEST_SIM_PROFILES" sim.profiles = profiles;
    "sim" "threads" "RUDA_TEST_SIM_THREADS" sim.threads = number;
    "sim" COMPILE_FOR "RUDA_TEST_SIM_COMPILE_FOR" sim.compile_for = list;
    "check" "seed" "RUDA_TEST_CHECK_SEED" check.seed = number;
    "check" CASES "RUDA_TEST_CHECK_CASES" check.cases = |text| number(text).map(Some);
    "check" "shrink-steps" "RUDA_TEST_CHECK_SHRINK_STEPS" check.shrink_steps = number;
    "check" "save" "RUDA_TEST_CHECK_SAVE" check.save = switch;
    "check" "directory" "RUDA_TEST_CHECK_DIRECTORY" check.directory = parsed;
    "check" "mutants" "RUDA_TEST_CHECK_MUTANTS" check.mutants = switch;
    "check" "mutant-limit" "RUDA_TEST_CHECK_MUTANT_LIMIT" check.mutant_limit = number;
    "check" SHARD SHARD_VARIABLE check.shard = parsed;
    "check" REPLAY REPLAY_VARIABLE check.replay = |text| parsed(text).map(Some);
    "notices" ALLOW "RUDA_TEST_NOTICES_ALLOW" notices.allow = notices;
    "notices" DENY "RUDA_TEST_NOTICES_DENY" notices.deny = notices;
    "save" "records" "RUDA_TEST_SAVE_RECORDS" save.records = directory;
    "save" "tensors" "RUDA_TEST_SAVE_TENSORS" save.tensors = directory;
}

impl Key {
    /// Whether a variable's text sets it. CI systems set a variable to the empty string to leave it
    /// unset.
    pub fn is_set_by(&self, text: &str) -> bool {
        !text.is_empty() || matches!(self.name, FILTER | ALLOW | DENY | COMPILE_FOR)
    }
}

/// A name in the spelling of the docs: lower case, with `-` for `_`.
pub(crate) fn normal(name: &str) -> String {
    name.trim().to_lowercase().replace('_', "-")
}

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| *name == normal(text));
    let names = || alternatives(choices.iter().map(|(name, _)| *name));
    found
        .map(|&(_, value)| value)
        .ok_or_else(|| format!("`{text}` is not valid; choose {}", names()))
}

fn policy(text: &str) -> Result<Policy, String> {
    choice(text, &POLICIES)
}

fn view(text: &str) -> Result<View, String> {
    choice(text, &VIEWS)
}

fn switch(text: &str) -> Result<bool, String> {
    choice(text, &[("true", true), ("false", false), ("1", true), ("0", false)])
}

fn number<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<T, String> {
    parsed(&text.replace('_', ""))
        .map_err(|error| format!("`{text}` is not valid ({error}); give a whole decimal number"))
}

fn directory(text: &str) -> Result<Option<PathBuf>, String> {
    Ok((!text.is_empty()).then(|| text.into()))
}

fn list<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<Vec<T>, String> {
    text.split(',').map(normal).filter(|code| !code.is_empty()).map(|code| parsed(&code)).collect()
}

fn notices(text: &str) -> Result<Vec<NoticeCode>, String> {
    let each: Result<Vec<_>, _> = list::<String>(text)?.iter().map(|word| codes(word)).collect();
    Ok(each?.concat())
}

/// A name may be that of a profile which the test defines later, so it is looked up when it is used.
fn profiles(text: &str) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for name in list::<String>(text)? {
        let name = name.strip_prefix("sim:").unwrap_or(&name).to_owned();
        names.extend((!names.contains(&name)).then_some(name));
    }
    if names.is_empty() {
        Err("name at least one profile, such as nvidia".into())
    } else {
        Ok(names)
    }
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}
