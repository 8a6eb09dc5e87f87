"""A motion played on a skeleton, and a pose turned back into the values of tracks."""

from collections.abc import Iterable, Sequence

import numpy as np

from gdfs.formats.godhand.models.layout import Bone, bone_name
from gdfs.formats.godhand.motion import CHANNELS, FRAMES_PER_SECOND, Tracks
from gdfs.formats.godhand.motions.curves import sample
from gdfs.formats.godhand.motions.legs import Leg
from gdfs.media.animations.paths import Path
from gdfs.media.animations.poses import Pose
from gdfs.media.models.scene import Clip, Floats, Joint, Transform

_FAR = 1e8  # past any true value; a damaged one is held to it, so that sums stay finite


def rest_joints(bones: Sequence[Bone]) -> list[Joint]:
    """Return the skeleton as a scene has it."""
    return [
        Joint(bone_name(number), bone.parent, Transform(_finite(np.array(bone.offset)).tolist()))
        for number, bone in enumerate(bones)
    ]


def bone_positions(bones: Sequence[Bone]) -> Floats:
    """Return where each bone rests in the model."""
    positions = np.zeros((len(bones) + 1, 3))  # the last is for ROOT
    for number, bone in enumerate(bones):
        positions[number] = positions[bone.parent] + _finite(np.array(bone.offset))
    return positions[:-1]


def bake(name: str, motion: Tracks, bones: Sequence[Bone], channels: Iterable[tuple[int, Path]]) -> Clip:
    """Return a clip of these channels. One that the motion lacks is at rest, not as the last clip left it."""
    return Clip(name, FRAMES_PER_SECOND, Performance(motion, bones).pose.channels(channels, motion.moving))


class Performance:
    """One motion on one skeleton. Arrays have a last row for the whole object, which ROOT finds."""

    def __init__(self, motion: Tracks, bones: Sequence[Bone]) -> None:
        self.parents = [bone.parent for bone in bones]
        offsets = _finite(np.array([*(bone.offset for bone in bones), (0, 0, 0)], float))
        self.legs = [
            Leg(thigh, hinge, self.parents, offsets)
            for thigh, hinge in motion.hinges.items()
            if self.parents[thigh + 1 : thigh + 3] == [thigh, thigh + 1]
        ]
        self.values = np.zeros((len(offsets), motion.frames, CHANNELS))  # by bone, frame and channel
        self.values[..., :3], self.values[..., 6:] = offsets[:, None], 1
        for leg in self.legs:
            self.values[leg.foot, :, :3] = bone_positions(bones)[leg.foot] + leg.toe_offset
        for track, values in zip(motion.tracks, _finite(sample(motion)).clip(-_FAR, _FAR), strict=True):
            self.values[track.bone, :, track.channel] = values
        self.pose = self.solved(self.values)

    def solved(self, values: Floats) -> Pose:
        """Return the pose that this motion would give if its tracks had these values."""
        pose = Pose.of_tracks(values)
        for leg in self.legs:
            leg.solve(pose)
        return pose

    def positions(self, pose: Pose) -> Floats:
        """Return where each bone is in the scene, at each frame."""
        return pose.world_matrices(self.parents)[..., :3, 3]

    def as_stored(self, pose: Pose) -> Pose:
        """Return a pose with its legs as this motion's tracks would give them, before they are solved."""
        stored = pose.copy()
        for leg in self.legs:
            leg.unsolve(stored)
        return stored


def _finite(numbers: Floats) -> Floats:
    return np.nan_to_num(numbers, posinf=0, neginf=0)
