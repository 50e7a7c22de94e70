//! How far a value may be from the expected one, and the verdict on one pair.

use std::fmt;

use crate::minifloat::power_of_two;
use crate::number::brief;
use crate::{CompareError, DType, Tensor, Value};

/// How far a float may be from the expected one.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub enum Tolerance {
    /// `Δ ≤ max(ε, ε·|expected|)`.
    Epsilon(f64),
    /// `Δ ≤ atol + rtol·|expected|`.
    AtolRtol { atol: f64, rtol: f64 },
    /// At most this many representable values apart, in the coarser dtype.
    Ulps(u64),
    /// The same bits.
    ExactBits,
    /// `Δ ≤` the element of this tensor.
    PerElement(Tensor),
}

impl Tolerance {
    /// PyTorch's defaults. It has none for fp8, which gets one step of the format.
    pub fn for_dtype(dtype: DType) -> Self {
        let (rtol, atol) = match dtype {
            DType::F64 => (1e-7, 1e-7),
            DType::F32 => (1.3e-6, 1e-5),
            DType::F16 => (1e-3, 1e-5),
            DType::BF16 => (1.6e-2, 1e-5),
            DType::E4M3 => (power_of_two(-3), power_of_two(-9)),
            DType::E5M2 => (power_of_two(-2), power_of_two(-16)),
            _ => (0.0, 0.0),
        };
        Self::AtolRtol { atol, rtol }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Epsilon(epsilon) => write!(f, "ε={}", brief(*epsilon)),
            Self::AtolRtol { atol, rtol } => {
                write!(f, "atol={}, rtol={}", brief(*atol), brief(*rtol))
            }
            Self::Ulps(ulps) => write!(f, "{ulps} ULPs"),
            Self::ExactBits => f.write_str("exact bits"),
            Self::PerElement(_) => f.write_str("the per-element bound"),
        }
    }
}

/// `Δ ≤ max(floor, atol + rtol·|expected|)`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Linear {
    pub floor: f64,
    pub atol: f64,
    pub rtol: f64,
}

/// A checked tolerance, settled for two dtypes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Rule {
    Linear(Linear),
    PerElement,
    Ulps { dtype: DType, ulps: u64 },
    Bits,
    Integer,
}

/// The verdict on one pair.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Verdict {
    pub passed: bool,
    /// Infinite where an infinity or a NaN is on one side only.
    pub delta: f64,
    pub allowed: f64,
}

impl Rule {
    pub fn new(
        tolerance: &Tolerance,
        actual: &Tensor,
        expected: &Tensor,
    ) -> Result<Self, CompareError> {
        let checked = |name, value: f64| match value.is_finite() && value >= 0.0 {
            true => Ok(value),
            false => Err(CompareError::Tolerance { name, value }),
        };
        let (got, wanted) = (actual.dtype(), expected.dtype());
        let rule = match *tolerance {
            Tolerance::Epsilon(epsilon) => {
                Self::Linear(Linear { floor: checked("ε", epsilon)?, atol: 0.0, rtol: epsilon })
            }
            Tolerance::AtolRtol { atol, rtol } => Self::Linear(Linear {
                floor: 0.0,
                atol: checked("atol", atol)?,
                rtol: checked("rtol", rtol)?,
            }),
            Tolerance::Ulps(ulps) => Self::Ulps { dtype: got.coarser(wanted), ulps },
            Tolerance::ExactBits if got != wanted && got.is_float() && wanted.is_float() => {
                return Err(CompareError::Dtypes {
                    actual: got.to_string(),
                    expected: wanted.to_string(),
                });
            }
            Tolerance::ExactBits => Self::Bits,
            Tolerance::PerElement(ref bounds) => {
                if bounds.shape() != expected.shape() {
                    let (bounds, expected) = (bounds.shape().to_vec(), expected.shape().to_vec());
                    return Err(CompareError::BoundShape { bounds, expected });
                }
                for bound in bounds.values() {
                    checked("a per-element bound", bound.to_f64())?;
                }
                Self::PerElement
            }
        };
        Ok(if got.is_float() && wanted.is_float() { rule } else { Self::Integer })
    }

    /// Judges two elements given as dtype and bits. `bound` is read only by `PerElement`.
    #[inline(always)]
    pub fn judge(self, got: (DType, u64), expected: (DType, u64), bound: f64) -> Verdict {
        let (a, e) = (got.0.decode(got.1), expected.0.decode(expected.1));
        match self {
            Self::Integer => match (a.to_integer(), e.to_integer()) {
                (Some(a), Some(e)) => {
                    Verdict { passed: a == e, delta: a.abs_diff(e) as f64, allowed: 0.0 }
                }
                _ => Verdict { passed: false, ..within(a.to_f64(), e.to_f64(), 0.0) },
            },
            Self::Bits => {
                Verdict { passed: got.1 == expected.1, ..within(a.to_f64(), e.to_f64(), 0.0) }
            }
            Self::Linear(linear) => linear.judge(a.to_f64(), e.to_f64()),
            Self::PerElement => within(a.to_f64(), e.to_f64(), bound),
            Self::Ulps { dtype, ulps } => steps_apart(dtype, ulps, a.to_f64(), e.to_f64()),
        }
    }
}

impl Linear {
    #[inline(always)]
    pub fn judge(self, got: f64, expected: f64) -> Verdict {
        within(got, expected, self.floor.max(self.atol + self.rtol * expected.abs()))
    }
}

#[inline(always)]
fn within(got: f64, expected: f64, allowed: f64) -> Verdict {
    // Without branches, so that a loop over it is vectorised.
    let (distance, finite) = ((got - expected).abs(), got.is_finite() & expected.is_finite());
    let same = (got == expected) | (got.is_nan() & expected.is_nan());
    let special = if same { 0.0 } else { f64::INFINITY };
    Verdict {
        passed: same | (finite & (distance <= allowed)),
        delta: if finite { distance } else { special },
        allowed: if expected.is_finite() { allowed } else { 0.0 },
    }
}

fn steps_apart(dtype: DType, ulps: u64, got: f64, expected: f64) -> Verdict {
    let sign = 1u64 << (8 * dtype.size() - 1);
    let value = |bits: u64| dtype.decode(bits).to_f64();
    // A value's place on the number line of `dtype`, unless it lies past the end.
    let rank = |x: f64| {
        let bits = dtype.encode(Value::Float(x.abs()));
        let last_step = value(bits) - value(bits.saturating_sub(1));
        let fits = value(bits).is_finite() && (bits == 0 || x.abs() <= value(bits) + last_step);
        fits.then_some(if x < 0.0 { -i128::from(bits) } else { i128::from(bits) })
    };
    let exact = within(got, expected, 0.0);
    let (Some(a), Some(e)) = (rank(got), rank(expected)) else { return exact };
    let reach = e + if a < e { -i128::from(ulps) } else { i128::from(ulps) };
    let edge = value(reach.unsigned_abs().min(u128::from(sign - 1)) as u64).copysign(reach as f64);
    let allowed = if edge.is_finite() { (edge - expected).abs() } else { f64::INFINITY };
    Verdict { passed: a.abs_diff(e) <= u128::from(ulps), allowed, ..exact }
}
