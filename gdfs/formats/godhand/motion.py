"""MOT: a motion, as a table of tracks. Each is one number of one bone, over the frames."""

from collections.abc import Mapping, Sequence
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.core.limits import MAX_OVERLAP
from gdfs.formats.base import Facts, Format
from gdfs.media.animations.limits import MAX_FRAMES
from gdfs.media.animations.paths import PATHS, Path

HEADER = Struct("<4sHBB")  # magic, frames, tracks, flags
TRACK = Struct("<BBHII")  # bone, method << 4 | channel, keys, flags, offset
MAGIC = b"mtb3"
LOOPS = 1
FRAMES_PER_SECOND = 30

WHOLE_OBJECT = 255  # as a bone
CHANNELS = 9  # three for each of PATHS
HINGES = range(1, 7)  # as the flags of a thigh's first track: the side that its knee points to
FORWARD, BACKWARD = 1, 2  # the hinges whose working is known
END = b"\x7f\xff\xff\xff" + bytes(8)  # the last of the tracks

CONSTANT, BYTE_KEYS, ZERO, WORD_KEYS, EVERY_FRAME, FLOAT_KEYS, ALSO_ZERO = range(7)
SIZES = {BYTE_KEYS: (12, 4), WORD_KEYS: (24, 8), EVERY_FRAME: (8, 2), FLOAT_KEYS: (0, 16)}  # head, each key


class Track(NamedTuple):
    bone: int  # -1 for the whole object
    channel: int
    method: int
    keys: int
    flags: int
    offset: int  # of its keys; for CONSTANT, the bits of its value


class Tracks(NamedTuple):
    """The tracks of a motion that one skeleton can play."""

    data: Blob
    frames: int
    tracks: Sequence[Track]
    hinges: Mapping[int, int]  # by thigh, each of which is followed by a shin, a foot and a toe
    channels: set[tuple[int, Path]]  # the bones and paths that it sets
    moving: set[tuple[int, Path]]  # those that need a value for each frame

    @property
    def has_known_hinges(self) -> bool:
        return all(hinge in (FORWARD, BACKWARD) for hinge in self.hinges.values())


def is_motion(data: Blob) -> bool:
    """Return whether the header is that of a motion."""
    head = data.read(0, HEADER.size)
    if len(head) < HEADER.size:
        return False
    magic, frames, tracks, _ = HEADER.unpack(head)
    return bool(
        magic == MAGIC and 0 < frames <= MAX_FRAMES and 0 < tracks * TRACK.size <= data.size - len(head)
    )


class Motion(Format):
    label = "MOT motion"
    magic = (MAGIC,)

    def __init__(self, data: Blob) -> None:
        if not is_motion(data):
            raise NotThisFormat
        super().__init__(data)

    def facts(self) -> Facts:
        _, frames, tracks, flags = self.data.unpack(HEADER)
        return {"frames": frames, "tracks": tracks - 1, "loops": "yes" if flags & LOOPS else "no"}

    def table(self) -> list[Track]:
        """Return every track but the one that ends the table, unchecked."""
        rows = TRACK.iter_unpack(self.data.read(HEADER.size, self.data.unpack(HEADER)[2] * TRACK.size))
        return [
            Track(-1 if bone == WHOLE_OBJECT else bone, kind & 15, kind >> 4, keys, flags, offset)
            for bone, kind, keys, flags, offset in rows
            if kind != END[1]
        ]

    def keys_size(self, track: Track, frames: int) -> int:
        """Return the bytes that a track has after the table, or raise Damaged if they are not all there."""
        if track.method > ALSO_ZERO:
            raise Damaged(f"bone {track.bone} has keys of the unknown kind {track.method}")
        if track.method not in SIZES:
            return 0
        (head, each), keys = SIZES[track.method], frames if track.method == EVERY_FRAME else track.keys
        if not keys or track.offset + head + keys * each > self.data.size:
            raise Damaged(f"the keys of bone {track.bone} do not fit in its {self.data.size} bytes")
        return head + keys * each

    def tracks(self, bones: int) -> Tracks:
        """Return what a skeleton of so many bones can play. No key is read, and none can fail to decode."""
        frames = self.data.unpack(HEADER)[1]
        tracks = [track for track in self.table() if track.bone < bones and track.channel < CHANNELS]
        if sum(self.keys_size(track, frames) for track in tracks) > MAX_OVERLAP * self.data.size:
            raise Damaged(f"its tracks claim its bytes more than the limit of {MAX_OVERLAP} times over")
        channels = {(track.bone, PATHS[track.channel // 3]) for track in tracks}
        moving = {(track.bone, PATHS[track.channel // 3]) for track in tracks if track.method in SIZES}
        first_flags = {track.bone: track.flags for track in reversed(tracks)}
        hinges = {
            bone: flags
            for bone, flags in sorted(first_flags.items())
            if flags in HINGES and bone >= 0 and (bone + 2, "translation") in channels
        }
        moving.update((thigh + n, "rotation") for thigh in hinges for n in range(3))
        if not moving:  # a still pose lasts its time too
            moving.add(min(channels) if channels else (-1, "translation"))
        return Tracks(self.data, frames, tracks, hinges, channels | moving, moving)
