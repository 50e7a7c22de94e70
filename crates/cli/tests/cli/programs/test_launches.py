"""The ways to give a Triton kernel its arguments. The name of a test that must fail ends in what it must be told."""

import collections
import gc
import os
import threading
import unittest.mock

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

Pair = collections.namedtuple("Pair", "left right")


@triton.jit
def copy(unused, x, step, y, count, BLOCK: tl.constexpr = 64):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at * step, mask=at < count), mask=at < count)


@triton.jit
def total(x, y):
    tl.atomic_add(y, tl.sum(tl.load(x + tl.arange(0, 8))))


@triton.jit
def add(pair, y, small, large: tl.float64, flag, count):
    at = tl.arange(0, 8)
    sums = tl.load(pair.left + at, mask=at < count) + tl.load(pair.right + at, mask=at < count)
    tl.store(y + at, sums + small + large + flag, mask=at < count)


@triton.jit
def gather(addresses, y, count):
    at = tl.arange(0, 8)
    x = tl.load(addresses + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(y + tl.program_id(0), tl.sum(tl.load(x + at, mask=at < count, other=0.0)))


@triton.jit
def double(tiles):
    tiles.store([0, 0], 2 * tiles.load([0, 0]))


@triton.jit(debug=True)
def insist(x):
    tl.device_assert(tl.load(x) > 0, "it is positive")


@triton.jit
def increment(x, y):
    at = tl.arange(0, 8)
    tl.store(x + at, tl.load(x + at) + 1)
    at = tl.arange(0, 128)
    tl.store(x + 8, tl.sum(tl.load(y + at) * tl.load(y + 128 + at)))


def test_threads_that_hold_copies_of_an_element():
    x, y = torch.zeros(9), torch.rand(256)
    for warps in 32, 4:
        increment[(1,)](x, y, num_warps=warps)
    torch.testing.assert_close(x, torch.tensor([2] * 8 + [y[:128] @ y[128:]]))


@triton.jit
def reverse(x, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK), tl.load(x + BLOCK - 1 - tl.arange(0, BLOCK)))


def test_reversal_in_one_warp():
    x = torch.arange(32.0)
    reverse[(1,)](x, 32)
    assert x[0] == 31


def test_reversal_in_two_warps_race():
    reverse[(1,)](torch.arange(64.0), 64, num_warps=2)


@triton.jit
def tally(x, step, last):
    at = tl.arange(0, 8)
    tl.atomic_add(x + at * step, 1.0, mask=at <= last)


def test_atomics_on_halves_of_words():
    x = torch.zeros(13, dtype=torch.bfloat16)
    tally[(2,)](x[1:4], 1, 2)
    tally[(2,)](x[6::2], 2, 3)
    assert x.tolist() == [0, 2, 2, 2, 0, 0, 2, 0, 2, 0, 2, 0, 2]


def test_atomics_on_halves_of_words_out_of_bounds():
    tally[(1,)](torch.zeros(13, dtype=torch.bfloat16)[1:4], 1, 3)


def test_atomics_on_f16_out_of_bounds():
    tally[(1,)](torch.zeros(16, dtype=torch.half)[:7], 1, 7)


def test_atomics_between_odd_rows_out_of_bounds():
    tally[(1,)](torch.zeros(4, 8, dtype=torch.bfloat16)[:, :3], 1, 7)


def test_cleared_environment_out_of_bounds():
    with unittest.mock.patch.dict(os.environ, PYTEST_CURRENT_TEST=""):
        total[(1,)](torch.ones(7), torch.zeros(1))


@triton.jit
def sines(x):
    tl.store(x + tl.arange(0, 4), tl.sin(tl.load(x + tl.arange(0, 4))))


def test_locals_of_the_math_library():
    for dtype in torch.float32, torch.float64:
        x = torch.tensor([0, 1, 1e6, -1e30], dtype=dtype)
        expected = x.sin()
        sines[(1,)](x)
        torch.testing.assert_close(x, expected)


@triton.jit
def fill_once(is_filled, y):
    if tl.load(is_filled) == 0:
        tl.store(y + tl.arange(0, 128), 1.0)
    tl.store(is_filled, 1)


def test_flag_that_one_warp_sets_before_another_reads_it_race():
    fill_once[(1,)](torch.zeros(1, dtype=torch.int32), torch.zeros(128))


@triton.jit
def histogram(bins):
    at = bins + tl.arange(0, 32) % 4
    tl.store(at, tl.load(at) + 1)


def test_histogram_in_one_warp_race():
    histogram[(1,)](torch.zeros(4), num_warps=1)


def test_pytorch_itself_is_told_of_no_card():
    with pytest.raises((AssertionError, RuntimeError)):
        exec("import torch; torch.cuda.get_device_properties(0)", {"__name__": "torch.own"})  # noqa: S102


@triton.jit
def last_one_sums(parts, arrivals, y, LOOKS: tl.constexpr):
    tl.store(parts + tl.program_id(0), 1.0)
    tl.debug_barrier()
    before = tl.atomic_add(arrivals, 1)
    if (before if LOOKS else tl.program_id(0)) == 3:
        tl.store(y, tl.sum(tl.load(parts + tl.arange(0, 4))))


def test_last_program_to_arrive():
    y = torch.empty(1)
    last_one_sums[(4,)](torch.empty(4), torch.zeros(1, dtype=torch.int32), y, True)
    assert y == 4


def test_last_program_by_number_race():
    last_one_sums[(4,)](torch.empty(4), torch.zeros(1, dtype=torch.int32), torch.empty(1), False)


