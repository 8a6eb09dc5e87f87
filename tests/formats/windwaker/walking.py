"""A DZB walked as the game walks it, with no help from gdfs."""

from collections import Counter
from struct import iter_unpack, unpack_from
from typing import NamedTuple

NONE = 0xFFFF
LAYOUTS = ">3f", ">5H", ">H", ">10H", ">I32x6HI", ">4I"
SIZES = 12, 10, 2, 20, 52, 16


class Met(NamedTuple):
    """A triangle, with all that the game learns of it."""

    corners: tuple
    words: tuple  # of its property
    group: str
    flags: int  # of its group
    medium: int  # the flags of the root's child that it is under, less the row of RTBL
    room: int


def tables(data):
    header = unpack_from(">12I", data)
    assert all(start % 4 == 0 for start in header[1::2])
    return [
        list(iter_unpack(layout, data[start : start + count * size]))
        for count, start, layout, size in zip(header[::2], header[1::2], LAYOUTS, SIZES, strict=True)
    ]


def walk(data):
    """Return how often the game meets each triangle."""
    vertices, triangles, blocks, nodes, groups, properties = tables(data)
    starts = [first for (first,) in blocks] + [len(triangles)]

    def below(node):
        flags, _, *children = nodes[node]
        if flags & 1:
            yield from triangles[starts[children[0]] : starts[children[0] + 1]]
        else:
            yield from (triangle for child in children if child != NONE for triangle in below(child))

    def visit(number, lineage):
        name_at, parent, _, child, _, _, node, flags = groups[number]
        assert parent == (lineage[-1] if lineage else NONE)
        for *corners, kind, group in below(node) if node != NONE else ():
            assert group == number
            root, branch = lineage
            points = [vertices[corner] for corner in corners]
            least = min(tuple(points[n:] + points[:n]) for n in range(3))
            name = data[name_at:].partition(b"\0")[0].decode("cp932")
            yield Met(least, properties[kind], name, flags, groups[branch][-1] & ~0xFF, groups[root][4])
        while child != NONE:
            yield from visit(child, [*lineage, number])
            child = groups[child][2]

    return Counter(visit(next(n for n, group in enumerate(groups) if group[1] == NONE), []))
