"""BTI, and CMPR's blocks."""

from struct import pack

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.gamecube.bti import Bti
from tests.formats.painting import MAGENTA, PICTURES, dabbed, painted, painted_with_warnings, shown
from tests.media.pictures.scenes import gradient
from tests.support import opened


def test_a_bti_in_tiles():
    header = pack(">BxHH18xB3xI", 5, 5, 1, 1, 32)
    tiles = pack(">16H", 0xFC00, 0x30F0, *[0] * 14) + pack(">16H", 0x801F, *[0] * 15)
    assert shown(header + tiles)[0, [0, 1, 4]].tolist() == [
        [255, 0, 0, 255],
        [0, 255, 0, 109],
        [0, 0, 255, 255],
    ]


def test_mipmaps_are_made_again():
    red = np.full((16, 32, 4), (255, 0, 0, 255), np.uint8)
    assert painted(PICTURES["BTI, with mipmaps"], red)[32:] == b"\xf8\0" * (512 + 128 + 32)


WHITE_TO_BLACK = pack(">2H4B", 0xFFFF, 0, *[0b00_10_11_01] * 4)


def blank(encoding, width=8, height=8, levels=1, has_alpha=1, wraps=b"\0\0"):
    data = cube.blank_bti(width, height, encoding, levels)
    return data[:1] + bytes([has_alpha]) + data[2:6] + wraps + data[8:]


def chequers(light, dark, side=16):
    return np.array([light, dark], np.uint8)[np.indices((side, side)).sum(axis=0) % 2]


@pytest.mark.parametrize(
    ("encoding", "means"),
    [
        ("I4", {0x77, 0x88}),
        ("I8", {127, 128}),
        ("IA4", {0x77, 0x88}),
        ("IA8", {127, 128}),
    ],
)
def test_a_grey_mipmap_is_not_weighted_by_alpha(encoding, means):
    result = painted(blank(encoding, 16, 16, levels=3), chequers([255] * 4, [0] * 4))
    assert set(result[len(blank(encoding, 16, 16)) :]) <= means


def test_a_mipmap_of_a_grey_palette_is_not_weighted_by_alpha():
    data = blank("C8", 16, 16, levels=2)
    data = data[:9] + b"\0" + data[10:-512] + pack(">4H504x", 0, 0xFFFF, 0x80FF, 0x8080)
    assert painted(data, chequers([255] * 4, [0] * 4))[32 + 256 : -512] == b"\3" * 64


def test_a_coloured_mipmap_is_the_mean_of_what_is_not_clear():
    def second_level(light, dark):
        return painted(blank("RGBA32", 8, 8, levels=2), chequers(light, dark, 8))[-64:]

    assert second_level([200, 0, 0, 255], [0, 0, 100, 255]) == b"\xff\x64" * 16 + b"\0\x32" * 16
    assert second_level([255, 0, 0, 255], [0, 255, 0, 0]) == b"\x80\xff" * 16 + bytes(32)


def test_a_smaller_picture_has_fewer_mipmaps():
    result = painted(blank("I8", 16, 16, levels=5), gradient(2, 1))
    assert (result[23], result[24], len(result)) == (8, 2, 32 + 2 * 32)


def test_cmpr_mixes_five_to_three():
    assert shown(blank("CMPR")[:32] + WHITE_TO_BLACK * 4)[0, :4, 0].tolist() == [255, 159, 95, 0]


def test_cmpr_chooses_by_the_consoles_mix():
    greys = np.tile(np.array([255, 210, 46, 0], np.uint8), (8, 2))
    assert shown(painted(blank("CMPR"), greys))[0, :4, 0].tolist() == [255, 255, 0, 0]


def test_cmpr_keeps_clear_pixels_clear_and_black_ones_black():
    pixels = np.tile(
        np.array([[255, 0, 0, 255], [0, 0, 0, 0], [0, 255, 0, 255], [0, 0, 0, 255]], np.uint8), (8, 2, 1)
    )
    assert np.array_equal(shown(painted(blank("CMPR"), pixels))[..., 3], pixels[..., 3])


def test_a_cmpr_block_decoded_in_thirds_is_unchanged():
    middles = pack(">2H4B", 0xFFFF, 0, *[0b10_11_10_11] * 4)  # which no encoder would make again
    data = blank("CMPR", 6, 6)[:32] + middles * 4
    in_thirds = np.tile(np.array([170, 85], np.uint8), (6, 3))
    assert painted_with_warnings(data, in_thirds) == (data, [])
    in_thirds[:4, :4] = 255
    result, warnings = painted_with_warnings(data, in_thirds)
    assert (result[40:], warnings) == (middles * 3, [])
    assert (shown(result)[:4, :4] == 255).all()


def test_only_the_cmpr_block_that_was_painted_changes():
    data = PICTURES["BTI, CMPR"]
    assert painted(data, dabbed(data, MAGENTA))[40:] == data[40:]


@pytest.mark.parametrize("name", ["BTI, I8", "BTI, RGB5A3", "BTI, C8"])
def test_the_margin_is_kept(name):
    data = PICTURES[name]
    result = painted(data, dabbed(data, shown(data)[5, 5]))
    assert result != data and result[34:] == data[34:]


