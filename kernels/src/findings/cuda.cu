// Kernels with one fault each. `FAULTY` chooses between the faulty twin and the corrected one.
// Each takes `x`, which counts from 0 to 255, and `y`, which is 256 zeros. The line of each finding names its kernel.

#include <cuda_pipeline.h>
#include <mma.h>

__global__ void past_the_end(const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 256 + FAULTY) y[i] = 2.0f * x[i % 256]; // past_the_end
}

__device__ float left_of(const float* row, int i) {
    return row[i - 1]; // before_the_start
}

__global__ void before_the_start(const float* x, float* y) {
    int i = threadIdx.x;
    y[i] = FAULTY || i > 0 ? left_of(x, i) : 0.0f;
}

__global__ void into_the_next_shared_array(const float* x, float* y) {
    __shared__ float first[64], second[64];
    int i = threadIdx.x;
    second[i] = x[i];
    first[(i + 1) % (64 + FAULTY)] = x[i]; // into_the_next_shared_array
    __syncthreads();
    y[i] = first[1 + i / 2] + second[63 - i];
}

__global__ void into_the_next_local_array(const float* x, float* y) {
    float low[8], high[8];
    int count = x[8] + FAULTY;
    for (int j = 0; j < 8; j++) high[j] = x[j];
    for (int j = 0; j < count; j++)
        low[j] = x[j + threadIdx.x]; // into_the_next_local_array
    y[threadIdx.x] = low[threadIdx.x % 8] + high[threadIdx.x / 8];
}

__global__ void too_little_dynamic_memory(const float* x, float* y) {
    extern __shared__ float staged[];
    staged[threadIdx.x * (1 + FAULTY)] = x[threadIdx.x]; // too_little_dynamic_memory
    __syncthreads();
    y[threadIdx.x] = staged[0];
}

__global__ void stray_pointer(const float* x, float* y) {
    __shared__ const float* rows[2];
    if (threadIdx.x < 2) rows[threadIdx.x] = FAULTY && threadIdx.x ? nullptr : x + 64 * threadIdx.x;
    __syncthreads();
    y[threadIdx.x] = rows[threadIdx.x % 2][threadIdx.x]; // stray_pointer
}

__global__ void halo_not_filled(const float* x, float* y) {
    __shared__ float tile[65];
    int i = threadIdx.x;
    tile[i] = x[i];
    if (!FAULTY && i == 0) tile[64] = x[64];
    __syncthreads();
    y[i] = tile[i + 1] - tile[i]; // halo_not_filled
}

__global__ void sum_never_set(const float* x, float* y) {
    float sum;
#if !FAULTY
    sum = 0.0f;
#endif
    int j = 0;
    do sum += x[j]; while (++j < x[5]);
    y[threadIdx.x] = sum; // sum_never_set
}

__global__ void shuffle_from_an_ended_thread(const float* x, float* y) {
    if (threadIdx.x >= 20) return;
    float next = __shfl_down_sync(0xffffffff, x[threadIdx.x], 1); // shuffle_from_an_ended_thread
    y[threadIdx.x] = FAULTY || threadIdx.x < 19 ? next : 0.0f;
}

__global__ void no_barrier(const float* x, float* y) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    if (!FAULTY) __syncthreads();
    y[threadIdx.x] = tile[63 - threadIdx.x]; // no_barrier
}

__global__ void overwritten_while_read(const float* x, float* y) {
    __shared__ float tile[64];
    float sum = 0.0f;
    for (int round = 0; round < x[3]; round++) {
        tile[threadIdx.x] = x[64 * round + threadIdx.x];
        __syncthreads();
        sum += tile[63 - threadIdx.x]; // overwritten_while_read
        if (!FAULTY) __syncthreads();
    }
    y[threadIdx.x] = sum;
}

__global__ void volatile_warp(const float* x, float* y) {
    __shared__ volatile float partial[64];
    int i = threadIdx.x;
    partial[i] = x[i];
    __syncthreads();
    for (int reach = 32; reach > 0; reach /= 2) {
        if (i < reach) partial[i] += partial[i + reach]; // volatile_warp
        if (!FAULTY) __syncwarp();
    }
    if (i == 0) y[0] = partial[0];
}

__global__ void blocks_add_to_one_total(const float* x, float* y) {
    static __device__ float total;
    if (threadIdx.x == 0 && FAULTY) total += x[blockIdx.x + 1]; // blocks_add_to_one_total
    if (threadIdx.x == 0 && !FAULTY) atomicAdd(&total, x[blockIdx.x + 1]);
    y[blockIdx.x * 64 + threadIdx.x] = 1.0f;
}

__device__ unsigned arrivals;

