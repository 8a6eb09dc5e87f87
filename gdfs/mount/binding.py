"""The choice between fusepy on libfuse 2 and mfusepy on libfuse 3. No other module makes it."""

import ctypes
import os
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from gdfs.core.errors import GdfsError

# In order of preference, each with its libfuse's major version and that library's names on Linux.
_CANDIDATES = {"mfusepy": (3, ("libfuse3.so.3", "libfuse3.so.4")), "fusepy": (2, ("libfuse.so.2",))}
_MODULES = {"mfusepy": "mfusepy", "fusepy": "fuse"}
_ADVICE = {
    "mfusepy": "install libfuse 3 (Debian, Ubuntu: `sudo apt install fuse3`) and gdfs's `fuse3` extra",
    "fusepy": "install libfuse 2 (Debian, Ubuntu: `sudo apt install fuse3 libfuse2`; Fedora: fuse-libs)",
}


class Binding(NamedTuple):
    name: str
    major: int
    module: Any

    def __str__(self) -> str:
        return f"{self.name} on libfuse {self.major}"


@cache
def load() -> Binding:
    """GDFS_BINDING=fusepy or mfusepy overrides the choice. FUSE_LIBRARY_PATH names the library's file."""
    if sys.platform == "win32":
        raise GdfsError("mounting does not work on Windows; use WSL 2, or the commands that need no mount")
    wanted = os.environ.get("GDFS_BINDING")
    if wanted and wanted not in _CANDIDATES:
        raise GdfsError(f"GDFS_BINDING is {wanted}, and must be fusepy or mfusepy")
    for name in [wanted] if wanted else _CANDIDATES:
        if binding := _try(name):
            return binding
    advice = _ADVICE[wanted] if wanted else ", or ".join(reversed(_ADVICE.values()))
    raise GdfsError(f"libfuse was not found; {advice}")


def _try(name: str) -> Binding | None:
    major, sonames = _CANDIDATES[name]
    if not find_spec(_MODULES[name]):
        return None
    if sys.platform == "linux":  # left to itself, mfusepy would take libfuse 2
        chosen = os.environ.get("FUSE_LIBRARY_PATH")
        library = next((file for file in ([chosen] if chosen else sonames) if _major_of(file) == major), None)
        if not library:
            return None
        os.environ["FUSE_LIBRARY_PATH"] = library
    elif major == 3:
        return None
    try:
        return Binding(name, major, import_module(_MODULES[name]))
    except OSError:
        return None


def _major_of(library: str) -> int | None:
    try:
        return int(str(ctypes.CDLL(library).fuse_version())[0])
    except (OSError, AttributeError):
        return None
