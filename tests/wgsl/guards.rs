//! What WGSL defines and CubeCL's launch or naga would not, on each device.

use insta::assert_snapshot;
use ruda_test::Config;
use ruda_test::sim::FindingKind;

use super::{error, gives, kernel};

fn one(declarations: &str, body: &str) -> ruda_test::SourceKernel {
    kernel(&format!("{declarations}\n@compute @workgroup_size(1) fn main() {{ {body} }}"))
}

#[test]
fn an_integer_division_has_a_result_for_every_divisor() {
    let body = "
        let zero = x[0]; let least = i32(x[1]) << 31; let minus_one = -i32(x[1]);
        y[0] = 7u / zero;
        y[1] = (x[3] + 4) % /* a / b */ zero + x[8] / x[2] / zero * 10;
        y[2] = (vec2(6u, 9u) / vec2(zero, 3)).x + (12 / vec2(x[4], zero)).y;
        y[3] = u32(least / minus_one == least) + u32(least % minus_one);
        y[4] = u32(minus_one % 768 + 2);
        var v = vec2(9u, 20u);
        v[x[2] / 2] /= zero;
        v.x %= x[0] / x[5];
        y[5] = v.x + v.y;
        y[next()] /= zero;
        for (var k = x[9]; k > 0; k /= 3) { y[7] += 1; }";
    let next = "fn next() -> u32 { y[6] += 5; return 6; }";
    let mut config = Config::current();
    config.sim.allow = vec![FindingKind::DivideByZero];
    config.scope(|| gives(one(next, body), &[7, 40, 18, 1, 1, 20, 5, 3]));
}

#[test]
fn the_guards_hold_whatever_the_shader_calls_its_own_names() {
    let names = "const min = 3; fn select(a: u32) -> u32 { return a; }";
    let body = "
        var own = array(-7, 9);
        own[u32(x[0])] %= i32(x[4]);
        y[0] = u32(-own[x[0]]) + select(x[8] / x[min - 1]);";
    gives(one(names, body), &[7]);
}

#[test]
fn a_load_far_outside_an_array_is_harmless_until_it_is_used() {
    let body = "
        var own = array(1u, 2u, 3u); let far = x[1] << 28;
        tile[x[1]][x[2]] = 4;
        y[0] = select(9, own[far] + tile[far][i32(x[0]) - 1] + x[far], x[0] == 1) + tile[1][x[2]];";
    gives(one("var<workgroup> tile: array<array<u32, 4>, 4>;", body), &[13]);
}

#[test]
fn frexp_of_an_f16_has_an_exponent_of_i32() {
    let body = "
        let h = f16(x[24]);
        let parts = frexp(h);
        let exponent: i32 = parts.exp;
        y[0] = u32(exponent);
        y[1] = u32(ldexp(parts.fract, parts.exp));
        y[2] = u32(frexp(vec2(h, 0.0h)).exp.y + frexp(f32(h) * 1e6).exp);";
    gives(one("enable f16;", body), &[5, 24, 25]);
    let subnormal = error(one("enable f16;", "y[0] = u32(frexp(f16(x[1]) / 32768.0h).exp);"));
    assert!(subnormal.starts_with("[undefined] in `main`: `frexp` of a value"), "{subnormal}");
}

#[test]
fn a_bitcast_that_naga_misreads_is_refused_by_name() {
    let head = "enable f16; alias Pair = vec2h;";
    assert_snapshot!(error(one(head, "y[0] = u32(dot(vec2f(bitcast<vec2<f16>>(x[1])), vec2(1.0)));")), @"[unsupported] in `main`: a `SourceKernel` cannot run the `bitcast<vec2<f16>>` at wgsl:2:62, since wgpu 30 miscompiles one that changes the count of components; for f16, use `pack2x16float` or `unpack2x16float`. This is no fault of the shader.");
    for body in [
        "y[0] = u32(length(bitcast<Pair>(x[1])));",
        "y[0] = bitcast<u32>(vec2h(f16(x[1])));",
        "y[0] = u32(bitcast<vec4h>(vec2(x[1])).w);",
        "y[0] = u32(bitcast<vec2<f16>>(x[1]).y);",
    ] {
        let error = error(one(head, body));
        assert!(error.contains("`bitcast") && error.contains("unpack2x16float"), "{error}");
    }
    gives(one("alias Words = vec2u;", "y[0] = bitcast<Words>(vec2(-i32(x[1]))).y;"), &[u32::MAX]);
}
