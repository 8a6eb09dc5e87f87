"""The choice between fusepy and mfusepy, and of the library under it. No other module makes it."""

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
    "mfusepy": "install libfuse 3 (Debian, Ubuntu: `sudo apt install fuse3`; Fedora: fuse3)",
    "fusepy": "install libfuse 2 (Debian, Ubuntu: `sudo apt install fuse3 libfuse2`; Fedora: fuse-libs)",
}
_ELSEWHERE = {
    "win32": "WinFsp was not found; install it from https://winfsp.dev/rel/ (only mounting needs it)",
    "darwin": "no FUSE was found; install macFUSE or FUSE-T (gdfs is untested on macOS)",
}


class Binding(NamedTuple):
    name: str
    major: int
    module: Any

    @property
    def library(self) -> Any:
        return self.module._libfuse  # the one private name that we use, and why setup.cfg limits versions

    def __str__(self) -> str:
        if sys.platform == "win32":
            return f"{self.name} on WinFsp, experimental"
        return f"{self.name} on libfuse {self.major}{'' if sys.platform == 'linux' else ', untested'}"


@cache
def load() -> Binding:
    """Return the best binding that works here. GDFS_BINDING and FUSE_LIBRARY_PATH override the choice."""
    wanted = "fusepy" if sys.platform == "win32" else os.environ.get("GDFS_BINDING")
    if wanted and wanted not in _CANDIDATES:
        raise GdfsError(f"GDFS_BINDING is {wanted}, and must be fusepy or mfusepy")
    for name in [wanted] if wanted else _CANDIDATES:
        if binding := _try(name):
            return binding
    advice = _ADVICE[wanted] if wanted else ", or ".join(_ADVICE.values())
    raise GdfsError(_ELSEWHERE.get(sys.platform, f"libfuse was not found; {advice}"))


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
    else:  # both speak libfuse 2 there, and on macOS only mfusepy finds FUSE-T
        major = 2
    try:
        return Binding(name, major, import_module(_MODULES[name]))
    except (OSError, AttributeError):  # the second, for a library of another version
        return None


def _major_of(library: str) -> int | None:
    try:
        return int(str(ctypes.CDLL(library).fuse_version())[0])
    except (OSError, AttributeError):
        return None
