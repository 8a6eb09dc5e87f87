"""A file that is open. All who opened one name share it, as on any disk."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, PackError
from gdfs.core.names import RAW, Parts
from gdfs.edit.snapshot import Snapshot
from gdfs.fs.namespace import Pending, worth_keeping
from gdfs.game import Game
from gdfs.mod.draft import Draft
from gdfs.mod.files import ModFile
from gdfs.mod.folder import NO_ROOM
from gdfs.tree.node import Leaf, Node


class OpenFile:
    def __init__(self, game: Game, pending: Pending, path: Parts, snapshot: Snapshot, node: Node) -> None:
        self._game, self._pending, self.path = game, pending, path
        self.lock = threading.RLock()  # held for the whole of a write or a save
        self.users = self.writers = 0
        self.draft: Draft | None = None  # made on the first change
        self.failure: OSError | None = None  # of a write, which leaves the draft unfit to save
        self.refusal: Exception | None = None  # it shows bytes that were not saved, until its writers go
        self.is_orphan = False  # it goes on showing its version, whatever becomes of its name
        self._has_new_data = self._is_rewritten = False
        self._following = threading.Lock()
        self._snapshot = snapshot  # which keeps the files that it reads
        self._content = self._basis = node.data  # the second is what the tree had when it last looked
        self._size, self._mtime = self._content.size, node.mtime
        self._held: object = None

    def as_node(self) -> Node:
        """For its size and time, which must not wait for a slow save."""
        self.follow()
        return Leaf(self.path[-1], self._mtime, Blob.zeros(self._size))

    def content(self) -> Blob:
        self.follow()
        return self.draft.as_file().data if self.draft else self._content

    def read_into(self, buffer: memoryview, offset: int) -> int:
        if self.draft:
            with self.lock:
                if self.draft:
                    return self.draft.read_into(buffer, offset)
        self.follow()
        return self._content.read_into(buffer, offset)

    def follow(self) -> None:
        """Take in a change that came another way, such as a revert, unless one is under way here."""
        if self._snapshot is self._game.snapshot:
            return
        with self._following:
            if not (self.draft or self.refusal or self.is_orphan):
                snapshot = self._game.snapshot
                node = self._pending.find(snapshot, self.path)
                if node and not node.is_folder and (not self.writers or self._differs(node)):
                    self._show(snapshot, node)
                elif node:
                    self._snapshot = snapshot

    def _differs(self, node: Node) -> bool:
        with suppress(OSError):
            return not node.data.has_same_bytes(self._basis)
        return True

    def _show(self, snapshot: Snapshot, node: Node) -> None:
        self._content = self._basis = node.data
        self._size, self._mtime, self._held, self._snapshot = node.data.size, node.mtime, None, snapshot

    def show_the_tree(self) -> None:
        """Drop what was written, or saved and shown as it was written."""
        snapshot = self._game.snapshot
        node = None if self.is_orphan else self._pending.find(snapshot, self.path)
        if node and not node.is_folder:
            with self._following:
                self._show(snapshot, node)
                self.drop_draft()
                self.failure = self.refusal = None

    def drop_draft(self) -> None:
        draft, self.draft, self._has_new_data, self._is_rewritten = self.draft, None, False, False
        if draft:
            draft.discard()

    # Writing

    @property
    def is_only_truncated(self) -> bool:
        return bool(self.draft) and not (self._has_new_data or self.failure)

    def is_unsettled(self) -> bool:
        """Whether it will show something else once its writers have gone."""
        node = self._pending.find(self._game.snapshot, self.path)
        is_repacked = node and (node.is_folder or self._content.identity != self._basis.identity)
        return bool(self.draft or self.refusal or is_repacked)

    def write(self, offset: int, data: memoryview) -> None:
        with self._changing(None) as draft:
            self._has_new_data = True
            if self.failure and self.failure.errno in NO_ROOM:
                raise self.failure
            draft.write(offset, data)

    def truncate(self, size: int) -> None:
        with self._changing(size) as draft:
            draft.truncate(size)
            if not size:
                self._has_new_data, self._is_rewritten, self.failure = False, True, None

    @contextmanager
    def _changing(self, size_to_keep: int | None) -> Iterator[Draft]:
        with self.lock:
            self.follow()
            try:
                with self._following:
                    if not self.draft:
                        kept = (
                            self._content.size
                            if size_to_keep is None
                            else min(size_to_keep, self._content.size)
                        )
                        self.draft = Draft(self._game.last_mod.disk, self._content.slice(0, kept))
                yield self.draft
            except OSError as error:
                self.failure = error
                worth_keeping(self.draft, error)
                raise
            finally:
                if self.draft:
                    status = self.draft.status()
                    self._size, self._mtime = status.st_size, status.st_mtime_ns

    def save(self) -> None:
        """Hold its lock. A failure is recorded, and raised."""
        if self.is_orphan or not (self.draft or self.failure or self.refusal):
            return
        if not self.draft and self.refusal:  # the first error may have gone to a child that ignored it
            raise self.refusal
        try:
            if self.failure:
                raise self.failure
            assert self.draft
            file = self.draft.finished()
            held = file.hold()
            with self._game.lock:
                self._check_basis()
                self._pending.store(self.path, file)
                self._settle(file, held)
        except (GdfsError, OSError) as error:
            kept = worth_keeping(self.draft, error)
            self.refusal = error
            if kept:
                self._content, self._held = kept.data, kept.hold()
            self._pending.refuse(self.path, error, kept)
            self.drop_draft()
            raise

    def sync(self) -> None:
        self.save()
        self._game.last_mod.disk.sync_folders(self.path)

    def _check_basis(self) -> None:
        """Bytes that were copied before another save would undo that save, and so would a whole container."""
        node = self._pending.find(self._game.catch_up(), self.path)
        if node and (RAW in self.path or not self._is_rewritten) and self._differs(node):
            raise PackError(
                f"{'/'.join(self.path)}: another save changed it while it was open; open it again"
            )

    def _settle(self, saved: ModFile, held: object) -> None:
        """Its writers go on from their own bytes, although the tree may show them repacked."""
        snapshot = self._game.snapshot
        node = self._pending.find(snapshot, self.path)
        with self._following:
            self._content, self._basis = saved.data, node.data if node else saved.data
            self._held, self._snapshot, self.refusal = held, snapshot, None
            self.drop_draft()