template <bool fences_for_all, bool awaits_writers>
__device__ void last_block(const float* x, float* y) {
    __shared__ bool is_last;
    y[blockIdx.x * 64 + threadIdx.x] = x[threadIdx.x];
    if (fences_for_all) __threadfence(); else __threadfence_block();
    if (awaits_writers) __syncthreads();
    if (threadIdx.x == 0) is_last = atomicInc(&arrivals, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    if (is_last) y[128 + threadIdx.x] = y[threadIdx.x] + y[64 + threadIdx.x]; // fence_of_one_block announced_too_soon
}

__global__ void fence_of_one_block(const float* x, float* y) { last_block<!FAULTY, true>(x, y); }
__global__ void announced_too_soon(const float* x, float* y) { last_block<true, !FAULTY>(x, y); }

__global__ void atomic_of_one_block(const float* x, float* y) {
    if (FAULTY) atomicAdd_block(&arrivals, 1); else atomicAdd(&arrivals, 1); // atomic_of_one_block
    y[blockIdx.x * 32 + threadIdx.x] = x[0];
}

__global__ void flag_without_a_fence(const float* x, float* y) {
    __shared__ float data;
    __shared__ volatile int is_ready;
    if (threadIdx.x == 0) is_ready = 0;
    __syncthreads();
    if (threadIdx.x == 32) {
        data = x[7];
        if (!FAULTY) __threadfence_block();
        is_ready = 1;
    } else if (threadIdx.x == 0) {
        while (!is_ready) {}
        __threadfence_block();
        y[0] = data; // flag_without_a_fence
    }
}

__global__ void copy_not_awaited(const float* x, float* y) {
    __shared__ float stages[2][64];
    for (int stage = 0; stage < 2; stage++) {
        __pipeline_memcpy_async(&stages[stage][threadIdx.x], &x[64 * stage + threadIdx.x], 4);
        __pipeline_commit();
    }
    __pipeline_wait_prior(FAULTY);
    __syncthreads();
    y[threadIdx.x] = stages[0][63 - threadIdx.x] + stages[1][63 - threadIdx.x]; // copy_not_awaited
}

__global__ void barrier_in_a_branch(const float* x, float* y) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    if (!FAULTY || threadIdx.x < 32)
        __syncthreads(); // barrier_in_a_branch
    y[threadIdx.x] = tile[threadIdx.x] + x[0];
}

__global__ void lanes_missing_from_a_shuffle(const float* x, float* y) {
    float value = x[threadIdx.x];
    if (threadIdx.x % 32 < 16)
        value += __shfl_xor_sync(FAULTY ? 0xffffffff : 0xffff, value, 1); // lanes_missing_from_a_shuffle
    __syncthreads();
    y[threadIdx.x] = value;
}

__global__ void vector_at_an_odd_place(const float* x, float* y) {
    float4 four = *reinterpret_cast<const float4*>(x + 4 * (threadIdx.x % 32) + 4 - FAULTY); // vector_at_an_odd_place
    y[threadIdx.x] = four.x + four.y + four.z + four.w;
}

__global__ void matrix_with_odd_rows(const float* x, float* y) {
    nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> tile;
    nvcuda::wmma::load_matrix_sync(tile, x, FAULTY ? 14 : 16, nvcuda::wmma::mem_row_major); // matrix_with_odd_rows
    nvcuda::wmma::store_matrix_sync(y, tile, 16, nvcuda::wmma::mem_row_major);
}

__global__ void product_that_wraps(const float* x, float* y) {
    unsigned row = 65536 * x[1], stride = 65536 * x[FAULTY];
    y[threadIdx.x] = x[row * stride + threadIdx.x]; // product_that_wraps
}

__global__ void mean_of_nothing(const float* x, float* y) {
    int count = x[threadIdx.x];
    y[threadIdx.x] = 1000 / max(count, 1 - FAULTY); // mean_of_nothing
}

__global__ void countdown_past_zero(const float* x, float* y) {
    float sum = 0.0f;
    for (float left = x[5] + 0.5f * FAULTY; left != 0.0f; left -= 1.0f) sum += left; // countdown_past_zero
    y[threadIdx.x] = sum;
}

__global__ void restricted_in_place(const float* x, float* y) {
    y[threadIdx.x] = 1.0f;
    __syncthreads();
    y[64 + threadIdx.x] = FAULTY ? __ldg(&x[63 - threadIdx.x]) : x[63 - threadIdx.x]; // restricted_in_place
}

__global__ void waits_for_a_later_block(const float* x, float* y) {
    unsigned turn = FAULTY ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    if (threadIdx.x == 0) {
        while (atomicAdd(&arrivals, 0) != turn) {} // waits_for_a_later_block
        atomicAdd(&arrivals, 1);
    }
    y[blockIdx.x * 32 + threadIdx.x] = x[0];
}
