"""Making room for a changed entry by moving it, while the others stay where they are."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.limits import MIB
from gdfs.formats.base import Changes
from gdfs.formats.layout import Extents, Layout, Run, align, shared_runs

COSTLY_MOVE = 64 * MIB  # an entry over this size would rather move what is in its way

Span = tuple[int, int]  # (start, end)


class _Mover(NamedTuple):
    slots: list[int]  # several where they shared their bytes, and go on doing so
    data: Blob
    alignment: int


def relocate(
    data: Blob,
    extents: Extents,
    changes: Changes,
    alignment: Callable[[int], int],
    is_free: Callable[[int, int], bool] = lambda start, end: True,
    *,
    medium_size: int = 0,
    can_displace: Callable[[int], bool] = lambda slot: False,
) -> Layout:
    """Return the new bytes, and each changed slot's start. What no longer fits goes to the end.

    `is_free` says whether bytes outside `extents` may be written over. Given a `medium_size`, an entry goes
    to a gap below that size before it goes to the end. One that is costly to move stays, if the entries in
    its way are smaller and `can_displace` lets them move instead.
    """
    plan = _Plan(data, extents, changes, alignment, is_free, medium_size, can_displace)
    plan.keep_what_fits()
    movers = plan.movers()
    plan.append(plan.fill_gaps(movers) if medium_size else movers)
    return Layout(data.overwrite(plan.cleared).overwrite(plan.placed), plan.starts)


class _Plan:
    def __init__(
        self,
        data: Blob,
        extents: Extents,
        changes: Changes,
        alignment: Callable[[int], int],
        is_free: Callable[[int, int], bool],
        medium_size: int,
        can_displace: Callable[[int], bool],
    ) -> None:
        self._data, self._extents, self._changes = data, extents, changes
        self._alignment, self._is_free, self._can_displace = alignment, is_free, can_displace
        self._medium_size = medium_size
        self._runs = shared_runs(
            {slot: (start, end) for slot, (start, end) in extents.items() if end > start}
        )
        self._taken: list[Span] = []
        self._displaced: set[int] = set()
        self.cleared: dict[int, Blob] = {}
        self.placed: dict[int, Blob] = {}
        self.starts: dict[int, int] = {}

    def keep_what_fits(self) -> None:
        for index, (start, end, slots) in enumerate(self._runs):
            new = self._changes.get(slots[0])
            if slots[0] in self._displaced:
                self.cleared[start] = Blob.zeros(end - start)
            elif new is None or len(slots) > 1:
                self._taken.append((start, end))
            elif start + new.size <= end or self._make_room(index, new.size):
                self.cleared[start] = Blob.zeros(end - start)
                self._place(slots, new, start)

    def _make_room(self, index: int, size: int) -> bool:
        start, end, (slot,) = self._runs[index]
        new_end = start + size
        after = bisect_left(self._runs, (new_end,))
        if after == len(self._runs) and 0 < self._medium_size < new_end:
            return False
        if after > index + 1 and (size <= COSTLY_MOVE or self._has_gap(size, self._alignment(slot))):
            return False
        in_the_way = self._runs[index + 1 : after]
        slots = [slot for run in in_the_way for slot in run.slots]
        if not all(map(self._can_displace, slots)) or sum(m.data.size for m in self._grouped(slots)) >= size:
            return False
        if not all(self._is_free(*gap) for gap in _gaps(in_the_way, end, new_end)):
            return False
        self._displaced.update(slots)
        return True

    def _has_gap(self, size: int, alignment: int) -> bool:
        """Inside the image as it is, so that moving there adds nothing."""
        return any(
            (at := align(start, alignment)) + size <= end and self._is_free(at, at + size)
            for start, end in _gaps(self._runs, 0, min(self._medium_size, self._data.size))
        )

    def movers(self) -> list[_Mover]:
        slots = []
        for slot in sorted((self._changes.keys() | self._displaced) - self.starts.keys()):
            new, (start, end) = self._changes.get(slot), self._extents[slot]
            is_intact = end > start and slot not in self._displaced
            if new is not None and (
                not new.size or (is_intact and new.has_same_bytes(self._data.slice(start, end)))
            ):
                self.starts[slot] = start
            else:
                slots.append(slot)
        return self._grouped(slots)

    def _grouped(self, slots: list[int]) -> list[_Mover]:
        movers = []
        sharers = defaultdict(list)
        for slot in slots:
            if slot in self._changes:
                movers.append(_Mover([slot], self._changes[slot], self._alignment(slot)))
            else:
                sharers[self._extents[slot]].append(slot)
        return movers + [
            _Mover(group, self._data.slice(*extent), max(map(self._alignment, group)))
            for extent, group in sharers.items()
        ]

    def fill_gaps(self, movers: list[_Mover]) -> list[_Mover]:
        """Put each entry in the tightest gap that holds it, and return those that are left over."""
        left_over = []
        movers = sorted(movers, key=lambda mover: (-mover.alignment, -mover.data.size))
        for alignment, alike in groupby(movers, lambda mover: mover.alignment):
            gaps = sorted(
                (end - (at := align(start, alignment)), at)
                for start, end in _gaps(sorted(self._taken), 0, self._medium_size)
            )
            for slots, new, _ in alike:
                index = bisect_left(gaps, (new.size,))
                while index < len(gaps) and not self._is_free(gaps[index][1], gaps[index][1] + new.size):
                    del gaps[index]
                if index == len(gaps):
                    left_over.append(_Mover(slots, new, alignment))
                    continue
                room, start = gaps.pop(index)
                self._place(slots, new, start)
                used = align(new.size, alignment)
                insort(gaps, (room - used, start + used))
        return left_over

    def append(self, movers: list[_Mover]) -> None:
        end = max((end for _, end in self._taken), default=0)
        if end < self._data.size and not (self._medium_size and self._is_free(end, self._data.size)):
            end = self._data.size
        for slots, new, alignment in movers:
            start = align(end, alignment)
            self._place(slots, new, start)
            end = start + new.size

    def _place(self, slots: list[int], new: Blob, start: int) -> None:
        self.starts |= dict.fromkeys(slots, start)
        if new.size:
            self.placed[start] = new
            self._taken.append((start, start + new.size))


def _gaps(taken: list[Run] | list[Span], start: int, end: int) -> Iterator[Span]:
    """Return what sorted spans leave open between `start` and `end`."""
    for span in [*taken, (end, end)]:
        if start < min(span[0], end):
            yield start, min(span[0], end)
        start = span[1]
