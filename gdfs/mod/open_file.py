"""A file that is open in a writable mount. All who opened one name share it, as on any disk."""

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from gdfs.core.blob import Blob
from gdfs.host import Parts
from gdfs.mod.disk import Disk
from gdfs.mod.draft import Draft
from gdfs.nodes import Leaf, Node

_RELEASE_GRACE = 0.05


class OpenFile:
    def __init__(self, disk: Disk, path: Parts, node: Node) -> None:
        self._disk = disk
        self.path = path
        self.lock = threading.RLock()
        self.users = 0
        self.writers = 0
        self.draft: Draft | None = None  # made on the first change
        self._has_new_data = False
        self.failure: OSError | None = None  # of a write, which leaves the draft unfit to save
        self.is_refused = False  # it shows bytes that were not saved, until its writers have gone
        self.is_orphan = False  # its name was removed
        self._basis: Hashable = node.data.identity
        self._saved, self._size, self._mtime = node.data, node.data.size, node.mtime
        self._released = threading.Event()
        self._release_due = 0.0

    def as_node(self) -> Node:
        """For its size and time, which must not wait for a slow save."""
        return Leaf(self.path[-1], self._mtime, Blob.zeros(self._size))

    @property
    def is_only_truncated(self) -> bool:
        return bool(self.draft) and not (self._has_new_data or self.failure)

    def content(self) -> Blob:
        return self.draft.as_file().data if self.draft else self._saved

    def read_into(self, buffer: memoryview, offset: int) -> int:
        with self.lock:
            if self.draft:
                return self.draft.read_into(buffer, offset)
            saved = self._saved
        return saved.read_into(buffer, offset)

    def write(self, offset: int, data: memoryview) -> None:
        with self._changing(self._saved) as draft:
            self._has_new_data = True
            draft.write(offset, data)

    def truncate(self, size: int) -> None:
        with self._changing(self._saved.slice(0, min(size, self._saved.size))) as draft:
            draft.truncate(size)
            if not size:
                self._has_new_data, self.failure = False, None

    @contextmanager
    def _changing(self, start_from: Blob) -> Iterator[Draft]:
        try:
            self.draft = self.draft or Draft(self._disk, start_from)
            yield self.draft
        except OSError as error:
            self.failure = error
            raise
        finally:
            if self.draft:
                status = self.draft.status()
                self._size, self._mtime = status.st_size, status.st_mtime_ns

    def settle(self, content: Blob, mtime: int, shown_as: Node | None = None) -> None:
        """Drop the draft. `shown_as` is what the tree now has under its name."""
        if self.draft:
            self.draft.discard()
        self.draft, self._has_new_data, self.is_refused = None, False, False
        self._saved, self._size, self._mtime = content, content.size, mtime
        self._basis = shown_as and shown_as.data.identity

    def follow(self, node: Node) -> None:
        """Take in a change that came another way, such as a revert, unless one is under way here."""
        if self.lock.acquire(blocking=False):
            try:
                if (
                    not (self.draft or self.is_refused or node.is_folder)
                    and node.data.identity != self._basis
                ):
                    self.settle(node.data, node.mtime, node)
            finally:
                self.lock.release()

    def expect_release(self) -> None:
        self._released.clear()
        self._release_due = time.monotonic() + _RELEASE_GRACE

    def was_released(self) -> None:
        self._released.set()

    def await_release(self) -> None:
        """close() returns before the kernel tells us of it, so the caller's next request can come first."""
        if self._release_due:
            self._released.wait(max(0, self._release_due - time.monotonic()))
            with self.lock:
                pass
