"""What a saved action changes in the pose that was shown.

An exporter samples an action at its own rate, which loses what happens between the samples. So the action
is compared with the shown pose at those times alone, and the difference is carried over to the frames.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from gdfs.core.errors import PackError
from gdfs.media.animations.limits import MAX_FRAMES, MAX_SAMPLES
from gdfs.media.animations.paths import SCALE, TRANSLATION
from gdfs.media.animations.poses import (
    Pose,
    continuous,
    distances,
    inherited,
    interpolate,
    spans,
    transposed,
)
from gdfs.media.animations.reading import Action, SavedAnimations
from gdfs.media.animations.rig import COLLAPSED, Rig
from gdfs.media.animations.tracks import changed_paths
from gdfs.media.models.losses import some_of
from gdfs.media.models.scene import Floats, Joint
from gdfs.media.models.space import matrix_quaternion, rotation_matrix

_WIDEST_GAP = 1 / 20  # in seconds; keys that are further apart are no exporter's samples
_PRECISION = 1e-6  # of a 32-bit float, after a few sums
_SUFFIXES = re.compile(r"(_skeleton)?(\.\d{3})*$")  # which Blender adds to an action's name


class Playback(NamedTuple):
    """A game's frame rate, and how small a change in its poses is too small to count."""

    frames_per_second: int
    noise: Floats  # by path, the most that an untouched trip through an editor changes it


class SavedActions:
    """The actions of a saved .glb that move a skeleton."""

    def __init__(self, saved: SavedAnimations, joints: Sequence[Joint], playback: Playback) -> None:
        nodes, actions = saved
        self._rig, self._playback = Rig(joints, nodes), playback
        self._actions = [own for action in actions if (own := self._rig.own_part(action)).samplers]
        if not self._actions:
            raise PackError("it has no action that moves the armature; export it with Animation ticked")

    def only_action(self) -> Action:
        if len(self._actions) > 1:
            names = some_of([action.name for action in self._actions])
            raise PackError(
                f"it has {len(self._actions)} actions ({names}); delete all but the one to be saved"
            )
        return self._actions[0]

    def by_name(self, names: Collection[str]) -> tuple[dict[str, Action], list[str]]:
        """Return the action for each of these names that has one, and the names of the other actions."""
        found, others = dict[str, Action](), []
        for action in self._actions:
            name = action.name if action.name in names else _SUFFIXES.sub("", action.name)
            if name in found:
                raise PackError(
                    f"its actions {found[name].name} and {action.name} are both {name}; delete one"
                )
            if name in names:
                found[name] = action
            else:
                others.append(action.name)
        return found, others

    def edited(self, action: Action, shown: Pose) -> Pose | None:
        """Return the action's pose at each frame, or None if it is the shown one.

        Paths that it leaves alone have exactly the shown values. Its first key is the first frame.
        """
        rate = self._playback.frames_per_second
        keys = np.unique(
            np.concatenate([one.times for own in action.samplers.values() for one in own.values()])
        )
        start, keyed = keys[0], (keys - keys[0]) * rate
        count = self._frame_count(action, keyed, shown)
        frames = np.arange(count, dtype=float)
        if count != shown.frames:
            frames = frames.clip(0, keyed[-1])  # so that a loop ends on its last key
        gaps = np.diff(keyed, append=keyed[-1])[np.searchsorted(keyed, frames, "right") - 1]
        sparse = frames[gaps > _WIDEST_GAP * rate]
        moments = _distinct(np.concatenate([keyed, sparse]))

        before = shown.at(moments)
        with np.errstate(all="ignore"):
            after = self._rig.pose(action, start + moments / rate, before)
        changed = changed_paths(after, before, self._noise(shown, before))
        if count == shown.frames and not changed.any():
            return None
        carried = _carried(shown.at(frames), before, after, moments, frames)
        kept = shown.at(np.arange(count, dtype=float))
        return Pose(*(np.where(changed[:, n, None, None], carried[n], kept[n]) for n in range(3)))

    def _frame_count(self, action: Action, keyed: Floats, shown: Pose) -> int:
        """Return the shown count if the action ends at most a sample early, since Blender drops that much."""
        rate = self._playback.frames_per_second
        sample = min(np.diff(keyed).max() if len(keyed) > 1 else np.inf, _WIDEST_GAP * rate)
        is_as_long = 0 <= shown.frames - 1 - keyed[-1] <= sample + 0.01
        count = shown.frames if is_as_long else round(keyed[-1]) + 1
        if count > MAX_FRAMES:
            raise PackError(f"the action {action.name} has {count:,} frames, and the limit is {MAX_FRAMES:,}")
        if max(count, len(keyed)) * len(shown.scale) > MAX_SAMPLES:
            raise PackError(f"the action {action.name} is past the limit of {MAX_SAMPLES:,} bones times keys")
        return count

    def _noise(self, shown: Pose, sampled: Pose) -> Floats:
        """Return how far an untouched action may be from the shown pose, by joint, moment and path."""
        base = self._playback.noise
        sway = distances(shown, shown.at(np.zeros(1))).max(1, keepdims=True)
        noise = base + np.where(sway < 4 * base, sway, 0)  # Blender exports what barely moves as still
        noise += (
            _PRECISION
            * shown.frames
            * distances(shown, shown.at(np.arange(shown.frames) - 1.0)).max(1, keepdims=True)
        )
        # Blender works out a joint from where it and its parent are in the scene.
        noise[..., TRANSLATION] += _PRECISION * np.abs(shown.translation).max()
        least = inherited(np.abs(sampled.scale).min(-1, keepdims=True), self._rig.parents)
        return np.asarray(noise / least.clip(COLLAPSED, 1))


def _distinct(moments: Floats) -> Floats:
    """Return the moments in order, without those that only rounding sets apart from the one before."""
    ordered = np.sort(moments)
    return ordered[np.diff(ordered, prepend=-1) > 1e-3]


def _carried(shown: Pose, before: Pose, after: Pose, moments: Floats, frames: Floats) -> Pose:
    """Return the edited pose at the frames, given the shown one there, and both poses at the moments."""

    def vectors(path: int) -> Floats:
        edits = np.stack([after[path] - before[path], after[path]])
        added, replaced = interpolate(moments, edits, frames)
        return _smoothest(edits, [shown[path] + added, replaced], moments, frames)

    old, new, base = (rotation_matrix(pose.rotation) for pose in (before, after, shown))
    turns = continuous(matrix_quaternion(np.stack([transposed(old) @ new, new @ transposed(old), new])))
    inner, outer, replaced = rotation_matrix(interpolate(moments, turns, frames))
    rotations = matrix_quaternion(np.stack([base @ inner, outer @ base, replaced]))
    return Pose(vectors(TRANSLATION), _smoothest(turns, list(rotations), moments, frames), vectors(SCALE))


def _smoothest(edits: Floats, results: Sequence[Floats], moments: Floats, frames: Floats) -> Floats:
    """Return, for each joint and frame, the result of whichever reading of the edit bends least there.

    All readings agree at the moments. In between, a bone that was nudged keeps the detail of its old
    movement, and one that was animated anew takes none of it.
    """
    if len(moments) < 3:
        return results[-1]
    slopes = np.diff(edits, axis=-2) / np.diff(moments)[:, None]
    bends = np.pad(np.linalg.norm(np.diff(slopes, axis=-2), axis=-1), [(0, 0), (0, 0), (1, 1)], "edge")
    span = spans(moments, frames)
    return np.asarray(np.choose((bends[..., span] + bends[..., span + 1]).argmin(0)[..., None], results))
