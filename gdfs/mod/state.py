"""All that a mod holds, however it is stored, and the names of its own files in `.gdfs`."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple, get_args

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.core.trie import Trie
from gdfs.mod.delta import SUFFIX
from gdfs.mod.files import LOCAL
from gdfs.mod.ledger import Record
from gdfs.overlay.edits import Edit, ShapeKind

VERSION = 3
MANIFEST, LEDGER, ATTRIBUTES = (
    (names.STATE, name) for name in ("manifest.json", "edits.jsonl", ".gitattributes")
)
NOTES, NOTES_1 = (*LOCAL, "notes.jsonl"), (*LOCAL, "notes.json")

MANIFEST_TEXT = b'{"version": %d}\n' % VERSION
ATTRIBUTES_TEXT = b"edits.jsonl merge=union\n"

REPLACE = "replace"  # a record of the ledger that is no change of shape
# The notes: what a mount shows that is no part of the mod, and what became of saves that made no edit.
HIDDEN, FOLDER, RENAMED, REFUSED, DROPPED = "hidden", "folder", "renamed", "refused", "dropped"


class State(NamedTuple):
    """All that a mod holds."""

    edits: Trie[Edit] = Trie()
    hashes: Trie[Record] = Trie()
    shapes: tuple[Record, ...] = ()  # in the order of declaring
    scratch: Trie[Edit] = Trie()
    notes: Trie[Record] = Trie()
    links: frozenset[Parts] = frozenset()  # and anything else that is no plain file

    def with_ledger(self, records: Iterable[Record], where: str) -> State:
        hashes, shapes = [], {shape.key: shape for shape in self.shapes}
        for record in records:
            if record.kind == REPLACE:
                hashes.append(record)
                continue
            shapes.pop(record.key, None)
            if not record.is_gone:
                shapes[record.key] = _checked_shape(record, where)
        return self._replace(hashes=updated(self.hashes, hashes), shapes=tuple(shapes.values()))

    def note(self, kind: str, path: Parts) -> Record | None:
        notes = self.notes.at(path).items if self.notes else ()
        return next((note for note in notes if note.kind == kind), None)


class Mod:
    """A mod, however it is stored. Its `state` is replaced and never changed, so a reader needs no lock."""

    def __init__(self, top: Path, layer: int) -> None:
        self.top, self.layer = top, layer
        self.state = State()
        self.as_of = time.time_ns()  # when `state` was last known to be all that gdfs had written

    def has_news(self) -> bool:
        """Return whether another gdfs has written to it. That is cheap enough to ask at every request."""
        return False

    def refresh(self, paths: Collection[Parts] = ()) -> None:
        """Take in what other gdfs processes wrote, and look again at these paths and all under them."""
        self.as_of = time.time_ns()


def edit_of_file(path: Parts, data: Blob, mtime: int, layer: int) -> Edit:
    """Return the edit that a mod's file at `path` is."""
    entry = path_of_edit(path)
    return Edit(entry, data, mtime, layer, is_delta=entry != path)


def path_of_edit(file: Parts) -> Parts:
    return (*file[:-1], file[-1].removesuffix(SUFFIX) or SUFFIX) if file else ()


def path_of_file(edit: Edit) -> Parts:
    return *edit.path[:-1], edit.path[-1] + SUFFIX * edit.is_delta


def updated(trie: Trie[Record], records: Iterable[Record]) -> Trie[Record]:
    latest = {record.key: record for record in records}
    old = [
        known for record in latest.values() for known in trie.at(record.path).items if known.key == record.key
    ]
    return trie.changed(old, [record for record in latest.values() if not record.is_gone])


def version_of(manifest: Any, where: str) -> int:
    version = manifest.get("version") if isinstance(manifest, dict) else None
    if type(version) is not int or version < 1:
        raise GdfsError(f'{where}: "version" must be a whole number; a mod also works with no manifest')
    if version > VERSION:
        raise GdfsError(f"{where}: its format version is {version}, which needs a newer gdfs")
    return version


def _checked_shape(record: Record, where: str) -> Record:
    """Return a stranger's record if it is sound. What it names may become a file of a build."""
    if record.kind not in get_args(ShapeKind) or (record.kind == "move") != bool(record.origin):
        raise GdfsError(
            f'{where}: "{record.kind[:40]}" of {"/".join(record.path)} is no edit that gdfs knows'
        )
    if record.kind != "delete" and not names.is_safe(record.path[-1]):
        raise GdfsError(f"{where}: {'/'.join(record.path)} is no name that an entry can have")
    return record
