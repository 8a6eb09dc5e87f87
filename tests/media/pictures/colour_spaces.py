"""PNGs that name a colour space, laid out by hand."""

import zlib
from struct import pack, unpack_from

import numpy as np
from PIL import ImageCms

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
_CURVE_AT = unpack_from(">I", SRGB, SRGB.index(b"rTRC") + 4)[0]  # which all three channels share
LINEAR = SRGB[:_CURVE_AT] + pack(">4s4xIH", b"curv", 1, 0x100) + SRGB[_CURVE_AT + 14 :]
RED_FOR_GREEN = SRGB.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")
LINEAR_GREY = LINEAR.replace(b"RGB XYZ ", b"GRAYXYZ ").replace(b"rTRC", b"kTRC")


def profile(icc):
    return b"iCCP", b"name\0\0" + zlib.compress(icc)


def gamma(value):
    return b"gAMA", pack(">I", round(value * 100_000))


def light(levels, bits):
    """sRGB levels as linear light, by the standard's formula."""
    shares = np.asarray(levels) / 255
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    return np.rint(linear * ((1 << bits) - 1)).astype(f">u{bits // 8}")


def png_with(samples, *chunks):
    """`samples` have one to four channels, of 8 or 16 bits."""
    height, width, channels = samples.shape
    header = pack(">IIBB3x", width, height, 8 * samples.itemsize, {1: 0, 2: 4, 3: 2, 4: 6}[channels])
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in samples))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        pack(">I", len(body)) + tag + body + pack(">I", zlib.crc32(tag + body))
        for tag, body in [(b"IHDR", header), *chunks, (b"IDAT", rows), (b"IEND", b"")]
    )
