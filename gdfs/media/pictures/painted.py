"""A PNG that someone has saved, and what is lost in storing it."""

import io
from collections.abc import Callable, Iterator
from struct import Struct
from typing import NamedTuple

import numpy as np
from PIL import PngImagePlugin

from gdfs.core.blob import Blob, BlobReader
from gdfs.core.errors import PackError
from gdfs.media.pictures import png
from gdfs.media.pictures.raster import RGBA, Pixels, Raster, as_numbers

_CHUNK_HEAD = Struct(">I4s")  # the length of its body, and its tag
_CHUNKS_OF_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")


class Loss(NamedTuple):
    pixels: int  # how many changed
    largest: int  # the most that a channel changed by


def read_png(saved: Blob, check_size: Callable[[int, int], None]) -> Raster:
    """An indexed PNG keeps its indexes and its palette."""
    try:
        image = PngImagePlugin.PngImageFile(io.BufferedReader(BlobReader(Blob.join(_essentials(saved)))))
        check_size(*image.size)  # before any pixel is unpacked
        if image.mode == "P":
            indexes = np.asarray(image)
            swatch = image.crop((0, 0, max(len(image.getpalette() or ()) // 3, int(indexes.max()) + 1), 1))
            swatch.frombytes(bytes(range(swatch.width)))
            return Raster(indexes, as_numbers(np.asarray(swatch.convert("RGBA")))[0], RGBA)
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
            deep = np.asarray(image)
            alpha = np.where(deep == image.info.get("transparency", -1), 0, 255)
            return Raster(
                as_numbers(np.stack([deep >> 8] * 3 + [alpha], axis=-1).astype(np.uint8)), None, RGBA
            )
        return Raster(as_numbers(np.asarray(image.convert("RGBA"))), None, RGBA)
    except PackError:
        raise
    except Exception as error:  # on bad input, Pillow raises many kinds
        raise PackError(f"it is not a readable PNG: {error}") from None


def _essentials(saved: Blob) -> Iterator[Blob]:
    """The file without its metadata, of which editors write more than Pillow will read."""
    at = min(len(png.SIGNATURE), saved.size)
    yield saved.slice(0, at)
    while at + _CHUNK_HEAD.size <= saved.size:
        length, tag = saved.unpack(_CHUNK_HEAD, at)
        start, at = at, min(at + length + png.CHUNK_OVERHEAD, saved.size)
        if tag in _CHUNKS_OF_PIXELS:
            yield saved.slice(start, at)
        if tag == b"IEND" or not tag.isalpha():
            return


def loss(saved: Pixels, stored: Pixels) -> Loss:
    """Two changes that cannot be seen do not count: of alpha by one, and of the colour of a clear pixel."""
    differ = as_numbers(saved) != as_numbers(stored)
    saved, stored = saved[differ], stored[differ]
    changes = np.maximum(saved, stored) - np.minimum(saved, stored)
    changes = changes[(changes > (0, 0, 0, 1)).any(axis=1) & (saved[:, 3] | stored[:, 3] > 0)]
    return Loss(len(changes), int(changes.max(initial=0)))
