"""Decoding ADPCM: each sample is a stored residual, plus a prediction from the two samples before it.

    sample = clamp(residual + ((a * last + b * before_last + rounding) >> shift))

Arrays of frames have the shape (channels, frames, what a frame holds).
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdfs.media.sound.stream import History

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int32]
Samples = NDArray[np.int16]  # a row for each instant, and a column for each channel

LOWEST, HIGHEST = -0x8000, 0x7FFF
LANE = 1024  # samples; long enough for a wrong history to be forgotten
MIN_LANES = 64  # with fewer, a call to NumPy costs more than it saves


class Filter(NamedTuple):
    a: int
    b: int
    shift: int
    rounding: int = 0


def split_frames(stored: bytes, channels: int, frame_size: int) -> Bytes:
    """Return the bytes by channel and then by frame."""
    return np.frombuffer(stored, np.uint8).reshape(-1, channels, frame_size).swapaxes(0, 1)


def nibbles(stored: Bytes, first: Literal["high", "low"]) -> Numbers:
    """Return two signed numbers for each byte."""
    high, low = stored.view(np.int8) >> 4, (stored << 4).view(np.int8) >> 4
    pairs = np.stack((high, low) if first == "high" else (low, high), axis=-1)
    return pairs.reshape(*stored.shape[:-1], 2 * stored.shape[-1]).astype(np.int32)


def interleaved(samples: NDArray[np.integer]) -> bytes:
    """Return the samples as a WAV stores them."""
    return samples.astype("<i2", copy=False).tobytes()


def decode_switching(
    residuals: Numbers, choices: NDArray[np.integer], filters: Sequence[Filter], history: History
) -> bytes:
    """Return the samples of a sound in which each frame chooses its filter."""
    channels = [
        _run(zip(frames.tolist(), [filters[choice] for choice in chosen.tolist()], strict=True), *start)
        for frames, chosen, start in zip(residuals, choices, history, strict=True)
    ]
    return interleaved(np.array(channels).T)


def decode_steady(residuals: Numbers, steady: Filter, history: History) -> bytes:
    """Return the samples of a sound with one filter, which is cut into lanes that are decoded side by side.

    A lane's history is a guess, since the lane before it is not done. But a filter soon forgets a wrong
    one, so a rehearsal gives nearly every lane its true history. The others are decoded again, one by one.
    """
    channels, length = len(residuals), residuals[0].size
    flat = residuals.reshape(channels, length)
    if flat.size < LANE * MIN_LANES:
        rows = [_run([(row.tolist(), steady)], *start) for row, start in zip(flat, history, strict=True)]
        return interleaved(np.array(rows).T)

    lanes = np.pad(flat, ((0, 0), (0, -length % LANE))).reshape(channels, -1, LANE)
    guesses = np.zeros((*lanes.shape[:2], 2), np.int32)
    guesses[:, 0] = history
    guesses[:, 1:] = _run_side_by_side(lanes, steady, guesses)[:, :-1, :-3:-1]
    samples = _run_side_by_side(lanes, steady, guesses)
    for channel, guessed in enumerate(guesses.tolist()):
        for index in range(1, len(guessed)):
            if (true := samples[channel, index - 1, :-3:-1].tolist()) != guessed[index]:
                samples[channel, index] = _run_again(lanes[channel, index], steady, *true)
    return interleaved(samples.reshape(channels, -1)[:, :length].T)


def _run_again(lane: Numbers, steady: Filter, last: int, before_last: int) -> list[int] | int:
    # In silence, rounding holds a filter at some level for good, so a wrong history is never forgotten.
    if not lane.any() and _run([([0], steady)], last, before_last) == [last] == [before_last]:
        return last
    return _run([(lane.tolist(), steady)], last, before_last)


def _run(frames: Iterable[tuple[list[int], Filter]], last: int, before_last: int) -> list[int]:
    samples = []
    for residuals, (a, b, shift, rounding) in frames:
        for residual in residuals:
            sample = residual + ((a * last + b * before_last + rounding) >> shift)
            if sample > HIGHEST:
                sample = HIGHEST
            elif sample < LOWEST:
                sample = LOWEST
            samples.append(sample)
            before_last, last = last, sample
    return samples


def _run_side_by_side(lanes: Numbers, steady: Filter, histories: Numbers) -> Numbers:
    a, b, shift, rounding, lowest, highest = constants(*steady, LOWEST, HIGHEST)
    last, before_last = histories.reshape(-1, 2).T
    steps = lanes.reshape(-1, LANE).T.copy()
    for sample in steps:
        sample += (a * last + b * before_last + rounding) >> shift
        np.minimum(np.maximum(sample, lowest), highest, out=sample)
        before_last, last = last, sample
    return steps.T.reshape(lanes.shape)


def constants(*numbers: int) -> list[Numbers]:
    """Return the numbers as arrays, which NumPy need not convert at every step of a loop."""
    return [np.array(number, np.int32) for number in numbers]
