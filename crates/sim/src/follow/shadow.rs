//! What stands beside a value.

use ruda_test_tensor::Format;
use ruda_test_tensor::reference::Real;

/// Where bits have come from that no kernel has computed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The test's input of this number, which is exact.
    Input(u8),
    /// An input that the test has computed and rounded.
    Derived,
    /// The source or a scalar, which may have been rounded.
    Constant,
    /// Anything else that the host has written, with an error that is not known.
    Host,
}

/// A float that a kernel has computed.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub real: Real,
    /// The narrower type that it was rounded to last, which `real` does not allow for yet, and what it was before in the run.
    pub rounded: Option<Format>,
    pub unrounded: f32,
    /// The most sums on one way to it that were rounded to less than the accumulator.
    pub narrow_sums: u8,
    /// It is a sum, or a multiple of one, that has not been counted.
    pub is_sum: bool,
    /// The input that it is an element of, but for its type or its sign.
    pub input: Option<u8>,
}

#[derive(Clone, Copy)]
pub(super) enum Shadow {
    /// An integer or a bool that no rounding has changed.
    Plain,
    /// Bits as they were given. Memory keeps them here, and a register has them itself.
    Raw(Origin, u64),
    Float(Number),
    Lost,
}

impl Shadow {
    /// Whether it is right as an integer.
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

    /// The same for memory that now has these bits.
    #[inline(always)]
    pub fn with_bits(self, bits: u64) -> Self {
        if let Self::Raw(origin, _) = self { Self::Raw(origin, bits) } else { self }
    }
}
