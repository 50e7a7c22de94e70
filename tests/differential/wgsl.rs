//! Each operator and builtin function of WGSL.
//!
//! An expression has the operands `a` and `b`, of the type `T`. `u` and `v` are vectors of them, `m` and `n` are
//! matrices, and `i` counts the cases, so that each part of a result is compared in some of them.

use cubecl::prelude::*;
use half::f16;
use ruda_test::{Element, SourceKernel, TestTensor};

use super::accuracy::*;

fn launch<In: Element, Out: Element>(
    expression: &str,
) -> impl Fn(&Client, CubeCount, [&TestTensor; 3]) + use<In, Out> {
    let (from, to) = (In::ELEM_TYPE, Out::ELEM_TYPE);
    let matrices = "
        let m = mat4x4(u, v, u.wzyx, v.yxwz * T(0.5));
        let n = mat3x2(u.xy, v.zw, u.wz);";
    let matrices = if from.is_float() { matrices } else { "" };
    let source = format!(
        "enable f16;
        alias T = {from};
        @group(0) @binding(0) var<storage> left: array<T>;
        @group(0) @binding(1) var<storage> right: array<T>;
        @group(0) @binding(2) var<storage, read_write> out: array<{to}>;
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) {{
            let i = id.x;
            let a = left[i];
            let b = right[i];
            let u = vec4(a, b, T(1), b);
            let v = vec4(b, T(2), a, a);
            {matrices}
            out[i] = {to}({expression});
        }}"
    );
    move |client, cubes, tensors| {
        let kernel = SourceKernel::wgsl(&source, "main");
        let kernel = tensors.iter().fold(kernel, |kernel, tensor| kernel.tensor(&tensor.handle));
        kernel.launch(client, cubes).unwrap()
    }
}

macro_rules! expressions {
    ($module:ident, $types:tt: $($name:ident $text:literal $domain:expr, $allowed:expr;)*) => {
        mod $module {
            use super::*;
            $(expressions!(@one $types $name $text $domain, $allowed);)*
        }
    };
    (@one [$($from:ident -> $to:ident),*] $name:ident $text:literal $domain:expr, $allowed:expr) => {
        #[test]
        fn $name() {
            $(agree::<$from, $to>(&launch::<$from, $to>($text), $domain, $allowed);)*
        }
    };
}

/// The error of `roundings` operations on products of up to `factors` of the operands.
fn of_products(at: &At, factors: i32, roundings: f64) -> f64 {
    roundings * at.epsilon * at.a.abs().max(at.b.abs()).max(2.0).powi(factors)
}

/// Operands of about the size that a normalised integer holds.
const NEAR_ONE: fn(f64, f64) -> bool = |a, b| a.abs() < 3.0 && b.abs() < 3.0;
/// WGSL rounds a half up in its formula, and lets a GPU round it to even.
const NO_TIE: fn(f64, f64) -> bool = |a, b| NEAR_ONE(a, b) && [a, b].iter().all(|x| x.abs() != 0.5);

