"""The corners of saved triangles in a model's own units, and the stored values that they become.

A number that the saved file does not give is NaN, and is taken from the stored vertex.
"""

import numpy as np
from numpy.typing import NDArray

from gdfs.formats.godhand.models import vertices
from gdfs.formats.godhand.models.vertices import FULL_COLOUR, Records
from gdfs.media.models.normals import NORMAL_NOISE
from gdfs.media.models.pairing import Faces
from gdfs.media.models.points import POSITION_NOISE
from gdfs.media.models.scene import Floats, Integers
from gdfs.media.models.space import heaviest_weights, unit

CORNER = np.dtype(
    [
        ("position", float, 3),
        ("normal", float, 3),
        ("uv", float, 2),
        ("colour", float, 4),
        ("weight", float, 6),
    ]
)
FACE = np.dtype([("corners", CORNER, 3), ("texture", int)])

COLOUR_NOISE = 0.75  # of 128; Blender keeps colours as sRGB bytes


def shown(stored: Records, bones: int) -> Records:
    """Return the corners that a .glb of these vertices gives, if it is saved untouched."""
    corners = np.empty(len(stored), CORNER)
    corners["position"] = vertices.positions(stored)
    corners["normal"] = unit(stored["normal"][:, :3], (0, 1, 0))
    corners["uv"] = stored["uv"]
    corners["colour"] = np.minimum(stored["colour"], FULL_COLOUR)
    joints, weights = vertices.influences(stored, bones)
    weights[~weights.any(1), 0] = 1
    corners["weight"] = three_weights(joints, weights)[0]
    return corners


def three_weights(joints: Integers, weights: Floats) -> tuple[Floats, Floats]:
    """Return the three heaviest bones in rising order with their percents, and the share of the rest."""
    bones, kept, lost = heaviest_weights(joints, weights, 3)
    exact = 100 * kept / kept.sum(1, keepdims=True)
    percents = np.floor(exact)
    ranks = np.argsort(np.argsort((percents - exact).round(3), 1, kind="stable"), 1)
    percents += ranks < 100 - percents.sum(1, keepdims=True)
    order = np.argsort(np.where(percents > 0, bones, 256), 1)
    pairs = [np.take_along_axis(part, order, 1) for part in (bones * (percents > 0), percents)]
    return np.hstack(pairs), lost


def has_moved(wanted: Records, before: Records) -> NDArray[np.bool_]:
    """Return which corners have moved by more than Blender's rounding would move them."""
    noise = POSITION_NOISE * np.maximum(1, abs(before["position"]).max(-1, keepdims=True))
    return np.asarray((abs(wanted["position"] - before["position"]) > noise).any(-1))


def settle(wanted: Records, stored: Records, before: Records) -> Records:
    """Return `stored`, changed only where `wanted` differs from `before`, which is how it was shown."""
    settled = stored.copy()
    moved = has_moved(wanted, before)
    settled["position"][moved] = wanted["position"][moved]
    turned = np.linalg.norm(wanted["normal"] - before["normal"], axis=1) > NORMAL_NOISE
    settled["normal"][turned, :3] = np.rint(127 * wanted["normal"][turned])
    for name, noise in ("uv", 0), ("colour", COLOUR_NOISE):
        changed = abs(wanted[name] - before[name]) > noise
        settled[name][changed] = np.rint(wanted[name][changed])
    weighted = (abs(wanted["weight"] - before["weight"]) > 0).any(1)
    settled["weight"][weighted, 1:7] = wanted["weight"][weighted] * (4, 4, 4, 1, 1, 1)
    return settled


def is_collapsed(corners: Records) -> NDArray[np.bool_]:
    """Return, for each triangle, whether two of its corners are together in every pose."""
    following = np.roll(corners, 1, 1)
    is_apart = has_moved(corners, following) | (abs(corners["weight"] - following["weight"]) > 0).any(-1)
    return np.asarray(~is_apart.all(1))


def for_pairing(faces: Records) -> Faces:
    """Return the faces in the form in which saved ones are paired with stored ones."""
    corners = faces["corners"]
    return Faces(
        corners["position"], corners["uv"], corners["weight"], faces["texture"], is_collapsed(corners)
    )
