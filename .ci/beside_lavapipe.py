"""Runs a package's tests on the simulator and on lavapipe, and compares them.

It fails if a test ends differently, if the simulator has a finding or leaves out a dispatch, or if
the simulator is slower.

Usage: python3 beside_lavapipe.py <package's directory> [cargo test's options]
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass


@dataclass
class Run:
    endings: list[tuple[str, str]]
    seconds: float
    output: str


def run(subcommand: str) -> Run:
    """The seconds are the sum of what the harnesses report, so they leave out the build."""
    output = subprocess.run(
        ["cargo", subcommand, "--tests", "--no-fail-fast", *sys.argv[2:]],
        cwd=sys.argv[1],
        env=dict(os.environ, MESA_SHADER_CACHE_DISABLE="true"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout
    endings = re.findall(r"^test (.+) \.\.\. (ok|FAILED|ignored)", output, re.MULTILINE)
    if not endings:
        sys.exit(output)
    seconds = re.findall(r"^test result: .* finished in ([\d.]+)s", output, re.MULTILINE)
    return Run(sorted(endings), sum(map(float, seconds)), output)


def main() -> None:
    ours, theirs = run("ruda-test"), run("test")
    account = ours.output[ours.output.index("ruda-test: checked") :]
    ratio = ours.seconds / theirs.seconds
    failed = [name for name, ending in theirs.endings if ending == "FAILED"]
    print(account.rstrip())
    print(f"{len(ours.endings)} tests, of which these fail on lavapipe: {failed}")
    print(f"{ours.seconds:.1f} s, and {theirs.seconds:.1f} s on lavapipe", end="")
    print(f"; ratio {ratio:.2f} (target: at most 1)")
    if ours.endings != theirs.endings:
        sys.exit(f"these end differently: {sorted(set(ours.endings) ^ set(theirs.endings))}")
    if re.search(r"^(FAILED|refused|not simulated|skipped): ", account, re.MULTILINE):
        sys.exit("not every dispatch ran and passed")
    sys.exit(ratio > 1)


main()
