"""A WAV as an editor saved it, as 16-bit samples and a loop."""

from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

import numpy as np
import soundfile

from gdfs.core.blob import Blob, BlobReader
from gdfs.core.errors import Damaged, PackError
from gdfs.media.sound import wav
from gdfs.media.sound.adpcm import HIGHEST, LOWEST, Samples, interleaved
from gdfs.media.sound.wav import CHUNK, MAX_RATE, SAMPLER, SAMPLER_LOOP, Loop, Track

MAX_SAVED_SAMPLES = 1 << 27  # over all channels: 23 minutes of stereo at 48 kHz
MAX_CHUNKS = 10_000
MAX_FORMAT_SIZE = 1024

_RIFF = Struct("<4s4x4s")
_LONG_SIZES = Struct("<8xQ")  # of the samples, in an RF64
_UNKNOWN_SIZE = 0x7FFF0000  # or more: what a program that writes to a pipe puts as the size
_BATCH_SAMPLES = 1 << 20


class Sound(NamedTuple):
    track: Track
    samples: Samples
    warnings: list[str]

    def has_samples(self, samples: Blob) -> bool:
        return samples.size == self.track.size and samples.has_same_bytes(Blob.of(interleaved(self.samples)))


def read_wav(saved: Blob) -> Sound:
    """Return a saved WAV's samples and loop, or raise PackError."""
    warnings: list[str] = []
    try:
        chunks = _chunks(saved)
        rate, samples = _read_samples(chunks, warnings)
        loop = _read_loop(chunks[b"smpl"], len(samples), warnings) if b"smpl" in chunks else None
    except Damaged as error:
        raise PackError(f"the WAV is cut off: {error}") from None
    return Sound(Track(rate, samples.shape[1], len(samples), loop), samples, warnings)


def _chunks(saved: Blob) -> dict[bytes, Blob]:
    """Return the first chunk of each tag that matters."""
    if saved.size < _RIFF.size or saved.unpack(_RIFF) not in ((b"RIFF", b"WAVE"), (b"RF64", b"WAVE")):
        raise PackError("it is not a WAV; export it as one")
    chunks: dict[bytes, Blob] = {}
    at = _RIFF.size
    for _ in range(MAX_CHUNKS):
        if at + CHUNK.size > saved.size:
            return chunks
        tag, size = saved.unpack(CHUNK, at)
        at += CHUNK.size
        if tag == b"data" and size >= _UNKNOWN_SIZE:
            size = chunks[b"ds64"].unpack(_LONG_SIZES)[0] if b"ds64" in chunks else saved.size - at
        if tag in (b"fmt ", b"data", b"smpl", b"ds64"):
            chunks.setdefault(tag, saved.slice(at, at + size))
        at += size
        if size % 2 and saved.read(at, 1) == b"\0":  # some programs leave this padding out
            at += 1
    raise PackError(f"the WAV has more chunks than the limit of {MAX_CHUNKS}")


def _read_samples(chunks: dict[bytes, Blob], warnings: list[str]) -> tuple[int, Samples]:
    if b"fmt " not in chunks or b"data" not in chunks:
        raise PackError("the WAV lacks its format or its samples")
    if chunks[b"data"].size >= _UNKNOWN_SIZE:
        raise PackError(f"it has more samples than the limit of {MAX_SAVED_SAMPLES}")
    bare = wav.bare(chunks[b"fmt "].read(0, MAX_FORMAT_SIZE), chunks[b"data"])
    try:
        with soundfile.SoundFile(BlobReader(bare)) as file:
            if file.samplerate > MAX_RATE:
                raise PackError(f"its rate is {file.samplerate} Hz, and the limit is {MAX_RATE}")
            if (count := file.frames * file.channels) > MAX_SAVED_SAMPLES:
                raise PackError(f"it has {count} samples in all, and the limit is {MAX_SAVED_SAMPLES}")
            return file.samplerate, _to_16_bits(file, warnings)
    except soundfile.LibsndfileError as error:
        raise PackError(f"the WAV cannot be read: {error.error_string} Export it as 16-bit PCM") from None


def _batches(file: soundfile.SoundFile) -> Iterator[tuple[slice, np.ndarray]]:
    step = _BATCH_SAMPLES // file.channels
    for start in range(0, file.frames, step):
        count = min(step, file.frames - start)
        if len(batch := file.read(count, always_2d=True)) < count:
            raise PackError(f"the WAV cannot be read past sample {start + len(batch)} of {file.frames}")
        yield slice(start, start + count), batch


def _to_16_bits(file: soundfile.SoundFile, warnings: list[str]) -> Samples:
    samples = np.empty((file.frames, file.channels), np.int16)
    invalid = clipped = 0
    for rows, batch in _batches(file):
        invalid += int(np.count_nonzero(is_invalid := np.isnan(batch)))
        batch[is_invalid] = 0
        clipped += int(np.count_nonzero(np.abs(batch) > 1))
        samples[rows] = np.rint(batch.clip(-1, HIGHEST / -LOWEST) * -LOWEST)
    if clipped:
        warnings.append(f"{clipped} of its samples were past full scale, and were clipped; lower its volume")
    if invalid:
        warnings.append(f"{invalid} of its samples were not numbers, and were made silent; export it again")
    return samples


def _read_loop(sampler: Blob, length: int, warnings: list[str]) -> Loop | None:
    _, _, count = sampler.unpack(SAMPLER)
    if not count:
        return None
    direction, start, last = sampler.unpack(SAMPLER_LOOP, SAMPLER.size)
    if start == last == 0:  # which is how some editors write that there is none
        return None
    loop = wav.loop_within(start, last + 1, length)
    if count > 1:
        warnings.append(f"it has {count} loops, and all but the first were dropped; keep only one")
    if not loop:
        warnings.append(
            f"its loop, from sample {start} to {last + 1}, has none of its {length} samples, "
            "and was dropped; set it again"
        )
    elif last > length:  # some programs store the sample after the last
        warnings.append(
            f"its loop's end was moved from sample {last + 1} to {length}, where the sound ends; "
            "listen to the join"
        )
    if loop and direction != wav.FORWARD:
        warnings.append("its loop does not run forwards, and was made to; listen to the join")
    return loop