expressions! { float, [f32 -> f32, f16 -> f16]:
    add "a + b" ALL, ROUNDED;
    sub "a - b" ALL, ROUNDED;
    mul "a * b" ALL, ROUNDED;
    div "a / b" |_, b| b.abs() <= 16384.0, |at| at.ulps(3.0);
    rem "a % b" CLEAR_QUOTIENT, |at| 2.0 * at.epsilon * at.a.abs();
    neg "-a" ALL, EXACT;
    order "u32(a < b) + 2 * u32(a <= b) + 4 * u32(a > b) + 8 * u32(a >= b)" ALL, EXACT;
    equality "u32(a == b) + 2 * u32(a != b)" ALL, EXACT;
    select "select(u, v, u < v)[i % 4] * select(T(1), T(-1), a < b)" ALL, EXACT;

    abs "abs(a)" ALL, EXACT;
    min "min(a, b)" ALL, EXACT;
    max "max(a, b)" ALL, EXACT;
    clamp "clamp(a, -b, b)" |_, b| b >= 0.0, EXACT;
    saturate "saturate(a)" ALL, EXACT;
    sign "sign(a)" ALL, EXACT;
    step "step(a, b)" ALL, EXACT;
    round "round(a)" ALL, EXACT;
    floor "floor(a)" ALL, EXACT;
    ceil "ceil(a)" ALL, EXACT;
    trunc "trunc(a)" ALL, EXACT;
    fract "fract(a)" ALL, ROUNDED;
    modf_fraction "modf(u).fract[i % 4]" ALL, EXACT;
    modf_whole "modf(a).whole" ALL, EXACT;
    frexp_fraction "frexp(a).fract" ALL, EXACT;
    frexp_exponent "frexp(u).exp[i % 4]" ALL, EXACT;
    ldexp "ldexp(a, i32(b))" |_, b| b.abs() < 14.0, EXACT;
    fma "fma(a, b, a)" MILD, |at| at.ulps(1.0) + at.epsilon * (at.a * at.b).abs();
    mix "mix(u, v, a)[i % 4] + mix(u, v, v)[i % 4]" MILD, |at| of_products(at, 2, 12.0);
    smoothstep "smoothstep(-abs(a), T(2), b)" MILD, |at| 16.0 * at.epsilon;

    sqrt "sqrt(a)" ALL, |at| at.ulps(5.0);
    inverse_sqrt "inverseSqrt(a)" ALL, |at| at.ulps(2.5);
    exp "exp(a)" ALL, |at| at.exp(at.a) * at.result;
    exp2 "exp2(a)" ALL, |at| at.exp(at.a) * at.result;
    log "log(a)" ALL, |at| at.log(at.result);
    log2 "log2(a)" ALL, |at| at.log(at.result);
    pow "pow(abs(a), b)" MILD, |at| at.result.abs() * (at.b.abs() * at.log(at.a.abs().log2()) + 2.0 * at.exp(at.b * at.a.abs().log2()));
    sin "sin(a)" TURN, At::sine;
    cos "cos(a)" TURN, At::sine;
    tan "tan(a)" |a, _| a.abs() < 1.4, |at| at.sine() * (1.0 + at.result.abs()) / at.a.cos() + at.ulps(3.0);
    sinh "sinh(a)" MILD, |at| (at.exp(at.a) + at.epsilon) * at.a.cosh();
    cosh "cosh(a)" MILD, |at| (at.exp(at.a) + at.epsilon) * at.a.cosh();
    tanh "tanh(a)" MILD, |at| (2.0 * at.exp(at.a) + at.ulps(5.0)).max(1e-5);
    atan "atan(a)" ALL, |at| at.ulps(at.either(4096.0, 5.0));
    atan2 "atan2(a, b)" MILD, |at| at.ulps(at.either(4096.0, 5.0));
    asin "asin(a)" ALL, |at| at.ulps(at.either(4096.0, 5.0)).max(at.either(6.81e-5, 3.91e-3));
    acos "acos(a)" ALL, |at| at.ulps(at.either(4096.0, 5.0)).max(at.either(6.77e-5, 3.91e-3));
    asinh "asinh(a)" MILD, |at| at.log(at.result) + 7.0 * at.epsilon * at.a.hypot(1.0) / at.result.exp();
    acosh "acosh(a)" |a, b| MILD(a, b) && a > 1.1, |at| at.log(at.result) + 9.0 * at.epsilon;
    atanh "atanh(a)" ALL, |at| at.log(at.result) + 5.0 * at.epsilon;
    degrees "degrees(a)" MILD, |at| at.ulps(2.0);
    radians "radians(a)" MILD, |at| at.ulps(2.0);

    vector_and_scalar "(a * u - v / b + (b - u.zwxy))[i % 4]" |a, b| MILD(a, b) && b.abs() > 0.2, |at| of_products(at, 2, 16.0);
    dot "dot(u, v) + dot(u.xy, v.zw)" MILD, |at| of_products(at, 2, 16.0);
    cross "cross(u.xyz, v.xyz)[i % 3]" MILD, |at| of_products(at, 2, 3.0);
    length "length(u) + length(a)" MILD, |at| at.ulps(8.0);
    distance "distance(u, v) + distance(a, b)" MILD, |at| at.ulps(10.0);
    normalize "normalize(u)[i % 4]" MILD, |at| at.ulps(10.0);
    reflect "reflect(u.xyz, v.xyz)[i % 3]" MILD, |at| of_products(at, 3, 24.0);
    face_forward "faceForward(u.xy, vec2(a, T(0)), v.xy)[i % 2]" MILD, EXACT;
    refract "refract(u.xy / 8, vec2(T(0), T(1)), select(T(0.5), T(8), abs(b) < 4 && a < 0))[i % 2]" MILD, |at| 16.0 * at.epsilon;

    matrix_sum "(m + transpose(m) - m * b)[i % 4][i / 4 % 4]" MILD, |at| of_products(at, 2, 4.0);
    transpose "transpose(n)[i % 2][i % 3]" ALL, EXACT;
    matrix_by_vector "(n * u.xyz)[i % 2]" MILD, |at| of_products(at, 2, 8.0);
    vector_by_matrix "(u.xy * n)[i % 3]" MILD, |at| of_products(at, 2, 4.0);
    matrix_by_matrix "(n * mat4x3(u.xyz, v.xyz, v.wzy, u.wzx))[i % 4][i / 4 % 2]" MILD, |at| of_products(at, 2, 8.0);
    determinant_of_two "determinant(mat2x2(u.xy, v.xy))" MILD, |at| of_products(at, 2, 3.0);
    determinant_of_three "determinant(mat3x3(u.xyz, v.xyz, v.wzx))" MILD, |at| of_products(at, 3, 16.0);
}

expressions! { single, [f32 -> f32]:
    determinant_of_four "determinant(m)" MILD, |at| of_products(at, 4, 64.0);
    quantize "quantizeToF16(a)" |a, _| (1e-4..6e4).contains(&a.abs()), |at| at.result.abs() / 1024.0;
    not_equal_to_nan "bitcast<f32>(bitcast<u32>(a) | 0x7fc00000) != b" ALL, EXACT;
}

