"""Saving a PNG that is not in sRGB."""

import numpy as np
import pytest

from gdfs.demo import gamecube_packers as cube
from tests.formats.painting import PICTURES, indexed_png, painted, painted_with_warnings, shown
from tests.media.pictures.colour_spaces import (
    LINEAR,
    LINEAR_GREY,
    RED_FOR_GREEN,
    SRGB,
    gamma,
    light,
    png_with,
    profile,
)
from tests.support import png_of

BLANK = cube.blank_bti(8, 8, "RGBA32")
COLOURS = np.random.default_rng(1).integers(0, 256, (16, 16, 3), np.uint8)
GREYS = np.arange(256, dtype=np.uint8).reshape(16, 16, 1)
IN_LINEAR_LIGHT = pytest.mark.parametrize("chunk", [profile(LINEAR), gamma(1)], ids=["profile", "gamma"])


def error(saved, wanted):
    return np.abs(shown(painted(BLANK, saved))[..., :3].astype(int) - wanted).max()


@IN_LINEAR_LIGHT
@pytest.mark.parametrize("has_alpha", [False, True])
@pytest.mark.parametrize("wanted", [COLOURS, GREYS], ids=["colours", "greys"])
def test_16_bits_of_linear_light_become_srgb(chunk, has_alpha, wanted):
    samples = np.dstack([light(wanted, 16), *[np.full((16, 16), 0x8080)] * has_alpha]).astype(">u2")
    assert error(png_with(samples, chunk), wanted) <= 1
    assert (shown(painted(BLANK, png_with(samples, chunk)))[..., 3] == (128 if has_alpha else 255)).all()


@IN_LINEAR_LIGHT
def test_8_bits_of_linear_light_become_srgb(chunk):
    assert error(png_with(np.array([[[0, 55, 255]]], np.uint8), chunk), (0, 128, 255)) == 0


def test_a_profile_with_other_primaries_is_converted():
    assert error(png_with(COLOURS, profile(RED_FOR_GREEN)), COLOURS[..., [1, 0, 2]]) <= 1


def test_a_grey_profile_is_converted():
    assert error(png_with(light(GREYS, 16), profile(LINEAR_GREY)), GREYS) <= 1


@pytest.mark.parametrize(
    "chunks",
    [
        [profile(SRGB), gamma(1)],
        [(b"sRGB", b"\0"), gamma(1)],
        [gamma(1 / 2.2)],
        [gamma(0)],
        [profile(b"no profile")],
        [(b"iCCP", b"name\0\0not zlib")],
        [profile(LINEAR_GREY)],
        [profile(LINEAR.replace(b"RGB XYZ ", b"CMYKXYZ "))],
    ],
    ids=["profile", "chunk", "gamma", "no gamma", "damaged", "not packed", "grey", "CMYK"],
)
def test_srgb_and_a_profile_that_does_not_apply_leave_the_colours(chunks):
    assert error(png_with(COLOURS, *chunks), COLOURS) == 0


@IN_LINEAR_LIGHT
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("name", ["BTI, RGBA32", "BTI, CMPR", "BTI, C8", "TIM2, 4 bits"])
def test_a_picture_that_was_only_converted_or_given_a_profile_changes_nothing(name, bits, chunk):
    data, pixels = PICTURES[name], shown(PICTURES[name])
    colours = light(pixels[..., :3], bits)
    converted = np.dstack([colours, pixels[..., 3].astype(int) * (257 if bits == 16 else 1)])
    assert painted_with_warnings(data, png_with(converted.astype(colours.dtype), chunk)) == (data, [])
    assert painted_with_warnings(data, png_with(pixels, chunk)) == (data, [])


def test_only_what_was_painted_in_a_converted_picture_changes():
    data = painted(BLANK, COLOURS)
    saved = light(COLOURS, 8)
    saved[0, 0] = 55
    result = shown(painted(data, png_with(saved, profile(LINEAR))))[..., :3].reshape(-1, 3)
    assert result.tolist() == [[128] * 3, *COLOURS.reshape(-1, 3)[1:].tolist()]


def test_a_new_palette_in_another_profile_keeps_the_indexes():
    data = PICTURES["TIM2, 4 bits"]
    image = indexed_png(data)
    image.putpalette([level for index in range(16) for level in (255, 0, 0)])
    result = indexed_png(painted(data, png_of(image, icc_profile=RED_FOR_GREEN)))
    assert result.getpalette() == [0, 255, 0] * 16
    assert result.tobytes() == image.tobytes()
