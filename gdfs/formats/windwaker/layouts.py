"""The records of every chunk that the game loads from a DZR or DZS, and which of them refer to others."""

import re
from collections.abc import Iterable
from functools import cache
from struct import Struct, calcsize
from typing import NamedTuple

from gdfs.formats.windwaker.items import ITEM_NAMES
from gdfs.media.tables.columns import Bytes, Choice, Column, Float, Integer, Name, Signed


def _each(pattern: str, parts: Iterable[object]) -> str:
    return " ".join(pattern.format(part) for part in parts)


def _layers(prefix: str) -> str:
    return _each(prefix + "{}", "0123456789ab")


def _rgb(*colours: str) -> str:
    return _each("{0}_r {0}_g {0}_b", colours)


def _xy(*points: str) -> str:
    return _each("{0}_x:f32 {0}_y:f32", points)


# A field is `name:type`, or just `name` for a byte. The types are u (unsigned), s (signed), x (shown in hex),
# w (shown unsigned, and may be typed with a sign) and f (float) with their bits, and t (text) and b (bytes)
# with their length.
_POSITION = _each("{}_pos:f32", "xyz")
_ACTOR = f"name:t8 params:x32 {_POSITION} x_rot:w16 y_rot:w16 z_rot:w16 enemy_number:w16"
_CHEST = _ACTOR.replace("z_rot:w16", "item:item z_rot")
_CHEST_TAGS = f"TRES {_layers('TRE')}"
_LIT = ("actor", "bg0", "bg1", "bg2", "bg3")
_FIELDS = {
    f"ACTR {_layers('ACT')} TGOB PLYR {_CHEST_TAGS}": _ACTOR,
    f"SCOB {_layers('SCO')} TGSC DOOR TGDR": f"{_ACTOR} scale_x scale_y scale_z padding",
    "SCLS": "stage:t8 spawn room wipe unknown_0b",
    "STAG": "near_plane:f32 far_plane:f32 camera flags:x8 particles:x16 type_time:x32 cull:x32",
    "FILI": "params:x32 sea_level:f32",
    "MULT": "x_pos:f32 z_pos:f32 y_rot:s16 room wave_max",
    "SHIP": f"{_POSITION} y_rot:s16 ship_id unknown_0f",
    "CAMR RCAM": "type:t16 arrow unknown_11 unknown_12 unknown_13",
    "AROB RARO": f"{_POSITION} x_rot:s16 y_rot:s16 z_rot:s16 unknown_12:s16",
    "PATH RPAT": "point_count:u16 next_path:u16 arg closed unknown_06 unknown_07 points_offset:u32",
    "PPNT RPPN": f"arg0 arg1 arg2 arg3 {_POSITION}",
    "EVNT": "unknown_00 name:t15 unknown_10 unknown_11 unknown_12 spawn_switch room unknown_15:b3",
    "SOND": f"name:t8 {_POSITION} sound_arg unknown_15 unknown_16 kind path unknown_19:b3",
    "LGHT LGTV": f"{_POSITION} radius:f32 unknown_10:f32 unknown_14:f32 {_rgb('colour')} flicker",
    "EnvR": _each("colo_{}", range(8)),
    "Colo": f"{_each('pale_{}', range(8))} change_rate:f32",
    "Pale": f"{_rgb(*_each('{0}_c0 {0}_k0', _LIT).split(), 'fog')} virt padding:b2 fog_start:f32 fog_end:f32",
    "Virt": f"{_each('unknown_0{}:x32', '048c')} {_rgb('cloud')} cloud_a "
    f"{_rgb('cloud_centre')} cloud_centre_a {_rgb('sky', 'false_sea', 'haze')} padding:b3",
    "2DMA 2Dma": f"{_xy('image_scale', 'space_scale', 'map', 'scroll1', 'scroll2', 'zoom')} "
    "zoom_scale:f32 unknown_34 map_image sector:x8 padding",
    "FLOR": f"bottom_y:f32 floor {_each('room_{}:s8', range(14))} unknown_13",
    "DMAP": f"{_xy('size')} inverse_scale:f32 offset_y:f32",
    "MEMA": "size:u32",
    "MECO": "room heap",
    "LBNK": "demo_archive",
    "RTBL": "offset:u32",
}


class Reference(NamedTuple):
    """Cells that name rows of another chunk, or of their own."""

    tags: str
    columns: str
    targets: str
    step: int = 1  # what one row counts for
    count_column: str | None = None  # says how many rows are meant


REFERENCES = [
    Reference("CAMR RCAM", "arrow", "AROB RARO"),
    Reference("PATH", "points_offset", "PPNT", 16, "point_count"),
    Reference("RPAT", "points_offset", "RPPN", 16, "point_count"),
    Reference("PATH", "next_path", "PATH"),
    Reference("RPAT", "next_path", "RPAT"),
    Reference("SOND", "path", "RPAT"),
    Reference("EnvR", _each("colo_{}", range(8)), "Colo"),
    Reference("Colo", _each("pale_{}", range(8)), "Pale"),
    Reference("Pale", "virt", "Virt"),
    Reference("MECO", "heap", "MEMA"),
]
# Named by number from where no table shows it: actors' parameters, collision, or the game's code.
NAMED_FROM_OUTSIDE = frozenset(
    {"SCLS", "PATH", "RPAT", "CAMR", "RCAM", "EVNT", "EnvR", "MEMA", "LBNK", "RTBL"}
)
NUMBERED = NAMED_FROM_OUTSIDE.union(*(reference.targets.split() for reference in REFERENCES))
CHESTS = frozenset(_CHEST_TAGS.split())

_FIELD = re.compile(r"(\w+)(?::([a-z]+)(\d*))?")
_UNSIGNED = {8: "B", 16: "H", 32: "I"}


class Layout(NamedTuple):
    record: Struct
    columns: tuple[Column, ...]

    @property
    def titles(self) -> list[str]:
        return [column.title for column in self.columns]


def layout_of(tag: str, *, with_items: bool = False) -> Layout:
    """`with_items` gives a chest's item, which is the high byte of its z rotation, a column of its own."""
    return _layout(_CHEST if with_items and tag in CHESTS else _FIELDS_BY_TAG[tag])


@cache
def _layout(fields: str) -> Layout:
    return Layout(Struct(_struct_format(fields)), tuple(_column(*field) for field in _parse(fields)))


def _parse(fields: str) -> list[tuple[str, str, int]]:
    return [(title, kind or "u", int(size or 8)) for title, kind, size in _FIELD.findall(fields)]


def _struct_format(fields: str) -> str:
    return ">" + "".join(
        f"{size}s" if kind in ("t", "b") else _UNSIGNED[size] for _, kind, size in _parse(fields)
    )


def _column(title: str, kind: str, size: int) -> Column:
    match kind:
        case "t":
            return Name(title, size)
        case "b":
            return Bytes(title, size)
        case "f":
            return Float(title)
        case "s":
            return Signed(title, size)
        case "item":
            return Choice(title, ITEM_NAMES)
    return Integer(title, size, in_hex=kind == "x", wraps=kind != "u")


_FIELDS_BY_TAG = {tag: fields for tags, fields in _FIELDS.items() for tag in tags.split()}
_SIZES = {fields: calcsize(_struct_format(fields)) for fields in _FIELDS.values()}
RECORD_SIZES = {tag.encode(): _SIZES[fields] for tag, fields in _FIELDS_BY_TAG.items()}
