"""A file that is open. All who opened one name share it, as on any disk."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import GdfsError, PackError
from gdfs.core.names import RAW, Parts
from gdfs.edit.snapshot import Snapshot
from gdfs.fs.namespace import Namespace, worth_keeping
from gdfs.game import Game
from gdfs.mod.files import Draft, ModFile
from gdfs.mod.folder import NO_ROOM
from gdfs.tree.node import Leaf, Node


class OpenFile:
    """A file that shows the tree's node until it is written to, then its draft, then what was saved."""

    def __init__(self, game: Game, names: Namespace, path: Parts, snapshot: Snapshot, node: Node) -> None:
        self._game, self._names, self.path = game, names, path
        self.lock = threading.RLock()  # held for the whole of a write or a save
        self.users = self.writers = 0
        self.draft: Draft | None = None  # made on the first change
        self.failure: OSError | None = None  # of a write, which leaves the draft unfit to save
        self.refusal: Exception | None = None  # it shows bytes that were not saved, until its writers go
        self.is_orphan = False  # it goes on showing its version, whatever becomes of its name
        self._has_new_data = self._is_rewritten = False
        self._following = threading.Lock()
        self._snapshot = snapshot  # which keeps the files that it reads
        self._node = node  # what it shows while it has no draft
        self._basis = node  # what the tree had when we last looked
        self._drafted: Node | None = None  # the draft's size and time
        self._held: object = None

    def as_node(self) -> Node:
        """Return a node with the file's size and time, without waiting for a save that is under way."""
        self.follow()
        return self._drafted or self._node

    def content(self) -> Blob:
        self.follow()
        return self.draft.as_file().data if self.draft else self._node.data

    def read_into(self, buffer: memoryview, offset: int) -> int:
        if self.draft:
            with self.lock:
                if self.draft:
                    return self.draft.read_into(buffer, offset)
        self.follow()
        return self._node.data.read_into(buffer, offset)

    def follow(self) -> None:
        """Take in a change that came another way, such as a revert, unless one is under way here."""
        if self._snapshot is self._game.snapshot:
            return
        with self._following:
            if not (self.draft or self.refusal or self.is_orphan):
                snapshot = self._game.snapshot
                node = self._names.find(snapshot, self.path)
                if node and not node.is_folder and (not self.writers or self._differs(node)):
                    self._show(snapshot, node)
                elif node:
                    self._snapshot = snapshot

    def _differs(self, node: Node) -> bool:
        with suppress(OSError):
            return node is not self._basis and not node.data.has_same_bytes(self._basis.data)
        return True

    def _show(self, snapshot: Snapshot, node: Node) -> None:
        self._node, self._basis, self._held, self._snapshot = node, node, None, snapshot

    def show_the_tree(self) -> None:
        """Go back to showing the tree's node, in place of what was written."""
        snapshot = self._game.snapshot
        node = None if self.is_orphan else self._names.find(snapshot, self.path)
        if node and not node.is_folder:
            with self._following:
                self._show(snapshot, node)
                self.drop_draft()
                self.failure = self.refusal = None

    def drop_draft(self) -> None:
        draft, self.draft, self._has_new_data, self._is_rewritten = self.draft, None, False, False
        self._drafted = None
        if draft:
            draft.discard()

    # Writing

    @property
    def is_only_truncated(self) -> bool:
        return bool(self.draft) and not (self._has_new_data or self.failure)

    def is_unsettled(self) -> bool:
        """Return whether it may show something else once its writers have gone."""
        if self.is_orphan or self.draft or self.refusal:
            return not self.is_orphan
        node, basis = self._node, self._basis
        if node is basis:
            return False
        return basis.is_folder or basis.is_costly or node.data.identity != basis.data.identity

    def write(self, offset: int | None, data: memoryview) -> None:
        """Write to the draft at `offset`, or with None at its end."""
        with self._changing(None) as draft:
            self._has_new_data = True
            if self.failure and self.failure.errno in NO_ROOM:
                raise self.failure
            draft.write(draft.status().st_size if offset is None else offset, data)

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
                        data = EMPTY if size_to_keep == 0 else self._node.data
                        kept = data.slice(0, min(size_to_keep, data.size)) if size_to_keep else data
                        self.draft = Draft(self._game.last_mod.disk, kept)
                yield self.draft
            except OSError as error:
                self.failure = error
                worth_keeping(self.draft, error)
                raise
            finally:
                if self.draft:
                    status = self.draft.status()
                    self._drafted = Leaf(self.path[-1], status.st_mtime_ns, Blob.zeros(status.st_size))

    def save(self) -> None:
        """Store the draft in the mod, or record why that failed and raise. The caller holds `lock`."""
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
                self._names.store(self.path, file)
                self._settle(file, held)
        except (GdfsError, OSError) as error:
            kept = worth_keeping(self.draft, error)
            self.refusal = error
            if kept:
                self._node, self._held = Leaf(self.path[-1], kept.mtime, kept.data), kept.hold()
            self._names.refuse(self.path, error, kept)
            self.drop_draft()
            raise

    def sync(self) -> None:
        """Wait until what has been saved is on the disk."""
        with self._game.lock:
            self._game.last_mod.sync()

    def _check_basis(self) -> None:
        """Raise if saving would undo another save, which changed the file since the draft copied it."""
        node = self._names.find(self._game.catch_up(), self.path)
        if node and (RAW in self.path or not self._is_rewritten) and self._differs(node):
            raise PackError(
                f"{'/'.join(self.path)}: another save changed it while it was open; open it again"
            )

    def _settle(self, saved: ModFile, held: object) -> None:
        """Show the saved bytes, for the writers to go on from, although the tree may show them repacked."""
        snapshot = self._game.snapshot
        node = self._names.find(snapshot, self.path)
        with self._following:
            self._node = Leaf(self.path[-1], saved.mtime, saved.data)
            self._basis = node or self._node
            self._held, self._snapshot, self.refusal = held, snapshot, None
            self.drop_draft()
