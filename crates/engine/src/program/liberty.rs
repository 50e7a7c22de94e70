//! What a language permits that the checkers would otherwise call a fault.

use strum::{Display, EnumString, VariantArray};

/// One thing that a whole program may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Liberty {
    /// A load may leave its list, so that is a fault only once the value is used.
    Robust,
    /// A load may race with a write, so that is a fault only once the value is used. Compilers hoist loads out of branches.
    RacyLoads,
    /// A cube barrier does not wait for units that have ended.
    EarlyExits,
    /// Cubes start in the order of their positions, so one may wait for an earlier one.
    OrderedCubes,
    /// Two buffers may overlap, except for a load that is [`Flavor::ReadOnly`].
    Aliases,
    /// One integer may hold several values, or a struct with its padding. Marks then follow single bytes.
    Packing,
    /// Only a product is taken to overflow. Sums have no sign that would tell whether they did.
    WrappingSums,
    /// Units that store to one shared place by one instruction, with no barrier between them, hold copies of one value, though each may have rounded it another way.
    Replicas,
    /// The units of a plane never take different ways. So in global memory their loads come before their later stores, and an operation that all
    /// of them wait for orders the rest. A compiler may still move a load before a store.
    Convergent,
}

/// A set of liberties.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Liberties(u16);

impl Liberties {
    #[inline(always)]
    pub fn has(self, liberty: Liberty) -> bool {
        self.0 >> liberty as u8 & 1 == 1
    }

    pub(super) fn add(&mut self, liberty: Liberty) {
        self.0 |= 1 << liberty as u8;
    }
}

/// What sets one operation apart from others of its kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Flavor {
    #[default]
    Usual,
    /// An atomic load or store that its author wrote as a volatile one.
    Volatile,
    /// An atomic that is atomic only among the units of its cube.
    CubeScoped,
    /// A load through a cache that writes do not reach.
    ReadOnly,
    /// An access that a compiler has made of several, so that it lies on no one path of the source.
    Merged,
    /// A branch or an access inside a function of one value, such as a sine. A racy value is not used by that, since the result has its mark.
    Inner,
    /// A cube barrier that units may pass at different places in the code.
    Unaligned,
    /// Arithmetic that wraps on purpose.
    Wrapping,
    /// Code that is reached only when an assertion has failed.
    Assertion,
    /// Code that ends the launch with an error on purpose.
    Trap,
    /// Code that stands for a call of a function that has not returned, which no program can make.
    Recursion,
    /// A trap that a library runs because the launch is not one whose cubes all run at once.
    Uncooperative,
}

/// A rule that a front end tests in the program's own code, since only it knows what the instructions stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Rule {
    /// A pointer lies in some memory. The value is the pointer.
    Allocated,
    /// A whole plane makes a matrix operation. The value is how many units do.
    WholePlane,
    /// The units of a plane give a matrix operation one address and one stride.
    EvenPlane,
    /// A matrix starts at a multiple of this many bytes. The value is its address.
    MatrixStart(u32),
    /// A matrix's lines lie a multiple of this many bytes apart. The value is that distance.
    MatrixStride(u32),
}
