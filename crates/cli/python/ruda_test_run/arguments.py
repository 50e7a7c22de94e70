"""A launch's arguments, in the order of the parameters of its PTX. `calls/triton.rs` of the CUDA host reads them."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import struct
import sys
import weakref
from collections.abc import Iterator
from typing import Any

Argument = tuple[str, dict[str, object]]

found: weakref.WeakSet[Any] = weakref.WeakSet()


def bits(kind: str, value: Any) -> int:
    if kind == "fp64":
        return int.from_bytes(struct.pack("<d", value), "little")
    if kind == "fp16":
        return int.from_bytes(struct.pack("<e", value), "little")
    if kind in ("fp32", "bf16"):
        return int.from_bytes(ctypes.c_float(value), "little") >> (16 if kind == "bf16" else 0)
    return int(value) % 2**64


def pointer(element: str, value: Any) -> dict[str, object]:
    if value is None or isinstance(value, int):
        return {"bits": value or 0}
    # `triton.reinterpret` keeps the tensor as its `base`. An object with no layout points to memory from the driver.
    tensor = getattr(value, "base", value)
    if not hasattr(tensor, "element_size"):
        return {"bits": value.data_ptr()}
    layout = {"element_bytes": tensor.element_size(), "axes": list(zip(tensor.shape, tensor.stride()))}
    return {"tensor": {"address": value.data_ptr(), "element": element, **layout}}


def flatten(name: str, kind: str | tuple[Any, ...], value: Any) -> Iterator[Argument]:
    """`kind` is the argument's type in Triton's signature of the kernel."""
    if isinstance(kind, tuple):
        fields = [f".{field}" for field in getattr(value, "_fields", ())] or [f"[{at}]" for at in range(len(kind))]
        for field, own, part in zip(fields, kind, value):
            yield from flatten(name + field, own, part)
    elif kind.startswith("tensordesc"):
        # A card with no TMA takes a descriptor as its parts. Newer releases of Triton have more of them.
        yield name, pointer(kind.split("<")[1].split("[")[0], value.base)
        flags = [value.padding == "nan"] if hasattr(value, "padding") else []
        flags += [value.round_f32_to_tf32] if hasattr(value, "round_f32_to_tf32") else []
        for number in (*value.shape, *value.strides, *flags, *value.shape, *value.strides):
            yield name, {"bits": int(number)}
    elif kind.startswith("*"):
        yield name, pointer(kind.lstrip("*k"), value)
    elif kind != "constexpr":
        yield name, {"bits": bits(kind, value)}


def storages(are_all: bool) -> list[tuple[int, int]]:
    """The start and the bytes of PyTorch's storages, since `data_ptr()` leaves no trace of which was meant.

    Unless they `are_all`, they are those that were found before and those of the newest tensors.
    """
    torch = sys.modules.get("torch")
    for it in gc.get_objects() if are_all else gc.get_objects(0) + gc.get_objects(1):
        if torch and issubclass(type(it), torch.Tensor):
            # Sparse tensors and their like have no storage.
            with contextlib.suppress(RuntimeError):
                if it.untyped_storage().data_ptr():
                    found.add(it.untyped_storage())
    return [(it.data_ptr(), it.nbytes()) for it in found]
