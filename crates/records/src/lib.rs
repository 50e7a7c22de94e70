//! What a run of [`ruda-test`](https://docs.rs/ruda-test) checked, as data: written by tests, and
//! read by `ruda-test report`.
//!
//! The files are stable. This crate's items are an implementation detail.

#![forbid(unsafe_code)]

mod format;
pub mod history;
pub mod lines;
pub mod plot;
mod shard;

pub use format::*;
pub use shard::Shard;
