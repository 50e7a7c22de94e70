"""Times cubek-reduce's own tests on the simulator and on wgpu, and fails if the simulator is slower.

Usage: python3 suite.py <a copy of cubek-reduce, under a ruda-test.toml that allows its findings>

Both sides are in the test profile. With no other runtime turned on, cubek's tests use wgpu.
"""

import os
import re
import statistics
import subprocess
import sys

TURNS = 3


def seconds(subcommand, features):
    """What the test harness says that the suite took, and how many tests it ran."""
    command = ["cargo", subcommand, "--test", "lib", "--features", features]
    environment = dict(os.environ, MESA_SHADER_CACHE_DISABLE="true", RUDA_TEST_POLICY="correct")
    run = subprocess.run(command, cwd=sys.argv[1], env=environment, capture_output=True, text=True)
    result = re.search(r"test result: .* (\d+) passed; (\d+) failed; .* finished in ([\d.]+)s", run.stdout)
    if not result:
        sys.exit(run.stdout + run.stderr)
    return float(result[3]), int(result[1]) + int(result[2])


turns = [(seconds("ruda-test", "cpu-reference,cubecl/cuda"), seconds("test", "cpu-reference")) for _ in range(TURNS)]
(simulated, tests), (real, _) = turns[-1]
ratio = statistics.median(ours[0] / theirs[0] for ours, theirs in turns)
print(f"{tests} tests: {simulated} s on sim:nvidia, {real} s on wgpu; median ratio {ratio:.2f} (target: at most 1)")
sys.exit(ratio > 1)
