//! Floats of 16 bits and fewer, rounded once from f64.
//!
//! `half::f16::from_f64` can go through f32 and round twice, and the fp8 crates misread a few
//! patterns, so the four formats share this one routine. The tests judge it by `rustc_apfloat`.

/// A binary float format with a sign bit and subnormals.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    /// Without infinities (e4m3), the top exponent holds numbers and only all ones is NaN.
    has_infinity: bool,
}

const F64_FRACTION_BITS: u32 = 52;
const F64_BIAS: i32 = 1023;

/// 2ⁿ, for an `n` in f64's normal range.
#[inline]
pub(crate) const fn power_of_two(n: i32) -> f64 {
    f64::from_bits(((n + F64_BIAS) as u64) << F64_FRACTION_BITS)
}

impl Minifloat {
    pub const F16: Self = Self::new(5, 10, true);
    pub const BF16: Self = Self::new(8, 7, true);
    pub const E5M2: Self = Self::new(5, 2, true);
    pub const E4M3: Self = Self::new(4, 3, false);

    const fn new(exponent_bits: u32, fraction_bits: u32, has_infinity: bool) -> Self {
        Self { exponent_bits, fraction_bits, has_infinity }
    }

    const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    const fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    const fn largest_finite(self) -> u64 {
        match self.has_infinity {
            true => self.sign_bit() - (1 << self.fraction_bits) - 1,
            false => self.sign_bit() - 2,
        }
    }

    /// The exponent of the smallest subnormal.
    const fn tiniest(self) -> i32 {
        1 - self.bias() - self.fraction_bits as i32
    }

    /// Rounds to nearest, ties to even. Overflow gives infinity, or the largest finite value in a
    /// format that has none.
    #[inline(always)]
    pub fn encode(self, x: f64) -> u64 {
        let sign = if x.is_sign_negative() { self.sign_bit() } else { 0 };
        if x.is_nan() {
            let quiet = self.has_infinity as u64 * (1 << (self.fraction_bits - 1));
            return sign | (self.largest_finite() + 1) | quiet;
        }
        let magnitude = x.abs();
        if magnitude < power_of_two(1 - self.bias()) {
            // Rounding up from the largest subnormal gives the bits of the smallest normal.
            return sign | (magnitude * power_of_two(-self.tiniest())).round_ties_even() as u64;
        }
        let dropped = F64_FRACTION_BITS - self.fraction_bits;
        let bits = magnitude.to_bits();
        let rounded = (bits + (1 << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
        let rebiased = rounded - (((F64_BIAS - self.bias()) as u64) << self.fraction_bits);
        sign | rebiased.min(self.largest_finite() + self.has_infinity as u64)
    }

    /// The exact value of a bit pattern.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        let body = bits & (self.sign_bit() - 1);
        let magnitude = if body < 1 << self.fraction_bits {
            body as f64 * power_of_two(self.tiniest())
        } else if body <= self.largest_finite() {
            let widened = body << (F64_FRACTION_BITS - self.fraction_bits);
            f64::from_bits(widened + (((F64_BIAS - self.bias()) as u64) << F64_FRACTION_BITS))
        } else if self.has_infinity && body == self.largest_finite() + 1 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & self.sign_bit() == 0 { magnitude } else { -magnitude }
    }
}
