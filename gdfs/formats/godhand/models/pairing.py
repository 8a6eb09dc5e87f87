"""Ways to tell which saved triangle each stored one has become. A .glb carries nothing that says so."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from gdfs.formats.godhand.models.corners import POSITION_NOISE, is_collapsed
from gdfs.formats.godhand.models.vertices import Records
from gdfs.media.models.points import coinciding, number_rows
from gdfs.media.models.scene import Integers

# For each stored face: its three corners among all those of the saved faces, or -1 three times.
Pairing = Callable[[Records, Records], Integers]


def by_place_and_look(stored: Records, saved: Records) -> Integers:
    faces = np.concatenate([stored, saved])
    return _by_key(len(stored), _places(stored, saved), faces["corners"]["uv"], _textures(faces))


def by_place(stored: Records, saved: Records) -> Integers:
    return _by_key(len(stored), _places(stored, saved))


def by_look(stored: Records, saved: Records) -> Integers:
    faces = np.concatenate([stored, saved])
    return _by_key(len(stored), faces["corners"]["uv"], faces["corners"]["weight"], _textures(faces))


def by_order(stored: Records, saved: Records) -> Integers:
    """Within each texture. A program may have left out the triangles that draw nothing."""
    found = np.full((len(stored), 3), -1)
    is_drawn = ~is_collapsed(stored["corners"])
    for texture in np.unique(stored["texture"]):
        theirs, is_ours = np.flatnonzero(saved["texture"] == texture), stored["texture"] == texture
        for ours in is_ours & is_drawn, is_ours:
            if ours.sum() == len(theirs):
                found[ours] = 3 * theirs[:, None] + np.arange(3)
    return found


def by_order_alone(stored: Records, saved: Records) -> Integers:
    corners = np.arange(3 * len(stored)).reshape(-1, 3)
    return corners if len(stored) == len(saved) else np.full_like(corners, -1)


SUREST_FIRST: tuple[Pairing, ...] = by_place_and_look, by_place, by_order, by_order_alone, by_look


def _textures(faces: Records) -> Integers:
    return np.repeat(faces["texture"][:, None, None], 3, 1)


def _places(stored: Records, saved: Records) -> Integers:
    """A number for each corner of both, the same for the same place."""
    known = stored["corners"]["position"].reshape(-1, 3)
    points = np.vstack([known, saved["corners"]["position"].reshape(-1, 3)])
    return coinciding(points, known, POSITION_NOISE * abs(known).max(initial=1)).reshape(-1, 3, 1)


def _by_key(stored_count: int, *keys: NDArray[np.generic]) -> Integers:
    """`keys` have numbers for each corner of the stored faces and then of the saved. Equals pair in order."""
    columns = np.concatenate(keys, -1, dtype=float) + 0.0  # which makes -0.0 into 0.0
    numbers = number_rows(columns.reshape(-1, columns.shape[-1]))[1].reshape(-1, 3).tolist()
    waiting: dict[tuple[int, ...], deque[int]] = defaultdict(deque)
    for face, (key, first) in enumerate(_from_least(numbers[stored_count:])):
        waiting[key].append(3 * face + first)
    found = np.full((stored_count, 3), -1)
    for face, (key, first) in enumerate(_from_least(numbers[:stored_count])):
        if queue := waiting.get(key):
            other, other_first = divmod(queue.popleft(), 3)
            found[face] = [3 * other + (corner + other_first - first) % 3 for corner in range(3)]
    return found


def _from_least(triangles: list[list[int]]) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each in a form that is the same whichever corner it starts at, and the corner that starts that form."""
    return (min(((a, b, c), 0), ((b, c, a), 1), ((c, a, b), 2)) for a, b, c in triangles)
