"""Converting the colours of a PNG that is not in sRGB, which is what the games' pictures are taken to be."""

import io
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageCms

from gdfs.core.limits import MIB
from gdfs.media.pictures.raster import RGBA, Numbers, Pixels, Raster, as_numbers, as_pixels

MAX_PROFILE_SIZE = 16 * MIB
ROUNDING = 1  # of 255: how far two programs' conversions of one colour may differ

_SRGB_GAMMAS = range(45_000, 46_001)  # in 100,000ths: programs write about 1 / 2.2 to mean sRGB
_NO_SHORTCUTS = 0x100  # Little CMS's flag; its shortcut for greys is far off in the shadows
_PROBES = np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).T * 51


class ColourSpace(NamedTuple):
    """The conversions of rows of R, G and B."""

    to_srgb: Callable[[Pixels], Pixels]
    from_srgb: Callable[[Pixels], Pixels]


def colour_space(chunks: Mapping[bytes, bytes], pixels: Pixels) -> ColourSpace | None:
    """Return the colour space that a PNG's chunks name, or None if it is sRGB."""
    if b"iCCP" in chunks and (profile := _profile(chunks[b"iCCP"])) and _suits(profile, pixels):
        return _of_profile(profile)
    gamma = int.from_bytes(chunks.get(b"gAMA", b"")[:4], "big")
    if b"sRGB" in chunks or not gamma or gamma in _SRGB_GAMMAS:
        return None
    return _of_gamma(gamma / 100_000)


def in_srgb(space: ColourSpace, saved: Raster, low_bytes: Pixels | None, original: Pixels | None) -> Raster:
    """Return the picture in sRGB. A pixel that is only the original's, converted, is the original's exactly.

    `low_bytes` are the other halves of the colours of a 16-bit PNG.
    """
    numbers = _converted(space, saved.pixels(), low_bytes, original)
    if saved.palette is not None:
        palette = _converted(space, as_pixels(saved.palette)[None], None, None)[0]
        palette[saved.values] = numbers
        if np.array_equal(palette[saved.values], numbers):
            return saved._replace(palette=palette)
    return Raster(numbers, None, RGBA)


def _converted(
    space: ColourSpace, pixels: Pixels, low_bytes: Pixels | None, original: Pixels | None
) -> Numbers:
    colours = pixels[..., :3]
    converted = space.to_srgb(colours) if low_bytes is None else _precisely(space, colours, low_bytes)
    if original is not None and original.shape == pixels.shape:
        old = original[..., :3]
        # Eight bits in another space cannot tell some colours apart, so those are compared in that space.
        saved, shown = (colours, space.from_srgb(old)) if low_bytes is None else (converted, old)
        converted = np.where(_are_close(saved, shown)[..., None], old, converted)
    return as_numbers(np.dstack([converted, pixels[..., 3]]))


def _precisely(space: ColourSpace, high_bytes: Pixels, low_bytes: Pixels) -> Pixels:
    """Convert 16-bit colours. Pillow takes 8 bits, too few for linear light, so this interpolates."""
    levels = (high_bytes * np.float32(256) + low_bytes) / 257
    floor = np.minimum(levels, 254).astype(np.uint8)
    base = space.to_srgb(floor).astype(np.float32)
    result = base.copy()
    for channel, step in enumerate(np.eye(3, dtype=np.uint8)):
        result += (levels - floor)[..., channel, None] * (space.to_srgb(floor + step) - base)
    rounded: Pixels = np.rint(result).clip(0, 255).astype(np.uint8)
    return rounded


def _are_close(colours: Pixels, others: Pixels) -> Numbers:
    are_close: Numbers = (np.abs(colours.astype(np.int16) - others) <= ROUNDING).all(axis=-1)
    return are_close


def _profile(chunk: bytes) -> ImageCms.ImageCmsProfile | None:
    """Return the profile, which follows its name. As in any viewer, one that cannot be read is ignored."""
    try:
        stored = zlib.decompressobj().decompress(chunk.partition(b"\0")[2][1:], MAX_PROFILE_SIZE)
        return ImageCms.ImageCmsProfile(io.BytesIO(stored))
    except (zlib.error, OSError):
        return None


def _suits(profile: ImageCms.ImageCmsProfile, pixels: Pixels) -> bool:
    """Return whether it can describe the pixels. Some programs keep a grey or CMYK one when they convert."""
    kind = profile.profile.xcolor_space.strip()
    return kind == "RGB" or (kind == "GRAY" and bool((pixels[..., :3] == pixels[..., :1]).all()))


def _of_profile(profile: ImageCms.ImageCmsProfile) -> ColourSpace | None:
    srgb, mode = ImageCms.createProfile("sRGB"), "L" if profile.profile.xcolor_space == "GRAY" else "RGB"
    flags: Any = _NO_SHORTCUTS if mode == "L" else 0
    build = partial(
        ImageCms.buildTransform, renderingIntent=ImageCms.Intent.RELATIVE_COLORIMETRIC, flags=flags
    )
    space = ColourSpace(
        partial(_transformed, build(profile, srgb, mode, "RGB"), mode),
        partial(_transformed, build(srgb, profile, "RGB", mode), "RGB"),
    )
    probes = _PROBES if mode == "RGB" else _PROBES[..., :1].repeat(3, axis=-1)
    return None if _are_close(space.to_srgb(probes), probes).all() else space  # sRGB has many profiles


def _transformed(transform: ImageCms.ImageCmsTransform, mode: str, colours: Pixels) -> Pixels:
    return np.asarray(transform.apply(Image.fromarray(colours).convert(mode)).convert("RGB"))


def _of_gamma(gamma: float) -> ColourSpace:
    """Return the space in which a stored level is the light to the power of `gamma`."""
    levels = np.arange(256) / 255
    light = levels ** (1 / gamma)
    to_srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    from_srgb = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4) ** gamma
    return ColourSpace(*(np.rint(255 * table).astype(np.uint8).take for table in (to_srgb, from_srgb)))
