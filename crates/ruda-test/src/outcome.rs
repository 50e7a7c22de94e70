//! What a test found, and what the policy makes of it.

use std::fmt;

use ruda_test_records::Tally;
use ruda_test_tensor::{CompareError, Mismatches};

use crate::terminal::{self, one_line};
use crate::{Config, NoticeCode, Policy, ReadError, running};

/// The result of checking values.
#[must_use = "this fails no test by itself; call `.as_test_outcome().enforce()`"]
#[derive(Debug, Clone, PartialEq)]
pub enum ValidationResult {
    /// The values are right.
    Pass,
    /// The values are wrong.
    Fail(Failure),
    /// Nothing could be checked. This fails under every policy.
    Error(ValidationError),
}

/// How values are wrong. A check of your own makes one from text.
#[derive(Clone, PartialEq)]
pub struct Failure(FailureKind);

#[derive(Clone, PartialEq)]
enum FailureKind {
    /// The wrong elements, and an explanation of how one of them got its value.
    Mismatches(Box<Mismatches>, Option<String>),
    Text(String),
}

/// Why nothing could be checked. A check of your own makes one from text.
#[derive(Clone, PartialEq, Eq)]
pub struct ValidationError(String);

/// How a test ended, before the policy judges it.
#[must_use = "this fails no test by itself; call `.enforce()`"]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum TestOutcome {
    /// The kernel ran, and this is what checking it found.
    Validated(ValidationResult),
    /// The kernel was refused, for this reason: this device cannot run it.
    CompileError(String),
}

/// What a policy makes of an outcome.
#[must_use]
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TestDecision {
    /// The test passes.
    Accept,
    /// The test fails, with this message.
    Reject(String),
}

impl ValidationResult {
    /// The outcome of a test whose kernel ran.
    #[allow(clippy::wrong_self_convention)]
    pub fn as_test_outcome(self) -> TestOutcome {
        TestOutcome::Validated(self)
    }
}

impl TestOutcome {
    /// Applies the current policy, and panics if it rejects this outcome.
    ///
    /// An accepted refusal writes a line to stderr, since such a test checked nothing.
    #[track_caller]
    pub fn enforce(self) {
        self.record();
        self.apply_policy();
    }

    /// Records the outcome, unless it came from a comparison, which has recorded it already.
    fn record(&self) {
        use ValidationResult::{Error, Fail, Pass};
        let is_from_a_comparison = match self {
            Self::Validated(Pass) => true,
            Self::Validated(Fail(failure)) => failure.mismatches().is_some(),
            _ => false,
        };
        running::enforced(is_from_a_comparison, || match self {
            Self::Validated(Pass) => Tally { passed: 1, ..Tally::default() },
            Self::Validated(Fail(failure)) => running::failed(&failure.to_string(), None),
            Self::Validated(Error(error)) => running::failed(&error.to_string(), None),
            Self::CompileError(why) => running::refused(why),
        });
    }

    #[track_caller]
    pub(crate) fn apply_policy(self) {
        let config = Config::current();
        if matches!(self, Self::Validated(ValidationResult::Fail(_) | ValidationResult::Error(_))) {
            running::clear_unenforced();
        }
        match (self.decide(&config), &self) {
            (TestDecision::Accept, Self::CompileError(reason)) => {
                let evidence = format!("the device refused the kernel: {}", one_line(reason));
                running::notice(NoticeCode::NotRun, "", evidence);
            }
            (TestDecision::Accept, Self::Validated(ValidationResult::Fail(_))) => {
                let evidence = "the values are wrong, which the policy `fail-if-run` accepts";
                running::notice(NoticeCode::FailureIgnored, "", evidence);
            }
            (TestDecision::Accept, _) => {}
            (TestDecision::Reject(_), Self::Validated(ValidationResult::Fail(failure))) => {
                running::fail(failure.report(&config))
            }
            (TestDecision::Reject(message), _) => running::fail(message),
        }
    }

