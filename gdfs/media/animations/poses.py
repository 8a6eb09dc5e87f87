"""Where each joint of a skeleton is within its parent, over time."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdfs.media.animations.paths import Path
from gdfs.media.models.scene import ROOT, Channel, Floats
from gdfs.media.models.space import compose, euler_quaternion, matrix_quaternion, rotation_matrix, unit

Flags = NDArray[np.bool_]

NO_TURN = (0, 0, 0, 1)


class Pose(NamedTuple):
    """A skeleton's transforms, by joint and frame. An extra last joint, ROOT, moves the whole skeleton."""

    translation: Floats
    rotation: Floats  # quaternions
    scale: Floats

    @staticmethod
    def of_tracks(tracks: Floats) -> Pose:
        """Return the pose of nine numbers a frame: a translation, Euler angles and a scale."""
        return Pose(tracks[..., :3].copy(), euler_quaternion(tracks[..., 3:6]), tracks[..., 6:].copy())

    @staticmethod
    def of_matrices(matrices: Floats, like: Pose) -> Pose:
        """Return the pose of 4 x 4 matrices, less any shear. `like` settles what a matrix leaves open.

        That is which axes a mirror image turns over, and which way an axis of no length points.
        """
        axes = transposed(matrices[..., :3, :3])
        signs = np.where(like.scale < 0, -1.0, 1.0)
        signs[..., 0] *= np.where(np.linalg.det(axes) * signs.prod(-1) < 0, -1, 1)
        directions = unit(axes * signs[..., None], transposed(rotation_matrix(like.rotation)))
        scale = signs * np.linalg.norm(axes, axis=-1)
        return Pose(matrices[..., :3, 3], matrix_quaternion(transposed(directions)), scale)

    @property
    def frames(self) -> int:
        return int(self.scale.shape[1])

    def copy(self) -> Pose:
        return Pose(*(values.copy() for values in self))

    def matrices(self) -> Floats:
        return compose(self.translation, rotation_matrix(self.rotation), self.scale)

    def world_matrices(self, parents: Sequence[int]) -> Floats:
        """Return where each joint is in the scene. Parents come before their children."""
        placed = self.matrices()
        for joint, parent in enumerate(parents):
            placed[joint] = placed[parent] @ placed[joint]
        return placed

    def at(self, frames: Floats) -> Pose:
        """Return the pose at these frames, which may be fractions. Past either end it holds.

        Quaternions are blended in a straight line and not along the arc, because Blender does so.
        """
        own, frames = np.arange(self.frames, dtype=float), frames.clip(0, self.frames - 1)
        rotation = unit(interpolate(own, continuous(self.rotation), frames), NO_TURN)
        return Pose(
            interpolate(own, self.translation, frames), rotation, interpolate(own, self.scale, frames)
        )

    def channels(
        self, wanted: Iterable[tuple[int, Path]], moving: Collection[tuple[int, Path]]
    ) -> list[Channel]:
        """Return a clip's channels for some joints and paths. Those that are not `moving` have one key."""
        return [
            Channel(
                joint, path, getattr(self, path)[joint, : None if (joint, path) in moving else 1].astype("f4")
            )
            for joint, path in wanted
        ]


def distances(one: Pose, other: Pose) -> Floats:
    """Return how far apart two poses are, by joint, frame and path. Rotations differ by radians."""
    turns = np.minimum(_lengths(one.rotation - other.rotation), _lengths(one.rotation + other.rotation))
    return np.stack(
        [_lengths(one.translation - other.translation), 2 * turns, _lengths(one.scale - other.scale)], -1
    )


def inherited(scales: Floats, parents: Sequence[int]) -> Floats:
    """Return, for each joint, the product of the scales of all the joints above it."""
    above = np.ones_like(scales)
    for joint, parent in enumerate(parents):
        above[joint] = above[parent] * scales[parent]
    return above


def ancestors(joint: int, parents: Sequence[int]) -> list[int]:
    """Return the joints above this one, from the top down and without ROOT."""
    found: list[int] = []
    while (joint := parents[joint]) != ROOT:
        found.insert(0, joint)
    return found


def interpolate(times: Floats, values: Floats, wanted: Floats) -> Floats:
    """Return rows of `values`, which has one for each time, on straight lines that run on past the ends."""
    if len(times) == 1:
        return values.repeat(len(wanted), -2)
    span = spans(times, wanted)
    share = ((wanted - times[span]) / (times[span + 1] - times[span]))[:, None]
    return np.asarray((1 - share) * values[..., span, :] + share * values[..., span + 1, :])


def spans(times: Floats, wanted: Floats) -> NDArray[np.intp]:
    """Return the index of the time before each wanted one, of those that have another after them."""
    return (np.searchsorted(times, wanted, "right") - 1).clip(0, max(len(times) - 2, 0))


def continuous(quaternions: Floats) -> Floats:
    """Return the same rotations, signed so that each is the short way from the one in the row before."""
    agreement = (quaternions[..., 1:, :] * quaternions[..., :-1, :]).sum(-1, keepdims=True)
    signed = quaternions.copy()
    signed[..., 1:, :] *= np.where(agreement < 0, -1, 1).cumprod(-2)
    return signed


def transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=-1))
