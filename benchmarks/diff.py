"""Diffs two 1 GiB f32 files beside NumPy. The argument is a release build of `ruda-test`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

WRITE = """
import numpy as np
expected = np.random.default_rng(0).random((1 << 14, 1 << 14), np.float32)
np.save("expected.npy", expected)
np.save("got.npy", expected * np.float32(1 + 2e-7))
"""
NUMPY = """
import numpy as np
np.testing.assert_allclose(np.load("got.npy"), np.load("expected.npy"), rtol=1.3e-6, atol=1e-5)
"""


def once(command):
    """Its seconds and its peak resident bytes, which count mapped files too."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss << 10


commands = [[os.path.abspath(sys.argv[1]), "diff", "got.npy", "expected.npy"], [sys.executable, "-c", NUMPY]]
with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    once([sys.executable, "-c", WRITE])
    os.sync()
    runs = zip(*([once(command) for command in commands] for _ in range(5)))
    (seconds, peak), (their_seconds, their_peak) = (map(statistics.median, zip(*each)) for each in runs)

speed, share = their_seconds / seconds, peak / their_peak
print(f"{seconds:.2f} s, NumPy {their_seconds:.2f} s: {speed:.1f}× its speed  [target: at least 5×]")
print(f"{peak >> 20} MiB, NumPy {their_peak >> 20} MiB: {share:.2f} of its memory  [target: at most 0.5]")
sys.exit(speed < 5 or share > 0.5)
