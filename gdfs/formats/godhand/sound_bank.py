"""SES, a bank of sound effects: four sections, of which the last two list and hold mono PS-ADPCM."""

from functools import partial
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, Unreadable
from gdfs.core.limits import MIB
from gdfs.formats.base import Context, Facts, Format, View, ViewFolder
from gdfs.media.sound import stream, wav
from gdfs.media.sound.wav import MAX_RATE, Loop, Track

HEADER = Struct(
    "<32xIIII4x"
)  # after programs and streams: the offset and size of the table, and of the frames
SOUND = Struct("<II8x")  # offset among the frames, rate
FRAME_SIZE, FRAME_LENGTH = 16, 28  # a frame is its filter and shift, its flags, then nibbles
LAST, REPEATS, LOOP_START = 1, 2, 4  # flags
COEFFICIENTS = [(0, 0), (60, 0), (115, -52), (98, -55), (122, -60)]  # in 64ths

MAX_SOUNDS = 4096
MAX_FRAMES_SIZE = 16 * MIB  # the console has 2 MiB for sounds


class SoundBank(Format):
    label = "SES sound bank"
    magic = (b"SES\0",)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        table_at, table_size, frames_at, frames_size = data.unpack(HEADER)
        self.count = table_size // SOUND.size
        if self.count > MAX_SOUNDS or frames_size > MAX_FRAMES_SIZE:
            raise Damaged(
                f"it has {self.count} sounds in {frames_size} bytes, "
                f"and the limits are {MAX_SOUNDS} and {MAX_FRAMES_SIZE // MIB} MiB"
            )
        self.table = data.slice(table_at, table_at + self.count * SOUND.size)
        self.frames = data.slice(frames_at, frames_at + frames_size // FRAME_SIZE * FRAME_SIZE)

    def facts(self) -> Facts:
        return {"sounds": self.count}

    def views(self, context: Context) -> list[ViewFolder]:
        return [ViewFolder(f"{context.name}.d", self._sounds)] if self.count else []

    def _sounds(self) -> list[View]:
        """Return a WAV for each row of the table, but those that name no frame or no rate."""
        flags = b"".join(chunk[1::FRAME_SIZE] for chunk in self.frames.chunks())
        lasts, loop_starts = (
            flags.translate(bytes(bool(n & bit) for n in range(256))) for bit in (LAST, LOOP_START)
        )
        views = []
        for number, (offset, rate) in enumerate(SOUND.iter_unpack(self.table.read())):
            first, misalignment = divmod(offset, FRAME_SIZE)
            if misalignment or first >= len(flags) or not 0 < rate <= MAX_RATE:
                continue
            end = lasts.find(1, first) + 1 or len(flags)
            length = (end - first) * FRAME_LENGTH
            loop = None
            # A last frame that loops on itself is the usual way to fall silent.
            if flags[end - 1] & REPEATS and first <= (start := loop_starts.rfind(1, first, end)) < end - 1:
                loop = Loop((start - first) * FRAME_LENGTH, length)
            frames = self.frames.slice(offset, end * FRAME_SIZE)
            views.append(View(f"{number:03}.wav", partial(_wav, frames, Track(rate, 1, length, loop))))
        return views


def _wav(frames: Blob, track: Track) -> Blob:
    codec = stream.Codec(FRAME_SIZE, FRAME_LENGTH, _decode)
    return wav.render(track, stream.decoded(("ses", frames.identity), frames, codec, track))


def _decode(stored: bytes, first: int, history: stream.History) -> bytes:
    from gdfs.media.sound import adpcm

    frames = adpcm.split_frames(stored, 1, FRAME_SIZE)
    choices = frames[..., 0] >> 4
    if choices.max() >= len(COEFFICIENTS):
        raise Unreadable(f"a frame of the sound asks for filter {choices.max()}, which does not exist")
    residuals = adpcm.nibbles(frames[..., 2:], "low") << 12 >> (frames[..., :1] & 0xF)
    filters = [adpcm.Filter(a, b, shift=6, rounding=32) for a, b in COEFFICIENTS]
    return adpcm.decode_switching(residuals, choices, filters, history)
