//! Functions of a [`Real`]. Each bound covers WGSL's stated accuracy and CUDA's fast intrinsics.

use std::f64::consts::PI;

use super::{Arithmetic, Format, MEASURED_ANGLE, Promise, Real, Standing, Step};

/// CUDA's fast `tanh` errs by up to 1.1e-5, to two digits. WGSL allows 1e-5.
const FAST_TANH: f64 = 1.2e-5;

impl Real {
    /// A function that is monotone where the bound reaches. Outside its domain nothing is promised.
    fn monotone(self, function: fn(f64) -> f64, own: impl Fn(Arithmetic, f64) -> f64) -> Self {
        let (value, bound) = (function(self.value), self.slack());
        let reach = |end: f64| Some((function(end) - value).abs()).filter(|moved| !moved.is_nan());
        let moved = match bound > 0.0 && value.is_finite() {
            true => reach(self.value - bound)
                .zip(reach(self.value + bound))
                .map_or(f64::INFINITY, |(a, b)| a.max(b)),
            false => 0.0,
        };
        Self::derived([self], value, moved, own)
    }

    /// Promises nothing where the value may be zero or less.
    fn positive(self) -> Self {
        if self.value <= self.slack() { self.widened(f64::INFINITY) } else { self }
    }

    /// `eˣ`, to 3 + 2|x| ULPs.
    pub fn exp(self) -> Self {
        let ulps = 3.0 + 2.0 * (self.value.abs() + self.slack()).min(1e3);
        // Where f64 underflows too, a kernel's result is still at most its least value.
        self.monotone(libm::exp, |arithmetic, size| {
            if self.value.is_finite() {
                ulps * arithmetic.ulp(size.max(f64::MIN_POSITIVE))
            } else {
                0.0
            }
        })
        .traced(Step::Exp, [self])
    }

    /// The natural logarithm, to 3 ULPs, or 2⁻²¹ near 1.
    pub fn ln(self) -> Self {
        let own = |arithmetic: Arithmetic, size| {
            (3.0 * arithmetic.ulp(size)).max(arithmetic.absolute(2f64.powi(-21), 2f64.powi(-7)))
        };
        self.positive().monotone(libm::log, own).traced(Step::Ln, [self])
    }

    /// The square root, to the 4.5 ULPs of `1 / inverse_sqrt(x)`.
    pub fn sqrt(self) -> Self {
        // What is exactly a sum of squares stays at or above zero, whatever its bound.
        let root = if self.value < 0.0 {
            f64::sqrt
        } else {
            |x: f64| if x < 0.0 { 0.0 } else { x.sqrt() }
        };
        self.monotone(root, |arithmetic, size| 4.5 * arithmetic.ulp(size))
            .traced(Step::Sqrt, [self])
    }

    /// `1 / x`.
    pub fn recip(self) -> Self {
        1.0 / self
    }

    /// `xⁿ` by multiplication, or by `powf` if that allows more.
    pub fn powi(self, exponent: i32) -> Self {
        let product: Self = std::iter::repeat_n(self, exponent.unsigned_abs() as usize)
            .reduce(|a, b| a * b)
            .unwrap_or(1.0.into());
        let product = if exponent < 0 { product.recip() } else { product };
        let general = self.abs().powf(f64::from(exponent)).slack();
        if general.is_finite() {
            product.allowing((general - product.slack()).max(0.0))
        } else {
            product
        }
    }

    /// `xʸ` for positive x, as `exp(y · ln x)`.
    pub fn powf(self, exponent: impl Into<Self>) -> Self {
        (self.ln() * exponent.into()).exp()
    }

    /// The sine. WGSL promises 2⁻¹¹ within ±π, and nothing beyond, but most devices do far better.
    pub fn sin(self) -> Self {
        self.periodic(libm::sin).traced(Step::Sin, [self])
    }

    /// The cosine, as accurate as the sine.
    pub fn cos(self) -> Self {
        self.periodic(libm::cos).traced(Step::Cos, [self])
    }

