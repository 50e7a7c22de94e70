// A matrix product in shared tiles, as in matmul.rs. `SIDE` is defined by the launcher.

// Strides are in elements.
struct Matrix {
    float* data;
    int rows, columns, row_stride, column_stride;

    __device__ bool holds(int row, int column) const { return row < rows && column < columns; }

    __device__ float& at(int row, int column) const {
        return data[row * row_stride + column * column_stride];
    }

    // Outside its matrix a tile holds 0, so that it adds nothing.
    __device__ float at_or_zero(int row, int column) const {
        return holds(row, column) ? at(row, column) : 0.0f;
    }
};

__global__ void matmul(Matrix a, Matrix b, Matrix c) {
    __shared__ float a_tile[SIDE][SIDE], b_tile[SIDE][SIDE];
    int across = threadIdx.x, down = threadIdx.y;
    int row = blockIdx.y * SIDE + down, column = blockIdx.x * SIDE + across;

    float sum = 0.0f;
    for (int start = 0; start < a.columns; start += SIDE) {
        a_tile[down][across] = a.at_or_zero(row, start + across);
        b_tile[down][across] = b.at_or_zero(start + down, column);
        __syncthreads();
        for (int step = 0; step < SIDE; step++) {
            sum += a_tile[down][step] * b_tile[step][across];
        }
        __syncthreads();
    }
    if (c.holds(row, column)) c.at(row, column) = sum;
}
