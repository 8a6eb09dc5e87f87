"""One mod folder: its edits, and taking edits out of it without deleting them."""

import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.formats import registry as formats
from gdfs.host import Parts
from gdfs.mod import manifest
from gdfs.mod.disk import SET_ASIDE, Disk, ModFile, Move
from gdfs.mod.edit import Edit
from gdfs.mod.notes import Notes
from gdfs.nodes import Node


class ModFolder:
    def __init__(self, top: Path, layer: int) -> None:
        self.disk = Disk(top)
        self.layer = layer
        self.edits: dict[Parts, Edit] = {}
        self.links: list[Parts] = []  # and anything else that is no plain file
        self.replaced: manifest.Replaced = {}
        self.scan()

    def scan(self) -> bool:
        """Read the folder again, and tell whether any edit came, went or changed."""
        with self.disk.locked():
            found = dict(self.disk.walk())
            self.replaced = manifest.read(self.disk)
        self.links = [path for path, status in found.items() if not stat.S_ISREG(status.st_mode)]
        edits = {
            path: self._edit(path, status) for path, status in found.items() if stat.S_ISREG(status.st_mode)
        }
        if edits == self.edits:
            return False
        self.edits = {path: edit._replace(serial=0) for path, edit in edits.items()}
        return True

    def _edit(self, path: Parts, status: os.stat_result) -> Edit:
        known = self.edits.get(path)
        if known and file_of(known).matches(status) and not file_of(known).has_failed:
            return known
        return Edit(path, ModFile(self.disk.path(path), status).data, status.st_mtime_ns, self.layer)

    def for_another_release(self, source: Node) -> list[Edit]:
        """The edits that were made on other bytes than `source` has in their place."""
        return [
            edit
            for edit in self.edits.values()
            if edit.label in self.replaced
            and self.replaced[edit.label] != manifest.hash_of_original(source, edit.path)
        ]

    def moves_aside(self, paths: Iterable[Parts]) -> list[Move]:
        folder = (*SET_ASIDE, stamp())
        return [(path, (*folder, *path)) for path in paths]

    def revert(self, target: Parts) -> list[Move]:
        """Set aside the edits at `target`, under it and of its views, and show removed names again."""
        target = target[: target.index(names.RAW)] if names.RAW in target else target
        self.disk.prepare_for_writing()
        with self.disk.locked():
            self.scan()
            notes = Notes.read(self.disk)
            remaining = notes
            for path in [*notes.removed, *notes.refused]:
                remaining = remaining.without(path) if _covers(target, path) else remaining
            moves = self.moves_aside(path for path in self.edits if _covers(target, path))
            if not moves and remaining == notes:
                raise GdfsError(f"{'/'.join(target) or '.'}: {self.disk.top} has no edit there")
            self.disk.move_together(moves)
            remaining.write(self.disk)
            gone = {"/".join(path) for path, _ in moves}
            manifest.write(self.disk, {path: old for path, old in self.replaced.items() if path not in gone})
        return moves


def file_of(edit: Edit) -> ModFile:
    assert isinstance(edit.data.source, ModFile)
    return edit.data.source


def stamp() -> str:
    """A name that sorts by time."""
    now = time.time_ns()
    return f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(now // 10**9))}.{now % 10**9:09}"


def _covers(target: Parts, path: Parts) -> bool:
    if not target:
        return True
    if len(path) < len(target):
        return False
    *folder, name = map(names.fold, path[: len(target)])
    *wanted_folder, wanted = map(names.fold, target)
    return folder == wanted_folder and wanted in (name, *formats.view_sources(name))
