//! Explains a value in memory: who wrote it, from what, and where it went bad.
//!
//! Launches are kept with what their buffers held before. To explain an element they run again, latest first, and only
//! the cubes that it came from are followed. What is said of it is about that one run, with its branches as they went.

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
pub use self::recording::Recording;
pub(crate) use self::recording::{Held, Kept};
pub use self::slice::Reads;
