//! Small changes to a program, each like a slip that its author could have made.
//!
//! A change is to one operation of the source, on all lanes of a vector. Left out are changes to code
//! that no launch can reach or that a compiler wrote, and those that are known to give the same results.

mod apply;
mod change;
mod election;
mod find;
mod footprint;
mod operators;
mod words;

pub use self::change::{Kind, Mutation};
pub use self::find::mutations;
pub use self::footprint::footprint;
pub use self::words::{Diff, Wording};
