"""An edited pose as a game stores it: nine tracks a joint, which are a translation, angles and a scale."""

from typing import NamedTuple

import numpy as np

from gdfs.media.animations.euler import euler_angles, unsteady_frames
from gdfs.media.animations.paths import ROTATION
from gdfs.media.animations.poses import Flags, Pose, distances
from gdfs.media.models.scene import Floats


class EditedTracks(NamedTuple):
    """An edited pose's tracks, as arrays by joint and track, and then by frame."""

    values: Floats
    pinned: Flags  # the frames that must be keys
    is_changed: Flags  # from the stored track, on the frames that the edited pose has


def changed_paths(edited: Pose, original: Pose, noise: Floats) -> Flags:
    """Return, by joint and path, whether two poses differ by more than that path's `noise`."""
    return np.asarray((distances(edited, original) > noise).any(1))


def held(stored: Floats, frames: int) -> Floats:
    """Return values by joint and frame, cut to this many frames or with the last one held."""
    return stored[:, np.minimum(np.arange(frames), stored.shape[1] - 1)]


def edited_tracks(edited: Pose, changed: Flags, stored: Floats, noise: Floats) -> EditedTracks:
    """Return the stored values, with those of the `changed` paths taken from the edited pose.

    `stored` is by joint, frame and track. Within a changed path, an axis that stayed as it was is unchanged.
    """
    stored = held(stored, edited.frames)
    angles, turned = stored[..., 3:6].copy(), changed[:, ROTATION]
    angles[turned] = euler_angles(edited.rotation[turned], angles[turned, 0])
    values = np.concatenate([edited.translation, angles, edited.scale], -1)
    is_changed = changed.repeat(3, -1) & (np.abs(values - stored) > noise.repeat(3)).any(1)
    values = np.where(is_changed[:, None], values, stored)
    pinned = np.zeros(values.shape, bool)
    pinned[..., 3] = pinned[..., 5] = unsteady_frames(values[..., 3:6])
    return EditedTracks(values.swapaxes(1, 2), pinned.swapaxes(1, 2), is_changed)
