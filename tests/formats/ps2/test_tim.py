"""TIM2 and TIM3."""

import io
from struct import pack, unpack_from

import numpy as np
import pytest
from PIL import Image

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Context
from gdfs.formats.ps2.tim import Tim
from tests.formats.painting import (
    MAGENTA,
    PICTURES,
    dabbed,
    indexed_png,
    painted,
    shown,
)
from tests.formats.specimens.textures import several, tim
from tests.media.pictures.scenes import gradient
from tests.support import opened, png_of, read


def test_four_bits_are_indexed_in_the_stored_order_with_alpha():
    palette = bytes([9, 8, 7, 128, 1, 2, 3, 64, 4, 5, 6, 0, 0, 0, 0, 200]).ljust(64, b"\0")
    image = Image.open(io.BytesIO(read(tim(4, 4, 1, b"\x10\x32", palette), "file.png")))
    assert (image.mode, image.tobytes()) == ("P", bytes([0, 1, 2, 3]))
    assert image.convert("RGBA").tobytes() == bytes([9, 8, 7, 255, 1, 2, 3, 127, 4, 5, 6, 0, 0, 0, 0, 255])


def test_a_palette_of_256_swaps_two_bits():
    palette = b"".join(bytes([n, 0, 0, 128]) for n in range(256))
    assert shown(tim(8, 4, 1, bytes([7, 8, 16, 24]), palette))[0, :, 0].tolist() == [7, 16, 8, 24]


@pytest.mark.parametrize(
    ("bits", "stored", "pixel"),
    [
        (16, b"\x1f\x80", [255, 0, 0, 255]),
        (16, b"\x00\x7c", [0, 0, 255, 0]),
        (24, b"\1\2\3", [1, 2, 3, 255]),
        (32, b"\1\2\3\x40", [1, 2, 3, 127]),
    ],
)
def test_direct_colour(bits, stored, pixel):
    assert shown(tim(bits, 1, 1, stored)).tolist() == [[pixel]]


def test_the_swizzle_of_eight_bits():
    stored = bytearray(16 * 4)
    stored[(1 * 8 + 5) * 4 + 1 + 2] = 1  # pixel (9, 3)
    palette = (bytes(4) + b"\xff\0\0\x80").ljust(1024, b"\0")
    assert np.argwhere(shown(tim(8, 16, 4, bytes(stored), palette, storage=6))[..., 0]).tolist() == [[3, 9]]


def test_painting_one_pixel_keeps_the_stored_alpha_of_the_rest():
    palette = bytes([1, 2, 3, 200, 4, 5, 6, 128]).ljust(64, b"\0")
    data = tim(4, 4, 1, b"\x00\x11", palette)
    pixels = shown(data).copy()
    pixels[0, 3] = 9, 9, 9, 255
    assert painted(data, pixels) == tim(
        4, 4, 1, b"\x00\x21", palette[:8] + b"\x09\x09\x09\x80" + palette[12:]
    )


REDS = b"".join(bytes([16 * n, 0, 0, 128]) for n in range(16))
STRIPES = tim(4, 16, 8, bytes.fromhex("1032547698badcfe") * 8, REDS)
DIRECT = tim(32, 8, 8, b"\1\2\3\x80" * 64)


