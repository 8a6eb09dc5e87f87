"""What a rule is: a function from one file of a game to the ways in which that file breaks the game."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.names import Parts
from gdfs.formats.base import Format


class Finding(NamedTuple):
    """A fault of one file: an error if the game is known not to survive it, and otherwise a warning."""

    path: Parts
    cause: str  # with how to mend it
    is_error: bool
    key: Hashable  # equal for the same fault in another version of the file, although its cause may differ
    rule: Rule | None = None  # the one that found it, which whoever runs the rules fills in


class GameFile(ABC):
    """A read-only view of a file or folder in a game's tree."""

    name: str
    path: Parts
    parent: GameFile | None
    original: GameFile | None  # what the source has at this path, if mods are being checked against it

    @property
    @abstractmethod
    def data(self) -> Blob:
        """Its bytes, unpacked. A plain folder has none."""

    @property
    @abstractmethod
    def format(self) -> Format | None:
        """Its bytes as parsed, or None for a plain folder and for a file of no known format."""

    @property
    @abstractmethod
    def damage(self) -> str | None:
        """Why it cannot be read, where it is recognised and broken."""

    @abstractmethod
    def children(self) -> Iterator[GameFile]:
        """Yield the entries of a folder or a container, in their order."""

    @abstractmethod
    def changed_children(self) -> Iterator[GameFile]:
        """Yield the entries that may differ from their originals: with no original, all of them."""

    @abstractmethod
    def child(self, name: str) -> GameFile | None:
        """Return the entry of this name, in any letter case."""

    def is_named(self, *names: str) -> bool:
        """Return whether it has one of these lower-case names, in any letter case."""
        return self.name.lower() in names

    def find(self, *path: str) -> GameFile | None:
        """Return what lies at a path below it."""
        file: GameFile | None = self
        for name in path:
            file = file and file.child(name)
        return file

    def ancestors(self) -> Iterator[GameFile]:
        """Yield the folders and containers that hold it, the nearest first."""
        file = self
        while file.parent:
            yield (file := file.parent)

    def find_above(self, *path: str) -> GameFile | None:
        """Return what lies at a path from the nearest ancestor that has it."""
        return next(filter(None, (ancestor.find(*path) for ancestor in self.ancestors())), None)

    def error(self, cause: str, key: Hashable = None) -> Finding:
        return Finding(self.path, cause, True, cause if key is None else key)

    def warning(self, cause: str, key: Hashable = None) -> Finding:
        return self.error(cause, key)._replace(is_error=False)


# A rule is called with each file that the mods change, and each folder and container above one. It may also
# report on other files. What it finds in the source too is dropped, so it need not compare the two itself.
Rule = Callable[[GameFile], Iterable[Finding]]
