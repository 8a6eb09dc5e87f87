"""What an animation holds, and where each of the five kinds keeps it.

A file has one section. In it, each joint or material has a record of tracks, and a track is a run of
numbers in a pool. A field whose name ends in `_at` is a place in the section's header.
"""

from struct import Struct
from typing import NamedTuple

from gdfs.media.animations.paths import PATHS

MAGIC = b"J3D1"
FRAMES_PER_SECOND = 30
SECTION_AT, SOUNDS_AT, NO_SOUNDS = 0x20, 0x1C, 0xFFFFFFFF  # in the file's header
LOOP_AT, SHIFT_AT = 8, 9
LOOPS = ("once", "once and rewind", "repeat", "there and back", "there and back, repeated")
MAX_SHIFT = 15
MAX_NUMBERS = 1 << 20  # in all tracks, counting one that two of them share twice

CURVE = Struct(">HHH")  # keys, first number in the pool, whether a key has two slopes
STEPS = Struct(">HH")  # frames, first number in the pool
TARGET = Struct(">B3s")  # after a record's tracks: the colour or texture slot, and padding
CENTRE = Struct(">3f")
SOUNDS = Struct(">H6s")  # count, unknown
SOUND = Struct(">Iff20s")  # number, first frame, last frame, how it is played

FLOAT, SHORT, INDEX = "f", "h", "H"  # what a pool holds
Key = tuple[float, ...]  # frame, value and slope; or frame, value, slope in and slope out
# In stored units: a constant, or two or more keys. In a pool of indexes, each key is only a frame's value.
Track = float | tuple[Key, ...]


class Entry(NamedTuple):
    """The animation of one joint or material."""

    tracks: tuple[Track, ...]
    material: bytes = b""
    material_id: int = 0  # which the game overwrites
    target: int = 0  # which of the material's matrices, colours or textures
    centre: tuple[float, ...] = ()  # of a texture's rotation


class Sound(NamedTuple):
    number: int
    start: float
    end: float
    manner: bytes


class Content(NamedTuple):
    loop: int
    frames: int
    groups: tuple[tuple[Entry, ...], ...]
    shift: int = 0  # a stored angle is shifted left by this much, to 0x8000 for a half turn
    maya: int = 0
    sounds: tuple[Sound, ...] | None = None


class Pool(NamedTuple):
    length_at: int
    offset_at: int
    code: str
    absent: float = 0  # the value of a track that has no keys


class Group(NamedTuple):
    """A list of entries, with its tables."""

    title: str
    tracks: tuple[str, ...]  # which take turns among the pools
    pools: tuple[Pool, ...]
    count_at: int
    records_at: int
    ids_at: int = 0
    names_at: int = 0
    target: str = ""  # its title
    targets_at: int = 0  # where they have a table; if not, each ends its record
    centres_at: int = 0
    count_factor: int = 1

    def pool(self, track: int) -> Pool:
        return self.pools[track % len(self.pools)]

    @property
    def has_target_in_record(self) -> bool:
        return bool(self.target and not self.targets_at)


class Kind(NamedTuple):
    name: str
    tag: bytes
    header_size: int
    groups: tuple[Group, ...]
    frames_at: int = 0x0A
    has_shift: bool = False
    maya_at: int = 0


def _transforms(axes: str, joiner: str) -> tuple[str, ...]:
    return tuple(f"{path}{joiner}{axis}" for axis in axes for path in reversed(PATHS))


def _transform_pools(offsets_at: int) -> tuple[Pool, ...]:
    return (
        Pool(0x0E, offsets_at, FLOAT, 1),
        Pool(0x10, offsets_at + 4, SHORT),
        Pool(0x12, offsets_at + 8, FLOAT),
    )


def _colour_pools(lengths_at: int, offsets_at: int) -> tuple[Pool, ...]:
    return tuple(Pool(lengths_at + 2 * n, offsets_at + 4 * n, SHORT) for n in range(4))


_RGBA = tuple("rgba")
JOINTS = Group("joints", _transforms("xyz", "."), _transform_pools(0x18), 0x0C, 0x14)
_MATRICES = Group(
    "entries",
    _transforms("stq", "_"),
    _transform_pools(0x28),
    0x0C,
    0x14,
    0x18,
    0x1C,
    "matrix",
    0x20,
    0x24,
    3,
)
_REGISTERS = Group("register", _RGBA, _colour_pools(0x10, 0x38), 0x0C, 0x20, 0x28, 0x30, "colour")
_CONSTANTS = Group("konst", _RGBA, _colour_pools(0x18, 0x48), 0x0E, 0x24, 0x2C, 0x34, "colour")
_COLOURS = Group("entries", _RGBA, _colour_pools(0x10, 0x24), 0x0E, 0x18, 0x1C, 0x20)
TEXTURES = Group("entries", ("textures",), (Pool(0x0E, 0x14, INDEX),), 0x0C, 0x10, 0x18, 0x1C, "slot")

BCK = Kind("BCK", b"ANK1", 0x24, (JOINTS,), has_shift=True)
KINDS = {
    b"bck1": BCK,
    b"btk1": Kind("BTK", b"TTK1", 0x60, (_MATRICES,), has_shift=True, maya_at=0x5C),
    b"brk1": Kind("BRK", b"TRK1", 0x58, (_REGISTERS, _CONSTANTS)),
    b"bpk1": Kind("BPK", b"PAK1", 0x34, (_COLOURS,), frames_at=0x0C),
    b"btp1": Kind("BTP", b"TPT1", 0x20, (TEXTURES,)),
}
