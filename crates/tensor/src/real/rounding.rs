//! Roundings that a kernel makes on purpose: to a narrower type, and to whole numbers.

use super::{Format, Real, Standing, Step};

impl Real {
    /// The value as an operand of a product, in the check's operand precision.
    pub fn as_operand(self) -> Self {
        let Some(arithmetic) = self.arithmetic else { return self };
        let rounded = match arithmetic.operands {
            format if format == arithmetic.accumulator => self,
            format => self.rounded_in(format).traced(Step::Operand, [self]),
        };
        if arithmetic.has_inexact_matrices { rounded.widened(0.0) } else { rounded }
    }

    /// The same value, which the kernel rounds to `dtype` here, as a fused add and norm does to its sum.
    ///
    /// The value must fit that dtype, as an output must fit its own. For an integer dtype this is [`round`](Self::round).
    #[cfg(feature = "cubecl")]
    pub fn rounded_to(self, dtype: cubecl_ir::ElemType) -> Self {
        use cubecl_ir::{ElemType, FloatKind};
        self.rounded_in(match dtype {
            ElemType::Float(FloatKind::F64) => Format::F64,
            ElemType::Float(FloatKind::F32) => Format::F32,
            ElemType::Float(FloatKind::TF32) => Format::TF32,
            // It may be computed in as few bits as f16.
            ElemType::Float(FloatKind::F16 | FloatKind::Flex32) => Format::F16,
            ElemType::Float(FloatKind::BF16) => Format::BF16,
            ElemType::Float(FloatKind::E4M3) => Format::E4M3,
            ElemType::Float(FloatKind::E5M2) => Format::E5M2,
            ElemType::Int(_) | ElemType::UInt(_) => {
                let (whole, count) = (self.round(), 256f64.powi(dtype.size() as i32));
                let least = if let ElemType::Int(_) = dtype { -count / 2.0 } else { 0.0 };
                let fits = (least..least + count).contains(&whole.value);
                return whole.marked(Standing::Overflowed, !fits);
            }
            _ => panic!("Real::rounded_to: there is no bound for a rounding to {dtype}"),
        })
    }

    pub(super) fn rounded_in(self, format: Format) -> Self {
        let Some(arithmetic) = self.arithmetic else { return self };
        let is_held = self.bound() == 0.0 && format.holds(self.value);
        let rounded = match is_held || arithmetic.widened.is_some() {
            true => self,
            false => self.widened(arithmetic.ulp_in(format, self.value.abs() + self.slack())),
        };
        // Casts to 8 bits saturate, but one to a wider type gives an infinity where a kernel is only a little over.
        let reach =
            if format.fraction_bits() < 4 { 0.0 } else { self.bound().min(self.value.abs()) };
        Self { roundings: self.roundings.saturating_add(1), ..rounded }
            .marked(Standing::Overflowed, !format.fits(self.value.abs() + reach))
    }

    /// The nearest whole number. As on GPUs, a tie goes to the even one. Where a right kernel may get either
    /// neighbour, the bound covers both.
    pub fn round(self) -> Self {
        self.stepped(f64::round_ties_even)
    }

    /// The greatest whole number that is not above it. Where a right kernel may get either neighbour, the bound covers both.
    pub fn floor(self) -> Self {
        self.stepped(f64::floor)
    }

    /// The nearest value from `least` to `greatest`.
    pub fn clamp(self, least: impl Into<Self>, greatest: impl Into<Self>) -> Self {
        self.max(least).min(greatest)
    }

    fn stepped(self, step: fn(f64) -> f64) -> Self {
        let (value, bound) = (step(self.value), self.bound());
        let moved = (step(self.value + bound) - value).max(value - step(self.value - bound));
        Self::derived([self], value, moved.max(0.0), |_, _| 0.0).exact_if(moved == 0.0)
    }
}
