"""What became of the edits that were not simply applied."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable, cause_of
from gdfs.core.names import Parts
from gdfs.formats.base import Packed
from gdfs.overlay.edits import Item


@dataclass(frozen=True)
class Overridden:
    """An edit that is not applied, because a later mod's clashes with it."""

    edit: Item
    by: Item


@dataclass(frozen=True)
class Unmatched:
    """An edit whose path the game does not have."""

    edit: Item


@dataclass(frozen=True)
class Ignored:
    """An edit that changes nothing: it has the game's own bytes, or is of a view that is only for reading."""

    edit: Item


@dataclass(frozen=True)
class Failed:
    """An edit that cannot be applied, which is an error."""

    edit: Item
    text: str


@dataclass(frozen=True)
class DoesNothing(Failed):
    """A whole mod of which nothing matches the game. `edit` is one of its files."""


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


class Diagnostics(list[Diagnostic]):
    def unmatched(self, edits: Iterable[Item]) -> None:
        self += map(Unmatched, edits)

    def fail(self, edits: Iterable[Item], path: Parts, error: Exception) -> None:
        self += [Failed(edit, f"{'/'.join(path) or 'the source'}: {cause_of(error)}") for edit in edits]

    def fail_as_rivals(self, one: Item, other: Item) -> None:
        """Fail two edits of one mod, neither of which comes after the other."""
        first, second = sorted([one.label, other.label])
        text = f"{first} and {second} change the same thing; remove one of them"
        self += Failed(one, text), Failed(other, text)

    def noting(self, path: Parts, packed: Packed) -> Blob:
        """Note the warnings of `packed`, and return its bytes."""
        self += [Caution(path, warning) for warning in packed.warnings]
        return packed.data


@contextmanager
def as_pack_error() -> Iterator[None]:
    """Make whatever a format raises a failure of that edit alone. Trouble with the host's disk is not."""
    try:
        yield
    except (PackError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and not isinstance(error, Unreadable):
            raise
        raise PackError(cause_of(error)) from error
