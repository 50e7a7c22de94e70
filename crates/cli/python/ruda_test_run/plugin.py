"""Fails the test of pytest's that made a faulty launch, and tells the account how each test ended. `pytest.rs` is the other end."""

from __future__ import annotations

from collections.abc import Generator
from json import loads
from os import fstat, pread
from typing import Any

import pytest

from . import Notes, Running


class Plugin:
    def __init__(self) -> None:
        self.tests, self.faults, self.read_bytes = Notes("tests"), Notes("faults").descriptor, 0

    def new_faults(self, test: str) -> str:
        """The first message that simulators have left on each of a test's faults, since the last call."""
        # Another test's simulator may be in the middle of the last line.
        *lines, _ = pread(self.faults, fstat(self.faults).st_size - self.read_bytes, self.read_bytes).split(b"\n")
        self.read_bytes += sum(map(len, lines)) + len(lines)
        messages: dict[str, str] = {}
        for own, key, message in map(loads, lines):
            if own == test:
                messages.setdefault(key, message)
        return "\n".join(messages.values())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        Running.test = item.nodeid
        self.tests.add([item.nodeid, "began"])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report, faults = (yield).get_result(), self.new_faults(item.nodeid)
        if faults and report.failed and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("ruda-test", faults)
        elif faults:
            report.outcome, report.longrepr = "failed", faults
            # A fault fails the run, so its test cannot pass for one that was expected to fail.
            vars(report).pop("wasxfail", None)
        if report.when == "call" or not report.passed:
            self.tests.add([item.nodeid, report.outcome])
        if report.when == "teardown":
            Running.test = None


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Plugin())
