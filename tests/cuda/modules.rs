//! Modules of PTX as they are saved, damaged or beyond the simulator.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::SourceKernel;

use super::{HEADER, error, gives, ptx, run, simulator};

const TWO_KERNELS: &str = "// Größe ✓
.visible .entry _ZN2ns4copyIiEEvPKT_PS1_(.param .u64 x, .param .u64 y) {
    .reg .b64 %rd<3>; .reg .b32 %r<2>;
    ld.param.u64 %rd1, [x]; ld.param.u64 %rd2, [y];
    ld.global.u32 %r1, [%rd1+28];
    st.global.u32 [%rd2+4], %r1;
    ret;
}
.visible .entry gathers(.param .u64 x, .param .u64 y) {
    .reg .b64 %rd<2>; .reg .f32 %f<5>;
    tex.1d.v4.f32.f32 {%f1, %f2, %f3, %f4}, [%rd1, {%f0}];
}
";

fn kernel(text: &str, entry: &str) -> SourceKernel {
    SourceKernel::ptx(text, entry, CubeDim::new_single())
}

#[test]
fn a_kernel_goes_by_any_of_its_names_and_what_is_left_out_refuses_only_its_own() {
    let (text, client) = (HEADER.to_owned() + TWO_KERNELS, simulator());
    for name in ["_ZN2ns4copyIiEEvPKT_PS1_", "ns::copy<int>", "copy"] {
        assert_eq!(run(&client, kernel(&text, name), 1, 2).unwrap(), [0, 7]);
    }
    assert_snapshot!(error(kernel(&text, "gathers")), @"[unsupported] in `gathers`: the simulator cannot run textures (`tex.1d.v4.f32.f32`), at line 14 of the PTX. This is no fault of the kernel; run it on a real device.");
    assert_snapshot!(error(kernel(&text, "paste")), @"`paste`: there is no kernel `paste`; choose from `ns::copy<int>`, `gathers`");
}

