"""Cubic Hermite curves: their value at each frame, and the few keys that follow a list of values."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gdfs.media.animations.poses import Flags
from gdfs.media.models.scene import Floats, Integers

LONGEST = 255  # frames between two fitted keys
_FIRST_REACH = 16  # most segments are shorter, so longer ones are tried only when it pays


class Keys(NamedTuple):
    """A curve, with a slope on each side of each key."""

    frames: Integers
    values: Floats
    slopes_in: Floats  # for one frame, as are the next
    slopes_out: Floats


def hermite(share: Floats, start: Floats, end: Floats, slope_out: Floats, slope_in: Floats) -> Floats:
    """Return the value at a share of the way along a segment. The slopes are for the whole segment."""
    rest = 1 - share
    eased = start + share * share * (3 - 2 * share) * (end - start)
    return np.asarray(eased + share * rest * (rest * slope_out - share * slope_in))


def evaluate(keys: Floats, counts: Integers, frames: int, *, slopes_per_frame: bool) -> Floats:
    """Return the values of many curves, by curve and frame. Outside its keys, a curve holds the nearest.

    `keys` has the rows of one curve after another: frame, value, slope in and slope out.
    """
    times, values, slopes_in, slopes_out = keys.T
    # Laid end to end in time, all the curves can be searched at once.
    starts, now = (frames + 2) * np.arange(len(counts)), np.arange(frames)
    in_line = np.repeat(starts, counts) + times.clip(-1, frames)
    last = counts.cumsum()[:, None] - 1
    a = (np.searchsorted(in_line, starts[:, None] + now, "right") - 1).clip(last + 1 - counts[:, None], last)
    b = np.minimum(a + 1, last)
    length = times[b] - times[a]
    share = np.divide(now - times[a], length, np.zeros(a.shape), where=length > 0).clip(0, 1)
    stretch = length if slopes_per_frame else 1
    return hermite(share, values[a], values[b], stretch * slopes_out[a], stretch * slopes_in[b])


def fit(samples: Floats, storable: Floats, tolerance: float, pinned: Flags, slope_step: float = 0) -> Keys:
    """Return keys that pass within `tolerance` of two or more samples, one a frame.

    A key takes its value from `storable`, which has the samples as the format would round them. Each
    `pinned` frame is a key, as are the first and last. Slopes are multiples of any `slope_step`.
    """
    frames, slopes = [0], []
    limits = tolerance + _bows(samples)
    for stop in [*(np.flatnonzero(pinned[1:-1]) + 1).tolist(), len(samples) - 1]:
        while (start := frames[-1]) < stop:
            ahead = slice(start, min(stop, start + LONGEST) + 1)
            length, pair = _longest_segment(
                samples[ahead], storable[ahead], tolerance, limits[ahead], slope_step
            )
            frames.append(start + length)
            slopes.append(pair)
    leaving, arriving = np.array(slopes).T
    # The outermost two slopes are never used. As copies, they widen no range that must be stored.
    return Keys(np.array(frames), storable[frames], np.r_[arriving[0], arriving], np.r_[leaving, leaving[-1]])


def _bows(samples: Floats) -> Floats:
    """Return how far a smooth curve may bow from the straight line between each two samples.

    A game plays at any speed, so a curve that meets every frame must not swing wide between two.
    """
    bends = np.pad(np.abs(np.diff(samples, 2)), 1)
    return np.asarray(np.maximum(bends[:-1], bends[1:]) / 6)  # a parabola bows by an eighth of its bend


def _longest_segment(
    samples: Floats, storable: Floats, tolerance: float, most_bows: Floats, step: float
) -> tuple[int, Floats]:
    """Return the length and the two slopes of the longest segment from the first sample that fits."""
    reach, available = _FIRST_REACH, len(samples) - 1
    while True:
        count = min(reach, available)
        tables = _tables(min(reach, LONGEST))
        inside, bends, solvers, bows = (table[:count, ..., : count + 1] for table in tables)
        chords = (storable[1 : count + 1] - storable[0]) / np.arange(1, count + 1)
        misses = inside * (samples[: count + 1] - storable[0] - chords[:, None] * np.arange(count + 1))
        slopes = chords[:, None] + (solvers @ misses[..., None])[..., 0]
        if step:
            slopes = step * np.rint(slopes / step)
        extra = (slopes - chords[:, None])[:, None]
        meets_frames = np.abs(misses - (extra @ bends)[:, 0]).max(1) <= tolerance
        is_steady = (np.abs(extra @ bows)[:, 0, :count] <= most_bows[:count]).all(1)
        length = int(np.flatnonzero(meets_frames & is_steady)[-1]) + 1  # a segment of one frame always fits
        if count == available or 2 * length <= reach:
            return length, slopes[length - 1]
        reach *= 2


@cache
def _tables(reach: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return four tables, by a segment's length less one, and lastly by frame.

    They hold which frames lie inside the segment, how far each of its two slopes bends it from its chord,
    the inverse of that, which gives the slopes that fit best and bend least, and how far each slope bows it
    half way to the next frame.
    """
    lengths = np.arange(1, reach + 1)[:, None]
    share = (np.arange(0, reach + 1.5, 0.5) / lengths).clip(0, 1)
    bulge = lengths * share * (1 - share)
    halves = np.stack([bulge * (1 - share), -bulge * share], 1)
    bends = halves[..., :-1:2].copy()
    bows = halves[..., 1::2] - (bends + halves[..., 2::2]) / 2
    return np.sign(bulge[:, :-1:2]), bends, np.linalg.pinv(bends, 1e-9).swapaxes(1, 2), bows
