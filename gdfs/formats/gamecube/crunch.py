"""Calling crunch64, which stops all other threads while it works.

It panics aloud on a stream that is not sound, so give it none.
"""

import sys
from contextlib import suppress
from typing import Literal

from gdfs.core.limits import MIB

MAX_IN_PROCESS = 4 * MIB  # some 50 ms of work

_HELPER = """
import importlib, sys
module, action, *sys.path[:] = sys.argv[1:]
sys.stdout.buffer.write(getattr(importlib.import_module(module), action)(sys.stdin.buffer.read()))
"""


def crunch(codec: str, action: Literal["compress", "decompress"], data: bytes, unpacked_size: int) -> bytes:
    """A long job gets a process of its own, if we have a Python to run, so that a mount goes on."""
    if unpacked_size > MAX_IN_PROCESS and sys.executable and not getattr(sys, "frozen", False):
        import subprocess

        command = [sys.executable, "-I", "-c", _HELPER, f"crunch64.{codec.lower()}", action, *sys.path]
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.run(command, input=data, capture_output=True, check=True).stdout
    from crunch64 import yay0, yaz0

    return bytes(getattr({"Yaz0": yaz0, "Yay0": yay0}[codec], action)(data))
