//! What instructions compute.

use strum::{Display, EnumString};

use super::scalar::Scalar;

/// An operation on scalars of one 32- or 64-bit type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Op {
    #[default]
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    ModFloor,
    Neg,
    Abs,
    Min,
    Max,
    Pow,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    // Integers only.
    MulHigh,
    SaturatingAdd,
    SaturatingSub,
    And,
    Or,
    Xor,
    Not,
    ShiftLeft,
    ShiftRight,
    CountOnes,
    ReverseBits,
    LeadingZeros,
    TrailingZeros,
    FirstSet,
    /// `Or` on bools, which a true operand settles alone.
    Either,
    /// The first operand plus 1, or 0 once it has reached the second.
    Increment,
    /// The first operand less 1, or the second where the first is 0 or above that.
    Decrement,
    // Floats only.
    Fma,
    MinNan,
    MaxNan,
    IsNan,
    IsInf,
    Sqrt,
    Round,
    Floor,
    Ceil,
    Trunc,
    /// A subnormal value becomes a zero of its sign.
    Flush,
    Function(Function),
    Directed(Basic, Rounding),
}

/// An operation that IEEE 754 lets round in any direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Basic {
    #[default]
    Add,
    Mul,
    Fma,
    Div,
    Sqrt,
}

impl Basic {
    /// The same operation, rounded to nearest.
    #[inline(always)]
    pub fn op(self) -> Op {
        match self {
            Self::Add => Op::Add,
            Self::Mul => Op::Mul,
            Self::Fma => Op::Fma,
            Self::Div => Op::Div,
            Self::Sqrt => Op::Sqrt,
        }
    }
}

/// Where an inexact result goes, if not to the nearest value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Rounding {
    #[default]
    Zero,
    Down,
    Up,
    /// To the neighbour whose last bit is set. Rounding that again, to a narrower type, is as good as rounding once.
    Odd,
}

/// A float function that is computed in f64 and rounded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Function {
    #[default]
    Exp,
    Exp2,
    ExpM1,
    Log,
    Log2,
    Log1p,
    Sin,
    Cos,
    Tan,
    Sinh,
    Cosh,
    Tanh,
    Asin,
    Acos,
    Atan,
    Asinh,
    Acosh,
    Atanh,
    Atan2,
    Erf,
    Hypot,
    InverseHypot,
    InverseSqrt,
    Recip,
    Degrees,
    Radians,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    Plane,
    Cube,
    /// A cube barrier, and a fence on global memory.
    Storage,
    /// A cube barrier that orders global memory, and leaves shared memory unordered.
    Global,
    /// A cube barrier that orders textures, and nothing else.
    Texture,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum AtomicOp {
    Load,
    /// It reads nothing, so it has no result and acquires nothing.
    Store,
    Exchange,
    CompareExchange,
    Update(Op),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum PlaneOp {
    Elect,
    /// One 32-bit word of the ballot.
    Ballot(u32),
    /// A mask of the lanes that hold the same value. A plane must have at most 32.
    Match,
    Reduce(Op),
    InclusiveScan(Op),
    ExclusiveScan(Op),
    Shuffle,
    ShuffleXor,
    ShuffleUp,
    ShuffleDown,
}

/// What a tensor has for each axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum AxisList {
    Shape,
    Stride,
    /// The stride that it would have in row-major order with no gaps. Only a mutant reads it.
    PackedStride,
}

impl Op {
    /// Whether its result is a bool.
    #[inline]
    pub fn is_test(self) -> bool {
        use Op::*;
        matches!(self, Less | LessOrEqual | Equal | NotEqual | IsNan | IsInf)
    }

    /// How many operands it takes.
    #[inline]
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Fma => 3,
            Directed(basic, _) => basic.op().arity(),
            Function(
                self::Function::Atan2 | self::Function::Hypot | self::Function::InverseHypot,
            ) => 2,
            Neg | Abs | Not | CountOnes | ReverseBits | LeadingZeros | TrailingZeros | FirstSet
            | IsNan | IsInf | Sqrt | Round | Floor | Ceil | Flush | Trunc | Function(_) => 1,
            _ => 2,
        }
    }

    /// Whether it is defined on this type.
    pub fn takes(self, ty: Scalar) -> bool {
        use Op::*;
        match self {
            Add | Sub | Mul | Div | Rem | ModFloor | Neg | Abs | Min | Max | Pow | Less
            | LessOrEqual | Equal | NotEqual => true,
            Fma | MinNan | MaxNan | IsNan | IsInf | Sqrt | Round | Floor | Ceil | Trunc | Flush
            | Directed(..) | Function(_) => ty.is_float(),
            _ => !ty.is_float(),
        }
    }
}

impl PlaneOp {
    /// The operation with which a reduction or a scan combines two lanes.
    #[inline]
    pub(crate) fn step(self) -> Option<Op> {
        match self {
            Self::Reduce(op) | Self::InclusiveScan(op) | Self::ExclusiveScan(op) => Some(op),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn is_shuffle(self) -> bool {
        matches!(self, Self::Shuffle | Self::ShuffleXor | Self::ShuffleUp | Self::ShuffleDown)
    }

    /// The lane that a shuffle reads for lane `own`. It may lie outside the plane.
    #[inline]
    pub fn source(self, own: usize, given: u64) -> i64 {
        let (own, given) = (own as i64, given as i64);
        match self {
            Self::ShuffleXor => own ^ given,
            Self::ShuffleUp => own.wrapping_sub(given),
            Self::ShuffleDown => own.wrapping_add(given),
            _ => given,
        }
    }
}
