"""The names in a mount. One rule covers how every tool saves: a slot belongs to its name.

Editors save by deleting, creating and renaming, so none of those changes a container's shape. Removing an
entry hides its name, while the container keeps its last content. Creating the name refills the slot. Any
other name is a scratch file. All that stays pending until `gdfs commit`.
"""

import errno
import logging
import os.path
from collections.abc import Iterator
from contextlib import contextmanager

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, cause_of, os_error
from gdfs.core.names import Parts
from gdfs.edit.snapshot import Snapshot
from gdfs.edit.transaction import Transaction
from gdfs.game import Game
from gdfs.jobs.lines import without_repeats
from gdfs.mod.files import Draft, ModFile
from gdfs.mod.folder import NO_ROOM
from gdfs.mod.ledger import Record
from gdfs.mod.state import FOLDER, HIDDEN, RENAMED
from gdfs.overlay.file import has_bytes
from gdfs.tree.lookup import is_slot, lookup
from gdfs.tree.node import File, Folder, Leaf, Node

log = logging.getLogger(__name__)

_MAX_FOLDERS = 256


class Namespace:
    """The game's tree, less the names that are hidden, and with the scratch files and folders."""

    def __init__(self, game: Game) -> None:
        self._game, self._tree = game, game.location.tree
        self._folders: tuple[object, dict[Parts, Node | None]] = None, {}

    def find(self, snapshot: Snapshot, path: Parts) -> Node | None:
        """Return what the mount shows at `path`."""
        state = snapshot.state
        if not self._game.is_writable or not (state.notes or state.scratch):
            return self.packed(snapshot, path)
        if any(state.note(HIDDEN, path[: depth + 1]) for depth in range(len(path))):
            return None
        return self.packed(snapshot, path) or _scratch(snapshot, path)

    def packed(self, snapshot: Snapshot, path: Parts) -> Node | None:
        """Return what the game has at `path`, hidden or not."""
        if not path:
            return snapshot.root
        folder = self.folder(snapshot, path[:-1])
        return folder and self._tree.child(snapshot.root, folder, path[:-1], path[-1])

    def folder(self, snapshot: Snapshot, path: Parts) -> Node | None:
        """Return `packed(snapshot, path)` from a cache, since most requests are in a few folders."""
        stack, known = self._folders
        if stack is not snapshot.stack or len(known) > _MAX_FOLDERS:
            stack, known = self._folders = snapshot.stack, {}
        if path not in known:
            known[path] = self.packed(snapshot, path)
        return known[path]

    def listing(self, snapshot: Snapshot, folder: Node, path: Parts) -> dict[str, Node]:
        shown, state = dict(self._tree.listing(snapshot.root, folder, path)), snapshot.state
        if self._game.is_writable:
            for name in *state.scratch.at(path).children, *state.notes.at(path).children:
                if state.note(HIDDEN, (*path, name)):
                    shown.pop(name, None)
                elif name not in shown and (node := _scratch(snapshot, (*path, name))):
                    shown[name] = node
        return shown

    def is_scratch(self, path: Parts) -> bool:
        """Return whether a file of this name would be no edit, as is an entry's name in another case."""
        root = (snapshot := self._game.snapshot).root
        return not self.packed(snapshot, path) and (not is_slot(root, path) or bool(lookup(root, path)))

    def admit(self, path: Parts) -> None:
        """Refuse to copy a container into its own folder, which is what `cp NEW CONTAINER` does."""
        folder, name = self.folder(self._game.snapshot, path[:-1]), path[-1].lower()
        if not (isinstance(folder, File) and folder.container and folder.has_raw and self.is_scratch(path)):
            return
        own_name, suffix = folder.name.lower(), os.path.splitext(name)[1]
        if name == own_name or (
            suffix and suffix in (folder.container.usual_suffix, os.path.splitext(own_name)[1])
        ):
            whole = "/".join((*path[:-1], names.RAW, folder.name))
            _refuse(path, f"it would change nothing; to replace the container, write {whole}")

    @contextmanager
    def _editing(self) -> Iterator[Transaction]:
        with self._game.edit() as change:
            yield change
        for source, target in change.set_aside:
            log.info("set aside %s, to %s", "/".join(source), self._game.last_mod.disk.path(target))
        for warning in without_repeats(change.warnings):
            log.warning("%s", warning)

    def store(self, path: Parts, file: ModFile) -> None:
        """Save `file` as an edit if `path` is a slot, and otherwise as a scratch file."""
        with self._editing() as change:
            self._store(change, path, file)
        log.info("saved %s (%d bytes)", "/".join(path), file.data.size)

    def _store(self, change: Transaction, path: Parts, file: ModFile) -> None:
        if self.is_scratch(path):
            change.put_scratch(path, file)
        else:
            change.write(path, file)
            change.drop_scratch(path)

    def refuse(self, path: Parts, error: GdfsError | OSError, file: ModFile | None) -> None:
        """Record why a save failed. Its bytes are kept, unless they are what fills the disk."""
        cause = str(error) if isinstance(error, GdfsError) else f"{'/'.join(path)}: {cause_of(error)}"
        try:
            with self._game.edit() as change:
                change.refuse(path, cause, file)
        except (GdfsError, OSError):
            file = None
        where = f"; its bytes are in {self._game.last_mod.disk.path(change.kept[0][1])}" if file else ""
        log.error("refused: %s%s", cause, where)

    def rename(self, old: Parts, new: Parts, content: Blob) -> None:
        self.admit(new)
        draft = None
        try:
            with self._editing() as change:
                snapshot = self._game.snapshot
                renamed, current = snapshot.state.note(RENAMED, old), self.packed(snapshot, new)
                origin = old if self.packed(snapshot, old) else renamed and renamed.origin
                change.forget_pending(new)
                # An editor puts its backup back when a save fails, and that is no edit.
                if not (current and origin == new and has_bytes(current, content)):
                    draft = Draft(self._game.last_mod.disk, content)
                    self._store(change, new, draft.finished())
                if origin and self.is_scratch(new):
                    change.note(Record(RENAMED, new, origin=origin))
                self._remove(change, old)
        except (GdfsError, OSError) as error:
            self.refuse(new, error, worth_keeping(draft, error))
            raise
        finally:
            if draft:
                draft.discard()

    def rename_folder(self, old: Parts, new: Parts) -> None:
        """Rename a scratch folder, and refuse to rename a folder of the game."""
        with self._editing() as change:
            snapshot = self._game.snapshot
            if self.packed(snapshot, old) or self.packed(snapshot, new):
                _refuse(old, "a folder of the game is renamed with `gdfs mv`")
            change.move_pending(old, new)

    def remove(self, path: Parts) -> None:
        with self._editing() as change:
            self._remove(change, path)

    def _remove(self, change: Transaction, path: Parts) -> None:
        change.drop_scratch(path)
        change.forget_pending(path)
        if self.packed(self._game.snapshot, path):
            change.note(Record(HIDDEN, path))

    def restore(self, path: Parts) -> None:
        """Unhide the name of a file that is being created. A container's stays hidden until the save."""
        snapshot = self._game.snapshot
        if (node := self.packed(snapshot, path)) and node.is_folder:
            if not (isinstance(node, File) and node.has_raw):
                _refuse(path, "that name is a folder's, which is removed but still packed")
        elif snapshot.state.notes.at(path):
            with self._editing() as change:
                change.forget_pending(path)

    def make_folder(self, path: Parts) -> None:
        """Make a scratch folder, or bring a removed one back empty, for its entries to be created again."""
        with self._editing() as change:
            node = self.packed(self._game.snapshot, path)
            if node and not node.is_folder:
                _refuse(path, "that name is a file's, which is removed but still packed")
            change.forget_pending(path)
            if node:
                listing = self._tree.listing(self._game.snapshot.root, node, path)
                change.note(*(Record(HIDDEN, (*path, name)) for name in listing))
            else:
                change.note(Record(FOLDER, path))


def worth_keeping(draft: Draft | None, error: Exception) -> ModFile | None:
    """Return the bytes of a save that failed, unless they found no room and would keep the disk full."""
    if draft and isinstance(error, OSError) and error.errno in NO_ROOM:
        draft.truncate(0)
        return None
    return draft.as_file() if draft else None


def _scratch(snapshot: Snapshot, path: Parts) -> Node | None:
    scratch = snapshot.state.scratch.at(path)
    if scratch.items:
        return Leaf(path[-1], scratch.items[0].mtime, scratch.items[0].data)
    is_folder = scratch.children or snapshot.state.note(FOLDER, path)
    return Folder(path[-1], snapshot.root.mtime) if is_folder else None


def _refuse(path: Parts, cause: str) -> None:
    log.error("refused: %s: %s", "/".join(path), cause)
    raise os_error(errno.EPERM, "/".join(path))
