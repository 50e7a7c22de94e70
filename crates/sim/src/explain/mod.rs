//! Explains a value in memory: who wrote it, from what, and where it went bad.
//!
//! Launches are kept with what their buffers held before. To explain an element they run again, latest first, and only
//! the cubes that it came from are followed. This is a backward dynamic slice (Korel and Laski, 1988). It is about that one
//! run, with its branches as they went, so it misses a statement that should have run and did not. `guard` looks for those.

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
