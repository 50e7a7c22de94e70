//! A kernel in the engine's own form: a list of instructions on registers.
//!
//! Only a [`Builder`] makes a [`Program`], and verifies it first. A program displays as text, and
//! that text parses back.

mod builder;
mod declarations;
mod habit;
mod hazard;
mod ids;
mod instr;
mod layout;
mod liberty;
mod listing;
mod operations;
mod product;
mod scalar;
mod source;
mod text;
mod verify;

pub use self::builder::Builder;
pub use self::declarations::*;
pub use self::habit::{Habit, Intent};
pub use self::hazard::Hazard;
pub use self::ids::*;
pub use self::instr::*;
pub use self::layout::{Field, Layout, Parts};
pub use self::liberty::{Flavor, Liberties, Liberty, Rule};
pub use self::listing::{Listing, Span};
pub use self::operations::*;
pub use self::product::Product;
pub(crate) use self::scalar::TF32_DROPPED;
pub use self::scalar::{Number, Scalar};
pub use self::source::{BlockId, Expr, ExprId, Header, Namer, Role, Source, Statement};
pub use self::text::ParseError;
pub use self::verify::Invalid;
