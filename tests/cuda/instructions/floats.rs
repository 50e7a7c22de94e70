//! Float arithmetic and comparisons, with each rounding, flush and clamp.

use std::cmp::Ordering::{self, *};

use super::formats::{BF16, Basic, F16, F32, F64, Format, NEAREST, ROUNDINGS};
use super::{holds, holds_for, judge};

const BASICS: [(&str, Basic); 5] = [
    ("add", Basic::Add),
    ("sub", Basic::Sub),
    ("mul", Basic::Mul),
    ("div", Basic::Div),
    ("fma", Basic::Fma),
];

/// Pairs of halves in which the two differ.
fn pairs(format: Format) -> Vec<u64> {
    let edges = format.edges();
    edges.iter().zip(edges.iter().cycle().skip(7)).map(|(low, high)| high << 16 | low).collect()
}

/// Holds an operation on `N` floats to `op`, which sees them flushed. That is also done on pairs, if they are halves.
fn operation<const N: usize>(name: &str, format: Format, op: impl Fn([u64; N]) -> u64) {
    for lanes in 1..=if format.bits == 16 { 2 } else { 1 } {
        let (n, ty) =
            (format.bits * lanes, format.name.to_owned() + if lanes == 2 { "x2" } else { "" });
        let form = format!(
            "{name}.{ty} d{n}{}",
            String::from_iter(["a", "b", "c"][..N].iter().map(|it| format!(", {it}{n}")))
        );
        let one = |args: [u64; N]| {
            format
                .flushed(format.clamped(op(args.map(|it| format.flushed(it, &form))), &form), &form)
        };
        holds_for(
            format,
            &form,
            [(); N].map(|()| if lanes == 2 { pairs(format) } else { format.edges() }),
            |args| match lanes {
                2 => one(args.map(|it| it >> 16)) << 16 | one(args.map(|it| it & 0xffff)),
                _ => one(args),
            },
        );
    }
}

fn basic(
    (name, basic): (&str, Basic),
    modifiers: &str,
    format: Format,
    round: rustc_apfloat::Round,
) {
    match basic {
        Basic::Fma => operation(&format!("{name}{modifiers}"), format, |args| {
            (format.compute)(basic, args, round)
        }),
        _ => operation(&format!("{name}{modifiers}"), format, |[a, b]| {
            (format.compute)(basic, [a, b, 0], round)
        }),
    }
}

type Exact = fn(f64) -> f64;

#[test]
fn singles_and_doubles_round_as_they_are_told() {
    for (op, (rounding, round)) in BASICS.into_iter().flat_map(|op| ROUNDINGS.map(|it| (op, it))) {
        basic(op, &format!(".{rounding}"), F64, round);
        for more in &["", ".ftz", ".ftz.sat"][..if op.0 == "div" { 2 } else { 3 }] {
            basic(op, &format!(".{rounding}{more}"), F32, round);
        }
    }
    for (format, (rounding, round)) in
        [F32, F64].into_iter().flat_map(|format| ROUNDINGS.map(|it| (format, it)))
    {
        operation(&format!("rcp.{rounding}"), format, |[a]| {
            (format.compute)(Basic::Div, [format.of(1.0), a, 0], round)
        });
        // A square is exact in the reference's 113 bits, so it shows on which side of the root the nearest value lies.
        operation(&format!("sqrt.{rounding}"), format, |[a]| {
            let nearest = format.of(format.number(a).sqrt());
            match (
                rounding,
                ((format.exact)(nearest) * (format.exact)(nearest))
                    .value
                    .partial_cmp(&(format.exact)(a)),
            ) {
                ("rz" | "rm", Some(Greater)) => nearest - 1,
                ("rp", Some(Less)) => nearest + 1,
                _ => nearest,
            }
        });
    }
}

#[test]
fn halves_round_once() {
    for op in BASICS.into_iter().filter(|op| op.0 != "div") {
        for more in [".rn", ".rn.ftz", ".rn.sat"] {
            basic(op, more, F16, NEAREST);
        }
    }
    for (format, more) in [(F16, ".rn.relu"), (BF16, ".rn"), (BF16, ".rn.relu")] {
        basic(BASICS[4], more, format, NEAREST);
    }
}

#[test]
fn signs_and_extremes() {
    for (format, more) in
        [(F16, ""), (F16, ".ftz"), (BF16, ""), (F32, ""), (F32, ".ftz"), (F64, "")]
    {
        operation(&format!("abs{more}"), format, |[a]| a & !format.sign());
        operation(&format!("neg{more}"), format, |[a]| a ^ format.sign());
        for (name, wins) in [("min", Less), ("max", Greater)] {
            let is_nan = |bits| format.number(bits).is_nan();
            let better = |a, b| {
                if is_nan(b) || !is_nan(a) && format.number(a).total_cmp(&format.number(b)) == wins
                {
                    a
                } else {
                    b
                }
            };
            operation(&format!("{name}{more}"), format, |[a, b]| better(a, b));
            if format.bits < 64 {
                operation(&format!("{name}{more}.NaN"), format, |[a, b]| {
                    [a, b].into_iter().find(|&it| is_nan(it)).unwrap_or(better(a, b))
                });
            }
        }
    }
    for format in [F32, F64] {
        operation("copysign", format, |[a, b]| a & format.sign() | b & !format.sign());
    }
}

