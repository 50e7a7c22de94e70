//! How far a value may be from the expected one.

use cubecl::ir::ElemType;
use ruda_test_tensor::Tolerance as Kind;

use crate::HostData;
use crate::element::host_dtype;
use crate::or_panic::or_panic;

/// How far a float may be from the expected one, where Δ is |got - expected|.
///
/// Under every tolerance an infinity matches only the same infinity and a NaN only a NaN, and
/// integers and bools must be equal. A negative or non-finite bound makes the comparison an error.
#[derive(Debug, Clone)]
pub struct Tolerance(pub(crate) Kind);

impl Tolerance {
    /// `Δ ≤ max(ε, ε·|expected|)`, as in [`assert_equals_approx`](crate::assert_equals_approx).
    pub fn epsilon(epsilon: impl Into<f64>) -> Self {
        Self(Kind::Epsilon(epsilon.into()))
    }

    /// `Δ ≤ atol + rtol·|expected|`, as in NumPy and PyTorch.
    pub fn atol_rtol(atol: impl Into<f64>, rtol: impl Into<f64>) -> Self {
        Self(Kind::AtolRtol { atol: atol.into(), rtol: rtol.into() })
    }

    /// At most `ulps` representable values apart, once both are rounded to the coarser dtype.
    pub fn ulps(ulps: u64) -> Self {
        Self(Kind::Ulps(ulps))
    }

    /// The same dtype and bits, so -0 differs from 0, and NaNs differ by payload.
    pub fn exact_bits() -> Self {
        Self(Kind::ExactBits)
    }

    /// `Δ ≤` the matching element of `bounds`, which has the tensors' shape.
    pub fn per_element(bounds: HostData) -> Self {
        Self(Kind::PerElement(bounds.0))
    }

    /// The default of [`assert_close`](crate::assert_close) for a dtype.
    #[track_caller]
    pub fn for_dtype(dtype: ElemType) -> Self {
        Self(Kind::for_dtype(or_panic("Tolerance::for_dtype", host_dtype(dtype))))
    }
}
