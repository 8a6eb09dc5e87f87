"""A motion played on a skeleton, with the legs solved, as a clip."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gdfs.formats.godhand.models.curves import sample
from gdfs.formats.godhand.models.layout import Bone
from gdfs.formats.godhand.motion import FRAMES_PER_SECOND, Tracks
from gdfs.media.models.scene import ROOT, Channel, Clip, Floats
from gdfs.media.models.space import euler_quaternion, matrix_quaternion, rotation_matrix, unit

_DOWN = np.array([0.0, -1, 0])


def bone_positions(bones: Sequence[Bone]) -> Floats:
    """In the model, at rest."""
    positions = np.zeros((len(bones) + 1, 3))  # the last is for ROOT
    for number, bone in enumerate(bones):
        positions[number] = positions[bone.parent] + np.nan_to_num(bone.offset, posinf=0, neginf=0)
    return positions[:-1]


def bake(name: str, motion: Tracks, bones: Sequence[Bone], channels: Iterable[tuple[int, Any]]) -> Clip:
    """Any of `channels` that it does not set is held at rest, and not left as the last clip had it."""
    pose = _Pose(motion, bones)
    paths = {"translation": pose.translation, "rotation": pose.rotation, "scale": pose.scale}
    baked = [
        Channel(bone, path, paths[path][bone, : None if (bone, path) in motion.moving else 1].astype("f4"))
        for bone, path in channels
    ]
    return Clip(name, FRAMES_PER_SECOND, baked)


class _Pose:
    """Arrays of bones by frames. The last bone, which ROOT finds, is the whole object."""

    def __init__(self, motion: Tracks, bones: Sequence[Bone]) -> None:
        self._bones = bones
        self._offsets = np.array([*(bone.offset for bone in bones), (0, 0, 0)], float)
        legs = [a for a in motion.thighs if (bones[a + 1].parent, bones[a + 2].parent) == (a, a + 1)]
        numbers = np.zeros((len(bones) + 1, motion.frames, 9))
        numbers[..., :3], numbers[..., 6:] = self._offsets[:, None], 1
        for thigh in legs:
            numbers[thigh + 2, :, :3] = bone_positions(bones)[thigh + 2] + self._toe_offset(thigh + 2)
        for track, values in zip(motion.tracks, sample(motion), strict=True):
            numbers[track.bone, :, track.channel] = values
        self.translation, self.scale = numbers[..., :3], numbers[..., 6:]
        self.rotation = euler_quaternion(numbers[..., 3:6])
        for thigh in legs:
            self._solve(thigh, thigh + 1, thigh + 2)

    def _toe_offset(self, foot: int) -> Floats:
        has_toe = foot + 1 < len(self._bones) and self._bones[foot + 1].parent == foot
        return self._offsets[foot + 1] if has_toe else np.zeros(3)

    def _solve(self, thigh: int, shin: int, foot: int) -> None:
        """The foot's tracks are in the model's space: how it is turned, and where its toe is."""
        foot_turn = rotation_matrix(self.rotation[foot])
        ankle = self.translation[foot] - foot_turn @ self._toe_offset(foot)
        for above in self._ancestors(thigh):
            undo = _transposed(rotation_matrix(self.rotation[above]))
            ankle = (undo @ (ankle - self.translation[above])[..., None])[..., 0] / self.scale[above]
            foot_turn = undo @ foot_turn

        reach = ankle - self.translation[thigh]
        hinge = rotation_matrix(self.rotation[thigh])[..., 0]
        y = -unit(reach, _DOWN)
        z = unit(np.cross(hinge, y), (0, 0, 1))
        aim = np.stack([np.cross(y, z), y, z], -1)
        upper, lower = np.linalg.norm(self._offsets[[shin, foot]], axis=-1)
        distance = np.linalg.norm(reach, axis=-1)
        thigh_turn = aim @ _about_x(-_angle(upper, distance, lower)) @ _hanging(self._offsets[shin])
        shin_turn = aim @ _about_x(_angle(lower, distance, upper)) @ _hanging(self._offsets[foot])

        turns = [thigh_turn, _transposed(thigh_turn) @ shin_turn, _transposed(shin_turn) @ foot_turn]
        self.rotation[thigh : foot + 1] = matrix_quaternion(np.array(turns))
        self.translation[foot] = self._offsets[foot]

    def _ancestors(self, bone: int) -> list[int]:
        """From the root down."""
        found: list[int] = []
        while (bone := self._bones[bone].parent) != ROOT:
            found.insert(0, bone)
        return found


def _transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)


def _angle(side: float, other_side: Floats, opposite: float) -> Floats:
    """Between two sides of a triangle; 0 where they cannot reach."""
    cosine = (side**2 + other_side**2 - opposite**2) / np.maximum(2 * side * other_side, 1e-12)
    return np.asarray(np.arccos(cosine.clip(-1, 1)))


def _about_x(angles: Floats) -> Floats:
    return rotation_matrix(euler_quaternion(angles[:, None] * (1, 0, 0)))


def _hanging(offset: Floats) -> Floats:
    """The least turn that points a bone straight down, as a straight leg's are."""
    direction = unit(offset, _DOWN)
    return rotation_matrix(unit([*np.cross(direction, _DOWN), 1 + direction @ _DOWN], (1, 0, 0, 0)))
