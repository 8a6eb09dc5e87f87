"""Things by their paths. A changed trie shares all that did not change, so `is` tells what did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import compress
from operator import is_not
from typing import Any, Generic, Protocol, TypeVar

from gdfs.core.names import Parts


class HasPath(Protocol):
    @property
    def path(self) -> Parts: ...


T = TypeVar("T", bound=HasPath, covariant=True)
U = TypeVar("U", bound=HasPath)

_NO_CHILDREN: Mapping[str, Any] = {}


class Trie(Generic[T]):
    """`items` are those at its own path, in the order of adding."""

    __slots__ = ("children", "items")

    def __init__(self, items: tuple[T, ...] = (), children: Mapping[str, Trie[T]] | None = None) -> None:
        self.items = items
        self.children: Mapping[str, Trie[T]] = children or _NO_CHILDREN

    def __bool__(self) -> bool:
        return bool(self.items or self.children)

    def __iter__(self) -> Iterator[T]:
        yield from self.items
        for child in self.children.values():
            yield from child

    def at(self, path: Parts) -> Trie[T]:
        trie = self
        for name in path:
            if (child := trie.children.get(name)) is None:
                return Trie()
            trie = child
        return trie

    def get(self, path: Parts) -> T | None:
        items = self.at(path).items
        return items[-1] if items else None

    def changed(self: Trie[U], removed: Iterable[U] = (), added: Iterable[U] = (), depth: int = 0) -> Trie[U]:
        """Return a copy with some items removed and others added. `depth` is this trie's own."""
        here: tuple[list[U], list[U]] = [], []
        below: dict[str, tuple[list[U], list[U]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((removed, added)):
            for item in items:
                (below[item.path[depth]] if len(item.path) > depth else here)[side].append(item)
        if not (below or any(here)):
            return self
        children = dict(self.children)
        for name, sides in below.items():
            if child := children.get(name, _EMPTY).changed(*sides, depth + 1):
                children[name] = child
            else:
                children.pop(name, None)
        gone = set(here[0])
        return Trie((*(item for item in self.items if item not in gone), *here[1]), children)

    def keeping(self, is_wanted: Callable[[T], bool]) -> Trie[T]:
        items = tuple(filter(is_wanted, self.items))
        children = {name: kept for name, child in self.children.items() if (kept := child.keeping(is_wanted))}
        is_same = len(items) == len(self.items) and children == self.children
        return self if is_same else Trie(items, children)

    def merged(self: Trie[U], other: Trie[U]) -> Trie[U]:
        children = dict(self.children)
        for name, child in other.children.items():
            children[name] = children[name].merged(child) if name in children else child
        return Trie(self.items + other.items, children)

    def lacking(self: Trie[U], other: Trie[U]) -> list[U]:
        """Return the items of `other` that this trie lacks, at the cost of only what differs."""
        if other is self:
            return []
        mine, children = set(self.items), self.children
        found = [item for item in other.items if item not in mine]
        differs = map(is_not, map(children.get, other.children), other.children.values())
        for name, child in compress(other.children.items(), differs):  # with no Python run for the others
            found += children.get(name, _EMPTY).lacking(child)
        return found


_EMPTY: Trie[Any] = Trie()
