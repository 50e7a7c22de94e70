//! How a step ends, and what an oracle makes of it.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// How one step of a computation ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ExecutionOutcome<T> {
    /// It gave a result.
    Value(T),
    /// It cannot run here, for this reason.
    Unsupported(String),
    /// It failed or panicked, with this message.
    Failed(String),
}

/// An oracle's verdict on one step. A reason is text, unless the oracle has a type of its own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ValidationStatus<Reason = String> {
    /// The step is right.
    Valid,
    /// It is wrong.
    Invalid(Reason),
    /// It could not be judged.
    Unsupported(Reason),
}

// A process has one panic hook, and it is given nothing but the panic. These tell it which panics are being caught.
thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Whether a panic on this thread would now be caught by [`ExecutionOutcome::catch`].
pub fn is_catching() -> bool {
    CATCHING.get()
}

impl<T> ExecutionOutcome<T> {
    /// Runs `step`, and turns a panic into [`Failed`](Self::Failed), with its place and message.
    ///
    /// The panic is not printed, since shrinking repeats it many times.
    pub fn catch(step: impl FnOnce() -> Self) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let print = panic::take_hook();
            panic::set_hook(Box::new(move |panic| match CATCHING.get() {
                true => LOCATION.set(panic.location().map(|location| format!(" at {location}"))),
                false => print(panic),
            }));
        });

        let outer = CATCHING.replace(true);
        let result = panic::catch_unwind(AssertUnwindSafe(step));
        CATCHING.set(outer);
        result.unwrap_or_else(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Self::Failed(format!("panicked{}: {text}", LOCATION.take().unwrap_or_default()))
        })
    }
}
