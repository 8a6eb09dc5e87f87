"""Valid sequences and sounds for the benchmark's disc, quick to make by the thousand."""

from functools import cache
from random import Random

import numpy as np

from gdfs.core.blob import Blob
from gdfs.demo import tunes
from gdfs.formats.ps2 import adx_layout
from gdfs.formats.ps2.adx_layout import FRAME_LENGTH, FRAME_SIZE, KEY_PERIOD, Coding
from gdfs.media.sound.wav import Loop, Track

_MEAN_ROW_SIZE = 10


def sequence(random: Random, size: int = 90) -> bytes:
    """Of about `size` bytes."""
    kinds = random.choices(range(4), (2, 3, 3, 2), k=min(5000, max(0, size - 32) // _MEAN_ROW_SIZE))
    speed, sound, flags, effect = (sorted(random.choices(range(120), k=kinds.count(n))) for n in range(4))
    return tunes.sequence(
        [(frame, frame + 8, random.randrange(2, 60) / 20) for frame in speed],
        [(frame, random.getrandbits(9), random.getrandbits(2), 0, 1) for frame in sound],
        [(frame, frame + 4, random.getrandbits(16)) for frame in flags],
        [(frame, random.getrandbits(8), random.randrange(-1, 32), 1, frame % 2 == 0) for frame in effect],
    )


def adx(random: Random, size: int = 750_000) -> bytes:
    """Encrypted stereo noise of about `size` bytes. Half of them loop."""
    rounds = max(1, size // (2 * FRAME_SIZE))
    frames = bytearray(random.randbytes(2 * rounds * FRAME_SIZE))
    scales = np.frombuffer(frames, ">u2")[:: FRAME_SIZE // 2]
    scales[:] = scales % 64 ^ np.resize(_keys(), len(scales))
    length = rounds * FRAME_LENGTH
    track = Track(48_000, 2, length, random.choice([None, Loop(0, length)]))
    return adx_layout.assemble(Coding(), track, Blob.of(frames)).read()


@cache
def _keys() -> np.ndarray:
    return np.array([adx_layout.key_at(frame) for frame in range(KEY_PERIOD)], np.uint16)
