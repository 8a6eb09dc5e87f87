"""An ADX's frames: a scale, less 1 and perhaps encrypted, then 32 nibbles."""

from functools import cache
from itertools import accumulate

import numpy as np

from gdfs.core.blob import Blob
from gdfs.formats.ps2 import adx_layout as layout
from gdfs.formats.ps2.adx_layout import END, FRAME_LENGTH, FRAME_SIZE, KEY_PERIOD, MAX_SCALE, Coding
from gdfs.media.sound import adpcm, adpcm_encoder
from gdfs.media.sound.adpcm import Filter, Numbers, Samples
from gdfs.media.sound.stream import History


def decode(stored: bytes, first: int, history: History, coding: Coding, rate: int) -> bytes:
    channels = len(history)
    frames = adpcm.split_frames(stored, channels, FRAME_SIZE)
    scales = frames[..., 0].astype(np.int32) << 8 | frames[..., 1]
    if (ends := np.flatnonzero((scales == END).any(axis=0))).size:
        frames, scales = frames[:, : ends[0]], scales[:, : ends[0]]
    if coding.is_encrypted:
        scales ^= _keys(first, *scales.shape)
    residuals = adpcm.nibbles(frames[..., 2:], "high") * (scales[..., None] % MAX_SCALE + 1)
    return adpcm.decode_steady(residuals, _filter(coding, rate), history)


def encode(samples: Samples, silence: int, coding: Coding, rate: int) -> Blob:
    """Return the frames for these samples, after that many samples of silence."""
    padded = np.pad(samples, ((silence, 0), (0, 0)))
    parts = []
    first = 0
    for frames in adpcm_encoder.encode(padded, _filter(coding, rate), FRAME_LENGTH, MAX_SCALE):
        scales = frames.scales - 1
        if coding.is_encrypted:
            scales ^= _keys(first, *scales.shape)
        stored = np.concatenate([scales[..., None].astype(">u2").view(np.uint8), frames.packed()], axis=-1)
        parts.append(Blob.of(stored.swapaxes(0, 1).tobytes()))
        first += scales.size
    return Blob.join(parts)


def _filter(coding: Coding, rate: int) -> Filter:
    return Filter(*coding.coefficients(rate), shift=12)


def _keys(first: int, channels: int, count: int) -> Numbers:
    """Return the key of each frame, by channel. The keys run through the frames in the file's order."""
    return _all_keys()[np.arange(first, first + channels * count) % KEY_PERIOD].reshape(count, channels).T


@cache
def _all_keys() -> Numbers:
    keys = accumulate(range(KEY_PERIOD - 1), lambda key, _: layout.next_key(key), initial=layout.KEY_START)
    return np.fromiter(keys, np.int32)
