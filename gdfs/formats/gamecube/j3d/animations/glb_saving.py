"""The action of a saved .glb, stored in the BCK that it was shown from."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gdfs.core.blob import Blob
from gdfs.formats.base import Packed
from gdfs.formats.gamecube.j3d.animations.angles import HALF_TURN, scaled, smallest_shift
from gdfs.formats.gamecube.j3d.animations.cautions import late_sounds
from gdfs.formats.gamecube.j3d.animations.layout import FRAMES_PER_SECOND, Content, Entry, Track
from gdfs.formats.gamecube.j3d.animations.posing import RECORD_ORDER, Performance
from gdfs.formats.gamecube.j3d.animations.reading import Stored
from gdfs.formats.gamecube.j3d.animations.writing import write
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.media.animations.edits import Playback, SavedActions
from gdfs.media.animations.hermite import fit
from gdfs.media.animations.paths import ROTATION
from gdfs.media.animations.poses import Flags, Pose
from gdfs.media.animations.reading import read
from gdfs.media.animations.tracks import EditedTracks, changed_paths, edited_tracks, held
from gdfs.media.models.losses import some_of
from gdfs.media.models.scene import ROOT, Floats

NOISE = np.array([0.01, 1e-4, 1e-4])  # by path: units, radians and a factor
TOLERANCES = (0.02, 0.004, 0.001)  # how near a fitted curve keeps, likewise
MAX_SHEAR = 0.02  # as a share of a joint's size; more is warned of

Place = tuple[int, int]  # a joint's index in the BCK, and a track's in its record


@np.errstate(all="ignore")
def save(sections: Sections, stored: Stored, file: Blob) -> Packed:
    """Return the BCK with the tracks that the action changes fitted anew."""
    content, animations = stored.content(), read(file)
    shown = Performance(sections, content, {node.name for node in animations.nodes})
    saved = SavedActions(animations, shown.joints, Playback(FRAMES_PER_SECOND, NOISE))
    if (wanted := saved.edited(saved.only_action(), shown.pose)) is None:
        return Packed(stored.data)
    like = Pose.of_tracks(held(shown.values, wanted.frames))
    original, _ = shown.as_stored(shown.pose.at(np.arange(wanted.frames, dtype=float)), like)
    edited, shears = shown.as_stored(wanted, like)
    tracks = edited_tracks(edited, changed_paths(edited, original, NOISE), shown.values, NOISE)
    new = _refitted(content, shown, tracks)
    sheared = [name for name, shear in zip(shown.names, shears, strict=True) if shear > MAX_SHEAR]
    warnings = [*_lost_shear(sheared), *late_sounds(content, new)]
    return Packed(stored.data if new == content else write(stored, new), warnings)


def _lost_shear(joints: Sequence[str]) -> Iterator[str]:
    if joints:
        which = joints[0] if len(joints) == 1 else f"{len(joints)} bones ({some_of(joints)})"
        yield f"a BCK cannot slant {which} as the action does; scale the bone above alike on each axis"


def _refitted(content: Content, shown: Performance, edited: EditedTracks) -> Content:
    """Return the content with its changed tracks replaced. The others hold their last value past the end."""
    records = [list(entry.tracks) for entry in content.groups[0]]
    turns: dict[Place, tuple[Floats, Flags]] = {}
    frames = edited.values.shape[2] - 1
    for joint, n in np.ndindex(edited.is_changed[:ROOT].shape):
        index, place = shown.indexes[joint], RECORD_ORDER[n]
        values, pinned, track = edited.values[joint, n], edited.pinned[joint, n], records[index][place]
        # Past the old end, a stored curve may go on where the shown one held.
        runs_on = isinstance(track, tuple) and frames > content.frames < track[-1][0]
        if not (edited.is_changed[joint, n] or runs_on):
            continue
        if n // 3 == ROTATION:
            # Whole turns change nothing, and without them the angles may fit in finer units.
            middle = 2 * np.pi * round((values.min() + values.max()) / (4 * np.pi))
            turns[index, place] = values - middle, pinned
        else:
            records[index][place] = _fitted(
                values, values.astype("f4").astype(float), TOLERANCES[n // 3], pinned
            )
    shift = _store_turns(records, turns, content.shift)
    return content._replace(frames=frames, shift=shift, groups=(tuple(Entry(tuple(one)) for one in records),))


def _store_turns(
    records: list[list[Track]], turns: Mapping[Place, tuple[Floats, Flags]], old_shift: int
) -> int:
    """Fit these angles into the records at the smallest shift that holds them, and return it."""
    places = [(index, place) for index in range(len(records)) for place in RECORD_ORDER[3:6]]
    kept = [(index, place) for index, place in places if (index, place) not in turns]
    shift = old_shift if kept else 0
    while True:
        units = HALF_TURN / np.pi / 2**shift
        tolerance = max(units * TOLERANCES[ROTATION], 0.5)
        fitted = {
            place: _fitted(units * values, np.rint(units * values), tolerance, pinned, 1)
            for place, (values, pinned) in turns.items()
        }
        if (needed := smallest_shift(fitted.values(), 2**shift / HALF_TURN, shift)) == shift:
            break
        shift = needed
    for index, place in kept:
        records[index][place] = scaled(records[index][place], 2.0 ** (old_shift - shift))
    for (index, place), track in fitted.items():
        records[index][place] = scaled(track, 1)
    return shift


def _fitted(
    values: Floats, storable: Floats, tolerance: float, pinned: Flags, slope_step: float = 0
) -> Track:
    if np.ptp(values) <= tolerance:
        return float(values.min() + values.max()) / 2
    keys = fit(values, storable, tolerance, pinned, slope_step)
    columns = [column.tolist() for column in keys]
    if len(keys.frames) == 2:  # each end uses one slope, so the shorter form holds them
        columns[2:] = [[keys.slopes_out[0], keys.slopes_in[1]]]
    return tuple(zip(*columns, strict=True))
