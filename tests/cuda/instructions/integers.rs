//! Integer arithmetic and comparisons, and the video instructions.

use super::{INTS, Int, U32, WORDS, amounts, holds};

type Binary = fn(i128, i128) -> i128;

/// The halves of a product, which may need all 128 bits.
fn product(ty: Int, a: u64, b: u64) -> [i128; 2] {
    let whole = ty.value(a).wrapping_mul(ty.value(b));
    [whole, if ty.0 { whole >> ty.1 } else { (whole as u128 >> ty.1) as i128 }]
}

type Test = fn(&i128, &i128) -> bool;

#[test]
fn sums_products_and_quotients() {
    let plain: [(&str, Binary); 4] =
        [("add", |a, b| a + b), ("sub", |a, b| a - b), ("min", i128::min), ("max", i128::max)];
    for ty in INTS {
        let (n, two, three) =
            (ty.1, || [ty.edges(), ty.edges()], || [ty.edges(), ty.edges(), ty.edges()]);
        for (name, op) in plain {
            holds(&format!("{name}.{ty} d{n}, a{n}, b{n}"), two(), |[a, b]| {
                ty.wrapped(op(ty.value(a), ty.value(b)))
            });
        }
        for (name, op) in [("div", i128::checked_div as fn(_, _) -> _), ("rem", i128::checked_rem)]
        {
            holds(&format!("{name}.{ty} d{n}, a{n}, b{n}"), two(), |[a, b]| {
                op(ty.value(a), ty.value(b)).map(|it| ty.wrapped(it))
            });
        }
        for (half, at) in [("lo", 0), ("hi", 1)] {
            holds(&format!("mul.{half}.{ty} d{n}, a{n}, b{n}"), two(), |[a, b]| {
                ty.wrapped(product(ty, a, b)[at])
            });
            holds(&format!("mad.{half}.{ty} d{n}, a{n}, b{n}, c{n}"), three(), |[a, b, c]| {
                ty.wrapped(product(ty, a, b)[at].wrapping_add(c.into()))
            });
        }
        holds(&format!("sad.{ty} d{n}, a{n}, b{n}, c{n}"), three(), |[a, b, c]| {
            ty.wrapped((ty.value(a) - ty.value(b)).abs() + ty.value(c))
        });
        if n < 64 {
            let (wide, w) = (Int(ty.0, 2 * n), 2 * n);
            holds(&format!("mul.wide.{ty} d{w}, a{n}, b{n}"), two(), |[a, b]| {
                wide.wrapped(product(ty, a, b)[0])
            });
            holds(
                &format!("mad.wide.{ty} d{w}, a{n}, b{n}, c{w}"),
                [ty.edges(), ty.edges(), wide.edges()],
                |[a, b, c]| wide.wrapped(product(ty, a, b)[0] + wide.value(c)),
            );
        }
        if ty.0 {
            holds(&format!("abs.{ty} d{n}, a{n}"), [ty.edges()], |[a]| {
                ty.wrapped(ty.value(a).abs())
            });
            holds(&format!("neg.{ty} d{n}, a{n}"), [ty.edges()], |[a]| ty.wrapped(-ty.value(a)));
        }
    }
}

