"""Encoding ADPCM with one filter: a scale for each frame, and that many times -8 to 7 for each residual.

An encoder has to follow what the decoder will make of each sample before it can choose the next. To do many
at once, the sound is cut into lanes that overlap. Each hands over to the next at the frame where their
histories are nearest, so what the seam adds is far below the noise of four bits.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gdfs.media.sound.adpcm import HIGHEST, LOWEST, Bytes, Filter, Numbers, Samples, constants

LANE, OVERLAP = 256, 64  # in frames
BATCH_SAMPLES = 1 << 22  # over all channels; it bounds the memory
LEAST, MOST = -8, 7
RINGING = 32  # samples in which an error in the history mostly dies away


class Frames(NamedTuple):
    scales: Numbers  # (channels, frames)
    nibbles: NDArray[np.int8]  # (channels, frames, samples)

    def packed(self) -> Bytes:
        """Return the nibbles two to a byte, the high one first."""
        unsigned = self.nibbles.view(np.uint8)
        return (unsigned[..., ::2] << 4 | unsigned[..., 1::2] & 0xF).astype(np.uint8)


def encode(samples: Samples, steady: Filter, frame_length: int, max_scale: int) -> Iterator[Frames]:
    """Yield the encoded frames in batches, starting from a history of silence."""
    length, channels = samples.shape
    batch_length = BATCH_SAMPLES // (channels * frame_length) * frame_length
    history = np.zeros((channels, 2), np.int32)
    for start in range(0, length, batch_length):
        batch = samples[start : start + batch_length].T
        frames, history = _encode_batch(batch, history, steady, frame_length, max_scale)
        yield frames


def _encode_batch(
    batch: Samples, history: Numbers, steady: Filter, frame_length: int, max_scale: int
) -> tuple[Frames, Numbers]:
    channels, length = batch.shape
    count = -(-length // frame_length)
    lane, overlap = (LANE, OVERLAP) if count > LANE + OVERLAP else (count, 0)
    lane_count = -(-(count - overlap) // lane)

    # The last sample fills the rest: a drop to silence would coarsen the scale of the frame that it is in.
    rest = (lane_count * lane + overlap) * frame_length - length
    wanted = np.hstack([history[:, ::-1], np.pad(batch, ((0, 0), (0, rest)), "edge")])
    scales = _scales(wanted, steady, frame_length).clip(1, max_scale)
    nibbles, histories = _encode_side_by_side(
        sliding_window_view(wanted, 2 + (lane + overlap) * frame_length, axis=1)[:, :: lane * frame_length],
        sliding_window_view(scales, lane + overlap, axis=1)[:, ::lane],
        steady,
    )

    numbers = np.arange(count)
    seams = _nearest(histories[:, :-1, lane:], histories[:, 1:, : overlap + 1], steady)
    lanes = np.array(
        [np.searchsorted(row + lane * np.arange(1, lane_count), numbers, "right") for row in seams]
    )
    rows, places = np.arange(channels), numbers - lane * lanes
    frames = Frames(scales[:, :count], nibbles[rows[:, None], lanes, places])
    return frames, histories[rows, lanes[:, -1], places[:, -1] + 1]


def _scales(wanted: Numbers, steady: Filter, frame_length: int) -> Numbers:
    """Return the least scale that would hold each frame's residuals, if earlier samples were exact."""
    a, b, shift, rounding = steady
    residuals = wanted[:, 2:] - ((a * wanted[:, 1:-1] + b * wanted[:, :-2] + rounding) >> shift)
    frames = residuals.reshape(len(wanted), -1, frame_length)
    needed: NDArray[np.float64] = np.maximum(frames.max(axis=-1) / MOST, frames.min(axis=-1) / LEAST)
    return np.ceil(needed).astype(np.int32)


def _encode_side_by_side(lanes: Numbers, scales: Numbers, steady: Filter) -> tuple[NDArray[np.int8], Numbers]:
    """Return the nibbles, and the history at each frame's edge. A lane starts with two samples of it."""
    channels, lane_count, count = scales.shape
    a, b, shift, rounding, least, most, lowest, highest = constants(*steady, LEAST, MOST, LOWEST, HIGHEST)
    steps = lanes.reshape(channels * lane_count, -1).T.copy()
    before_last, last = steps[:2]
    frames = steps[2:].reshape(count, -1, channels * lane_count)
    histories = [(last, before_last)]
    for frame, scale in zip(frames, scales.reshape(-1, count).T.copy(), strict=True):
        frame += scale // 2  # so that dividing gives the nearest
        for step in frame:  # it holds the wanted samples, and then their nibbles
            predicted = (a * last + b * before_last + rounding) >> shift
            np.minimum(np.maximum((step - predicted) // scale, least), most, out=step)
            before_last, last = last, np.minimum(np.maximum(predicted + step * scale, lowest), highest)
        histories.append((last, before_last))
    return (
        frames.astype(np.int8).transpose(2, 0, 1).reshape(channels, lane_count, count, -1),
        np.array(histories).transpose(2, 0, 1).reshape(channels, lane_count, count + 1, 2),
    )


def _nearest(ours: Numbers, theirs: Numbers, steady: Filter) -> NDArray[np.intp]:
    """Return where two runs of histories differ least, by the error that would ring on from there."""
    last, before_last = np.moveaxis(ours - theirs, -1, 0).astype(np.float64)
    energy = np.zeros_like(last)
    for _ in range(RINGING):
        before_last, last = last, (steady.a * last + steady.b * before_last) / (1 << steady.shift)
        energy += last**2
    nearest: NDArray[np.intp] = energy.argmin(axis=-1)
    return nearest
