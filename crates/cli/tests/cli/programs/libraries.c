// Calls cuBLAS and cuRAND as their documents declare them. With an argument, it makes the mistake of that name.
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef void* Handle;
enum { N, T };
enum { F32 = 0, F16 = 2, BF16 = 14, SUM_F32 = 68, TO_DEVICE = 1, TO_HOST = 2, PSEUDORANDOM = 100, NON_BLOCKING = 1 };
int cudaMalloc(void*, size_t), cudaMemcpy(void*, const void*, size_t, int), cudaFree(void*), cudaDeviceSynchronize(void);
int cudaStreamCreateWithFlags(Handle*, unsigned);
int cublasCreate_v2(Handle*), cublasDestroy_v2(Handle), cublasSetStream_v2(Handle, Handle), cublasSetPointerMode_v2(Handle, int);
int cublasSgemm_v2(Handle, int, int, int, int, int, const float*, const float*, int, const float*, int, const float*, float*, int);
int cublasGemmStridedBatchedEx(Handle, int, int, int, int, int, const void*, const void*, int, int, long long, const void*, int, int, long long,
                               const void*, void*, int, int, long long, int, int, int);
int cublasSscal_v2(Handle, int, const float*, float*, int);
const char* cublasGetStatusName(int);
int cublasSetMatrix(int, int, int, const void*, int, void*, int), cublasGetVector(int, int, const void*, int, void*, int);
int curandSetGeneratorOffset(Handle, unsigned long long);
int curandCreateGenerator(Handle*, int), curandSetPseudoRandomGeneratorSeed(Handle, unsigned long long);
int curandGenerateUniform(Handle, float*, size_t), curandGenerateNormal(Handle, float*, size_t, float, float);
int curandGenerateNormalDouble(Handle, double*, size_t, double, double);

static const char* mistake;
static Handle blas;
static const float zero = 0, one = 1, two = 2;
#define IS(name) (strcmp(mistake, name) == 0)

static void* on_device(const void* values, size_t written, size_t bytes) {
    void* memory;
    assert(cudaMalloc(&memory, bytes) == 0 && (written == 0 || cudaMemcpy(memory, values, written, TO_DEVICE) == 0));
    return memory;
}

static void expect(const float* result, const float* values, size_t count) {
    float got[8];
    cudaDeviceSynchronize();
    cublasGetVector(count, 4, result, 1, got, 1);
    assert(*mistake || memcmp(got, values, 4 * count) == 0);
}

// A has the rows (1 2 3) and (4 5 6), in columns of 3 whose last element is padding. B is the transpose of what is stored.
static void products(void) {
    float left[] = {1, 4, 2, 5, 3, 6, 0, 0}, right[] = {1, 0, 10, 1, 100, 2};
    float *a = on_device(NULL, 0, 32), *c = on_device(NULL, 0, 16);
    assert(cublasSetMatrix(2, 3, 4, left, 2, a, 3) == 0);
    if (IS("in_place")) c = a;
    if (IS("odd")) c = (float*)((char*)on_device(NULL, 0, 32) + 1);
    float* b = on_device(right, IS("unwritten") ? 20 : 24, 24);
    if (IS("freed")) cudaFree(b);
    cublasSgemm_v2(blas, N, T, 2, 2, 3, &one, IS("host") ? left : a, IS("overrun") ? 4 : 3, b, 2, IS("beta") ? &one : &zero, c, 2);
    if (*mistake && !IS("stream") && !IS("lacking")) return;
    expect(c, (float[]){321, 654, 8, 17}, 4);
    Handle stream;
    cudaStreamCreateWithFlags(&stream, NON_BLOCKING);
    float* factors = on_device((float[]){2, -1}, 8, 8);
    cublasSetPointerMode_v2(blas, 1);
    cublasSgemm_v2(blas, N, T, 2, 2, 3, factors, a, 3, b, 2, factors + 1, c, 2);
    cublasSetPointerMode_v2(blas, 0);
    if (!IS("stream")) cudaDeviceSynchronize();
    cublasSetStream_v2(blas, stream);
    cublasSgemm_v2(blas, N, N, 2, 2, 0, &one, NULL, 2, NULL, 1, &two, c, 2);
    expect(c, (float[]){642, 1308, 16, 34}, 4);
    if (IS("lacking")) cublasSscal_v2(blas, 4, &two, c, 1);
    assert(strcmp(cublasGetStatusName(cublasSgemm_v2(blas, N, N, 2, 2, 3, &one, a, 1, b, 3, &zero, c, 2)), "CUBLAS_STATUS_INVALID_VALUE") == 0);
}

// Two rows, (1 2) and (2 2), each times the one column (1 2). The first product is a warm-up, whose result is never used.
static void batches(int type, uint16_t a, uint16_t b) {
    void *left = on_device((uint16_t[]){a, b, b, b}, 8, 8), *right = on_device((uint16_t[]){a, b}, 4, 4), *blank = on_device(NULL, 0, 8);
    float* c = on_device(NULL, 0, 8);
    for (int turn = 0; turn < 2; turn++)
        assert(cublasGemmStridedBatchedEx(blas, N, N, 1, 1, 2, &one, turn ? left : blank, type, 1, 2, right, type, 2, 0, &zero, c, F32, 1, 1, 2, SUM_F32, -1) == 0);
    expect(c, (float[]){5, 6}, 2);
}

static void draws(void) {
    enum { COUNT = 20000 };
    static float got[COUNT], again[COUNT];
    static double wide[COUNT];
    Handle generator;
    void* values = on_device(NULL, 0, sizeof wide);
    assert(curandCreateGenerator(&generator, PSEUDORANDOM) == 0);
    for (int turn = 0; turn < 2; turn++) {
        curandSetPseudoRandomGeneratorSeed(generator, 7);
        curandSetGeneratorOffset(generator, 0);
        curandGenerateUniform(generator, values, IS("draws") ? 2 * COUNT + 1 : COUNT);
        if (*mistake) return;
        cudaMemcpy(turn ? again : got, values, sizeof got, TO_HOST);
    }
    assert(memcmp(got, again, sizeof got) == 0 && curandGenerateNormal(generator, values, 3, 0, 1) == 105);
    curandGenerateNormal(generator, values, COUNT, 5, 2);
    cudaMemcpy(again, values, sizeof got, TO_HOST);
    curandGenerateNormalDouble(generator, values, COUNT, -3, 0.5);
    cudaMemcpy(wide, values, sizeof wide, TO_HOST);
    double sums[4] = {0};
    for (int i = 0; i < COUNT; i++) {
        assert(got[i] > 0 && got[i] <= 1);
        sums[0] += got[i] - 0.5, sums[1] += again[i] - 5, sums[2] += (again[i] - 5) * (again[i] - 5) / 4 - 1, sums[3] += (wide[i] + 3) * (wide[i] + 3) * 4 - 1;
    }
    for (int i = 0; i < 4; i++) assert(fabs(sums[i] / COUNT) < 0.05);
}

int main(int count, char** words) {
    mistake = count > 1 ? words[1] : "";
    assert(cublasCreate_v2(&blas) == 0);
    batches(F16, 0x3c00, 0x4000);
    batches(BF16, 0x3f80, 0x4000);
    if (!IS("draws")) products();
    draws();
    return cublasDestroy_v2(blas);
}
