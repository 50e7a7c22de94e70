//! Arithmetic on values that rise evenly with a thread's index. The engine holds each as one line, up to where it wraps.

use cubecl::prelude::*;
use ruda_test::SourceKernel;

use super::{HEADER, Int, devices, tensor};

const THREADS: u64 = 64;

type Binary = fn(i128, i128) -> i128;

/// `T` is the type, and `B` its plain bits.
const FORMS: [(&str, Binary); 12] = [
    ("add.T d, a, b", |a, b| a + b),
    ("sub.T d, a, b", |a, b| a - b),
    ("mul.lo.T d, a, b", i128::wrapping_mul),
    ("and.B d, a, b", |a, b| a & b),
    ("or.B d, a, b", |a, b| a | b),
    ("xor.B d, a, b", |a, b| a ^ b),
    ("min.T d, a, b", i128::min),
    ("shl.B d, a, 2", |a, _| a << 2),
    ("shr.T d, a, 2", |a, _| a >> 2),
    ("div.T d, a, 4", |a, _| a / 4),
    ("setp.lt.T p, a, b; selp.B d, 1, 0, p", |a, b| (a < b).into()),
    ("setp.le.T p, a, b; selp.B d, 1, 0, p", |a, b| (a <= b).into()),
];

#[test]
fn lines_that_cross_the_edges_of_a_word() {
    let starts = [0, 3, 256, -40, (1 << 31) - 40, (1 << 32) - 40, 5 << 32, (1 << 63) - 40];
    let lines = Vec::from_iter(
        [0, 1, 4, -1, 1 << 26].into_iter().flat_map(|step| starts.map(|start: i128| [step, start])),
    );
    for (client, ty) in
        devices().iter().flat_map(|it| super::INTS[2..].iter().map(move |&ty| (it, ty)))
    {
        let form = |(at, (form, _)): (usize, &(&str, _))| {
            format!("{form}; cvt.s64.T wide, d; st.u64 [y+{}], wide;\n", 8 * at)
        };
        let text = format!(
            "{HEADER}.visible .entry k(.param .u64 out, .param .align 8 .b8 lines[32]) {{
            .reg .b64 y, wide; .reg .B i, a, b, d; .reg .b32 r; .reg .pred p;
            mov.u32 r, %tid.x; cvt.T.u32 i, r; ld.param.u64 y, [out]; mad.wide.u32 y, r, {}, y;
            ld.param.B a, [lines]; ld.param.B d, [lines+8]; mad.lo.T a, a, i, d;
            ld.param.B b, [lines+16]; ld.param.B d, [lines+24]; mad.lo.T b, b, i, d;\n{} }}",
            8 * FORMS.len(),
            String::from_iter(FORMS.iter().enumerate().map(form)),
        );
        let text = text.replace(".T", &format!(".{ty}")).replace(".B", &format!(".b{}", ty.1));
        let y = tensor(client, vec![0u64; FORMS.len() * THREADS as usize]);
        let kernel =
            SourceKernel::ptx(&text, "k", CubeDim::new_1d(THREADS as u32)).tensor(&y.handle);
        for pair in lines.iter().flat_map(|&a| lines.iter().map(move |&b| [a, b])) {
            let given = pair
                .as_flattened()
                .iter()
                .fold(kernel.clone(), |kernel, &it| kernel.scalar(it as u64));
            given.launch(client, CubeCount::new_single()).unwrap();
            let bytes = client.read_one(y.handle.handle.clone()).unwrap();
            for (results, i) in bytemuck::cast_slice::<_, u64>(&bytes)
                .chunks(FORMS.len())
                .zip(0..i128::from(THREADS))
            {
                let [a, b] = pair.map(|[step, start]| ty.value(ty.wrapped(step * i + start)));
                for (&got, (form, op)) in results.iter().zip(FORMS) {
                    let wanted = Int(true, 64).wrapped(ty.value(ty.wrapped(op(a, b))));
                    assert!(
                        got == wanted,
                        "`{form}` of {pair:x?} in {ty} gave {got:x} in thread {i}"
                    );
                }
            }
        }
    }
}
