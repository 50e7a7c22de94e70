//! Each instruction on every combination of edge values, against what the PTX ISA says of it.
//!
//! A form names its registers by operand and size: `add.s32 d32, a32, b32`. Predicates are `dp`, `ap` and so on.

mod bits;
mod conversions;
mod floats;
mod formats;
mod indices;
mod integers;

use cubecl::prelude::*;
use ruda_test::SourceKernel;

use self::formats::Format;
use super::{HEADER, devices, tensor};

const THREADS: usize = 256;

/// An integer type, by its sign and its bits.
#[derive(Clone, Copy, PartialEq)]
struct Int(bool, u32);

const INTS: [Int; 6] =
    [Int(true, 16), Int(false, 16), Int(true, 32), Int(false, 32), Int(true, 64), Int(false, 64)];
const WORDS: [Int; 2] = [Int(true, 32), Int(false, 32)];
const U32: Int = WORDS[1];

impl std::fmt::Display for Int {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.0 { 's' } else { 'u' }, self.1)
    }
}

impl Int {
    fn value(self, bits: u64) -> i128 {
        let top = i128::from(bits) << (128 - self.1);
        if self.0 { top >> (128 - self.1) } else { (top as u128 >> (128 - self.1)) as i128 }
    }

    fn wrapped(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.1)
    }

    fn saturated(self, value: i128) -> u64 {
        let most = (1 << (self.1 - u32::from(self.0))) - 1;
        self.wrapped(value.clamp(if self.0 { -most - 1 } else { 0 }, most))
    }

    fn edges(self) -> Vec<u64> {
        let top = 1i128 << (self.1 - 1);
        let all = [
            0,
            1,
            2,
            7,
            -1,
            -2,
            -7,
            127,
            128,
            255,
            top,
            top - 1,
            top + 1,
            1 << (self.1 / 2),
            0x80_0001,
            0x1357_9bdf_f0e1_82a3,
        ];
        all.map(|value| self.wrapped(value)).into()
    }
}

/// Amounts to shift by, and places in a word.
fn amounts() -> Vec<u64> {
    vec![0, 1, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 259, u32::MAX.into()]
}

/// What a form gives for each combination, on one device.
fn answers(client: &Client, form: &str, cases: &[[u64; 4]]) -> Vec<u64> {
    let registers = ["a", "b", "c", "e", "d"].map(|it| {
        format!(".reg .b64 {it}64; .reg .b32 {it}32; .reg .b16 {it}16; .reg .pred {it}p;\n")
    });
    let loads = [("a", 0), ("b", 8), ("c", 16), ("e", 24)]
        .map(|(it, at)| format!("ld.u64 {it}64, [x+{at}]; cvt.u32.u64 {it}32, {it}64; cvt.u16.u64 {it}16, {it}64; setp.ne.u64 {it}p, {it}64, 0;\n"));
    let widen = match ["d64", "d32", "d16"].into_iter().find(|name| form.contains(name)) {
        Some(name) => format!("cvt.u64.u{} y, {name}", &name[1..]),
        None => "selp.u64 y, 1, 0, dp".into(),
    };
    let text = format!(
        "{HEADER}.visible .entry k(.param .u64 input, .param .u64 output) {{ .reg .b64 x, y, own; .reg .b32 i, j;\n{}
        mov.u32 i, %tid.x; mov.u32 j, %ctaid.x; mad.lo.u32 i, j, {THREADS}, i;
        ld.param.u64 x, [input]; ld.param.u64 own, [output]; mad.wide.u32 x, i, 32, x; mad.wide.u32 own, i, 8, own;
        {}{form};\n{widen}; st.u64 [own], y; ret; }}",
        registers.concat(),
        loads.concat(),
    );
    // Cards before sm_89 have no floats of 8 bits.
    let text = if ["e4m3", "e5m2"].iter().any(|it| form.contains(it)) {
        text.replace("sm_80", "sm_89")
    } else {
        text
    };
    let len = cases.len().next_multiple_of(THREADS);
    let (x, y) = (
        tensor(client, cases.iter().cycle().take(len).flatten().copied()),
        tensor(client, vec![0u64; len]),
    );
    let kernel = SourceKernel::ptx(&text, "k", CubeDim::new_1d(THREADS as u32))
        .tensor(&x.handle)
        .tensor(&y.handle);
    let launched = kernel.launch(client, CubeCount::new_1d((len / THREADS) as u32));
    launched.and_then(|()| y.read()).unwrap_or_else(|error| panic!("{form}: {error}")).to_vec()
}

/// Runs a form on each combination for which `expected` has a value, and asks whether the two `agree`.
fn judge<const N: usize, T: std::fmt::Debug>(
    form: &str,
    inputs: [Vec<u64>; N],
    expected: impl Fn([u64; N]) -> Option<T>,
    agree: impl Fn(u64, &T) -> bool,
) {
    let mut all = vec![[0; 4]];
    for (at, values) in inputs.iter().enumerate() {
        let with = |case: [u64; 4]| {
            values.iter().map(move |&value| {
                std::array::from_fn(|it| if it == at { value } else { case[it] })
            })
        };
        all = all.into_iter().flat_map(with).collect();
    }
    let (cases, wanted): (Vec<_>, Vec<_>) = all
        .into_iter()
        .filter_map(|case| Some((case, expected(std::array::from_fn(|at| case[at]))?)))
        .unzip();
    for client in devices() {
        for ((case, wanted), got) in cases.iter().zip(&wanted).zip(answers(&client, form, &cases)) {
            assert!(
                agree(got, wanted),
                "`{form}` of {:x?} gave {got:x}, not {wanted:x?}, on {}",
                &case[..N],
                client.name()
            );
        }
    }
}

fn holds<const N: usize, T: Into<Option<u64>>>(
    form: &str,
    inputs: [Vec<u64>; N],
    expected: impl Fn([u64; N]) -> T,
) {
    judge(form, inputs, |case| expected(case).into(), |got, &wanted| got == wanted)
}

/// The same for a result of one or two floats, of which any NaN stands for any other.
fn holds_for<const N: usize, T: Into<Option<u64>>>(
    format: Format,
    form: &str,
    inputs: [Vec<u64>; N],
    expected: impl Fn([u64; N]) -> T,
) {
    let lanes = |bits: u64| {
        (0..64)
            .step_by(format.bits as usize)
            .map(move |at| format.canonical(Int(false, format.bits).wrapped((bits >> at).into())))
    };
    judge(form, inputs, |case| expected(case).into(), |got, &wanted| lanes(got).eq(lanes(wanted)))
}
