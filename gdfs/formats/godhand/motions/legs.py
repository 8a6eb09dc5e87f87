"""The game's inverse kinematics: a motion stores where a toe goes, and the knee bends to reach it.

In the tracks, the foot's rotation is in the model's space, and its translation is the toe's place there.
The thigh's X axis is the hinge of the knee, and the shin has no tracks.
"""

from collections.abc import Sequence

import numpy as np

from gdfs.formats.godhand.motion import BACKWARD
from gdfs.media.animations.poses import Pose, ancestors, transposed
from gdfs.media.models.scene import Floats
from gdfs.media.models.space import euler_quaternion, matrix_quaternion, rotation_matrix, unit

_DOWN = np.array([0.0, -1, 0])
_STRAIGHT = 0.01  # in metres; a knee this near the line from hip to ankle tells nothing of its hinge


class Leg:
    """A thigh, a shin and a foot, which are three bones in a row."""

    def __init__(self, thigh: int, hinge: int, parents: Sequence[int], offsets: Floats) -> None:
        self.thigh, self.shin, self.foot = thigh, thigh + 1, thigh + 2
        has_toe = self.foot in parents[self.foot + 1 : self.foot + 2]
        self.toe_offset = offsets[self.foot + 1] if has_toe else np.zeros(3)
        self._upper, self._lower = offsets[self.shin], offsets[self.foot]
        self._bend = -1 if hinge == BACKWARD else 1
        self._above = ancestors(thigh, parents)

    def solve(self, pose: Pose) -> None:
        """Replace the leg's stored values with each bone's place in its parent."""
        foot_turn = rotation_matrix(pose.rotation[self.foot])
        ankle = pose.translation[self.foot] - foot_turn @ self.toe_offset
        for bone in self._above:
            undo = transposed(rotation_matrix(pose.rotation[bone]))
            ankle = _turned(undo, ankle - pose.translation[bone]) / pose.scale[bone]
            foot_turn = undo @ foot_turn

        reach = ankle - pose.translation[self.thigh]
        aim = _axes(rotation_matrix(pose.rotation[self.thigh])[..., 0], -reach)
        upper, lower = np.linalg.norm([self._upper, self._lower], axis=-1)
        distance = np.linalg.norm(reach, axis=-1)
        thigh_turn = aim @ _about_x(-self._bend * _angle(upper, distance, lower)) @ _hanging(self._upper)
        shin_turn = aim @ _about_x(self._bend * _angle(lower, distance, upper)) @ _hanging(self._lower)

        turns = [thigh_turn, transposed(thigh_turn) @ shin_turn, transposed(shin_turn) @ foot_turn]
        pose.rotation[self.thigh : self.foot + 1] = matrix_quaternion(np.array(turns))
        pose.translation[self.foot] = self._lower

    def unsolve(self, pose: Pose) -> None:
        """Undo `solve`. The shin is left as it is, since it is not stored."""

        def in_parent(bone: int, points: Floats) -> Floats:
            turned = _turned(rotation_matrix(pose.rotation[bone]), pose.scale[bone] * points)
            return np.asarray(pose.translation[bone] + turned)

        hip, knee = pose.translation[self.thigh], in_parent(self.thigh, pose.translation[self.shin])
        ankle = in_parent(self.thigh, in_parent(self.shin, pose.translation[self.foot]))
        posed = rotation_matrix(pose.rotation[self.thigh]) @ _hanging(self._upper)[0]
        across = self._bend * np.cross(knee - hip, ankle - knee)
        is_bent = np.linalg.norm(across, axis=-1) > _STRAIGHT * np.linalg.norm(ankle - hip, axis=-1)
        hinge = np.where((is_bent & ((across * posed).sum(-1) > 0))[:, None], across, posed)
        thigh_turn = _axes(hinge, hip - knee)

        foot_turn = rotation_matrix(pose.rotation[self.foot])
        for bone in reversed([*self._above, self.thigh, self.shin]):
            foot_turn = rotation_matrix(pose.rotation[bone]) @ foot_turn
        for bone in reversed(self._above):
            ankle = in_parent(bone, ankle)
        pose.rotation[[self.thigh, self.foot]] = matrix_quaternion(np.array([thigh_turn, foot_turn]))
        pose.translation[self.foot] = ankle + foot_turn @ self.toe_offset


def _turned(rotations: Floats, vectors: Floats) -> Floats:
    return (rotations @ vectors[..., None])[..., 0]


def _axes(across: Floats, up: Floats) -> Floats:
    """Return rotations whose Y axis is `up`, and whose X axis is as near to `across` as can be."""
    y = unit(up, -_DOWN)
    z = unit(np.cross(unit(across, (1, 0, 0)), y), (0, 0, 1))
    return np.stack([np.cross(y, z), y, z], -1)


def _angle(side: float, other_side: Floats, opposite: float) -> Floats:
    """Return the angle between two sides of a triangle, or 0 where they cannot reach."""
    cosine = (side**2 + other_side**2 - opposite**2) / np.maximum(2 * side * other_side, 1e-12)
    return np.asarray(np.arccos(cosine.clip(-1, 1)))


def _about_x(angles: Floats) -> Floats:
    return rotation_matrix(euler_quaternion(angles[:, None] * (1, 0, 0)))


def _hanging(offset: Floats) -> Floats:
    """Return the least rotation that points a bone straight down, as a straight leg's are."""
    direction = unit(offset, _DOWN)
    return rotation_matrix(unit([*np.cross(direction, _DOWN), 1 + direction @ _DOWN], (1, 0, 0, 0)))
