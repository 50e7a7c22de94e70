"""What `ruda-test run` adds to Python: a driver for Triton, and a plugin for pytest. None of it is for users to import."""

from __future__ import annotations

import json
import os

# The second line of a process's orders is the directory where it leaves notes for the account.
ORDERS = os.environ.get("CARGO_RUDA_TEST_ORDERS", "").split("\n")


def note_path(file: str) -> str:
    return os.path.join(ORDERS[1], file)


def note(file: str, value: object) -> None:
    """Adds a line of JSON to one of those notes."""
    with open(note_path(file), "a", encoding="ascii") as notes:
        notes.write(json.dumps(value) + "\n")
