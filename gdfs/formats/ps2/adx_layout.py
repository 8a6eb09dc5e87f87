"""An ADX's header, key and filter, and laying out a new file."""

from math import cos, pi, sqrt
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.layout import align
from gdfs.media.sound.stream import History
from gdfs.media.sound.wav import Loop, Track

# Mark; where the frames start, less 4; kind; channels; rate; samples; cutoff; version; encryption.
HEADER = Struct(">2sH3sBIIHBB")
HISTORY, HISTORY_AT = Struct(">hh"), 24  # for each channel
LOOP = Struct(">HHIIIII")  # silence put first, 1, whether it loops, then the sample and byte of each end
FOOTER = Struct(">HH")  # END, the bytes that follow
MARK, SIGNATURE = b"\x80\0", b"(c)CRI"
FRAME_SIZE, FRAME_LENGTH = 18, 32
KIND = bytes([3, FRAME_SIZE, 4])  # a filter that follows from the cutoff, and four bits to a sample
ENCRYPTED = 8
END = 0x8001  # in place of a scale
MAX_SCALE = 0x2000
MAX_CHANNELS = 0xFF
SECTOR = 2048

KEY_START, KEY_FACTOR, KEY_STEP = 0x49E1, 0x4A57, 0x553D  # God Hand's
KEY_PERIOD = 0x8000


class Coding(NamedTuple):
    """What a new sound takes over from the one that it replaces."""

    version: int = 4
    cutoff: int = 500
    is_encrypted: bool = True

    @property
    def has_history(self) -> bool:
        return self.version >= 4

    def loop_at(self, channels: int) -> int:
        return HISTORY_AT + HISTORY.size * max(2, channels) if self.has_history else HEADER.size

    def coefficients(self, rate: int) -> tuple[int, int]:
        """Return the weights of the last two samples, in 4096ths."""
        a, b = sqrt(2) - cos(2 * pi * self.cutoff / rate), sqrt(2) - 1
        pole = (a - sqrt((a + b) * (a - b))) / b
        return int(8192 * pole), int(-4096 * pole * pole)


def next_key(key: int) -> int:
    return (key * KEY_FACTOR + KEY_STEP) % KEY_PERIOD


def key_at(frame: int) -> int:
    """Return the key for a frame: `next_key` that many times over, as the sum of a geometric series."""
    power = pow(KEY_FACTOR, frame, KEY_PERIOD * (KEY_FACTOR - 1))
    return (power * KEY_START + (power - 1) // (KEY_FACTOR - 1) * KEY_STEP) % KEY_PERIOD


def stored_size(length: int, channels: int) -> int:
    """Return how many bytes the frames for `length` samples take."""
    return -(-length // FRAME_LENGTH) * channels * FRAME_SIZE


def fitted(track: Track) -> tuple[Track, int]:
    """Return a track as it is stored, and the samples of silence that start its loop on a frame."""
    rate, channels, length, loop = track
    if not length:
        raise PackError("it has no samples")
    if channels > MAX_CHANNELS:
        raise PackError(f"it has {channels} channels, and an ADX holds up to {MAX_CHANNELS}")
    if not loop:
        return track, 0
    silence = -loop.start % FRAME_LENGTH
    return Track(rate, channels, length + silence, Loop(loop.start + silence, loop.end + silence)), silence


def assemble(coding: Coding, track: Track, frames: Blob, *, silence: int = 0, history: History = ()) -> Blob:
    """Return a whole ADX, with a header for this track before its frames."""
    rate, channels, length, loop = track
    fields = bytearray(coding.loop_at(channels) - HEADER.size)
    for channel, pair in enumerate(history if coding.has_history else ()):
        HISTORY.pack_into(fields, HISTORY_AT - HEADER.size + HISTORY.size * channel, *pair)
    frames_at = align(HEADER.size + len(fields) + LOOP.size * bool(loop) + len(SIGNATURE), 4)
    footer_size = FRAME_SIZE
    if loop:  # its first frame starts a sector, and the file fills its last
        start, end = (stored_size(sample, channels) for sample in loop)
        frames_at += -(frames_at + start) % SECTOR
        footer_size += -(frames_at + frames.size + footer_size) % SECTOR
        fields += LOOP.pack(silence, 1, 1, loop.start, frames_at + start, loop.end, frames_at + end)
    encryption = ENCRYPTED * coding.is_encrypted
    header = HEADER.pack(
        MARK, frames_at - 4, KIND, channels, rate, length, coding.cutoff, coding.version, encryption
    )
    header = (header + fields).ljust(frames_at - len(SIGNATURE), b"\0") + SIGNATURE
    footer = FOOTER.pack(END, footer_size - FOOTER.size).ljust(footer_size, b"\0")
    return Blob.join([Blob.of(header), frames, Blob.of(footer)])
