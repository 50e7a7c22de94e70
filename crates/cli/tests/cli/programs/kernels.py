"""Four kernels in Triton, each with its launcher. With `faulty`, each has one fault that people make."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_rows(x, y, x_stride, y_stride, width, BLOCK: tl.constexpr, FAULTY: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside = columns < width
    values = tl.load(x + row * x_stride + columns, mask=inside, other=-float("inf"))
    weights = tl.exp(values - tl.max(values))
    if FAULTY:
        tl.store(y + row * y_stride + columns, weights / tl.sum(weights))
    else:
        tl.store(y + row * y_stride + columns, weights / tl.sum(weights), mask=inside)


def softmax(x: torch.Tensor, y: torch.Tensor, faulty: bool = False) -> torch.Tensor:
    rows, width = x.shape
    softmax_rows[(rows,)](x, y, x.stride(0), y.stride(0), width, triton.next_power_of_2(width), faulty)
    return y


@triton.jit
def norm_forward(x, weight, bias, y, means, scales, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside = columns < width
    values = tl.load(x + row * width + columns, mask=inside, other=0.0)
    mean = tl.sum(values) / width
    centred = tl.where(inside, values - mean, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / width + 1e-5)
    tl.store(means + row, mean)
    tl.store(scales + row, scale)
    result = centred * scale * tl.load(weight + columns, mask=inside) + tl.load(bias + columns, mask=inside)
    tl.store(y + row * width + columns, result, mask=inside)


@triton.jit
def norm_backward(x, weight, means, scales, dy, dx, dweight, dbias, width, BLOCK: tl.constexpr, FAULTY: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside, at, scale = columns < width, row * width + columns, tl.load(scales + row)
    normal = tl.where(inside, (tl.load(x + at, mask=inside) - tl.load(means + row)) * scale, 0.0)
    given = tl.load(dy + at, mask=inside, other=0.0)
    weighted = given * tl.load(weight + columns, mask=inside, other=0.0)
    tl.store(dx + at, scale * (weighted - (normal * tl.sum(weighted * normal) + tl.sum(weighted)) / width), mask=inside)
    tl.atomic_add(dweight + columns, given * normal, mask=inside)
    if FAULTY:
        tl.store(dbias + columns, tl.load(dbias + columns, mask=inside) + given, mask=inside)
    else:
        tl.atomic_add(dbias + columns, given, mask=inside)


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, bias, faulty):
        (rows, width), y = x.shape, torch.empty_like(x)
        means, scales = torch.empty(rows), torch.empty(rows)
        norm_forward[(rows,)](x, weight, bias, y, means, scales, width, triton.next_power_of_2(width))
        ctx.save_for_backward(x, weight, means, scales)
        ctx.faulty = faulty
        return y

    @staticmethod
    def backward(ctx, dy):
        (rows, width), saved = dy.shape, ctx.saved_tensors
        gradients = torch.empty_like(dy), torch.zeros(width), torch.zeros(width)
        norm_backward[(rows,)](*saved, dy.contiguous(), *gradients, width, triton.next_power_of_2(width), ctx.faulty)
        return *gradients, None


@triton.autotune([triton.Config({"TILE": 32}, num_stages=3), triton.Config({"TILE": 64}, num_warps=8)], key=["m", "n", "k"])
@triton.jit
def matmul_tiles(a, b, c, m, n, k, a_stride, b_stride, FAULTY: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows * (k if FAULTY else a_stride) + inner[None, :], mask=(rows < m) & (inner[None, :] < k), other=0.0)
        right = tl.load(b + inner[:, None] * b_stride + columns, mask=(inner[:, None] < k) & (columns < n), other=0.0)
        sums = tl.dot(left, right, sums)
    tl.store(c + rows * n + columns, sums, mask=(rows < m) & (columns < n))


def matmul(a: torch.Tensor, b: torch.Tensor, faulty: bool = False) -> torch.Tensor:
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty(m, n)
    tiles = lambda meta: (triton.cdiv(m, meta["TILE"]), triton.cdiv(n, meta["TILE"]))
    matmul_tiles[tiles](a, b, c, m, n, k, a.stride(0), b.stride(0), faulty)
    return c


@triton.jit
def attend(q, k, v, out, length, scale, WIDTH: tl.constexpr, TILE: tl.constexpr, SUM: tl.constexpr):
    head, across = tl.program_id(1) * length * WIDTH, tl.arange(0, WIDTH)[None, :]
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    queries = tl.load(q + head + rows * WIDTH + across, mask=rows < length, other=0.0)
    top, total = tl.full((TILE, 1), -float("inf"), tl.float32), tl.zeros((TILE, 1), tl.float32)
    sums = tl.zeros((TILE, WIDTH), SUM)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        others = start + tl.arange(0, TILE)
        at, inside = head + others[:, None] * WIDTH + across, others[:, None] < length
        scores = tl.dot(queries, tl.trans(tl.load(k + at, mask=inside, other=0.0))) * scale
        scores = tl.where(others[None, :] <= rows, scores, -float("inf"))
        higher = tl.maximum(top, tl.max(scores, 1, keep_dims=True))
        weights, shrink = tl.exp(scores - higher), tl.exp(top - higher)
        top, total = higher, total * shrink + tl.sum(weights, 1, keep_dims=True)
        sums = tl.dot(weights.to(tl.float16), tl.load(v + at, mask=inside, other=0.0), (sums * shrink).to(SUM), out_dtype=SUM)
    tl.store(out + head + rows * WIDTH + across, sums / total, mask=rows < length)


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, faulty: bool = False) -> torch.Tensor:
    """Causal flash attention."""
    (heads, length, width), out = q.shape, torch.empty_like(q)
    attend[(triton.cdiv(length, 32), heads)](q, k, v, out, length, width**-0.5, width, 32, tl.float16 if faulty else tl.float32)
    return out
