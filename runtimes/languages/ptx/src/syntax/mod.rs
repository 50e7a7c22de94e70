//! The text of a module: its tokens, its types and its declarations. Bodies are only skipped here.

mod module;
mod tokens;
mod types;
mod variable;

pub use self::module::{Entry, Module};
pub(crate) use self::module::{Function, Item, file_name};
pub(crate) use self::tokens::{Literal, Token, Tokens, invalid_at, line_at};
pub(crate) use self::types::{Space, Type};
pub(crate) use self::variable::Variable;
