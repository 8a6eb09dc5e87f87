"""Offsets and alignment, and making room for a changed entry by shifting what follows it."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from operator import add
from struct import pack
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Changes

Extents = Mapping[int, tuple[int, int]]  # slot: (start, end)

_MAX_OFFSET = 0xFFFFFFFF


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
    """The largest power of two that divides them all."""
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
    """Extents for (start, slot) pairs with no sizes. Of equal starts, the last slot owns the bytes."""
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
    """The bytes that give way to a new entry, and what takes their place."""

    new: Blob
    start: int
    end: int
    before: int  # zeros
    parts: list[Blob]
    growth: int


class Shifter:
    """What `shift` does. A container keeps one, because each save repacks it with nearly the same changes."""

    def __init__(self, data: Blob, extents: Extents, alignment: int, origin: int = 0) -> None:
        self._data, self._extents, self._alignment, self._origin = data, extents, alignment, origin
        self._runs = shared_runs(extents)
        self._limits = [run.start for run in self._runs[1:]] + [data.size]
        self._slots = [slot for run in self._runs for slot in run.slots]
        self._starts = [extents[slot][0] for slot in self._slots]
        self._run_of = [index for index, run in enumerate(self._runs) for _ in run.slots]
        self._order = {slot: position for position, slot in enumerate(self._slots)}
        self._cuts: dict[int, _Cut] = {}

    def shift(self, changes: Changes) -> Shifted:
        data, order, known = self._data, self._order, self._cuts
        parts: list[Blob] = []
        growth_after = [0] * (len(self._runs) + 1)
        own_starts = {}
        copied = growth = 0
        for position in sorted([order[slot] for slot in changes if slot in order]):
            slot, index = self._slots[position], self._run_of[position]
            new, cut = changes[slot], known.get(slot)
            if not (cut and cut.new is new) and not (cut := self._cut(slot, index, new, growth)):
                continue
            _, start, end, before, own_parts, own_growth = cut
            if start != copied:
                parts.append(data.slice(copied, start))
            parts += own_parts
            own_starts[slot] = start + growth + before
            growth_after[index + 1] += own_growth
            growth, copied = growth + own_growth, end
        check_offset(data.size + growth)
        shifts = map(list(accumulate(growth_after)).__getitem__, self._run_of)
        starts = dict(zip(self._slots, map(add, self._starts, shifts), strict=True))
        return Shifted([*parts, data.slice(copied)], starts | own_starts, data.size + growth)

    def _cut(self, slot: int, index: int, new: Blob, growth: int) -> _Cut | None:
        data, alignment, origin = self._data, self._alignment, self._origin
        start, end, slots = self._runs[index]
        room_end = min(end + (origin - end) % alignment, self._limits[index])
        if len(slots) == 1:
            end = end if new.size == end - start else room_end
        elif new.has_same_bytes(data.slice(*self._extents[slot])):
            return None
        else:
            start = end = room_end  # the others keep the shared bytes
        before = (origin - start - growth) % alignment if start == end and new.size else 0
        ends_unpadded = end == data.size and (end - origin) % alignment
        after = 0 if ends_unpadded else (end - start - before - new.size) % alignment
        parts = [part for part in (Blob.zeros(before), new, Blob.zeros(after)) if part.size]
        cut = _Cut(new, start, end, before, parts, before + new.size + after - (end - start))
        if start != end:  # or else it depends on what came before
            self._cuts[slot] = cut
        return cut


def unsized_alignment(extents: Extents, at_most: int = 64) -> int:
    """In a table of bare offsets, the alignment shows only in the sizes of the entries."""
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
