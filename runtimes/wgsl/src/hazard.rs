//! The results that WGSL leaves to each GPU, and how to avoid them.

use ruda_test_engine::program::Action;

/// Why an operation's result is undefined. The engine knows it only by its number.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Hazard {
    Cast,
    Tanh,
    Power,
    Half,
}

impl Hazard {
    pub fn action(self) -> Action {
        Action::Undefined(self as u8)
    }
}

/// For a site that gives an undefined value: what that value is, and the fix.
pub fn hazard_words(action: Action) -> Option<[&'static str; 2]> {
    let all = [Hazard::Cast, Hazard::Tanh, Hazard::Power, Hazard::Half];
    Some(match all.into_iter().find(|hazard| hazard.action() == action)? {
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
    })
}
