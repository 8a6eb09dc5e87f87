"""The names in a writable mount. One rule covers how every tool saves: a slot belongs to its name.

Removing an entry hides its name, while the container keeps its last content. Creating the name refills
the slot. Any other name is a scratch file.
"""

import errno
import logging
import os.path
from collections.abc import Iterator
from contextlib import contextmanager

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, cause_of, os_error
from gdfs.host import Parts
from gdfs.mod.disk import ModFile
from gdfs.mod.draft import Draft
from gdfs.mod.editor import Editor
from gdfs.mod.scratch import Scratch
from gdfs.nodes import File, Leaf, Node
from gdfs.tree import Tree

log = logging.getLogger(__name__)


class Workspace:
    def __init__(self, editor: Editor, tree: Tree) -> None:
        self.editor = editor
        self._tree = tree
        self._scratch = Scratch(editor.disk)
        self._displaced: set[Parts] = set()  # hidden for the moment, as a rename over them is under way
        self._backups: dict[Parts, Parts] = {}  # a scratch file, and the entry that was renamed to it

    def find(self, path: Parts) -> Node | None:
        if self._is_hidden(path):
            return None
        scratch = self._scratch.files.get(path)
        return self._packed(path) or (Leaf(path[-1], scratch.mtime, scratch.data) if scratch else None)

    def listing(self, folder: Node, path: Parts) -> dict[str, Node]:
        shown = dict(self._tree.listing(folder, path))
        for other, scratch in self._scratch.files.items():
            if other[:-1] == path:
                shown.setdefault(other[-1], Leaf(other[-1], scratch.mtime, scratch.data))
        return {name: node for name, node in shown.items() if not self._is_hidden((*path, name))}

    def _is_hidden(self, path: Parts) -> bool:
        return path in self.editor.notes.removed or path in self._displaced

    def _packed(self, path: Parts) -> Node | None:
        try:
            return self._tree.find(self.editor.overlay.root, path)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _is_slot(self, path: Parts) -> bool:
        if self._packed(path):
            return True
        folder = self._packed(path[:-1])
        return isinstance(folder, File) and bool(folder.container and folder.container.vacancies([path[-1]]))

    def admit(self, path: Parts) -> None:
        """Refuse `cp new.dat pl00.dat`, which lands inside the folder and would change nothing."""
        folder, name = self._packed(path[:-1]), path[-1].lower()
        if not isinstance(folder, File) or not folder.raw_folder() or self._is_slot(path):
            return
        own_name, suffix = folder.name.lower(), os.path.splitext(name)[1]
        if name == own_name or (suffix and suffix in (".dat", os.path.splitext(own_name)[1])):
            whole = "/".join((*path[:-1], names.RAW, folder.name))
            log.error(
                "refused: %s would change nothing; to replace the container, write %s", "/".join(path), whole
            )
            raise os_error(errno.EPERM, "/".join(path))

    def store(self, path: Parts, draft: Draft) -> ModFile:
        with self.editor.lock:
            self._backups.pop(path, None)
            if not self._is_slot(path):
                return self._scratch.save(path, draft)
            saved = self.editor.save(path, draft)
            self._displaced.discard(path)
            self._scratch.remove(path)
            return saved

    def refuse(self, path: Parts, error: GdfsError | OSError, draft: Draft | None) -> ModFile | None:
        self._displaced.discard(path)
        cause = str(error) if isinstance(error, GdfsError) else f"{'/'.join(path)}: {cause_of(error)}"
        return self.editor.refuse(path, cause, draft)

    def rename(self, old: Parts, new: Parts, content: Blob) -> None:
        with self.editor.lock:
            self.admit(new)
            current = self._packed(new)
            if current and self._backups.get(old) == new and current.data.has_same_bytes(content):
                self.restore(new)  # an editor puts its backup back when a save fails; that is no edit
            else:
                with self._draft_for(new, content) as draft:
                    self.store(new, draft)
            if self._packed(old):
                self._backups[new] = old
            self.remove(old)

    @contextmanager
    def _draft_for(self, path: Parts, content: Blob) -> Iterator[Draft]:
        draft = None
        try:
            draft = Draft(self.editor.disk, content)
            yield draft
        except (GdfsError, OSError) as error:
            self.refuse(path, error, draft)
            raise
        finally:
            if draft:
                draft.discard()

    def remove(self, path: Parts) -> None:
        with self.editor.lock:
            self._backups.pop(path, None)
            self._scratch.remove(path)
            if self._packed(path):
                self.editor.set_removed(path, [path])
            self._displaced.discard(path)

    def restore(self, path: Parts) -> None:
        self.editor.set_removed(path, [])
        self._displaced.discard(path)

    def displace(self, path: Parts) -> None:
        """Hide a name without writing that down, so that a kill in the midst of a rename loses no name."""
        with self.editor.lock:
            self._scratch.remove(path)
            if self._packed(path):
                self._displaced.add(path)

    def finish_displacing(self, path: Parts) -> None:
        with self.editor.lock:
            if path in self._displaced:
                self.remove(path)

    def make_folder(self, path: Parts) -> None:
        """Only one that was removed. It comes back empty, for its entries to be created again."""
        node = self._packed(path)
        if not (node and node.is_folder):
            log.error(
                "refused: %s cannot be made, because a game has no place for new folders", "/".join(path)
            )
            raise os_error(errno.EPERM, "/".join(path))
        self.editor.set_removed(path, [(*path, name) for name in self._tree.listing(node, path)])
