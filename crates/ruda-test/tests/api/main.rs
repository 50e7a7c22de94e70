//! The public interface, as users call it. One binary, since each takes seconds to link.

mod comparison;
mod config;
mod drawing;
mod guards;
mod inputs;
mod policy;
mod process;

use std::panic::{AssertUnwindSafe, catch_unwind};

use ruda_test::{TestInput, TestInputBuilder};

fn tensor(shape: impl AsRef<[usize]>) -> TestInputBuilder {
    TestInput::builder(ruda_test::client(), shape)
}

/// The message of the panic that `body` must raise.
#[track_caller]
fn panic_of<T>(body: impl FnOnce() -> T) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(body)) else { panic!("it did not panic") };
    payload
        .downcast_ref::<String>()
        .cloned()
        .unwrap_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string())
}
