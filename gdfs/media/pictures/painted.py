"""A PNG that someone has saved, and what is lost in storing it."""

import io
from collections.abc import Callable, Iterator, Sequence
from struct import Struct
from typing import NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin

from gdfs.core.blob import Blob, BlobReader
from gdfs.core.errors import PackError
from gdfs.media.pictures import png
from gdfs.media.pictures.raster import RGBA, Pixels, Raster, as_numbers

_CHUNK_HEAD = Struct(">I4s")  # the length of its body, and its tag
_CHUNKS_OF_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_CHUNKS_OF_COLOUR = (b"iCCP", b"sRGB", b"gAMA")
_LAYOUT = Struct(">8xBB2xB")  # of IHDR: bits in a sample, colour type, interlacing
# For each colour type: the modes in which Pillow decodes the low bytes, and where R, G and B then are.
_LOW_BYTES = {
    0: ("L", "L;16", [0, 0, 0]),
    2: ("RGB", "RGB;16L", [0, 1, 2]),
    4: ("RGBA", "RGBA", [1, 1, 1]),
    6: ("RGBA", "RGBA;16L", [0, 1, 2]),
}


class Loss(NamedTuple):
    pixels: int  # how many changed
    largest: int  # the most that a channel changed by


def read_png(
    saved: Blob, check_size: Callable[[int, int], None], original: Callable[[], Raster] | None = None
) -> Raster:
    """Return a PNG's pixels in sRGB. One that is indexed keeps its indexes.

    What an editor has done to the `original` only in converting it, or in assigning it a profile, is undone.
    """
    try:
        chunks = list(_chunks(saved))
        # The metadata is left out, since editors write more of it than Pillow will read.
        essentials = [saved.slice(0, min(len(png.SIGNATURE), saved.size))]
        essentials += [chunk for tag, chunk in chunks if tag in _CHUNKS_OF_PIXELS]
        image = PngImagePlugin.PngImageFile(io.BufferedReader(BlobReader(Blob.join(essentials))))
        check_size(*image.size)  # before any pixel is unpacked
        raster = _raster(image)
        if not (colour_chunks := {tag: _body(chunk) for tag, chunk in chunks if tag in _CHUNKS_OF_COLOUR}):
            return raster
        from gdfs.media.pictures.profiles import colour_space, in_srgb

        pixels, old = raster.pixels(), original() if original else None
        if (old and old.looks_like(pixels)) or not (space := colour_space(colour_chunks, pixels)):
            return raster
        return in_srgb(space, raster, _low_bytes(image, chunks), old.pixels() if old else None)
    except PackError:
        raise
    except Exception as error:  # on bad input, Pillow raises many kinds
        raise PackError(f"it is not a readable PNG: {error}") from None


def scaled(raster: Raster, width: int, height: int) -> Raster:
    """Return a picture at another size."""
    image = Image.fromarray(raster.pixels()).resize((width, height), Image.Resampling.HAMMING)
    return Raster(as_numbers(np.asarray(image)), None, RGBA)


def _raster(image: Image.Image) -> Raster:
    if image.mode == "P":
        indexes = np.asarray(image)
        swatch = image.crop((0, 0, max(len(image.getpalette() or ()) // 3, int(indexes.max()) + 1), 1))
        swatch.frombytes(bytes(range(swatch.width)))
        return Raster(indexes, as_numbers(np.asarray(swatch.convert("RGBA")))[0], RGBA)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        deep = np.asarray(image)
        alpha = np.where(deep == image.info.get("transparency", -1), 0, 255)
        return Raster(as_numbers(np.stack([deep >> 8] * 3 + [alpha], axis=-1).astype(np.uint8)), None, RGBA)
    return Raster(as_numbers(np.asarray(image.convert("RGBA"))), None, RGBA)


def _low_bytes(image: Image.Image, chunks: Sequence[tuple[bytes, Blob]]) -> Pixels | None:
    """Return the bytes of a 16-bit PNG's colours that Pillow drops, by decoding it in the other order."""
    depth, colour_type, is_interlaced = _LAYOUT.unpack_from(_body(dict(chunks)[b"IHDR"]))
    if depth != 16:
        return None
    mode, raw_mode, channels = _LOW_BYTES[colour_type]
    stream = b"".join(_body(chunk) for tag, chunk in chunks if tag == b"IDAT")
    decoded = Image.frombytes(mode, image.size, stream, "zip", raw_mode, is_interlaced)
    return np.atleast_3d(np.asarray(decoded))[..., channels]


def _chunks(saved: Blob) -> Iterator[tuple[bytes, Blob]]:
    """Yield each chunk's tag, and the whole chunk or as much of it as there is."""
    at = len(png.SIGNATURE)
    while at + _CHUNK_HEAD.size <= saved.size:
        length, tag = saved.unpack(_CHUNK_HEAD, at)
        start, at = at, min(at + length + png.CHUNK_OVERHEAD, saved.size)
        yield tag, saved.slice(start, at)
        if tag == b"IEND" or not tag.isalpha():
            return


def _body(chunk: Blob) -> bytes:
    return chunk.read(_CHUNK_HEAD.size, chunk.size - png.CHUNK_OVERHEAD)


def loss(saved: Pixels, stored: Pixels) -> Loss:
    """Return how far the stored pixels stray. Alpha off by one, and a clear pixel's colour, do not count."""
    differ = as_numbers(saved) != as_numbers(stored)
    saved, stored = saved[differ], stored[differ]
    changes = np.maximum(saved, stored) - np.minimum(saved, stored)
    changes = changes[(changes > (0, 0, 0, 1)).any(axis=1) & (saved[:, 3] | stored[:, 3] > 0)]
    return Loss(len(changes), int(changes.max(initial=0)))
