"""A BTI's settings as a CSV, making a BTI of a PNG, and merging the two."""

from itertools import product
from struct import pack

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.formats import registry
from gdfs.formats.base import Context
from tests.formats.painting import MAGENTA, PICTURES, dabbed, painted, shown
from tests.formats.settings import with_cells
from tests.media.pictures.scenes import gradient
from tests.support import edited_with_warnings, opened, png_of, read

FORMATS = {"I4": 0, "I8": 1, "IA4": 2, "IA8": 3, "RGB565": 4, "RGB5A3": 5, "RGBA32": 6, "C4": 8, "C8": 9}
FORMATS |= {"CMPR": 14}
# Opaque white on clear black, which every format holds.
STRIPES = np.repeat(np.indices((8, 16))[1, ..., None] % 3 // 2 * 255, 4, axis=-1).astype(np.uint8)
HEADER = pack(">BBHHBB4xI4xBB2xB3xI", 4, 0, 8, 8, 1, 2, 0, 1, 0, 1, 32)
RED = HEADER + b"\xf8\0" * 64


def configured(data, png=None, **cells):
    views = {"file.csv": with_cells(read(data, "file.csv"), **cells)}
    return edited_with_warnings(data, views if png is None else {"file.png": png_of(png), **views})


def test_the_settings_of_literal_bytes():
    assert read(RED, "file.csv").decode().splitlines() == [
        "picture,pixel_format,palette_format,wrap_s,wrap_t,min_filter,mag_filter,mipmaps",
        "file.png,RGB565,,repeat,mirror,linear,nearest,0",
    ]


def test_wrapping_and_filters_change_only_their_bytes():
    data, warnings = configured(RED, wrap_s="Clamp", min_filter="linear mipmap nearest", mag_filter="LINEAR")
    assert (data, warnings) == (RED[:6] + b"\0" + RED[7:20] + b"\3\1" + RED[22:], [])


def test_a_palette_is_added_and_taken_away():
    data, _ = configured(RED, pixel_format="C4")
    header = pack(">BBHHBBBBHI4xBB2xB3xI", 8, 0, 8, 8, 1, 2, 1, 1, 1, 64, 1, 0, 1, 32)
    assert data == header + bytes(32) + b"\xf8\0"
    assert configured(data, palette_format="RGB5A3")[0] == data[:9] + b"\2" + data[10:-2] + b"\xfc\0"
    back = configured(data, pixel_format="RGB565")[0]
    assert back == RED


@pytest.mark.parametrize("levels", [1, 3])
def test_any_format_becomes_any_other(levels):
    files = {old: painted(cube.blank_bti(16, 8, old, levels), STRIPES) for old in FORMATS if old != "RGB565"}
    for old, new in product(files, repeat=2):
        data, warnings = configured(files[old], pixel_format=new)
        assert (data[0], data[24], warnings) == (FORMATS[new], levels, []), (old, new)
        assert np.array_equal(shown(data), STRIPES), (old, new)


def test_a_format_that_loses_colours_warns():
    data, (warning,) = configured(PICTURES["BTI, RGBA32"], pixel_format="C4")
    assert len(np.unique(shown(data).view("<u4"))) == 16
    assert "colours were lost" in warning


def test_a_larger_palette_keeps_the_indexes():
    data = PICTURES["BTI, C4"]
    assert read(configured(data, pixel_format="C8")[0], "file.png") == read(data, "file.png")


def test_an_edited_png_is_encoded_in_the_new_format():
    data, warnings = configured(PICTURES["BTI, CMPR"], gradient(32, 32), pixel_format="RGBA32")
    assert np.array_equal(shown(data), gradient(32, 32))
    assert (data[0], warnings) == (6, [])


def test_mipmaps_are_added_with_a_filter_that_uses_them_and_removed():
    data, warnings = configured(RED, mipmaps="2")
    assert (data[16], data[20], data[23], data[24], warnings) == (1, 5, 16, 3, [])
    assert data[32:] == b"\xf8\0" * (64 + 16 + 16)
    assert configured(data, mipmaps="0", min_filter="linear") == (RED, [])


def test_mipmaps_that_were_drawn_by_hand_are_kept():
    data = PICTURES["BTI, with mipmaps"]
    assert configured(data, mipmaps="4")[0][32 : len(data)] == data[32:]
    assert configured(data, mipmaps="1")[0][32:] == data[32:-64]


def test_mipmaps_and_repeating_need_sides_that_are_powers_of_two():
    odd, _ = configured(cube.blank_bti(20, 13, "I8"), wrap_s="clamp", wrap_t="clamp")
    data, warnings = configured(odd, mipmaps="2", wrap_t="repeat")
    assert (data[16], data[23]) == (0, 0)
    assert ["power" in warning for warning in warnings] == [True, True]
    data, _ = configured(odd, gradient(16, 16), mipmaps="2")
    assert (data[16], data[23], data[24]) == (1, 16, 3)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"pixel_format": "DXT5"}, "row 2, column pixel_format.*one of I4, I8"),
        ({"pixel_format": "C14X2"}, "use C8"),
        ({"wrap_s": "code 3"}, "one of clamp, repeat, mirror"),
        ({"mag_filter": "linear_mipmap_linear"}, "one of nearest, linear$"),
        ({"mipmaps": "4"}, "8x8.* at most 3 mipmaps"),
    ],
)
def test_settings_that_are_refused(cells, cause):
    with pytest.raises(PackError, match=cause):
        configured(RED, **cells)


