"""The records of every chunk that the game loads from a DZR or DZS, and which of them refer to others."""

from collections.abc import Container
from functools import cache
from typing import NamedTuple

from gdfs.formats.record_layout import Layout, each
from gdfs.formats.windwaker.items import ITEM_NAMES
from gdfs.media.tables.columns import Choice, Name


def _layers(prefix: str) -> str:
    return each(prefix + "{}", "0123456789ab")


def _rgb(*colours: str) -> str:
    return each("{0}_r {0}_g {0}_b", colours)


def _xy(*points: str) -> str:
    return each("{0}_x:f32 {0}_y:f32", points)


_POSITION = each("{}_pos:f32", "xyz")
_ACTOR = f"name:t8 params:x32 {_POSITION} x_rot:w16 y_rot:w16 z_rot:w16 enemy_number:w16"
_CHEST = _ACTOR.replace("z_rot:w16", "item z_rot")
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
    "EnvR": each("colo_{}", range(8)),
    "Colo": f"{each('pale_{}', range(8))} change_rate:f32",
    "Pale": f"{_rgb(*each('{0}_c0 {0}_k0', _LIT).split(), 'fog')} virt padding:b2 fog_start:f32 fog_end:f32",
    "Virt": f"{each('unknown_0{}:x32', '048c')} {_rgb('cloud')} cloud_a "
    f"{_rgb('cloud_centre')} cloud_centre_a {_rgb('sky', 'false_sea', 'haze')} padding:b3",
    "2DMA 2Dma": f"{_xy('image_scale', 'space_scale', 'map', 'scroll1', 'scroll2', 'zoom')} "
    "zoom_scale:f32 unknown_34 map_image sector:x8 padding",
    "FLOR": f"bottom_y:f32 floor {each('room_{}:s8', range(14))} unknown_13",
    "DMAP": f"{_xy('size')} inverse_scale:f32 offset_y:f32",
    "MEMA": "size:u32",
    "MECO": "room heap",
    "LBNK": "demo_archive",
    "RTBL": "offset:u32",
}


class Reference(NamedTuple):
    """Columns whose cells name rows of a chunk by number."""

    tag: str
    columns: list[str]
    targets: list[str]
    none: int = 0xFF  # the number that names no row

    @property
    def removed(self) -> int:
        """The number that a cell gets when its row is removed."""
        return self.none - 1

    @property
    def places(self) -> list[int]:
        """The indexes of its columns in a row."""
        return list(map(layout_of(self.tag).titles.index, self.columns))

    def target(self, present: Container[str]) -> str:
        """Return the chunk that it names: the first of its targets that the file has."""
        return next((tag for tag in self.targets if tag in present), self.targets[0])


# A chunk's own references come before those that name it.
REFERENCES = [
    Reference("CAMR", ["arrow"], ["AROB", "RARO"]),
    Reference("RCAM", ["arrow"], ["RARO", "AROB"]),
    Reference("Pale", ["virt"], ["Virt"]),
    Reference("Colo", each("pale_{}", range(8)).split(), ["Pale"]),
    Reference("EnvR", each("colo_{}", range(8)).split(), ["Colo"]),
    Reference("MECO", ["heap"], ["MEMA"]),
    Reference("PATH", ["next_path"], ["PATH"], 0xFFFF),
    Reference("RPAT", ["next_path"], ["RPAT"], 0xFFFF),
    Reference("SOND", ["path"], ["RPAT"]),
]
POINTS = {"PATH": "PPNT", "RPAT": "RPPN"}  # the chunk that holds each kind of path's points
# These chunks' rows are also named from where gdfs cannot see, so nothing follows them at a save.
REFERRERS = {
    "SCLS": "the actors and the collision that name these exits",
    "PATH": "next_path, and the actors and the collision that name these paths",
    "RPAT": "next_path, the path column of SOND, and the actors and the collision that name these paths",
    "CAMR": "the camera column of STAG, and the collision that names these cameras",
    "RCAM": "the collision that names these cameras",
    "EVNT": "unknown_00 (the next event), and the actors that name these events",
    "EnvR": "each room's colours, since a room takes the row with its own number",
    "LBNK": "each layer's archive, since a layer takes the row with its own number",
    "RTBL": "the groups of each room's collision",
}
FOLLOWED = {
    *POINTS.values(),
    *(tag for reference in REFERENCES for tag in reference.targets),
} - REFERRERS.keys()
LINKED = FOLLOWED | {reference.tag for reference in REFERENCES}  # all that refer or are referred to
CHESTS = frozenset(_CHEST_TAGS.split())


def layout_of(tag: str, *, with_items: bool = False) -> Layout:
    """Return a chunk's layout. `with_items` gives a column to a chest's item, the high byte of `z_rot`."""
    return _layout(_CHEST if with_items and tag in CHESTS else _FIELDS_BY_TAG[tag])


@cache
def _layout(fields: str) -> Layout:
    is_actor = fields.startswith((_ACTOR, _CHEST))
    return Layout(
        ">", fields, columns=[Name("name", 8, is_required=True), Choice("item", ITEM_NAMES)] * is_actor
    )


_FIELDS_BY_TAG = {tag: fields for tags, fields in _FIELDS.items() for tag in tags.split()}
RECORD_SIZES = {tag.encode(): layout_of(tag).record.size for tag in _FIELDS_BY_TAG}
