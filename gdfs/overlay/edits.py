"""The two kinds of edit, and what can be said of one once it has been tried."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable, cause_of
from gdfs.core.names import Parts
from gdfs.core.trie import Trie
from gdfs.formats.base import Packed

ShapeKind = Literal["add", "mkdir", "delete", "move"]


@dataclass(eq=False, slots=True)
class Edit:
    """A file of a mod: new bytes for an entry, a view or a whole container."""

    path: Parts
    data: Blob
    mtime: int
    layer: int = 0  # which of the mods it is in
    serial: int = 0  # tells a save from what that save supersedes, and is 0 once that is settled
    declared: Edit | None = None  # as its mod has it, if it has followed another mod's move

    @property
    def rank(self) -> tuple[int, int]:
        return self.layer, (self.declared or self).serial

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
    declared: Shaping | None = None

    @property
    def rank(self) -> tuple[int, int]:
        return self.layer, 0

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


@dataclass(frozen=True)
class Overridden:
    edit: Item
    by: Item
    could_merge: bool = False


@dataclass(frozen=True)
class Unmatched:
    edit: Item


@dataclass(frozen=True)
class Ignored:
    """It is the game's own, or a view that is only for reading."""

    edit: Item


@dataclass(frozen=True)
class Failed:
    edit: Item
    text: str


@dataclass(frozen=True)
class Caution:
    text: str
    is_clash: bool = False


Remark = Overridden | Unmatched | Ignored | Failed | Caution
by_rank = attrgetter("rank")


class Remarks(list[Remark]):
    """With the rules by which edits give way to one another."""

    def winner(self, rivals: Sequence[Edit]) -> Edit | None:
        if len(rivals) < 2:
            return rivals[0] if rivals else None
        *losers, winner = sorted(rivals, key=by_rank)
        if tied := [loser for loser in losers if loser.rank == winner.rank]:
            first, second = sorted([tied[-1].label, winner.label])
            self.fail([*tied, winner], f"{first} and {second} change the same thing; remove one of them")
            return self.winner([loser for loser in losers if loser not in tied])
        self += [Overridden(loser, winner) for loser in losers]
        return winner

    def on_top_of(self, under: Item, edits: Edits) -> Edits:
        """Those of `edits` that are no older than what they lie on."""
        kept = edits.keeping(lambda edit: edit.rank >= under.rank)
        self += [Overridden(edit, under) for edit in kept.lacking(edits)]
        return kept

    def unmatched(self, edits: Iterable[Item]) -> None:
        self += map(Unmatched, edits)

    def fail(self, edits: Iterable[Item], text: str) -> None:
        self += [Failed(edit, text) for edit in edits]

    def noting(self, path: Parts, packed: Packed) -> Blob:
        self += [Caution(f"{'/'.join(path)}: {warning}".removeprefix(": ")) for warning in packed.warnings]
        return packed.data


@contextmanager
def as_pack_error() -> Iterator[None]:
    """Whatever a format raises is that edit's failure alone. Trouble with the host's disk is not."""
    try:
        yield
    except (PackError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and not isinstance(error, Unreadable):
            raise
        raise PackError(cause_of(error)) from error


def blame(path: Parts, error: Exception) -> str:
    return f"{'/'.join(path) or 'the source'}: {cause_of(error)}"
