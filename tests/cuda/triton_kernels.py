"""Prints the PTX that Triton makes of one of these kernels for sm_80, after a line with its bytes of shared memory."""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def softmax(x, y, count, MASKED: tl.constexpr):
    columns = tl.arange(0, 256)
    at = tl.program_id(0) * count + columns
    row = tl.load(x + at, mask=columns < count, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + at, weights / tl.sum(weights), mask=(columns < count) if MASKED else None)


@triton.jit
def matmul(x, y, count, MASKED: tl.constexpr):
    rows, columns = tl.arange(0, 32)[:, None], tl.arange(0, 32)[None, :]
    sums = tl.zeros((32, 32), tl.float32)
    for start in range(0, count, 32):
        left = tl.load(x + rows * count + start + columns)
        right = tl.load(x + (start + rows) * 32 + columns)
        sums = tl.dot(left, right, sums)
    tl.store(y + rows * 32 + columns, sums)


if __name__ == "__main__":
    name, dtype, masked = sys.argv[1:]
    source = ASTSource(
        globals()[name],
        {"x": f"*{dtype}", "y": "*fp32", "count": "i32", "MASKED": "constexpr"},
        {"MASKED": masked == "masked"},
        # Aligned arguments let it use vectors and `cp.async`.
        {(at,): [["tt.divisibility", 16]] for at in range(3 if name == "matmul" else 2)},
    )
    compiled = triton.compile(source, target=GPUTarget("cuda", 80, 32))
    print(compiled.metadata.shared)
    print(compiled.asm["ptx"])
