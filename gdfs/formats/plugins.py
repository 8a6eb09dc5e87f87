"""The formats of other packages, which are found through the entry points `gdfs.formats`."""

from __future__ import annotations

import os
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gdfs.core.errors import GdfsWarning
from gdfs.formats.base import Format

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "gdfs.formats"

_loading = threading.RLock()


class _Origin(NamedTuple):
    package: str  # as pip names it
    code: str  # its version, and a hash of its source when it was imported


_origins: dict[str, _Origin] = {}  # of the plug-ins that are loaded, by their top modules


class Plugin:
    """One entry point. Its name may end in magics, as `pak.50414b00` does, to be imported for those alone."""

    def __init__(self, entry: EntryPoint, package: str, version: str) -> None:
        self._entry, self.package, self.version = entry, package, version
        magics = re.findall(r"\.([0-9a-fA-F]{8})(?=\.|$)", entry.name)
        self.magic = tuple(map(bytes.fromhex, magics))
        self.failure: str | None = None  # why it could not be loaded
        self._kind: type[Format] | None = None

    def __str__(self) -> str:
        return f"{self._entry.name} ({self.package} {self.version})"

    def load(self) -> type[Format] | None:
        """Return the format, or None if it cannot be loaded. The first failure is a warning."""
        if not (self._kind or self.failure):
            with _loading:
                if not (self._kind or self.failure):
                    self._import()
        return self._kind

    def _import(self) -> None:
        try:
            kind = self._entry.load()
            _check(kind, self.magic)
            for module in self._entry.module, kind.__module__:
                if (top := _top_module(module)) not in (*_origins, "gdfs"):
                    _origins[top] = _Origin(self.package, f"{self.version} {_hash_of_source(top)}")
            self._kind = kind
        except (Exception, SystemExit) as error:
            self.failure = f"{type(error).__name__}: {error}"
            _warn(f"the plug-in {self} failed to load, and is skipped: {self.failure}")


@cache
def installed() -> tuple[Plugin, ...]:
    """Return every plug-in, in the order of their packages' names. None is imported."""
    packages: dict[str, list[Plugin]] = {}
    for folder in _metadata_folders():
        from importlib.metadata import Distribution

        try:
            package = Distribution.at(folder)
            name, version = re.sub(r"[-_.]+", "-", package.metadata["Name"]).lower(), package.version
            entries = package.entry_points.select(group=GROUP)
        except Exception as error:
            _warn(f"{folder}: the plug-in's metadata cannot be read, so it is skipped: {error!r}")
        else:
            packages.setdefault(name, [Plugin(entry, name, version) for entry in entries])
    return tuple(plugin for name in sorted(packages) for plugin in packages[name])


def works(package: str) -> bool:
    """Return whether a package is installed, and all of its formats load."""
    loaded = [plugin.load() for plugin in installed() if plugin.package == package]
    return bool(loaded) and all(loaded)


def package_of(kind: type) -> str | None:
    """Return the name of the package that a format comes from, or None if it is no plug-in's."""
    origin = _origins.get(_top_module(kind.__module__))
    return origin.package if origin else None


def code_of(kind: type) -> str | None:
    """Return a text that changes whenever a format's code does, or None if it is no plug-in's."""
    origin = _origins.get(_top_module(kind.__module__))
    return origin.code if origin else None


def _metadata_folders() -> Iterator[str]:
    """Yield those that name our group. Importing importlib.metadata to ask would double a listing's time."""
    for top in dict.fromkeys(sys.path):
        with suppress(OSError):
            for name in os.listdir(top):
                if name.endswith((".dist-info", ".egg-info")):
                    folder = os.path.join(top, name)
                    with suppress(OSError), open(os.path.join(folder, "entry_points.txt"), "rb") as file:
                        if GROUP.encode() in file.read():
                            yield folder


def _check(kind: object, declared: tuple[bytes, ...]) -> None:
    """Raise for the mistakes with which a format would never be used, or would fail on every file."""
    if not (isinstance(kind, type) and issubclass(kind, Format)):
        raise TypeError(f"{kind!r} is no subclass of gdfs.plugin.Format")
    if missing := [*sorted(kind.__abstractmethods__), *(() if hasattr(kind, "label") else ["label"])]:
        raise TypeError(f"{kind.__name__} has no {' or '.join(missing)}")
    if not all(isinstance(magic, bytes) and len(magic) == 4 for magic in kind.magic):
        raise TypeError(f"{kind.__name__}.magic must be a tuple of bytes objects, four bytes each")
    if not kind.magic and kind.sniff is Format.sniff:
        raise TypeError(f"{kind.__name__} has no magic or sniff")
    if declared and set(declared) != set(kind.magic):
        raise TypeError(f"{kind.__name__}.magic is not the magic in the entry point's name")


def _top_module(module: str) -> str:
    return module.partition(".")[0]


def _hash_of_source(top: str) -> str:
    """Return a hash of a package's Python files, which their author edits without raising the version."""
    import hashlib

    module = import_module(top)
    files = [file for folder in getattr(module, "__path__", ()) for file in Path(folder).rglob("*.py")]
    hasher = hashlib.sha256()
    for file in sorted(files) or [Path(module.__file__ or "")]:
        with suppress(OSError):  # such as an editor's dangling link
            hasher.update(file.read_bytes())
    return hasher.hexdigest()


def _warn(line: str) -> None:
    warnings.warn(line, GdfsWarning, stacklevel=2)
