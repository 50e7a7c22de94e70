//! What CUDA allows raises no alarm. Each stands beside the nearest kernel that is faulty.

use super::{blocks_give, cuda, error, gives, ptx, run, simulator};

#[track_caller]
fn earns(kernel: ruda_test::SourceKernel, code: &str) {
    let message = error(kernel);
    assert!(message.contains(code), "{message}");
}

#[test]
fn threads_may_end_before_a_barrier_but_not_pass_it_by() {
    let kernel = |target: &str| {
        let body = format!(
            ".shared .b32 tile[64]; mov.u32 %r1, tile; setp.ge.u32 %p1, i, 40; @%p1 bra {target};
            mad.lo.u32 %r2, i, 4, %r1; st.shared.u32 [%r2], i; bar.sync 0; ld.shared.u32 i, [tile+156];
            store: st.global.u32 [own], i;
            end:"
        );
        ptx(&body, 64)
    };
    gives(kernel("end"), [&[39; 40][..], &[0; 24]].concat());
    earns(kernel("store"), "[barrier-divergence]");
}

#[test]
fn a_racy_load_is_a_race_only_if_its_value_is_used() {
    // Each thread loads its neighbour's word while that is stored, as a compiler does that has hoisted a load out of a branch.
    let kernel = |uses_it: u32| {
        let body = format!(
            ".shared .b32 tile[65]; mov.u32 %r1, tile; mad.lo.u32 %r2, i, 4, %r1; st.shared.u32 [%r2], i; ld.shared.u32 %r3, [%r2+4];
            setp.eq.u32 %p1, i, {uses_it}; selp.b32 %r4, %r3, i, %p1; st.global.u32 [own], %r4;"
        );
        ptx(&body, 64)
    };
    gives(kernel(64), 0..64);
    earns(kernel(5), "[race]");
}

#[test]
#[ignore = "needs NVRTC"]
fn integers_may_wrap_on_purpose() {
    let hashed = |i: i32| (i as u32).wrapping_mul(2_654_435_761);
    let forms: [(&str, &dyn Fn(i32) -> u32); 7] = [
        ("x[i * 2654435761u >> 24]", &|i| hashed(i) >> 24),
        ("x[(i * 2654435761u) % 251]", &|i| hashed(i) % 251),
        ("x[(i * 1664525u * x[200] + 1013904223u) & 255]", &|i| {
            (i as u32).wrapping_mul(1_664_525 * 200).wrapping_add(1_013_904_223) & 255
        }),
        ("x[(i * 1664525u * x[200] + 1013904223u) % x[100]]", &|i| {
            (i as u32).wrapping_mul(1_664_525 * 200).wrapping_add(1_013_904_223) % 100
        }),
        ("i - 1 < 10 ? x[i - 1] : 99", &|i| if (1..=10).contains(&i) { i as u32 - 1 } else { 99 }),
        ("x[(i - x[5]) + x[7]]", &|i| i as u32 + 2),
        ("x[(unsigned char)(i * 77 + 200)]", &|i| (i as u32 * 77 + 200) % 256),
    ];
    for (form, expected) in forms {
        gives(
            cuda(&format!("KERNEL {{ unsigned i = threadIdx.x; y[i] = {form}; }}"), 64),
            (0..64).map(|i| expected(i) as i32),
        );
    }
    earns(cuda("KERNEL { int row = x[128] << 9; y[0] = x[row * row]; }", 1), "[index-overflow]");
}

#[test]
#[ignore = "needs NVRTC"]
fn padding_and_unused_fields_may_be_copied_unwritten() {
    let source = "struct Entry { char tag; int value; short spare; };
        KERNEL { __shared__ Entry from[32], to[32];
            from[threadIdx.x].tag = 1; from[threadIdx.x].value = x[threadIdx.x];
            __syncwarp();
            memcpy(&to[31 - threadIdx.x], &from[threadIdx.x], sizeof(Entry));
            __syncwarp();
            y[threadIdx.x] = to[threadIdx.x].value + to[threadIdx.x].FIELD; }";
    gives(cuda(source, 32).define("FIELD", "tag"), (0..32).map(|i| 32 - i));
    earns(cuda(source, 32).define("FIELD", "spare"), "[uninitialized]");
}

