//! A check of each worked kernel, in f32 and f16 and with any strides. None states a tolerance.

use ruda_test::dtype::{F16, F32};
use ruda_test::{Check, Layouts, Need, Precision, Sizes, reference};

use crate::worked;

/// The check of each CubeCL kernel.
pub const ALL: [fn() -> Check<'static>; 9] = [
    scale_add,
    transpose,
    row_sum,
    softmax,
    layer_norm,
    matmul,
    plane_row_sum,
    cmma_matmul,
    attention,
];

fn check(name: &str) -> Check<'static> {
    Check::new(name).dtypes([F32, F16]).layouts(Layouts::Any)
}

fn rows(name: &str) -> Check<'static> {
    check(name)
        .dim("rows", 1..=8)
        .dim("cols", Sizes::up_to(1030).tile(64))
        .input("x", ["rows", "cols"])
}

pub fn scale_add() -> Check<'static> {
    let shape = ["batch", "rows", "cols"];
    check("scale_add")
        .dim("batch", 1..=3)
        .dim("rows", 1..=9)
        .dim("cols", 1..=70)
        .scalar("scale", [1.5, -0.1])
        .input("a", shape)
        .input("b", shape)
        .output("out", ruda_test::Operand::new(shape).in_place_of("b"))
        .kernel(|client, t| {
            worked::elementwise::scale_add(
                client,
                t.scalar("scale") as f32,
                &t["a"],
                &t["b"],
                &t["out"],
            )
        })
        .reference(|t| reference::zip(&t["a"], &t["b"], |a, b| t.scalar("scale") * a + b))
}

pub fn transpose() -> Check<'static> {
    rows("transpose")
        .dim("rows", 1..=50)
        .dim("cols", 1..=50)
        .output("y", ["cols", "rows"])
        .kernel(|client, t| worked::transpose::transpose(client, &t["x"], &t["y"]))
        .reference(|t| t.host("x").permute([1, 0]))
}

pub fn row_sum() -> Check<'static> {
    rows("row_sum")
        .output("sums", ["rows"])
        .kernel(|client, t| worked::reduction::row_sum(client, &t["x"], &t["sums"]))
        .reference(|t| reference::sum(&t["x"], 1))
}

pub fn plane_row_sum() -> Check<'static> {
    rows("plane_row_sum")
        .output("sums", ["rows"])
        .requires(Need::planes())
        .kernel(|client, t| worked::plane_reduction::plane_row_sum(client, &t["x"], &t["sums"]))
        .reference(|t| reference::sum(&t["x"], 1))
}

pub fn softmax() -> Check<'static> {
    Check::new("softmax")
        .dim("rows", 1..=8)
        .dim("cols", Sizes::up_to(1030).tile(64))
        .input("x", ["rows", "cols"])
        .output("y", ["rows", "cols"])
        .dtypes([F32, F16])
        .layouts(Layouts::Any)
        .kernel(|client, t| worked::softmax::softmax(client, &t["x"], &t["y"]))
        .reference(|t| reference::softmax(&t["x"], 1))
}

pub fn layer_norm() -> Check<'static> {
    rows("layer_norm")
        .scalar("epsilon", [1e-5, 0.1])
        .input("gain", ["cols"])
        .input("bias", ["cols"])
        .output("y", ["rows", "cols"])
        .kernel(|client, t| {
            worked::layer_norm::layer_norm(
                client,
                &t["x"],
                &t["gain"],
                &t["bias"],
                t.scalar("epsilon") as f32,
                &t["y"],
            )
        })
        .reference(|t| reference::layer_norm(&t["x"], &t["gain"], &t["bias"], t.scalar("epsilon")))
}

pub fn matmul() -> Check<'static> {
    Check::new("matmul")
        .dim("m", Sizes::up_to(70).tile(16))
        .dim("k", Sizes::from(0..=70).tile(16))
        .dim("n", Sizes::up_to(70).tile(16))
        .input("a", ["m", "k"])
        .input("b", ["k", "n"])
        .output("c", ["m", "n"])
        .dtypes([F32, F16])
        .layouts(Layouts::Any)
        .kernel(|client, t| worked::matmul::matmul(client, &t["a"], &t["b"], &t["c"]))
        .reference(|t| reference::matmul(&t["a"], &t["b"]))
}

pub fn cmma_matmul() -> Check<'static> {
    matmul()
        .name("cmma_matmul")
        .requires(Need::cmma())
        .operand_precision(Precision::F16)
        .kernel(|client, t| worked::cmma_matmul::cmma_matmul(client, &t["a"], &t["b"], &t["c"]))
}

pub fn wgsl_matmul() -> Check<'static> {
    let check = matmul().name("wgsl_matmul").requires(Need::wgsl()).dtypes([F32]);
    check.kernel(|client, t| worked::wgsl_matmul::wgsl_matmul(client, &t["a"], &t["b"], &t["c"]))
}

pub fn cuda_matmul() -> Check<'static> {
    let check = matmul().name("cuda_matmul").requires(Need::cuda_cpp()).dtypes([F32]);
    check.kernel(|client, t| worked::cuda_matmul::cuda_matmul(client, &t["a"], &t["b"], &t["c"]))
}

pub fn attention() -> Check<'static> {
    Check::new("attention")
        .dim("queries", 1..=4)
        .dim("keys", Sizes::up_to(200).tile(64))
        .dim("size", 1..=33)
        .dim("cols", 1..=70)
        .input("q", ["queries", "size"])
        .input("k", ["keys", "size"])
        .input("v", ["keys", "cols"])
        .output("out", ["queries", "cols"])
        .dtypes([F32, F16])
        .layouts(Layouts::Any)
        .kernel(|client, t| {
            worked::attention::attention(client, &t["q"], &t["k"], &t["v"], &t["out"])
        })
        .reference(|t| reference::attention(&t["q"], &t["k"], &t["v"]))
}
