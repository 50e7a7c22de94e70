//! Runs implementations over cases, and shrinks their failures.

use crate::{Implementation, OracleSpec, Shrinker, Step, Validation, ValidationStatus, shrink};

/// One input of an experiment.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case<Input> {
    /// The input.
    pub input: Input,
    /// Its scale, as text.
    pub scale: String,
    /// Its steps, if not those of the reference oracle.
    pub sequence_length: Option<usize>,
}

impl<Input> Case<Input> {
    /// A case with no scale, and the oracle's sequence length.
    pub fn new(input: Input) -> Self {
        Self { input, scale: String::new(), sequence_length: None }
    }

    /// The same case, at this scale.
    pub fn with_scale(self, scale: impl ToString) -> Self {
        Self { scale: scale.to_string(), ..self }
    }

    /// The same case, with this many steps.
    pub fn with_sequence_length(self, steps: usize) -> Self {
        Self { sequence_length: Some(steps), ..self }
    }
}

/// What a run found.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report<Input, Reason = String> {
    /// The verdicts on each case that ran, in order. A case with none checked nothing.
    pub cases: Vec<Vec<Validation<Reason>>>,
    /// Each verdict of `Invalid`, shrunk.
    pub failures: Vec<Counterexample<Input, Reason>>,
}

/// A failure, and the smallest input that shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterexample<Input, Reason = String> {
    /// The smallest input.
    pub input: Input,
    /// The verdict on it.
    pub validation: Validation<Reason>,
    /// The input that failed first.
    pub original: Input,
    /// The text of each input on the way from that to the smallest.
    pub trail: Vec<String>,
    /// Shrinking stopped at its cap, so a smaller input may fail too.
    pub capped: bool,
}

type SameFailure<'a, Reason> = dyn Fn(&Reason, &Reason) -> bool + 'a;

/// Runs implementations over cases under some oracles.
///
/// An implementation's sequence ends at its first wrong step, for each oracle by itself.
pub struct Runner<'a, Input, Output, Context = (), Expected = Output, Reason = String> {
    oracles: OracleSpec<'a, Input, Output, Context, Expected, Reason>,
    implementations: Vec<Implementation<'a, Input, Output>>,
    shrinker: Option<Shrinker<'a, Input>>,
    same_failure: Box<SameFailure<'a, Reason>>,
    stops_early: bool,
}

