//! `cvt` between every two types.

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round};

use super::formats::{BF16, E4M3, E5M2, F16, F32, F64, Format, NEAREST, ROUNDINGS};
use super::{INTS, Int, WORDS, holds, holds_for};

fn integers() -> impl Iterator<Item = Int> + Clone {
    [Int(true, 8), Int(false, 8)].into_iter().chain(INTS)
}

/// Its edges, and values at and beside those where a narrower type ties or ends.
fn values(format: Format) -> Vec<u64> {
    let ends = [7, 8, 15, 16, 31, 32, 63, 64, -14, -24, -25, -126, -149, -150, 128]
        .map(|it| 2f64.powi(it));
    let ties = [3, 4, 8, 11, 24]
        .into_iter()
        .flat_map(|bits| [1.0, 3.0].map(|odd| 1.0 + odd * 0.5f64.powi(bits)));
    let all = ends
        .into_iter()
        .chain(ties)
        .chain([0.5, 1.5, 448.0, 464.0, 57344.0, 61440.0, 65520.0])
        .map(|it| format.of(it));
    let near = all
        .flat_map(|it| [it.saturating_sub(1), it, it + 1])
        .flat_map(|it| [it, it | format.sign()]);
    near.chain(format.edges()).collect()
}

#[test]
fn between_integers() {
    for (to, from) in integers().flat_map(|to| integers().map(move |from| (to, from))) {
        let register = Int(to.0, to.1.max(16));
        let form = |more| format!("cvt{more}.{to}.{from} d{}, a{}", register.1, from.1.max(16));
        holds(&form(""), [from.edges()], |[a]| {
            register.wrapped(to.value(to.wrapped(from.value(a))))
        });
        if from
            .edges()
            .into_iter()
            .any(|it| to.value(to.saturated(from.value(it))) != from.value(it))
        {
            holds(&form(".sat"), [from.edges()], |[a]| {
                register.wrapped(to.value(to.saturated(from.value(a))))
            });
        }
    }
    let three = || [WORDS[0].edges(), WORDS[0].edges(), vec![0x1234_5678]];
    for part in [16, 8, 4, 2].into_iter().flat_map(|bits| [Int(true, bits), Int(false, bits)]) {
        let form = format!(
            "cvt.pack.sat.{part}.s32{}",
            if part.1 == 16 { " d32, a32, b32" } else { ".b32 d32, a32, b32, c32" }
        );
        holds(&form, three(), |[a, b, c]| {
            u64::from(
                [a, b].iter().fold(c, |all, &it| all << part.1 | part.saturated(WORDS[0].value(it)))
                    as u32,
            )
        });
    }
}

#[test]
fn between_integers_and_floats() {
    for (ty, format) in integers().flat_map(|ty| [F16, F32, F64].map(|format| (ty, format))) {
        let (register, name, n) = (Int(ty.0, ty.1.max(16)), format.name, format.bits);
        for (rounding, round) in ROUNDINGS {
            let ties = [11, 24, 53]
                .into_iter()
                .flat_map(|bits| [(1 << bits) + 1, (1 << bits) + 3, -(1 << bits) - 1, 65520])
                .map(|it| ty.wrapped(it));
            holds(
                &format!("cvt.{rounding}.{name}.{ty} d{n}, a{}", register.1),
                [ties.chain(ty.edges()).collect()],
                |[a]| (format.rounded)(Quad::from_i128(ty.value(a)).value, round),
            );
            for more in &["", ".ftz"][..if n == 32 { 2 } else { 1 }] {
                holds(
                    &format!("cvt.{rounding}i{more}.{ty}.{name} d{}, a{n}", register.1),
                    [values(format)],
                    |[a]| {
                        let value = (format.exact)(format.flushed(a, more));
                        let of_nan = if n == 64 || ty.1 == 64 { 1 << (ty.1 - 1) } else { 0 };
                        register.wrapped(ty.value(if value.is_nan() {
                            of_nan
                        } else {
                            ty.saturated(value.to_i128_r(100, round, &mut false).value)
                        }))
                    },
                );
            }
        }
    }
}

#[test]
fn between_floats() {
    for (to, from) in
        [F16, F32, F64].into_iter().flat_map(|to| [F16, F32, F64].map(|from| (to, from)))
    {
        let of_singles = |format: Format, bits, form: &str| {
            if format.bits == 32 { format.flushed(bits, form) } else { bits }
        };
        for (rounding, round) in &ROUNDINGS[..if to.bits > from.bits { 1 } else { 4 }] {
            let rounding = [format!(".{rounding}"), format!(".{rounding}i"), String::new()]
                [(to.bits.cmp(&from.bits) as i8 + 1) as usize]
                .clone();
            for more in
                &["", ".sat", ".ftz"][..if to.bits == 32 || from.bits == 32 { 3 } else { 2 }]
            {
                let form = format!(
                    "cvt{rounding}{more}.{}.{} d{}, a{}",
                    to.name, from.name, to.bits, from.bits
                );
                holds_for(to, &form, [values(from)], |[a]| {
                    let value = (from.exact)(of_singles(from, a, &form));
                    let value = if to.bits == from.bits {
                        value.round_to_integral(*round).value
                    } else {
                        value
                    };
                    of_singles(to, to.clamped((to.rounded)(value, *round), &form), &form)
                });
            }
        }
    }
    holds_for(F32, "cvt.f32.bf16 d32, a16", [values(BF16)], |[a]| a << 16);
}

/// What `.satfinite` makes of a single.
fn finite(to: Format, greatest: f64, single: u64, round: Round) -> u64 {
    (to.rounded)((F32.exact)(F32.of(F32.number(single).clamp(-greatest, greatest))), round)
}

#[test]
fn to_pairs_and_to_the_types_of_matrices() {
    for (to, (rounding, round)) in
        [F16, BF16].into_iter().flat_map(|to| [(to, ROUNDINGS[0]), (to, ROUNDINGS[1])])
    {
        for more in ["", ".relu"] {
            let one = |a| to.clamped((to.rounded)((F32.exact)(a), round), more);
            holds_for(
                to,
                &format!("cvt.{rounding}{more}.{}.f32 d16, a32", to.name),
                [values(F32)],
                |[a]| one(a),
            );
            holds_for(
                to,
                &format!("cvt.{rounding}{more}.{}x2.f32 d32, a32, b32", to.name),
                [values(F32), F32.edges()],
                |[a, b]| one(a) << 16 | one(b),
            );
        }
    }
    holds_for(F16, "cvt.rn.satfinite.f16.f32 d16, a32", [values(F32)], |[a]| {
        finite(F16, 65504.0, a, NEAREST)
    });
    holds_for(F32, "cvt.rna.tf32.f32 d32, a32", [values(F32)], |[a]| {
        if F32.number(a).is_nan() { a } else { (a + 0x1000) & !0x1fff }
    });
    for (to, greatest) in [(E4M3, 448.0), (E5M2, 57344.0)] {
        let one = |a| finite(to, greatest, a, NEAREST);
        holds_for(
            to,
            &format!("cvt.rn.satfinite.{}x2.f32 d16, a32, b32", to.name),
            [values(F32), F32.edges()],
            |[a, b]| one(a) << 8 | one(b),
        );
        holds_for(
            F16,
            &format!("cvt.rn.f16x2.{}x2 d32, a16", to.name),
            [(0..256).map(|it| it << 8 | (255 - it)).collect()],
            |[a]| F16.of(to.number(a >> 8)) << 16 | F16.of(to.number(a & 0xff)),
        );
    }
}
