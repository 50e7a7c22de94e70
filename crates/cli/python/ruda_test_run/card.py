"""The simulated card, through the stand-in for NVIDIA's driver."""

from __future__ import annotations

import ctypes
import functools
import os

CAPABILITY = (8, 0)
NOT_READY = 600
# Triton's names for attributes of the card, each with its number in `CUdevice_attribute`.
ATTRIBUTES = {
    "max_shared_mem": 97,
    "max_num_regs": 12,
    "multiprocessor_count": 16,
    "warpSize": 10,
    "sm_clock_rate": 13,
    "mem_clock_rate": 36,
    "mem_bus_width": 37,
}


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(os.path.join(os.path.dirname(__file__), "..", "..", "libcuda.so.1"))


def call(name: str, *arguments: object) -> bool:
    """Says whether it is done. An error is raised as Triton's own driver would raise it."""
    status = getattr(library(), name)(*(ctypes.c_uint64(it) if isinstance(it, int) else it for it in arguments))
    if status not in (0, NOT_READY):
        text = ctypes.c_char_p()
        library().cuGetErrorString(status, ctypes.byref(text))
        raise RuntimeError(f"Triton Error [CUDA]: {(text.value or b'').decode()}; ruda-test's account says why")
    return bool(status == 0)


def ask(name: str, *arguments: object) -> int:
    """Gives what a function writes through its first argument."""
    result = ctypes.c_uint64()
    call("cuInit", 0)
    call(name, ctypes.byref(result), *arguments)
    return result.value


def attribute(number: int) -> int:
    return ask("cuDeviceGetAttribute", number, 0)
