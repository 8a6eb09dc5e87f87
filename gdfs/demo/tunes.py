"""The demo's sounds, and packers for the formats that hold them."""

from collections.abc import Iterator, Sequence
from struct import pack

import numpy as np
from numpy.typing import NDArray

from gdfs.formats.gamecube import afc as afc_format
from gdfs.formats.godhand import sound_bank
from gdfs.formats.ps2 import adx_frames, adx_layout
from gdfs.formats.ps2.adx_layout import Coding
from gdfs.media.sound.adpcm import Filter, Samples
from gdfs.media.sound.wav import Loop, Track

Wave = NDArray[np.float64]

# MIDI notes, an eighth each; 0 holds the one before. The first four lead in, and the rest loop.
_MELODY = (64, 67, 69, 71, 72, 0, 76, 72, 74, 0, 71, 67, 69, 72, 71, 67, 64, 0, 67, 71)
_BASS = (52, 0, 0, 0, 48, 0, 55, 0, 43, 0, 50, 0, 45, 0, 52, 0, 40, 0, 47, 0)
_LEAD_IN = 4
RATE, _EIGHTH = 16_000, 2560


def theme() -> bytes:
    """Return an ADX that loops."""
    melody, bass = _play(_MELODY, _EIGHTH), _play(_BASS, _EIGHTH)
    tune = _samples(np.stack([melody + 0.5 * bass, 0.5 * melody + bass], axis=1))
    return adx(tune, RATE, Loop(_LEAD_IN * _EIGHTH, len(tune)))


def jingle() -> Samples:
    voices = (67, 72, 76, 79, 0), (48, 0, 0, 0, 0)
    return _samples(np.stack([_play(notes, _EIGHTH // 2) for notes in voices], axis=1))


def effects() -> bytes:
    """Return an SES with a thud and a chime."""
    thud = _samples(np.sin(60 * np.sqrt(np.linspace(0, 4, 1400))) * np.linspace(0.8, 0, 1400))
    return ses([(RATE, thud), (RATE, _samples(_play((83, 88, 0), 840)))])


def _play(notes: Sequence[int], step: int) -> Wave:
    """Return the notes, played on something like a plucked string."""
    starts = [number for number, note in enumerate(notes) if note]
    played = []
    for start, end in zip(starts, [*starts[1:], len(notes)], strict=True):
        time = np.arange((end - start) * step) / RATE
        phase = 2 * np.pi * 440 * 2 ** ((notes[start] - 69) / 12) * time
        tone = sum(np.sin(n * phase) * np.exp(-3 * n * time) / n for n in (1, 2, 3))
        played.append(0.3 * tone * np.minimum(1, 200 * np.minimum(time, time[::-1])))
    return np.concatenate(played)


def _samples(wave: Wave) -> Samples:
    return np.rint(wave * 0x7FFF).astype(np.int16)


def adx(samples: Samples, rate: int, loop: Loop | None = None, coding: Coding | None = None) -> bytes:
    """Return an ADX, by default encrypted as the game's are. A loop must start on a frame."""
    coding = coding or Coding()
    length, channels = samples.shape
    frames = adx_frames.encode(samples, 0, coding, rate)
    return adx_layout.assemble(coding, Track(rate, channels, length, loop), frames).read()


def ses(sounds: Sequence[tuple[int, Samples]]) -> bytes:
    """Return an SES. Each sound is a rate and mono samples, and gets a program that plays it."""
    choice = 1
    steady = Filter(*sound_bank.COEFFICIENTS[choice], shift=6, rounding=32)
    programs = table = stored = b""
    for number, (rate, samples) in enumerate(sounds):
        programs += pack("<4xH42x", number)
        table += pack("<IIHH4x", len(stored), rate, 0x80FF, 0x5FC0)
        frames = list(_frames(samples, sound_bank.FRAME_LENGTH, steady))
        for count, (shift, nibbles) in enumerate(frames, 1):
            stored += bytes([choice << 4 | 12 - shift, sound_bank.LAST * (count == len(frames))])
            stored += _pairs(nibbles[1::2], nibbles[::2])
    places = []
    offset = 64
    for section in programs, b"", table, stored:
        places += [offset, len(section)]
        offset += len(section)
    return pack("<4sf8x8I16x", b"SES\0", 1.1, *places) + programs + table + stored


def afc(samples: Samples, rate: int, loop_start: int | None = None) -> bytes:
    choice = 1
    steady = Filter(*afc_format.COEFFICIENTS[choice], shift=11)
    channels = (_frames(channel, afc_format.FRAME_LENGTH, steady) for channel in samples.T)
    stored = b"".join(
        bytes([shift << 4 | choice]) + _pairs(nibbles[::2], nibbles[1::2])
        for both in zip(*channels, strict=True)
        for shift, nibbles in both
    )
    loop = (0, 0) if loop_start is None else (1, loop_start)
    return afc_format.HEADER.pack(len(stored), len(samples), rate, afc_format.KIND, *loop) + stored


def _frames(samples: Samples, length: int, steady: Filter) -> Iterator[tuple[int, list[int]]]:
    """Yield a shift and nibbles for each frame, with a filter that looks one sample back."""
    last = 0
    for frame in np.pad(samples, (0, -len(samples) % length)).reshape(-1, length).tolist():
        steps = (
            abs(new - (steady.a * old >> steady.shift))
            for old, new in zip([last, *frame], frame, strict=False)
        )
        shift = min(12, (max(steps) // 7).bit_length())
        nibbles = []
        for sample in frame:
            predicted = (steady.a * last + steady.rounding) >> steady.shift
            nibbles.append(max(-8, min(7, round((sample - predicted) / (1 << shift)))))
            last = predicted + (nibbles[-1] << shift)
        yield shift, nibbles


def _pairs(high: Sequence[int], low: Sequence[int]) -> bytes:
    return bytes(first % 16 << 4 | second % 16 for first, second in zip(high, low, strict=True))


def sequence(
    speed: Sequence[tuple[int, int, float]] = (),
    sound: Sequence[tuple[int, int, int, int, int]] = (),
    flags: Sequence[tuple[int, int, int]] = (),
    effect: Sequence[tuple[int, int, int, int, bool]] = (),
) -> bytes:
    """Return a SEQ with no padding. Each row has the values of its JSON view, in that order."""
    tables = [
        [pack("<HHf", *row) for row in speed],
        [pack("<4HB3x", *row) for row in sound],
        [pack("<3H2x", *row) for row in flags],
        [pack("<iIBbH", -outlives, *row) for *row, outlives in effect],
    ]
    places = body = b""
    for records in tables:
        places += pack("<HH", 32 + len(body), len(records))
        body += b"".join(records)
    return b"SEQ\0" + bytes(4) + places + b"\1" * 5 + b"\xef" * 3 + body
