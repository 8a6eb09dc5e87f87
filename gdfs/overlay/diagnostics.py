"""What became of the edits that were not simply applied."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable, cause_of
from gdfs.core.names import Parts
from gdfs.formats.base import Packed
from gdfs.overlay.edits import Edit, Edits, Item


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
    """A warning about one path. A clash has the `layers` of the mods whose changes overlap there."""

    path: Parts
    cause: str
    layers: tuple[int, ...] = ()

    @property
    def text(self) -> str:
        return f"{'/'.join(self.path)}: {self.cause}" if self.path else self.cause


Diagnostic = Overridden | Unmatched | Ignored | Failed | Caution
by_rank = attrgetter("rank")


class Diagnostics(list[Diagnostic]):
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
        self += [Caution(path, warning) for warning in packed.warnings]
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
