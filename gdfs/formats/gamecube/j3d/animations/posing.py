"""A BCK played on a model's skeleton, in glTF's terms and back.

In glTF a joint takes on all of its parent's scale. In the game it may undo that scale, but for where it
puts the joint. Such a joint is shown under a helper, which has the joint's translation and the inverse of
the parent's scale.
"""

from collections.abc import Container, Sequence

import numpy as np

from gdfs.formats.gamecube.j3d.animations.angles import HALF_TURN
from gdfs.formats.gamecube.j3d.animations.layout import FRAMES_PER_SECOND, Content
from gdfs.formats.gamecube.j3d.hierarchy import read_hierarchy
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.skeleton import JOINT, JOINTS_AT, MAYA, SOFTIMAGE, Skeleton
from gdfs.media.animations.hermite import evaluate
from gdfs.media.animations.paths import PATHS
from gdfs.media.animations.poses import Pose, inherited
from gdfs.media.models.scene import ROOT, Clip, Floats, Joint, Scene, Transform

RECORD_ORDER = (2, 5, 8, 1, 4, 7, 0, 3, 6)  # where a record has each of a pose's nine tracks
HELPER = "{}_unscale"
_AT_REST = (0, 0, 0, 0, 0, 0, 1, 1, 1)
_NO_SCALE = 1e-6  # which cannot be undone
_FAR = 1e8  # past any true value; a damaged one is held to it, so that sums stay finite


class Performance:
    """One BCK on one skeleton. With no BCK, it is at rest and has every helper that any could need.

    Given the names of a saved file's `nodes`, it has that file's helpers, which may be another BCK's.
    Stored arrays have a row for each joint in the scene's order, and shown ones for each helper too.
    """

    def __init__(
        self, sections: Sections, content: Content | None, nodes: Container[str] | None = None
    ) -> None:
        skeleton = Skeleton(sections, read_hierarchy(sections["INF1"]))
        self.indexes = list(skeleton.places)  # in JNT1 and in a BCK
        self.names = [joint.name for joint in skeleton.joints]
        self._parents = [joint.parent for joint in skeleton.joints]
        self._multiplies = skeleton.scaling == SOFTIMAGE
        self._compensates = [
            parent != ROOT and (self._multiplies or (skeleton.scaling == MAYA and compensates))
            for parent, (_, compensates) in zip(self._parents, skeleton.stored, strict=True)
        ]
        records = sections["JNT1"].remapped(JOINTS_AT, JOINT)
        rest = _rest_values([records[index] for index in self.indexes])
        self.values = _sampled(content, self.indexes) if content else rest  # by joint, frame and track

        is_scaled = (self._node_scales(np.hstack([rest, self.values])[..., 6:]) != 1).any((1, 2))
        needs_helper = np.array(self._compensates) & (is_scaled[self._parents] | (content is None))
        has_helper = (
            needs_helper
            if nodes is None
            else np.array([HELPER.format(name) in nodes for name in self.names]) & self._compensates
        )
        self._helped, self._unhelped = np.flatnonzero(has_helper), np.flatnonzero(needs_helper & ~has_helper)
        self._places = np.r_[np.cumsum(1 + has_helper) - 1, ROOT]  # of each joint; its helper is just before
        self.joints = self._shown_joints(self._shown(rest))
        self.pose = self._shown(self.values)

    def scene(self, still: Scene, name: str | None) -> Scene:
        """Return the model's scene on the shown skeleton, with a clip if it is given a name."""
        meshes = [
            mesh._replace(
                primitives=[
                    part if part.joints is None else part._replace(joints=self._places[part.joints])
                    for part in mesh.primitives
                ]
            )
            for mesh in still.meshes
        ]
        wanted = [(joint, path) for joint in range(len(self.joints)) for path in PATHS]
        moving = {
            (joint, path) for joint, path in wanted if np.ptp(getattr(self.pose, path)[joint], axis=0).any()
        }
        channels = self.pose.channels(wanted, moving or wanted[:1])  # a still pose lasts its time too
        clips = [] if name is None else [Clip(name, FRAMES_PER_SECOND, channels)]
        return still._replace(meshes=meshes, joints=self.joints, clips=clips)

    def as_stored(self, shown: Pose, like: Pose) -> tuple[Pose, Floats]:
        """Return the pose that a BCK must have to look as shown, and the shear that each joint loses."""
        matrices = shown.matrices()
        local = matrices[self._places]
        local[self._helped] = matrices[self._places[self._helped] - 1] @ local[self._helped]
        like = like._replace(scale=self._node_scales(like.scale))
        stored, shears = like.copy(), np.zeros(len(self._parents))
        for joint, parent in enumerate(self._parents):
            if parent == ROOT:  # a BCK has no track for the skeleton as a whole
                local[joint] = local[ROOT] @ local[joint]
            elif self._compensates[joint]:
                local[joint, :, :3, :3] *= _undoable(stored.scale[parent])[..., None]
            own = Pose.of_matrices(local[joint], Pose(*(values[joint] for values in like)))
            stored.translation[joint], stored.rotation[joint], stored.scale[joint] = own
            shears[joint] = np.abs(own.matrices() - local[joint]).max() / max(
                np.abs(own.scale).max(), _NO_SCALE
            )
        if self._multiplies:
            stored.scale[:ROOT] /= _undoable(stored.scale[self._parents])
        return stored, shears

    def _node_scales(self, scales: Floats) -> Floats:
        """Return the scale of each joint's node. By Softimage's rule, scales multiply down the tree."""
        return scales * inherited(scales, self._parents) if self._multiplies else scales

    def _shown(self, values: Floats) -> Pose:
        scales = self._node_scales(values[..., 6:])
        rows = np.full((len(values) + len(self._helped), *values.shape[1:]), _AT_REST, float)
        rows[self._places] = np.concatenate([values[..., :6], scales], -1)
        helped = self._places[self._helped]
        rows[helped - 1, :, :3], rows[helped, :, :3] = rows[helped, :, :3], 0
        above = _undoable(scales[self._parents])
        rows[helped - 1, :, 6:] = 1 / above[self._helped]
        rows[self._places[self._unhelped], :, 6:] /= above[self._unhelped]  # the nearest that glTF can say
        return Pose.of_tracks(rows)

    def _shown_joints(self, rest: Pose) -> list[Joint]:
        joints: list[Joint] = []
        for name, parent, place in zip(self.names, self._parents, self._places.tolist(), strict=False):
            above = int(self._places[parent])
            for own_name in [HELPER.format(name), name][len(joints) == place :]:
                joints.append(
                    Joint(own_name, above, Transform(*(values[len(joints), 0].tolist() for values in rest)))
                )
                above = len(joints) - 1
        return joints


