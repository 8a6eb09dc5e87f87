"""Values as the bytes of a track, and tracks as a MOT."""

from collections.abc import Iterable
from struct import pack
from typing import NamedTuple

import numpy as np

from gdfs.core.errors import PackError
from gdfs.formats.godhand.models.layout import pad
from gdfs.formats.godhand.motion import (
    BYTE_KEYS,
    CONSTANT,
    END,
    HEADER,
    MAGIC,
    SIZES,
    TRACK,
    WORD_KEYS,
    Track,
)
from gdfs.formats.godhand.motions.curves import short_floats
from gdfs.media.animations.hermite import fit
from gdfs.media.animations.poses import Flags
from gdfs.media.models.scene import Floats, Integers

MAX_TRACKS = 254  # besides the one that ends the table
_WORDS = np.argsort(short_floats(np.arange(1 << 16)))  # every short float, from the least up
_NUMBERS = short_floats(_WORDS)
_MOST_BYTE = 2.0**16  # a short float is under twice this


class Encoded(NamedTuple):
    """A track and its keys. Where it has keys, its offset is yet to be set."""

    track: Track
    keys: bytes = b""


class _Scale(NamedTuple):
    """Numbers stored as a base, and whole steps from it."""

    base: float
    step: float
    stored: bytes

    def steps(self, numbers: Floats) -> Integers:
        return np.rint((numbers - self.base) / self.step).astype(int)

    def rounded(self, numbers: Floats) -> Floats:
        return self.base + self.step * self.steps(numbers)


def encode(like: Track, values: Floats, tolerance: float, pinned: Flags) -> Encoded:
    """Return a track of the same bone and channel with these values, one a frame."""
    if np.ptp(values) <= tolerance:
        bits = int.from_bytes(pack("<f", (values.min() + values.max()) / 2), "little")
        return Encoded(like._replace(method=CONSTANT, keys=1, offset=bits))
    is_small = np.abs(values).max() < _MOST_BYTE and _byte_scale(values).step <= 4 * tolerance
    method, scale_of, kind = (BYTE_KEYS, _byte_scale, "u1") if is_small else (WORD_KEYS, _word_scale, "<u2")
    scale = scale_of(values)
    keys = fit(values, scale.rounded(values), max(tolerance, scale.step / 2), pinned)

    gaps = np.diff(keys.frames)  # the game's slopes are for a whole segment
    slopes_in, slopes_out = keys.slopes_in * np.r_[gaps[0], gaps], keys.slopes_out * np.r_[gaps, gaps[-1]]
    scale_in, scale_out = scale_of(slopes_in), scale_of(slopes_out)
    times = np.r_[0, gaps] if is_small else keys.frames
    rows = np.stack(
        [times, scale.steps(keys.values), scale_in.steps(slopes_in), scale_out.steps(slopes_out)], 1
    )
    data = scale.stored + scale_in.stored + scale_out.stored + rows.astype(kind).tobytes()
    return Encoded(like._replace(method=method, keys=len(rows)), data)


def write(frames: int, flags: int, tracks: Iterable[Encoded]) -> bytes:
    """Return a MOT, with its tracks in the game's order."""
    ordered = sorted(tracks, key=lambda one: (one.track.bone, one.track.channel))
    if len(ordered) > MAX_TRACKS:
        raise PackError(f"it needs {len(ordered)} tracks, and a MOT holds {MAX_TRACKS}; move fewer bones")
    start = HEADER.size + TRACK.size * (len(ordered) + 1)
    table, body = bytearray(), bytearray()
    for track, keys in ordered:
        offset = start + len(body) if track.method in SIZES else track.offset
        table += TRACK.pack(
            track.bone % 256, track.method << 4 | track.channel, track.keys, track.flags, offset
        )
        body += pad(keys, 4)
    return pad(HEADER.pack(MAGIC, frames, len(ordered) + 1, flags) + table + END + body, 64)


def _byte_scale(numbers: Floats) -> _Scale:
    """Return a scale of short floats. The base is rounded down and the step up, so that all fit in a byte."""
    base = np.searchsorted(_NUMBERS, numbers.min(), "right") - 1
    step = np.searchsorted(_NUMBERS, max(numbers.max() - _NUMBERS[base], 1e-9) / 0xFF)
    return _Scale(_NUMBERS[base], _NUMBERS[step], pack("<2H", _WORDS[base], _WORDS[step]))


def _word_scale(numbers: Floats) -> _Scale:
    base = float(np.nextafter(np.float32(numbers.min()), np.float32(-np.inf)))
    step = float(np.float32(max(numbers.max() - base, 1e-9) / 0xFFFF))
    return _Scale(base, step, pack("<2f", base, step))
