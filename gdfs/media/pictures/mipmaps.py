"""The smaller copies of a picture, each half the size of the last."""

import numpy as np
from PIL import Image

from gdfs.media.pictures.quantise import nearest
from gdfs.media.pictures.raster import Numbers, Pixels, Raster, as_numbers, as_pixels


def mipmap(base: Raster, level: int) -> Numbers:
    """Return the stored values of a smaller copy, which shares the palette of `base`."""
    pixels = base.pixels()
    if base.colour.is_grey:  # its channels are masks in their own right, so neither may weight the other
        pixels = np.stack([shrink(pixels[..., channel], level) for channel in range(4)], axis=-1)
    else:
        pixels = shrink(pixels, level)
    if base.palette is None:
        return base.colour.encode(pixels)
    colours, inverse = np.unique(as_numbers(pixels).ravel(), return_inverse=True)
    indexes = nearest(as_pixels(colours).T, base.colour.decode(base.palette).T)
    return indexes.take(inverse).reshape(pixels.shape[:2])


def shrink(pixels: Pixels, level: int) -> Pixels:
    """Return the pixels halved `level` times. Colours are weighted by alpha, so that there is no fringe."""
    height, width = pixels.shape[:2]
    size = max(1, width >> level), max(1, height >> level)
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BOX))
