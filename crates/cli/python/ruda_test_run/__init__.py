"""What `ruda-test run` adds to Python: a driver for Triton, and a plugin for pytest. None of it is for users to import."""

from __future__ import annotations

# These are bound now, since a test may put mocks in their place.
from json import dumps
from os import O_APPEND, O_CREAT, O_RDWR, environ, write
from os import open as open_descriptor

# The second line of a process's orders is the directory where it leaves notes for the account.
DIRECTORY = [*environ.get("CARGO_RUDA_TEST_ORDERS", "").split("\n"), ""][1]


class Notes:
    """One of those files, with a line of JSON for each note. A tool such as tox may pass the path on without the orders."""

    def __init__(self, file: str) -> None:
        self.descriptor = open_descriptor(f"{DIRECTORY}/{file}" if DIRECTORY else "/dev/null", O_RDWR | O_APPEND | O_CREAT, 0o600)

    def add(self, value: object) -> None:
        write(self.descriptor, dumps(value).encode() + b"\n")


class Running:
    """The test that pytest is in. Its variable in the environment says so too, but a test may clear that."""

    test: str | None = None
