"""Fails the test of pytest's that made a faulty launch, and tells the account how each test ended. `pytest.rs` is the other end."""

from __future__ import annotations

import json
from collections.abc import Generator
from typing import Any

import pytest

from . import ORDERS, note, note_path

read_bytes = 0


def new_faults(test: str) -> list[str]:
    """The messages that simulators have left for a test since the last call, one for each fault."""
    global read_bytes
    with open(note_path("faults"), "ab+") as faults:
        faults.seek(read_bytes)
        # Another test's simulator may be in the middle of a line.
        lines = [line for line in faults if line.endswith(b"\n")]
    read_bytes += sum(map(len, lines))
    return list({key: text for own, key, text in map(json.loads, reversed(lines)) if own == test}.values())[::-1]


class Plugin:
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        note("tests", [item.nodeid, "began"])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        faults = "\n".join(new_faults(item.nodeid))
        if faults and report.failed and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("ruda-test", faults)
        elif faults:
            report.outcome, report.longrepr = "failed", faults
            # A fault fails the run, so its test cannot pass for one that was expected to fail.
            vars(report).pop("wasxfail", None)
        if report.when == "call" or not report.passed:
            note("tests", [item.nodeid, report.outcome])


def pytest_configure(config: pytest.Config) -> None:
    # A tool such as tox may pass the path on without the orders.
    if len(ORDERS) > 1:
        config.pluginmanager.register(Plugin())
