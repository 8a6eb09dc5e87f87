"""Triangles joined into strips."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_MOST_ON_AN_EDGE = 8  # any more are not looked for there, which keeps the search linear


class Strip(NamedTuple):
    vertices: list[int]
    is_flipped: list[bool]  # for each triangle: whether its corners are stored in clockwise order

    def alternating(self) -> list[int]:
        """Return the vertices for a format that flips the second triangle, the fourth, and so on."""
        if not self.is_flipped[0]:
            return self.vertices
        return self.vertices[::-1] if self.is_flipped[-1] else self.vertices[:1] + self.vertices


def make_strips(triangles: Sequence[Sequence[int]], longest: int) -> list[Strip]:
    """Return strips of at most `longest` vertices. Each triangle must have three different ones."""
    mesh = _Mesh(triangles, longest)
    in_order = range(len(triangles))
    # The given order tends to find again the strips that a mesh came from. For a new mesh, the rim is best.
    attempts = mesh.cover(in_order), mesh.cover(sorted(in_order, key=mesh.neighbours))
    return min(attempts, key=len)


class _Mesh:
    def __init__(self, triangles: Sequence[Sequence[int]], longest: int) -> None:
        self._triangles, self._longest = triangles, longest
        self._on_edge: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, (a, b, c) in enumerate(triangles):
            for edge in (a, b), (b, c), (c, a):
                if len(sharers := self._on_edge[edge]) < _MOST_ON_AN_EDGE:
                    sharers.append(index)

    def neighbours(self, index: int) -> int:
        a, b, c = self._triangles[index]
        return sum(edge in self._on_edge for edge in ((b, a), (c, b), (a, c)))

    def cover(self, starts: Iterable[int]) -> list[Strip]:
        used: set[int] = set()
        strips = []
        for start in starts:
            if start not in used:
                a, b, c = self._triangles[start]
                tries = (self._grow(start, first, used) for first in ([a, b, c], [b, c, a], [c, a, b]))
                strip, taken = max(tries, key=lambda found: len(found[1]))
                used |= taken
                strips.append(strip)
        return strips

    def _grow(self, start: int, vertices: list[int], used: set[int]) -> tuple[Strip, set[int]]:
        """Grow a strip from one end and then from the other, and return it with the triangles it took."""
        strip, taken = Strip(vertices, [False]), {start}
        for _ in range(2):
            while len(strip.vertices) < self._longest and self._extend(strip, used, taken):
                pass
            strip = Strip(strip.vertices[::-1], [not is_flipped for is_flipped in reversed(strip.is_flipped)])
        return strip, taken

    def _extend(self, strip: Strip, used: set[int], taken: set[int]) -> bool:
        """Add a triangle that faces the same way, if there is one. A face's back would be a dead end."""
        before, a, b = strip.vertices[-3:]
        is_flipped = not strip.is_flipped[-1]
        for index in self._on_edge.get((b, a) if is_flipped else (a, b), ()):
            third = sum(self._triangles[index]) - a - b
            if index not in used and index not in taken and third != before:
                taken.add(index)
                strip.vertices.append(third)
                strip.is_flipped.append(is_flipped)
                return True
        return False
