"""The pixels of BTI textures: the GameCube's colours and tiles."""

import numpy as np

from gdfs.core.blob import Blob
from gdfs.formats.gamecube import cmpr
from gdfs.formats.gamecube.bti import Bti, Encoding
from gdfs.formats.layout import align
from gdfs.media.pictures.raster import (
    RGBA,
    ColourFormat,
    Numbers,
    Pixels,
    Raster,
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
    """Either form can be opaque, and each has colours that the other lacks."""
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


def decode(bti: Bti) -> Raster:
    values = _read_level(bti)[: bti.height, : bti.width]
    if not bti.colours:
        return Raster(values, None, COLOURS[bti.encoding.name])
    palette = unpack_numbers(bti.data.read(bti.palette_at, 2 * bti.colours), 16, ">")
    return Raster(values & (bti.encoding.capacity - 1), palette, COLOURS[bti.palette_encoding])


def encode(bti: Bti, pixels: Pixels) -> Blob:
    from gdfs.media.pictures.painted import fit, mipmap  # Pillow is needed only to save

    new = fit(decode(bti), pixels, bti.encoding.capacity)
    height, width = new.values.shape
    if (width, height) == (bti.width, bti.height):
        with_margin = _read_level(bti).astype(np.uint32)
        with_margin[:height, :width] = new.values
        levels = [_pack_level(bti.encoding, with_margin, _stored(bti))]
    else:
        levels = [_pack_level(bti.encoding, new.values)]
    levels += [_pack_level(bti.encoding, mipmap(new, n)) for n in range(1, bti.levels_for(width, height))]
    return bti.rebuilt(
        width, height, levels, b"" if new.palette is None else pack_numbers(new.palette, 16, ">")
    )


def _stored(bti: Bti) -> bytes:
    return bti.data.read(bti.pixels_at, bti.encoding.size(bti.width, bti.height))


def _read_level(bti: Bti) -> Numbers:
    """The largest level, with the margin that rounds it up to whole tiles."""
    name, bits, tile_width, tile_height, _ = bti.encoding
    if name == "CMPR":  # a tile is four blocks of 4x4
        values = as_numbers(cmpr.decode(_stored(bti))).reshape(-1, 2, 2, 4, 4).swapaxes(2, 3)
    elif name == "RGBA32":  # a tile is 16 (A, R) pairs, then 16 (G, B) pairs
        halves = unpack_numbers(_stored(bti), 16, ">").astype(np.uint32).reshape(-1, 2, 16)
        values = halves[:, 0] << 16 | halves[:, 1]
    else:
        values = unpack_numbers(_stored(bti), bits, ">")
    width = align(bti.width, tile_width)
    return values.reshape(-1, width // tile_width, tile_height, tile_width).swapaxes(1, 2).reshape(-1, width)


def _pack_level(encoding: Encoding, values: Numbers, old: bytes | None = None) -> bytes:
    name, bits, tile_width, tile_height, _ = encoding
    height, width = values.shape
    values = np.pad(values, [(0, -height % tile_height), (0, -width % tile_width)], mode="edge")
    tiles = values.reshape(-1, tile_height, values.shape[1] // tile_width, tile_width).swapaxes(1, 2)
    if name == "CMPR":
        return cmpr.encode(as_pixels(tiles.reshape(-1, 2, 4, 2, 4).swapaxes(2, 3).reshape(-1, 16)), old)
    if name == "RGBA32":
        flat = tiles.reshape(-1, 16)
        return pack_numbers(np.stack([flat >> 16, flat & 0xFFFF], axis=1), 16, ">")
    return pack_numbers(tiles, bits, ">")
