//! Everything that a check declares, and whether it makes sense.

mod layout;
mod named;
mod need;
mod operand;
mod params;
mod planes;
mod quantized;
mod returns;
mod shapes;
mod sizes;
mod space;
mod validate;
mod whole;

pub(super) use self::layout::LayoutChoice;
pub use self::layout::Layouts;
pub(super) use self::named::{Named, declare, position};
pub(super) use self::need::has_dtype;
pub use self::need::{Need, Precision};
pub(super) use self::operand::Generator;
pub use self::operand::Operand;
pub(super) use self::params::Seed;
pub use self::params::{Params, Tensors};
pub(super) use self::planes::PLANE_SIZES;
pub(super) use self::returns::sealed::{Breach, Expected};
pub use self::returns::{At, KernelReturn, PropertyReturn, ReferenceReturn};
pub(super) use self::shapes::{axis_name, rank_name};
pub use self::sizes::Sizes;
pub(super) use self::space::{Declared, MAX_ELEMENTS, Space};
pub(super) use self::validate::validate;
pub(super) use self::whole::{Declaration, Launcher, Oracles, Peer};
