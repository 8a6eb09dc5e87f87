"""A motion with its changed tracks fitted anew, in as few bytes as keep its bones near their places."""

from collections.abc import Sequence

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.godhand.models.layout import Bone
from gdfs.formats.godhand.motion import HEADER, SIZES, Motion, Track, Tracks
from gdfs.formats.godhand.motions.posing import Performance
from gdfs.formats.godhand.motions.writing import Encoded, encode, write
from gdfs.media.animations.paths import ROTATION
from gdfs.media.animations.poses import ancestors
from gdfs.media.animations.tracks import EditedTracks
from gdfs.media.models.scene import ROOT, Floats

TOLERANCES = (0.001, 0.004, 0.001)  # how near a fitted curve keeps, by path: metres, radians and a factor
NEAR = 0.005  # in metres; 99% of the bones' positions should come out this near
# How far one track's error may move any bone, in metres. The next is tried while too many are not NEAR.
ALLOWANCES = (np.inf, 0.002, 0.0014, 0.001, 0.0007)

Key = tuple[int, int]  # a bone and a channel


def refit(motion: Tracks, bones: Sequence[Bone], shown: Performance, edited: EditedTracks) -> Blob | None:
    """Return the MOT with these values, or None if it has them already."""
    frames, stored = edited.values.shape[2], Motion(motion.data)
    table = {(track.bone, track.channel): track for track in stored.table()}
    if not (stale := _stale_tracks(motion, table, edited)) and frames == motion.frames:
        return None
    if not motion.has_known_hinges:
        raise PackError("its legs bend in a way that gdfs does not know, so it cannot be saved")
    tracks = {
        key: Encoded(track, motion.data.read(track.offset, stored.keys_size(track, motion.frames)))
        for key, track in table.items()
    }
    first_flags = {track.bone: track.flags for track in reversed(table.values())}
    exact = shown.positions(shown.solved(edited.values.swapaxes(1, 2)))
    levers, used = _levers(exact, shown), dict[Key, float]()
    for allowance in ALLOWANCES:
        for key in stale:
            bone, channel = key
            tolerance = min(
                TOLERANCES[channel // 3], allowance / (levers[bone] if channel // 3 == ROTATION else 1)
            )
            if tolerance != used.get(key):
                like = table.get(key) or Track(bone, channel, 0, 0, first_flags.get(bone, 0), 0)
                tracks[key], used[key] = (
                    encode(like, edited.values[key], tolerance, edited.pinned[key]),
                    tolerance,
                )
        data = Blob.of(write(frames, motion.data.unpack(HEADER)[3], tracks.values()))
        replayed = shown.positions(Performance(Motion(data).tracks(len(bones)), bones).pose)
        if np.percentile(np.linalg.norm(replayed - exact, axis=-1)[:ROOT], 99) <= NEAR:
            break
    return data


def _stale_tracks(motion: Tracks, table: dict[Key, Track], edited: EditedTracks) -> set[Key]:
    """Return the tracks that changed, and every curve too if the length did."""
    last = len(edited.values) - 1
    changed = {
        (ROOT if bone == last else bone, channel) for bone, channel in np.argwhere(edited.is_changed).tolist()
    }
    if edited.values.shape[2] == motion.frames:
        return changed
    curves = {key for key, track in table.items() if track.method in SIZES}
    if foreign := curves - {(track.bone, track.channel) for track in motion.tracks}:
        raise PackError(
            f"it also moves bone {min(foreign)[0]}, which this model lacks; "
            "change its length through the model that it is for"
        )
    return changed | curves


def _levers(positions: Floats, shown: Performance) -> Floats:
    """Return the distance from each bone to the furthest that turns with it."""
    parents = list(shown.parents)
    for leg in shown.legs:
        parents[leg.foot] = ROOT
    levers = np.full(len(positions), 1e-9)
    for bone in range(len(parents)):
        above = [ROOT, *ancestors(bone, parents)]
        levers[above] = np.fmax(
            levers[above], np.linalg.norm(positions[above] - positions[bone], axis=-1).max(1)
        )
    return levers
