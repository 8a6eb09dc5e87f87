"""The tables and the text of a God Hand room, written from nothing. Places are in metres."""

import math
from collections.abc import Sequence
from itertools import accumulate
from struct import pack
from typing import NamedTuple

from gdfs.formats.godhand.rooms import font
from gdfs.formats.layout import little_words

_PRISM, _CYLINDER = 1, 2
_ON, _EXIT, _MESSAGE = 1, 1, 4


class Place(NamedTuple):
    x: float
    z: float
    degrees: int = 0


def ems(enemies: Sequence[tuple[int, int, Place]]) -> bytes:
    """Return a list of enemies, each with its family, its member and its place."""
    records = (
        pack("<3f8xf16x4B20x", x, 0, z, math.radians(degrees), 0, member, family, number)
        for number, (family, member, (x, z, degrees)) in enumerate(enemies)
    )
    return pack("<4sI4x", b"EMS", len(enemies)) + b"".join(records)


def oms(objects: Sequence[tuple[int, str, Place]]) -> bytes:
    """Return a list of objects, each with the number of its file, its name and its place."""
    records = (
        pack("<3f4x3f8xB11x8s8x", x, 0, z, 0, math.radians(degrees), 0, model, name.encode())
        for model, name, (x, z, degrees) in objects
    )
    return pack("<4sII4x", b"OMS", len(objects), 2) + b"".join(records)


def areas(tag: bytes, records: Sequence[bytes] = ()) -> bytes:
    """Return an SCA, or one of the tables that are laid out like it."""
    return pack("<4sHH8x", tag, 0x100, len(records)) + b"".join(records)


def exit_area(place: Place, door: int) -> bytes:
    """Return a square that leads through a door of the JMP."""
    corners = [at for x, z in ((-1, -1), (1, -1), (1, 1), (-1, 1)) for at in (place.x + x, place.z + z)]
    return pack("<5xB2x11fBBH65xB34x", _PRISM, 0, 2, 0, *corners, _ON, _EXIT, 0, door)


def message_area(place: Place, number: int) -> bytes:
    return pack("<5xB2x5f24xBBH100x", _CYLINDER, 0, 2, 1, place.x, place.z, _ON, _MESSAGE, number)


def jmp(doors: Sequence[tuple[Place, int, Place]]) -> bytes:
    """Return a list of doors, each with its place, the room that it leads to, and the place there."""

    def stored(place: Place) -> bytes:
        return pack("<4h", round(100 * place.x), 0, round(100 * place.z), place.degrees)

    records = (stored(there) + pack("<H2x", room) + stored(here) for here, room, there in doors)
    return little_words([len(doors)]) + b"".join(records)


def msd(texts: Sequence[str]) -> bytes:
    messages = [font.to_codes(text).encode("utf-16-le") for text in texts]
    *starts, _ = accumulate(map(len, messages), initial=4 + 8 * len(texts))
    return little_words([len(texts), *(word for start in starts for word in (start, 0))]) + b"".join(messages)
