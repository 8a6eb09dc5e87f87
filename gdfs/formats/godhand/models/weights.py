"""Which bones the corners of saved triangles follow."""

from functools import cached_property

import numpy as np

from gdfs.formats.godhand.models import vertices
from gdfs.formats.godhand.models.corners import three_weights
from gdfs.formats.godhand.models.layout import Tables, bone_name, number_in
from gdfs.formats.godhand.models.vertices import Records
from gdfs.formats.godhand.motions.posing import bone_positions
from gdfs.media.models.losses import INHERITED_WEIGHTS, TOO_MANY_WEIGHTS, Loss
from gdfs.media.models.points import nearest
from gdfs.media.models.reading import SavedObject, SavedScene
from gdfs.media.models.rig import NO_JOINT, Rig
from gdfs.media.models.scene import Floats, Integers, Mask
from gdfs.media.models.space import inverse

CAMERA_BONES = 27, 28  # in the player, a move's eye and its target

_LOOSE_OBJECT = Loss(
    "{} has no weights, and is bound to the nearest bone, {}",
    "objects have no weights, and each is bound to the nearest bone",
    "to choose, parent it to a bone or weight it",
)
_LOOSE_VERTICES = Loss(
    "{}: each vertex with no weights is bound to the nearest bone",
    "objects have vertices with no weights, each of which is bound to the nearest bone",
    "weight them to choose",
)


class Weigher:
    """The conversion of a saved scene's weights to the model's bones, with defaults where it has none."""

    def __init__(self, model: Tables, scene: SavedScene) -> None:
        self._model, self._losses = model, scene.losses
        self.rig = Rig(scene, bone_positions(model.bones), self._bone_named)

    def weights(self, name: str, positions: Floats, nodes: Integers, weights: Floats) -> Floats:
        """Return three bones and their percents for each vertex, or NaN for one with no weights."""
        bones, weights = self.rig.influences(name, nodes, weights)
        bones = self._off_the_camera(bones, positions)
        kept, lost = three_weights(bones, weights)
        if (lost > 0.005).any():
            self._losses.note(TOO_MANY_WEIGHTS, name, 3)
        return np.where(weights.any(1, keepdims=True), kept, np.nan)

    def bind(self, saved: SavedObject, faces: Records, is_new: bool) -> None:
        """Give weights to the corners that have none, but for those that a stored vertex will give some."""
        corners = faces["corners"]
        is_loose = np.isnan(corners["weight"][..., 0])
        if not is_loose.any():
            return
        points = corners["position"][is_loose]
        if is_loose.all() and (parent := self._bone_named(saved.parent_name)) != NO_JOINT:
            chosen = self._off_the_camera(np.full((len(points), 1), parent), points)[:, 0]
        elif not is_new:
            self._losses.note(INHERITED_WEIGHTS, saved.name)
            return
        elif is_loose.all():
            chosen = self._nearest((points.min(0) + points.max(0))[None] / 2, ~self._is_camera)
            self._losses.note(_LOOSE_OBJECT, saved.name, bone_name(chosen[0]))
        else:
            chosen = self._nearest(points, ~self._is_camera)
            self._losses.note(_LOOSE_VERTICES, saved.name)
        corners["weight"][is_loose] = chosen[:, None] * (1, 0, 0, 0, 0, 0) + (0, 0, 0, 100, 0, 0)

    def _bone_named(self, name: str) -> int:
        number = number_in(name, "bone")
        return number if number is not None and number < len(self._model.bones) else NO_JOINT

    def _off_the_camera(self, bones: Integers, positions: Floats) -> Integers:
        """Return the bones, with each of the camera's replaced by the nearest that the stored model uses."""
        is_camera = self._is_camera[bones]
        if not is_camera.any():
            return bones
        return np.where(is_camera, self._nearest(positions, self._is_used)[:, None], bones)

    def _nearest(self, points: Floats, is_allowed: Mask) -> Integers:
        return np.flatnonzero(is_allowed)[nearest(points, self.rig.positions[is_allowed])]

    @cached_property
    def _is_camera(self) -> Mask:
        """Return which bones carry the camera. In a model that weights vertices to them, none does."""
        is_candidate = np.isin(np.arange(len(self._model.bones)), CAMERA_BONES)
        return is_candidate & ~self._is_used if is_candidate.any() else is_candidate

    @cached_property
    def _is_used(self) -> Mask:
        model = self._model
        is_used = np.zeros(len(model.bones), bool)
        for node in model.nodes:
            for buffer in node.buffers:
                stored = vertices.decode(model.data.read(buffer.at, buffer.size), buffer, node.is_room)
                bones, percents = vertices.influences(stored, len(model.bones))
                is_used[bones[percents > 0]] = True
        is_used[0] |= not is_used.any()
        return is_used


def at_the_origin(model: Tables, scene: SavedScene) -> SavedScene:
    """Return the scene without the move of the whole figure that a motion, or its author, has left in it."""

    def displacement(candidate: SavedScene) -> float:
        return sum(Weigher(model, candidate).rig.displacements().values())

    return min(scene, scene.moved(inverse(scene.armature)), key=displacement)
