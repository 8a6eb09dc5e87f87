"""The read-only mount, and its two ways to let the kernel cache without ever serving what is stale."""

import errno
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from gdfs.core.errors import os_error
from gdfs.mount.adapter import (
    FOREVER,
    IS_LIBFUSE_3,
    ROOT_NODE,
    Callbacks,
    KernelCache,
    Options,
    Pointer,
    as_memory,
    fill_names,
    fill_stat,
    fill_statfs,
    fill_with_attributes,
    to_bytes,
)
from gdfs.mount.paths import Paths
from gdfs.tree.location import Location


class ReadOnly(ABC):
    options: Options
    sees_requests = False

    def __init__(self, location: Location) -> None:
        self._location = location
        self._paths = Paths(location.tree, location.root)

    def callbacks(self) -> Callbacks:
        callbacks = {name: getattr(self, name) for name in ("getattr", "open", "read", "readdir", "statfs")}
        return callbacks | {"fgetattr": callbacks["getattr"]}

    def start(self, config: Pointer) -> None:  # noqa: B027
        """Called once the mount is up."""

    def close(self) -> None:
        self._location.source.close()

    def polls(self) -> Iterator[Callable[[], None]]:
        """The system tells of no change behind a link, or on a network, so this asks."""
        took = 0.0
        while True:
            time.sleep(min(2, 0.5 + 10 * took))
            started = time.monotonic()
            yield self.poll
            took = time.monotonic() - started

    def poll(self) -> None:
        """Look for changes to the source."""
        changed = [b"".join(b"/" + to_bytes(name) for name in path) for path in self._location.refresh()]
        if changed:
            self._renew()
        self._outdate(changed)

    def _renew(self) -> None:
        self._paths = Paths(self._location.tree, self._location.root)

    @abstractmethod
    def _outdate(self, changed: list[bytes]) -> None:
        """Deal with what the kernel knows of these paths and all under them. The root's is empty."""

    def read(self, path: bytes, buffer: Pointer, size: int, offset: int, _: Pointer) -> int:
        return self._paths.find(path).data.read_into(as_memory(buffer, size), offset)

    def statfs(self, _: bytes, result: Pointer) -> None:
        source = self._location.source
        fill_statfs(result, str(source.path.parent if source.is_file else source.path))

    def readdir(self, path: bytes, buffer: Pointer, fill: Pointer, offset: int, *_: Pointer) -> None:
        fill_names(buffer, fill, path, self._paths.listing(path), offset)


class Revalidating(ReadOnly):
    """libfuse 2 cannot make the kernel forget. So names last a second, and auto_cache checks each open."""

    _TIMEOUT = 1

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self.options = {
            "auto_cache": True,
            "attr_timeout": str(self._TIMEOUT),
            "entry_timeout": str(self._TIMEOUT),
        }
        self._changes: dict[bytes, int] = {}
        self._settled_at = 0.0

    def _outdate(self, changed: list[bytes]) -> None:
        if changed:
            self._changes = self._changes | {path: self._changes.get(path, 0) + 1 for path in changed}
            self._settled_at = time.monotonic() + 1.1 * self._TIMEOUT

    def _generation(self, path: bytes) -> int:
        """How often its host file has changed under this mount."""
        changes = self._changes
        return sum(changes.get(above, 0) for above in _lineage(path)) if changes else 0

    def getattr(self, path: bytes, status: Pointer, _: Pointer = None) -> None:
        node = self._paths.find(path)
        # auto_cache goes by size and mtime, and a changed source can leave both as they were.
        fill_stat(status.contents, path, node, node.mtime + self._generation(path))

    def open(self, path: bytes, info: Pointer) -> None:
        if generation := self._generation(path):
            time.sleep(max(0, self._settled_at - time.monotonic()))  # until the old size is forgotten
            info.contents.fh = generation

    def read(self, path: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        if self._changes and info.contents.fh != self._generation(path):
            raise os_error(errno.ESTALE, "")
        return super().read(path, buffer, size, offset, info)


class Invalidating(ReadOnly):
    """On libfuse 3 the kernel keeps all that it is told, and does not even ask to open a file.

    So we remember what it was told, to take it back when the source changes.
    """

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self.options = {"attr_timeout": str(FOREVER), "entry_timeout": str(FOREVER)}
        self._listed: dict[bytes, bytes] = {}  # a folder, and its names joined by slashes to save memory
        self._looked_up: set[bytes] = set()
        self._folders: set[bytes] = set()
        self._were_folders: set[bytes] = set()
        self._to_repeat: list[bytes] = []

    def start(self, config: Pointer) -> None:
        self._kernel = KernelCache()
        self._is_direct = config.contents.direct_io  # which is set for each open

    def _renew(self) -> None:
        self._were_folders = set(self._folders)  # before any answer from the new state is added to it
        super()._renew()

    def getattr(self, path: bytes, status: Pointer, _: Pointer = None) -> None:
        node = self._paths.find(path)
        self._looked_up.add(path)
        if node.is_folder:
            self._folders.add(path)
        fill_stat(status.contents, path, node, node.mtime)

    def open(self, path: bytes, info: Pointer) -> int:
        return 0 if self._is_direct else -errno.ENOSYS

    def readdir(self, path: bytes, buffer: Pointer, fill: Pointer, offset: int, *_: Pointer) -> None:
        if not offset:
            prefix, listing = path.rstrip(b"/") + b"/", self._paths.listing(path)[2:]
            names = b"/".join([name for name, _ in listing])
            if (earlier := self._listed.get(prefix, names)) != names:
                self._looked_up.update(prefix + name for name in earlier.split(b"/") if name)
            self._listed[prefix] = names
            self._folders.update([prefix + name for name, node in listing if node.is_folder])
        fill_with_attributes(buffer, fill, path, self._paths.listing(path), offset)

    def _outdate(self, changed: list[bytes]) -> None:
        # Twice, because an answer from the old state may still have been on its way the first time.
        tops, self._to_repeat = {*changed, *self._to_repeat}, changed
        if not tops:
            return
        for top in tops:
            self._kernel.forget_content(top.rpartition(b"/")[0] or b"/")
        other_kinds = set()
        for path in self._told_of(tops):
            self._kernel.forget_content(path)
            try:
                is_folder = self._paths.find(path).is_folder
            except OSError:
                continue
            if is_folder != (path in self._were_folders):
                other_kinds.add(path)
                if not is_folder:
                    self._folders.discard(path)
        for name in {path.split(b"/")[1] for path in other_kinds}:  # libfuse lets us name no deeper one
            self._kernel.forget_name(ROOT_NODE, name)

    def _told_of(self, tops: set[bytes]) -> list[bytes]:
        paths = set(self._looked_up)
        folders_above = {top.rpartition(b"/")[0] + b"/" for top in tops}
        for prefix, names in list(self._listed.items()):
            if names and (prefix in folders_above or not tops.isdisjoint(_lineage(prefix[:-1]))):
                paths.update(prefix + name for name in names.split(b"/"))
        return sorted(path for path in paths if not tops.isdisjoint(_lineage(path)))


def _lineage(path: bytes) -> Iterator[bytes]:
    """`path` and each folder above it, down to the root's empty path."""
    while path:
        yield path
        path = path.rpartition(b"/")[0]
    yield b""


def read_only(location: Location) -> ReadOnly:
    return Invalidating(location) if IS_LIBFUSE_3 else Revalidating(location)