expressions! { integer, [u32 -> u32, i32 -> i32]:
    add "a + b" ALL, EXACT;
    sub "a - b" ALL, EXACT;
    mul "a * b" ALL, EXACT;
    div "a / b" DIVISOR, EXACT;
    rem "a % b" DIVISOR, EXACT;
    and "a & b" ALL, EXACT;
    or "a | b" ALL, EXACT;
    xor "a ^ b" ALL, EXACT;
    not "~a" ALL, EXACT;
    shl "a << u32(b)" SHIFT, EXACT;
    shr "(u >> (vec4u(v) & vec4(31u)))[i % 4]" ALL, EXACT;
    order "u32(a < b) + 2 * u32(a <= b) + 4 * u32(a > b) + 8 * u32(a >= b)" ALL, EXACT;
    equality "u32(a == b) + 2 * u32(a != b)" ALL, EXACT;
    logic "u32(a < b && a > 7) + 2 * u32(a < b || !(a > 7)) + 4 * u32((a < b) & (a > 7)) + 8 * u32((a < b) | (a > 7)) + 16 * u32((a < b) != (a > 7))" ALL, EXACT;
    all_and_any "u32(all(u <= v)) + 2 * u32(any(!(u != v))) + 4 * u32(all(a < b))" ALL, EXACT;
    abs "abs(a)" ALL, EXACT;
    min "min(a, b)" ALL, EXACT;
    max "max(a, b)" ALL, EXACT;
    clamp "clamp(a, b, 7)" ALL, EXACT;
    dot "dot(u, v)" ALL, EXACT;
    count_ones "countOneBits(a)" ALL, EXACT;
    reverse_bits "reverseBits(a)" ALL, EXACT;
    leading_zeros "countLeadingZeros(a)" ALL, EXACT;
    trailing_zeros "countTrailingZeros(a)" ALL, EXACT;
    first_leading_bit "firstLeadingBit(a)" ALL, EXACT;
    first_trailing_bit "firstTrailingBit(u)[i % 4]" ALL, EXACT;
    extract_bits "extractBits(u, i % 35, i % 37)[i % 4]" ALL, EXACT;
    insert_bits "insertBits(u, v, i % 35, i % 37)[i % 4]" ALL, EXACT;
}

expressions! { signed, [i32 -> i32]:
    neg "-a" ALL, EXACT;
    sign "sign(a)" ALL, EXACT;
    pack_4_i8 "pack4xI8(u)" ALL, EXACT;
    pack_4_i8_clamp "pack4xI8Clamp(u)" ALL, EXACT;
    unpack_4_i8 "unpack4xI8(u32(a))[i % 4]" ALL, EXACT;
    dot_4_i8 "dot4I8Packed(u32(a), u32(b))" ALL, EXACT;
}

expressions! { unsigned, [u32 -> u32]:
    pack_4_u8 "pack4xU8(u)" ALL, EXACT;
    pack_4_u8_clamp "pack4xU8Clamp(u)" ALL, EXACT;
    unpack_4_u8 "unpack4xU8(a)[i % 4]" ALL, EXACT;
    dot_4_u8 "dot4U8Packed(a, b)" ALL, EXACT;
}

expressions! { packing, [f32 -> u32]:
    bits "bitcast<vec4u>(u)[i % 4]" ALL, EXACT;
    four_snorm "pack4x8snorm(u)" NO_TIE, EXACT;
    four_unorm "pack4x8unorm(u)" NO_TIE, EXACT;
    two_snorm "pack2x16snorm(u.xy)" NO_TIE, EXACT;
    two_unorm "pack2x16unorm(u.xy)" NO_TIE, EXACT;
    two_floats "pack2x16float(u.xy)" |a, b| [a, b].iter().all(|&x| f16::from_f64(x).to_f64() == x), EXACT;
}

expressions! { unpacking, [u32 -> f32]:
    bits "bitcast<f32>(a)" ALL, EXACT;
    four_snorm "unpack4x8snorm(a)[i % 4]" ALL, |at| at.ulps(3.0);
    four_unorm "unpack4x8unorm(a)[i % 4]" ALL, |at| at.ulps(3.0);
    two_snorm "unpack2x16snorm(a)[i % 2]" ALL, |at| at.ulps(3.0);
    two_unorm "unpack2x16unorm(a)[i % 2]" ALL, |at| at.ulps(3.0);
    // The mask keeps each half normal.
    two_floats "unpack2x16float((a & 0xbfffbfff) | 0x04000400)[i % 2]" ALL, EXACT;
}

expressions! { to_float, [u32 -> f32, i32 -> f32, f16 -> f32, f32 -> f16, u32 -> f16, i32 -> f16]:
    conversion "a" ALL, ROUNDED;
    through_bool "bool(a)" ALL, EXACT;
}

expressions! { to_integer, [f32 -> i32, f32 -> u32, f16 -> i32, f16 -> u32, u32 -> i32, i32 -> u32]:
    conversion "a" ALL, EXACT;
}
