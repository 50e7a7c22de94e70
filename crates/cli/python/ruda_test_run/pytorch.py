"""PyTorch under Triton's programs. Its tensors stay on the processor, and `torch.cuda.is_available()` stays false."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
import traceback
from collections.abc import Callable
from types import FrameType, SimpleNamespace
from typing import Any

import torch
from triton import JITFunction

from . import Notes, card

# PyTorch's names for attributes of the card, each with its number in `CUdevice_attribute`.
ATTRIBUTES = {
    "L2_cache_size": 38,
    "max_threads_per_block": 1,
    "max_threads_per_multi_processor": 39,
    "multi_processor_count": 16,
    "regs_per_multiprocessor": 82,
    "shared_memory_per_block": 8,
    "shared_memory_per_block_optin": 97,
    "shared_memory_per_multiprocessor": 81,
    "warp_size": 10,
}


class Device(contextlib.nullcontext[None]):
    """Programs enter `torch.cuda.device` around a launch."""

    def __init__(self, device: object) -> None:
        super().__init__()


def properties(device: object = None) -> SimpleNamespace:
    name = ctypes.create_string_buffer(256)
    card.call("cuInit", 0)
    card.call("cuDeviceGetName", name, len(name), 0)
    return SimpleNamespace(
        name=name.value.decode(),
        major=card.CAPABILITY[0],
        minor=card.CAPABILITY[1],
        total_memory=card.ask("cuDeviceTotalMem_v2", 0),
        **{field: card.attribute(number) for field, number in ATTRIBUTES.items()},
    )


def refuse() -> None:
    raise AssertionError(
        "under ruda-test, Triton's kernels take tensors on the processor, as under TRITON_INTERPRET=1; "
        "choose their device with `triton.runtime.driver.active.get_active_torch_device()`"
    )


def is_pytorchs(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("torch.")


def answer(name: str, ours: Callable[..., object]) -> None:
    """Replaces a function of `torch.cuda`. PyTorch itself keeps the old one, since it takes an error there to mean that it has no card."""
    own = getattr(torch.cuda, name)

    @functools.wraps(own)
    def either(*given: object, **named: object) -> object:
        return (own if is_pytorchs(sys._getframe(1)) else ours)(*given, **named)

    setattr(torch.cuda, name, either)


@functools.cache
def mark_new_tensors() -> None:
    """Has PyTorch fill each new tensor with a pattern, by which the simulator knows what was never written."""
    try:
        ctypes.c_bool.in_dll(ctypes.CDLL("libc10.so"), "FLAGS_caffe2_cpu_allocator_do_junk_fill").value = True
    except (OSError, ValueError):
        Notes("remarks").add("this PyTorch cannot mark new tensors, so reads of unwritten elements were not looked for")


def install() -> None:
    own_init = JITFunction.__init__

    def init(kernel: Any, function: Any, *given: object, **named: object) -> None:
        if str(function.__module__).split(".")[0] not in ("torch", "triton"):
            mark_new_tensors()
        own_init(kernel, function, *given, **named)

    # PyTorch imports Triton for its optimisers too. Marks cost memory, so such a program gets them only once it has a kernel.
    JITFunction.__init__ = init
    if not any(is_pytorchs(frame) for frame, _ in traceback.walk_stack(None)):
        mark_new_tensors()
    # Triton's target is CUDA, so its programs ask these of the card. Each would otherwise raise an error.
    answer("_lazy_init", refuse)
    answer("current_device", lambda: 0)
    answer("get_device_capability", lambda device=None: card.CAPABILITY)
    answer("get_device_name", lambda device=None: properties().name)
    answer("get_device_properties", properties)
    answer("set_device", lambda device: None)
    answer("synchronize", lambda device=None: None)
    torch.cuda.device = Device
