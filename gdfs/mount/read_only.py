"""The fast callbacks for a mount with no mod, which let the kernel cache all that it can."""

import errno
import time
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from gdfs.core.errors import os_error
from gdfs.core.names import Parts
from gdfs.mount import libfuse
from gdfs.mount.kernel_cache import KernelCache, lineage
from gdfs.mount.libfuse import Callbacks, Listing, Options, Pointer, as_memory, fill_stat
from gdfs.tree.location import Location
from gdfs.tree.node import Node


class _Paths:
    """The lookup of libfuse's paths in one state of the source. When that changes, make another."""

    def __init__(self, location: Location) -> None:
        self._tree, self._root = location.tree, location.root
        self.listing = lru_cache(32)(self._listing)
        self._folder = lru_cache(64)(self._find_folder)

    def find(self, path: bytes) -> tuple[Node, bool]:
        """Return the node at `path`, and whether it is one of its folder's entries."""
        parent, _, encoded = path.rpartition(b"/")
        if not encoded:
            return self._root, True
        folder, parts, entries = self._folder(parent)
        name = encoded.decode("utf-8", "surrogateescape")
        if (entry := entries.get(name)) and not self._tree.closed:
            return entry, True
        if node := self._tree.child(self._root, folder, parts, name):
            return node, bool(entry)
        raise os_error(errno.ENOENT, "")

    def _find_folder(self, path: bytes) -> tuple[Node, Parts, Mapping[str, Node]]:
        folder, _ = self.find(path)
        return folder, libfuse.to_parts(path), folder.entries()

    def _listing(self, path: bytes) -> tuple[Listing, int]:
        """Return `.`, `..`, the entries and the views, with the index at which the views start."""
        folder, parts, entries = self._folder(path.rstrip(b"/"))
        return libfuse.to_listing(folder, self._tree.listing(self._root, folder, parts)), 2 + len(entries)


class ReadOnly:
    """The callbacks on libfuse 3, where the kernel caches until told otherwise, and opens files unasked."""

    on_release = None

    def __init__(self, location: Location) -> None:
        self._location, self._paths = location, _Paths(location)
        self.options: Options = dict.fromkeys(["attr_timeout", "entry_timeout"], str(libfuse.FOREVER))

    def callbacks(self) -> Callbacks:
        callbacks = {name: getattr(self, name) for name in ("getattr", "open", "read", "readdir", "statfs")}
        return callbacks | {"fgetattr": callbacks["getattr"]}

    def start(self, connection: Pointer, config: Pointer) -> None:
        if config:
            self._kernel = KernelCache(lambda path: self._paths.find(path)[0].is_folder)

    def close(self) -> None:
        self._location.source.close()

    def polls(self) -> Iterator[Callable[[], None]]:
        """Yield a look at the source now and then: no notice comes from behind a link, or a network."""
        while True:
            started = time.monotonic()
            yield self._poll
            time.sleep(min(2, 0.5 + 10 * (time.monotonic() - started)))

    def _poll(self) -> None:
        if changed := self._location.refresh():
            self._paths = _Paths(self._location)
        self._outdate(changed)

    def _outdate(self, changed: list[Parts]) -> None:
        self._kernel.repeat()
        self._kernel.outdate(changed)
        self._kernel.wait()

    def read(self, path: bytes, buffer: Pointer, size: int, offset: int, _: Pointer) -> int:
        return self._paths.find(path)[0].data.read_into(as_memory(buffer, size), offset)

    def statfs(self, _: bytes, result: Pointer) -> None:
        libfuse.fill_statfs(result, self._location.source.path)

    def getattr(self, path: bytes, status: Pointer, _: Pointer = None) -> None:
        node, is_entry = self._paths.find(path)
        if path != b"/":
            self._kernel.note(path, node.is_folder, is_entry)
        fill_stat(status.contents, path, node, node.mtime)

    def open(self, path: bytes, info: Pointer) -> int | None:
        return -errno.ENOSYS

    def readdir(self, path: bytes, buffer: Pointer, fill: Pointer, offset: int, *_: Pointer) -> None:
        listing, first_view = self._paths.listing(path)
        if not offset:
            self._kernel.note_listing(path.rstrip(b"/"), listing[2:first_view], listing[first_view:])
        libfuse.fill_listing(buffer, fill, path, listing, offset, with_sizes=True)


class _OnLibfuse2(ReadOnly):
    """The callbacks on libfuse 2, which cannot clear a cache. Names last a second, and opens are checked."""

    _TIMEOUT = 1

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self.options = {"auto_cache": True, **dict.fromkeys(self.options, str(self._TIMEOUT))}
        self._changes: dict[bytes, int] = {}
        self._settled_at = 0.0

    def _outdate(self, changed: list[Parts]) -> None:
        if changed:
            counts = {path: self._changes.get(path, 0) + 1 for path in map(libfuse.to_path, changed)}
            self._changes, self._settled_at = self._changes | counts, time.monotonic() + 1.1 * self._TIMEOUT

    def _generation(self, path: bytes) -> int:
        """Return how often the host file that holds `path` has changed under this mount."""
        changes = self._changes
        return sum(changes.get(above, 0) for above in lineage(path)) if changes else 0

    def getattr(self, path: bytes, status: Pointer, _: Pointer = None) -> None:
        node, is_entry = self._paths.find(path)
        # auto_cache goes by size and mtime, and a changed source can leave both as they were.
        generation = self._generation(path) if is_entry else sum(self._changes.values())
        fill_stat(status.contents, path, node, node.mtime + generation)

    def open(self, path: bytes, info: Pointer) -> None:
        if generation := self._generation(path):
            time.sleep(max(0, self._settled_at - time.monotonic()))  # until the old size is forgotten
            info.contents.fh = generation

    def read(self, path: bytes, buffer: Pointer, size: int, offset: int, info: Pointer) -> int:
        if self._changes and info.contents.fh != self._generation(path):
            raise os_error(errno.ESTALE, "")
        return super().read(path, buffer, size, offset, info)

    def readdir(self, path: bytes, buffer: Pointer, fill: Pointer, offset: int, *_: Pointer) -> None:
        libfuse.fill_listing(buffer, fill, path, self._paths.listing(path)[0], offset, with_sizes=False)


def read_only(location: Location) -> ReadOnly:
    return ReadOnly(location) if libfuse.IS_LIBFUSE_3 else _OnLibfuse2(location)
