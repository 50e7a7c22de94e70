//! An account, as the data of `--json`. `docs/run.md` describes it.

use std::collections::{BTreeMap, BTreeSet};

use ruda_test_stand_in::{Detail, Step};
use serde::Serialize;

use super::totals::{Account, Kind, Occurrences, Problem};

/// It changes only if a field goes, or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Document<'a> {
    version: u32,
    pub passed: bool,
    launches: u64,
    kernels: &'a BTreeSet<String>,
    /// What fails the run, and what is only listed.
    pub findings: Vec<Item<'a>>,
    unchecked: Vec<Item<'a>>,
    /// How often each function of a library was answered on the host.
    computed: &'a BTreeMap<String, u64>,
    /// The status of each test or command whose process died.
    crashed: BTreeMap<String, &'a str>,
    notes: &'a BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Item<'a> {
    pub code: String,
    /// A kernel, or a function of CUDA.
    pub kernel: &'a str,
    pub summary: &'a str,
    pub fix: Option<&'a str>,
    memory: Option<&'a str>,
    element: Option<u64>,
    pub locations: &'a [Step],
    /// The launches or the calls that had it.
    occurrences: u64,
    pub tests: BTreeSet<String>,
    message: &'a str,
}

impl<'a> Item<'a> {
    fn new((problem, occurrences): (&'a Problem, &'a Occurrences)) -> Self {
        let (message, detail) = (
            occurrences.messages.values().next().map_or("", String::as_str),
            occurrences.detail.as_ref(),
        );
        Self {
            code: match problem.kind {
                Kind::Finding(kind) => kind.to_string(),
                Kind::Failure => "failed".into(),
                Kind::NotRun => "not-run".into(),
                Kind::CutOff => "cut-off".into(),
                Kind::Unsupported => "unsupported".into(),
                Kind::Refusal => "refused".into(),
            },
            kernel: &problem.kernel,
            summary: detail.map_or(message, |it| &it.summary),
            fix: detail.and_then(|it| it.fix.as_deref()),
            memory: detail.and_then(|it| it.memory.as_deref()),
            element: detail.and_then(|it| it.element),
            locations: detail.map_or(&[], |it: &Detail| &it.steps),
            occurrences: occurrences.launches + occurrences.calls,
            tests: occurrences.messages.keys().map(|(test, _)| test.to_string()).collect(),
            message,
        }
    }
}

impl<'a> Document<'a> {
    pub fn new(account: &'a Account, passed: bool) -> Self {
        let items = |are_faults| {
            account
                .problems
                .iter()
                .filter(|(it, _)| it.is_fault() == are_faults)
                .map(Item::new)
                .collect()
        };
        let (launches, kernels, notes) = (account.checked(), &account.kernels, &account.remarks);
        Self {
            version: VERSION,
            passed,
            launches,
            kernels,
            findings: items(true),
            unchecked: items(false),
            computed: &account.computed,
            crashed: account
                .tests
                .iter()
                .filter_map(|(test, it)| Some((test.to_string(), it.ending.death()?)))
                .collect(),
            notes,
        }
    }
}
