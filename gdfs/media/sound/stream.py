"""Samples that are decoded a block at a time, as they are read.

Each sample of ADPCM depends on all those before it. So a stream remembers the history that each block starts
with: the first read far ahead decodes its way there, and any later one decodes a single block.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from struct import unpack_from
from typing import NamedTuple

from gdfs.core.blob import Blob, Source
from gdfs.core.cache import Cache
from gdfs.media.sound.wav import SAMPLE_SIZE, Track

History = Sequence[tuple[int, int]]  # for each channel: its last sample, and the one before

BLOCK_SAMPLES = 1 << 18  # over all channels

# 16 MiB at most. It is apart from the shared cache, which an album would empty.
_blocks: Cache[bytes] = Cache(32)


class Codec(NamedTuple):
    """Frames of one size, with the channels in turn."""

    frame_size: int
    frame_length: int  # in samples
    # Takes whole rounds of frames, and the number of the first. Fewer samples than they hold end the sound.
    decode: Callable[[bytes, int, History], bytes]


def decoded(key: Hashable, frames: Blob, codec: Codec, track: Track, history: History = ()) -> Blob:
    """Return the samples, as `wav.render` takes them. `key` stands for all the other arguments."""
    return Blob(_Stream(key, frames, codec, history or [(0, 0)] * track.channels), 0, track.size)


class _Stream(Source):
    __slots__ = ("_block_frames", "_block_size", "_channels", "_codec", "_decoding", "_frames", "_histories")

    def __init__(self, key: Hashable, frames: Blob, codec: Codec, history: History) -> None:
        super().__init__(key)
        self._frames, self._codec, self._channels = frames, codec, len(history)
        self._block_frames = BLOCK_SAMPLES // (codec.frame_length * self._channels) * self._channels
        self._block_size = self._block_frames * codec.frame_length * SAMPLE_SIZE
        self._histories: list[History | None] = [history]  # None once the sound has ended
        self._decoding = threading.Lock()

    def read(self, offset: int, size: int) -> bytes:
        parts = []
        while size:
            index, start = divmod(offset, self._block_size)
            count = min(size, self._block_size - start)
            parts.append(self._block(index)[start : start + count].ljust(count, b"\0"))
            offset += count
            size -= count
        return b"".join(parts)

    def _block(self, index: int) -> bytes:
        if (block := _blocks.get((self.key, index))) is not None:
            return block
        while (reached := len(self._histories) - 1) < index:
            self._decode(reached)
        return self._decode(index)

    def _decode(self, index: int) -> bytes:
        with self._decoding:  # the kernel reads ahead in parallel, and the work is wanted once
            if (block := _blocks.get((self.key, index))) is None:
                history = self._histories[index]
                block = _blocks.put((self.key, index), self._samples(index, history) if history else b"")
            if index == len(self._histories) - 1:
                self._histories.append(self._history_after(block))
            return block

    def _samples(self, index: int, history: History) -> bytes:
        first, frame_size = index * self._block_frames, self._codec.frame_size
        frames = self._frames.read(first * frame_size, self._block_frames * frame_size)
        return self._codec.decode(frames, first, history)

    def _history_after(self, block: bytes) -> History | None:
        if len(block) < self._block_size:
            return None
        channels = self._channels
        tail = unpack_from(f"<{2 * channels}h", block, len(block) - 2 * channels * SAMPLE_SIZE)
        return list(zip(tail[channels:], tail[:channels], strict=True))
