"""Rotations as Euler angles that run on smoothly from frame to frame. They turn about X, Y and then Z."""

import numpy as np

from gdfs.media.animations.poses import Flags
from gdfs.media.models.scene import Floats
from gdfs.media.models.space import rotation_matrix

_LOCKED = 1e-3  # below this cosine of y, x and z turn about one axis
_NEARLY_LOCKED = 0.5
_FAST = 0.1  # radians a frame


def euler_angles(quaternions: Floats, start: Floats) -> Floats:
    """Return angles by joint and frame, each the nearest to the frame before, and the first to `start`."""
    matrices = rotation_matrix(quaternions)
    is_locked = np.hypot(matrices[..., 0, 0], matrices[..., 1, 0]) < _LOCKED
    z = np.arctan2(matrices[..., 1, 0], matrices[..., 0, 0])
    solutions = np.stack([_with_z(matrices, z), _with_z(matrices, z + np.pi)])
    angles, previous = np.empty((*z.shape, 3)), start
    for frame in range(z.shape[1]):
        choices = solutions[:, :, frame]
        if (locked := is_locked[:, frame]).any():
            choices[:, locked] = _with_z(matrices[locked, frame], previous[locked, 2])
        steps = (choices - previous + np.pi) % (2 * np.pi) - np.pi
        first, second = (steps * steps).sum(-1, keepdims=True)
        previous = angles[:, frame] = previous + np.where(first <= second, *steps)
    return angles


def unsteady_frames(angles: Floats) -> Flags:
    """Return the frames on which x and z both need keys, lest their curves drift apart in between.

    Near a quarter turn about Y, a small rotation can be a large step in both, which mostly cancel.
    """
    is_fast = (np.abs(np.diff(angles[..., ::2], axis=-2)) > _FAST).all(-1)
    is_near = np.abs(np.cos(angles[..., 1])) < _NEARLY_LOCKED
    steps = is_fast & (is_near[..., 1:] | is_near[..., :-1])
    unsteady = np.zeros(is_near.shape, bool)
    unsteady[..., 1:] |= steps
    unsteady[..., :-1] |= steps
    return unsteady


def _with_z(matrices: Floats, z: Floats) -> Floats:
    """Return the x and y that are left once the turn about Z is undone, and that z."""
    sine, cosine = np.sin(z)[..., None], np.cos(z)[..., None]
    top = cosine * matrices[..., 0, :] + sine * matrices[..., 1, :]
    middle = cosine * matrices[..., 1, :] - sine * matrices[..., 0, :]
    x, y = np.arctan2(-middle[..., 2], middle[..., 1]), np.arctan2(-matrices[..., 2, 0], top[..., 0])
    return np.stack([x, y, z], -1)
