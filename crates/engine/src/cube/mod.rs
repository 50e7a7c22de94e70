//! The units of a cube and their registers: the state that observers can see.

mod active;
mod lifted;
mod mask;
mod ramp;
mod registers;

pub use self::active::{Active, Agent, AgentKind};
pub(crate) use self::lifted::Lifted;
pub use self::mask::{MAX_UNITS, Mask};
pub(crate) use self::ramp::Form;
pub use self::ramp::Ramp;
pub use self::registers::Registers;
