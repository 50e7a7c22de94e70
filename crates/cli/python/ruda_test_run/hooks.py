"""What is changed in Triton and PyTorch as they are imported."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

from . import Notes

# The driver and the autotuner are not Triton's public interface, so only releases that have been tried are taken.
SUPPORTED = ("3.4", "3.5", "3.6", "3.7", "3.8", "3.9")

imported: set[str] = set()


def check_version(version: str) -> None:
    if ".".join(version.split(".")[:2]) not in SUPPORTED:
        message = f"ruda-test does not support Triton {version}; install one from {SUPPORTED[0]} to {SUPPORTED[-1]}"
        # A program may take the error to mean that it has no Triton, and go on without.
        Notes("remarks").add(message)
        raise ImportError(message)


def after(module: ModuleType) -> None:
    if module.__name__ == "triton.knobs":
        # A project sets TRITON_INTERPRET where it finds no GPU. The knob's own setter would change that variable too.
        vars(module.runtime)["interpret"] = False
        return
    if module.__name__ == "triton":
        # A module of the user's may have that name too.
        if not hasattr(module, "__version__"):
            return
        check_version(module.__version__)
        import_module(".driver", __package__).install()
        import_module(".tuning", __package__).install()
    imported.add(module.__name__)
    if imported >= {"torch", "triton"}:
        import_module(".pytorch", __package__).install()
