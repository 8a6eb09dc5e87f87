"""Any picture as a PNG, and back."""

import zlib
from contextlib import suppress
from random import Random
from struct import pack, unpack_from

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.base import Context
from gdfs.formats.picture import Picture
from tests.formats.painting import (
    MAGENTA,
    PICTURES,
    dabbed,
    indexed_png,
    painted,
    painted_with_warnings,
    shown,
)
from tests.formats.specimens import textures
from tests.formats.specimens.textures import tim
from tests.media.pictures.scenes import SCENES, gradient, photo
from tests.support import opened, png_of

EVERY_KIND = PICTURES | textures.documents()


@pytest.mark.parametrize("name", PICTURES)
def test_the_same_pixels_give_the_same_bytes(name):
    assert painted(PICTURES[name], shown(PICTURES[name])) == PICTURES[name]


@pytest.mark.parametrize("name", [name for name in PICTURES if "CMPR" not in name])
def test_a_picture_that_fits_is_stored_exactly(name):
    flipped = shown(PICTURES[name])[::-1, ::-1].copy()
    result = painted(PICTURES[name], flipped)
    assert np.array_equal(shown(result), flipped)
    assert (len(result), result[:32]) == (len(PICTURES[name]), PICTURES[name][:32])


@pytest.mark.parametrize(
    ("blank", "mean_error"),
    [
        (ps2.blank_tim(64, 64, 8, is_swizzled=True), 4),
        (ps2.blank_tim(64, 64, 4, is_swizzled=False), 14),
        (cube.blank_bti(64, 64, "C8"), 5),
        (cube.blank_bti(64, 64, "CMPR"), 4),
    ],
    ids=["256 colours", "16 colours", "C8", "CMPR"],
)
def test_more_colours_are_quantised(blank, mean_error):
    assert np.abs(shown(painted(blank, gradient(64, 64))).astype(int) - gradient(64, 64)).mean() < mean_error


def raw_png(width, height, depth, colour_type, rows, interlace=0):
    chunks = (
        (b"IHDR", pack(">IIBBxxB", width, height, depth, colour_type, interlace)),
        (b"IDAT", zlib.compress(rows)),
        (b"IEND", b""),
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        pack(">I", len(body)) + tag + body + pack(">I", zlib.crc32(tag + body)) for tag, body in chunks
    )


def test_any_kind_of_png_gives_the_same_bytes():
    grey = (np.arange(64, dtype=np.uint8).reshape(8, 8) % 7 * 40).astype(np.uint8)
    shuffled = Image.fromarray(255 - grey).convert("P")
    shuffled.putpalette([value for value in range(255, -1, -1) for _ in "rgb"])
    passes = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ]
    forms = [
        *(png_of(Image.fromarray(grey).convert(mode)) for mode in ("L", "LA", "RGB", "RGBA")),
        png_of(shuffled),
        raw_png(8, 8, 16, 0, b"".join(b"\0" + row.repeat(2).tobytes() for row in grey)),
        raw_png(8, 8, 16, 2, b"".join(b"\0" + row.repeat(6).tobytes() for row in grey)),
        raw_png(
            8,
            8,
            8,
            0,
            b"".join(b"\0" + row.tobytes() for x, y, dx, dy in passes for row in grey[y::dy, x::dx]),
            1,
        ),
    ]
    (result,) = {painted(ps2.blank_tim(8, 8, 4, is_swizzled=False), form) for form in forms}
    assert np.array_equal(shown(result)[..., 0], grey)


@pytest.mark.parametrize(("name", "bits", "side"), [("4 bits", 4, 64), ("8 bits", 8, 8)])
def test_a_picture_that_becomes_too_small_to_swizzle_is_stored_in_rows(name, bits, side):
    pixels = shown(PICTURES[f"TIM3, {name}, swizzled"])[:side, :side].copy()
    result = painted(PICTURES[f"TIM3, {name}, swizzled"], pixels)
    assert result[:64] == ps2.blank_tim(side, side, bits, is_swizzled=False)[:64]
    assert np.array_equal(shown(result), pixels)


