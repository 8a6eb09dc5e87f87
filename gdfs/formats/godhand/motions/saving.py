"""The actions of a saved .glb, stored in the motions that they were shown from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.godhand.models.layout import Bone, bone_name
from gdfs.formats.godhand.motion import FRAMES_PER_SECOND, Motion, Tracks
from gdfs.formats.godhand.motions.posing import Performance, rest_joints
from gdfs.formats.godhand.motions.refitting import refit
from gdfs.media.animations.edits import Playback, SavedActions
from gdfs.media.animations.paths import ROTATION, SCALE
from gdfs.media.animations.poses import Pose
from gdfs.media.animations.reading import Action, read
from gdfs.media.animations.tracks import EditedTracks, changed_paths, edited_tracks
from gdfs.media.models.losses import some_of

NOISE = np.array([1e-4, 1e-4, 1e-4])  # by path: metres, radians and a factor
MAX_STRAY = 0.04  # in metres; a bone that the game puts further from its place is warned of

Saved = tuple[dict[str, Blob], list[str]]  # the motions that changed, by name, and warnings


class Stray(NamedTuple):
    """Where the game's leg is furthest from an action's."""

    distance: float
    motion: str
    thigh: int
    frame: int


def save_one(file: Blob, bones: Sequence[Bone], name: str, motion: Tracks) -> Saved:
    """Save a file's only action, whatever it is called."""
    saved = _read(file, bones)
    return _save_each(saved, bones, {name: (saved.only_action(), motion)})


def save_named(
    file: Blob, bones: Sequence[Bone], motions: Mapping[str, Tracks], names: Mapping[str, str]
) -> Saved:
    """Save each action to the motion that `names` gives for it."""
    saved = _read(file, bones)
    actions, others = saved.by_name(names)
    advice = f"use a name such as {next(iter(names))}"
    if not actions:
        raise PackError(f"its action {others[0]} is named for no motion; {advice}")
    pairs = {names[name]: (action, motions[names[name]]) for name, action in actions.items()}
    changed, warnings = _save_each(saved, bones, pairs)
    if others:
        which = (
            f"the action {others[0]} is"
            if len(others) == 1
            else f"{len(others)} actions ({some_of(others)}) are"
        )
        warnings.append(f"{which} named for no motion, and not saved; {advice}")
    return changed, warnings


def _read(file: Blob, bones: Sequence[Bone]) -> SavedActions:
    return SavedActions(read(file), rest_joints(bones), Playback(FRAMES_PER_SECOND, NOISE))


@np.errstate(all="ignore")
def _save_each(
    saved: SavedActions, bones: Sequence[Bone], pairs: Mapping[str, tuple[Action, Tracks]]
) -> Saved:
    changed, strays = {}, list[Stray]()
    for name, (action, motion) in pairs.items():
        shown = Performance(motion, bones)
        if (wanted := saved.edited(action, shown.pose)) is None:
            continue
        try:
            data = refit(motion, bones, shown, _edited_tracks(shown, wanted))
        except (Damaged, PackError) as error:
            raise PackError(f"{name}: {error}") from None
        if data:
            changed[name] = data
        replayed = Performance(Motion(data).tracks(len(bones)), bones) if data else shown
        strays += _strays(name, replayed, wanted)
    return changed, [_stray_warning(strays)] if strays else []


def _edited_tracks(shown: Performance, wanted: Pose) -> EditedTracks:
    original = shown.pose.at(np.arange(wanted.frames, dtype=float))
    edited = shown.as_stored(wanted)
    changed = changed_paths(edited, shown.as_stored(original), NOISE)
    for leg in shown.legs:
        changed[leg.shin] = changed[leg.thigh, SCALE] = False
        changed[leg.thigh, ROTATION] |= changed[leg.foot].any()  # or its hinge would not suit the new reach
    return edited_tracks(edited, changed, shown.values, NOISE)


def _strays(name: str, replayed: Performance, wanted: Pose) -> Iterator[Stray]:
    """Yield each leg that the game puts somewhere else than the action does."""
    misses = np.linalg.norm(replayed.positions(replayed.pose) - replayed.positions(wanted), axis=-1)
    for leg in replayed.legs:
        by_frame = misses[leg.shin : leg.foot + 1].max(0)
        if by_frame.max() > MAX_STRAY:
            yield Stray(by_frame.max(), name, leg.thigh, int(by_frame.argmax()))


def _stray_warning(strays: Sequence[Stray]) -> str:
    worst, motions = max(strays), list(dict.fromkeys(stray.motion for stray in strays))
    which = f"a leg in {worst.motion}" if len(strays) == 1 else f"{len(strays)} legs in {some_of(motions)}"
    where = f"frame {worst.frame}" + f" of {worst.motion}" * (len(motions) > 1)
    miss = f"that of {bone_name(worst.thigh)} is {1000 * worst.distance:.0f} mm off at {where}"
    return f"the game cannot follow {which}: {miss}; bend a knee only on its hinge, and never stretch a leg"
