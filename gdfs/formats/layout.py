"""Offsets and alignment, and making room for a changed entry by shifting what follows it."""

from collections.abc import Iterable, Mapping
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
    shifted = Shifted(data, extents, changes, alignment, origin)
    return Layout(shifted.patched({}), shifted.starts)


class Shifted:
    """What `shift` works out, for a caller that has a table to patch: the parts are then joined only once."""

    def __init__(
        self, data: Blob, extents: Extents, changes: Changes, alignment: int, origin: int = 0
    ) -> None:
        runs = shared_runs(extents)
        limits = [run.start for run in runs[1:]] + [data.size]
        parts: list[Blob] = []
        starts: dict[int, int] = {}
        copied = growth = 0
        for (start, end, slots), limit in zip(runs, limits, strict=False):
            for slot in slots:
                starts[slot] = extents[slot][0] + growth
            for slot in slots:
                new = changes.get(slot)
                if new is None or (len(slots) > 1 and new.has_same_bytes(data.slice(*extents[slot]))):
                    continue
                room_end = min(end + (origin - end) % alignment, limit)
                if len(slots) > 1:  # the others keep the shared bytes
                    cut_start = cut_end = room_end
                else:
                    cut_start, cut_end = start, end if new.size == end - start else room_end
                before = (origin - cut_start - growth) % alignment if cut_start == cut_end and new.size else 0
                ends_unpadded = cut_end == data.size and (cut_end - origin) % alignment
                after = 0 if ends_unpadded else (cut_end - cut_start - before - new.size) % alignment
                if cut_start != copied:
                    parts.append(data.slice(copied, cut_start))
                if before:
                    parts.append(Blob.zeros(before))
                parts.append(new)
                if after:
                    parts.append(Blob.zeros(after))
                starts[slot] = cut_start + growth + before
                growth += before + new.size + after - (cut_end - cut_start)
                copied = cut_end
        self.starts, self.size = starts, data.size + growth
        check_offset(self.size)
        self._parts = [*parts, data.slice(copied)]

    def patched(self, patches: Mapping[int, bytes]) -> Blob:
        head, *rest = self._parts
        if all(at + len(patch) <= head.size for at, patch in patches.items()):
            return Blob.join([head.overwrite(patches), *rest])
        return Blob.join(self._parts).overwrite(patches)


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
