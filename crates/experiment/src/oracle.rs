//! Judges: one against a reference, and one between two implementations.

use crate::{ExecutionOutcome, ValidationStatus};

type Expect<'a, Input, Context, Expected> =
    dyn Fn(&Input, usize, Context) -> (ExecutionOutcome<Expected>, Option<Context>) + 'a;
type Judge<'a, Input, Left, Right, Reason> = dyn Fn(&Input, &ExecutionOutcome<Left>, &ExecutionOutcome<Right>) -> ValidationStatus<Reason>
    + 'a;

/// Judges each step of an implementation against what a reference expects.
pub struct ReferenceOracle<'a, Input, Output, Context = (), Expected = Output, Reason = String> {
    id: String,
    initial: Context,
    sequence_length: usize,
    expect: Box<Expect<'a, Input, Context, Expected>>,
    judge: Box<Judge<'a, Input, Expected, Output, Reason>>,
    text: Box<dyn Fn(&Expected) -> String + 'a>,
}

impl<'a, Input, Output> ReferenceOracle<'a, Input, Output> {
    /// An oracle of one step, which is valid if both sides give values and
    /// `accepts(expected, actual)`.
    pub fn equal(
        id: impl Into<String>,
        reference: impl Fn(&Input) -> ExecutionOutcome<Output> + 'a,
        accepts: impl Fn(&Output, &Output) -> bool + 'a,
    ) -> Self {
        use ExecutionOutcome::Value;
        let expect = move |input: &Input, _, ()| (reference(input), None);
        Self::new(id, (), expect, move |_, expected, actual| match (expected, actual) {
            (Value(expected), Value(actual)) if accepts(expected, actual) => {
                ValidationStatus::Valid
            }
            (Value(_), Value(_)) => ValidationStatus::Invalid("value mismatch".into()),
            _ => ValidationStatus::Invalid("outcome mismatch".into()),
        })
    }
}

impl<'a, Input, Output, Context, Expected, Reason>
    ReferenceOracle<'a, Input, Output, Context, Expected, Reason>
{
    /// `expect` takes the input, the step's number and the context. It gives the expected outcome,
    /// and the next context or `None` to end the sequence. A panic in it is a failed outcome.
    /// `judge` takes the input, the expected outcome and the actual one.
    pub fn new(
        id: impl Into<String>,
        initial: Context,
        expect: impl Fn(&Input, usize, Context) -> (ExecutionOutcome<Expected>, Option<Context>) + 'a,
        judge: impl Fn(
            &Input,
            &ExecutionOutcome<Expected>,
            &ExecutionOutcome<Output>,
        ) -> ValidationStatus<Reason>
        + 'a,
    ) -> Self {
        Self {
            id: id.into(),
            initial,
            sequence_length: 1,
            expect: Box::new(expect),
            judge: Box::new(judge),
            text: Box::new(|_| "<expected>".into()),
        }
    }

    /// The steps of a case that states none. The default is 1.
    pub fn with_sequence_length(self, sequence_length: usize) -> Self {
        Self { sequence_length, ..self }
    }

    /// How an expected value prints. The default is `<expected>`.
    pub fn with_text(self, text: impl Fn(&Expected) -> String + 'a) -> Self {
        Self { text: Box::new(text), ..self }
    }

    /// Its name.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The context of the first step.
    pub fn initial_context(&self) -> &Context {
        &self.initial
    }

    /// The steps of a case that states none.
    pub fn sequence_length(&self) -> usize {
        self.sequence_length
    }

    pub(crate) fn expect(
        &self,
        input: &Input,
        step: usize,
        context: Context,
    ) -> (ExecutionOutcome<Expected>, Option<Context>) {
        let mut next = None;
        let expected = ExecutionOutcome::catch(|| {
            let expected;
            (expected, next) = (self.expect)(input, step, context);
            expected
        });
        (expected, next)
    }

    pub(crate) fn validate(
        &self,
        step: Step,
        input: &Input,
        expected: &ExecutionOutcome<Expected>,
        actual: &ExecutionOutcome<Output>,
    ) -> Validation<Reason> {
        let text = match expected {
            ExecutionOutcome::Value(value) => Some((self.text)(value)),
            _ => None,
        };
        step.judged(&self.id, (self.judge)(input, expected, actual), text)
    }
}

/// Judges two implementations against each other. The verdict is charged to the right-hand one.
pub struct RelationalOracle<'a, Input, Output, Reason = String> {
    id: String,
    judge: Box<Judge<'a, Input, Output, Output, Reason>>,
}

impl<'a, Input, Output, Reason> RelationalOracle<'a, Input, Output, Reason> {
    /// `judge` takes the input, the left outcome and the right one.
    pub fn new(
        id: impl Into<String>,
        judge: impl Fn(
            &Input,
            &ExecutionOutcome<Output>,
            &ExecutionOutcome<Output>,
        ) -> ValidationStatus<Reason>
        + 'a,
    ) -> Self {
        Self { id: id.into(), judge: Box::new(judge) }
    }

    /// Judges one step. `step` names the right-hand implementation.
    pub fn validate(
        &self,
        step: Step,
        input: &Input,
        left: &ExecutionOutcome<Output>,
        right: &ExecutionOutcome<Output>,
    ) -> Validation<Reason> {
        step.judged(&self.id, (self.judge)(input, left, right), None)
    }
}

/// The oracles of an experiment.
pub enum OracleSpec<'a, Input, Output, Context = (), Expected = Output, Reason = String> {
    /// Each implementation against a reference.
    Reference(ReferenceOracle<'a, Input, Output, Context, Expected, Reason>),
    /// The first implementation against each of the others.
    Relational(RelationalOracle<'a, Input, Output, Reason>),
    /// Both, each run and reported by itself.
    ReferenceAndRelational(
        ReferenceOracle<'a, Input, Output, Context, Expected, Reason>,
        RelationalOracle<'a, Input, Output, Reason>,
    ),
}

/// Which step of which implementation is being judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step<'a> {
    /// The implementation's id.
    pub implementation: &'a str,
    /// The step's number, from 0.
    pub number: usize,
    /// The case's scale, as text.
    pub scale: &'a str,
}

impl Step<'_> {
    fn judged<Reason>(
        self,
        oracle: &str,
        status: ValidationStatus<Reason>,
        expected: Option<String>,
    ) -> Validation<Reason> {
        let (implementation, scale) = (self.implementation.into(), self.scale.into());
        Validation {
            oracle: oracle.into(),
            implementation,
            step: self.number,
            scale,
            status,
            expected,
        }
    }
}

/// One oracle's verdict on one step of one implementation.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Validation<Reason = String> {
    /// The oracle's id.
    pub oracle: String,
    /// The implementation's id.
    pub implementation: String,
    /// The step's number, from 0.
    pub step: usize,
    /// The case's scale, as text.
    pub scale: String,
    /// The verdict.
    pub status: ValidationStatus<Reason>,
    /// The value that a reference expected, as text.
    pub expected: Option<String>,
}

/// Judges one step. It also gives the next step's context, or `None` where the sequence ends.
pub fn validate_reference<Input, Output, Context, Expected, Reason>(
    oracle: &ReferenceOracle<Input, Output, Context, Expected, Reason>,
    step: Step,
    input: &Input,
    context: Context,
    actual: &ExecutionOutcome<Output>,
) -> (Validation<Reason>, Option<Context>) {
    let (expected, next) = oracle.expect(input, step.number, context);
    (oracle.validate(step, input, &expected, actual), next)
}