#[test]
fn comparisons_and_classes() {
    let ordered: [(&str, &[Ordering]); 6] = [
        ("eq", &[Equal]),
        ("ne", &[Less, Greater]),
        ("lt", &[Less]),
        ("le", &[Less, Equal]),
        ("gt", &[Greater]),
        ("ge", &[Greater, Equal]),
    ];
    let tests = ordered.into_iter().flat_map(|(name, orders)| {
        [(name.into(), orders, false), (format!("{name}u"), orders, true)]
    });
    for (name, orders, takes_nan) in
        tests.chain([("num".into(), &[Less, Equal, Greater][..], false), ("nan".into(), &[], true)])
    {
        let test = |format: Format, form: &str, pair: [u64; 2]| {
            let [a, b] = pair.map(|it| format.number(format.flushed(it, form)));
            u64::from(a.partial_cmp(&b).map_or(takes_nan, |order| orders.contains(&order)))
        };
        for (format, more) in [(F16, ""), (F16, ".ftz"), (F32, ""), (F32, ".ftz"), (F64, "")] {
            let form = format!("setp.{name}{more}.{} dp, a{n}, b{n}", format.name, n = format.bits);
            holds(&form, [format.edges(), format.edges()], |pair| test(format, &form, pair));
        }
        for (to, yes) in [("u32", 0xffff), ("f16x2", F16.of(1.0))] {
            holds(
                &format!("set.{name}.{to}.f16x2 d32, a32, b32"),
                [pairs(F16), pairs(F16)],
                |pair| {
                    [0, 16]
                        .map(|at| (yes * test(F16, "", pair.map(|it| it >> at & 0xffff))) << at)
                        .iter()
                        .sum::<u64>()
                },
            );
        }
    }
    for format in [F32, F64] {
        let is_subnormal = |bits| format.flushed(bits, ".ftz") != bits;
        for name in ["finite", "infinite", "number", "notanumber", "normal", "subnormal"] {
            holds(
                &format!("testp.{name}.{} dp, a{}", format.name, format.bits),
                [format.edges()],
                |[a]| {
                    u64::from(match (name, format.number(a)) {
                        ("finite", it) => it.is_finite(),
                        ("infinite", it) => it.is_infinite(),
                        ("number", it) => !it.is_nan(),
                        ("notanumber", it) => it.is_nan(),
                        ("normal", it) => it.is_finite() && !is_subnormal(a),
                        _ => is_subnormal(a),
                    })
                },
            );
        }
    }
    holds("slct.ftz.b32.f32 d32, a32, b32, c32", [vec![3], vec![4], F32.edges()], |[a, b, c]| {
        if F32.number(F32.flushed(c, ".ftz")) >= 0.0 { a } else { b }
    });
}

#[test]
fn approximations_lie_within_their_bounds() {
    // Each has its relative error and its absolute one, as powers of two. Subnormal results are left to the card.
    let forms: [(&str, Exact, i32, i32); 7] = [
        ("rcp", f64::recip, -22, -126),
        ("sqrt", f64::sqrt, -22, -126),
        ("rsqrt", |it| it.sqrt().recip(), -22, -126),
        ("ex2", f64::exp2, -21, -126),
        ("lg2", f64::log2, -22, -22),
        ("tanh", f64::tanh, -11, -126),
        ("sin", f64::sin, -126, -20),
    ];
    for (name, exact, relative, absolute) in
        forms.into_iter().chain([("cos", f64::cos as _, -126, -20)])
    {
        for more in &["", ".ftz"][..if name == "tanh" { 1 } else { 2 }] {
            let form = format!("{name}.approx{more}.f32 d32, a32");
            let expected = |[a]: [u64; 1]| {
                let a = F32.number(F32.flushed(a, &form));
                (relative > -126 || !a.is_finite() || a.abs() < 4.0)
                    .then(|| F32.number(F32.of(exact(a))))
            };
            judge(&form, [F32.edges()], expected, |got, &wanted| {
                let near = (F32.number(got) - wanted).abs()
                    <= 2f64.powi(absolute).max(wanted.abs() * 2f64.powi(relative));
                wanted.is_finite() && near || F32.canonical(got) == F32.canonical(F32.of(wanted))
            });
        }
    }
    let huge = || [vec![F32.of(3.0), F32.of(f64::INFINITY)], vec![F32.of(1.5 * 2f64.powi(126))]];
    holds_for(F32, "div.approx.f32 d32, a32, b32", huge(), |[a, _]| F32.of(F32.number(a) * 0.0));
}