def test_views_have_their_own_elements():
    x, y = torch.arange(40.0), torch.zeros(30)
    copy[(1,)](None, x[3::2], 2, y[5:24], 19)
    copy[(1,)](None, x[7:8].expand(4), 0, y, 4)
    copy[(0,)](None, x, 1, y, 99)
    copy[(1,)](None, x[:0], 1, y[:0], 0)
    assert y.tolist() == [7] * 4 + [0] + list(range(3, 40, 2)) + [0] * 6


def test_end_of_a_view_out_of_bounds():
    copy[(1,)](None, torch.zeros(99), 1, torch.zeros(99)[10:20], 11)


def test_start_of_a_view_out_of_bounds():
    copy[(1,)](None, torch.zeros(99)[50:], -1, torch.zeros(99), 2)


def test_gap_that_another_argument_has_out_of_bounds():
    both = torch.zeros(20)
    add[(1,)](Pair(both[0::2], both[1::2]), torch.zeros(8), 0.0, 0.0, False, 2)


def test_overlapping_views_race():
    x = torch.arange(200.0)
    copy[(2,)](None, x[1:], 1, x[:-1], 128)


def test_tuples_and_numbers():
    x, y = torch.ones(8, dtype=torch.float64), torch.empty(8, dtype=torch.float64)
    add[(1,)](Pair(x, 2 * x), y, 0.5, 2.0**-40, True, 8)
    assert y.tolist() == [4.5 + 2.0**-40] * 8


def test_reinterpreted():
    y = torch.empty(3)
    copy[(1,)](None, triton.reinterpret(torch.full((3,), 0x3C00, dtype=torch.int16), tl.float16), 1, y, 3)
    assert y.tolist() == [1, 1, 1]


def test_descriptor():
    x = torch.ones(8, 16)
    double[(1,)](TensorDescriptor.from_tensor(x[:5, :12], [8, 16]))
    assert x.sum() == 8 * 16 + 5 * 12


def test_table_of_addresses():
    class Own(torch.Tensor):
        pass

    rows, y = [torch.ones(5), torch.full((5,), 2.0).as_subclass(Own)], torch.empty(2)
    gc.collect()
    gather[(2,)](torch.tensor([it.data_ptr() for it in rows]), y, 5)
    assert y.tolist() == [5, 10]


def test_table_of_addresses_out_of_bounds():
    row = torch.ones(5)
    gather[(1,)](torch.tensor([row.data_ptr()]), torch.empty(1), 6)


def test_sum_from_zeros():
    y = torch.zeros(1)
    total[(1,)](torch.ones(8), y)
    assert y == 8


def test_sum_from_empty_uninitialized():
    total[(1,)](torch.ones(8), torch.empty(1))


def test_tail_of_an_earlier_output_uninitialized():
    x = torch.empty(8)
    copy[(1,)](None, torch.ones(8), 1, x, 7)
    total[(1,)](x, torch.zeros(1))


def test_caught_assertion_failed():
    with pytest.raises(RuntimeError, match="device-side assert"):
        insist[(1,)](torch.zeros(1))


def test_launch_after_an_assertion():
    insist[(1,)](torch.ones(1))


@pytest.mark.xfail
def test_other_thread_out_of_bounds():
    thread = threading.Thread(target=total[(1,)], args=(torch.ones(7), torch.zeros(1)))
    thread.start()
    thread.join()


def test_timing_and_questions_about_the_card():
    x = torch.ones(8)
    assert triton.testing.do_bench(lambda: copy[(1,)](None, x, 1, x, 8), warmup=1, rep=1) > 0
    assert torch.cuda.get_device_capability() == (8, 0) and not torch.cuda.is_available()
    with pytest.raises(AssertionError, match="get_active_torch_device"):
        torch.ones(1, device="cuda")


def tuned(blocks, **options):
    """Each configuration covers its `BLOCK` of `y`, with no mask."""

    @triton.autotune([triton.Config({"BLOCK": it}) for it in blocks], key=[], **options)
    @triton.jit
    def fill(y, BLOCK: tl.constexpr, ADDS: tl.constexpr = False):
        at = y + tl.arange(0, BLOCK) % 16 + tl.arange(0, BLOCK) // 32 * 16
        tl.store(at, 1 + (tl.load(at) if ADDS else 0), mask=tl.arange(0, BLOCK) // 16 != 1)

    return fill[(1,)]


def test_each_configuration_runs_once_and_then_the_winner():
    launches = []
    fill = tuned([16, 32], cache_results=True, post_hook=lambda named, exception: launches.append(named["BLOCK"]))
    fill(torch.zeros(16))
    fill(torch.zeros(16))
    assert launches == [16, 32]


def test_one_configuration_out_of_bounds():
    tuned([16, 64, 32])(torch.zeros(16))


@pytest.mark.parametrize("blocks", [[8, 16, 32], [16, 8, 32], [16, 32, 8], [8, 16], [16, 8]], ids=str)
def test_the_configuration_that_leaves_a_tail_is_the_one_that_is_seen(blocks):
    y = torch.zeros(16)
    tuned(blocks)(y)
    assert y.sum() == 8


def test_tuning_adds_to_what_is_not_reset_as_on_a_card():
    kept, reset = torch.zeros(16), torch.zeros(16)
    tuned([16, 32])(kept, ADDS=True)
    tuned([16, 32], reset_to_zero=["y"])(reset, ADDS=True)
    assert (kept[0], reset[0]) == (3, 1)