def test_new_dimensions():
    result = painted(PICTURES["TIM3, 8 bits, swizzled"], gradient(256, 16))
    assert shown(result).shape == (16, 256, 4)
    assert unpack_from("<Q", result, 40)[0] == 4 << 14 | 19 << 20 | 8 << 26 | 4 << 30
    for name in "BTI, C8", "BTI, CMPR", "BTI, RGBA32":
        assert shown(painted(PICTURES[name], gradient(33, 70))).shape == (70, 33, 4)
    assert shown(painted(PICTURES["BTI, with mipmaps"], gradient(2, 2))).shape == (2, 2, 4)


@pytest.mark.parametrize(
    ("name", "size", "allowed"),
    [
        ("TIM3, 4 bits, swizzled", (4, 4), "8, 16, 32, 64, 128, 256, 512"),
        ("TIM2, 8 bits", (30, 32), "8, 16, 32, 64, 128, 256, 512"),
        ("BTI, I8", (1025, 1), "from 1 to 1024"),
        ("BTI, with mipmaps", (30, 16), "power of two"),
    ],
)
def test_other_dimensions_name_the_sizes_allowed(name, size, allowed):
    with pytest.raises(PackError, match=allowed):
        painted(PICTURES[name], gradient(*size))


@pytest.mark.parametrize(
    "saved", [b"", b"GIF89a", png_of(gradient(32, 32))[:80], raw_png(10**6, 10**6, 8, 6, b"")]
)
def test_a_bad_png_is_refused(saved):
    with pytest.raises(PackError, match=r"file\.png"):
        painted(PICTURES["TIM2, 8 bits"], saved)


def test_a_listing_decodes_no_pixels(monkeypatch):
    for kind in Picture.__subclasses__():
        monkeypatch.delattr(kind, "decode")
    for data in PICTURES.values():
        assert all(view.render().size for view in opened(data).identity.format.views(Context("file")))


def full_palette(bits):
    """Each colour in turn: one clear, one translucent, and the rest opaque."""
    colours = np.random.default_rng(bits).integers(0, 256, (1 << bits, 4), np.uint8)
    colours[:, 3] = [0, 127, *[255] * (len(colours) - 2)]
    pixels = np.resize(colours, (64, 64, 4))
    data, warnings = painted_with_warnings(ps2.blank_tim(64, 64, bits, is_swizzled=False), pixels)
    assert np.array_equal(shown(data), pixels) and not warnings
    return data


@pytest.mark.parametrize("bits", [4, 8])
def test_one_colour_too_many_costs_one_merge(bits):
    data = full_palette(bits)
    pixels = dabbed(data, MAGENTA, x=63, y=63)
    pixels[32:48] = np.where(pixels[32:48, :, 3:] == 255, MAGENTA, pixels[32:48])
    result, (warning,) = painted_with_warnings(data, pixels)
    changed = (shown(result) != pixels).any(axis=-1)
    assert len(np.unique(shown(result).view("<u4"))) == 1 << bits
    assert len(np.unique(pixels[changed], axis=0)) <= 2
    assert f"{changed.sum()} pixels changed" in warning
    renumbered = np.asarray(indexed_png(result)) != np.asarray(indexed_png(data))
    assert len(np.unique(np.asarray(indexed_png(data))[:32][renumbered[:32]])) == 1


def test_a_patch_of_many_colours_leaves_rare_colours_elsewhere_alone():
    """A brown coat with silver buckles gains a green patch."""
    coat = np.array([[90 + 4 * n, 50 + 3 * n, 20 + n, 255] for n in range(15)], np.uint8)
    pixels = np.resize(coat, (64, 64, 4))
    pixels[60:62, :8] = 200, 200, 210, 255
    data = painted(ps2.blank_tim(64, 64, 4, is_swizzled=False), pixels)
    pixels[:16, :16] = gradient(16, 16) // (4, 2, 4, 1) + (0, 100, 0, 0)
    assert (shown(painted(data, pixels))[60:62, :8] == (200, 200, 210, 255)).all()


