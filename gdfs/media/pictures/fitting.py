"""Fitting a painted picture to a stored format, with the least change to what is stored."""

import numpy as np

from gdfs.media.pictures.quantise import quantise
from gdfs.media.pictures.raster import Numbers, Pixels, Raster, as_numbers, as_pixels


def recoloured(old: Raster, painted: Raster) -> Numbers | None:
    """Return the new stored palette, if `painted` has the very indexes of `old`."""
    if old.palette is None or painted.palette is None or not np.array_equal(old.indexes(), painted.values):
        return None
    colours = painted.colour.decode(painted.palette[: len(old.palette)])
    shown = old.colour.decode(old.palette[: len(colours)])
    changed = np.flatnonzero(as_numbers(colours) != as_numbers(shown))
    palette = old.palette.copy()
    palette[changed] = old.colour.encode(colours[changed])
    return palette


def fit(old: Raster, pixels: Pixels, capacity: int) -> Raster:
    """Return `pixels` in the format of `old`. A palette may grow to `capacity` colours."""
    unchanged = old.unchanged_in(pixels)
    if old.palette is None:
        values = old.colour.encode(pixels)
        return old._replace(values=np.where(unchanged, old.values, values) if unchanged.any() else values)

    wanted = as_numbers(old.colour.snap(pixels))
    colours, inverse, counts = np.unique(wanted.ravel(), return_inverse=True, return_counts=True)
    inverse = inverse.reshape(wanted.shape)
    if len(colours) > capacity:
        is_old = np.bincount(inverse[unchanged], minlength=len(colours)) > 0
        colours = quantise(colours, counts, capacity, old.colour.snap, is_old)
        if unchanged.any():
            old = _with_entries_moved(old, old.indexes()[unchanged], colours[inverse[unchanged]], colours)
        unchanged = old.unchanged_in(as_pixels(colours[inverse]))
        colours, merged = np.unique(colours, return_inverse=True)
        inverse = merged[inverse]
    return _fit_palette(old, colours, inverse, unchanged, capacity)


def converted(source: Raster, blank: Raster, capacity: int) -> Raster:
    """Return a picture in the format of `blank`. A palette that fits keeps its colours and their order."""
    if source.palette is None or source.colour != blank.colour or len(source.palette) > capacity:
        return fit(blank, source.pixels(), capacity)
    assert blank.palette is not None
    spare = max(0, len(blank.palette) - len(source.palette))
    return Raster(source.indexes(), np.pad(source.palette, (0, spare)), source.colour)


def _with_entries_moved(old: Raster, indexes: Numbers, become: Numbers, wanted: Numbers) -> Raster:
    """Give each entry whose colour is gone its pixels' new one, so they keep their index in any palette."""
    assert old.palette is not None
    palette, shown = old.palette.copy(), as_numbers(old.colour.decode(old.palette))
    indexes, firsts, counts = np.unique(indexes, return_index=True, return_counts=True)
    is_moved = ~np.isin(shown[indexes], wanted) & ~np.isin(become[firsts], shown)
    commonest = np.flatnonzero(is_moved)[np.argsort(-counts[is_moved], kind="stable")]
    colours, takers = np.unique(become[firsts[commonest]], return_index=True)
    palette[indexes[commonest[takers]]] = old.colour.encode(as_pixels(colours))
    return old._replace(palette=palette)


def _fit_palette(
    old: Raster, colours: Numbers, inverse: Numbers, unchanged: Numbers, capacity: int
) -> Raster:
    """Return the indexed picture. Colours that stay keep their entries, and new ones take the others."""
    assert old.palette is not None
    shown, wanted = as_numbers(old.colour.decode(old.palette)).tolist(), colours.tolist()

    kept = np.unique(old.indexes()[unchanged]).tolist() if unchanged.any() else []
    if len(kept) + len(set(wanted) - {shown[index] for index in kept}) > capacity:
        kept = []  # the palette holds some colour twice, and the room is needed
    index_of = {shown[index]: index for index in [*reversed(range(len(shown))), *kept]}
    used = {*kept, *(index_of[colour] for colour in wanted if colour in index_of)}
    fresh = [colour for colour in wanted if colour not in index_of]
    free = [index for index in range(capacity) if index not in used][: len(fresh)]
    index_of.update(zip(fresh, free, strict=True))

    palette = np.zeros(max(len(shown), max(free, default=0) + 1), np.uint32)
    palette[: len(shown)] = old.palette
    palette[free] = old.colour.encode(as_pixels(np.array(fresh)))
    values = np.array([index_of[colour] for colour in wanted])[inverse]
    return Raster(np.where(unchanged, old.indexes(), values) if kept else values, palette, old.colour)
