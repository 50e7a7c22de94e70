//! What CUDA C++ can say, as NVRTC compiles it.

use insta::assert_snapshot;

use super::{ByThread, blocks_give, cuda, error, gives, run, simulator};

#[test]
#[ignore = "needs NVRTC"]
fn calls_pass_structs_and_pointers_and_go_through_pointers() {
    let structs = "struct Span { const int* start; short len; char step; double scale; };
        __noinline__ __device__ Span skip(Span span, int by) { span.start += by * span.step; return span; }
        __noinline__ __device__ void add(int* to, const Span& span) { for (int j = 0; j < span.len; j++) *to += span.start[j] * span.scale; }
        KERNEL { int sum = 0; add(&sum, skip({x, 3, 2, 2.0}, threadIdx.x)); y[threadIdx.x] = sum; }";
    gives(cuda(structs, 40), (0..40).map(|i| 2 * (6 * i + 3)));
    let table = "__noinline__ __device__ int twice(int a) { return 2 * a; }
        __noinline__ __device__ int square(int a) { return a * a; }
        __device__ int (*table[2])(int) = {twice, square};
        KERNEL { y[threadIdx.x] = table[x[threadIdx.x] % 2](threadIdx.x); }";
    gives(cuda(table, 40), (0..40).map(|i| if i % 2 == 0 { 2 * i } else { i * i }));
    let virtuals = "struct Shape { virtual __device__ int area(int side) const = 0; };
        struct Square : Shape { __device__ int area(int side) const override { return side * side; } };
        struct Strip : Shape { int width = 3; __device__ int area(int side) const override { return side * width; } };
        __noinline__ __device__ int area(const Shape& shape, int side) { return shape.area(side); }
        KERNEL { Square a; Strip b; y[threadIdx.x] = area(x[threadIdx.x] % 2 ? (Shape&)a : b, threadIdx.x); }";
    gives(cuda(virtuals, 40), (0..40).map(|i| if i % 2 == 1 { i * i } else { 3 * i }));
    let nested = "struct Step { virtual __device__ int of(int a) const { return a + 1; } };
    struct Twice : Step { const Step* inner; __device__ int of(int a) const override { return 2 * inner->of(a); } };
    __noinline__ __device__ int of(const Step& step, int a) { return step.of(a); }
    KERNEL { Step plain; Twice once, again; once.inner = &plain; again.inner = &once; y[0] = of(x[DEEP] ? again : once, x[4]); }";
    gives(cuda(nested, 1).define("DEEP", 0), [10]);
    assert!(
        error(cuda(nested, 1).define("DEEP", 1))
            .contains("recurses through a pointer, which is [unsupported]")
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn a_pointer_may_lie_in_any_space_and_be_loaded_from_memory() {
    let source = "__constant__ int primes[4] = {2, 3, 5, 7};
        __device__ int tens[4] = {10, 20, 30, 40};
        __noinline__ __device__ int at(const int* from, int i) { return from[i] + 1000 * (__isShared(from) + 2 * __isLocal(from) + 3 * __isConstant(from)); }
        KERNEL {
            __shared__ int tile[4]; __shared__ const int* rows[4];
            int i = threadIdx.x, own[4];
            for (int j = 0; j < 4; j++) own[j] = x[100 + j];
            if (i < 4) { tile[i] = 50 + i; rows[i] = i == 0 ? x + 8 : i == 1 ? tile : i == 2 ? primes : tens; }
            __syncthreads();
            y[i] = at(i < 16 ? rows[i / 4] : own, i % 4);
        }";
    let expected = [
        [8, 9, 10, 11],
        [1050, 1051, 1052, 1053],
        [3002, 3003, 3005, 3007],
        [10, 20, 30, 40],
        [2100, 2101, 2102, 2103],
    ];
    gives(cuda(source, 20), expected.concat());
    let rebased = "KERNEL { __shared__ int* volatile starts[2]; starts[0] = (int*)x; starts[1] = y;
    *(starts[1] + (x + threadIdx.x - starts[0])) = 5; }";
    gives(cuda(rebased, 1), [5]);
    let aligned = "KERNEL { const int* next = (const int*)(((size_t)(x + threadIdx.x) + 15) & ~size_t(15)); y[threadIdx.x] = *next + 1000 * (next - x); }";
    gives(cuda(aligned, 9), (0..9).map(|i| (i + 3) / 4 * 4 * 1001));
    let bytes = "KERNEL { union { int words[4]; unsigned char bytes[16]; short halves[8]; } u;
        for (int j = 0; j < 4; j++) u.words[j] = x[j + 1] * 0x01010101;
        u.bytes[x[threadIdx.x]] = 0; y[threadIdx.x] = u.halves[threadIdx.x / 2]; }";
    gives(cuda(bytes, 16), (0..16).map(|i| (i / 4 + 1) << (8 - i % 2 * 8)));
}