def test_a_colour_that_the_palette_holds_twice_makes_room():
    palette = b"".join(bytes([max(n, 1), 0, 0, 128]) for n in range(16))
    data = tim(4, 16, 2, bytes.fromhex("1032547698badcfe") * 2, palette)
    pixels = dabbed(data, MAGENTA, x=15)
    result, warnings = painted_with_warnings(data, pixels)
    assert np.array_equal(shown(result), pixels) and not warnings


@pytest.mark.parametrize("name", ["TIM2, 4 bits", "TIM3, 8 bits, swizzled", "BTI, C4", "BTI, C8"])
def test_a_new_palette_keeps_the_indexes(name):
    image = indexed_png(PICTURES[name])
    image.putpalette([255 - channel for channel in image.getpalette()])
    result = indexed_png(painted(PICTURES[name], image))
    assert result.tobytes() == image.tobytes()
    assert result.getpalette() == image.getpalette()


@pytest.mark.parametrize(
    ("name", "colour", "loss"),
    [
        ("BTI, IA8", (255, 0, 0, 255), "1 pixel changed, by up to 179 of 255, to fit its format (IA8)"),
        ("BTI, RGB565", (0, 0, 3, 255), "1 pixel changed, by up to 3 of 255"),
        ("TIM2, 24 bits", (0, 0, 0, 55), "1 pixel changed, by up to 200 of 255"),
        ("BTI, CMPR", MAGENTA, "to fit its format (CMPR)"),
        ("BTI, RGB565", MAGENTA, None),
        ("TIM2, 32 bits", (1, 2, 3, 200), None),
        ("BTI, RGB5A3", (1, 2, 3, 0), None),
    ],
)
def test_any_loss_that_shows_is_a_warning(name, colour, loss):
    _, warnings = painted_with_warnings(PICTURES[name], dabbed(PICTURES[name], colour))
    assert [loss in warning for warning in warnings] == ([True] if loss else [])


@pytest.mark.parametrize("is_compressed", [False, True])
def test_megabytes_of_metadata_are_ignored(is_compressed):
    metadata = PngImagePlugin.PngInfo()
    metadata.add_itxt("XML:com.adobe.xmp", "<rdf:li>ancestor</rdf:li>" * 200_000, zip=is_compressed)
    saved = png_of(gradient(32, 32), pnginfo=metadata, icc_profile=bytes(3 << 20))
    assert np.array_equal(shown(painted(PICTURES["TIM2, 32 bits"], saved)), gradient(32, 32))


@pytest.mark.parametrize("transparency", [1, b"\xff\0"])
def test_an_indexed_png_of_few_bits_keeps_its_transparency(transparency):
    image = Image.frombytes("P", (32, 32), b"\0\1\2\0" * 256)
    image.putpalette(range(9))
    result = painted(PICTURES["TIM2, 32 bits"], png_of(image, transparency=transparency))
    assert shown(result)[0, :3].tolist() == [[0, 1, 2, 255], [3, 4, 5, 0], [6, 7, 8, 255]]


def test_a_patch_leaves_most_other_pixels_exactly_as_they_were():
    blank = ps2.blank_tim(128, 128, 8, is_swizzled=False)
    data = painted(blank, photo())
    pixels = shown(data).copy()
    pixels[:24, :24] = photo(24, seed=9)
    over_old, over_blank = (
        (shown(painted(base, pixels)) != pixels).any(axis=-1).sum() for base in (data, blank)
    )
    assert over_old < 0.8 * over_blank and over_old < 128 * 128 / 2


@pytest.mark.parametrize("name", EVERY_KIND)
def test_painting_a_corrupt_picture_is_stored_or_refused(name):
    random, stored = Random(name), 0
    for _ in range(10):
        data = bytearray(EVERY_KIND[name])
        data[random.randrange(4, 40)] = random.choice([0, 1, 2, 8, 16, 255])
        if isinstance(picture := opened(data).identity.format, Picture):
            size = random.choice([(picture.width, picture.height), (16, 16)])
            saved = png_of(Image.fromarray(SCENES["soft_alpha"](8)).resize(size, Image.Resampling.NEAREST))
            with suppress(PackError):
                assert shown(painted(data, saved)).shape[:2] == size[::-1]
                stored += 1
    assert stored
