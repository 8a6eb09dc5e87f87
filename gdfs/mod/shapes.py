"""A mod's declared changes of shape, kept as their net effect: a name that is moved twice is moved once.

What is added or moved to is named as the mod leaves it. What is deleted or moved from is named as it was
before the mod, within its container.
"""

from collections.abc import Iterator, Sequence

from gdfs.core.names import Parts, is_within
from gdfs.mod.ledger import Record

Shapes = tuple[Record, ...]


def origin_of(shapes: Sequence[Record], path: Parts, depth: int) -> Parts | None:
    """What an entry of the container at `path[:depth]` was called before the mod; None if the mod adds it."""
    arrivals = [s for s in shapes if s.depth == depth and s.kind != "delete" and is_within(path, s.path)]
    if not (nearest := max(arrivals, key=lambda shape: len(shape.path), default=None)):
        return path
    return (*nearest.origin, *path[len(nearest.path) :]) if nearest.origin else None


def deleting(shapes: Shapes, path: Parts, depth: int) -> Shapes:
    def remaining() -> Iterator[Record]:
        for shape in shapes:
            if not lies_in(shape, path):
                yield shape
            elif shape.depth == depth and shape.kind == "move" and shape.path != path:
                yield Record("delete", shape.origin, depth)

    origin = origin_of(shapes, path, depth)
    return (*remaining(), Record("delete", origin, depth)) if origin else tuple(remaining())


def moving(shapes: Shapes, old: Parts, new: Parts, depth: int) -> Shapes:
    """What changes comes last, as its line will in the ledger."""

    def renamed(path: Parts) -> Parts:
        return *new, *path[len(old) :]

    kept = [shape for shape in shapes if not lies_in(shape, old)]
    moved = []
    if not any(shape.path == old and lies_in(shape, old) for shape in shapes):
        moved.append(Record("move", new, depth, origin_of(shapes, old, depth) or ()))
    for shape in shapes:
        if lies_in(shape, old):
            is_nested = shape.depth > depth
            origin = renamed(shape.origin) if is_nested and shape.origin else shape.origin
            moved.append(
                Record(
                    shape.kind, renamed(shape.path), shape.depth + is_nested * (len(new) - len(old)), origin
                )
            )
    return *kept, *(shape for shape in moved if not _is_home(shape, kept))


def lies_in(shape: Record, path: Parts) -> bool:
    """Whether it makes something that is at `path` or under it, or is within a container that is."""
    return is_within(shape.path[: shape.depth] if shape.kind == "delete" else shape.path, path)


def _is_home(move: Record, others: Sequence[Record]) -> bool:
    """Moved back to where it would be anyway."""
    folder = origin_of(others, move.path[:-1], move.depth)
    return move.kind == "move" and folder is not None and move.origin == (*folder, move.path[-1])
