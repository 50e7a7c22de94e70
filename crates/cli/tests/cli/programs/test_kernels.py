"""Holds `kernels.py` to PyTorch. Each test is run on the right kernel and on its faulty twin."""

import pytest
import torch
from torch.testing import assert_close

import kernels

pytestmark = pytest.mark.parametrize("faulty", [False, True], ids=["right", "faulty"])
torch.manual_seed(0)


def test_softmax(faulty):
    x, wider = torch.randn(6, 100), torch.zeros(7, 128)
    assert_close(kernels.softmax(x, wider[:6, :100], faulty), x.softmax(1))


def test_layer_norm(faulty):
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((9, 200), 200, 200)]
    ours = kernels.LayerNorm.apply(*inputs, faulty)
    theirs, dy = torch.nn.functional.layer_norm(inputs[0], (200,), *inputs[1:]), torch.randn(9, 200)
    assert_close(ours, theirs)
    assert_close(torch.autograd.grad(ours, inputs, dy), torch.autograd.grad(theirs, inputs, dy))


def test_matmul(faulty):
    for m, n, k in (70, 50, 45), (96, 64, 80):
        a, b = torch.randn(m, 128).half()[:, :k], torch.randn(k, n).half()
        assert_close(kernels.matmul(a, b, faulty), a.float() @ b.float(), rtol=1e-4, atol=1e-4)


def test_attention(faulty):
    # Each result fits an f16. The sums on the way to them do not.
    q, k, v = torch.randn(2, 150, 32).half() / 2, torch.randn(2, 150, 32).half(), 4000 * torch.rand(2, 150, 32).half()
    theirs = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
    assert_close(kernels.attention(q, k, v, faulty), theirs.half())
