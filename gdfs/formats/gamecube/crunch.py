"""Calling crunch64, which stops all other threads while it works.

It panics aloud on a stream that is not sound, so only `crunch_apart` may be given one.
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

Action = Literal["compress", "decompress"]


def crunch(codec: str, action: Action, data: bytes, unpacked_size: int) -> bytes:
    if done := crunch_apart(codec, action, data, unpacked_size):
        return done
    from crunch64 import yay0, yaz0

    return bytes(getattr({"Yaz0": yaz0, "Yay0": yay0}[codec], action)(data))


def crunch_apart(codec: str, action: Action, data: bytes, unpacked_size: int) -> bytes | None:
    """A long job gets a process of its own, so that a mount goes on. None if it gets none, or fails."""
    if unpacked_size > MAX_IN_PROCESS and sys.executable and not getattr(sys, "frozen", False):
        import subprocess

        command = [sys.executable, "-I", "-c", _HELPER, f"crunch64.{codec.lower()}", action, *sys.path]
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.run(command, input=data, capture_output=True, check=True).stdout
    return None
