"""Ways to tell which saved triangle each stored one has become. A .glb carries nothing that says so."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdfs.media.models.points import POSITION_NOISE, coinciding, number_rows
from gdfs.media.models.scene import Floats, Integers, Mask

UNPAIRED = -1


class Faces(NamedTuple):
    """Triangles, by what they can be recognised by. The first three arrays are triangles x 3 x any width."""

    positions: Floats
    uvs: Floats
    weights: Floats
    materials: Integers
    is_optional: Mask  # whether a 3D program may leave it out, as it does a triangle that draws nothing

    def only(self, chosen: Integers) -> Faces:
        return Faces._make(array[chosen] for array in self)


# For each stored face: its three corners among all those of the saved faces, or UNPAIRED three times.
Pairing = Callable[[Faces, Faces], Integers]


def by_place_and_look(stored: Faces, saved: Faces) -> Integers:
    uvs = np.concatenate([stored.uvs, saved.uvs])
    return _by_key(stored, _places(stored, saved), uvs, _materials(stored, saved))


def by_place(stored: Faces, saved: Faces) -> Integers:
    return _by_key(stored, _places(stored, saved))


def by_look(stored: Faces, saved: Faces) -> Integers:
    uvs, weights = np.concatenate([stored.uvs, saved.uvs]), np.concatenate([stored.weights, saved.weights])
    return _by_key(stored, uvs, weights, _materials(stored, saved))


def by_order(stored: Faces, saved: Faces) -> Integers:
    """Pair the faces of each material in order, if there are as many with or without the optional ones."""
    found = np.full((len(stored.materials), 3), UNPAIRED)
    for material in np.unique(stored.materials):
        theirs, is_ours = np.flatnonzero(saved.materials == material), stored.materials == material
        for ours in is_ours & ~stored.is_optional, is_ours:
            if ours.sum() == len(theirs):
                found[ours] = 3 * theirs[:, None] + np.arange(3)
    return found


def by_order_alone(stored: Faces, saved: Faces) -> Integers:
    corners = np.arange(3 * len(stored.materials)).reshape(-1, 3)
    return corners if len(stored.materials) == len(saved.materials) else np.full_like(corners, UNPAIRED)


SUREST_FIRST: tuple[Pairing, ...] = by_place_and_look, by_place, by_order, by_order_alone, by_look


def by_every_means(stored: Faces, saved: Faces) -> Integers:
    """Pair the faces by each means in turn, from the surest, each taking those that are left."""
    found = np.full((len(stored.materials), 3), UNPAIRED)
    for pair in SUREST_FIRST:
        ours = np.flatnonzero(found[:, 0] == UNPAIRED)
        theirs = np.setdiff1d(np.arange(len(saved.materials)), found[:, 0] // 3)
        if len(ours) and len(theirs):
            more = pair(stored.only(ours), saved.only(theirs))
            found[ours] = np.where(more == UNPAIRED, UNPAIRED, 3 * theirs[more // 3] + more % 3)
    return found


def is_complete(paired: Integers, stored: Faces, saved: Faces) -> bool:
    """Return whether every face of both has its partner, but for the optional ones that were left out."""
    is_paired = paired[:, 0] != UNPAIRED
    return bool((is_paired | stored.is_optional).all() and is_paired.sum() == len(saved.materials))


def _materials(stored: Faces, saved: Faces) -> Integers:
    return np.repeat(np.concatenate([stored.materials, saved.materials])[:, None, None], 3, 1)


def _places(stored: Faces, saved: Faces) -> Integers:
    """Return a number for each corner of both, which is the same for the same place."""
    known = stored.positions.reshape(-1, 3)
    points = np.vstack([known, saved.positions.reshape(-1, 3)])
    return coinciding(points, known, POSITION_NOISE * abs(known).max(initial=1)).reshape(-1, 3, 1)


def _by_key(stored: Faces, *keys: NDArray[np.generic]) -> Integers:
    """Pair equal faces in order. Keys have numbers for each corner of the stored faces, then of the saved."""
    count = len(stored.materials)
    columns = np.concatenate(keys, -1, dtype=float).round(4) + 0.0  # the sum makes -0.0 into 0.0
    numbers = number_rows(columns.reshape(-1, columns.shape[-1]))[1].reshape(-1, 3).tolist()
    waiting: dict[tuple[int, ...], deque[int]] = defaultdict(deque)
    for face, (key, first) in enumerate(_from_least(numbers[count:])):
        waiting[key].append(3 * face + first)
    found = np.full((count, 3), UNPAIRED)
    for face, (key, first) in enumerate(_from_least(numbers[:count])):
        if queue := waiting.get(key):
            other, other_first = divmod(queue.popleft(), 3)
            found[face] = [3 * other + (corner + other_first - first) % 3 for corner in range(3)]
    return found


def _from_least(triangles: list[list[int]]) -> Iterator[tuple[tuple[int, ...], int]]:
    """Yield each in a form that is the same whichever corner it starts at, and that form's first corner."""
    return (min(((a, b, c), 0), ((b, c, a), 1), ((c, a, b), 2)) for a, b, c in triangles)
