"""The arrays of a buffer, as one record for each vertex."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfs.formats.godhand.models.layout import ARRAYS, BUFFER, BUFFER_MULTIPLE, Buffer, pad
from gdfs.media.models.scene import Floats, Integers

Records = NDArray[Any]

NO_TRIANGLE, FLIPPED = 0x8000, 1
ROOM_UNITS = 100  # to a metre
UV_UNITS = 4096
FULL_COLOUR = 128

_FIELDS = {"normal": ("i1", 4), "uv": ("<i2", 2), "colour": ("u1", 4), "weight": ("u1", 8)}
_FIGURE_POSITION = np.dtype([("position", "<f4", 3), ("flag", "<u4")])
_ROOM_POSITION = np.dtype([("position", "<i2", 3), ("flag", "<u2")])
VERTEX = np.dtype(_FIGURE_POSITION.descr + [(name, *kind) for name, kind in _FIELDS.items()])
# What stands for an array that a buffer lacks.
BLANK = np.array(
    ((0, 0, 0), 0, (0, 0, 0, 0), (0, -UV_UNITS), [FULL_COLOUR] * 4, (0, 0, 0, 0, 100, 0, 0, 0)), VERTEX
)


def decode(stored: bytes, buffer: Buffer, is_room: bool) -> Records:
    """Return the vertices of a buffer, from bytes that start with its header."""
    vertices = np.full(buffer.vertices, BLANK)
    for name, at in buffer.arrays.items():
        if name == "position":
            placed = np.frombuffer(stored, _ROOM_POSITION if is_room else _FIGURE_POSITION, len(vertices), at)
            vertices["position"], vertices["flag"] = placed["position"], placed["flag"]
        else:
            vertices[name] = np.frombuffer(stored, np.dtype(_FIELDS[name]), len(vertices), at)
    return vertices


def encode(vertices: Records, arrays: Collection[str], texture: int, is_room: bool) -> bytes:
    """Return a buffer of these vertices, with its header and the arrays that are named."""
    offsets, body = [], b""
    for name in ARRAYS:
        offsets.append(BUFFER.size + len(body) if name in arrays else 0)
        body += pad(_array(vertices, name, is_room), 16) if name in arrays else b""
    return pad(BUFFER.pack(*offsets, len(vertices), texture) + body, BUFFER_MULTIPLE)


def overwrite(stored: bytes, buffer: Buffer, vertices: Records, texture: int, is_room: bool) -> bytes:
    """Return a buffer with other values in the same arrays."""
    changed = bytearray(stored)
    changed[22] = texture
    for name, at in buffer.arrays.items():
        array = _array(vertices, name, is_room)
        changed[at : at + len(array)] = array
    return bytes(changed)


def _array(vertices: Records, name: str, is_room: bool) -> bytes:
    if name == "position":
        return (
            vertices[["position", "flag"]].astype(_ROOM_POSITION if is_room else _FIGURE_POSITION).tobytes()
        )
    return bytes(vertices[name].tobytes())


def triangles(vertices: Records) -> Integers:
    """Return the triangles, counter-clockwise. Each ends in the vertex whose flag draws it."""
    last = 2 + np.flatnonzero(vertices["flag"][2:] & NO_TRIANGLE == 0)
    is_flipped = vertices["flag"][last].astype(int) & FLIPPED
    return np.stack([last - 2 + is_flipped, last - 1 - is_flipped, last], 1)


def positions(vertices: Records) -> Floats:
    """Return the positions, in the buffer's own units."""
    stored = vertices["position"]
    return np.where(np.isfinite(stored), stored, 0).astype(float)


def influences(vertices: Records, bones: int) -> tuple[Integers, Floats]:
    """Return each vertex's three bones, and their percents."""
    weight = vertices["weight"]
    return np.minimum(weight[:, 1:4] // 4, bones - 1).astype(int), weight[:, 4:7].astype(float)
