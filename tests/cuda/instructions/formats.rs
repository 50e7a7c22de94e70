//! The float formats, with arithmetic from `rustc_apfloat`, which shares nothing with the simulator's.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

pub const ROUNDINGS: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];
pub const NEAREST: Round = Round::NearestTiesToEven;

#[derive(Clone, Copy)]
pub enum Basic {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
}

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    pub bits: u32,
    /// The bits under its exponent.
    pub fraction: u32,
    pub exact: fn(u64) -> Quad,
    pub rounded: fn(Quad, Round) -> u64,
    pub compute: fn(Basic, [u64; 3], Round) -> u64,
}

const fn format<F: Float + FloatConvert<Quad>>(name: &'static str) -> Format
where
    Quad: FloatConvert<F>,
{
    Format {
        name,
        bits: F::BITS as u32,
        fraction: F::PRECISION as u32 - 1,
        exact: |bits| F::from_bits(bits.into()).convert(&mut false).value,
        rounded: |value, round| {
            FloatConvert::<F>::convert_r(value, round, &mut false).value.to_bits() as u64
        },
        compute: |basic, args, round| {
            let [a, b, c] = args.map(|bits| F::from_bits(bits.into()));
            let result = match basic {
                Basic::Add => a.add_r(b, round),
                Basic::Sub => a.sub_r(b, round),
                Basic::Mul => a.mul_r(b, round),
                Basic::Div => a.div_r(b, round),
                Basic::Fma => a.mul_add_r(b, c, round),
            };
            result.value.to_bits() as u64
        },
    }
}

pub const F16: Format = format::<Half>("f16");
pub const BF16: Format = format::<BFloat>("bf16");
pub const F32: Format = format::<Single>("f32");
pub const F64: Format = format::<Double>("f64");
pub const E4M3: Format = format::<Float8E4M3FN>("e4m3");
pub const E5M2: Format = format::<Float8E5M2>("e5m2");

impl Format {
    pub fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub fn of(self, number: f64) -> u64 {
        (self.rounded)((F64.exact)(number.to_bits()), NEAREST)
    }

    pub fn number(self, bits: u64) -> f64 {
        f64::from_bits((F64.rounded)((self.exact)(bits), NEAREST))
    }

    pub fn canonical(self, bits: u64) -> u64 {
        if self.number(bits).is_nan() { u64::MAX } else { bits }
    }

    /// What `.ftz` makes of a value, if the form has that.
    pub fn flushed(self, bits: u64, form: &str) -> u64 {
        if form.contains(".ftz") && (bits & !self.sign()) >> self.fraction == 0 {
            bits & self.sign()
        } else {
            bits
        }
    }

    /// What a form's `.sat` or `.relu` makes of a result.
    pub fn clamped(self, bits: u64, form: &str) -> u64 {
        match self.number(bits) {
            number if form.contains(".sat.") => {
                self.of(if number > 0.0 { number.min(1.0) } else { 0.0 })
            }
            number if form.contains(".relu") && number <= 0.0 => 0,
            _ => bits,
        }
    }

    /// Zeros, the ends of the subnormal and the normal range, the neighbours of 1, and values whose sums and products tie.
    pub fn edges(self) -> Vec<u64> {
        let (least_normal, one, infinity) =
            (1 << self.fraction, self.of(1.0), self.of(f64::INFINITY));
        let (half_step, third) =
            (self.of(0.5f64.powi(self.fraction as i32 + 1)), self.of(1.0 / 3.0));
        let sizes = [
            0,
            1,
            least_normal - 1,
            least_normal,
            half_step,
            third,
            one - 1,
            one,
            one + 1,
            self.of(2.5),
            infinity - 1,
            infinity,
        ];
        sizes
            .into_iter()
            .flat_map(|size| [size, size | self.sign()])
            .chain([self.of(f64::NAN)])
            .collect()
    }
}
