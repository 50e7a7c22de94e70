"""Times Triton's kernels under `ruda-test run` beside Triton's interpreter. The argument is a release build of `ruda-test`."""

import json
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable

TARGET = 10


def times() -> dict[str, float]:
    """The least seconds of each kernel, after a first launch that compiles it."""
    sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../crates/cli/tests/cli/programs"))
    import torch

    import kernels

    # The interpreter cannot tune.
    del kernels.matmul_tiles.configs[:-1]
    x, weight, bias = (torch.randn(shape, requires_grad=True) for shape in ((256, 1000), 1000, 1000))
    a, q = torch.randn(256, 256).half(), torch.randn(2, 256, 64).half()
    launches: dict[str, Callable[[], object]] = {
        "softmax": lambda: kernels.softmax(x, torch.empty_like(x)),
        "layer norm": lambda: kernels.LayerNorm.apply(x, weight, bias, False).backward(x),
        "matmul": lambda: kernels.matmul(a, a),
        "attention": lambda: kernels.attention(q, q, q),
    }
    return {name: min(timeit.repeat(launch, number=1, repeat=8)[1:]) for name, launch in launches.items()}


if sys.argv[1] == "--time":
    print(json.dumps(times()))
else:
    own = [sys.executable, "-W", "ignore", __file__, "--time"]
    ours = json.loads(subprocess.check_output([sys.argv[1], "run", "--", *own]))
    theirs = json.loads(subprocess.check_output(own, env={**os.environ, "TRITON_INTERPRET": "1"}))
    ratios = {name: theirs[name] / ours[name] for name in ours}
    for name, ratio in ratios.items():
        print(f"{name}: {1000 * ours[name]:.1f} ms, {ratio:.0f} times as fast as the interpreter")
    mean = statistics.geometric_mean(ratios.values())
    sys.exit(f"the mean of {mean:.0f} misses {TARGET}" if mean < TARGET else 0)
