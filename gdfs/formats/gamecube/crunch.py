"""Calls to crunch64, which stops all other threads while it works.

It panics aloud on a stream that is not sound, so only `crunch_apart` may be given one.
"""

from contextlib import suppress
from functools import partial
from typing import Literal

from gdfs.core.limits import MIB

MAX_IN_PROCESS = 4 * MIB  # some 50 ms of work

Action = Literal["compress", "decompress"]


def crunch(codec: str, action: Action, data: bytes, unpacked_size: int) -> bytes:
    return crunch_apart(codec, action, data, unpacked_size) or _call(codec, action, data)


def crunch_apart(codec: str, action: Action, data: bytes, unpacked_size: int) -> bytes | None:
    """Do a long job in a worker, so that a mount goes on. Return None for a short one, or if it fails."""
    if unpacked_size <= MAX_IN_PROCESS:
        return None
    from gdfs.core import workers  # slow to import

    result: bytes | None = None
    with suppress(OSError):  # no process can be started
        [result] = workers.results_of([lambda: partial(_call, codec, action, data)], workers=1)
    return result


def _call(codec: str, action: Action, data: bytes) -> bytes:
    from crunch64 import yay0, yaz0

    return bytes(getattr({"Yaz0": yaz0, "Yay0": yay0}[codec], action)(data))