#[test]
fn a_module_means_the_same_however_it_was_saved() {
    let text = HEADER.to_owned() + TWO_KERNELS;
    let finding = |text: &str| run(&simulator(), kernel(text, "copy"), 1, 1).unwrap_err();
    for saved in [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!("{text}\0"),
        text.trim_end().into(),
    ] {
        assert_eq!(finding(&saved), finding(&text));
    }
    assert_snapshot!(finding(&text), @r"
    [out-of-bounds] in `ns::copy<int>`: write of y[1], which has 1 element
      write by block (0, 0, 0), warp 0, thread 0:
            ┌─ ptx:9:5
          9 │     st.global.u32 [%rd2+4], %r1;
            │     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      fix: guard the access so that its index stays under the length, or make the memory larger
    ");
}

#[test]
fn what_is_left_out_is_named() {
    let bodies = [
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%r1], [x, {%r2}], [%r3];",
        "barrier.cluster.arrive;",
        "mov.u32 %r1, %cluster_ctarank;",
        "wgmma.fence.sync.aligned;",
        "suld.b.1d.b32.trap {%r1}, [x, {%r2}];",
        "add.mystery.u32 %r1, i, i;",
        "setp.eq.u32 %p1, i, 0; @%p1 bra middle; top: add.u32 i, i, 1; middle: setp.lt.u32 %p1, i, 9; @%p1 bra top;",
    ];
    assert_snapshot!(bodies.map(|body| error(ptx(body, 1))).join("\n"), @r"
    [unsupported] in `k`: the simulator cannot run TMA (`cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes`), at line 7 of the PTX. This is no fault of the kernel; run it on a real device.
    [unsupported] in `k`: the simulator cannot run clusters (`barrier.cluster.arrive`), at line 7 of the PTX. This is no fault of the kernel; run it on a real device.
    [unsupported] in `k`: the simulator cannot run clusters (`%cluster_ctarank`), at line 7 of the PTX. This is no fault of the kernel; run it on a real device.
    [unsupported] in `k`: the simulator cannot run the matrix units of sm_90 and later (`wgmma.fence.sync.aligned`), at line 7 of the PTX. This is no fault of the kernel; run it on a real device.
    [unsupported] in `k`: the simulator cannot run surfaces (`suld.b.1d.b32.trap`), at line 7 of the PTX. This is no fault of the kernel; run it on a real device.
    [unsupported] in `k`: the simulator cannot run `add.mystery.u32`, at line 7 of the PTX. This is no fault of the kernel; run it on a real device.
    [unsupported] in `k`: the simulator cannot run a loop that is entered in its middle, at line 7 of the PTX. This is no fault of the kernel; run it on a real device.
    ");
}

#[test]
fn a_malformed_module_is_told_its_line() {
    let bodies = [
        "add.u32 %r1, i;",
        "add.u32 %r1, i, j;",
        "add.u64 %rd1, i, i;",
        "bra nowhere;",
        "ld.global.u32 %r1, x;",
        "{",
        "mov.u32 %r9, 1 ; ?",
    ];
    let modules =
        ["", "\u{7f}ELF\u{2}", "__global__ void k() {}"].map(|text| error(kernel(text, "k")));
    assert_snapshot!([&bodies.map(|body| error(ptx(body, 1)))[..], &modules].concat().join("\n"), @r"
    `k`: line 7 of the PTX: `add`: it has too few operands
    `k`: line 7 of the PTX: `j` is not declared
    `k`: line 7 of the PTX: `add`: `i` is a .b32, and not a .u64
    `k`: line 7 of the PTX: `bra`: there is no label `nowhere`
    `k`: line 7 of the PTX: `ld`: it needs an address in brackets
    `k`: line 4 of the PTX: this `{` is never closed
    `k`: line 7 of the PTX: expected an instruction, found `?`
    `k`: line 1 of the PTX: expected `.version`, which a module of PTX starts with, found the end
    `k`: line 1 of the PTX: expected `.version`, which a module of PTX starts with, found `\u{7f}`
    `k`: line 1 of the PTX: expected `.version`, which a module of PTX starts with, found `__global__`
    ");
}

#[test]
fn vectors_of_registers_pass_through_calls_and_a_copy_fills_what_it_does_not_read() {
    let text = HEADER.to_owned()
        + ".func (.reg .v2 .b32 out) swap(.reg .v2 .b32 in) { mov.v2.b32 out, {in.y, in.x}; ret; }
        .visible .entry k(.param .u64 input, .param .u64 output) {
            .reg .b64 x, y; .reg .b32 a; .reg .v2 .b32 pair; .reg .v4 .b32 all; .shared .align 16 .b32 tile[4];
            ld.param.u64 x, [input]; ld.param.u64 y, [output];
            cp.async.ca.shared.global [tile], [x+16], 16, 8; cp.async.wait_all;
            ld.shared.v4.b32 all, [tile]; st.global.v4.b32 [y], all;
            mov.b32 a, all.x; mov.v2.b32 pair, {a, 9}; call (pair), swap, (pair); st.global.v2.b32 [y+16], pair;
            add.u32 a, a + 10, 100; st.global.b32 [y+24], a;
        }";
    gives(kernel(&text, "k"), [4, 5, 0, 0, 9, 4, 114]);
}

#[test]
fn an_indexed_branch_and_a_guarded_store() {
    let body = "targets: .branchtargets a, b, c; rem.u32 %r1, i, 3; brx.idx %r1, targets;
        a: mov.u32 %r2, 10; bra end; b: mov.u32 %r2, 20; bra end; c: mov.u32 %r2, 30;
        end: setp.ne.u32 %p1, i, 4; @%p1 st.u32 [own], %r2;";
    gives(ptx(body, 6), [10, 20, 30, 10, 0, 30]);
}