def changed(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def with_mipmap(base, smaller, palette):
    """16x8 and 8x4 pixels of 8 bits. The first level has 16 bytes of padding."""
    data = tim(8, 16, 8, base + bytes(16) + smaller, palette)
    header = changed(changed(data[:64], 28, pack("<H", 80)), 33, b"\2")
    return header + bytes(16) + pack("<2I8x", 144, 32) + data[64:]


def test_a_palette_of_no_size_is_read_and_saved():
    unsized = changed(STRIPES, 20, bytes(4))
    assert shown(unsized)[0, 1].tolist() == [16, 0, 0, 255]
    pixels = dabbed(STRIPES, MAGENTA)
    assert painted(unsized, pixels) == changed(painted(STRIPES, pixels), 20, bytes(4))


def test_each_mipmap_is_the_mean_of_its_pixels_and_stays_in_its_place():
    greys = b"".join(bytes([n, n, n, 128]) for n in (0, 100, 200))
    data = with_mipmap(bytes(128), bytes(32), greys)
    chequers = np.indices((8, 16)).sum(axis=0).astype(np.uint8) % 2 * 2
    assert painted(data, chequers * 100) == with_mipmap(chequers.tobytes(), b"\1" * 32, greys)
    with pytest.raises(PackError, match="must stay 16x8"):
        painted(data, gradient(8, 8))


def test_a_new_palette_leaves_the_indexes_of_every_level_and_the_other_palettes():
    levels = bytes(range(128)), bytes(range(224, 256))
    greys = b"".join(bytes([n, n, n, 200]) for n in range(256))
    data = with_mipmap(*levels, greys * 2)
    image = indexed_png(data)
    image.putpalette([1, 1, 1, 0, 0, 0, *image.getpalette()[6:]])
    assert painted(data, image) == with_mipmap(*levels, b"\1\1\1\x80\0\0\0\x80" + greys[8:] + greys)


def test_a_new_size_is_written_in_each_field_that_has_it():
    result = painted(changed(DIRECT, 40, pack("<Q", 2**64 - 1)), gradient(256, 16))
    tex0 = 2**64 - 1 & ~(63 << 14 | 255 << 26) | 4 << 14 | 8 << 26 | 4 << 30
    assert unpack_from("<3I8x2HQ", result, 16) == (48 + 16384, 0, 16384, 256, 16, tex0)


def test_a_new_size_keeps_an_alignment_of_128():
    picture = changed(changed(STRIPES, 16, pack("<I", 128 + 64 + 64)), 28, pack("<H", 128))
    data = b"TIM2\4\1\1".ljust(128, b"\0") + picture[16:64].ljust(128, b"\0") + picture[64:]
    assert painted(data, shown(data)[:, :8])[256 + 128 :] == REDS


def views_of_each(data):
    first, folder = Tim(Blob.of(data)).views(Context("many.tm2"))
    assert (first.name, first.part, folder.name) == ("many.tm2.png", 0, "many.tm2.d")
    return folder.views()


def test_every_picture_is_shown():
    data = several(STRIPES, DIRECT, PICTURES["TIM2, 8 bits"])
    assert [(view.name, view.part, view.render().read()) for view in views_of_each(data)] == [
        ("000.png", 0, read(STRIPES, "file.png")),
        ("001.png", 1, read(DIRECT, "file.png")),
        ("002.png", 2, read(PICTURES["TIM2, 8 bits"], "file.png")),
    ]
    assert read(data, "file.png") == read(STRIPES, "file.png")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_each_picture_is_saved_alone_at_any_size(order):
    pictures = [STRIPES, DIRECT, STRIPES]
    paintings = [gradient(32, 32), gradient(16, 8), dabbed(STRIPES, MAGENTA)]
    data = several(*pictures)
    for number in order:
        data = views_of_each(data)[number].apply(Blob.of(png_of(paintings[number]))).data.read()
        pictures[number] = painted(pictures[number], paintings[number])
        assert data == several(*pictures)


def test_the_next_picture_follows_any_padding_and_a_total_that_is_too_small():
    padded = changed(STRIPES, 16, pack("<I", len(STRIPES) + 16)) + bytes(32)
    for first in padded, changed(STRIPES, 16, bytes(4)):
        data = several(first, DIRECT)
        for version in data, painted(data, gradient(8, 8)):
            assert views_of_each(version)[1].render().read() == read(DIRECT, "file.png")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (several(STRIPES, DIRECT, count=65535), "the header lies past the end"),
        (several(STRIPES, DIRECT, DIRECT[:-1]), "it is cut off"),
    ],
    ids=["count", "cut off"],
)
def test_a_damaged_picture_leaves_those_before_it(data, cause):
    assert [view.name for view in views_of_each(data)] == ["000.png", "001.png"]
    (caution,) = Tim(Blob.of(data)).cautions(Context())
    assert caution.startswith("only 2 of its") and cause in caution
    assert Tim(Blob.of(data)).facts()["reason"] == caution


def test_facts():
    one = {"width": 16, "height": 8, "pixel_format": "4-bit indexed RGBA32", "colours": 16, "mipmaps": 0}
    assert Tim(Blob.of(STRIPES)).facts() == one
    assert Tim(Blob.of(several(STRIPES, DIRECT))).facts() == one | {"pictures": 2}
    assert Tim(Blob.of(with_mipmap(bytes(128), bytes(32), REDS))).facts()["mipmaps"] == 1


@pytest.mark.parametrize(
    ("at", "new", "cause"),
    [
        (5, b"\6", "16x8 pixels of 4 bits cannot be swizzled"),
        (20, b"\x20", "32 bytes are too few for a palette of 16 colours"),
        (24, b"\x20", "32 bytes are too few for 16x8 pixels"),
        (28, b"\x20", "its header claims 32 bytes"),
        (30, b"\0", "it holds no palette"),
        (33, b"\x09", "9 mipmap levels; the limit is 7"),
        (34, b"\4", "its palette type, 4, is not known"),
        (35, b"\x09", "its pixel type, 9, is not known"),
    ],
)
def test_a_picture_with_no_view_says_why(at, new, cause):
    assert cause in str(opened(changed(STRIPES, at, new)).identity.problem)


def test_a_narrow_picture_has_a_buffer_width_of_two():
    assert unpack_from("<Q", painted(DIRECT, gradient(16, 8)), 40)[0] >> 14 & 63 == 2


def test_a_mipmap_is_swizzled_as_its_picture_is():
    base = tim(8, 32, 8, bytes(256 + 64), REDS, storage=6)
    halves = np.tile(np.array([[0], [32]], np.uint8).repeat(2, axis=0), (2, 32))
    result = painted(changed(base, 33, b"\2"), np.dstack([halves, 0 * halves, 0 * halves]))
    smaller = tim(8, 16, 4, result[64 + 256 : -64], REDS, storage=6)
    assert np.array_equal(shown(smaller)[..., 0], halves[::2, ::2])


def test_direct_colours_that_were_not_painted_keep_an_alpha_above_opaque():
    data = tim(32, 2, 1, b"\1\2\3\xff" * 2)
    assert painted(data, dabbed(data, MAGENTA)) == tim(32, 2, 1, b"\xff\0\xff\x80\1\2\3\xff")


def test_a_merged_colour_keeps_an_index_of_its_own():
    """Otherwise its pixels would turn to an unrelated colour under the picture's other palettes."""
    pixels = shown(STRIPES).copy()
    pixels[:, 0] = MAGENTA
    pixels[0, 0] = 0, 255, 0, 255
    before, after = (np.asarray(indexed_png(data)) for data in (STRIPES, painted(STRIPES, pixels)))
    assert (before != after)[:, 1:].any(axis=0).sum() == 1
