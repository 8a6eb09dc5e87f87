"""AFC, streamed music: a big-endian header with no magic, then stereo frames of ADPCM."""

from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed, View
from gdfs.formats.orphans import refuse_orphan
from gdfs.media.sound import stream, wav
from gdfs.media.sound.wav import Track

HEADER = Struct(">IIH6sII8x")  # bytes of frames, samples, rate, kind, whether it loops, the loop's start
KIND = bytes([0, 4, 0, 16, 0, 30])  # four bits to a sample, which decode to 16; and the game's frame rate
CHANNELS = 2
FRAME_SIZE, FRAME_LENGTH = 9, 16  # a frame is its shift and filter, then nibbles
MAX_PADDING = 1 << 15  # bytes by which the header's two lengths may differ
# In 2048ths.
COEFFICIENTS = [
    *((0, 0), (2048, 0), (0, 2048), (1024, 1024), (4096, -2048), (3584, -1536), (3072, -1024), (4608, -2560)),
    *((4200, -2248), (4800, -2300), (5120, -3072), (2048, -2048), (1024, -1024), (-1024, 1024), (-1024, 0)),
    (-2048, 0),
]


class Afc(Format):
    label = "AFC music"

    @classmethod
    def from_view(cls, name: str, saved: Blob, context: Context) -> tuple[str, Packed] | None:
        refuse_orphan(name, [".afc"], ".wav")
        return None

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return head[10:16] == KIND and size > HEADER.size

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        size, length, rate, _, loops, loop_start = data.unpack(HEADER)
        if not (rate and length) or abs(size - length * CHANNELS * FRAME_SIZE // FRAME_LENGTH) > MAX_PADDING:
            raise NotThisFormat
        rounds = size // (CHANNELS * FRAME_SIZE)
        self.frames = data.slice(HEADER.size, HEADER.size + rounds * CHANNELS * FRAME_SIZE)
        # As other players do, play the last frame out. The header's length is where a loop turns back.
        played = rounds * FRAME_LENGTH
        self.track = Track(
            rate, CHANNELS, played, wav.loop_within(loop_start, length, played) if loops else None
        )
        if not played or not self.track.fits_in_wav:
            raise Damaged(f"it claims {played} samples")

    def facts(self) -> Facts:
        return self.track.facts()

    def views(self, context: Context) -> list[View]:
        return [View(f"{context.name}.wav", self._wav)]

    def _wav(self) -> Blob:
        codec = stream.Codec(FRAME_SIZE, FRAME_LENGTH, _decode)
        return wav.render(
            self.track, stream.decoded(("afc", self.data.identity), self.frames, codec, self.track)
        )


def _decode(stored: bytes, first: int, history: stream.History) -> bytes:
    from gdfs.media.sound import adpcm

    frames = adpcm.split_frames(stored, CHANNELS, FRAME_SIZE)
    residuals = adpcm.nibbles(frames[..., 1:], "high") << (frames[..., :1] >> 4)
    filters = [adpcm.Filter(a, b, shift=11) for a, b in COEFFICIENTS]
    return adpcm.decode_switching(residuals, frames[..., 0] & 0xF, filters, history)
