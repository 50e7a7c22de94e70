//! Each arithmetic operation and cast of CubeCL.

// The standard library may one day have an `erf` too.
#![allow(unstable_name_collisions)]

use cubecl::prelude::*;
use half::f16;
use ruda_test::sim::{self, Profile};
use ruda_test::{ReadError, TestInput, TestTensor};

use super::accuracy::*;

type Kernel = fn(&Client, CubeCount, CubeDim, BufferArg, BufferArg, BufferArg);

fn launch(kernel: Kernel) -> impl Fn(&Client, CubeCount, [&TestTensor; 3]) {
    move |client, cubes, tensors| {
        let [a, b, out] = tensors.map(TestTensor::buffer_arg);
        kernel(client, cubes, CubeDim::new_single(), a, b, out)
    }
}

macro_rules! operations {
    ($module:ident, $types:tt: $($name:ident |$a:ident, $b:ident| { $($body:tt)* } $domain:expr, $allowed:expr;)*) => {
        mod $module {
            use super::*;
            $(operations!(@one $types $name $a $b { $($body)* } $domain, $allowed);)*
        }
    };
    (@one [$($from:ident -> $to:ident),*] $name:ident $a:ident $b:ident $body:tt $domain:expr, $allowed:expr) => {
        #[test]
        fn $name() {$({
            #[cube(launch)]
            fn kernel(left: &[$from], right: &[$from], out: &mut [$to]) {
                let $a = left[ABSOLUTE_POS];
                let $b = right[ABSOLUTE_POS];
                out[ABSOLUTE_POS] = $to::cast_from($body);
            }
            agree::<$from, $to>(&launch(kernel::launch), $domain, $allowed);
        })*}
    };
}

