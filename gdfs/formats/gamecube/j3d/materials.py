"""MAT3: each material is a record of indexes into shared tables. Only what glTF can show is read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from struct import Struct
from typing import TYPE_CHECKING, Any, NamedTuple

from gdfs.formats.gamecube.j3d.sections import NONE, SHORT, WORD, Section

if TYPE_CHECKING:
    from gdfs.media.models.scene import AlphaMode

# Cull, stage count, colour, 4 channels, 8 coordinate sources, 8 textures, 16 stage orders, alpha test, blend.
RECORD = Struct(">xB2xB3xH2x4H20x8H76x8H40x16H106xHH2x")
RECORDS_AT, NAMES_AT = 0x0C, 0x14
NO_BYTE = 0xFF  # in place of an index of one byte
CULL_NONE, CULL_FRONT, CULL_BACK = range(3)
UV_SOURCES = range(4, 12)  # others are the position, the normal or the lighting


class Shared(NamedTuple):
    """A table that all the materials share."""

    field: int
    layout: Struct
    default: tuple[int, ...]


CULLS = Shared(0x1C, WORD, (CULL_BACK,))
COLOURS = Shared(0x20, Struct("4B"), (255, 255, 255, 255))
CHANNELS = Shared(0x28, Struct("xB6x"), (0,))  # 1 if the colour is the vertex's
SOURCES = Shared(0x38, Struct("xB2x"), (0,))
TEXTURES = Shared(0x48, SHORT, (NONE,))
ORDERS = Shared(0x4C, Struct("BB2x"), (NO_BYTE, NO_BYTE))  # which of the material's sources and textures
STAGE_COUNTS = Shared(0x58, Struct("B"), (16,))
ALPHA_TESTS = Shared(0x6C, Struct("5B3x"), (7, 0, 0, 7, 0))  # comparison, value, logic, comparison, value
BLENDS = Shared(0x70, Struct("4B"), (0, 1, 0, 0))  # mode, the source's factor, the screen's, logic
BLEND, LOGIC, ZERO, ONE, NO_OPERATION = 1, 2, 0, 1, 5
# The game's code turns colour off for these, which only mask the eyes and brows so that hair shows them.
MASK_NAMES = re.compile(r"dam[AB]$")


class Look(NamedTuple):
    """What glTF can show of a material."""

    name: str = ""
    texture: int | None = None  # in TEX1
    uv_set: int = 0
    colour: tuple[int, ...] | None = COLOURS.default  # None if it is the vertex's
    cull: int = CULL_BACK
    alpha_mode: AlphaMode = "OPAQUE"
    least_alpha: int = 0  # that is drawn
    reads_colours: bool = False  # of its vertices, in any channel
    is_clear: bool = False  # it writes no colour to the screen


def read_looks(section: Section) -> list[Look]:
    records = section.remapped(RECORDS_AT, RECORD)
    return [_look(section, *pair) for pair in zip(section.names(NAMES_AT), records, strict=True)]


def _look(section: Section, name: str, record: Sequence[int]) -> Look:
    def get(table: Shared, index: int, none: int = NONE) -> tuple[Any, ...]:
        is_absent = index == none or not section.offset(table.field)
        return table.default if is_absent else section.record(table.field, table.layout, index)

    cull, stage_count, colour, *_, alpha_test, blend = record
    channels, sources, textures, orders = record[3:7], record[7:15], record[15:23], record[23:39]
    of_vertices = [get(CHANNELS, channel) == (1,) for channel in channels]
    mode, *factors, logic = get(BLENDS, blend)
    keeps_the_screen = (mode, *factors) == (BLEND, ZERO, ONE) or (mode, logic) == (LOGIC, NO_OPERATION)
    look = Look(
        name,
        colour=None if of_vertices[0] else get(COLOURS, colour),
        cull=get(CULLS, cull, NO_BYTE)[0],
        reads_colours=any(of_vertices),
        is_clear=keeps_the_screen or bool(MASK_NAMES.search(name)),
    )

    # The base colour is taken to be the first texture that is laid on by a UV set. That may not be slot 0.
    for order in orders[: get(STAGE_COUNTS, stage_count, NO_BYTE)[0]]:
        coordinates, slot = get(ORDERS, order)
        if coordinates < len(sources) and slot < len(textures):
            (source,), (texture,) = get(SOURCES, sources[coordinates]), get(TEXTURES, textures[slot])
            if source in UV_SOURCES and texture != NONE:
                look = look._replace(texture=texture, uv_set=UV_SOURCES.index(source))
                break

    if mode == BLEND:
        return look._replace(alpha_mode="BLEND")
    test = get(ALPHA_TESTS, alpha_test)
    drawn = [alpha for alpha in range(256) if _passes(alpha, *test)]
    return (
        look if len(drawn) == 256 else look._replace(alpha_mode="MASK", least_alpha=min(drawn, default=256))
    )


def _passes(alpha: int, first: int, first_value: int, logic: int, second: int, second_value: int) -> bool:
    a, b = _compare(alpha, first, first_value), _compare(alpha, second, second_value)
    return (a and b, a or b, a != b, a == b)[logic & 3]


def _compare(alpha: int, comparison: int, value: int) -> bool:
    """Return whether the alpha passes. A comparison has a bit each for less, equal and greater."""
    return bool(comparison & (1 if alpha < value else 2 if alpha == value else 4))
