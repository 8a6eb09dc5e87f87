"""An index of evenly spaced samples of an image, for finding bytes that have moved far."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gdfs.core.blob import Blob
from gdfs.core.limits import MIB

MAX_SAMPLES = 1 << 19  # of a 1.5 GB disc, one in 3 KB
_SAMPLE = 8  # bytes
_MIN_IN_A_RANGE = 8
_FILTER_BITS = 24
_SCAN_STEP = 32 * 1024

Words = NDArray[np.uint64]


class SampleIndex:
    """Samples of an image. Most are of the `likely` ranges, and even the shortest of those has some."""

    def __init__(self, image: Blob, likely: Sequence[range]) -> None:
        parts = [*_sample(image, likely)]
        if sum(map(len, likely)) < image.size // 2:  # these catch a file that was copied over another
            parts += _sample(image, [range(image.size)])
        nothing = np.empty(0, np.uint64)
        words = np.concatenate([nothing, *(words for words, _ in parts)])
        offsets = np.concatenate([nothing, *(offsets for _, offsets in parts)])
        self._words, first = np.unique(words, return_index=True)
        self._offsets = offsets[first]
        self._filter = np.zeros(1 << _FILTER_BITS, np.bool_)
        self._filter[_hashes(self._words)] = True
        self._filter[0] = False  # zeros say nothing of where they are from

    def scan(self, data: bytes) -> Scan:
        return Scan(self, data)

    def hits(self, data: bytes, base: int) -> tuple[list[int], list[int]]:
        """Return where `data` has samples, counting from `base`, and where each is in the image."""
        words = _words(data, 1)
        likely = np.flatnonzero(self._filter[_hashes(words)])
        index = np.searchsorted(self._words, words[likely]).clip(max=len(self._words) - 1)
        is_hit = self._words[index] == words[likely]
        return (likely[is_hit] + base).tolist(), self._offsets[index[is_hit]].tolist()


class Scan:
    """One pass through some bytes, which looks only at the parts that it is asked about."""

    def __init__(self, samples: SampleIndex, data: bytes) -> None:
        self._samples, self._data = samples, data
        self._scanned = range(0)
        self._starts: list[int] = []
        self._origins: list[int] = []

    def first(self, start: int, end: int) -> tuple[int, int] | None:
        """Return the first sample that starts in this range, and where it is in the image."""
        while start < end:
            if start not in self._scanned:
                self._scanned = range(start, start + _SCAN_STEP)
                part = self._data[start : self._scanned.stop + _SAMPLE - 1]
                self._starts, self._origins = self._samples.hits(part, start)
            index = bisect_left(self._starts, start)
            if index < len(self._starts):
                return (self._starts[index], self._origins[index]) if self._starts[index] < end else None
            start = self._scanned.stop
        return None


def _sample(image: Blob, ranges: Sequence[range]) -> Iterator[tuple[Words, Words]]:
    widest = sum(map(len, ranges)) // MAX_SAMPLES
    for part in ranges:
        stride = max(3, min(widest, len(part) // _MIN_IN_A_RANGE)) | 1  # odd, to meet every field of a record
        step = stride * (MIB // stride + 1)
        for start in part[::step]:
            words = _words(image.read(start, min(step + _SAMPLE - 1, part.stop - start)), stride)
            yield words, np.arange(start, start + stride * len(words), stride, dtype=np.uint64)


def _words(data: bytes, stride: int) -> Words:
    count = len(range(0, len(data) - _SAMPLE + 1, stride))
    return np.ndarray((count,), np.uint64, data, 0, (stride,)).copy()


def _hashes(words: Words) -> NDArray[np.int64]:
    return (words * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _FILTER_BITS)).view(np.int64)