#[test]
fn saturation_short_products_and_dot_products() {
    let (s32, two, three) =
        (WORDS[0], || [U32.edges(), U32.edges()], || [U32.edges(), U32.edges(), U32.edges()]);
    holds("add.sat.s32 d32, a32, b32", two(), |[a, b]| s32.saturated(s32.value(a) + s32.value(b)));
    holds("sub.sat.s32 d32, a32, b32", two(), |[a, b]| s32.saturated(s32.value(a) - s32.value(b)));
    holds("mad.hi.sat.s32 d32, a32, b32, c32", three(), |[a, b, c]| {
        s32.saturated(product(s32, a, b)[1] + s32.value(c))
    });
    for ty in WORDS {
        for (half, shift) in [("lo", 0), ("hi", 16)] {
            let short = |a, b| product(Int(ty.0, 24), a, b)[0] >> shift;
            holds(&format!("mul24.{half}.{ty} d32, a32, b32"), two(), |[a, b]| {
                ty.wrapped(short(a, b))
            });
            holds(&format!("mad24.{half}.{ty} d32, a32, b32, c32"), three(), |[a, b, c]| {
                ty.wrapped(short(a, b) + ty.value(c))
            });
        }
        for (other, (name, bits, first)) in WORDS.into_iter().flat_map(|it| {
            [("dp4a", 8, 0), ("dp2a.lo", 16, 0), ("dp2a.hi", 16, 2)].map(|form| (it, form))
        }) {
            holds(&format!("{name}.{ty}.{other} d32, a32, b32, c32"), three(), |[a, b, c]| {
                let term = |at| {
                    Int(ty.0, bits).value(a >> (bits * at))
                        * Int(other.0, 8).value(b >> (8 * (first + at)))
                };
                U32.wrapped((0..32 / bits).map(term).sum::<i128>() + U32.value(c))
            });
        }
    }
}

#[test]
fn carries_make_longer_integers() {
    let long = Int(false, 64);
    let on_halves = |steps: &str| {
        format!(
            "{{ .reg .b32 al, ah, bl, bh, cl, ch; mov.b64 {{al, ah}}, a64; mov.b64 {{bl, bh}}, b64; {steps}; mov.b64 d64, {{cl, ch}}; }}"
        )
    };
    let two = || [long.edges(), long.edges()];
    holds(&on_halves("add.cc.u32 cl, al, bl; addc.u32 ch, ah, bh"), two(), |[a, b]| {
        a.wrapping_add(b)
    });
    holds(&on_halves("sub.cc.u32 cl, al, bl; subc.u32 ch, ah, bh"), two(), |[a, b]| {
        a.wrapping_sub(b)
    });
    holds(
        &on_halves("add.cc.u32 cl, al, bl; addc.cc.u32 cl, ah, bh; addc.u32 ch, 0, 0"),
        two(),
        |[a, b]| ((u128::from(a) + u128::from(b)) >> 32) as u64,
    );
    holds(
        &on_halves("mad.lo.cc.u32 cl, al, ah, bl; madc.hi.u32 ch, al, ah, bh"),
        two(),
        |[a, b]| (u64::from(a as u32) * (a >> 32)).wrapping_add(b),
    );
    holds(
        "sub.cc.u64 e64, a64, b64; subc.u64 d64, 0, 0",
        two(),
        |[a, b]| if a < b { u64::MAX } else { 0 },
    );
    holds("sub.cc.u64 e64, a64, b64; addc.u64 d64, 0, 0", two(), |[a, b]| u64::from(a >= b));
}

#[test]
fn comparisons_and_choices() {
    let tests: [(&str, Test); 6] = [
        ("eq", i128::eq),
        ("ne", i128::ne),
        ("lt", i128::lt),
        ("le", i128::le),
        ("gt", i128::gt),
        ("ge", i128::ge),
    ];
    for (ty, (name, test)) in INTS.into_iter().flat_map(|ty| tests.map(|it| (ty, it))) {
        let (n, holds_of) = (ty.1, |a, b| test(&ty.value(a), &ty.value(b)));
        holds(&format!("setp.{name}.{ty} dp, a{n}, b{n}"), [ty.edges(), ty.edges()], |[a, b]| {
            u64::from(holds_of(a, b))
        });
        let three = || [ty.edges(), ty.edges(), vec![0, 1]];
        holds(&format!("setp.{name}.xor.{ty} ep|dp, a{n}, b{n}, !cp"), three(), |[a, b, c]| {
            u64::from(holds_of(a, b) != (c == 1))
        });
        holds(&format!("set.{name}.and.u32.{ty} d32, a{n}, b{n}, cp"), three(), |[a, b, c]| {
            U32.wrapped(-i128::from(holds_of(a, b) && c == 1))
        });
        holds(&format!("set.{name}.or.f32.{ty} d32, a{n}, b{n}, cp"), three(), |[a, b, c]| {
            u64::from(f32::from(holds_of(a, b) || c == 1).to_bits())
        });
    }
    holds("setp.lo.u32 dp, a32, b32", [U32.edges(), U32.edges()], |[a, b]| u64::from(a < b));
    holds(
        "selp.b16 d16, a16, b16, cp",
        [vec![3], vec![4], vec![0, 1]],
        |[a, b, c]| if c == 1 { a } else { b },
    );
    holds("slct.b64.s32 d64, a64, b64, c32", [vec![3 << 40], vec![4], U32.edges()], |[a, b, c]| {
        if c as i32 >= 0 { a } else { b }
    });
}

