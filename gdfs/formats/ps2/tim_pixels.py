"""The PS2's colours, swizzle and palette order."""

from functools import lru_cache

import numpy as np

from gdfs.media.pictures.raster import (
    ColourFormat,
    Numbers,
    Pixels,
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


def read_level(stored: bytes, bits: int, width: int, height: int, is_swizzled: bool) -> Numbers:
    """Return the stored value of each pixel of one mipmap level, in rows."""
    values = unpack_numbers(stored, bits, "<")[: width * height]
    return (values.take(_swizzle(bits, width, height)) if is_swizzled else values).reshape(height, width)


def pack_level(values: Numbers, bits: int, is_swizzled: bool) -> bytes:
    height, width = values.shape
    stored = values.flatten()
    if is_swizzled:
        stored[_swizzle(bits, width, height)] = values.ravel()
    return pack_numbers(stored, bits, "<")


def read_palette(stored: bytes, bits: int, is_shuffled: bool) -> Numbers:
    """Return a palette's stored colours, in the order of their indexes."""
    palette = unpack_numbers(stored, bits, "<")
    return palette[_PALETTE_ORDER] if is_shuffled else palette


def pack_palette(palette: Numbers, bits: int, is_shuffled: bool) -> bytes:
    return pack_numbers(palette[_PALETTE_ORDER] if is_shuffled else palette, bits, "<")


@lru_cache(maxsize=8)
def _swizzle(bits: int, width: int, height: int) -> Numbers:
    """Return where each pixel is stored, in bytes for 8 bits and in nibbles for 4."""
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
