//! The one table of settings, which serves both the file and the environment.

use ruda_test_tensor::View;
use runtime::sim::FindingKind;

use super::{Config, Policy};

pub(super) struct Key {
    pub section: &'static str,
    pub name: &'static str,
    pub variable: &'static str,
    /// Applies a value, or says what is wrong with it.
    pub set: fn(&mut Config, &str) -> Result<(), String>,
}

/// The keys whose empty value means something.
const FILTER: &str = "filter";
/// It is also the only list.
pub(super) const ALLOW: &str = "allow";

macro_rules! keys {
    ($($section:literal $name:tt $variable:literal $($field:ident).+ = $parse:expr;)*) => {
        pub(super) const ALL: &[Key] = &[$(Key {
            section: $section,
            name: $name,
            variable: $variable,
            set: |config, text| $parse(text).map(|value| config.$($field).+ = value),
        }),*];
    };
}

keys! {
    "test" "policy" "RUDA_TEST_POLICY" policy = policy;
    "test" "device" "RUDA_TEST_DEVICE" device = parsed;
    "print" "enabled" "RUDA_TEST_PRINT" print.enabled = switch;
    "print" "view" "RUDA_TEST_PRINT_VIEW" print.view = view;
    "print" "force-fail" "RUDA_TEST_PRINT_FORCE_FAIL" print.force_fail = switch;
    "print" "fail-only" "RUDA_TEST_PRINT_FAIL_ONLY" print.fail_only = switch;
    "print" "show-expected" "RUDA_TEST_PRINT_SHOW_EXPECTED" print.show_expected = switch;
    "print" FILTER "RUDA_TEST_PRINT_FILTER" print.filter = parsed;
    "sim" "seed" "RUDA_TEST_SIM_SEED" sim.seed = number;
    "sim" "step-limit" "RUDA_TEST_SIM_STEP_LIMIT" sim.step_limit = number;
    "sim" ALLOW "RUDA_TEST_SIM_ALLOW" sim.allow = findings;
    "sim" "report-same-value-writes" "RUDA_TEST_SIM_REPORT_SAME_VALUE_WRITES" sim.report_same_value_writes = switch;
    "sim" "threads" "RUDA_TEST_SIM_THREADS" sim.threads = number;
    "check" "seed" "RUDA_TEST_CHECK_SEED" check.seed = number;
    "check" "cases" "RUDA_TEST_CHECK_CASES" check.cases = |text| number(text).map(Some);
    "check" "shrink-steps" "RUDA_TEST_CHECK_SHRINK_STEPS" check.shrink_steps = number;
    "check" "save" "RUDA_TEST_CHECK_SAVE" check.save = switch;
    "check" "directory" "RUDA_TEST_CHECK_DIRECTORY" check.directory = parsed;
    "check" "replay" "RUDA_TEST_REPLAY" check.replay = |text| parsed(text).map(Some);
}

impl Key {
    /// CI systems set a variable to the empty string to leave it unset.
    pub fn set_from_variable(&self, config: &mut Config, text: &str) -> Result<(), String> {
        match text.trim() {
            "" if ![FILTER, ALLOW].contains(&self.name) => Ok(()),
            text => (self.set)(config, text),
        }
    }
}

/// A name in the spelling of the docs: lower case, with `-` for `_`.
pub(super) fn normal(name: &str) -> String {
    name.trim().to_lowercase().replace('_', "-")
}

/// `a, b or c`.
pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<&str> = names.into_iter().collect();
    names.dedup();
    match names.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} or {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| *name == normal(text));
    let names = || listed(choices.iter().map(|(name, _)| *name));
    found
        .map(|&(_, value)| value)
        .ok_or_else(|| format!("`{text}` is not valid; choose {}", names()))
}

fn policy(text: &str) -> Result<Policy, String> {
    choice(
        text,
        &[
            ("correct", Policy::Correct),
            ("strict", Policy::Strict),
            ("fail-if-run", Policy::FailIfRun),
        ],
    )
}

fn view(text: &str) -> Result<View, String> {
    choice(text, &[("table", View::Table), ("lines", View::Lines)])
}

fn switch(text: &str) -> Result<bool, String> {
    choice(text, &[("true", true), ("false", false), ("1", true), ("0", false)])
}

fn number<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<T, String> {
    parsed(&text.replace('_', ""))
        .map_err(|error| format!("`{text}` is not valid ({error}); give a whole decimal number"))
}

fn findings(text: &str) -> Result<Vec<FindingKind>, String> {
    text.split(',').map(normal).filter(|code| !code.is_empty()).map(|code| parsed(&code)).collect()
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}
