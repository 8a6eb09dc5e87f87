"""CMPR's blocks: DXT1, big-endian. Sixteen pixels choose among two colours and mixes of them."""

import numpy as np

from gdfs.media.pictures.raster import Numbers, Pixels, bit_fields

RGB565 = bit_fields([(11, 5), (5, 6), (0, 5), None])

_BLOCK = np.dtype([("ends", ">u2", 2), ("choices", ">u4")])
_SHIFTS = np.arange(30, -1, -2, dtype=np.uint32)
_CLEAR = 3  # the choice that is transparent, where the first colour is not the greater


def decode(data: bytes) -> Pixels:
    """Sixteen pixels for each block."""
    blocks = np.frombuffer(data, _BLOCK)
    choices = blocks["choices"][:, None] >> _SHIFTS & 3
    return np.take_along_axis(_palettes(blocks["ends"]), choices[..., None], axis=1)


def encode(pixels: Pixels, old: bytes | None) -> bytes:
    """Blocks that look as they did in `old` are kept, so that no save wears the picture down."""
    is_clear = pixels[..., 3] < 128
    colours = pixels[..., :3].astype(np.float32)
    ends = np.sort(RGB565.encode(_extremes(pixels, colours, is_clear)), axis=1)
    ends = np.where(is_clear.any(axis=1, keepdims=True), ends, ends[:, ::-1])

    palettes = _palettes(ends)
    errors = np.stack([((colours - palettes[:, None, n, :3]) ** 2).sum(axis=-1) for n in range(4)], axis=-1)
    errors[palettes[:, _CLEAR, 3] == 0, :, _CLEAR] = np.inf
    choices = np.where(is_clear, _CLEAR, errors.argmin(axis=-1))

    blocks = np.zeros(len(pixels), _BLOCK)
    blocks["ends"], blocks["choices"] = ends, (choices << _SHIFTS).sum(axis=1)
    if old is not None:
        unchanged = (decode(old) == pixels).all(axis=(1, 2))
        blocks[unchanged] = np.frombuffer(old, _BLOCK)[unchanged]
    return blocks.tobytes()


def _extremes(pixels: Pixels, colours: Numbers, is_clear: Numbers) -> Pixels:
    """Each block's two visible pixels that lie furthest apart along its main axis of colour."""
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


def _palettes(ends: Numbers) -> Pixels:
    first, second = RGB565.decode(ends).astype(int).swapaxes(0, 1)
    has_four = ends[:, :1] > ends[:, 1:]
    third = np.where(has_four, (2 * first + second) // 3, (first + second) // 2)
    fourth = np.where(has_four, (first + 2 * second) // 3, 0)
    return np.stack([first, second, third, fourth], axis=1).astype(np.uint8)
