//! NVIDIA's math library, run as the PTX that it compiles to, meets the accuracy that the CUDA Programming Guide gives it.
//!
//! The guide counts the steps from the correctly rounded result, which `pxfm` gives.

use cubecl::prelude::*;
use half::f16;
use ruda_test::{Element, SourceKernel};

use super::{devices, tensor};

const COUNT: usize = 8192;

type Exact = fn(f64, f64) -> f64;

/// Each call, with the most steps that it may be off in f32 and in f64.
const FUNCTIONS: [(&str, [u64; 2], Exact); 34] = [
    ("a / b", [0, 0], |a, b| a / b),
    ("sqrt(a)", [0, 0], |a, _| a.sqrt()),
    ("fmod(a, b)", [0, 0], |a, b| a % b),
    ("round(a)", [0, 0], |a, _| a.round()),
    ("rint(a)", [0, 0], |a, _| a.round_ties_even()),
    ("rsqrt(a)", [2, 1], |a, _| pxfm::f_rsqrt(a)),
    ("cbrt(a)", [1, 1], |a, _| pxfm::f_cbrt(a)),
    ("hypot(a, b)", [3, 2], pxfm::f_hypot),
    ("exp(a)", [2, 1], |a, _| pxfm::f_exp(a)),
    ("exp2(a)", [2, 1], |a, _| pxfm::f_exp2(a)),
    ("exp10(a)", [2, 1], |a, _| pxfm::f_exp10(a)),
    ("expm1(a)", [1, 1], |a, _| pxfm::f_expm1(a)),
    ("log(a)", [1, 1], |a, _| pxfm::f_log(a)),
    ("log2(a)", [1, 1], |a, _| pxfm::f_log2(a)),
    ("log10(a)", [2, 1], |a, _| pxfm::f_log10(a)),
    ("log1p(a)", [1, 1], |a, _| pxfm::f_log1p(a)),
    ("sin(a)", [2, 2], |a, _| pxfm::f_sin(a)),
    ("cos(a)", [2, 2], |a, _| pxfm::f_cos(a)),
    ("tan(a)", [4, 2], |a, _| pxfm::f_tan(a)),
    ("asin(a)", [4, 2], |a, _| pxfm::f_asin(a)),
    ("acos(a)", [3, 2], |a, _| pxfm::f_acos(a)),
    ("atan(a)", [2, 2], |a, _| pxfm::f_atan(a)),
    ("atan2(a, b)", [3, 2], pxfm::f_atan2),
    ("sinh(a)", [3, 2], |a, _| pxfm::f_sinh(a)),
    ("cosh(a)", [2, 1], |a, _| pxfm::f_cosh(a)),
    ("tanh(a)", [2, 1], |a, _| pxfm::f_tanh(a)),
    ("asinh(a)", [3, 3], |a, _| pxfm::f_asinh(a)),
    ("acosh(a)", [4, 3], |a, _| pxfm::f_acosh(a)),
    ("atanh(a)", [3, 2], |a, _| pxfm::f_atanh(a)),
    ("pow(a, b)", [8, 2], pxfm::f_pow),
    ("erf(a)", [2, 2], |a, _| pxfm::f_erf(a)),
    ("erfc(a)", [4, 5], |a, _| pxfm::f_erfc(a)),
    // The guide promises less near the zeros that it has for negative numbers.
    ("lgamma(fabs(a))", [6, 4], |a, _| pxfm::f_lgamma(a.abs())),
    ("tgamma(a)", [11, 10], |a, _| pxfm::f_tgamma(a)),
];

/// A float type, by its name in C++ and the exponent that is just past its least value.
trait Real: Element + Into<f64> {
    const NAME: &str;
    const EXPONENTS: f64;
    fn nearest(value: f64) -> Self;
    /// Its place among the values of its type, in their order.
    fn rank(self) -> i128;
}

impl Real for f32 {
    const NAME: &str = "float";
    const EXPONENTS: f64 = 150.0;
    fn nearest(value: f64) -> Self {
        value as f32
    }
    fn rank(self) -> i128 {
        i128::from(self.abs().to_bits()) * self.signum() as i128
    }
}

impl Real for f64 {
    const NAME: &str = "double";
    const EXPONENTS: f64 = 1075.0;
    fn nearest(value: f64) -> Self {
        value
    }
    fn rank(self) -> i128 {
        i128::from(self.abs().to_bits()) * self.signum() as i128
    }
}

