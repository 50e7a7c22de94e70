//! A check's mutants, as its test gets them.

use std::fmt;

use ruda_test_sim::engine::mutate::Kind as MutantKind;

use crate::check::declaration::Named;
use crate::check::defect::FailureKind::{Disagreement, Property, WrongValues};
use crate::check::mutation::{Fate, Suspect, Tried};

/// The survivors that a message shows.
const SHOWN: usize = 20;

/// What a check's cases made of small changes to its kernels. It displays as a line, and then the survivors.
#[must_use = "this fails no test by itself; call `.assert_score(..)`"]
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mutants {
    check: String,
    caught: Vec<Mutant>,
    survivors: Vec<Mutant>,
    /// Survivors that do not count, each by its name and with the reason.
    dismissed: Named<String>,
    /// The names of those that the limit left out, and the seed that chose.
    untried: Vec<String>,
    seed: u64,
    /// The cases that did not pass a second time.
    unsteady: usize,
    /// What makes the oracles look weak.
    doubts: Vec<String>,
    /// Why no mutant was tried, if none was.
    excuse: String,
}

/// One change to a kernel. It displays as a small diff of pseudo-source, and its fate.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Mutant {
    /// The kernel's name.
    pub kernel: String,
    /// The change on one line, such as `i < n -> i <= n`. [`Check::dismiss`](crate::Check::dismiss) takes it.
    pub name: String,
    /// What the cases made of it.
    pub fate: Fate,
    kind: MutantKind,
    diff: Vec<String>,
}

impl Mutants {
    pub(in crate::check) fn none(check: &str, excuse: impl ToString) -> Self {
        Self { check: check.into(), excuse: excuse.to_string(), ..Self::default() }
    }

    pub(in crate::check) fn new(
        check: &str,
        Tried { mutants, untried, unsteady }: Tried,
        dismissals: &Named<String>,
        (seed, doubts): (u64, Vec<String>),
    ) -> Self {
        let excuse = if untried.is_empty() {
            "no kernel with anything to change ran on the simulator"
        } else {
            "the limit leaves none"
        };
        let mut all = Self { untried, seed, unsteady, doubts, ..Self::none(check, excuse) };
        for Suspect { mutant, fate } in mutants {
            let (kernel, name, diff) =
                (mutant.kernel.clone(), mutant.diff.name.clone(), mutant.diff.lines.clone());
            let mutant = Mutant { kernel, name, fate, kind: mutant.kind, diff };
            let title = mutant.title();
            match dismissals.iter().find(|(name, _)| [&mutant.name, &title].contains(&name)) {
                _ if mutant.fate.is_caught() => all.caught.push(mutant),
                Some(dismissal) => all.dismissed.push(dismissal.clone()),
                None => all.survivors.push(mutant),
            }
        }
        all
    }

    /// The share of the mutants that was caught, from 0 to 1. It is 0 if there was none. Dismissed ones do not count.
    pub fn score(&self) -> f64 {
        self.caught.len() as f64 / (self.caught.len() + self.survivors.len()).max(1) as f64
    }

    /// The mutants that every case passed, in the order of the code.
    pub fn survivors(&self) -> &[Mutant] {
        &self.survivors
    }

    /// The others, each with what caught it.
    pub fn caught(&self) -> &[Mutant] {
        &self.caught
    }

    /// # Panics
    /// If the score is under `least`, if no mutant was caught, or if `least` is not from 0 to 1. Also if the
    /// check's oracles are in doubt and caught none, since faults of memory alone can give a score of 1.
    #[track_caller]
    pub fn assert_score(&self, least: f64) {
        assert!((0.0..=1.0).contains(&least), "a score is from 0 to 1, and {least} is not");
        assert!(!self.caught.is_empty(), "Test failed: no mutant was caught\n{self}");
        assert!(
            !self.has_unproven_oracles(),
            "Test failed: nothing shows that a wrong value would be caught\n{self}"
        );
        assert!(self.score() >= least, "Test failed: the score is under {least}\n{self}");
    }

