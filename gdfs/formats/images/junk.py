"""The noise that fills a GameCube disc's gaps, which an RVZ stores as the seeds of its generator."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SEED_WORDS, LONG_LAG, SHORT_LAG = 17, 521, 32
WARM_UP = 4 * LONG_LAG  # words that are never output
PERIOD = 32 * 1024  # a disc starts afresh this often
_BATCH = 64  # many seeds cost NumPy little more than one


class Run(NamedTuple):
    seed: bytes
    skip: int
    size: int


def generate(runs: Sequence[Run]) -> Iterator[bytes]:
    for is_usual, group in groupby(runs, lambda run: run.skip + run.size <= PERIOD):
        alike, step = list(group), _BATCH if is_usual else 1
        for start in range(0, len(alike), step):
            yield from _side_by_side(alike[start : start + step])


def _side_by_side(runs: Sequence[Run]) -> Iterator[bytes]:
    length = WARM_UP + max(run.skip + run.size for run in runs) // 4 + 1
    words = np.empty((len(runs), length), np.uint32)
    words[:, :LONG_LAG] = _first_words([run.seed for run in runs])
    done = LONG_LAG
    while done < length:
        # w[i] = w[i - 521] ^ w[i - 32] still holds with both lags doubled, so the steps can grow.
        scale = 1 << (done // LONG_LAG).bit_length() - 1
        count = min(SHORT_LAG * scale, length - done)
        far, near = done - LONG_LAG * scale, done - SHORT_LAG * scale
        np.bitwise_xor(
            words[:, far : far + count], words[:, near : near + count], words[:, done : done + count]
        )
        done += count
    for run, row in zip(runs, words[:, WARM_UP:], strict=True):
        yield row.view(np.uint8)[run.skip : run.skip + run.size].tobytes()


def _first_words(seeds: Sequence[bytes]) -> NDArray[np.uint32]:
    """Return each seed's first words in the form that is output, which commutes with the later XORs."""
    words = np.empty((LONG_LAG + 16, len(seeds)), np.uint32)
    words[:SEED_WORDS] = np.frombuffer(b"".join(seeds), ">u4").reshape(-1, SEED_WORDS).T
    for i in range(SEED_WORDS, LONG_LAG, 16):  # w[i] = w[i - 17] << 23 ^ w[i - 16] >> 9 ^ w[i - 1]
        words[i : i + 16] = words[i - 17 : i - 1] << 23 ^ words[i - 16 : i] >> 9
        np.bitwise_xor.accumulate(words[i - 1 : i + 16], out=words[i - 1 : i + 16])
    output = words[:LONG_LAG] & 0xFF00FFFF | words[:LONG_LAG] >> 2 & 0x00FF0000
    return output.astype(">u4").view(np.uint32).T