#[test]
fn video() {
    let ops: [(&str, Binary); 5] = [
        ("vadd", |a, b| a + b),
        ("vsub", |a, b| a - b),
        ("vabsdiff", |a, b| (a - b).abs()),
        ("vmin", i128::min),
        ("vmax", i128::max),
    ];
    let average: (&str, Binary) = ("vavrg", |a, b| (a + b + i128::from(a + b >= 0)) >> 1);
    let three = || [U32.edges(), U32.edges(), vec![0, 0xfedc_ba98]];
    for (ty, (name, op)) in WORDS.into_iter().flat_map(|ty| ops.map(|it| (ty, it))) {
        holds(&format!("{name}.{ty}.s32.u32.sat d32, a32, b32.h1"), three(), |[a, b, _]| {
            ty.saturated(op(WORDS[0].value(a), (b >> 16).into()))
        });
        holds(&format!("{name}.{ty}.{ty}.{ty}.add d32, a32.b2, b32, c32"), three(), |[a, b, c]| {
            ty.wrapped(op(Int(ty.0, 8).value(a >> 16), ty.value(b)) + ty.value(c))
        });
    }
    for (ty, lanes) in WORDS.into_iter().flat_map(|ty| [(ty, 2), (ty, 4)]) {
        let part = Int(ty.0, 32 / lanes);
        for (name, op) in ops.into_iter().chain([average]) {
            let each = |a: u64, b: u64| {
                (0..32)
                    .step_by(part.1 as usize)
                    .map(move |at| (at, op(part.value(a >> at), part.value(b >> at))))
            };
            let form = |ending| format!("{name}{lanes}.{ty}.{ty}.{ty}{ending} d32, a32, b32, c32");
            holds(&form(""), three(), |[a, b, _]| {
                each(a, b).map(|(at, it)| part.wrapped(it) << at).sum::<u64>()
            });
            holds(&form(".sat"), three(), |[a, b, _]| {
                each(a, b).map(|(at, it)| part.saturated(it) << at).sum::<u64>()
            });
            holds(&form(".add"), three(), |[a, b, c]| {
                ty.wrapped(each(a, b).map(|it| it.1).sum::<i128>() + ty.value(c))
            });
        }
        holds(&format!("vset{lanes}.{ty}.{ty}.lt d32, a32, b32, c32"), three(), |[a, b, _]| {
            (0..32)
                .step_by(part.1 as usize)
                .map(|at| u64::from(part.value(a >> at) < part.value(b >> at)) << at)
                .sum::<u64>()
        });
    }
    holds("vshl.u32.u32.u32.clamp d32, a32, b32", [U32.edges(), amounts()], |[a, b]| {
        U32.wrapped(i128::from(a) << b.min(32))
    });
    holds("vshr.s32.s32.u32.wrap d32, a32, b32", [U32.edges(), amounts()], |[a, b]| {
        U32.wrapped(WORDS[0].value(a) >> (b % 32))
    });
    holds("vmad.u32.u32.u32.po.sat.shr7 d32, a32.h0, b32, c32", three(), |[a, b, c]| {
        U32.saturated(i128::from((a & 0xffff) * b + c + 1) >> 7)
    });
}
