"""The pixels of BTI textures: the GameCube's colours and tiles."""

import numpy as np

from gdfs.formats.gamecube import cmpr
from gdfs.formats.gamecube.bti_encodings import Encoding
from gdfs.formats.layout import align
from gdfs.media.pictures.raster import (
    RGBA,
    ColourFormat,
    Numbers,
    Pixels,
    as_numbers,
    as_pixels,
    bit_fields,
    pack_numbers,
    unpack_numbers,
)

_OPAQUE = bit_fields([(10, 5), (5, 5), (0, 5), None])
_TRANSLUCENT = bit_fields([(8, 4), (4, 4), (0, 4), (12, 3)])


def _decode_rgb5a3(values: Numbers) -> Pixels:
    return np.where(values[..., None] >> 15, _OPAQUE.decode(values), _TRANSLUCENT.decode(values))


def _encode_rgb5a3(pixels: Pixels) -> Numbers:
    """Return each colour in the better of the two forms. Both can be opaque, with different colours."""
    translucent = _TRANSLUCENT.encode(pixels)
    opaque = _OPAQUE.encode(pixels) | 0x8000
    is_exact = as_numbers(_TRANSLUCENT.decode(translucent)) == as_numbers(pixels)
    is_better = is_exact & (as_numbers(_OPAQUE.decode(opaque)) != as_numbers(pixels))
    return np.where((translucent >> 12 < 7) | is_better, translucent, opaque)


COLOURS = {
    "I4": bit_fields([(0, 4)] * 4),
    "I8": bit_fields([(0, 8)] * 4),
    "IA4": bit_fields([(0, 4)] * 3 + [(4, 4)]),
    "IA8": bit_fields([(0, 8)] * 3 + [(8, 8)]),
    "RGB565": cmpr.RGB565,
    "RGB5A3": ColourFormat(_decode_rgb5a3, _encode_rgb5a3),
    "RGBA32": bit_fields([(16, 8), (8, 8), (0, 8), (24, 8)]),
    "CMPR": RGBA,
}


def read_level(encoding: Encoding, stored: bytes, width: int) -> Numbers:
    """Return a level's values, with the margin that rounds it up to whole tiles."""
    name, bits, tile_width, tile_height, _ = encoding
    if name == "CMPR":
        return as_numbers(cmpr.decode(stored, width))
    if name == "RGBA32":  # a tile is 16 (A, R) pairs, then 16 (G, B) pairs
        halves = unpack_numbers(stored, 16, ">").astype(np.uint32).reshape(-1, 2, 16)
        values = halves[:, 0] << 16 | halves[:, 1]
    else:
        values = unpack_numbers(stored, bits, ">")
    width = align(width, tile_width)
    return values.reshape(-1, width // tile_width, tile_height, tile_width).swapaxes(1, 2).reshape(-1, width)


def pack_level(encoding: Encoding, values: Numbers, old: bytes | None = None) -> bytes:
    """Return a level's bytes. Its margin is that of `old`, a level of its size, or else repeats the edge."""
    name, bits, tile_width, tile_height, _ = encoding
    height, width = values.shape
    if old is None:
        whole = np.pad(values, [(0, -height % tile_height), (0, -width % tile_width)], mode="edge")
    else:
        whole = read_level(encoding, old, width).astype(np.uint32)
        whole[:height, :width] = values
    if name == "CMPR":
        return cmpr.encode(as_pixels(whole), old)
    tiles = whole.reshape(-1, tile_height, whole.shape[1] // tile_width, tile_width).swapaxes(1, 2)
    if name == "RGBA32":
        flat = tiles.reshape(-1, 16)
        return pack_numbers(np.stack([flat >> 16, flat & 0xFFFF], axis=1), 16, ">")
    return pack_numbers(tiles, bits, ">")
