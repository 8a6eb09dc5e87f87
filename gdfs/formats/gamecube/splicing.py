"""A Yaz0 stream that repeats an older one's bytes wherever their contents agree.

One item more or less moves every later flag byte, so two streams of nearly the same content share only
scraps. Here the old stream's groups of eight items are kept whole, and what lies between fills whole groups.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gdfs.formats.gamecube.lz import HEADER

_GROUP, _SHORTEST_LINK, _LONG_LINK = 8, 3, 18


class _Item(NamedTuple):
    start: int  # in the content
    size: int
    distance: int = 0  # of a link; a literal has none


class _Group(NamedTuple):
    stream: bytes
    items: list[_Item]

    @property
    def extent(self) -> tuple[int, int]:
        return self.items[0].start, self.items[-1].start + self.items[-1].size


def spliced(new: bytes, content: bytes, old: bytes, copies: Iterable[tuple[int, int, int]]) -> bytes:
    """Return another stream for `content`, which `new` unpacks to, with all the groups of `old` that fit.

    Each of `copies` is a start in `content`, a size, and where the old content has the same bytes.
    """
    fresh, out, pending = _Items(new), bytearray(new[: HEADER.size]), list[_Item]()
    for group, shift in _reusable(list(_groups(old)), content, copies):
        start, end = (at + shift for at in group.extent)
        gap = fresh.up_to(start)
        pending += gap
        if any(item.distance for item in gap):  # or else all that is pending is literals already
            _fill_groups(pending)
        if len(pending) % _GROUP == 0:
            out += _encoded(pending, content) + group.stream
            pending = []
            fresh.up_to(end)
    return bytes(out + _encoded([*pending, *fresh.up_to(len(content))], content))


def _groups(stream: bytes) -> Iterator[_Group]:
    size, at, made = HEADER.unpack_from(stream)[0], HEADER.size, 0
    while made < size:
        first, flags, items = at, stream[at], list[_Item]()
        at += 1
        while len(items) < _GROUP and made < size:
            if flags & 0x80 >> len(items):
                item, at = _Item(made, 1), at + 1
            else:
                high, distance = stream[at] >> 4, ((stream[at] & 15) << 8 | stream[at + 1]) + 1
                item = _Item(made, high + 2 if high else stream[at + 2] + _LONG_LINK, distance)
                at += 2 if high else 3
            items.append(item)
            made += item.size
        yield _Group(stream[first:at], items)


def _reusable(
    groups: list[_Group], content: bytes, copies: Iterable[tuple[int, int, int]]
) -> Iterator[tuple[_Group, int]]:
    """Yield the old groups that make part of `content`, in its order, each with how far it has moved."""
    for start, size, origin in copies:
        shift = start - origin
        for index in range(bisect_left(groups, origin, key=lambda group: group.items[0].start), len(groups)):
            if (group := groups[index]).extent[1] > origin + size or len(group.items) < _GROUP:
                break
            outside = (item for item in group.items if item.start - item.distance < origin)
            if all(_holds(item._replace(start=item.start + shift), content) for item in outside):
                yield group, shift


def _holds(link: _Item, content: bytes) -> bool:
    start, size, distance = link
    return (
        distance <= start
        and content[start - distance : start - distance + size] == content[start : start + size]
    )


class _Items:
    """A stream's items, which are handed out in order and cut where need be."""

    def __init__(self, stream: bytes) -> None:
        self._rest = [item for group in _groups(stream) for item in group.items][::-1]

    def up_to(self, end: int) -> list[_Item]:
        taken: list[_Item] = []
        while self._rest and self._rest[-1].start < end:
            start, size, distance = self._rest.pop()
            if start + size > end:
                self._rest += _items_for(end, start + size - end, distance)[::-1]
            taken += _items_for(start, min(size, end - start), distance)
        return taken


def _items_for(start: int, size: int, distance: int) -> list[_Item]:
    if size >= _SHORTEST_LINK:
        return [_Item(start, size, distance)]
    return [_Item(at, 1) for at in range(start, start + size)]


def _fill_groups(items: list[_Item]) -> None:
    """Turn the last bytes of links into literals, until the items fill whole groups or no link is left."""
    literals: list[_Item] = []
    while items and (len(items) + len(literals)) % _GROUP:
        start, size, distance = items.pop()
        items += _items_for(start, size - 1, distance)
        literals.append(_Item(start + size - 1, 1))
    items += reversed(literals)


def _encoded(items: list[_Item], content: bytes) -> bytearray:
    out = bytearray()
    for number, (start, size, distance) in enumerate(items):
        if number % _GROUP == 0:
            flags_at = len(out)
            out.append(0)
        if not distance:
            out[flags_at] |= 0x80 >> number % _GROUP
            out.append(content[start])
        elif size < _LONG_LINK:
            out += ((size - 2) << 12 | distance - 1).to_bytes(2, "big")
        else:
            out += ((distance - 1) << 8 | size - _LONG_LINK).to_bytes(3, "big")
    return out