#[test]
#[ignore = "needs NVRTC"]
fn what_one_lane_acquires_reaches_the_lanes_that_it_tells() {
    let source = "KERNEL { __shared__ int flag, data; int seen = 1;
        if (threadIdx.x == 0) flag = 0;
        __syncthreads();
        if (threadIdx.x == 32) { data = x[7]; __threadfence_block(); atomicExch(&flag, 1); }
        if (threadIdx.x >= 32) return;
        if (threadIdx.x == 0) { while (!(seen = atomicAdd(&flag, 0))) {} __threadfence_block(); }
        if (TOLD) y[threadIdx.x] = data; }";
    gives(cuda(source, 64).define("TOLD", "__shfl_sync(~0u, seen, 0)"), [7; 32]);
    earns(cuda(source, 64).define("TOLD", "seen"), "[race]");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_compare_and_swap_may_start_from_a_plain_load() {
    let source = "#include <cuda_bf16.h>
        KERNEL { int old = *y, assumed;
            do { assumed = old; old = UPDATE; } while (assumed != old);
            atomicAdd((__nv_bfloat16*)(y + 1), __nv_bfloat16(1.0f)); }";
    blocks_give(
        cuda(source, 64).define("UPDATE", "atomicCAS(y, assumed, assumed + x[2])"),
        2,
        [256, 0x4300],
    );
    earns(cuda(source, 64).define("UPDATE", "assumed; atomicMax(y, assumed + x[2])"), "[race]");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_thread_may_store_and_return_from_a_loop_with_a_barrier_but_not_run_fewer_turns() {
    let source = "KERNEL { __shared__ int t[64]; int i = threadIdx.x; t[i] = x[1];
        for (int s = START; s > 0; s >>= 1) {
            __syncthreads();
            if (i >= s) { y[i] = t[i]; return; }
            t[i] += t[i + s];
        } }";
    for start in ["32", "blockDim.x / 2"] {
        gives(
            cuda(source, 64).define("START", start),
            (0..64u32).map(|i| i.checked_ilog2().map_or(0, |it| 32 >> it)),
        );
    }
    let uneven = "KERNEL { int sum = 0; for (int j = threadIdx.x; j < x[100]; j += 64) { sum += x[j]; __syncthreads(); } y[threadIdx.x] = sum; }";
    earns(cuda(uneven, 64), "[barrier-divergence]");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_fence_acquires_only_for_threads_that_know_of_the_flag() {
    let source = "KERNEL {
        if (blockIdx.x == 0) { if (threadIdx.x == 0) { y[1] = x[7]; __threadfence(); atomicExch(y, 1); } return; }
        if (threadIdx.x == 0) while (!atomicAdd(y, 0)) {}
        SYNC; __threadfence(); y[2 + threadIdx.x] = y[1]; }";
    for sync in ["__syncthreads()", "__syncwarp()"] {
        blocks_give(cuda(source, 32).define("SYNC", sync), 2, [1].into_iter().chain([7; 33]));
    }
    assert!(
        run(&simulator(), cuda(source, 32).define("SYNC", ""), 2, 34)
            .unwrap_err()
            .contains("[race]")
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn the_read_only_cache_may_hold_what_is_written_only_later() {
    let source = "KERNEL { int i = threadIdx.x; y[i] = 1 + __ldg(y + i); __syncthreads(); y[32 + i] = LOAD(y + 31 - i); }";
    gives(cuda(source, 32).define("LOAD", "*"), [1; 64]);
    earns(cuda(source, 32).define("LOAD", "__ldg"), "[undefined]");
}

#[test]
#[ignore = "needs NVRTC"]
fn the_block_that_draws_the_last_ticket_may_reset_the_counter() {
    let source = "KERNEL { __shared__ bool is_last;
        if (threadIdx.x == 0) { unsigned ticket = atomicInc((unsigned*)y, gridDim.x); is_last = LAST == gridDim.x - 1; }
        __syncthreads();
        if (is_last && threadIdx.x == 40) y[0] = 77; }";
    blocks_give(cuda(source, 64).define("LAST", "ticket"), 5, [77]);
    assert!(
        run(&simulator(), cuda(source, 64).define("LAST", "blockIdx.x"), 5, 1)
            .unwrap_err()
            .contains("[race]")
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn a_lock_orders_what_it_guards() {
    let source = "KERNEL {
        while (atomicCAS(y + 1, 0, 1) != 0) {}
        FENCE; y[0] += x[2]; FENCE;
        atomicExch(y + 1, 0); }";
    blocks_give(cuda(source, 40).define("FENCE", "__threadfence()"), 3, [240, 0]);
    for fence in ["__threadfence_block()", "asm volatile(\"\" ::: \"memory\")"] {
        assert!(
            run(&simulator(), cuda(source, 40).define("FENCE", fence), 3, 2)
                .unwrap_err()
                .contains("[race]")
        );
    }
}
