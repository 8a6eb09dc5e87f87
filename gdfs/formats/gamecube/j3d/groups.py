"""A shape's triangles as strips, in groups that each need no more matrices than the graphics chip holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from gdfs.formats.gamecube.j3d.geometry import Part
from gdfs.formats.gamecube.j3d.shapes import Group
from gdfs.media.models.strips import make_strips

MAX_STRIP = 0xFFFE  # vertices, less one that may be repeated to start it the right way round
_MOST_LOOKED_AT = 64  # of the sets that share one binding, which keeps the search linear

Needs = frozenset[int]  # bindings


def groups_of(part: Part, slots: int) -> list[Group]:
    """Return the stored groups if they still serve, or else the stored strips regrouped, or else new ones."""
    bindings = part.bindings.tolist()

    def needs(vertices: Iterable[int]) -> Needs:
        return frozenset(bindings[vertex] for vertex in vertices)

    stored = part.groups or []
    if stored and all(
        max(group.slots.values()) < slots
        and all(needs(strip) <= group.slots.keys() for strip in group.strips)
        for group in stored
    ):
        return stored
    strips = [strip for group in stored for strip in group.strips]
    if strips and all(len(needs(strip)) <= slots for strip in strips):
        return [_group(*batch) for batch in _batches(strips, map(needs, strips), slots)]
    triangles = part.triangles.tolist()
    return [
        _group(used, [strip.alternating() for strip in make_strips(members, MAX_STRIP)])
        for used, members in _batches(triangles, map(needs, triangles), slots)
    ]


def _group(bindings: Needs, strips: list[list[int]]) -> Group:
    return Group({binding: slot for slot, binding in enumerate(sorted(bindings))}, strips)


def _batches(
    items: Sequence[list[int]], needs: Iterable[Needs], slots: int
) -> Iterator[tuple[Needs, list[list[int]]]]:
    """Yield strips or triangles in batches. Each grows by those that need the fewest more bindings."""
    waiting: dict[Needs, list[int]] = defaultdict(list)
    for index, need in enumerate(needs):
        waiting[need].append(index)
    users: dict[int, dict[Needs, None]] = defaultdict(dict)
    for need in waiting:
        for binding in need:
            users[binding][need] = None

    queue = list(waiting)[::-1]
    while waiting:
        loaded: Needs = frozenset()
        taken: list[int] = []
        near: dict[Needs, None] = {}
        while waiting:
            while queue[-1] not in waiting:
                queue.pop()
            best = min([*near, queue[-1]], key=lambda need: len(need - loaded))
            if len(loaded | best) > slots:
                break
            taken += waiting.pop(best)
            near.pop(best, None)
            for binding in best:
                del users[binding][best]
                near |= dict.fromkeys(islice(users[binding], _MOST_LOOKED_AT))
            loaded |= best
        yield loaded, [items[index] for index in sorted(taken)]
