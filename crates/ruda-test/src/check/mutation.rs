//! Runs the cases of a check that has passed against the mutants of its kernels.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ruda_test_cubecl_host as host;
use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_sim::{Coverage, Effect, Mutant, Mutating, Screening};

use super::cases::{Case, line};
use super::defect::FailureKind;
use super::trial::{Passed, Trial};
use crate::progress::Progress;
use crate::{CheckConfig, HostData, seed, terminal};

/// How often a long run says how far it is, for a log that shows no bar.
const REMINDER: Duration = Duration::from_secs(30);

/// What the cases of a check made of one mutant.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// A case failed.
    #[non_exhaustive]
    Caught {
        /// How it failed.
        by: FailureKind,
        /// The case, as it would be saved.
        case: String,
    },
    /// It took many times the steps of the kernel, and was stopped. That counts as caught.
    #[non_exhaustive]
    OutOfSteps {
        /// The case, as it would be saved.
        case: String,
    },
    /// No case came to the change.
    NeverReached,
    /// Cases came to it, and gave the very same outputs.
    ChangedNoOutput,
    /// It changed an output, and that passed.
    WithinBound,
}

impl Fate {
    pub(super) fn is_caught(&self) -> bool {
        matches!(self, Self::Caught { .. } | Self::OutOfSteps { .. })
    }
}

pub(super) struct Tried {
    pub mutants: Vec<Suspect>,
    /// The names of those that the limit left out.
    pub untried: Vec<String>,
    /// The cases that did not pass a second time, as with a launcher that is not repeatable. They say nothing of any mutant.
    pub unsteady: usize,
}

/// A mutant, and what the cases so far have made of it.
pub(super) struct Suspect {
    pub mutant: Arc<Mutant>,
    pub fate: Fate,
}

pub(super) fn try_mutants(
    name: &str,
    trial: &Trial,
    (cases, coverage): (&[Case], &Coverage),
    config: &CheckConfig,
) -> Tried {
    let mut all = Vec::from_iter(Mutant::all(coverage).into_iter().enumerate());
    all.sort_by_cached_key(|(_, mutant)| seed::named(config.seed, &mutant.diff.name));
    let untried = all.split_off(config.mutant_limit.min(all.len()));
    let untried = untried.iter().map(|(_, mutant)| mutant.diff.name.clone()).collect();
    all.sort_by_key(|&(at, _)| at);
    let suspect = |(_, mutant)| Suspect { mutant, fate: Fate::NeverReached };
    let mut suspects = Vec::from_iter(all.into_iter().map(suspect));

    let mut cases = Vec::from_iter(cases);
    cases.sort_by_key(|case| case.work());
    let (progress, mut reminded) =
        (Progress::new(&format!("{name}, mutants"), cases.len()), Instant::now());
    let mut unsteady = 0;
    for (done, case) in cases.iter().enumerate() {
        let mut left =
            Vec::from_iter(suspects.iter_mut().filter(|suspect| !suspect.fate.is_caught()));
        if left.is_empty() {
            break;
        }
        if reminded.elapsed() > REMINDER {
            terminal::tell(format_args!(
                "check `{name}`: {} mutants are left after {done} of {} cases",
                left.len(),
                cases.len()
            ));
            reminded = Instant::now();
        }
        progress.step();
        unsteady += usize::from(try_case(trial, case, &mut left).is_none());
    }
    suspects.retain(|each| each.fate != Fate::NeverReached || each.mutant.differs(coverage));
    Tried { mutants: suspects, untried, unsteady }
}

/// `None` if the case does not pass as it is.
fn try_case(trial: &Trial, case: &Case, suspects: &mut [&mut Suspect]) -> Option<()> {
    let prepared = trial.prepare(case).ok()?;
    let (client, run) = (&case.device.client, || trial.run(case, &prepared));
    let screening = Screening::new(suspects.iter().map(|suspect| suspect.mutant.clone()).collect());
    let (passed, screening) = host::hooked(client, screening, run);
    let (effects, effort) = screening.finish();
    let original = passed.ok()?.shown.ok()?;
    let is_same = |values: &[HostData]| {
        values.iter().zip(&original.values).all(|(a, b)| a.0.is_identical(&b.0))
    };
    for (suspect, effect) in suspects.iter_mut().zip(effects) {
        if effect >= Effect::Unseen && suspect.fate == Fate::NeverReached {
            suspect.fate = Fate::ChangedNoOutput;
        }
        if effect < Effect::Seen {
            continue;
        }
        match host::hooked(client, Mutating::new(suspect.mutant.clone(), effort.clone()), run).0 {
            Ok(Passed { shown: Ok(shown), .. }) if !is_same(&shown.values) => {
                suspect.fate = Fate::WithinBound
            }
            Ok(_) => {}
            Err(defect) => {
                let case = line(case, trial.space);
                suspect.fate = match defect.kind {
                    FailureKind::Finding(FindingKind::StepLimit) => Fate::OutOfSteps { case },
                    by => Fate::Caught { by, case },
                };
                suspect.mutant.forget();
            }
        }
    }
    Some(())
}
