"""Offsets and alignment, and making room for a changed entry by shifting what follows it."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate, compress, count
from operator import add, ge, itemgetter
from struct import pack
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Changes

Extents = Mapping[int, tuple[int, int]]  # slot: (start, end)

_MAX_OFFSET = 0xFFFFFFFF
_STRETCH = 32  # runs. A change costs its own stretch, and a little for each of the others
_SIDES = itemgetter(0), itemgetter(1)


class Layout(NamedTuple):
    data: Blob  # with the new entries in place, and the tables still to be patched
    starts: dict[int, int]


class Run(NamedTuple):
    """Entries that share bytes. Nearly always, that is one entry alone."""

    start: int
    end: int
    slots: list[int]


def align(offset: int, multiple: int) -> int:
    return offset + -offset % multiple


def common_alignment(numbers: Iterable[int], at_most: int) -> int:
    """Return the largest power of two that divides them all."""
    bits = at_most
    for number in numbers:
        bits |= number
    return bits & -bits


def little_words(words: Iterable[int]) -> bytes:
    values = list(words)
    return pack(f"<{len(values)}I", *values)


def big_words(words: Iterable[int]) -> bytes:
    values = list(words)
    return pack(f">{len(values)}I", *values)


def split_at(starts: Iterable[tuple[int, int]], size: int) -> dict[int, tuple[int, int]]:
    """Return the extents of (start, slot) pairs. Of equal starts, the last slot owns the bytes."""
    ordered = sorted(starts)
    ends = [start for start, _ in ordered[1:]] + [size]
    return {slot: (start, end) for (start, slot), end in zip(ordered, ends, strict=False)}


def shift(data: Blob, extents: Extents, changes: Changes, alignment: int, origin: int = 0) -> Layout:
    """Replace entries where they lie, and shift what follows by whole multiples of `alignment`."""
    shifted = Shifter(data, extents, alignment, origin).shift(changes)
    return Layout(shifted.patched({}), shifted.starts)


class Shifted(NamedTuple):
    """For a caller that has a table to patch: the parts are then joined only once."""

    parts: list[Blob]
    starts: dict[int, int]
    size: int

    def patched(self, patches: Mapping[int, bytes]) -> Blob:
        head, *rest = self.parts
        if all(at + len(patch) <= head.size for at, patch in patches.items()):
            return Blob.join([head.overwrite(patches), *rest])
        return Blob.join(self.parts).overwrite(patches)


class _Cut(NamedTuple):
    """The bytes that give way to a new entry, and the zeros around that."""

    start: int
    end: int
    before: int
    after: int


class _Stretch(NamedTuple):
    """Some runs in a row, with their changes."""

    data: Blob
    starts: list[int]  # of its entries, were nothing before it to grow
    growth: int
    offbeat: int  # how far what came before had grown past a multiple of the alignment


class Shifter:
    """What `shift` does. A container keeps one, because each save repacks it with nearly the same changes."""

    def __init__(self, data: Blob, extents: Extents, alignment: int, origin: int = 0) -> None:
        self._data, self._alignment, self._origin = data, alignment, origin
        self._slots = sorted(sorted(extents), key=extents.__getitem__)
        self._starts, self._ends = (list(map(side, map(extents.__getitem__, self._slots))) for side in _SIDES)
        self._reach = list(accumulate(self._ends, max))
        # Where in that order each run starts, and the last one ends.
        self._firsts = [*compress(count(), map(ge, self._starts, [0, *self._reach])), len(extents)]
        self._order = dict(zip(self._slots, count()))
        self._last: tuple[dict[int, Blob], Mapping[int, _Stretch]] = {}, {}

    def shift(self, changes: Changes) -> Shifted:
        (last, known), changes = self._last, dict(changes)
        news = (self._order[slot] for slot, _ in changes.items() ^ last.items() if slot in self._order)
        stale = {(bisect_right(self._firsts, position) - 1) // _STRETCH for position in news}
        stretches: dict[int, _Stretch] = {}
        starts: list[int] = []
        growth = 0
        for index, run in enumerate(range(0, len(self._firsts) - 1, _STRETCH)):
            stretch, offbeat = known.get(index), growth % self._alignment
            if not stretch or index in stale or stretch.offbeat != offbeat:
                stretch = self._stretch(run, changes, offbeat)
            stretches[index] = stretch
            starts += map(growth.__add__, stretch.starts) if growth else stretch.starts
            growth += stretch.growth
        check_offset(self._data.size + growth)
        self._last = changes, stretches
        parts = [self._data.slice(0, self._start_of(0)), *(stretch.data for stretch in stretches.values())]
        return Shifted(parts, dict(zip(self._slots, starts, strict=True)), self._data.size + growth)

    def _start_of(self, run: int) -> int:
        is_past_the_last = run >= len(self._firsts) - 1
        return self._data.size if is_past_the_last else min(self._starts[self._firsts[run]], self._data.size)

    def _stretch(self, first_run: int, changes: Changes, offbeat: int) -> _Stretch:
        data, firsts = self._data, self._firsts[first_run : first_run + _STRETCH + 1]
        first, last = firsts[0], firsts[-1]
        starts, copied = self._starts[first:last], self._start_of(first_run)
        parts: list[Blob] = []
        growth_after = [0] * (len(starts) + 1)
        own_starts = {}
        growth = 0
        for position in compress(count(first), map(changes.__contains__, self._slots[first:last])):
            run, new = bisect_right(self._firsts, position) - 1, changes[self._slots[position]]
            if cut := self._cut(position, run, new, offbeat + growth):
                parts += data.slice(copied, cut.start), Blob.zeros(cut.before), new, Blob.zeros(cut.after)
                own_starts[position - first] = cut.start + growth + cut.before
                own_growth = cut.before + new.size + cut.after - (cut.end - cut.start)
                growth_after[self._firsts[run + 1] - first] += own_growth
                growth, copied = growth + own_growth, cut.end
        if own_starts:
            starts = list(map(own_starts.get, count(), map(add, starts, accumulate(growth_after))))
        parts.append(data.slice(copied, self._start_of(first_run + _STRETCH)))
        return _Stretch(Blob.join(parts), starts, growth, offbeat)

    def _cut(self, position: int, run: int, new: Blob, growth: int) -> _Cut | None:
        data, alignment, origin = self._data, self._alignment, self._origin
        first, following = self._firsts[run : run + 2]
        start, end = self._starts[first], self._reach[following - 1]
        room_end = min(end + (origin - end) % alignment, self._start_of(run + 1))
        if following == first + 1:
            end = end if new.size == end - start else room_end
        elif new.has_same_bytes(data.slice(self._starts[position], self._ends[position])):
            return None
        else:
            start = end = room_end  # the others keep the shared bytes
        before = (origin - start - growth) % alignment if start == end and new.size else 0
        ends_unpadded = end == data.size and (end - origin) % alignment
        return _Cut(start, end, before, 0 if ends_unpadded else (end - start - before - new.size) % alignment)


def unsized_alignment(extents: Extents, at_most: int = 64) -> int:
    """Return the alignment of a table of bare offsets, which shows only in its entries' sizes."""
    sizes = [end - start for start, end in sorted(extents.values()) if end > start]
    return common_alignment(sizes[:-1] or sizes, at_most)  # the last one may be unpadded


def shift_unsized(data: Blob, extents: Extents, changes: Changes, at_most: int = 64) -> Layout:
    return shift(data, extents, changes, unsized_alignment(extents, at_most), origin=min(extents.values())[0])


def check_offset(offset: int) -> None:
    if offset > _MAX_OFFSET:
        raise PackError(f"it would need an offset or size of {offset}, and the format holds under 4 GiB")


def check_whole(data: Blob, extents: Extents) -> None:
    if not data.is_whole or any(start < end > data.size for start, end in extents.values()):
        raise PackError("it is cut off, so it cannot be edited; use a whole copy")


def shared_runs(extents: Extents) -> list[Run]:
    runs: list[Run] = []
    reach = 0
    for start, end, slot in sorted([(start, end, slot) for slot, (start, end) in extents.items()]):
        if start < reach:
            reach = max(reach, end)
            runs[-1].slots.append(slot)
            runs[-1] = runs[-1]._replace(end=reach)
        else:
            reach = end
            runs.append(Run(start, end, [slot]))
    return runs
