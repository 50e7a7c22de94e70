//! NVIDIA's own libraries give right answers, and raise no alarm.

use super::{ByThread, blocks_give, cuda, error, gives};

/// What each of 512 items starts as. The kernels compute the same.
fn items() -> Vec<i32> {
    (0..512).map(|at| (at * 37 + 11) % 101).collect()
}

fn with_cub(body: &str) -> ruda_test::SourceKernel {
    let headers = "block/block_reduce block/block_scan block/block_radix_sort block/block_merge_sort block/block_histogram block/block_load
        block/block_store block/block_discontinuity warp/warp_reduce warp/warp_scan";
    let includes = String::from_iter(
        headers.split_whitespace().map(|name| format!("#include <cub/{name}.cuh>\n")),
    );
    let source = format!(
        "{includes}using namespace cub;
        KERNEL {{ int i = threadIdx.x, own[4]; for (int j = 0; j < 4; j++) own[j] = ((4 * i + j) * x[37] + 11) % 101;\n{body}\n}}"
    );
    cuda(&source, 128)
}

const STORE: &str = "for (int j = 0; j < 4; j++) y[4 * i + j] = own[j];";

#[test]
#[ignore = "needs NVRTC"]
fn cub_reduces_and_scans_a_block() {
    let before = |at: usize| items()[..at].iter().sum::<i32>();
    for algorithm in ["WARP_REDUCTIONS", "RAKING", "RAKING_COMMUTATIVE_ONLY"] {
        let body = format!(
            "using B = BlockReduce<int, 128, BLOCK_REDUCE_{algorithm}>; __shared__ B::TempStorage temp;
            int all = B(temp).Sum(own); __syncthreads(); int some = B(temp).Sum(i < 70 ? x[i] : 0, x[70]);
            if (i == 0) y[0] = all, y[1] = some;"
        );
        gives(with_cub(&body), [before(512), 35 * 69]);
    }
    for algorithm in ["RAKING", "RAKING_MEMOIZE", "WARP_SCANS"] {
        let body = format!(
            "using B = BlockScan<int, 128, BLOCK_SCAN_{algorithm}>; __shared__ B::TempStorage temp; B(temp).ExclusiveSum(own, own); {STORE}"
        );
        gives(with_cub(&body), (0..512).map(before));
    }
    let uneven = "using W = WarpScan<int, 7>; __shared__ W::TempStorage temp; if (i < 7) W(temp).InclusiveSum(x[i], y[i]);";
    gives(with_cub(uneven), [0, 1, 3, 6, 10, 15, 21]);
}

