"""The pixels of TIM2 and TIM3 pictures: the PS2's colours, swizzle and palette order."""

from functools import lru_cache

import numpy as np

from gdfs.core.blob import Blob
from gdfs.formats.ps2.tim import Tim
from gdfs.media.pictures.raster import (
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


def _decode_rgba32(values: Numbers) -> Pixels:
    pixels = as_pixels(values).copy()
    pixels[..., 3] = np.minimum(255, pixels[..., 3].astype(int) * 255 // 128)  # 128 is opaque
    return pixels


def _encode_rgba32(pixels: Pixels) -> Numbers:
    stored = pixels.copy()
    stored[..., 3] = (pixels[..., 3].astype(int) * 128 + 127) // 255
    return as_numbers(stored)


COLOURS = {
    16: bit_fields([(0, 5), (5, 5), (10, 5), (15, 1)]),
    24: bit_fields([(0, 8), (8, 8), (16, 8), None]),
    32: ColourFormat(_decode_rgba32, _encode_rgba32),
}

_INDEX = np.arange(256)
_PALETTE_ORDER = _INDEX & ~0x18 | (_INDEX & 8) << 1 | (_INDEX & 16) >> 1  # its own inverse


def decode(tim: Tim) -> Raster:
    stored = tim.data.read(tim.level_starts[0], tim.level_size(tim.width, tim.height))
    values = unpack_numbers(stored, tim.bits, "<")[: tim.width * tim.height]
    if tim.is_swizzled:
        values = values.take(_swizzle(tim.bits, tim.width, tim.height))
    values = values.reshape(tim.height, tim.width)
    if not tim.colours:
        return Raster(values, None, COLOURS[tim.bits])
    stored = tim.data.read(tim.palette_at, tim.colours * tim.palette_bits // 8)
    palette = unpack_numbers(stored, tim.palette_bits, "<")
    return Raster(values, _reorder(tim, palette), COLOURS[tim.palette_bits])


def encode(tim: Tim, pixels: Pixels) -> Blob:
    from gdfs.media.pictures.painted import fit, mipmap  # Pillow is needed only to save

    new = fit(decode(tim), pixels, tim.colours)
    height, width = new.values.shape
    if (width, height) != (tim.width, tim.height):
        tim = tim.resized(width, height)
    patches = {
        start: _pack_level(tim, mipmap(new, level) if level else new.values)
        for level, start in enumerate(tim.level_starts)
    }
    if new.palette is not None:
        patches[tim.palette_at] = pack_numbers(_reorder(tim, new.palette), tim.palette_bits, "<")
    return tim.data.overwrite(patches)


def _pack_level(tim: Tim, values: Numbers) -> bytes:
    height, width = values.shape
    stored = values.flatten()
    if tim.is_swizzled and tim.can_swizzle(width, height):
        stored[_swizzle(tim.bits, width, height)] = values.ravel()
    return pack_numbers(stored, tim.bits, "<")


def _reorder(tim: Tim, palette: Numbers) -> Numbers:
    return palette[_PALETTE_ORDER] if tim.is_palette_shuffled else palette


@lru_cache(maxsize=8)
def _swizzle(bits: int, width: int, height: int) -> Numbers:
    """Where each pixel is stored, in bytes for 8 bits and in nibbles for 4."""
    x, y = np.arange(width, dtype=np.int32), np.arange(height, dtype=np.int32)[:, None]
    column = (x & 7) ^ 4 * ((y >> 1 ^ y >> 2) & 1)
    if bits == 8:
        word_x = (x >> 4) * 8 + column
        word_y = (y >> 2) * 2 + (y & 1)
    else:
        word_x = (x >> 7) * 64 + ((y & 127) >> 4) * 8 + column
        word_y = (y >> 7) * 32 + ((x & 127) >> 5) * 8 + ((y & 15) >> 2) * 2 + (y & 1)
    per_word = 32 // bits
    within_word = (y >> 1 & 1) + 2 * (x >> 3 & per_word // 2 - 1)
    places: Numbers = (word_y * (width // 2) + word_x) * per_word + within_word
    return places.ravel()