impl<'a, Input: Clone, Output, Context: Clone, Expected, Reason: Clone>
    Runner<'a, Input, Output, Context, Expected, Reason>
{
    /// A runner with no implementation yet.
    pub fn new(oracles: OracleSpec<'a, Input, Output, Context, Expected, Reason>) -> Self {
        Self {
            oracles,
            implementations: Vec::new(),
            shrinker: None,
            same_failure: Box::new(|_, _| true),
            stops_early: false,
        }
    }

    /// Adds an implementation. The first is the left side of a relation.
    pub fn implementation(mut self, implementation: Implementation<'a, Input, Output>) -> Self {
        self.implementations.push(implementation);
        self
    }

    /// Shrinks each failure, keeping its oracle and its implementation.
    pub fn shrinker(self, shrinker: Shrinker<'a, Input>) -> Self {
        Self { shrinker: Some(shrinker), ..self }
    }

    /// Accepts a smaller input only if `same(first reason, its reason)`.
    pub fn same_failure(self, same: impl Fn(&Reason, &Reason) -> bool + 'a) -> Self {
        Self { same_failure: Box::new(same), ..self }
    }

    /// Ends a run at its first failure.
    pub fn stop_at_first_failure(self) -> Self {
        Self { stops_early: true, ..self }
    }

    /// Runs the cases in order.
    ///
    /// # Panics
    /// With no implementation, or with one under a relational oracle: nothing would be judged.
    #[track_caller]
    pub fn run(&self, cases: impl IntoIterator<Item = Case<Input>>) -> Report<Input, Reason> {
        let needed = if matches!(self.oracles, OracleSpec::Reference(_)) { 1 } else { 2 };
        let given = self.implementations.len();
        assert!(
            given >= needed,
            "these oracles need {needed} or more implementations, but there are {given}"
        );

        let mut report = Report { cases: Vec::new(), failures: Vec::new() };
        for case in cases {
            let validations = self.validate(&case, &case.input);
            let failed = validations.iter().filter(|validation| reason(validation).is_some());
            let failed = failed.take(if self.stops_early { 1 } else { usize::MAX });
            report.failures.extend(failed.map(|validation| self.minimize(&case, validation)));
            report.cases.push(validations);
            if self.stops_early && !report.failures.is_empty() {
                break;
            }
        }
        report
    }

    /// The verdicts on `input`, at the scale and sequence length of `case`.
    fn validate(&self, case: &Case<Input>, input: &Input) -> Vec<Validation<Reason>> {
        let (reference, relation) = match &self.oracles {
            OracleSpec::Reference(reference) => (Some(reference), None),
            OracleSpec::Relational(relation) => (None, Some(relation)),
            OracleSpec::ReferenceAndRelational(reference, relation) => {
                (Some(reference), Some(relation))
            }
        };
        let steps =
            case.sequence_length.or(reference.map(|oracle| oracle.sequence_length())).unwrap_or(1);
        let mut context = reference.map(|oracle| oracle.initial_context().clone());
        let mut passes: Vec<_> = self.implementations.iter().map(|each| (each.start)()).collect();
        // By implementation: whether each oracle has yet to find it wrong.
        let mut against_reference = vec![reference.is_some(); passes.len()];
        let mut against_first: Vec<bool> =
            (0..passes.len()).map(|at| relation.is_some() && at > 0).collect();
        let mut validations = Vec::new();

        for number in 0..steps {
            if !(against_reference.contains(&true) || against_first.contains(&true)) {
                break;
            }
            let mut expected = None;
            if let Some(oracle) = reference {
                let Some(current) = context.take() else { break };
                let (outcome, next) = oracle.expect(input, number, current);
                (expected, context) = (Some(outcome), next);
            }
            let actual: Vec<_> = passes.iter_mut().map(|pass| pass(input, number)).collect();
            for (at, implementation) in self.implementations.iter().enumerate() {
                let step = Step { implementation: &implementation.id, number, scale: &case.scale };
                let mut record = |goes_on: &mut bool, validation| {
                    *goes_on = reason(&validation).is_none();
                    validations.push(validation);
                };
                if let (Some(oracle), Some(expected), true) =
                    (reference, &expected, against_reference[at])
                {
                    let validation = oracle.validate(step, input, expected, &actual[at]);
                    record(&mut against_reference[at], validation);
                }
                if let (Some(oracle), true) = (relation, against_first[at]) {
                    let validation = oracle.validate(step, input, &actual[0], &actual[at]);
                    record(&mut against_first[at], validation);
                }
            }
        }
        validations
    }

    fn minimize(
        &self,
        case: &Case<Input>,
        first: &Validation<Reason>,
    ) -> Counterexample<Input, Reason> {
        let is_same = |other: &Validation<Reason>| {
            (&other.oracle, &other.implementation) == (&first.oracle, &first.implementation)
                && reason(first)
                    .zip(reason(other))
                    .is_some_and(|(first, other)| (self.same_failure)(first, other))
        };
        let (mut validation, mut tried) = (first.clone(), 0);
        let (input, trail) = match &self.shrinker {
            None => (case.input.clone(), Vec::new()),
            Some(shrinker) => shrink(case.input.clone(), shrinker, |input| {
                tried += 1;
                let found = self.validate(case, input).into_iter().find(is_same);
                found.map(|found| validation = found).is_some()
            }),
        };
        let capped = self.shrinker.as_ref().is_some_and(|shrinker| tried == shrinker.max_steps);
        Counterexample { input, validation, original: case.input.clone(), trail, capped }
    }
}

fn reason<Reason>(validation: &Validation<Reason>) -> Option<&Reason> {
    match &validation.status {
        ValidationStatus::Invalid(reason) => Some(reason),
        _ => None,
    }
}