    /// What `config` makes of this outcome. Nothing is printed.
    pub fn decide(&self, config: &Config) -> TestDecision {
        use ValidationResult::{Error, Fail, Pass};
        const FORCED: &str = "failing on purpose so that the output is shown, because printing is \
            enabled with `force-fail`; set RUDA_TEST_PRINT_FORCE_FAIL=false to stop this";

        let forced = config.print.enabled && config.print.force_fail;
        TestDecision::Reject(match (self, config.policy) {
            (Self::Validated(Error(error)), _) => error.to_string(),
            (Self::Validated(Pass), Policy::FailIfRun) => {
                "the kernel ran and passed, which the policy `fail-if-run` rejects".into()
            }
            (_, Policy::FailIfRun) => return TestDecision::Accept,
            (Self::Validated(Fail(failure)), _) => failure.to_string(),
            (Self::CompileError(reason), Policy::Strict) => {
                format!(
                    "the device refused the kernel, which the policy `strict` rejects: {reason}"
                )
            }
            (Self::CompileError(reason), _) if forced => {
                format!("the device refused the kernel ({reason}); {FORCED}")
            }
            (Self::Validated(Pass), _) if forced => format!("the values are right; {FORCED}"),
            _ => return TestDecision::Accept,
        })
    }
}

impl From<ValidationResult> for TestOutcome {
    fn from(result: ValidationResult) -> Self {
        Self::Validated(result)
    }
}

/// A refusal stays one, a stray or missing write is a wrong result, and the rest fail under every
/// policy.
impl From<ReadError> for TestOutcome {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Refused(reason) => Self::CompileError(reason),
            ReadError::Violations { .. } => ValidationResult::Fail(error.to_string().into()).into(),
            _ => ValidationResult::Error(error.to_string().into()).into(),
        }
    }
}

impl Failure {
    const OPENING: &str = "Got incorrect results";

    pub(crate) fn explained(mismatches: Mismatches, explanation: Option<String>) -> Self {
        Self(FailureKind::Mismatches(Box::new(mismatches), explanation))
    }

    /// The elements that failed, if a comparison found this.
    pub fn mismatches(&self) -> Option<&Mismatches> {
        match &self.0 {
            FailureKind::Mismatches(mismatches, _) => Some(mismatches),
            FailureKind::Text(_) => None,
        }
    }

    /// The text to panic with. With printing on, the elements go to stdout beside the drawing.
    pub(crate) fn report(&self, config: &Config) -> String {
        match &self.0 {
            FailureKind::Mismatches(mismatches, explanation) if config.print.enabled => {
                terminal::show(&(mismatches.list() + "\n"));
                explanation.iter().for_each(|text| terminal::show(&format!("{text}\n")));
                format!("{}: {}", Self::OPENING, mismatches.header())
            }
            FailureKind::Mismatches(..) => {
                format!("{self}\nRun it with RUDA_TEST_PRINT=1 to draw the diff.")
            }
            FailureKind::Text(_) => self.to_string(),
        }
    }
}

impl From<Mismatches> for Failure {
    fn from(mismatches: Mismatches) -> Self {
        Self::explained(mismatches, None)
    }
}

impl From<CompareError> for ValidationError {
    fn from(error: CompareError) -> Self {
        Self(format!("nothing was compared: {error}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            FailureKind::Mismatches(mismatches, explanation) => {
                write!(f, "{}: {mismatches}", Self::OPENING)?;
                explanation.iter().try_for_each(|text| write!(f, "\n{text}"))
            }
            FailureKind::Text(text) => write!(f, "{}: {text}", Self::OPENING),
        }
    }
}

impl fmt::Display for ValidationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

macro_rules! made_of_text {
    ($($name:ident: $wrap:expr),*) => {$(
        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self($wrap(text))
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                text.to_owned().into()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl std::error::Error for $name {}
    )*};
}

made_of_text!(Failure: FailureKind::Text, ValidationError: std::convert::identity);
