"""CMPR's blocks: DXT1, big-endian. Sixteen pixels choose among two colours and mixes of them."""

import numpy as np

from gdfs.formats.layout import align
from gdfs.media.pictures.raster import RGBA, Numbers, Pixels, Raster, as_numbers, bit_fields

RGB565 = bit_fields([(11, 5), (5, 6), (0, 5), None])

Mix = tuple[int, int]  # the parts of the nearer and of the further colour in one between them
CONSOLE: Mix = (5, 3)
THIRDS: Mix = (2, 1)  # as most other tools have it, and gdfs 0.1

_BLOCK = np.dtype([("ends", ">u2", 2), ("choices", ">u4")])
_SHIFTS = np.arange(30, -1, -2, dtype=np.uint32)
_CLEAR = 3  # the choice that is transparent, where the first colour is not the greater


def decode(data: bytes, width: int, mix: Mix = CONSOLE) -> Pixels:
    """Return the pixels, with the margin that rounds them up to whole tiles."""
    return _untiled(_decode_blocks(data, mix), align(width, 8))


def as_the_console_mixes(painted: Raster, old: bytes) -> Raster:
    """Return the picture, with each block that is only `old`'s own, decoded in thirds, as it was."""
    height, width = painted.values.shape
    pixels, in_thirds = painted.pixels(), decode(old, width, THIRDS)
    whole = in_thirds.copy()
    whole[:height, :width] = pixels
    blocks = _tiled(whole)
    unchanged = (blocks == _tiled(in_thirds)).all(axis=(1, 2), keepdims=True)
    whole = _untiled(np.where(unchanged, _decode_blocks(old, CONSOLE), blocks), whole.shape[1])
    return Raster(as_numbers(whole[:height, :width]), None, RGBA)


def encode(picture: Pixels, old: bytes | None = None) -> bytes:
    """Encode whole tiles. Blocks that look as they did in `old` are kept, so no save wears them down."""
    pixels = _tiled(picture)
    is_clear = pixels[..., 3] < 128
    colours = pixels[..., :3].astype(np.float32)
    ends = np.sort(RGB565.encode(_extremes(pixels, colours, is_clear)), axis=1)
    ends = np.where(is_clear.any(axis=1, keepdims=True), ends, ends[:, ::-1])

    palettes = _palettes(ends, CONSOLE)
    errors = np.stack([((colours - palettes[:, None, n, :3]) ** 2).sum(axis=-1) for n in range(4)], axis=-1)
    errors[palettes[:, _CLEAR, 3] == 0, :, _CLEAR] = np.inf
    choices = np.where(is_clear, _CLEAR, errors.argmin(axis=-1))

    blocks = np.zeros(len(pixels), _BLOCK)
    blocks["ends"], blocks["choices"] = ends, (choices << _SHIFTS).sum(axis=1)
    if old is not None:
        unchanged = (_decode_blocks(old, CONSOLE) == pixels).all(axis=(1, 2))
        blocks[unchanged] = np.frombuffer(old, _BLOCK)[unchanged]
    return blocks.tobytes()


def _tiled(picture: Pixels) -> Pixels:
    """Return sixteen pixels for each block. A tile is two rows of two blocks."""
    cells = picture.reshape(-1, 2, 4, picture.shape[1] // 8, 2, 4, 4)
    return cells.transpose(0, 3, 1, 4, 2, 5, 6).reshape(-1, 16, 4)


def _untiled(blocks: Pixels, width: int) -> Pixels:
    return blocks.reshape(-1, width // 8, 2, 2, 4, 4, 4).transpose(0, 2, 4, 1, 3, 5, 6).reshape(-1, width, 4)


def _decode_blocks(data: bytes, mix: Mix) -> Pixels:
    blocks = np.frombuffer(data, _BLOCK)
    choices = blocks["choices"][:, None] >> _SHIFTS & 3
    return np.take_along_axis(_palettes(blocks["ends"], mix), choices[..., None], axis=1)


def _extremes(pixels: Pixels, colours: Numbers, is_clear: Numbers) -> Pixels:
    """Return each block's two visible pixels that lie furthest apart along its main axis of colour."""
    weights = ~is_clear[..., None]
    mean = (colours * weights).sum(axis=1, keepdims=True) / np.maximum(1, weights.sum(axis=1, keepdims=True))
    spread = (colours - mean) * weights
    axis = np.linalg.eigh(spread.swapaxes(1, 2) @ spread)[1][..., -1:]
    along = (spread @ axis)[..., 0]
    low, high = (
        np.where(is_clear, np.inf, along).argmin(axis=1),
        np.where(is_clear, -np.inf, along).argmax(axis=1),
    )
    return np.take_along_axis(pixels, np.stack([low, high], axis=1)[..., None], axis=1)


def _palettes(ends: Numbers, mix: Mix) -> Pixels:
    near, far = mix
    first, second = RGB565.decode(ends).astype(int).swapaxes(0, 1)
    has_four = ends[:, :1] > ends[:, 1:]
    third = np.where(has_four, (near * first + far * second) // (near + far), (first + second) // 2)
    fourth = np.where(has_four, (far * first + near * second) // (near + far), 0)
    return np.stack([first, second, third, fourth], axis=1).astype(np.uint8)
