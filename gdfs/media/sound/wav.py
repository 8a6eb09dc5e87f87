"""A sound as a 16-bit WAV. Its size follows from its `Track`, so a listing decodes nothing."""

from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob

SAMPLE_SIZE = 2
MAX_RATE = 768_000
MAX_SAMPLES = 1 << 30  # over all channels; a WAV's sizes have 32 bits

CHUNK = Struct("<4sI")  # tag, size
FORMAT = Struct("<HHIIHH")  # encoding, channels, rate, bytes a second, bytes an instant, bits
SAMPLER = Struct("<8xII12xI4x")  # nanoseconds a sample, MIDI note, loops
SAMPLER_LOOP = Struct("<4xIII8x")  # direction, first sample, last sample
FORWARD = 0
_PCM, _MIDDLE_C = 1, 60


class Loop(NamedTuple):
    start: int
    end: int  # exclusive


class Track(NamedTuple):
    """A sound's rate, channels, length and loop."""

    rate: int
    channels: int
    length: int  # in samples of one channel
    loop: Loop | None = None

    @property
    def size(self) -> int:
        return self.length * self.channels * SAMPLE_SIZE

    @property
    def fits_in_wav(self) -> bool:
        return 0 < self.rate <= MAX_RATE and self.channels > 0 and self.length * self.channels <= MAX_SAMPLES

    def facts(self) -> dict[str, str | int | None]:
        loop = f"{self.loop.start} to {self.loop.end}" if self.loop else None
        return {"rate": self.rate, "channels": self.channels, "samples": self.length, "loop": loop}


def loop_within(start: int, end: int, length: int) -> Loop | None:
    """Return the part of a loop that lies within the sound, or None if none does."""
    return Loop(start, min(end, length)) if start < min(end, length) else None


def render(track: Track, samples: Blob) -> Blob:
    """Return the WAV. `samples` are little-endian, with the channels in turn."""
    rate, channels, _, loop = track
    stride = channels * SAMPLE_SIZE
    chunks = _chunk(b"fmt ", FORMAT.pack(_PCM, channels, rate, rate * stride, stride, 8 * SAMPLE_SIZE))
    if loop:  # before the samples, because reading past them would decode them all
        sampler = SAMPLER.pack(10**9 // rate, _MIDDLE_C, 1)
        chunks += _chunk(b"smpl", sampler + SAMPLER_LOOP.pack(FORWARD, loop.start, loop.end - 1))
    return _riff(chunks, samples)


def bare(encoding: bytes, samples: Blob) -> Blob:
    """Return a WAV that has only a format chunk, with these bytes, and the samples."""
    return _riff(_chunk(b"fmt ", encoding), samples)


def _chunk(tag: bytes, body: bytes) -> bytes:
    return CHUNK.pack(tag, len(body)) + body + bytes(len(body) % 2)


def _riff(chunks: bytes, samples: Blob) -> Blob:
    head = b"WAVE" + chunks + CHUNK.pack(b"data", samples.size)
    return Blob.join([Blob.of(CHUNK.pack(b"RIFF", len(head) + samples.size) + head), samples])
