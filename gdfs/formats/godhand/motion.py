"""MOT: a motion, as a table of tracks. Each is one number of one bone, over the frames."""

from collections.abc import Sequence
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.formats.base import Facts, Format

HEADER = Struct("<4sHBB")  # magic, frames, tracks, flags
TRACK = Struct("<BBHII")  # bone, method << 4 | channel, keys, flags, offset
MAGIC = b"mtb3"
LOOPS = 1
FRAMES_PER_SECOND = 30
MAX_FRAMES = 8192

WHOLE_OBJECT = 255  # as a bone
PATHS = ("translation", "rotation", "scale")  # three channels each
HINGES = range(1, 7)  # as the flags of a thigh's first track

CONSTANT, BYTE_KEYS, ZERO, WORD_KEYS, EVERY_FRAME, FLOAT_KEYS, ALSO_ZERO = range(7)
SIZES = {BYTE_KEYS: (12, 4), WORD_KEYS: (24, 8), EVERY_FRAME: (8, 2), FLOAT_KEYS: (0, 16)}  # head, each key


class Track(NamedTuple):
    bone: int  # -1 for the whole object
    channel: int
    method: int
    keys: int
    offset: int  # of its keys; for CONSTANT, the bits of its value


class Tracks(NamedTuple):
    data: Blob
    frames: int
    tracks: Sequence[Track]
    thighs: Sequence[int]  # each is followed by a shin, a foot and a toe
    channels: set[tuple[int, str]]  # the bones and paths that it sets
    moving: set[tuple[int, str]]  # those that need a value for each frame


def is_motion(data: Blob) -> bool:
    """By its header alone."""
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

    def tracks(self, bones: int) -> Tracks:
        """Those that a skeleton of so many bones can play. It reads no key, and none can fail to decode."""
        _, frames, count, _ = self.data.unpack(HEADER)
        tracks, channels, moving, all_keys = [], set(), set(), 0
        first_flags: dict[int, int] = {}
        for bone, kind, keys, flags, offset in TRACK.iter_unpack(
            self.data.read(HEADER.size, count * TRACK.size)
        ):
            bone, method, channel = -1 if bone == WHOLE_OBJECT else bone, kind >> 4, kind & 15
            if bone >= bones or channel >= 3 * len(PATHS):  # as the track that ends the table is
                continue
            if method in SIZES:
                keys = frames if method == EVERY_FRAME else keys
                all_keys += keys
                head, each = SIZES[method]
                if not keys or offset + head + keys * each > self.data.size or all_keys > self.data.size:
                    raise Damaged(f"the keys of bone {bone} do not fit in its {self.data.size} bytes")
                moving.add((bone, PATHS[channel // 3]))
            elif method > ALSO_ZERO:
                raise Damaged(f"bone {bone} has keys of the unknown kind {method}")
            channels.add((bone, PATHS[channel // 3]))
            first_flags[bone] = first_flags.get(bone, flags)
            tracks.append(Track(bone, channel, method, keys, offset))
        thighs = [
            bone
            for bone, flags in sorted(first_flags.items())
            if flags in HINGES and bone >= 0 and (bone + 2, "translation") in channels
        ]
        solved = {(thigh + n, "rotation") for thigh in thighs for n in range(3)}
        moving = (moving | solved) or {
            min(channels, default=(-1, "translation"))
        }  # a pose still lasts its time
        return Tracks(self.data, frames, tracks, thighs, channels | moving, moving)
