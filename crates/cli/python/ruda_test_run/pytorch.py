"""PyTorch under Triton's programs. Its tensors stay on the processor, and `torch.cuda.is_available()` stays false."""

from __future__ import annotations

import contextlib
import ctypes
from types import SimpleNamespace

import torch

from . import card, note


class Device(contextlib.nullcontext[None]):
    """Programs enter `torch.cuda.device` around a launch."""

    def __init__(self, device: object) -> None:
        super().__init__()


def properties(device: object = None) -> SimpleNamespace:
    name = ctypes.create_string_buffer(256)
    card.call("cuInit", 0)
    card.call("cuDeviceGetName", name, len(name), 0)
    numbers = {"multi_processor_count": 16, "max_threads_per_multi_processor": 39, "warp_size": 10, "L2_cache_size": 38}
    return SimpleNamespace(
        name=name.value.decode(),
        major=card.CAPABILITY[0],
        minor=card.CAPABILITY[1],
        total_memory=card.ask("cuDeviceTotalMem_v2", 0),
        **{field: card.attribute(number) for field, number in numbers.items()},
    )


def refuse() -> None:
    raise AssertionError(
        "under ruda-test, Triton's kernels take tensors on the processor, as under TRITON_INTERPRET=1; "
        "choose their device with `triton.runtime.driver.active.get_active_torch_device()`"
    )


def install() -> None:
    try:
        # PyTorch then fills each new tensor with a pattern, by which the simulator knows what was never written.
        ctypes.c_bool.in_dll(ctypes.CDLL("libc10.so"), "FLAGS_caffe2_cpu_allocator_do_junk_fill").value = True
    except (OSError, ValueError):
        note("remarks", "this PyTorch cannot mark new tensors, so reads of unwritten elements were not looked for")
    # Triton's target is CUDA, so its programs ask these of the card. Each would otherwise raise an error.
    vars(torch.cuda).update(
        _lazy_init=refuse,
        current_device=lambda: 0,
        device=Device,
        get_device_capability=lambda device=None: card.CAPABILITY,
        get_device_properties=properties,
        set_device=lambda device: None,
        synchronize=lambda device=None: None,
    )