    /// Whether the oracles have notices, and no mutant was caught by a wrong value.
    fn has_unproven_oracles(&self) -> bool {
        let by_value = |mutant: &Mutant| {
            matches!(mutant.fate, Fate::Caught { by: WrongValues | Property | Disagreement, .. })
        };
        !self.doubts.is_empty() && !self.caught.iter().any(by_value)
    }

    /// Whether a dismissal of this name has a use, or may have.
    pub(in crate::check) fn needs(&self, name: &str) -> bool {
        self.dismissed.iter().any(|(own, _)| own == name)
            || self.untried.iter().any(|own| own == name)
    }

    /// One line with the score, and whatever qualifies it.
    pub(in crate::check) fn headline(&self) -> String {
        format!("check `{}`: {}", self.check, self.score_line())
    }

    /// The headline without the check's name.
    pub(in crate::check) fn score_line(&self) -> String {
        let (caught, tried) = (self.caught.len(), self.caught.len() + self.survivors.len());
        if tried + self.dismissed.len() == 0 {
            return format!("no mutant was tried: {}", self.excuse);
        }
        // Rounded down, so that 1.00 means that every mutant was caught.
        let score = (100.0 * self.score()).floor() / 100.0;
        let mut line = format!("it caught {caught} of {tried} mutants, a score of {score:.2}");
        let is_stopped = |mutant: &&Mutant| matches!(mutant.fate, Fate::OutOfSteps { .. });
        let stopped = self.caught.iter().filter(is_stopped).count();
        if stopped > 0 {
            line += &format!("; {stopped} only ran out of steps");
        }
        if self.has_unproven_oracles() {
            line += &format!("; none was caught by its values, and {}", self.doubts.join("; "));
        }
        if !self.dismissed.is_empty() {
            line += &format!("; {} more dismissed", self.dismissed.len());
        }
        if self.unsteady > 0 {
            line += &format!(
                "; {} cases were left out, as they did not pass a second time",
                self.unsteady
            );
        }
        if !self.untried.is_empty() {
            let (untried, seed) = (self.untried.len(), self.seed);
            line += &format!(
                "; they are a sample by seed {seed}, and RUDA_TEST_CHECK_MUTANT_LIMIT leaves out {untried}"
            );
        }
        line
    }
}

impl fmt::Display for Mutants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        if !self.survivors.is_empty() {
            write!(f, "\n{}", ruda_test_words::first_few(&self.survivors, SHOWN, "\n"))?;
        }
        self.dismissed
            .iter()
            .try_for_each(|(name, reason)| write!(f, "\ndismissed: {name}, because {reason}"))
    }
}

impl Mutant {
    fn title(&self) -> String {
        format!("in `{}`, {}", self.kernel, self.name)
    }

    /// What is most likely to catch one that changed no output.
    fn advice(&self) -> &'static str {
        match self.kind {
            MutantKind::Stride => "try other strides, with `.layouts(Layouts::Any)`",
            MutantKind::Axis => "try axes of different sizes",
            MutantKind::Guard | MutantKind::Comparison => {
                "try sizes that leave a tail, and values on each side of the test"
            }
            MutantKind::Iteration => "try sizes at which the last turn of the loop counts",
            MutantKind::Barrier | MutantKind::Atomic => {
                "try sizes at which more of the work runs at once, unless it is not needed"
            }
            MutantKind::Accumulator => "try longer sums, of values that are not whole",
            MutantKind::Operator | MutantKind::Constant | MutantKind::Store => {
                "try other sizes and values, unless it makes no difference"
            }
        }
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.title())?;
        self.diff.iter().try_for_each(|line| write!(f, "\n  {line}"))?;
        match &self.fate {
            Fate::Caught { by, case } => write!(f, "\n  caught as {by:?}, by {case}"),
            Fate::OutOfSteps { case } => write!(f, "\n  ran out of steps, in {case}"),
            Fate::NeverReached => f.write_str("\n  never reached: add a case that gets there"),
            Fate::ChangedNoOutput => write!(f, "\n  changed no output: {}", self.advice()),
            Fate::WithinBound => f.write_str("\n  changed an output within the bound: hold it tighter, as a reference with no `.tolerance(..)` does, or try more kinds of values"),
        }
    }
}
