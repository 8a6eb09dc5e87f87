"""A raw CD sector's sync and its P and Q parity (ECMA-130, annex A), without which a hunk's CRC is no use."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SECTOR = 2352
SYNC = np.array([0, *[0xFF] * 10, 0], np.uint8)
HEADER_AT, MODE_AT, P_AT, Q_AT = 12, 15, 2076, 2248

_Bytes = NDArray[np.uint8]
_DOUBLE = np.array([byte << 1 ^ (0x11D if byte > 127 else 0) for byte in range(256)], np.uint8)  # in GF(256)
_THIRD = np.argsort(_DOUBLE ^ np.arange(256)).astype(np.uint8)


class _Parity:
    """Two bytes for each vector, a column of `offsets`, that make its plain and weighted sums zero."""

    def __init__(self, offsets: NDArray[np.intp]) -> None:
        self._offsets = HEADER_AT + offsets
        weighted = [_DOUBLE[_DOUBLE]]
        while len(weighted) < len(offsets):
            weighted.insert(0, _DOUBLE[weighted[0]])
        self._weighted = np.concatenate(weighted)
        self._rows = 256 * np.arange(len(offsets))[:, None]

    def of(self, sectors: _Bytes) -> _Bytes:
        vectors = sectors.take(self._offsets, axis=1)
        total = np.bitwise_xor.reduce(vectors, axis=1)
        first = _THIRD[np.bitwise_xor.reduce(self._weighted.take(self._rows + vectors), axis=1) ^ total]
        return np.hstack([first, first ^ total])


_P = _Parity(np.arange(24 * 86).reshape(24, 86))
_Q = _Parity(
    (88 * np.arange(43)[:, None] + 86 * (np.arange(52) // 2) + np.arange(52) % 2) % (Q_AT - HEADER_AT)
)


def restored(data: bytes, stripped: Sequence[int]) -> bytes:
    sectors = np.frombuffer(data, np.uint8).reshape(-1, SECTOR).copy()
    covered = sectors[stripped]
    covered[covered[:, MODE_AT] == 2, HEADER_AT : MODE_AT + 1] = 0  # mode 2 leaves its header out
    covered[:, P_AT:Q_AT] = _P.of(covered)
    covered[:, Q_AT:] = _Q.of(covered)
    sectors[stripped, :HEADER_AT] = SYNC
    sectors[stripped, P_AT:] = covered[:, P_AT:]
    return sectors.tobytes()