def made(name, pixels):
    saved = Blob.of(png_of(pixels))
    return next(filter(None, (kind.from_view(name, saved, Context()) for kind in registry.formats())), None)


@pytest.mark.parametrize(
    ("colour", "name"),
    [
        ((17, 17, 17, 17), "I4"),
        ((17, 17, 17, 255), "IA4"),
        ((1, 1, 1, 255), "IA8"),
        (MAGENTA, "RGB565"),
        ((255, 0, 17, 109), "RGB5A3"),
        ((1, 2, 3, 255), "RGBA32"),
    ],
)
def test_a_png_makes_a_bti_in_the_smallest_format_that_loses_nothing(colour, name):
    pixels = np.full((5, 9, 4), colour, np.uint8)
    source, (data, warnings, _) = made("Logo.BTI.PNG", pixels)
    assert (source, list(warnings)) == ("Logo.BTI", [])
    assert data.read(0, 32) == pack(">BBHH14xBB2xB3xI", FORMATS[name], colour[3] < 255, 9, 5, 1, 1, 1, 32)
    assert np.array_equal(shown(data.read()), pixels)


@pytest.mark.parametrize(
    "name",
    [
        "a.tm2.png",
        "a.t32.png",
        "0001.bin.png",
        "a.bti.csv",
        "a.bnr.png",
        "a.bnr.csv",
        "a.afc.wav",
        "a.bmg.csv",
    ],
)
def test_a_view_that_makes_no_file_is_refused_rather_than_packed(name):
    with pytest.raises(PackError, match=f"add {name[:-4]} itself"):
        made(name, STRIPES)


def test_other_names_are_no_views():
    assert [made(name, STRIPES) for name in ("a.png", "a.b.png", "bti.png", "a.b.wav")] == [None] * 4


def merged(*versions):
    packed = opened(RED).identity.format.merge(list(map(Blob.of, versions)), Context())
    return packed and (packed.data.read(), packed.warnings)


def test_one_picture_combines_with_each_mods_settings():
    larger, clamped = painted(RED, gradient(16, 16)), configured(RED, wrap_s="clamp")[0]
    smooth, mirrored = configured(RED, mag_filter="linear")[0], configured(RED, wrap_s="mirror")[0]
    wanted = configured(larger, wrap_s="clamp", mag_filter="linear")
    assert merged(larger, clamped, smooth) == merged(smooth, clamped, larger) == wanted
    assert merged(clamped, mirrored) == (mirrored, ["wrap_s: two mods change it, and the later wins"])


def test_two_pictures_are_never_mixed():
    assert merged(*(painted(RED, dabbed(RED, MAGENTA, x, x)) for x in (0, 7))) is None
