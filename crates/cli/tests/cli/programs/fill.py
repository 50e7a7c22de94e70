import torch
import triton
import triton.language as tl


@triton.jit
def fill(x, stride, BLOCK: tl.constexpr):
    at = x + tl.program_id(0) * stride + tl.arange(0, BLOCK)
    tl.store(at, 2.0)


matrix = torch.ones(4, 64)
fill[(4,)](matrix[:, :24], 64, BLOCK=32)
