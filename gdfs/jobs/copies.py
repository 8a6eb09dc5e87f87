"""Which bytes of a modded image are in the original, and where.

A blob knows that of its unedited ranges. The rest is searched for: first near where the last match ended,
which follows changed bytes and small shifts, and then in an index of samples of the original.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gdfs.core.blob import ZEROS, Blob, Source
from gdfs.core.limits import MIB

if TYPE_CHECKING:
    from gdfs.jobs.sample_index import SampleIndex, Scan

ZERO_RUN = re.compile(bytes(16) + b"+")
LONG = 256  # a match of this size is no accident

# How far ahead to look, and for how many bytes. Short matches are all that two compressed streams share
# once one has gained a token, because the flag bytes then fall in other places.
_CLOSE, _FURTHER = range(12), [int(12 * 1.25**step) for step in range(27)]
_PROBES = [(ahead, size) for aheads, size in ((_CLOSE, 4), (_FURTHER, 8), (_FURTHER, 4)) for ahead in aheads]
_SLACK = 24


class Copy(NamedTuple):
    start: int  # in the modded image
    size: int
    origin: int

    @property
    def end(self) -> int:
        return self.start + self.size


def copies(original: Blob, modded: Blob) -> Iterator[Copy]:
    """Yield the ranges of `modded` that `original` has, in order and without overlaps."""
    known = list(_shared_ranges(original, modded))
    search = _Search(original, known)
    position = 0
    for copy in *known, Copy(modded.size, 0, 0):
        for start in range(position, copy.start, MIB):
            yield from search.find(modded.read(start, min(MIB, copy.start - start)), start)
        if copy.size:
            yield copy
        position, search.shift = copy.end, copy.origin - copy.start


def _shared_ranges(original: Blob, modded: Blob) -> Iterator[Copy]:
    places: dict[Source, list[tuple[int, int, int]]] = defaultdict(list)
    for origin, piece in _placed(original):
        places[piece.source].append((piece.offset, piece.size, origin))
    places.pop(ZEROS, None)
    for ranges in places.values():
        ranges.sort()
    for start, piece in _placed(modded):
        ranges = places.get(piece.source, [])
        if index := bisect_right(ranges, piece.offset, key=lambda found: found[0]):
            offset, size, origin = ranges[index - 1]
            if piece.offset + piece.size <= offset + size:
                yield Copy(start, piece.size, origin + piece.offset - offset)


def _placed(data: Blob) -> Iterator[tuple[int, Blob]]:
    position = 0
    for piece in data.pieces():
        yield position, piece
        position += piece.size


class _Search:
    """Finds new bytes in the original. Within `find`, a copy's start counts from that of those bytes."""

    def __init__(self, original: Blob, known: list[Copy]) -> None:
        self.shift = 0  # from the modded image to the original, at the last match
        self._original, self._known = original, known
        self._buffer, self._buffer_start = b"", 0

    def find(self, new: bytes, base: int) -> Iterator[Copy]:
        found: list[Copy] = []
        scan: Scan | None = None
        position = 0
        while position < len(new):
            best = self._near(new, position, base + self.shift)
            if (run := ZERO_RUN.match(new, position)) and not (best and best.end >= run.end()):
                position = run.end()
                continue
            if not best or (best.size < LONG and best.end < len(new)):
                scan = scan or self._samples.scan(new)
                hit = scan.first(position, best.end if best else len(new))
                if hit and (far := self._forwards(new, *hit)).size > (2 * best.size if best else 0):
                    best = far
            if not best:
                break
            self._add(found, new, best)
            position, self.shift = best.end, best.origin - best.start - base
        return (Copy(base + start, size, origin) for start, size, origin in found)

    @cached_property
    def _samples(self) -> SampleIndex:
        from gdfs.jobs.sample_index import SampleIndex

        replaced, position = [], 0
        for copy in *sorted(self._known, key=lambda copy: copy.origin), Copy(0, 0, self._original.size):
            if copy.origin > position:
                replaced.append(range(position, copy.origin))
            position = max(position, copy.origin + copy.size)
        return SampleIndex(self._original, replaced)

    def _near(self, new: bytes, position: int, shift: int) -> Copy | None:
        for ahead, size in _PROBES:
            start = position + ahead
            if len(wanted := new[start : start + size]) < size:
                continue
            expected = max(0, start + shift)
            first = max(0, expected - ahead - _SLACK)
            around = self._read(first, expected - first + ahead + _SLACK + size)
            at = around.find(wanted, max(0, expected - first - 1))
            if at >= 0 or (at := around.rfind(wanted)) >= 0:
                return self._forwards(new, start, first + at)
        return None

    def _forwards(self, new: bytes, start: int, origin: int) -> Copy:
        size, step = 0, 32
        while True:
            old = self._read(origin + size, min(step, len(new) - start - size))
            same = _shared_start(old, new[start + size : start + size + len(old)])
            size += same
            if same < step:
                return Copy(start, size, origin)
            step = min(8 * step, 128 * 1024)

    def _add(self, found: list[Copy], new: bytes, copy: Copy) -> None:
        """Add a match, extended backwards as far as it holds. A long one displaces short ones there."""
        start, size, origin = copy
        floor = found[-1].end if found and size < LONG else 0
        step = 32
        while step := min(step, start - floor, origin):
            same = _shared_start(self._read(origin - step, step)[::-1], new[start - step : start][::-1])
            start, size, origin = start - same, size + same, origin - same
            step = 8 * step if same == step else 0
        while found and found[-1].end > start:
            last = found.pop()
            if last.start < start:
                found.append(last._replace(size=start - last.start))
        found.append(Copy(start, size, origin))

    def _read(self, offset: int, size: int) -> bytes:
        at = offset - self._buffer_start
        if at < 0 or at + size > len(self._buffer):
            at = min(offset, 1024)
            self._buffer_start = offset - at
            self._buffer = self._original.read(offset - at, at + max(size, 8192))
        return self._buffer[at : at + size]


def _shared_start(one: bytes, other: bytes) -> int:
    """Return how many bytes agree before the first that differs."""
    if one == other:
        return len(one)
    return len(one) - ((int.from_bytes(one, "big") ^ int.from_bytes(other, "big")).bit_length() + 7) // 8