#[test]
#[ignore = "needs NVRTC"]
fn cub_sorts_counts_and_moves_a_block() {
    let mut sorted = items();
    sorted.sort_unstable();
    for (ty, call) in [
        ("BlockRadixSort", "Sort(own)"),
        ("BlockMergeSort", "Sort(own, [](int a, int b) { return a < b; })"),
    ] {
        gives(
            with_cub(&format!(
                "using B = {ty}<int, 128, 4>; __shared__ B::TempStorage temp; B(temp).{call}; {STORE}"
            )),
            sorted.clone(),
        );
    }
    for algorithm in ["SORT", "ATOMIC"] {
        let body = format!(
            "using B = BlockHistogram<int, 128, 4, 101, BLOCK_HISTO_{algorithm}>; __shared__ B::TempStorage temp; __shared__ int bins[101];
            B(temp).Histogram(own, bins); __syncthreads(); if (i < 101) y[i] = bins[i];"
        );
        gives(
            with_cub(&body),
            (0..101).map(|bin| sorted.iter().filter(|&&it| it == bin).count() as i32),
        );
    }
    for algorithm in ["VECTORIZE", "TRANSPOSE", "WARP_TRANSPOSE"] {
        let body = format!(
            "using L = BlockLoad<int, 128, 4, BLOCK_LOAD_{algorithm}>; using S = BlockStore<int, 128, 4, BLOCK_STORE_{algorithm}>;
            __shared__ union {{ L::TempStorage load; S::TempStorage store; }} temp;
            L(temp.load).Load(x, own, x[250]); __syncthreads(); S(temp.store).Store(y, own, x[250]);"
        );
        gives(with_cub(&body), 0..250);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn storage_that_cub_is_given_again_too_soon_is_a_race_at_the_author_s_line() {
    let body = "using B = BlockReduce<int, 128>; __shared__ B::TempStorage temp;
        int first = B(temp).Sum(own[0]);
        int second = B(temp).Sum(own[1]);
        if (i == 0) y[0] = first + second;";
    insta::assert_snapshot!(error(with_cub(body)), @r"
    [race] in `k`: two threads access temp[4] with nothing to order them
      read by block (0, 0, 0), warp 0, thread 0:
             ┌─ kernel.cu:14:9
          14 │         int first = B(temp).Sum(own[0]);
             │         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      write by block (0, 0, 0), warp 3, thread 96:
             ┌─ kernel.cu:15:9
          15 │         int second = B(temp).Sum(own[1]);
             │         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      fix: put `__syncthreads()` between the two, where every thread reaches it
    ");
}

#[test]
#[ignore = "needs NVRTC"]
fn cooperative_groups() {
    let source = "#include <cooperative_groups.h>
        #include <cooperative_groups/memcpy_async.h>
        #include <cooperative_groups/reduce.h>
        #include <cooperative_groups/scan.h>
        namespace cg = cooperative_groups;
        KERNEL {
            __shared__ alignas(16) int tile[128];
            auto block = cg::this_thread_block();
            cg::memcpy_async(block, tile, x, sizeof(tile));
            cg::wait(block);
            int v = tile[threadIdx.x];
            y[threadIdx.x] = FORM;
        }";
    let forms: [(&str, ByThread); 4] = [
        ("cg::reduce(cg::tiled_partition<8>(block), v, cg::plus<int>())", |i| 8 * (i & !7) + 28),
        ("cg::reduce(cg::tiled_partition<64>(block), v, cg::greater<int>())", |i| i | 63),
        ("cg::inclusive_scan(cg::tiled_partition<16>(block), v / 200 + 1)", |i| i % 16 + 1),
        ("cg::labeled_partition(cg::tiled_partition<32>(block), v % 4).thread_rank()", |i| {
            i % 32 / 4
        }),
    ];
    for (form, expected) in forms {
        gives(cuda(source, 128).define("FORM", form), (0..128).map(expected));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn libcudacxx_s_barriers_pipelines_and_atomics() {
    let barrier = "#include <cuda/barrier>
        #include <cooperative_groups.h>
        KERNEL {
            __shared__ alignas(16) int tile[64]; __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
            auto block = cooperative_groups::this_thread_block();
            if (threadIdx.x == 0) init(&barrier, 64);
            block.sync();
            for (int round = 0; round < 3; round++) {
                cuda::memcpy_async(block, tile, x + 64 * round, sizeof(tile), barrier);
                barrier.arrive_and_wait();
                y[threadIdx.x] += tile[63 - threadIdx.x];
                barrier.arrive_and_wait();
            }
        }";
    let pipeline = "#include <cuda/pipeline>
        #include <cooperative_groups.h>
        KERNEL {
            __shared__ alignas(16) int tiles[2][64]; __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
            auto block = cooperative_groups::this_thread_block();
            auto pipe = cuda::make_pipeline(block, &state);
            for (int round = 0, fetched = 0; round < 3; round++) {
                for (; fetched < 3 && fetched < round + 2; fetched++) {
                    pipe.producer_acquire();
                    cuda::memcpy_async(block, tiles[fetched % 2], x + 64 * fetched, sizeof(tiles[0]), pipe);
                    pipe.producer_commit();
                }
                pipe.consumer_wait();
                y[threadIdx.x] += tiles[round % 2][63 - threadIdx.x];
                pipe.consumer_release();
            }
        }";
    for source in [barrier, pipeline] {
        gives(cuda(source, 64), (0..64).map(|i| 192 + 3 * (63 - i)));
    }
    let chain = "#include <cuda/atomic>
        KERNEL {
            cuda::atomic_ref<int, cuda::thread_scope_device> turn(y[0]);
            while (turn.load(cuda::memory_order_acquire) != blockIdx.x) {}
            y[1] = 10 * y[1] + blockIdx.x;
            turn.store(blockIdx.x + 1, cuda::memory_order_release);
        }";
    blocks_give(cuda(chain, 1), 5, [5, 1234]);
}
