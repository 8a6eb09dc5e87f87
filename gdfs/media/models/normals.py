"""Normals, which 3D programs work out afresh for each corner of each triangle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfs.media.models.points import number_rows
from gdfs.media.models.scene import Floats, Integers, Mask
from gdfs.media.models.space import unit

NORMAL_NOISE = 0.03  # how far a trip through a 3D program may move a unit normal that nobody touched
_CREASE = 0.2  # how far a corner's normal is from its vertex's before it shows as an edge


def face_normals(positions: Floats) -> Floats:
    """Return a normal for each triangle of corners. It is twice as long as the triangle's area."""
    return np.cross(positions[:, 1] - positions[:, 0], positions[:, 2] - positions[:, 0])


def is_inside_out(positions: Floats, normals: Floats) -> bool:
    """Return whether, by area, three in four of these triangles face away from their corners' normals."""
    faces = face_normals(positions)
    areas = np.linalg.norm(faces, axis=1)
    return bool(areas[(faces * normals.sum(1)).sum(1) < 0].sum() > 0.75 * areas.sum())


def vertex_normals(
    positions: Floats, triangles: Integers, has_moved: Mask, owners: Integers, normals: Floats
) -> Floats | None:
    """Return the mean of each stored vertex's saved normals, or None if they were parted on purpose.

    The first three arguments are the stored mesh. `owners` has the vertex of each of the saved `normals`.
    The mean is NaN where nothing can be learnt from them.
    """
    is_near_move, is_near_sliver = np.zeros((2, len(positions)), bool)
    is_near_move[triangles[has_moved[triangles].any(1)]] = True
    is_near_sliver[triangles[_is_sliver(positions[triangles])]] = True
    sums = np.zeros((len(positions), 3))
    np.add.at(sums, owners, normals)
    sums[is_near_sliver & ~is_near_move] = 0  # there a program has no surface to keep a normal against
    means = unit(sums, np.nan)
    # A program works out each corner's normal again when its triangle changes shape.
    is_creased = np.linalg.norm(normals - means[owners], axis=1) > _CREASE
    is_only_moved = is_near_move[owners[is_creased]].all() and 4 * is_creased.sum() <= len(owners)
    return means if is_only_moved else None


def welded_normals(normals: NDArray[Any], others: NDArray[Any], tolerance: float) -> NDArray[Any]:
    """Return the normals, with those that are nearly equal made equal among corners of the same `others`."""
    welded, loose = normals.copy(), np.arange(len(normals))
    for _ in range(4):  # as many sharp edges as commonly meet
        firsts, groups = number_rows(others[loose])
        leaders = welded[loose[firsts[groups]]]
        is_near = np.linalg.norm(welded[loose] - leaders.astype(float), axis=1) <= tolerance
        welded[loose[is_near]] = leaders[is_near]
        loose = loose[~is_near]
    return welded


def _is_sliver(positions: Floats) -> Mask:
    """Return, for each triangle, whether it has an angle of about a degree or less."""
    sides = np.sort(np.linalg.norm(positions - np.roll(positions, 1, 1), axis=-1))
    return np.asarray(np.linalg.norm(face_normals(positions), axis=-1) <= 0.02 * sides[:, 1] * sides[:, 2])
