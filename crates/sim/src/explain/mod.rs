//! Explains a value in memory: who wrote it, from what, and where it went bad.
//!
//! Each launch is kept with what its buffers held before it. To explain an element, the launches run again, latest first,
//! and only the cubes that the element came from are traced. The result is a backward dynamic slice (Korel and Laski,
//! 1988). A slice describes one run, with its branches as they went, so it misses a statement that should have run and did
//! not. `guard` looks for such statements.

mod chain;
mod explanation;
mod guard;
mod numbers;
mod overrun;
mod padding;
mod recording;
mod slice;
mod words;

pub use self::explanation::{Element, Expected, Explanation};
pub(crate) use self::overrun::loaded_index;
pub(crate) use self::recording::Kept;
pub use self::recording::Recording;
pub use self::slice::Reads;
