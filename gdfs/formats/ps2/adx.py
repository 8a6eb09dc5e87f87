"""ADX, CRI's sound format: a big-endian header, then frames of ADPCM whose scales may be encrypted."""

from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed, View
from gdfs.formats.orphans import UNNAMED, source_name
from gdfs.formats.ps2 import adx_layout as layout
from gdfs.formats.ps2.adx_layout import (
    ENCRYPTED,
    FRAME_SIZE,
    HEADER,
    HISTORY,
    HISTORY_AT,
    LOOP,
    SIGNATURE,
    Coding,
)
from gdfs.media.sound import stream, wav
from gdfs.media.sound.wav import Loop, Track

USUAL = Track(48_000, 2, 0)  # the rate and the channels of the game's music

_FRAMES_TO_TRY = 16  # a wrong key passes each one time in four
_SCALE = Struct(">H16x")


class Adx(Format):
    label = "ADX sound"

    @classmethod
    def from_view(cls, name: str, saved: Blob, context: Context) -> tuple[str, Packed] | None:
        """Make an ADX of a WAV. It is not encrypted, since God Hand's key would be noise in another game."""
        if not (source := source_name(name, [".adx", UNNAMED], ".wav")):
            return None
        from gdfs.formats.ps2 import adx_frames
        from gdfs.media.sound.saved import read_wav

        new, samples, warnings = read_wav(saved)
        (track, silence), coding = layout.fitted(new), Coding(is_encrypted=False)
        frames = adx_frames.encode(samples, silence, coding, track.rate)
        data = layout.assemble(coding, track, frames, silence=silence)
        return source, Packed(data, [*warnings, *_unusual(new, USUAL)])

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return head[4:7] == layout.KIND and head.startswith(layout.MARK)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        _, offset, _, channels, rate, length, cutoff, version, encryption = data.unpack(HEADER)
        frames_at = offset + 4
        signature_at = frames_at - len(SIGNATURE)
        if signature_at < HEADER.size or data.read(signature_at, len(SIGNATURE)) != SIGNATURE:
            raise NotThisFormat
        self.header = data.slice(0, signature_at)
        if version not in (3, 4) or encryption not in (0, ENCRYPTED):
            raise NotThisFormat(
                f"it is an ADX of version {version} with flags {encryption}, which is not known"
            )
        self.coding = Coding(version, cutoff, encryption == ENCRYPTED)
        self.track = Track(rate, channels, length, self._loop(channels, length))
        if not self.track.fits_in_wav:
            raise Damaged(f"it claims {length} samples at {rate} Hz in {channels} channels")
        self.frames = data.slice(frames_at, frames_at + layout.stored_size(length, channels))
        if self.coding.is_encrypted and not self._has_known_key():
            raise NotThisFormat("it is an ADX that is encrypted with another key than God Hand's")

    def _loop(self, channels: int, length: int) -> Loop | None:
        at = self.coding.loop_at(channels)
        if at + LOOP.size > self.header.size:
            return None
        _, _, loops, start, _, end, _ = self.header.unpack(LOOP, at)
        return wav.loop_within(start, end, length) if loops == 1 else None

    def _has_known_key(self) -> bool:
        """Return whether the key clears the scales' top bits in the middle, which is seldom silent."""
        first = self.frames.size // FRAME_SIZE // 2
        key = layout.key_at(first)
        for (scale,) in _SCALE.iter_unpack(self.frames.read(first * FRAME_SIZE, _FRAMES_TO_TRY * FRAME_SIZE)):
            if scale == layout.END:
                break
            if scale and scale ^ key >= layout.MAX_SCALE:
                return False
            key = layout.next_key(key)
        return True

    @property
    def history(self) -> stream.History:
        channels = self.track.channels
        size = HISTORY.size * channels
        stored = self.header.read(HISTORY_AT, size) if self.coding.has_history else b""
        return list(HISTORY.iter_unpack(stored.ljust(size, b"\0")))

    def facts(self) -> Facts:
        encrypted = "yes" if self.coding.is_encrypted else "no"
        return self.track.facts() | {"version": self.coding.version, "encrypted": encrypted}

    def views(self, context: Context) -> list[View]:
        return [View(f"{context.name}.wav", lambda: wav.render(self.track, self._samples()), self._apply)]

    def _samples(self) -> Blob:
        codec = stream.Codec(FRAME_SIZE, layout.FRAME_LENGTH, self._decode)
        return stream.decoded(("adx", self.data.identity), self.frames, codec, self.track, self.history)

    def _decode(self, frames: bytes, first: int, history: stream.History) -> bytes:
        from gdfs.formats.ps2 import adx_frames

        return adx_frames.decode(frames, first, history, self.coding, self.track.rate)

    def _apply(self, saved: Blob) -> Packed:
        from gdfs.formats.ps2 import adx_frames
        from gdfs.media.sound.saved import read_wav

        new, samples, warnings = sound = read_wav(saved)
        old = self.track
        new = new._replace(loop=_loop_for(new, old, warnings))
        is_same_sound = new._replace(loop=old.loop) == old and sound.has_samples(self._samples())
        if is_same_sound and new.loop == old.loop:
            return Packed(self.data, warnings)

        track, silence = layout.fitted(new)
        warnings += _unusual(new, old)
        if any(self.header.read(self.coding.loop_at(old.channels) + LOOP.size)):
            warnings.append(
                "the original's header has more in it than a loop, and that was dropped; test it in the game"
            )
        if is_same_sound and not silence:  # encoding it again would only add noise
            return Packed(layout.assemble(self.coding, track, self.frames, history=self.history), warnings)
        frames = adx_frames.encode(samples, silence, self.coding, track.rate)
        return Packed(layout.assemble(self.coding, track, frames, silence=silence), warnings)


def _loop_for(new: Track, old: Track, warnings: list[str]) -> Loop | None:
    """Return the loop of a sound that replaces `old`. Most editors drop a WAV's loop."""
    if new.loop and not old.loop:
        warnings.append(
            "it has a loop and the original has none, so it now plays until the game stops it; "
            "save it without the loop if it should end"
        )
    if new.loop or not old.loop:
        return new.loop
    if (new.length, new.rate) == (old.length, old.rate):
        return old.loop
    warnings.append(
        "it has no loop, and another length or rate than the original, so the whole of it loops; "
        "set a loop in your editor to repeat only a part"
    )
    return Loop(0, new.length)


def _unusual(new: Track, old: Track) -> list[str]:
    if new.channels <= max(USUAL.channels, old.channels) and new.rate <= max(USUAL.rate, old.rate):
        return []
    return [
        f"the game may not play {new.channels} channels at {new.rate} Hz; "
        f"export at most {USUAL.channels} at {USUAL.rate}, as its music has"
    ]
