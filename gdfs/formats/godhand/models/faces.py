"""A saved object as faces in a model's own units. What the game cannot take is refused here."""

from collections.abc import Sequence

import numpy as np

from gdfs.core.errors import PackError
from gdfs.formats.godhand.models.corners import CORNER, FACE
from gdfs.formats.godhand.models.vertices import FULL_COLOUR, ROOM_UNITS, UV_UNITS, Records
from gdfs.formats.godhand.models.weights import Weigher
from gdfs.media.models.normals import is_inside_out
from gdfs.media.models.reading import SavedObject
from gdfs.media.models.scene import Floats, Primitive
from gdfs.media.models.space import inverse, transformed, unit

_SHORT = np.iinfo(np.int16)


def faces_of(
    saved: SavedObject, textures: Sequence[int], placement: Floats, is_room: bool, weigher: Weigher | None
) -> Records:
    """Return an object's faces. It has a texture for each primitive, and `placement` is its node's matrix."""
    is_in_place = np.allclose(saved.matrix, placement, rtol=1e-5, atol=1e-5)
    made = []
    for part, texture in zip(saved.primitives, textures, strict=True):
        if not is_in_place:
            part = transformed(part, inverse(placement) @ saved.matrix)
        faces = np.empty(len(part.triangles), FACE)
        faces["corners"], faces["texture"] = _corners(saved.name, part, is_room, weigher), texture
        made.append(faces)
    return np.concatenate(made)


def faces_inwards(faces: Records) -> bool:
    """Return whether the triangles are wound against their normals."""
    return is_inside_out(faces["corners"]["position"], faces["corners"]["normal"])


def _corners(name: str, part: Primitive, is_room: bool, weigher: Weigher | None) -> Records:
    used, triangles = np.unique(part.triangles, return_inverse=True)
    corners = np.full(len(used), np.nan, CORNER)
    corners["position"] = _positions(name, part.positions[used], is_room)
    if part.normals is not None:
        corners["normal"] = unit(part.normals[used], np.nan)
    if part.uvs is not None:
        corners["uv"] = uvs = np.rint((part.uvs[used] - (0, 1)) * UV_UNITS)
        if not ((uvs >= _SHORT.min) & (uvs <= _SHORT.max)).all():
            raise PackError(f"{name} has a UV out of range; the limit is 8 repeats of the picture either way")
    if part.colours is not None:
        corners["colour"][:, : part.colours.shape[1]] = (part.colours[used] * FULL_COLOUR).clip(0, 255)
    if weigher and part.joints is not None and part.weights is not None:
        corners["weight"] = weigher.weights(name, corners["position"], part.joints[used], part.weights[used])
    return corners[triangles.reshape(-1, 3)]


def _positions(name: str, positions: Floats, is_room: bool) -> Floats:
    if not np.isfinite(positions.astype(np.float32)).all():
        raise PackError(f"{name} has a vertex whose position is not a finite number")
    if not is_room:
        return positions.astype(np.float32)
    whole = np.rint(positions * ROOM_UNITS)
    if whole.min() < _SHORT.min or whole.max() > _SHORT.max:
        raise PackError(
            f"{name} reaches {abs(positions).max():.2f} m from its origin, "
            f"and the limit for scenery is {_SHORT.max / ROOM_UNITS} m"
        )
    return whole
