//! The codes of notices, and which of them the settings allow or deny.

use ruda_test_words::alternatives;
use strum::{Display, VariantArray};

/// In which way a test left something unchecked. It displays in lower case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum NoticeKind {
    /// Something was declared or written, and never run.
    Unreached,
    /// Something was produced, and never held to anything.
    Unjudged,
    /// A wrong answer that we made up passed as well.
    Survived,
}

/// What a notice says. It displays as its code, such as `not-run`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum NoticeCode {
    /// A kernel, a check, a lockstep run or a workload did not run at all.
    NotRun,
    /// A device or the launcher refused some cases.
    CasesRefused,
    /// A declared device, dtype, size, layout, scalar or variant is in no case that counts.
    ChoiceUnchecked,
    /// The budget, the constraints or a limit on size kept cases out of a sweep.
    SweepShort,
    /// Most cases were redrawn with smaller values than were declared.
    ValuesRedrawn,
    /// No case entered a branch, a loop or a named path.
    CodeUnreached,
    /// Part of a declaration changes no case.
    DeclarationUnused,
    /// A saved case was passed over.
    SavedCaseSkipped,
    /// An architecture of `compile-for` did not get a kernel, or its PTX could not be run.
    NotCompiled,
    /// A check fails on a device, as it is known to.
    KnownFailure,
    /// Nothing read or compared what a kernel wrote.
    OutputUnjudged,
    /// A test was given a failure or an error, and passed all the same.
    FailureIgnored,
    /// What was compared was empty or all NaN, or proved nothing in most cases.
    NothingCompared,
    /// A result was compared only with itself, or with another run of the same launches.
    SelfCompared,
    /// The reference left many elements free to be anything.
    ElementsUnbounded,
    /// A random output gave too few samples to show any but a gross fault.
    FewSamples,
    /// A timing is too noisy to rule out a regression.
    TimingInconclusive,
    /// An output of all zeros would pass.
    ZerosPass,
    /// A kernel that left its output as it started would pass.
    StartPasses,
    /// An output that is off by a tenth in every element would pass.
    ToleranceLoose,
    /// The properties also hold of a plainly wrong output.
    DecoyPasses,
    /// A small change to the kernel passes every case.
    MutantSurvived,
}

impl NoticeCode {
    /// The kind that it is of.
    pub fn kind(self) -> NoticeKind {
        match self {
            code if code < Self::OutputUnjudged => NoticeKind::Unreached,
            code if code < Self::ZerosPass => NoticeKind::Unjudged,
            _ => NoticeKind::Survived,
        }
    }
}

/// The codes that a word stands for: one code, or all those of a kind.
pub(crate) fn codes(word: &str) -> Result<Vec<NoticeCode>, String> {
    let is_named = |code: &NoticeCode| code.to_string() == word || code.kind().to_string() == word;
    let named = Vec::from_iter(NoticeCode::VARIANTS.iter().copied().filter(is_named));
    if named.is_empty() {
        let (codes, kinds) =
            (alternatives(NoticeCode::VARIANTS), alternatives(NoticeKind::VARIANTS));
        return Err(format!("`{word}` is not a notice; choose {codes}, or all that are {kinds}"));
    }
    Ok(named)
}

/// What becomes of a notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// It is only recorded.
    Allowed,
    /// It gets a line on stderr.
    Shown,
    /// It fails its test.
    Denied,
}

/// The `[notices]` settings.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NoticeConfig {
    /// The notices that get no line. They are still in the records.
    pub allow: Vec<NoticeCode>,
    /// The notices that fail their test, unless they are allowed too.
    pub deny: Vec<NoticeCode>,
    /// The file's `[[allow]]` and `[[deny]]` tables, each with the name of its test.
    pub(crate) for_one_test: Vec<(String, NoticeCode, Level)>,
}

/// The level of a code in the test that goes by these `names`. A table for that test overrides the lists for all tests. At
/// each of the two, allowing overrides denying, so that a whole kind can be denied but for one code.
pub fn level(config: &NoticeConfig, code: NoticeCode, names: [&str; 2]) -> Level {
    let own =
        config.for_one_test.iter().filter(|(test, of, _)| *of == code && names.contains(&&**test));
    own.map(|&(.., level)| level).min().unwrap_or(match code {
        _ if config.allow.contains(&code) => Level::Allowed,
        _ if config.deny.contains(&code) => Level::Denied,
        _ => Level::Shown,
    })
}
