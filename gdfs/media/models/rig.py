"""A saved file's joints, matched with the stored skeleton, which no save can change."""

from collections.abc import Callable

import numpy as np

from gdfs.core.errors import PackError
from gdfs.media.models.losses import Loss
from gdfs.media.models.points import extent
from gdfs.media.models.reading import SavedScene, without_copy_number
from gdfs.media.models.scene import Floats, Integers

NO_JOINT = -1
_NOT_JOINTS = ("neutral_bone", "root", "skeleton")  # the first is where Blender puts a vertex with no weights

_MOVED = Loss(
    "{} stays where it was, since the skeleton cannot be changed",
    "bones stay where they were, since the skeleton cannot be changed",
    "fit the mesh to the bones as they were",
)


class Rig:
    """The saved joints, by name. `number_of` gives a name's row in the stored `positions`, or NO_JOINT."""

    def __init__(self, scene: SavedScene, positions: Floats, number_of: Callable[[str], int]) -> None:
        self._scene, self.positions = scene, positions
        self._numbers = np.full(max(scene.joints, default=0) + 1, NO_JOINT)
        for node, joint in scene.joints.items():
            self._numbers[node] = number_of(joint.name)

    def displacements(self) -> dict[str, float]:
        """Return how far each saved joint is from its stored place, by name."""
        return {
            joint.name: float(np.linalg.norm(joint.position - self.positions[number]))
            for node, joint in self._scene.joints.items()
            if (number := self._numbers[node]) != NO_JOINT
        }

    def note_moved_joints(self) -> None:
        tolerance = 1e-3 * max(1, extent(self.positions) / 10)
        for name, distance in self.displacements().items():
            if distance > tolerance:
                self._scene.losses.note(_MOVED, name)

    def influences(self, name: str, nodes: Integers, weights: Floats) -> tuple[Integers, Floats]:
        """Return an object's weights by stored joint. Those of a vertex that has none are all 0."""
        joints, weights = self._numbers[nodes], np.nan_to_num(weights, posinf=0).clip(0)
        for node in np.unique(nodes[(joints == NO_JOINT) & (weights > 0)]).tolist():
            if without_copy_number(joint := self._scene.joints[node].name) not in _NOT_JOINTS:
                raise PackError(
                    f'{name} is weighted to "{joint}", which is none of the model\'s {len(self.positions)} '
                    "bones; remove its own armature and vertex groups, and parent it to the model's armature "
                    "with Automatic Weights"
                )
        return joints.clip(0), np.where(joints == NO_JOINT, 0, weights)
