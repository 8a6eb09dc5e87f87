"""A motion's tracks, as a value for each frame. All the tracks of one method are worked out together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfs.formats.godhand.motion import BYTE_KEYS, CONSTANT, EVERY_FRAME, FLOAT_KEYS, SIZES, Tracks
from gdfs.media.models.scene import Floats, Integers

_TRACK_SPAN = 1 << 32  # more frames than a track's keys can add up to


def sample(motion: Tracks) -> Floats:
    """Tracks by frames."""
    data = np.frombuffer(motion.data.read(), np.uint8)
    _, _, methods, counts, offsets = np.array(motion.tracks, np.int64).reshape(-1, 5).T
    values = np.zeros((len(methods), motion.frames))
    values[methods == CONSTANT] = offsets[methods == CONSTANT, None].astype("<u4").view("<f4")
    for method in set(SIZES).intersection(methods.tolist()):
        chosen = methods == method
        if method == EVERY_FRAME:
            base, step = _gather(data, offsets[chosen], 2, "<f4").T[..., None].astype(float)
            values[chosen] = base + step * _gather(data, offsets[chosen] + 8, motion.frames, "<u2")
        else:
            values[chosen] = _hermite(
                _keys(data, method, counts[chosen], offsets[chosen]), counts[chosen], motion.frames
            )
    return values


def _gather(data: NDArray[np.uint8], offsets: Integers, count: int, kind: str) -> NDArray[Any]:
    """A row of `count` numbers from each offset."""
    return data.take(offsets[:, None] + np.arange(count * np.dtype(kind).itemsize)).view(kind)


def _keys(data: NDArray[np.uint8], method: int, counts: Integers, offsets: Integers) -> Floats:
    """The keys of track after track: frame, value, in-slope, out-slope."""
    head, each = SIZES[method]
    track = np.repeat(np.arange(len(counts)), counts)
    first = (counts.cumsum() - counts)[track]
    at = offsets[track] + head + each * (np.arange(len(track)) - first)
    if method == FLOAT_KEYS:
        return np.hstack([_gather(data, at, 1, "<u2"), _gather(data, at + 4, 3, "<f4")], dtype=float)
    keys = _gather(data, at, 4, "u1" if method == BYTE_KEYS else "<u2").astype(float)
    if method == BYTE_KEYS:
        scales = _short_floats(_gather(data, offsets, 6, "<u2"))
        elapsed = keys[:, 0].cumsum()
        keys[:, 0] = elapsed - (elapsed - keys[:, 0])[first]
    else:
        scales = _gather(data, offsets, 6, "<f4")
    keys[:, 1:] = scales[track, 0::2] + scales[track, 1::2] * keys[:, 1:]
    return keys


def _short_floats(words: Integers) -> Floats:
    """A sign, six bits of exponent and nine of mantissa."""
    sizes = (1 + (words & 511) / 512) * 2.0 ** ((words >> 9 & 63) - 47.0)
    return np.asarray(np.where(words >> 15, -sizes, sizes))


def _hermite(keys: Floats, counts: Integers, frames: int) -> Floats:
    """The slopes are for a whole segment. Outside its keys, a track holds the nearest."""
    times, values, slopes_in, slopes_out = keys.T
    starts, now = _TRACK_SPAN * np.arange(len(counts)), np.arange(frames)
    last = counts.cumsum()[:, None] - 1
    reached = np.searchsorted(np.repeat(starts, counts) + times, starts[:, None] + now, "right") - 1
    a = reached.clip(last + 1 - counts[:, None], last)
    b = np.minimum(a + 1, last)
    t = np.where(b > a, (now - times[a]) / np.maximum(times[b] - times[a], 1), 0).clip(0, 1)
    blend = t * t * (3 - 2 * t)
    curve = values[a] + blend * (values[b] - values[a])
    return np.asarray(curve + t * (1 - t) * ((1 - t) * slopes_out[a] - t * slopes_in[b]))
