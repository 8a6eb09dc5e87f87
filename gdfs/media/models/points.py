"""Finding rows and points among others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfs.media.models.scene import Floats, Integers, Mask

POSITION_NOISE = 4e-6  # how far a trip through a 3D program may move a point, for each unit from the origin
_BATCH = 1 << 20  # distances held at once
_MOST_DISTANCES = 1 << 25


def number_rows(rows: NDArray[Any]) -> tuple[Integers, Integers]:
    """Return where each different row first is, and for each row, which of those has the same bytes."""
    whole = np.ascontiguousarray(rows)
    keys = whole.reshape(-1).view(f"V{whole.itemsize * int(np.prod(whole.shape[1:]))}")
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, numbers


def coinciding(points: Floats, among: Floats, tolerance: float) -> Integers:
    """Return, for each point, one of `among` that is about `tolerance` away or less, or else -1."""
    found = np.full(len(points), -1)
    # Two near points may straddle a cell's wall on each axis, but then not in the fourth of four grids.
    for shift in 0.125, 0.375, 0.625, 0.875:
        lost = np.flatnonzero(found < 0)
        if len(lost):
            firsts, cells = number_rows(np.floor(np.vstack([among, points[lost]]) / (4 * tolerance) + shift))
            first = firsts[cells[len(among) :]]
            found[lost] = np.where(first < len(among), first, -1)
    return found


def nearest(points: Floats, among: Floats) -> Integers:
    """Return, for each point, the nearest of `among`, or of an even sample of them if there are very many."""
    step = 1 + len(points) * len(among) // _MOST_DISTANCES
    sample = among[::step]
    lengths = (sample * sample).sum(1)
    batches = np.array_split(points, 1 + len(points) * len(sample) // _BATCH)
    return np.concatenate([step * (lengths - 2 * batch @ sample.T).argmin(1) for batch in batches])


def extent(*arrays: Floats) -> float:
    """Return the longest side of the box around some points."""
    points = np.concatenate([np.empty((0, 3)), *(array.reshape(-1, 3) for array in arrays)])
    return float(np.ptp(points, axis=0).max()) if len(points) else 0


def is_collapsed(triangles: Integers) -> Mask:
    """Return, for each triangle of vertex numbers, whether it has one vertex twice."""
    return np.asarray((triangles == np.roll(triangles, 1, 1)).any(1))


def is_twin(triangles: Integers) -> Mask:
    """Return, for each triangle, whether an earlier one has the same vertices. Blender drops such faces."""
    firsts, numbers = number_rows(np.sort(triangles))
    return np.asarray(firsts[numbers] < np.arange(len(triangles)))


def with_twins_apart(triangles: Integers, count: int) -> tuple[Integers, Integers]:
    """Give each twin its own vertices. Return which of the `count` each vertex is, and the triangles."""
    twins, apart = is_twin(triangles), triangles.copy()
    apart[twins] = count + np.arange(3 * twins.sum()).reshape(-1, 3)
    return np.concatenate([np.arange(count), triangles[twins].ravel()]), apart
