//! What is under test.

use crate::ExecutionOutcome;

/// One pass through a sequence: it gives the outcome of each step in turn.
pub(crate) type Pass<'a, Input, Output> =
    Box<dyn FnMut(&Input, usize) -> ExecutionOutcome<Output> + 'a>;

/// A computation under test. A panic in it becomes [`ExecutionOutcome::Failed`].
pub struct Implementation<'a, Input, Output> {
    pub(crate) id: String,
    pub(crate) start: Box<dyn Fn() -> Pass<'a, Input, Output> + 'a>,
}

impl<'a, Input, Output> Implementation<'a, Input, Output> {
    /// One that keeps nothing from step to step.
    pub fn new(
        id: impl Into<String>,
        run: impl Fn(&Input) -> ExecutionOutcome<Output> + 'a,
    ) -> Self {
        Self::stateful(id, (), move |input, _, ()| run(input))
    }

    /// One whose `step` takes the input, the step's number and a state. Each case starts from
    /// `initial`.
    pub fn stateful<State: Clone + 'a>(
        id: impl Into<String>,
        initial: State,
        step: impl Fn(&Input, usize, &mut State) -> ExecutionOutcome<Output> + 'a,
    ) -> Self {
        let step = std::rc::Rc::new(step);
        let start = move || -> Pass<'a, Input, Output> {
            let (step, mut state) = (step.clone(), initial.clone());
            Box::new(move |input, number| {
                ExecutionOutcome::catch(|| step(input, number, &mut state))
            })
        };
        Self { id: id.into(), start: Box::new(start) }
    }
}
