"""Decoded pictures, and the ways that colours are stored in numbers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdfs.media.pictures import png

Pixels = NDArray[np.uint8]  # the last axis is R, G, B, A
Numbers = NDArray[Any]


class ColourFormat(NamedTuple):
    """How one colour is stored in one number."""

    decode: Callable[[Numbers], Pixels]
    encode: Callable[[Pixels], Numbers]
    is_grey: bool = False

    def snap(self, pixels: Pixels) -> Pixels:
        """Return the colours as they will look once stored."""
        return self.decode(self.encode(pixels))


class Raster(NamedTuple):
    """A number for each pixel: an index into `palette` or, with none, a colour."""

    values: Numbers
    palette: Numbers | None
    colour: ColourFormat

    def indexes(self) -> Numbers:
        assert self.palette is not None
        return np.minimum(self.values, len(self.palette) - 1)

    def pixels(self) -> Pixels:
        if self.palette is None:
            return self.colour.decode(self.values)
        return self.colour.decode(self.palette)[self.indexes()]

    def colour_count(self) -> int:
        return len(np.unique(as_numbers(self.pixels())))

    def looks_like(self, pixels: Pixels) -> bool:
        return self.values.shape == pixels.shape[:2] and bool(self.unchanged_in(pixels).all())

    def unchanged_in(self, pixels: Pixels) -> NDArray[np.bool_]:
        if self.values.shape != pixels.shape[:2]:
            return np.zeros(pixels.shape[:2], bool)
        return np.equal(as_numbers(self.pixels()), as_numbers(pixels))

    def to_png(self) -> bytes:
        height, width = self.values.shape
        if self.palette is None or len(self.palette) > 256:
            return png.write(width, height, self.pixels().tobytes(), b"")
        palette = self.colour.decode(self.palette).tobytes()
        return png.write(width, height, self.indexes().astype(np.uint8).tobytes(), palette)


def as_numbers(pixels: Pixels) -> Numbers:
    """Return one number for each pixel, to compare and count colours by."""
    return np.ascontiguousarray(pixels).view("<u4")[..., 0]


def as_pixels(numbers: Numbers) -> Pixels:
    return np.ascontiguousarray(numbers, "<u4")[..., None].view(np.uint8)


RGBA = ColourFormat(as_pixels, as_numbers)

Field = tuple[int, int] | None  # a channel's lowest bit and its width; None for one that is always full


def bit_fields(fields: Sequence[Field]) -> ColourFormat:
    """Return a format with a field for each of R, G, B and A. Channels that share a field are grey."""
    is_grey = fields[0] == fields[1]

    def decode(values: Numbers) -> Pixels:
        channels = [_widen(values >> field[0], field[1]) if field else 255 + 0 * values for field in fields]
        return np.stack(channels, axis=-1).astype(np.uint8)

    def encode(pixels: Pixels) -> Numbers:
        channels = pixels.astype(np.uint32)
        if is_grey:
            channels[..., 0] = (channels[..., :3] @ np.array([299, 587, 114]) + 500) // 1000
        values = np.zeros(pixels.shape[:-1], np.uint32)
        for field in set(filter(None, fields)):
            values |= (channels[..., fields.index(field)] * ((1 << field[1]) - 1) + 127) // 255 << field[0]
        return values

    return ColourFormat(decode, encode, is_grey)


def _widen(values: Numbers, bits: int) -> Numbers:
    """Return the values widened to eight bits, by repeating the top ones."""
    levels = [int((f"{level:0{bits}b}" * 8)[:8], 2) for level in range(1 << bits)]
    return np.array(levels, np.uint8).take(values & ((1 << bits) - 1))


def unpack_numbers(data: bytes, bits: int, order: str) -> Numbers:
    """Return the numbers that `data` holds. `order` is "<" or ">", for nibbles as for bytes."""
    if bits == 4:
        both = np.frombuffer(data, np.uint8)
        nibbles = [both & 15, both >> 4]
        return np.stack(nibbles if order == "<" else nibbles[::-1], axis=-1).ravel()
    if bits == 24:
        return as_numbers(np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), [(0, 0), (0, 1)]))
    return np.frombuffer(data, f"{order}u{bits // 8}").astype(f"u{bits // 8}")


def pack_numbers(values: Numbers, bits: int, order: str) -> bytes:
    values = values.ravel()
    if bits == 4:
        pairs = np.pad(values, (0, len(values) % 2)).astype(np.uint8).reshape(-1, 2)
        low, high = pairs.T if order == "<" else pairs.T[::-1]
        return bytes((low | high << 4).tobytes())
    if bits == 24:
        return as_pixels(values)[:, :3].tobytes()
    return values.astype(f"{order}u{bits // 8}").tobytes()
