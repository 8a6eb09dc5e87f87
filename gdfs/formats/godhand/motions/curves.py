"""A motion's tracks, as a value for each frame. All the tracks of one method are worked out together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfs.formats.godhand.motion import BYTE_KEYS, CONSTANT, EVERY_FRAME, FLOAT_KEYS, SIZES, Tracks
from gdfs.media.animations.hermite import evaluate
from gdfs.media.models.scene import Floats, Integers


def sample(motion: Tracks) -> Floats:
    """Return the values by track and frame."""
    data = np.frombuffer(motion.data.read(), np.uint8)
    _, _, methods, counts, _, offsets = np.array(motion.tracks, np.int64).reshape(-1, 6).T
    values = np.zeros((len(methods), motion.frames))
    values[methods == CONSTANT] = offsets[methods == CONSTANT, None].astype("<u4").view("<f4")
    for method in set(SIZES).intersection(methods.tolist()):
        chosen = methods == method
        if method == EVERY_FRAME:
            base, step = _gather(data, offsets[chosen], 2, "<f4").T[..., None].astype(float)
            values[chosen] = base + step * _gather(data, offsets[chosen] + 8, motion.frames, "<u2")
        else:
            keys = _keys(data, method, counts[chosen], offsets[chosen])
            values[chosen] = evaluate(keys, counts[chosen], motion.frames, slopes_per_frame=False)
    return values


def _gather(data: NDArray[np.uint8], offsets: Integers, count: int, kind: str) -> NDArray[Any]:
    """Return a row of `count` numbers from each offset."""
    return data.take(offsets[:, None] + np.arange(count * np.dtype(kind).itemsize)).view(kind)


def _keys(data: NDArray[np.uint8], method: int, counts: Integers, offsets: Integers) -> Floats:
    """Return the keys of one track after another: frame, value, slope in and slope out."""
    head, each = SIZES[method]
    track = np.repeat(np.arange(len(counts)), counts)
    first = (counts.cumsum() - counts)[track]
    at = offsets[track] + head + each * (np.arange(len(track)) - first)
    if method == FLOAT_KEYS:
        return np.hstack([_gather(data, at, 1, "<u2"), _gather(data, at + 4, 3, "<f4")], dtype=float)
    keys = _gather(data, at, 4, "u1" if method == BYTE_KEYS else "<u2").astype(float)
    if method == BYTE_KEYS:
        scales = short_floats(_gather(data, offsets, 6, "<u2"))
        elapsed = keys[:, 0].cumsum()
        keys[:, 0] = elapsed - (elapsed - keys[:, 0])[first]
    else:
        scales = _gather(data, offsets, 6, "<f4")
    keys[:, 1:] = scales[track, 0::2] + scales[track, 1::2] * keys[:, 1:]
    return keys


def short_floats(words: Integers) -> Floats:
    """Return the numbers for words that hold a sign, six bits of exponent and nine of mantissa."""
    sizes = (1 + (words & 511) / 512) * 2.0 ** ((words >> 9 & 63) - 47.0)
    return np.asarray(np.where(words >> 15, -sizes, sizes))
