//! The results that WGSL leaves to each GPU, and how to avoid them.

use ruda_test_engine::program::Action;
use strum::{EnumIter, IntoEnumIterator};

/// Why an operation's result is undefined. The engine knows it only by its number.
#[derive(Debug, Clone, Copy, EnumIter)]
pub(crate) enum Hazard {
    Cast,
    Tanh,
    Power,
    Half,
    Shift,
    Angle,
    Edges,
    Split,
    Scale,
    Bounds,
    Invalid,
}

impl Hazard {
    pub fn action(self) -> Action {
        Action::Undefined(self as u8)
    }
}

/// For a site that gives an undefined value: what that value is, and the fix.
pub fn hazard_words(action: Action) -> Option<[&'static str; 2]> {
    Some(match Hazard::iter().find(|hazard| hazard.action() == action)? {
        Hazard::Cast => {
            ["NaN converted to an integer", "select another value where it could be NaN"]
        }
        Hazard::Tanh => [
            "`tanh` of a value whose `exp` overflows",
            "clamp the argument first, as in `tanh(clamp(x, -10.0, 10.0))`",
        ],
        Hazard::Power => [
            "`pow` of a negative base, or of 0 to the power of 0",
            "`pow(x, y)` is `exp2(y * log2(x))`; write `x * x` for a square, or take `abs(x)` and set the sign yourself",
        ],
        Hazard::Half => [
            "`quantizeToF16` or `pack2x16float` of a value past the range of f16",
            "clamp it first, as in `clamp(x, -65504.0, 65504.0)`",
        ],
        Hazard::Shift => [
            "a shift by its type's width or more",
            "mask the amount, as in `n & 31`\n  note: the language takes it modulo the width, but wgpu passes it to Vulkan as it is, where it is undefined",
        ],
        Hazard::Angle => {
            ["`atan2` at the origin", "select an angle of your own where both arguments are 0"]
        }
        Hazard::Edges => {
            ["`smoothstep` between equal edges", "use `step` where the edges are equal"]
        }
        Hazard::Split => [
            "`frexp` of a value that is subnormal, infinite or NaN",
            "select another result there, or read the exponent with `bitcast`",
        ],
        Hazard::Scale => [
            "`ldexp` with an exponent that its type does not hold",
            "scale in two steps, each with an exponent from -126 to 128, or for f16 from -14 to 16",
        ],
        Hazard::Bounds => [
            "`clamp` of a float to a lower bound that is above the upper",
            "write `min(max(x, low), high)` if that is what you mean",
        ],
        Hazard::Invalid => [
            "`min`, `max` or `clamp` of a NaN",
            "a GPU may assume that there is no NaN; clamp the argument of the root, the logarithm or the division that made it",
        ],
    })
}