def _rest_values(records: Sequence[Sequence[float]]) -> Floats:
    """Return JNT1's pose as one frame. A scale of 0 is taken as 1, since a bind pose must be undone."""
    numbers = np.nan_to_num(np.array(records, float)[:, 1:]).clip(-_FAR, _FAR)
    rows = np.hstack([numbers[:, 6:], numbers[:, 3:6] * np.pi / HALF_TURN, _undoable(numbers[:, :3])])
    return np.vstack([rows, _AT_REST])[:, None]


def _sampled(content: Content, indexes: Sequence[int]) -> Floats:
    (joints,), frames = content.groups, content.frames + 1  # the last frame is where a loop starts again
    tracks = [joints[index].tracks[n] for index in indexes for n in RECORD_ORDER] + list(_AT_REST)
    curves = [track if isinstance(track, tuple) else ((0, track, 0),) for track in tracks]
    keys = np.array([(*key, key[-1])[:4] for curve in curves for key in curve], float)
    values = evaluate(keys, np.array([*map(len, curves)]), frames, slopes_per_frame=True)
    values = values.clip(-_FAR, _FAR).reshape(-1, len(RECORD_ORDER), frames).swapaxes(1, 2)
    values[..., 3:6] *= 2**content.shift * np.pi / HALF_TURN
    return values


def _undoable(scales: Floats) -> Floats:
    return np.where(np.abs(scales) < _NO_SCALE, 1, scales)
