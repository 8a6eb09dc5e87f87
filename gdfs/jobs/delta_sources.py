"""Finding the entries of the game from which a delta could copy."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import NamedTuple

from gdfs.core.blob import Blob, Source
from gdfs.core.errors import Unreadable
from gdfs.core.names import RAW, Parts
from gdfs.jobs.diff import own_files
from gdfs.jobs.sample_index import SampleIndex
from gdfs.mod.delta import WINDOW, Range
from gdfs.tree.node import File, Node

SMALL_CONTAINER = 4 * WINDOW  # a delta copies from one of up to this size as a whole

_MAX_HITS = 20_000  # that are looked at, for one window
_PROBES, _PROBE_SIZE = 8, 24  # a sample is short, so the bytes after a few of them must match too


class Piece(NamedTuple):
    """A range of the game, with its bytes."""

    range: Range
    data: Blob


class Sources:
    """All that lies under one folder of the game, with an index of samples of its bytes."""

    def __init__(self, folder: Node, path: Parts) -> None:
        found = list(_sampled(folder, path, ()))
        self._owners = [owner for _, owner in found]
        self._starts = list(accumulate((data.size for data, _ in found), initial=0))
        self._joined = Blob(_Forgiving(Blob.join(data for data, _ in found)), 0, self._starts[-1])
        self._index = SampleIndex(self._joined, [range(*ends) for ends in pairwise(self._starts)])

    def sharing_bytes_with(self, data: bytes) -> list[Sequence[Piece]]:
        """Return the pieces of each entry that has a run of the bytes of `data`, those with most first."""
        starts, offsets = self._index.hits(data, 0)
        distinct = list(dict(zip(offsets, starts, strict=True)).items())
        hits = defaultdict(list)
        for offset, start in distinct[:: len(distinct) // _MAX_HITS + 1]:
            hits[self._owners[bisect_right(self._starts, offset) - 1]].append((offset, start))
        return [
            owner
            for owner, own in sorted(hits.items(), key=lambda item: -len(item[1]))
            if any(self._has_run(data, *hit) for hit in own[:: len(own) // _PROBES + 1])
        ]

    def _has_run(self, data: bytes, offset: int, start: int) -> bool:
        """Return whether a hit is more than chance. A run of few distinct bytes is found everywhere."""
        run = data[start : start + _PROBE_SIZE]
        return len(set(run)) > 4 and self._joined.read(offset, _PROBE_SIZE) == run


def pieces_of(path: Parts, data: Blob) -> tuple[Piece, ...]:
    """Return an entry's bytes in pieces of a window's size."""
    starts = range(0, data.size, WINDOW)
    parts = (data.slice(start, min(start + WINDOW, data.size)) for start in starts)
    return tuple(
        Piece(Range(path, start, part.size), part) for start, part in zip(starts, parts, strict=True)
    )


def _sampled(folder: Node, top: Parts, owner: tuple[Piece, ...]) -> Iterator[tuple[Blob, tuple[Piece, ...]]]:
    """Yield the bytes of the deepest entries, each with the pieces from which a delta would copy them.

    Those are of the outermost small container, so that a copy of many of its entries costs one range.
    """
    with suppress(Unreadable):
        for path, file in own_files(folder, top):
            holder = owner
            if file.identity.codec:
                if packed := owner or (
                    file.is_folder and pieces_of((*path, RAW, file.raw_name), file.stored)
                ):
                    yield file.stored, packed
                holder = ()
            if not holder and file.data.size <= SMALL_CONTAINER:
                holder = pieces_of(path, file.data)
            if file.is_folder:
                yield from _sampled(file, path, holder)
            elif holder:
                yield file.data, holder
            else:
                yield from ((piece.data, (piece,)) for piece in pieces_of(path, file.data))


def is_small_container(node: Node) -> bool:
    return isinstance(node, File) and node.is_folder and node.data.size <= SMALL_CONTAINER


class _Forgiving(Source):
    """Gives zeros where the game is damaged, which is no reason to refuse a mod of its other entries."""

    def __init__(self, data: Blob) -> None:
        super().__init__()
        self._data = data

    def read(self, offset: int, size: int) -> bytes:
        try:
            return self._data.read(offset, size)
        except Unreadable:
            return bytes(size)
