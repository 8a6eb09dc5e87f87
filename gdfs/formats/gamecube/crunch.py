"""Calling crunch64, which panics aloud on bad input, and stops all other threads while it works."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Literal

from gdfs.core.limits import MIB

MAX_IN_PROCESS = 4 * MIB  # some 50 ms of work

_HELPER = """
import importlib, sys
module, action, *sys.path[:] = sys.argv[1:]
sys.stdout.buffer.write(getattr(importlib.import_module(module), action)(sys.stdin.buffer.read()))
"""
_stderr_lock = threading.Lock()


def crunch(
    codec: str, action: Literal["compress", "decompress"], data: bytes, unpacked_size: int
) -> bytes | None:
    """None if it fails. A long job gets a process of its own, so that a mount goes on answering."""
    module = f"crunch64.{codec.lower()}"
    if unpacked_size > MAX_IN_PROCESS:
        import subprocess

        command = [sys.executable, "-I", "-c", _HELPER, module, action, *sys.path]
        helper = subprocess.run(command, input=data, capture_output=True)
        return None if helper.returncode else helper.stdout
    function = getattr(import_module(module), action)
    try:
        with _silenced_stderr():
            return bytes(function(data))
    except (KeyboardInterrupt, MemoryError):
        raise
    except BaseException:  # a Rust panic is no Exception
        return None


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    with _stderr_lock, open(os.devnull, "wb") as nowhere:
        original = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
