"""MD, SCR and MOT, written from nothing."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from struct import pack
from typing import NamedTuple

from gdfs.demo.ps2_packers import pad
from gdfs.formats.layout import align, little_words

Vector = Sequence[float]
Bone = tuple[Vector, int]  # its offset from its parent, and its parent
WHOLE_OBJECT = 255


class Vertex(NamedTuple):
    position: Vector
    normal: Vector = (0, 1, 0)
    uv: Vector = (0, 0)  # v runs down
    weights: Mapping[int, int] | None = None  # bone: percent
    colour: Sequence[int] = (128, 128, 128, 128)


Strip = Sequence[Vertex]  # its first triangle is counter-clockwise


class Piece(NamedTuple):
    name: str
    buffers: Sequence[bytes]
    translation: Vector = (0, 0, 0)
    rotation: Vector = (0, 0, 0)
    scale: Vector = (1, 1, 1)


class Track(NamedTuple):
    bone: int
    channel: int
    method: int
    keys: int
    data: bytes
    starts_a_leg: bool = False


def buffer(arrays: Sequence[bytes], vertices: int, texture: int) -> bytes:
    """Return a vertex buffer of positions, normals, UVs, colours and weights, any of which may be empty."""
    padded = [pad(array, 16) for array in arrays]
    starts = accumulate(map(len, padded), initial=32)
    offsets = [at if array else 0 for array, at in zip(padded, starts, strict=False)]
    return pad(pack("<5IHH8x", *offsets, vertices, texture) + b"".join(padded), 128)


def figure_buffer(strips: Sequence[Strip], texture: int) -> bytes:
    vertices = [vertex for strip in strips for vertex in strip]
    positions = b"".join(pack("<3fI", *vertex.position, flag) for vertex, flag in _flagged(strips))
    normals = b"".join(pack("<3bx", *(round(127 * n) for n in vertex.normal)) for vertex in vertices)
    weights = b"".join(_weights(vertex.weights) for vertex in vertices if vertex.weights)
    return buffer([positions, normals, *_surface(vertices), weights], len(vertices), texture)


def room_buffer(strips: Sequence[Strip], texture: int) -> bytes:
    vertices = [vertex for strip in strips for vertex in strip]
    positions = b"".join(
        pack("<3hH", *(round(100 * n) for n in vertex.position), flag) for vertex, flag in _flagged(strips)
    )
    return buffer([positions, b"", *_surface(vertices), b""], len(vertices), texture)


def _flagged(strips: Sequence[Strip]) -> Iterable[tuple[Vertex, int]]:
    return ((vertex, 0x8000 if n < 2 else n % 2) for strip in strips for n, vertex in enumerate(strip))


def _surface(vertices: Strip) -> tuple[bytes, bytes]:
    uvs = (pack("<2h", round(4096 * u), round(4096 * (v - 1))) for u, v in (vertex.uv for vertex in vertices))
    return b"".join(uvs), b"".join(bytes(vertex.colour) for vertex in vertices)


def _weights(weights: Mapping[int, int]) -> bytes:
    bones = sorted(weights)
    return pack("x3s3sx", bytes(4 * bone for bone in bones), bytes(weights[bone] for bone in bones))


def md(bones: Sequence[Bone], pieces: Sequence[Piece], *, is_room: bool = False) -> bytes:
    table = b"".join(pack("<3f2h", *offset, -1, parent) for offset, parent in bones)
    meshes = []
    for piece in pieces:
        bones_at = 32 + align(4 * len(piece.buffers), 16)
        *offsets, _ = accumulate(map(len, piece.buffers), initial=bones_at + len(table))
        header = pack("<4sIHH16xf", b"mdb\0", bones_at, len(bones), len(offsets), not is_room)
        meshes.append(pad(header + little_words(offsets), 16) + table + b"".join(piece.buffers))
    *starts, end = accumulate(map(len, meshes), initial=align(16 + 4 * len(pieces), 16))
    places = range(end, end + 112 * len(pieces), 112)
    records = [
        pack("<ii8s", start - at, 0x80100 - at, piece.name.encode())
        + pack("<9f60x", *piece.scale, *piece.rotation, *piece.translation)
        for piece, start, at in zip(pieces, starts, places, strict=True)
    ]
    return pad(
        b"".join([pad(b"scr\0" + little_words([3, len(pieces), 0, *places]), 16), *meshes, *records]), 64
    )


def scr(pieces: Sequence[Piece]) -> bytes:
    return md([((0, 0, 0), -1)], pieces, is_room=True)


def curve(bone: int, channel: int, values: Sequence[float], starts_a_leg: bool = False) -> Track:
    """Return a track with a key of four bytes for each frame, unless it is constant."""
    if max(values) - min(values) < 1e-6:
        return Track(bone, channel, 0, 1, pack("<f", values[0]), starts_a_leg)
    steps = [b - a for a, b in pairwise(values)]
    slopes = [(a + b) / 2 for a, b in pairwise([steps[0], *steps, steps[-1]])]
    (value_scale, value_bytes), (slope_scale, slope_bytes) = _to_bytes(values), _to_bytes(slopes)
    keys = zip([0, *[1] * len(steps)], value_bytes, slope_bytes, slope_bytes, strict=True)
    data = value_scale + 2 * slope_scale + b"".join(map(bytes, keys))
    return Track(bone, channel, 1, len(values), data, starts_a_leg)


def short_float(number: float) -> tuple[int, float]:
    """Return a number as a MOT's 16-bit float, and the value that those bits stand for."""
    fraction, exponent = math.frexp(max(abs(number), 2.0**-47))
    mantissa = int(1024 * fraction)
    bits = (number < 0) << 15 | (exponent + 46) << 9 | mantissa - 512
    return bits, math.copysign(math.ldexp(mantissa / 1024, exponent), number)


def _to_bytes(numbers: Sequence[float]) -> tuple[bytes, list[int]]:
    """Return a base and a step, and how many steps each number is from the base."""
    base_bits, base = short_float(min(numbers))
    step_bits, step = short_float(max(max(numbers) - base, 1e-6) / 254)
    return pack("<2H", base_bits, step_bits), [max(0, round((n - base) / step)) for n in numbers]


def mot(frames: int, tracks: Iterable[Track], *, loops: bool = False) -> bytes:
    ordered = sorted(tracks, key=lambda track: (track.bone != WHOLE_OBJECT, track.bone, track.channel))
    table, body = [], bytearray()
    start = 8 + 12 * (len(ordered) + 1)
    for bone, channel, method, keys, data, starts_a_leg in ordered:
        field = pack("<I", start + len(body)) if method else data
        table.append(pack("<BBHI4s", bone, method << 4 | channel, keys, starts_a_leg, field))
        body += pad(data, 4) if method else b""
    table.append(b"\x7f\xff\xff\xff" + bytes(8))
    return pad(pack("<4sHBB", b"mtb3", frames, len(table), loops) + b"".join(table) + body, 16)