operations! { float, [f32 -> f32, f16 -> f16]:
    add |a, b| { a + b } ALL, ROUNDED;
    sub |a, b| { a - b } ALL, ROUNDED;
    mul |a, b| { a * b } ALL, ROUNDED;
    div |a, b| { a / b } |_, b| b.abs() <= 16384.0, |at| at.ulps(3.0);
    rem |a, b| { a % b } CLEAR_QUOTIENT, |at| 2.0 * at.epsilon * at.a.abs();
    mod_floor |a, b| { a.mod_floor(b) } CLEAR_QUOTIENT, |at| 2.0 * at.epsilon * (at.a.abs() + at.b.abs());

    neg |a, _b| { -a } ALL, EXACT;
    abs |a, _b| { a.abs() } ALL, EXACT;
    min |a, b| { a.min(b) } ALL, EXACT;
    max |a, b| { a.max(b) } ALL, EXACT;
    clamp |a, b| { a.clamp(-b, b) } |_, b| b >= 0.0, EXACT;
    round |a, _b| { a.round() } ALL, EXACT;
    floor |a, _b| { a.floor() } ALL, EXACT;
    ceil |a, _b| { a.ceil() } ALL, EXACT;
    trunc |a, _b| { a.trunc() } ALL, EXACT;
    less |a, b| { a < b } ALL, EXACT;
    at_least |a, b| { a >= b } ALL, EXACT;
    equal |a, b| { a == b } ALL, EXACT;
    is_nan |a, _b| { a.is_nan() } ALL, EXACT;
    is_inf |a, _b| { a.is_inf() } ALL, EXACT;
    recip |a, _b| { a.recip() } |a, _| a.abs() <= 16384.0, |at| at.ulps(3.0);
    sqrt |a, _b| { a.sqrt() } ALL, |at| at.ulps(5.0);
    inverse_sqrt |a, _b| { a.inverse_sqrt() } ALL, |at| at.ulps(2.5);
    exp |a, _b| { a.exp() } ALL, |at| at.exp(at.a) * at.result;
    exp_m1 |a, _b| { a.exp_m1() } MILD, |at| at.exp(at.a) * at.a.exp() + at.ulps(1.0);
    ln |a, _b| { a.ln() } ALL, |at| at.log(at.result);
    log1p |a, _b| { a.log1p() } MILD, |at| at.log(at.result) + at.epsilon;
    powf |a, b| { a.powf(b) } MILD, |at| at.result.abs() * (at.b.abs() * at.log(at.a.abs().log2()) + 2.0 * at.exp(at.b * at.a.abs().log2()));
    powi |a, b| { a.powi(i32::cast_from(b)) } MILD, |at| at.result.abs() * (at.b.abs() * at.log(at.a.abs().log2()) + 2.0 * at.exp(at.b * at.a.abs().log2()));
    sin |a, _b| { a.sin() } TURN, At::sine;
    cos |a, _b| { a.cos() } TURN, At::sine;
    tan |a, _b| { a.tan() } |a, _| a.abs() < 1.4, |at| at.sine() * (1.0 + at.result.abs()) / at.a.cos() + at.ulps(3.0);
    sinh |a, _b| { a.sinh() } MILD, |at| (at.exp(at.a) + at.epsilon) * at.a.cosh();
    cosh |a, _b| { a.cosh() } MILD, |at| (at.exp(at.a) + at.epsilon) * at.a.cosh();
    tanh |a, _b| { a.tanh() } MILD, |at| (2.0 * at.exp(at.a) + at.ulps(5.0)).max(1e-5);
    atan |a, _b| { a.atan() } ALL, |at| at.ulps(at.either(4096.0, 5.0));
    atan2 |a, b| { a.atan2(b) } MILD, |at| at.ulps(at.either(4096.0, 5.0));
    asin |a, _b| { a.asin() } ALL, |at| at.ulps(at.either(4096.0, 5.0)).max(at.either(6.81e-5, 3.91e-3));
    acos |a, _b| { a.acos() } ALL, |at| at.ulps(at.either(4096.0, 5.0)).max(at.either(6.77e-5, 3.91e-3));
    asinh |a, _b| { a.asinh() } MILD, |at| at.log(at.result) + 7.0 * at.epsilon * at.a.hypot(1.0) / at.result.exp();
    acosh |a, _b| { a.acosh() } |a, b| MILD(a, b) && a > 1.1, |at| at.log(at.result) + 9.0 * at.epsilon;
    atanh |a, _b| { a.atanh() } ALL, |at| at.log(at.result) + 5.0 * at.epsilon;
    degrees |a, _b| { a.to_degrees() } MILD, |at| at.ulps(2.0);
    radians |a, _b| { a.to_radians() } MILD, |at| at.ulps(2.0);
    // WGSL has none of these three. CubeCL builds them from the operations above, and its `erf`
    // is a polynomial that is good to 1.5e-7.
    hypot |a, b| { a.hypot(b) } MILD, |at| at.ulps(10.0);
    rhypot |a, b| { a.rhypot(b) } MILD, |at| at.ulps(10.0);
    erf |a, _b| { a.erf() } MILD, |at| 1.5e-7 + 8.0 * at.epsilon;
}

#[test]
fn fused_multiply_add() {
    #[cube(launch)]
    fn kernel<F: Float>(a: &[F], b: &[F], out: &mut [F]) {
        out[ABSOLUTE_POS] = fma(a[ABSOLUTE_POS], b[ABSOLUTE_POS], a[ABSOLUTE_POS]);
    }
    let allowed = |at: &At| at.ulps(1.0) + at.epsilon * (at.a * at.b).abs();
    agree::<f32, f32>(&launch(kernel::launch::<f32>), MILD, allowed);
    agree::<f16, f16>(&launch(kernel::launch::<f16>), MILD, allowed);
}

