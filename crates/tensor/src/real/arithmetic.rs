//! What a kernel computes in, and how well its device does it.

use std::cell::Cell;

use crate::DType;
use crate::minifloat::power_of_two as power;

/// A float format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
pub enum Format {
    F64,
    F32,
    TF32,
    F16,
    BF16,
    E4M3,
    E5M2,
}

impl Format {
    /// The format of a float dtype.
    pub fn of(dtype: DType) -> Option<Self> {
        Some(match dtype {
            DType::F64 => Self::F64,
            DType::F32 => Self::F32,
            DType::F16 => Self::F16,
            DType::BF16 => Self::BF16,
            DType::E4M3 => Self::E4M3,
            DType::E5M2 => Self::E5M2,
            _ => return None,
        })
    }

    /// The fraction bits, the least normal value and the greatest value.
    #[inline]
    const fn facts(self) -> (i32, f64, f64) {
        match self {
            Self::F64 => (52, f64::MIN_POSITIVE, f64::MAX),
            Self::F32 => (23, power(-126), f32::MAX as f64),
            Self::TF32 => (10, power(-126), power(127) * (2.0 - power(-10))),
            Self::F16 => (10, power(-14), 65504.0),
            Self::BF16 => (7, power(-126), power(127) * (2.0 - power(-7))),
            Self::E4M3 => (3, power(-6), 448.0),
            Self::E5M2 => (2, power(-14), 57344.0),
        }
    }

    /// The greatest finite value.
    #[inline]
    pub fn greatest(self) -> f64 {
        self.facts().2
    }

    /// The bits after the point.
    #[inline]
    pub fn fraction_bits(self) -> u32 {
        self.facts().0 as u32
    }

    /// Whether it reaches as far as f32 does.
    pub fn has_wide_range(self) -> bool {
        self.greatest() > power(127)
    }

    /// Whether a finite value rounds to one of its own.
    #[inline]
    pub(super) fn fits(self, value: f64) -> bool {
        let greatest = self.greatest();
        !value.is_finite() || value.abs() - greatest < 0.999 * self.half_step(greatest)
    }

    /// The least value above zero that has every bit.
    pub fn least_normal(self) -> f64 {
        self.facts().1
    }

    /// Whether it holds every multiple of `2^grain` up to `size`, as a normal number.
    #[inline]
    pub(super) fn holds_multiples(self, grain: i8, size: f64) -> bool {
        let (bits, least, greatest) = self.facts();
        let grain = i32::from(grain);
        power(grain) >= least && size <= power(grain + bits + 1).min(greatest)
    }

    /// The most that rounding to nearest moves a value of at most `size`. It is a hair more than half
    /// a step, for a cast that goes through f32.
    #[inline]
    pub(super) fn half_step(self, size: f64) -> f64 {
        let binade = f64::from_bits(size.max(self.facts().1).to_bits() >> 52 << 52);
        binade * self.epsilon() * (0.5 + power(-12))
    }

    /// The most that one ULP is of a value. In f64 it is doubled, for the reference's own rounding.
    #[inline]
    pub(super) fn epsilon(self) -> f64 {
        power(i32::from(self == Self::F64) - self.facts().0)
    }

    /// Whether `value` is zero, not finite, or a normal number of this format.
    #[inline]
    pub(super) fn holds(self, value: f64) -> bool {
        let (bits, least, greatest) = self.facts();
        let is_normal = (least..=greatest).contains(&value.abs());
        value == 0.0
            || !value.is_finite()
            || (is_normal && value.to_bits().trailing_zeros() >= 52 - bits as u32)
    }
}

/// How a kernel computes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arithmetic {
    /// The format of its sums and of everything else between its loads and its stores.
    pub accumulator: Format,
    /// What it rounds the operands of a matrix product to.
    pub operands: Format,
    /// What its device promises.
    pub device: Promise,
    /// Its matrix units err even where every term and sum is a small whole number, as AMD's gfx11 do.
    pub has_inexact_matrices: bool,
    /// The kernel is followed in f64, and this is the accumulator that it really has, and holds its constants in.
    pub widened: Option<Format>,
}

/// How well a device computes, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    /// It rounds to nearest, and its functions are as good as CUDA's fast ones, with a better `tanh`.
    Nearest,
    /// The same, but it may take CUDA's fast `tanh`.
    Card,
    /// Only what WGSL does, but its f32 sines were measured to be that good, up to [`MEASURED_ANGLE`].
    WgslWithGoodSines,
    /// Only what WGSL does.
    Wgsl,
}

/// The greatest angle at which a device's sines are measured.
pub const MEASURED_ANGLE: f64 = 131_072.0;

// A reference makes constants with `Real::from`, which is given nothing else to find the arithmetic by.
thread_local!(static CURRENT: Cell<Option<Arithmetic>> = const { Cell::new(None) });

impl Arithmetic {
    /// That of a kernel which computes in one format, on a device that rounds to nearest.
    pub const fn of(format: Format) -> Self {
        Self {
            accumulator: format,
            operands: format,
            device: Promise::Nearest,
            has_inexact_matrices: false,
            widened: None,
        }
    }

    /// What the same kernel is held to when it is followed in f64: each operation has f32's accuracy, a whole sum counts
    /// as one, and nothing is rounded to a narrower type.
    pub fn wide(self) -> Self {
        Self { widened: Some(self.accumulator), ..Self::of(Format::F32) }
    }

    /// Runs a reference. Numbers that it makes from no input, such as angles from positions, are
    /// computed in this arithmetic too.
    pub fn scope<T>(self, reference: impl FnOnce() -> T) -> T {
        let _restore = scopeguard::guard(CURRENT.replace(Some(self)), |outer| CURRENT.set(outer));
        reference()
    }

    #[inline]
    pub(super) fn current() -> Option<Self> {
        CURRENT.get()
    }

    #[inline]
    pub(super) fn is_wgsl(self) -> bool {
        self.device > Promise::Card
    }

    /// Below this a value may become zero. CUDA's fast math flushes only f32; WGSL may flush all.
    #[inline]
    pub(super) fn least(self, format: Format) -> f64 {
        match format {
            Format::F16 if self.is_wgsl() => format.facts().1,
            Format::F16 | Format::E4M3 | Format::E5M2 => format.facts().1 * format.epsilon(),
            _ => format.facts().1,
        }
    }

    /// The error of one rounding in any direction, on a value of at most `size`.
    #[inline]
    pub(super) fn ulp_in(self, format: Format, size: f64) -> f64 {
        if size == 0.0 { 0.0 } else { (format.epsilon() * size).max(self.least(format)) }
    }

    #[inline]
    pub(super) fn ulp(self, size: f64) -> f64 {
        self.ulp_in(self.accumulator, size)
    }

    /// One of WGSL's absolute bounds, which it states for f32 and for f16.
    pub(super) fn absolute(self, single: f64, half: f64) -> f64 {
        match self.accumulator {
            Format::F64 | Format::F32 => single,
            format => half * format.epsilon() / Format::F16.epsilon(),
        }
    }
}
