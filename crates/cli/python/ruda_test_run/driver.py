"""Triton's driver for the simulated card. Triton compiles as it does for an A100, and the simulator runs that PTX."""

from __future__ import annotations

import ctypes
import sys
import threading
import time
import traceback
from json import dumps
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import CudaDriver
from triton.compiler import ASTSource, CompiledKernel
from triton.runtime import driver

from . import Running, arguments, card

# A finding names the line that launched, and the two calls that led to it. It passes over the frames of some packages, and ends at those of others.
LINES = 3
PASSED_OVER = {"triton", "torch", __package__}
HARNESSES = {"_pytest", "unittest", "runpy", "threading"}


class Trials(threading.local):
    """The launches that this thread has made for an autotuner, while that tries a configuration."""

    launches: int | None = None


trials = Trials()
# The handles of the kernels that make pointers of integers.
casting: set[int] = set()


class Binary(bytes):
    """Machine code, with the stages that it was compiled through."""

    stages: dict[str, str]


def lines() -> list[tuple[str, int]]:
    found: list[tuple[str, int]] = []
    for frame, line in traceback.walk_stack(sys._getframe()):
        package = str(frame.f_globals.get("__name__")).split(".")[0]
        if package in HARNESSES or len(found) == LINES:
            break
        if package not in PASSED_OVER:
            found.append((frame.f_code.co_filename, line))
    return found


def launch(request: dict[str, object], needs_storages: bool) -> None:
    for are_all in False, True:
        request["storages"] = (arguments.storages(are_all), are_all) if needs_storages else None
        text = dumps(request, ensure_ascii=False).encode(errors="replace")
        if card.call("rudaTestLaunchTriton", text, len(text)):
            break
    if trials.launches is not None:
        trials.launches += 1


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self.signature, self.metadata = source.signature, metadata
        declared = {it.num: it.name for it in getattr(getattr(source, "fn", None), "params", ()) if it.is_constexpr}
        constants = {declared[at]: it for (at, *_), it in getattr(source, "constants", {}).items() if at in declared}
        constants |= {"num_warps": metadata.num_warps, "num_stages": metadata.num_stages}
        self.constants = ", ".join(f"{name}={value}" for name, value in constants.items())

    def __call__(self, x: int, y: int, z: int, _stream: int, function: int, _packed: object, *rest: Any) -> None:
        described, enter, leave, *values = rest
        if len(values) != len(self.signature):
            raise TypeError(f"`{self.metadata.name}` takes {len(self.signature)} arguments, not {len(values)}")
        pairs = zip(self.signature.items(), values)
        flat = [it for (name, kind), value in pairs for it in arguments.flatten(str(name), kind, value)]
        has_addresses = any(str(kind)[0] == "*" and isinstance(it, int) for kind, it in zip(self.signature.values(), values))
        request = {
            "function": function,
            "grid": [int(x), int(y), int(z)],
            "threads": 32 * self.metadata.num_warps,
            "shared_bytes": self.metadata.shared,
            "is_cooperative": bool(self.metadata.launch_cooperative_grid),
            "is_trial": trials.launches is not None,
            "arguments": flat,
            "constants": self.constants,
            "lines": lines(),
            "test": Running.test,
        }
        if enter:
            enter(described)
        if x * y * z > 0:
            launch(request, has_addresses or function in casting)
        if leave:
            leave(described)


class Event:
    """What `triton.testing.do_bench` times with. Each launch has ended when it returns, so the host's clock will do."""

    def __init__(self, enable_timing: bool = False) -> None:
        self.record()

    def record(self) -> None:
        self.seconds = time.perf_counter()

    def elapsed_time(self, end: Event) -> float:
        return 1000 * (end.seconds - self.seconds)


class Driver(CudaDriver):  # type: ignore[misc]
    """It is also its own `utils` and its own device interface."""

    launcher_cls = Launcher
    Event = Event

    def __init__(self) -> None:
        self.utils = self

    def get_device_interface(self) -> Driver:
        return self

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", 10 * card.CAPABILITY[0] + card.CAPABILITY[1], 32)

    def get_device_capability(self, _device: object = None) -> tuple[int, int]:
        return card.CAPABILITY

    def get_device_properties(self, _device: object) -> dict[str, int]:
        return {name: card.attribute(number) for name, number in card.ATTRIBUTES.items()}

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def load_binary(self, name: str, binary: Binary, _shared: int, _device: int) -> tuple[int, ...]:
        """Gives the handles of the module and the kernel, its registers and spills, and the most threads that it takes."""
        handles = (ctypes.c_uint64 * 2)()
        card.call("rudaTestLoadTriton", handles, binary.stages["ptx"].encode(), name.encode())
        module, function = handles
        if "tt.int_to_ptr" in binary.stages["ttgir"]:
            casting.add(function)
        return module, function, card.ask("cuFuncGetAttribute", 4, function), 0, card.attribute(1)

    def unload_module(self, module: int) -> None:
        card.library().cuModuleUnload(ctypes.c_uint64(module))

    def zero(self, *_: object) -> int:
        return 0

    get_current_device = current_device = get_current_stream = set_current_device = zero
    synchronize = get_empty_cache_for_benchmark = clear_cache = set_printf_fifo_size = zero


def install() -> None:
    own_init, own_hash = CompiledKernel.__init__, ASTSource.hash

    def init(kernel: Any, *given: object, **named: object) -> None:
        own_init(kernel, *given, **named)
        kernel.kernel = Binary(kernel.kernel)
        kernel.kernel.stages = kernel.asm

    CompiledKernel.__init__ = init
    # Triton's cache does not tell two copies of a kernel apart, so its PTX could name the lines of another file.
    ASTSource.hash = lambda source: own_hash(source) + source.fn.fn.__code__.co_filename
    driver.set_active(Driver())
    driver._default = driver.active
