"""The key `tempo` of a sequence's JSON, which changes the speed of the whole motion."""

import math
from struct import Struct

from gdfs.core.errors import PackError
from gdfs.formats.godhand.sequences.keys import Real

ROW = Struct("<HHf")  # first frame, end frame, factor
TEMPO = Real("tempo", 0)

_FACTOR = Struct("<f")


def scaled(records: bytes, tempo: bytes, frames: int) -> bytes:
    """Return the speed rows multiplied by the tempo, with a new row for each run of frames that had none."""
    (times,) = _FACTOR.unpack(tempo)
    if not 0 < times < math.inf:
        raise PackError("tempo must be more than 0")
    if times == 1:
        return records
    rows, covered = [], 0
    for first, end, factor in [*sorted(ROW.iter_unpack(records)), (frames, frames, None)]:
        if covered < min(first, frames):
            rows.append((covered, min(first, frames), times))
        if factor is not None:
            rows.append((first, end, factor * times))
        covered = max(covered, end)
    try:
        return b"".join(ROW.pack(*row) for row in rows)
    except OverflowError:
        raise PackError("tempo makes a factor too large for a 32-bit float") from None