@pytest.mark.parametrize("name", ["BTI, C4", "BTI, CMPR"])
def test_a_pixel_offset_of_zero_means_after_the_header(name):
    data = PICTURES[name]
    bare = data[:28] + bytes(4) + data[32:]
    pixels = dabbed(data, MAGENTA)
    assert np.array_equal(shown(bare), shown(data))
    assert painted(bare, pixels) == bare[:32] + painted(data, pixels)[32:]
    assert painted(bare, gradient(40, 40)) == painted(data, gradient(40, 40))
    for other in bare + bytes(64), bare[:-1]:
        assert (opened(other).identity.format, opened(other).identity.problem) == (None, None)


@pytest.mark.parametrize(
    ("encoding", "before", "after"),
    [
        *((encoding, 0, 1) for encoding in ("IA4", "IA8", "RGB5A3", "RGBA32", "C4", "C8", "CMPR")),
        *((encoding, 0, 0) for encoding in ("I4", "I8", "RGB565")),
        ("RGBA32", 2, 2),
    ],
)
def test_painting_transparency_sets_the_alpha_byte(encoding, before, after):
    data = painted(blank(encoding, has_alpha=before), np.full((8, 8), 255, np.uint8))
    assert painted(data, dabbed(data, (0, 0, 0, 255)))[1] == before
    assert painted(data, dabbed(data, (0, 0, 0, 0)))[1] == after
    assert painted(data, np.zeros((4, 4, 4), np.uint8))[1] == after


def test_transparency_that_was_there_already_leaves_the_alpha_byte():
    data = blank("RGBA32", has_alpha=0)
    assert painted(data, dabbed(data, (9, 9, 9, 100)))[1] == 0


@pytest.mark.parametrize(
    ("wraps", "size", "warned"),
    [
        (b"\1\0", (12, 12), ["repeat, which needs a width that is a power of two, and 12"]),
        (b"\1\2", (16, 20), ["mirror, which needs a height that is a power of two, and 20"]),
        (b"\0\0", (12, 12), []),
        (b"\1\1", (16, 4), []),
        (b"\1\1", (6, 6), []),
    ],
)
def test_a_new_size_that_cannot_wrap_is_stored_with_a_warning(wraps, size, warned):
    result, warnings = painted_with_warnings(blank("RGBA32", 6, 6, wraps=wraps), gradient(*size))
    assert np.array_equal(shown(result), gradient(*size))
    assert all(part in warning for part, warning in zip(warned, warnings, strict=True))


def test_a_short_palette_grows():
    data = blank("C4")
    data = data[:10] + pack(">H", 1) + data[12:-30]
    result = painted(data, dabbed(data, MAGENTA))
    assert (result[10:12], result[32:]) == (b"\0\2", b"\x10" + bytes(31) + b"\0\0\xfc\x1f")


def test_c14x2_uses_more_than_256_colours_when_it_overflows():
    colours = np.arange(129 * 128).reshape(129, 128)
    pixels = np.stack([colours >> 10, colours >> 5 & 31, colours & 31], axis=-1).astype(np.uint8)
    result = painted(blank("C14X2"), pixels << 3 | pixels >> 2)
    assert len(np.unique(shown(result).view("<u4"))) == 1 << 14


def test_facts():
    assert Bti(Blob.of(blank("C4", 16, 8, levels=3))).facts() == {
        "width": 16,
        "height": 8,
        "pixel_format": "C4 indexed RGB5A3",
        "colours": 16,
        "mipmaps": 2,
    }


@pytest.mark.parametrize(
    ("at", "new", "cause"),
    [
        (0, b"\7", "its pixel format, 7, is not known"),
        (3, b"\x40", "it is cut off at byte 96"),
        (9, b"\3", "its palette format, 3, is not known"),
        (11, b"\0", "it holds no palette"),
        (15, b"\x30", "its palette, at byte 48, overlaps"),
    ],
)
def test_a_picture_with_no_view_says_why(at, new, cause):
    data = blank("C4")
    with pytest.raises(Damaged, match=cause):
        Bti(Blob.of(data[:at] + new + data[at + 1 :]))


def test_a_palette_that_came_first_stays_first_and_the_pixels_stay_aligned():
    header = blank("C4")[:32]
    data = header[:10] + pack(">HI", 1, 32) + header[16:28] + pack(">I", 64) + bytes(64)
    result = painted(data, dabbed(data, MAGENTA))
    assert result == data[:11] + b"\2" + data[12:34] + b"\xfc\x1f" + bytes(28) + b"\x10" + bytes(31)


def test_cmpr_is_clear_below_half_alpha():
    pixels = np.full((8, 8, 4), 255, np.uint8)
    pixels[0, :2, 3] = 127, 128
    assert shown(painted(blank("CMPR"), pixels))[0, :2, 3].tolist() == [0, 255]


def test_colours_turn_grey_by_their_brightness():
    assert painted(blank("I8", 3, 1), 255 * np.eye(3, dtype=np.uint8)[None])[32:35] == bytes([76, 150, 29])
