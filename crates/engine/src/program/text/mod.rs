//! The text form of a program. `docs/engine.md` describes it.
//!
//! It keeps all that decides what a launch does and finds. A front end's pseudo-source is not
//! kept: the source of a parsed instruction is its own line.

mod parse;
mod print;
mod words;

pub use self::words::ParseError;
