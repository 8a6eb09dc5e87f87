"""A record of what the kernel has cached, by which it is made to forget what has changed.

Only libfuse 3 can make it forget. That is done on threads of our own, because the kernel may make it wait
for a request that itself waits for the one that made the change. The root's path is empty here.
"""

from __future__ import annotations

import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial

from gdfs.core.names import Parts
from gdfs.mount import loop
from gdfs.mount.libfuse import Listing, current_mount, library, to_path

_PATIENCE = 5  # in seconds
_ROOT_NUMBER = 1


class _Folder:
    """The entries of one folder that the kernel knows."""

    __slots__ = ("files", "folders", "listings", "number")

    def __init__(self) -> None:
        self.number = 0  # the kernel's, if we know it
        self.files: set[bytes] = set()
        self.folders: set[bytes] = set()
        self.listings: set[bytes] = set()  # each is many names joined by slashes, to save memory


class KernelCache:
    """The paths that the kernel knows of one mount. It must be made in one of that mount's callbacks."""

    def __init__(self, is_folder: Callable[[bytes], bool]) -> None:
        """`is_folder` says what a path is now, and may raise OSError."""
        self._fuse, self._is_folder = current_mount(), is_folder
        self._session = loop.pointer_from(library.fuse_get_session, self._fuse)
        self._folders: dict[bytes, _Folder] = defaultdict(_Folder)
        self._folders[b""].number = _ROOT_NUMBER
        # Views, `.raw` and all else that is no entry, which any change may alter: a folder, and joined names.
        self._derived: set[tuple[bytes, bytes]] = set()
        self._opened: set[bytes] = set()
        self._recent: set[bytes] = set()
        self._lock = threading.Lock()
        self._for_content, self._for_names = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._last_content: Future[None] | None = None
        self._last_name: Future[None] | None = None

    # What the kernel is told

    def note(self, path: bytes, is_folder: bool, is_entry: bool) -> None:
        parent, _, name = path.rpartition(b"/")
        if not is_entry:
            self._derived.add((parent, name))
        elif is_folder:
            self._folders[parent].folders.add(name)
        else:
            (known := self._folders[parent]).files.add(name)
            known.folders.discard(name)

    def note_listing(self, folder: bytes, entries: Listing, others: Listing) -> None:
        known = self._folders[folder]
        if entries:
            known.listings.add(b"/".join([name for name, _ in entries]))
            known.folders.update([name for name, node in entries if node.is_folder])
        if others:
            self._derived.add((folder, b"/".join([name for name, _ in others])))

    def note_number(self, folder: bytes, number: int) -> None:
        self._folders[folder].number = number

    def note_opening(self, path: bytes) -> bool:
        """Return whether the file was opened since it last changed, so that the kernel may keep its pages."""
        was_opened = path in self._opened
        self._opened.add(path)
        return was_opened

    # Taking it back

    def outdate(self, paths: Sequence[Parts]) -> None:
        """Start making the kernel forget these paths, all under them, and all that is derived."""
        if tops := set(map(to_path, paths)):
            self._queue(partial(self._forget, tops))

    def repeat(self) -> None:
        """Forget the recent changes again, as an answer from the old state may have been on its way.

        The folders above them are forgotten only now, because all that changes in those is the time, and
        each would cost every save a request.
        """
        if self._recent:
            self._queue(self._forget_recent)

    def _queue(self, job: Callable[[], None]) -> None:
        with self._lock:
            self._last_content = self._for_content.submit(job)

    def wait(self, holds_a_folder: bool = False) -> None:
        """Wait until the kernel has forgotten. It forgets no name while a request holds a folder's lock."""
        _await(self._last_content)
        if not holds_a_folder:
            _await(self._last_name)

    def _forget_recent(self) -> None:
        tops, self._recent = self._recent, set()
        self._invalidate(tops, {folder for top in tops for folder in lineage(top)})

    def _forget(self, tops: set[bytes]) -> None:
        self._recent |= tops
        self._invalidate(tops, {top.rpartition(b"/")[0] for top in tops})

    def _invalidate(self, tops: set[bytes], folders: set[bytes]) -> None:
        stale = {path for top in tops for path in self._under(top)}
        for path in stale:
            with suppress(OSError):  # a name that has gone is found out when it is next used
                self._check_kind(path)
        for _ in range(len(self._derived)):
            folder, names = self._derived.pop()
            stale.update(path for name in names.split(b"/") for path in self._under(folder + b"/" + name))
        for path in stale | folders:
            self._opened.discard(path)
            library.fuse_invalidate_path(self._fuse, path or b"/")

    def _under(self, path: bytes) -> Iterator[bytes]:
        """Yield `path`, and each entry under it that the kernel knows."""
        yield path
        if known := self._folders.get(path):
            listed = (name for listing in list(known.listings) for name in listing.split(b"/"))
            for name in known.files.union(known.folders, listed):
                yield from self._under(path + b"/" + name)

    def _check_kind(self, path: bytes) -> None:
        """If a file has become a folder, or a folder a file, make the kernel look its name up again."""
        parent, _, name = path.rpartition(b"/")
        known = self._folders.get(parent)
        if not (name and known and (name in known.files or name in known.folders or known.listings)):
            return
        if (is_folder := self._is_folder(path)) == (name in known.folders):
            return
        self.note(path, is_folder, is_entry=True)
        while not (number := self._folders[parent].number):  # libfuse's own loop tells us no numbers
            parent, _, name = parent.rpartition(b"/")
        arguments = self._session, ctypes.c_uint64(number), name, ctypes.c_size_t(len(name))
        self._last_name = self._for_names.submit(library.fuse_lowlevel_notify_inval_entry, *arguments)


def _await(job: Future[None] | None) -> None:
    if job and not job.done():
        with loop.blocking():
            wait([job], _PATIENCE)


def lineage(path: bytes) -> Iterator[bytes]:
    """Yield `path` and each folder above it, down to the root."""
    while path:
        yield path
        path = path.rpartition(b"/")[0]
    yield b""
