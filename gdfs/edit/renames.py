"""A mod's declared changes of shape, kept as their net effect: a name that is moved twice is moved once.

What is added or moved to is named as the mod leaves it. What is deleted or moved from is named as it was
before the mod, within its container. A container itself is always named as the mod leaves it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import NamedTuple

from gdfs.core.cache import Cache
from gdfs.core.names import Parts, folded
from gdfs.core.trie import Trie
from gdfs.mod.ledger import Record

Change = tuple[list[Record], list[Record]]  # the records that go, and those that come


class _End(NamedTuple):
    """Where a record makes a name, or takes one away."""

    path: Parts  # folded
    record: Record
    is_arrival: bool


class Shapes:
    """The records of a mod's changes of shape, found by path in any letter case. It never changes."""

    def __init__(self, records: tuple[Record, ...], ends: Trie[_End]) -> None:
        self.records, self._ends = records, ends
        _recent.put(id(records), self)

    @staticmethod
    def of(records: tuple[Record, ...]) -> Shapes:
        return _recent.get(id(records)) or Shapes(records, Trie[_End]().changed((), _ends_of(records)))

    def changed(self, gone: Iterable[Record], come: Iterable[Record]) -> Shapes:
        """Return the records with these changes. What comes goes last, as its line will in the ledger."""
        old, new = set(gone), tuple(come)
        if not (old or new):
            return self
        kept = tuple(filterfalse(old.__contains__, self.records)) if old else self.records
        return Shapes(kept + new, self._ends.changed(_ends_of(old), _ends_of(new)))

    def is_added(self, path: Parts) -> bool:
        return any(end.record.kind == "add" for end in self._ends.at(folded(path)).items)

    def spells(self, path: Parts) -> bool:
        """Return whether a record makes a name on the way to `path`, in that very letter case."""
        return any(
            end.is_arrival and end.record.path[-1] == path[len(end.path) - 1]
            for end in self._on_the_way(path)
        )

    def origin_of(self, path: Parts, depth: int) -> Parts | None:
        """Return what an entry of the container `path[:depth]` was called before the mod, or None if new."""
        for end in reversed(self._on_the_way(path)):
            if end.is_arrival and end.record.depth == depth:
                return (*end.record.origin, *path[len(end.path) :]) if end.record.origin else None
        return path

    def place_of(self, record: Record) -> Parts:
        """Return where a record's entry would be without it, or the deleted folder that would hold that."""
        origin = record.origin or record.path
        for end in reversed(self._on_the_way(origin[:-1])):
            if not end.is_arrival and (folder := end.record).depth == record.depth:
                return (*folder.path, *origin[len(end.path) :]) if folder.origin else self.place_of(folder)
        return origin

    def within(self, path: Parts) -> list[Record]:
        """Return the records that make something at `path` or under it, or that change a container there."""
        ends = self._ends.at(folded(path))
        return list(dict.fromkeys(e.record for e in ends if e.is_arrival or e.record.depth >= len(path)))

    def inside(self, container: Parts) -> list[Record]:
        """Return the records that change this container, or one in it."""
        return [record for record in self.within(container) if record.depth >= len(container)]

    def deleting_above(self, path: Parts) -> Parts | None:
        """Return what is deleted or moved away on the way to `path`, if anything is."""
        leaving = (end.record for end in self._on_the_way(path) if not end.is_arrival)
        return next((record.origin or record.path for record in leaving), None)

    def deleting(self, path: Parts, depth: int) -> Change:
        gone = self.within(path)
        moved_in = [r for r in gone if r.origin and r.depth == depth and len(r.path) > len(path)]
        come = list(map(_deletion, moved_in))
        if origin := self.origin_of(path, depth):
            come.append(Record("delete", origin, depth))
            inside = (end.record for end in self._ends.at(folded(origin)) if end.record.kind == "delete")
            gone += [
                r
                for r in inside
                if r.depth == depth and folded(self.place_of(r)[: len(path)]) == folded(path)
            ]
        return gone, come

    def moving(self, old: Parts, new: Parts, depth: int) -> Change:
        def renamed(path: Parts) -> Parts:
            return *new, *path[len(old) :]

        come, gone = [], sorted(self.within(old), key=self.records.index)
        for record in gone:
            if record.depth > depth:
                origin = record.origin and renamed(record.origin)
                come.append(
                    Record(record.kind, renamed(record.path), record.depth + len(new) - len(old), origin)
                )
            elif len(record.path) > len(old) or not record.origin:
                come.append(Record(record.kind, renamed(record.path), depth, record.origin))
        was, folder = self.origin_of(old, depth), self.origin_of(new[:-1], depth)
        if was and (folder is None or was != (*folder, new[-1])):  # or else it is back where it was
            come.insert(0, Record("move", new, depth, was))
        return gone, come

    def _on_the_way(self, path: Parts) -> list[_End]:
        found: list[_End] = []
        trie = self._ends
        for name in folded(path):
            trie = trie.at((name,))
            found += trie.items
        return found


_recent: Cache[Shapes] = Cache(8)  # by the id of the records, which each keeps alive


def in_ledger_order(records: tuple[Record, ...], written: tuple[Record, ...]) -> tuple[Record, ...]:
    """Return `records` in the order of their lines, which is the order that new entries are added in."""
    ordered = *filter(set(records).__contains__, written), *filterfalse(set(written).__contains__, records)
    return records if ordered == records else ordered


def _ends_of(records: Iterable[Record]) -> Iterator[_End]:
    for record in records:
        yield _End(folded(record.path), record, record.kind != "delete")
        if record.origin:
            yield _End(folded(record.origin), record, False)


def _deletion(record: Record) -> Record:
    """Return the delete of what a record deletes or moves."""
    return record._replace(kind="delete", path=record.origin or record.path, origin=())
