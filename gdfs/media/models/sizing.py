"""The most bytes that each part of a scene can take in a .glb, JSON included.

Their sum is a size that a listing can promise from headers alone. `write` then makes the file up to it.
"""

import json

FILE = 512
CHANNEL = 216  # of a clip, with one row of values

_ARRAY = 192  # an accessor, its view and the mention of it
_TRANSFORM = 288  # ten numbers in their longest form


def _text(name: str) -> int:
    return len(json.dumps(name))


def mesh(name: str) -> int:
    return 96 + _TRANSFORM + 2 * _text(name)


def primitive(vertices: int, triangles: int, *, has_normals: bool, has_colours: bool, weights: int) -> int:
    widths = [12, 8, *[12] * has_normals, *[8] * has_colours, *[8, 16] * -(-weights // 4)]
    indices = triangles * (6 if vertices <= 0xFFFF else 12)
    return 224 + (1 + len(widths)) * _ARRAY + vertices * sum(widths) + indices + indices % 4


def material(name: str, picture_name: str, png_size: int) -> int:
    return 528 + _text(name) + _text(picture_name) + png_size


def joint(name: str) -> int:
    return 112 + _TRANSFORM + _text(name)


def clip(name: str, frames: int, moving_channels: int) -> int:
    return 4 * _ARRAY + _text(name) + 4 * frames + 16 * frames * moving_channels
