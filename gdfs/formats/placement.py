"""Making room for a changed entry by moving it, while the others stay where they are."""

from collections.abc import Callable

from gdfs.core.blob import Blob
from gdfs.formats.base import Changes
from gdfs.formats.layout import Extents, Layout, align, shared_runs


def relocate(
    data: Blob,
    extents: Extents,
    changes: Changes,
    alignment: Callable[[int], int],
    is_free: Callable[[int, int], bool] = lambda start, end: True,
) -> Layout:
    """Leave all other entries where they are: a changed one stays if it fits, or else goes to the end."""
    runs = shared_runs({slot: (start, end) for slot, (start, end) in extents.items() if end > start})
    patches: dict[int, Blob] = {}
    starts = {}
    for index, (start, end, slots) in enumerate(runs):
        new = changes.get(slots[0])
        if new is None or len(slots) > 1:
            continue
        fits = index + 1 == len(runs) or start + new.size <= runs[index + 1].start
        if start + new.size <= end or (fits and is_free(end, start + new.size)):
            patches[start] = Blob.join([new, Blob.zeros(max(0, end - start - new.size))])
            starts[slots[0]] = start
    size = max([data.size, *(start + patch.size for start, patch in patches.items())])
    for slot in sorted(changes.keys() - starts.keys()):
        new, (start, end) = changes[slot], extents[slot]
        if not new.size or (end > start and new.has_same_bytes(data.slice(start, end))):
            starts[slot] = start
        else:
            starts[slot] = align(size, alignment(slot))
            patches[starts[slot]] = new
            size = starts[slot] + new.size
    return Layout(data.overwrite(patches), starts)