#[test]
#[ignore = "needs NVRTC"]
fn threads_part_and_meet_through_loops_switches_and_gotos() {
    let source = "KERNEL {
        int n = x[threadIdx.x] + 1, steps = 0;
        for (int round = 0; round < 3; round++) {
            while (n != 1) {
                switch (n % 6) { case 0: case 2: case 4: n /= 2; break; case 3: steps += 100; default: n = 3 * n + 1; }
                if (n > 500) goto done;
                if (++steps % 7 == 0) break;
            }
            if (n == 1) continue;
            steps += 1000;
        }
        done: y[threadIdx.x] = steps + __reduce_add_sync(~0u, 10000);
    }";
    let steps = |mut n: i32| {
        let mut steps = 0;
        for _ in 0..3 {
            while n != 1 {
                steps += if n % 6 == 3 { 100 } else { 0 };
                n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
                if n > 500 {
                    return steps;
                }
                steps += 1;
                if steps % 7 == 0 {
                    break;
                }
            }
            steps += if n == 1 { 0 } else { 1000 };
        }
        steps
    };
    gives(cuda(source, 256), (1..=256).map(|n| steps(n) + 320_000));
}

#[test]
#[ignore = "needs NVRTC"]
fn warp_operations_keep_to_their_masks_and_widths() {
    let forms: [(&str, ByThread); 12] = [
        ("__shfl_sync(~0u, v, 11, 8)", |i| i / 8 * 8 + 3),
        ("__shfl_up_sync(~0u, v, 3, 16)", |i| if i % 16 < 3 { i } else { i - 3 }),
        ("__shfl_down_sync(~0u, v, 3, 16)", |i| if i % 16 > 12 { i } else { i + 3 }),
        ("__shfl_xor_sync(~0u, v, 8, 8)", |i| i & !8),
        ("__shfl_xor_sync(~0u, 0.5 + v, 1) - 0.5", |i| i ^ 1),
        ("__ballot_sync(0xff << (v & 24), v % 2)", |i| 0xaa << (i & 24)),
        (
            "__all_sync(~0u, v < 40) + 2 * __any_sync(~0u, v > 40) + 4 * __uni_sync(~0u, v < 40)",
            |i| if i < 32 { 5 } else { 2 },
        ),
        ("__match_any_sync(~0u, v / 4)", |i| 0xf << (i & 28)),
        ("__match_all_sync(~0u, v / 40, &all) + 2 * all", |i| i32::from(i < 32)),
        ("v % 2 ? __reduce_max_sync(0xaaaaaaaa, v) : __reduce_add_sync(0x55555555, v)", |i| {
            if i % 2 == 1 { i | 31 } else { 240 + 16 * (i & 32) }
        }),
        (
            "__syncthreads_count(v % 3 == 0) + 100 * __syncthreads_and(v < 63) + 1000 * __syncthreads_or(v == 63)",
            |_| 1022,
        ),
        ("v % 2 ? __shfl_xor_sync(~0u, x[v + 100], 1) / x[1] : -__shfl_xor_sync(~0u, v, 1)", |i| {
            if i % 2 == 1 { i - 1 } else { -i - 101 }
        }),
    ];
    for (form, expected) in forms {
        gives(
            cuda(
                &format!("KERNEL {{ int all, v = x[threadIdx.x]; y[threadIdx.x] = {form}; }}"),
                64,
            ),
            (0..64).map(expected),
        );
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn atomics_of_every_type() {
    let source = "#include <cuda_fp16.h>
        KERNEL {
            __shared__ float single; __shared__ double wide; __shared__ __half2 pair; __shared__ unsigned long long big; __shared__ unsigned short small;
            int i = threadIdx.x + 1;
            if (i == 1) { single = wide = big = small = 0; pair = __half2(0, 0); }
            __syncthreads();
            atomicAdd(y, i); atomicSub(y + 1, i); atomicMin(y + 2, -i); atomicMax(y + 3, i); atomicOr(y + 4, i); atomicXor(y + 5, i);
            atomicInc((unsigned*)y + 6, 6); atomicDec((unsigned*)y + 7, 6); atomicExch(y + 8, 9);
            for (int seen = 0, old; (old = atomicCAS(y + 9, seen, seen + 2)) != seen;) seen = old;
            atomicAdd(&single, 0.5f); atomicAdd(&wide, 0.25); atomicAdd(&pair, __half2(1, 2)); atomicMax(&big, 1ull << i); atomicCAS(&small, 0, 5);
            __syncthreads();
            if (i == 1) { y[10] = single; y[11] = wide; y[12] = pair.x; y[13] = pair.y; y[14] = big >> 38; y[15] = small; }
        }";
    gives(cuda(source, 40), [820, -820, -40, 40, 63, 40, 5, 2, 9, 80, 20, 10, 40, 80, 4, 5]);
}

#[test]
#[ignore = "needs NVRTC"]
fn numbered_barriers_hand_a_tile_from_one_warp_to_another() {
    let source = r#"KERNEL {
        __shared__ int tile[32];
        int lane = threadIdx.x % 32, sum = 0;
        for (int round = 0; round < 3; round++) {
            if (threadIdx.x < 32) {
                tile[lane] = x[32 * round + lane];
                asm volatile("bar.arrive 1, 64;" ::: "memory");
                if (WAITS) asm volatile("bar.sync 2, 64;" ::: "memory");
            } else {
                asm volatile("bar.sync 1, 64;" ::: "memory");
                sum += tile[31 - lane];
                if (WAITS) asm volatile("bar.arrive 2, 64;" ::: "memory");
            }
        }
        if (threadIdx.x >= 32) y[lane] = sum;
    }"#;
    gives(cuda(source, 64).define("WAITS", 1), (0..32).map(|lane| 96 + 3 * (31 - lane)));
    assert!(error(cuda(source, 64).define("WAITS", 0)).contains("[race]"));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_module_s_variables_are_shared_by_its_blocks_and_start_anew() {
    let source = "__device__ int tickets = 5;
        KERNEL { y[atomicAdd(&tickets, 1) - 5] = gridDim.x; }";
    blocks_give(cuda(source, 2), 3, [3; 6]);
}

#[test]
#[ignore = "needs NVRTC"]
fn an_assertion_and_a_trap_end_the_launch_at_their_line() {
    let source = "#include <cassert>\nKERNEL {\n    assert(x[threadIdx.x] < LIMIT);\n    if (x[threadIdx.x] == 50) __trap();\n    y[0] = 1;\n}";
    gives(cuda(source, 1).define("LIMIT", 1), [1]);
    assert_snapshot!(error(cuda(source, 40).define("LIMIT", 37)), @r"
    `k` failed an assertion
      reached by block (0, 0, 0), warp 1, thread 37:
            ┌─ kernel.cu:3:5
          3 │     assert(x[threadIdx.x] < LIMIT);
            │     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
    ");
    assert_snapshot!(error(cuda(source, 64).define("LIMIT", 64)), @r"
    `k` ran a trap
      reached by block (0, 0, 0), warp 1, thread 50:
            ┌─ kernel.cu:4:5
          4 │     if (x[threadIdx.x] == 50) __trap();
            │     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
    ");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_grid_can_be_asked_about_but_not_waited_for() {
    let source = "#include <cooperative_groups.h>
        KERNEL { auto grid = cooperative_groups::this_grid(); if (x[WAITS]) grid.sync(); y[grid.thread_rank()] = uint(M_PI); }";
    blocks_give(cuda(source, 2).define("WAITS", 0), 2, [3; 4]);
    assert!(
        error(cuda(source, 2).define("WAITS", 1))
            .contains("needs a cooperative launch, which is [unsupported]")
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn a_fault_that_the_optimiser_removes_is_found_without_it() {
    let source =
        "KERNEL { int own[4]; for (int j = 0; j < COUNT; j++) own[j] = x[j]; y[0] = own[3]; }";
    gives(cuda(source, 1).define("COUNT", 4).unoptimized(), [3]);
    assert!(error(cuda(source, 1).define("COUNT", 5).unoptimized()).contains("[out-of-bounds]"));
}

#[test]
#[ignore = "run by `printf_reaches_stdout`, which reads its output"]
fn printing() {
    let source = r#"KERNEL { printf("thread %d: %5.2f %s %c %#x %lld %g%%\n", threadIdx.x, x[3] / 2.0f, x[threadIdx.x] ? "yes" : "no", 'a', 255, -(1ll << 40), 1e-5); y[0] = 1; }"#;
    run(&simulator(), cuda(source, 2), 1, 1).unwrap();
}

#[test]
#[ignore = "needs NVRTC"]
fn printf_reaches_stdout() {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output =
        String::from_utf8(child.args(["--ignored", "language::printing"]).output().unwrap().stdout)
            .unwrap();
    let expected = [
        "thread 0:  1.50 no a 0xff -1099511627776 1e-05%\n",
        "thread 1:  1.50 yes a 0xff -1099511627776 1e-05%\n",
    ];
    assert!(output.contains(&expected.concat()), "{output}");
}