operations! { integer, [u32 -> u32, i32 -> i32]:
    add |a, b| { a + b } ALL, EXACT;
    sub |a, b| { a - b } ALL, EXACT;
    mul |a, b| { a * b } ALL, EXACT;
    div |a, b| { a / b } DIVISOR, EXACT;
    rem |a, b| { a % b } DIVISOR, EXACT;
    mod_floor |a, b| { a.mod_floor(b) } DIVISOR, EXACT;
    mul_hi |a, b| { a.mul_hi(b) } ALL, EXACT;
    saturating_add |a, b| { a.saturating_add(b) } ALL, EXACT;
    saturating_sub |a, b| { a.saturating_sub(b) } ALL, EXACT;
    min |a, b| { a.min(b) } ALL, EXACT;
    max |a, b| { a.max(b) } ALL, EXACT;
    and |a, b| { a & b } ALL, EXACT;
    or |a, b| { a | b } ALL, EXACT;
    xor |a, b| { a ^ b } ALL, EXACT;
    not |a, _b| { !a } ALL, EXACT;
    shl |a, b| { a << b } SHIFT, EXACT;
    shr |a, b| { a >> b } SHIFT, EXACT;
    count_ones |a, _b| { a.count_ones() } ALL, EXACT;
    reverse_bits |a, _b| { a.reverse_bits() } ALL, EXACT;
    leading_zeros |a, _b| { a.leading_zeros() } ALL, EXACT;
    trailing_zeros |a, _b| { a.trailing_zeros() } ALL, EXACT;
    find_first_set |a, _b| { a.find_first_set() } ALL, EXACT;
    less |a, b| { a < b } ALL, EXACT;
    at_least |a, b| { a >= b } ALL, EXACT;
    not_equal |a, b| { a != b } ALL, EXACT;
}

operations! { signed, [i32 -> i32]:
    neg |a, _b| { -a } ALL, EXACT;
    abs |a, _b| { a.abs() } ALL, EXACT;
}

operations! { to_float, [u32 -> f32, i32 -> f32, f16 -> f32, f32 -> f16, u32 -> f16, i32 -> f16]:
    cast |a, _b| { a } ALL, ROUNDED;
    through_bool |a, _b| { bool::cast_from(a) } ALL, EXACT;
}

operations! { between_integers, [u32 -> i32, i32 -> u32]:
    cast |a, _b| { a } ALL, EXACT;
}

operations! { to_integer, [f32 -> i32, f32 -> u32, f16 -> i32, f16 -> u32]:
    cast |a, _b| { a } ALL, EXACT;
}

operations! { bits, [f32 -> u32]:
    reinterpret |a, _b| { u32::reinterpret(a) } ALL, EXACT;
}

// Where CubeCL's compiler departs from the plain meaning of its IR.
operations! { departures, [f32 -> f32]:
    remainder_by_one |a, _b| { a % 1.0 } ALL, EXACT;
    log1p_of_little |a, _b| { a.log1p() } |a, _| a.abs() < 1e-9, EXACT;
    not_equal_to_nan |a, b| { f32::reinterpret(u32::reinterpret(a) | 0x7fc0_0000) != b } ALL, EXACT;
}

operations! { integer_departures, [u32 -> u32, i32 -> i32]:
    clamp_between_any_bounds |a, b| { a.clamp(b, 7) } ALL, EXACT;
    high_half_times_one |a, _b| { a.mul_hi(1) } ALL, EXACT;
}

#[cube(launch)]
fn hard_to_compile(y: &mut [f32], #[comptime] is_finite: bool, #[comptime] takes_lane: bool) {
    let least = f32::new(comptime!(if is_finite { f32::MIN } else { f32::NAN }));
    y[ABSOLUTE_POS] = least.max(f32::cast_from(if takes_lane { UNIT_POS_PLANE } else { UNIT_POS }));
}

#[test]
fn both_refuse_the_same_shaders() {
    let wgpu = super::wgpu();
    for (is_finite, takes_lane) in [(true, false), (false, false), (true, true)] {
        let refusals = [&sim::client(&Profile::webgpu()), &wgpu].map(|client| {
            let y = TestInput::builder(client.clone(), [16]).output().generate_test_tensor();
            let (count, dim) = (CubeCount::new_single(), CubeDim::new_2d(8, 2));
            hard_to_compile::launch(client, count, dim, y.buffer_arg(), is_finite, takes_lane);
            // Each wraps naga's message in words of its own.
            match y.read() {
                Err(ReadError::Refused(why)) => why
                    .trim_end()
                    .lines()
                    .last()
                    .map(|line| line.trim_start_matches([' ', '=']).to_owned()),
                other => other.map(|y| assert_eq!(y.get::<f32>(&[1]), 1.0)).map(|()| None).unwrap(),
            }
        });
        assert_eq!(refusals[0], refusals[1]);
        assert_eq!(refusals[0].is_some(), !is_finite || takes_lane);
    }
}