    fn periodic(self, function: fn(f64) -> f64) -> Self {
        let angle = self.value.abs() + self.slack();
        Self::derived([self], function(self.value), self.slack().min(2.0), |arithmetic, size| {
            let is_measured = arithmetic.device == Promise::WgslWithGoodSines
                && arithmetic.accumulator == Format::F32
                && angle <= MEASURED_ANGLE;
            match arithmetic.is_wgsl() && !is_measured {
                true if angle > PI => f64::INFINITY,
                true => arithmetic.absolute(2f64.powi(-11), 2f64.powi(-7)),
                // Beyond ±π, the fast intrinsics round the angle as they reduce it.
                false => 2f64.powi(-21) + 2.0 * arithmetic.ulp(size) + arithmetic.ulp(angle),
            }
        })
    }

    /// The hyperbolic tangent, to the error of `sinh / cosh` near zero. A real GPU may be off by 1.1e-5, as CUDA's fast one is.
    pub fn tanh(self) -> Self {
        self.monotone(libm::tanh, |arithmetic, _| {
            let is_fast = arithmetic.device != Promise::Nearest;
            (8.0 * arithmetic.ulp(1.0)).max(if is_fast { FAST_TANH } else { 0.0 })
        })
        .traced(Step::Tanh, [self])
    }

    /// The error function. On wgpu, CubeCL computes it by a polynomial that is good to 1.5e-7.
    pub fn erf(self) -> Self {
        self.monotone(libm::erf, |arithmetic, _| 1.5e-7 + 8.0 * arithmetic.ulp(1.0))
            .traced(Step::Erf, [self])
    }

    /// The magnitude.
    pub fn abs(self) -> Self {
        Self::derived([self], self.value.abs(), self.slack(), |_, _| 0.0)
            .exact_if(self.is_exact())
            .traced(Step::Abs, [self])
    }

    /// The greater of two. As on GPUs, a NaN gives way to a number.
    pub fn max(self, other: impl Into<Self>) -> Self {
        let (a, b) = self.meet(other.into());
        let (high, low) = if a.value >= b.value || b.value.is_nan() { (a, b) } else { (b, a) };
        let overtaken = low.value + low.slack() - high.value;
        let greater = Self::derived([a, b], high.value, high.slack().max(overtaken), |_, _| 0.0)
            .exact_if(a.is_exact() && b.is_exact() && !low.value.is_nan());
        Self { node: high.node.or(low.node, overtaken >= -high.slack()), ..greater }
    }

    /// The lesser of two.
    pub fn min(self, other: impl Into<Self>) -> Self {
        -(-self).max(-other.into())
    }

    /// `yes` if this is less than `other`, and else `no`. Where a correct kernel may decide either
    /// way, the bound covers both.
    pub fn if_less(
        self,
        other: impl Into<Self>,
        yes: impl Into<Self>,
        no: impl Into<Self>,
    ) -> Self {
        let ((a, b), yes, no) =
            (self.meet(other.into()), self.meet(yes.into()).1, self.meet(no.into()).1);
        let (taken, left) = if a.value < b.value { (yes, no) } else { (no, yes) };
        let is_unsure = (a.value - b.value).abs() < a.slack() + b.slack();
        let apart = if is_unsure { (taken.value - left.value).abs() + left.slack() } else { 0.0 };
        let chosen = Self::derived([taken], taken.value, taken.slack().max(apart), |_, _| 0.0);
        let deciding = a.standing.max(b.standing);
        // Where the branches meet, there is a kink.
        let is_kink =
            a.value == b.value && (yes.value - no.value).abs() <= yes.slack() + no.slack();
        Self { node: taken.node.or(left.node, is_unsure || is_kink), ..chosen }
            .exact_if(taken.is_exact() && !is_unsure)
            .marked(deciding, is_unsure || deciding != Standing::Free)
            .marked(Standing::Free, is_unsure && left.standing == Standing::Free)
    }
}
