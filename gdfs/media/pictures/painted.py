"""A picture that someone has painted: reading it, and fitting it to a stored format with the least change."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, PngImagePlugin

from gdfs.core.blob import Blob, BlobReader
from gdfs.core.errors import PackError
from gdfs.media.pictures.raster import Numbers, Pixels, Raster, as_numbers, as_pixels


def read_png(saved: Blob, check_size: Callable[[int, int], None]) -> Pixels:
    try:
        image = PngImagePlugin.PngImageFile(io.BufferedReader(BlobReader(saved)))
        check_size(*image.size)  # before any pixel is unpacked
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
            deep = np.asarray(image)
            alpha = np.where(deep == image.info.get("transparency", -1), 0, 255)
            return np.stack([deep >> 8] * 3 + [alpha], axis=-1).astype(np.uint8)
        return np.asarray(image.convert("RGBA"))
    except PackError:
        raise
    except Exception as error:  # on bad input, Pillow raises many kinds
        raise PackError(f"it is not a readable PNG: {error}") from None


def fit(old: Raster, pixels: Pixels, capacity: int) -> Raster:
    """`pixels` in `old`'s format. A palette may grow to `capacity` colours."""
    unchanged = old.unchanged_in(pixels)
    if old.palette is not None:
        return _fit_palette(old, old.palette, pixels, unchanged, capacity)
    values = old.colour.encode(pixels)
    return old._replace(values=np.where(unchanged, old.values, values) if unchanged.any() else values)


def _fit_palette(old: Raster, stored: Numbers, pixels: Pixels, unchanged: Numbers, capacity: int) -> Raster:
    """Colours that stay keep their index and their stored value. New ones take the indexes left over."""
    wanted = as_numbers(old.colour.snap(pixels))
    if len(np.unique(wanted)) > capacity:
        wanted = as_numbers(old.colour.snap(_quantise(as_pixels(wanted), capacity)))
        unchanged = np.zeros_like(unchanged)
    colours, inverse = np.unique(wanted.ravel(), return_inverse=True)
    shown = as_numbers(old.colour.decode(stored)).tolist()

    kept = np.unique(old.indexes()[unchanged]).tolist() if unchanged.any() else []
    if len(kept) + len(set(colours.tolist()) - {shown[index] for index in kept}) > capacity:
        kept = []  # the palette holds some colour twice, and the room is needed
    index_of = {shown[index]: index for index in [*reversed(range(len(shown))), *kept]}
    used = {*kept, *(index_of[colour] for colour in colours.tolist() if colour in index_of)}
    fresh = [colour for colour in colours.tolist() if colour not in index_of]
    free = [index for index in range(capacity) if index not in used][: len(fresh)]
    index_of.update(zip(fresh, free, strict=True))

    palette = np.zeros(max(len(stored), max(free, default=0) + 1), np.uint32)
    palette[: len(stored)] = stored
    palette[free] = old.colour.encode(as_pixels(np.array(fresh)))
    values = np.array([index_of[colour] for colour in colours.tolist()])[inverse].reshape(wanted.shape)
    return Raster(np.where(unchanged, old.indexes(), values) if kept else values, palette, old.colour)


def _quantise(pixels: Pixels, capacity: int) -> Pixels:
    # Median cut gives the closer colours, but only the octree knows of alpha.
    is_opaque = bool((pixels[..., 3] == 255).all())
    image = Image.fromarray(pixels[..., :3] if is_opaque else pixels)
    method = Image.Quantize.MEDIANCUT if is_opaque else Image.Quantize.FASTOCTREE
    return np.asarray(image.quantize(min(capacity, 256), method).convert("RGBA"))


def shrink(pixels: Pixels, level: int) -> Pixels:
    """The mipmap at `level`."""
    height, width = pixels.shape[:2]
    size = max(1, width >> level), max(1, height >> level)
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BOX))


def mipmap(base: Raster, level: int) -> Numbers:
    """The stored values of a smaller copy, which shares `base`'s palette."""
    pixels = shrink(base.pixels(), level)
    if base.palette is None:
        return base.colour.encode(pixels)
    numbers, inverse = np.unique(as_numbers(pixels).ravel(), return_inverse=True)
    palette = base.colour.decode(base.palette).astype(float)
    lengths = (palette**2).sum(axis=1)
    batches = np.array_split(as_pixels(numbers), len(numbers) // 256 + 1)
    nearest = np.concatenate([(lengths - 2 * (batch @ palette.T)).argmin(axis=1) for batch in batches])
    return nearest[inverse].reshape(pixels.shape[:2])
