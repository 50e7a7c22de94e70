//! Which test asks for some work. The harness names a thread after its test, but CubeCL does all work on a thread of its own.

use std::cell::RefCell;

thread_local! {
    /// The caller whose task this thread is running, if it is running another's.
    static SERVED: RefCell<Option<Option<String>>> = const { RefCell::new(None) };
}

/// The name of the thread that the running code works for.
pub fn caller() -> Option<String> {
    let served = SERVED.try_with(|served| served.borrow().clone()).ok().flatten();
    served.unwrap_or_else(|| std::thread::current().name().map(String::from))
}

/// Makes a task work for this thread's caller, on whichever thread it runs.
pub fn for_caller<S: ?Sized, R>(task: impl FnOnce(&mut S) -> R) -> impl FnOnce(&mut S) -> R {
    let caller = caller();
    move |state| {
        let outer = SERVED.replace(Some(caller));
        let result = task(state);
        SERVED.set(outer);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_keeps_its_caller_on_another_thread_and_only_while_it_runs() {
        let (own, task) = (caller(), for_caller(|(): &mut ()| caller()));
        let worker = std::thread::Builder::new().name("worker".into());
        let seen = worker.spawn(|| [task(&mut ()), caller()]).unwrap().join().unwrap();
        assert_eq!(seen, [own, Some("worker".into())]);
    }
}
