//! What a target leaves undefined, and how to avoid it.

use ruda_test_engine::program::Action;

use crate::profile::Compiler;

/// Why an operation's result is undefined. The engine knows it only by its number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hazard {
    Shift,
    Cast,
    Quotient,
    Tanh,
    Power,
    /// `sync_plane`, where it is a barrier for the whole cube.
    PlaneBarrier,
}

impl Hazard {
    const ALL: [Self; 6] =
        [Self::Shift, Self::Cast, Self::Quotient, Self::Tanh, Self::Power, Self::PlaneBarrier];

    pub fn action(self) -> Action {
        Action::Undefined(self as u8)
    }

    pub fn of(action: Action) -> Option<Self> {
        Self::ALL.into_iter().find(|hazard| hazard.action() == action)
    }

    /// What the value is, the targets that leave it undefined, and the fix.
    pub fn words(self, compiler: Compiler) -> [&'static str; 3] {
        const CARDS: &str = "CUDA and HIP";
        const ALL: &str = "CUDA, HIP and WGSL";
        match self {
            Self::Shift => [
                "a shift by its type's width or more",
                if compiler == Compiler::Wgsl { "CUDA, HIP and Vulkan" } else { CARDS },
                "mask the amount, as in `n & 31`, or select the result away where it is too large",
            ],
            Self::Cast if compiler == Compiler::Wgsl => {
                ["NaN cast to an integer", ALL, "select another value where `is_nan` holds"]
            }
            Self::Cast => [
                "a float cast to an integer type that does not hold it",
                CARDS,
                "clamp it to the type's range first; the cast does not saturate as Rust's does",
            ],
            Self::Quotient => [
                "the least signed integer divided by -1",
                ALL,
                "divide in a wider type, or select the result away there",
            ],
            Self::Tanh => [
                "`tanh` of a value whose `exp` overflows",
                "WGSL",
                "clamp the argument first, as in `x.clamp(-10.0, 10.0).tanh()`",
            ],
            Self::Power => ["0 to the power of 0", "WGSL", "select 1 where the exponent is 0"],
            Self::PlaneBarrier => [
                "`sync_plane`",
                "WGSL",
                "in WGSL `sync_plane()` is a barrier for the whole cube; call it where every unit of the cube reaches it",
            ],
        }
    }
}
