"""The two kinds of edit: new bytes for a path, and a change to which entries a container has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.names import Parts
from gdfs.core.trie import Trie

ShapeKind = Literal["add", "mkdir", "delete", "move"]

THE_GAME = "game"  # what an edit was made on, where no earlier mod had changed its entry


@dataclass(eq=False, slots=True)
class Edit:
    """A file of a mod: new bytes for an entry, a view or a whole container."""

    path: Parts
    data: Blob
    mtime: int
    layer: int = 0  # which of the mods it is in
    is_delta: bool = False  # only as a mod stores it: the overlay gets the bytes that the delta gives
    made_on: str = ""  # THE_GAME, or the `content_hash` of the earlier mods' result; empty if that is unknown
    declared: Edit | None = None  # as its mod stores it, if that differs

    @property
    def label(self) -> str:
        return "/".join((self.declared or self).path)


class Shaping(NamedTuple):
    """A declared change to which entries and folders a container has."""

    kind: ShapeKind
    path: Parts  # of the container
    name: Parts  # within it: what is added or deleted, or where something is moved to
    origin: Parts = ()  # where that is moved from. This, and what is deleted, are as they were before the mod
    layer: int = 0
    declared: Shaping | None = None  # as its mod stores it, if it has followed another mod's move

    @property
    def target(self) -> Parts:
        return *self.path, *self.name

    @property
    def label(self) -> str:
        kind, path, name, origin, *_ = self.declared or self
        shown = "/".join((*path, *name))
        if kind == "move":
            return f"the move of {'/'.join((*path, *origin))} to {shown}"
        return f"the {'deleting' if kind == 'delete' else 'adding'} of {shown}"


Item = Edit | Shaping
Edits = Trie[Item]
NO_EDITS: Edits = Edits()
