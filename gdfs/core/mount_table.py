"""Linux's table of what is mounted where."""

import os
import re
from pathlib import Path

_TABLE = Path("/proc/self/mounts")


def mounts() -> dict[str, str] | None:
    """Return the type of the filesystem at each mount point, or None on a system with no such table."""
    try:
        lines = _TABLE.read_bytes().split(b"\n")
    except OSError:
        return None
    rows = (line.split(b" ") for line in lines if line)
    return {_unescaped(point): os.fsdecode(kind) for _, point, kind, *_ in rows}


def _unescaped(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), field))
