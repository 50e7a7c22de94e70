//! The shadow of a value: what is known of it apart from rounding.

use ruda_test_tensor::Format;
use ruda_test_tensor::reference::Real;

/// Where a value came from, if no kernel computed it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The test's input of this number, which is exact.
    Input(u8),
    /// An input that the test has computed and rounded.
    Derived,
    /// A constant in the source or a scalar argument, which may have been rounded.
    Constant,
    /// Anything else that the host has written, with an error that is not known.
    Host,
}

/// A float that a kernel has computed.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub real: Real,
    /// The narrow type that the number was last rounded to, and the run's value just before. `real` leaves that rounding
    /// out.
    pub rounded: Option<Format>,
    pub unrounded: f32,
    /// The length of the longest chain of sums behind the number that were rounded narrower than the accumulator.
    pub narrow_sums: u8,
    /// Whether the number is a sum, or a multiple of one, that `narrow_sums` has not counted yet.
    pub is_sum: bool,
    /// The input that the number is an element of, if at most its type or its sign has changed.
    pub input: Option<u8>,
}

#[derive(Clone, Copy)]
pub(super) enum Shadow {
    /// An integer or a bool that no rounding has changed.
    Plain,
    /// Bits that no kernel has computed. In memory the shadow holds them. In a register they are read from the register.
    Raw(Origin, u64),
    Float(Number),
    Lost,
}

impl Shadow {
    /// Whether the value's bits are free of rounding errors, so that they can be trusted as an integer or a condition.
    #[inline(always)]
    pub fn is_sound(&self) -> bool {
        match self {
            Self::Float(number) => number.input.is_some(),
            other => !matches!(other, Self::Lost),
        }
    }

    #[inline]
    pub fn input(&self) -> Option<u8> {
        match *self {
            Self::Raw(Origin::Input(input), _) => Some(input),
            Self::Float(number) => number.input,
            _ => None,
        }
    }

    /// The shadow to keep in memory that now holds these bits.
    #[inline(always)]
    pub fn with_bits(self, bits: u64) -> Self {
        if let Self::Raw(origin, _) = self { Self::Raw(origin, bits) } else { self }
    }
}
