//! `wmma`, `mma` and `ldmatrix`. Each multiplies small whole numbers, so every order of summing gives the same.

use super::{cuda, error, gives};

/// The kernels fill their matrices with these.
const ELEMENTS: &str = "#include <mma.h>
    #include <cuda_bf16.h>
    using namespace nvcuda::wmma;
    #define A(row, k) ((row) * x[3] + (k) * 5) % 7
    #define B(k, column) ((k) * x[2] + (column) * 7) % 5
";

fn product([m, n, k]: [i32; 3]) -> impl Iterator<Item = i32> {
    (0..m * n).map(move |at| {
        1 + (0..k).map(|k| (at / n * 3 + k * 5) % 7 * ((k * 2 + at % n * 7) % 5)).sum::<i32>()
    })
}

#[test]
#[ignore = "needs NVRTC"]
fn wmma_in_each_type_shape_and_layout() {
    let source = ELEMENTS.to_owned()
        + "KERNEL {
        __shared__ alignas(32) HELD a[32][32], b[32][32]; __shared__ alignas(32) SUM c[32][32];
        constexpr bool by_rows = cuda::std::is_same_v<LAYOUT, row_major>;
        for (int j = 0, i = threadIdx.x; j < 32; j++) (by_rows ? a[i][j] : a[j][i]) = A(i, j), (by_rows ? b[i][j] : b[j][i]) = B(i, j);
        __syncwarp();
        fragment<matrix_a, M, N, K, TYPE, LAYOUT> left; fragment<matrix_b, M, N, K, TYPE, LAYOUT> right; fragment<accumulator, M, N, K, SUM> sums;
        load_matrix_sync(left, &a[0][0], 32); load_matrix_sync(right, &b[0][0], 32); fill_fragment(sums, 1);
        mma_sync(sums, left, right, sums);
        store_matrix_sync(&c[0][0], sums, 32, by_rows ? mem_row_major : mem_col_major);
        __syncwarp();
        for (int at = threadIdx.x; at < M * N; at += 32) y[at] = by_rows ? c[at / N][at % N] : c[at % N][at / N];
    }";
    let forms = [
        (["half", "half", "float"], [16, 16, 16]),
        (["half", "half", "half"], [32, 8, 16]),
        (["__nv_bfloat16", "__nv_bfloat16", "float"], [8, 32, 16]),
        (["precision::tf32", "float", "float"], [16, 16, 8]),
        (["signed char", "signed char", "int"], [16, 16, 16]),
        (["unsigned char", "unsigned char", "int"], [32, 8, 16]),
        (["double", "double", "double"], [8, 8, 4]),
    ];
    for ((types, shape), layout) in
        forms.into_iter().flat_map(|form| [(form, "row_major"), (form, "col_major")])
    {
        let names = ["TYPE", "HELD", "SUM", "M", "N", "K", "LAYOUT"];
        let values = types
            .map(String::from)
            .into_iter()
            .chain(shape.map(|it| it.to_string()))
            .chain([layout.into()]);
        let text = names.iter().zip(values).fold(source.clone(), |text, (name, value)| {
            text.replace("KERNEL", &format!("#define {name} {value}\nKERNEL"))
        });
        gives(cuda(&format!("#include <cuda/std/type_traits>\n{text}"), 32), product(shape));
    }
}

/// A tile of `m16n8k16`, with its operands from `ldmatrix` and its results placed as the PTX ISA draws them.
fn tile() -> String {
    ELEMENTS.to_owned()
        + r#"KERNEL {
        __shared__ alignas(16) half a[16][16], b[16][8];
        int lane = threadIdx.x; unsigned left[4], right[2]; float c[4] = {1, 1, 1, 1};
        for (int at = lane; at < 256; at += 32) a[at / 16][at % 16] = A(at / 16, at % 16);
        for (int at = lane; at < 128; at += 32) b[at / 8][at % 8] = B(at / 8, at % 8);
        SYNC;
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(left[0]), "=r"(left[1]), "=r"(left[2]), "=r"(left[3])
            : "r"((unsigned)__cvta_generic_to_shared(&a[lane % 16][lane / 16 * 8])) : "memory");
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(right[0]), "=r"(right[1])
            : "r"((unsigned)__cvta_generic_to_shared(b[lane % 16])) : "memory");
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
        for (int j = 0; j < 4; j++) y[(lane / 4 + j / 2 * 8) * 8 + lane % 4 * 2 + j % 2] = c[j];
    }"#
}

#[test]
#[ignore = "needs NVRTC"]
fn mma_takes_what_ldmatrix_loads() {
    gives(cuda(&tile(), 32).define("SYNC", "__syncwarp()"), product([16, 8, 16]));
    assert!(error(cuda(&tile(), 32).define("SYNC", "")).contains("[race]"));
    assert!(
        error(cuda(&tile(), 32).define("SYNC", "__syncwarp(); if (lane > 20) return"))
            .contains("[barrier-divergence]")
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn mma_of_bytes_lies_in_the_lanes_as_the_isa_draws_it() {
    let source = ELEMENTS.to_owned()
        + r#"KERNEL {
        int group = threadIdx.x / 4, member = threadIdx.x % 4, a[4] = {}, b[2] = {}, c[4] = {1, 1, 1, 1};
        for (int j = 0; j < 16; j++) a[j / 4] |= A(group + j / 4 % 2 * 8, member * 4 + j % 4 + j / 8 * 16) << j % 4 * 8;
        for (int j = 0; j < 8; j++) b[j / 4] |= B(member * 4 + j % 4 + j / 4 * 16, group) << j % 4 * 8;
        asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
        for (int j = 0; j < 4; j++) y[(group + j / 2 * 8) * 8 + member * 2 + j % 2] = c[j];
    }"#;
    gives(cuda(&source, 32), product([16, 8, 32]));
}