/// The special values, and then values of either sign: of every size, of sizes around 1, and up to where `exp` overflows.
fn arguments<T: Real>(step: f64) -> Vec<T> {
    let special = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let drawn = (0..).map(|at: usize| {
        let spread = 2.0 * (at as f64 * step).fract() - 1.0;
        let size = match at % 3 {
            0 => (spread * T::EXPONENTS).exp2(),
            1 => (spread * 5.0).exp2(),
            _ => spread * T::EXPONENTS * std::f64::consts::LN_2,
        };
        if at % 7 < 3 { -size } else { size }
    });
    special.into_iter().chain(drawn).take(COUNT).map(T::nearest).collect()
}

fn each_is_as_accurate_as_documented<T: Real>(column: usize) {
    let kernel = |(number, (call, ..)): (usize, &(&str, _, _))| {
        format!(
            "__global__ void f{number}(const T* x, const T* z, T* y) {{ int i = blockIdx.x * 256 + threadIdx.x; T a = x[i], b = z[i]; y[i] = {call}; }}\n"
        )
    };
    let source = String::from_iter(FUNCTIONS.iter().enumerate().map(kernel));
    let (first, mut second) =
        (arguments::<T>(0.618_033_988_749_895), arguments::<T>(0.414_213_562_373_095));
    second.rotate_left(1);
    let mut misses = Vec::new();
    for (client, (number, (call, most, exact))) in
        devices().iter().flat_map(|it| FUNCTIONS.iter().enumerate().map(move |f| (it, f)))
    {
        let [x, z, y] = [&first, &second, &first].map(|values| tensor(client, values.clone()));
        let kernel = SourceKernel::cuda(&source, &format!("f{number}"), CubeDim::new_1d(256))
            .define("T", T::NAME);
        let kernel = kernel.tensor(&x.handle).tensor(&z.handle).tensor(&y.handle);
        kernel.launch(client, CubeCount::new_1d(COUNT as u32 / 256)).unwrap();
        let results = y.read().unwrap_or_else(|error| panic!("{call}: {error}")).to_vec::<T>();
        let steps = |at: usize| {
            let (got, wanted) =
                (results[at], T::nearest(exact(first[at].into(), second[at].into())));
            match [got, wanted].map(|it| it.into().is_nan()) {
                [false, false] => got.rank().abs_diff(wanted.rank()),
                [a, b] => {
                    if a == b {
                        0
                    } else {
                        u128::MAX
                    }
                }
            }
        };
        let worst = (0..COUNT).max_by_key(|&at| steps(at)).unwrap();
        if steps(worst) > most[column].into() {
            let [a, b, got]: [f64; 3] =
                [first[worst], second[worst], results[worst]].map(Into::into);
            misses.push(format!(
                "{call} of {a:e}, {b:e} is {got:e} on {}: {} steps off",
                client.name(),
                steps(worst)
            ));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
#[ignore = "needs NVRTC"]
fn every_half_gets_the_nearest_logarithm_and_power() {
    let all = Vec::from_iter((0..=u16::MAX).map(f16::from_bits));
    let functions =
        [("hlog", f64::ln as fn(_) -> _), ("hexp", f64::exp), ("hexp10", pxfm::f_exp10)];
    for (client, (function, exact)) in devices().iter().flat_map(|it| functions.map(|f| (it, f))) {
        let source = "#include <cuda_fp16.h>\n__global__ void k(half* y) { int i = blockIdx.x * 256 + threadIdx.x; y[i] = F(y[i]); }";
        let (kernel, y) =
            (SourceKernel::cuda(source, "k", CubeDim::new_1d(256)), tensor(client, all.clone()));
        kernel
            .define("F", function)
            .tensor(&y.handle)
            .launch(client, CubeCount::new_1d(256))
            .unwrap();
        for (x, got) in all.iter().zip(y.read().unwrap().to_vec::<f16>()) {
            let (wanted, step) =
                (exact(x.to_f64()), f16::from_bits(got.to_bits() ^ 1).to_f64() - got.to_f64());
            let is_near = (got.to_f64() - wanted).abs() <= 0.51 * step.abs();
            assert!(
                is_near || got == f16::from_f64(wanted) || got.is_nan() && wanted.is_nan(),
                "{function}({x}) is {got}"
            );
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn in_f32() {
    each_is_as_accurate_as_documented::<f32>(0);
}

#[test]
#[ignore = "needs NVRTC"]
fn in_f64() {
    each_is_as_accurate_as_documented::<f64>(1);
}
