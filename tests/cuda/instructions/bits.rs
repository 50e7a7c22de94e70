//! Logic, shifts and fields. The references go bit by bit.

use super::{INTS, Int, U32, WORDS, amounts, holds};

fn bit(word: u64, at: u64) -> bool {
    at < 64 && word >> at & 1 == 1
}

fn word(bits: u32, is_set: impl Fn(u64) -> bool) -> u64 {
    (0..bits.into()).map(|at| u64::from(is_set(at)) << at).sum()
}

type Binary = fn(u64, u64) -> u64;

#[test]
fn logic_and_shifts() {
    let ops: [(&str, Binary); 3] =
        [("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b)];
    for (name, op) in ops {
        holds(&format!("{name}.pred dp, ap, bp"), [vec![0, 1], vec![0, 1]], |[a, b]| op(a, b));
    }
    holds("not.pred dp, ap", [vec![0, 1]], |[a]| 1 - a);
    for ty in INTS {
        let n = ty.1;
        holds(&format!("shr.{ty} d{n}, a{n}, b32"), [ty.edges(), amounts()], |[a, b]| {
            ty.wrapped(ty.value(a) >> b.min(64))
        });
        holds(&format!("shr.{ty} d{n}, a{n}, 15"), [ty.edges()], |[a]| {
            ty.wrapped(ty.value(a) >> 15)
        });
        if !ty.0 {
            for (name, op) in ops {
                holds(
                    &format!("{name}.b{n} d{n}, a{n}, b{n}"),
                    [ty.edges(), ty.edges()],
                    |[a, b]| op(a, b),
                );
            }
            holds(&format!("not.b{n} d{n}, a{n}"), [ty.edges()], |[a]| word(n, |at| !bit(a, at)));
            holds(&format!("cnot.b{n} d{n}, a{n}"), [ty.edges()], |[a]| u64::from(a == 0));
            holds(&format!("shl.b{n} d{n}, a{n}, b32"), [ty.edges(), amounts()], |[a, b]| {
                word(n, |at| at >= b && bit(a, at - b))
            });
            holds(&format!("shl.b{n} d{n}, a{n}, 17"), [ty.edges()], |[a]| {
                word(n, |at| at >= 17 && bit(a, at - 17))
            });
        }
    }
    for table in [0x00, 0x1a, 0x80, 0x96, 0xe8, 0xff] {
        holds(
            &format!("lop3.b32 d32, a32, b32, c32, {table}"),
            [U32.edges(), U32.edges(), U32.edges()],
            |all| {
                word(32, |at| {
                    bit(table, all.iter().fold(0, |row, &it| 2 * row + u64::from(bit(it, at))))
                })
            },
        );
    }
    for (mode, amount) in [("clamp", (|it| it.min(32)) as fn(u64) -> u64), ("wrap", |it| it % 32)] {
        let three = || [U32.edges(), U32.edges(), amounts()];
        holds(&format!("shf.l.{mode}.b32 d32, a32, b32, c32"), three(), |[a, b, c]| {
            (b << 32 | a) << amount(c) >> 32
        });
        holds(&format!("shf.r.{mode}.b32 d32, a32, b32, c32"), three(), |[a, b, c]| {
            u64::from(((b << 32 | a) >> amount(c)) as u32)
        });
        holds(&format!("bmsk.{mode}.b32 d32, a32, b32"), [amounts(), amounts()], |[a, b]| {
            word(32, |at| (amount(a)..amount(a) + amount(b)).contains(&at))
        });
        for ty in WORDS {
            holds(
                &format!("szext.{mode}.{ty} d32, a32, b32"),
                [ty.edges(), amounts()],
                |[a, b]| match amount(b) {
                    0 => 0,
                    len => ty.wrapped(Int(ty.0, len as u32).value(a)),
                },
            );
        }
    }
}

#[test]
fn counts_and_fields() {
    for ty in INTS.into_iter().filter(|ty| ty.1 >= 32) {
        let (n, top) = (ty.1, u64::from(ty.1 - 1));
        let highest = |a| (0..=top).rev().find(|&at| bit(a, at) != (ty.value(a) < 0));
        holds(&format!("bfind.{ty} d32, a{n}"), [ty.edges()], |[a]| {
            highest(a).unwrap_or(u32::MAX.into())
        });
        holds(&format!("bfind.shiftamt.{ty} d32, a{n}"), [ty.edges()], |[a]| {
            highest(a).map_or(u32::MAX.into(), |at| top - at)
        });
        holds(
            &format!("bfe.{ty} d{n}, a{n}, b32, c32"),
            [ty.edges(), amounts(), amounts()],
            |[a, b, c]| {
                let (start, len) = (b % 256, c % 256);
                let sign = ty.0 && len > 0 && bit(a, (start + len - 1).min(top));
                word(n, |at| if at < len && start + at <= top { bit(a, start + at) } else { sign })
            },
        );
        if !ty.0 {
            holds(&format!("popc.b{n} d32, a{n}"), [ty.edges()], |[a]| {
                (0..=top).filter(|&at| bit(a, at)).count() as u64
            });
            holds(&format!("clz.b{n} d32, a{n}"), [ty.edges()], |[a]| {
                highest(a).map_or(top + 1, |at| top - at)
            });
            holds(&format!("brev.b{n} d{n}, a{n}"), [ty.edges()], |[a]| {
                word(n, |at| bit(a, top - at))
            });
            holds(
                &format!("bfi.b{n} d{n}, a{n}, b{n}, c32, e32"),
                [ty.edges(), vec![0, ty.wrapped(-1)], amounts(), amounts()],
                |[a, b, c, e]| {
                    word(n, |at| {
                        if (c % 256..c % 256 + e % 256).contains(&at) {
                            bit(a, at - c % 256)
                        } else {
                            bit(b, at)
                        }
                    })
                },
            );
        }
    }
    let offsets = [0, 1, 2, 5, 32, -1, -2, -5].map(|it| U32.wrapped(it));
    holds(
        "fns.b32 d32, a32, b32, c32",
        [U32.edges(), vec![0, 1, 7, 16, 31], offsets.into()],
        |[mask, base, offset]| {
            let is_set = |&at: &u64| bit(mask, at);
            let found = match offset as i32 {
                0 => Some(base).filter(is_set),
                up @ 1.. => (base..32).filter(is_set).nth(up as usize - 1),
                down => (0..=base).rev().filter(is_set).nth(-down as usize - 1),
            };
            found.unwrap_or(u32::MAX.into())
        },
    );
}

#[test]
fn bytes_are_permuted() {
    let three = |selectors| [vec![0x83_02_f1_70], vec![0x47_e6_05_94], selectors];
    let picked = |a: u64, b: u64, pick: &dyn Fn(u64) -> u64| {
        let byte = |at| (b << 32 | a) >> (8 * (pick(at) % 8)) & 0xff;
        (0..4)
            .map(|at| (if pick(at) < 8 { byte(at) } else { 0xff * (byte(at) >> 7) }) << (8 * at))
            .sum::<u64>()
    };
    holds(
        "prmt.b32 d32, a32, b32, c32",
        three((0..0x2_0000).step_by(251).collect()),
        |[a, b, c]| picked(a, b, &|at| c >> (4 * at) & 15),
    );
    let modes: [(&str, Binary); 6] = [
        ("f4e", |c, at| c + at),
        ("b4e", |c, at| (8 + c - at) % 8),
        ("rc8", |c, _| c),
        ("ecl", |c, at| at.max(c)),
        ("ecr", |c, at| at.min(c)),
        ("rc16", |c, at| c % 2 * 2 + at % 2),
    ];
    for (mode, pick) in modes {
        holds(
            &format!("prmt.b32.{mode} d32, a32, b32, c32"),
            three((0..8).collect()),
            |[a, b, c]| picked(a, b, &|at| pick(c % 4, at)),
        );
    }
}
