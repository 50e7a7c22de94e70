"""Every Python under `ruda-test run` imports this as it starts. It changes nothing until Triton is imported."""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from os.path import isdir, join

# Importing `typing` would slow the start of every Python, and old ones cannot postpone annotations.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

WATCHED = ("triton.knobs", "triton", "torch")


class Watcher:
    """Has `hooks.after` called as soon as each of the watched modules has been run."""

    def find_spec(self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None) -> "ModuleSpec | None":
        if name not in WATCHED:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            run = spec.loader.exec_module

            def exec_module(module: "ModuleType") -> None:
                run(module)
                import_module("ruda_test_run.hooks").after(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def run_hidden() -> None:
    """Runs the user's own `sitecustomize`, which this one comes before. A run inside another has two of ours on its path."""
    spec = PathFinder.find_spec(__name__, [it for it in sys.path if not isdir(join(it, "ruda_test_run"))])
    if spec and spec.loader:
        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


sys.meta_path.insert(0, Watcher())
run_hidden()
