"""A BCK's angles. They have 16 bits, so a turn past a half is stored in coarser units, by a shift."""

from collections.abc import Iterable

from gdfs.core.errors import PackError
from gdfs.formats.gamecube.j3d.animations.layout import MAX_SHIFT, Track

HALF_TURN = 0x8000


def scaled(track: Track, factor: float, digits: int | None = None) -> Track:
    """Return a track with its values and slopes multiplied and rounded, by default to whole numbers."""
    if not isinstance(track, tuple):
        return round(track * factor, digits)
    return tuple((frame, *(round(number * factor, digits) for number in rest)) for frame, *rest in track)


def smallest_shift(tracks: Iterable[Track], unit: float, least: int) -> int:
    """Return the first shift from `least` up that holds the tracks, whose unit is so many half turns."""
    numbers = [0.0]
    for track in tracks:
        numbers += [number for key in track for number in key[1:]] if isinstance(track, tuple) else [track]
    low, high = min(numbers) * unit * HALF_TURN, max(numbers) * unit * HALF_TURN
    for shift in range(least, MAX_SHIFT + 1):
        if low / 2**shift >= -HALF_TURN - 0.5 and high / 2**shift < HALF_TURN - 0.5:
            return shift
    raise PackError("it has an angle that is too large to store")
