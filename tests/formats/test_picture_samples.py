"""Pictures that other tools wrote, and those from their bug reports."""

import csv
import io
import json

import numpy as np
import pytest

from tests.formats.painting import (
    MAGENTA,
    dabbed,
    indexed_png,
    painted,
    painted_with_warnings,
    shown,
)
from tests.support import SHARED, edited, pixels_of, read

SAMPLES = SHARED / "samples"


def fault(name):
    return (SAMPLES / "faults" / name).read_bytes()


@pytest.mark.parametrize(
    "expected", sorted(SAMPLES.glob("textures/*.expected.png")), ids=lambda path: path.name
)
def test_another_tools_png_matches_and_changes_nothing(expected):
    data = expected.with_name(expected.name.removesuffix(".expected.png")).read_bytes()
    difference = np.abs(shown(data).astype(int) - pixels_of(expected.read_bytes())).max()
    assert difference <= (11 if "cmpr" in expected.name else 0)  # gclib mixes in thirds
    assert painted_with_warnings(data, expected.read_bytes()) == (data, [])


def test_one_new_colour_in_a_full_palette():
    data = fault("full_palette.tm2")
    pixels = dabbed(data, MAGENTA, x=15, y=15)
    result, (warning,) = painted_with_warnings(data, pixels)
    after = shown(result)
    assert len(np.unique(after.view("<u4"))) == 16
    assert tuple(after[15, 15]) == MAGENTA
    assert 0 < (after != pixels).any(axis=-1).sum() <= 32
    assert np.array_equal(after[..., 3], pixels[..., 3])
    assert f"{(after != pixels).any(axis=-1).sum()} pixels changed" in warning


def test_the_first_of_two_palettes_is_changed():
    data = fault("two_palettes.tm2")
    image = indexed_png(data)
    image.putpalette([channel for n in range(16) for channel in (0, 0, 255 - 16 * n)])
    palette = b"".join(bytes([0, 0, 255 - 16 * n, 128]) for n in range(16))
    assert painted(data, image) == data[:192] + palette + data[256:]


def test_a_palette_of_no_size():
    assert shown(fault("unsized.tm2"))[0, 1].tolist() == [16, 0, 0, 255]


def test_the_mipmap_of_stripes():
    data = fault("stripes.bti")
    assert painted(data, dabbed(data, (9, 9, 9, 9)))[-1] in (127, 128)


def test_a_png_that_gimp_saved_in_linear_light():
    data, saved = fault("colours.bti"), fault("colours_linear.png")
    mean = shown(painted(data, saved))[..., :3].mean(axis=(0, 1))
    assert np.abs(mean - (90, 112, 93)).max() <= 2


@pytest.mark.parametrize("name", ["i4", "i8", "ia4", "ia8", "rgb565", "rgb5a3", "rgba32"])
def test_a_change_of_format_gives_the_pixels_that_gclib_stores(name):
    theirs = (SAMPLES / "textures" / f"{name}.bti").read_bytes()
    widened = edited(theirs, {"file.csv": read(theirs, "file.csv").replace(name.upper().encode(), b"RGBA32")})
    assert widened[0] == 6 and np.array_equal(shown(widened), shown(theirs))
    back = edited(widened, {"file.csv": read(theirs, "file.csv")})
    assert (back[:32], len(back)) == (theirs[:32], len(theirs))
    assert np.array_equal(shown(back), shown(theirs))


def test_a_banner():
    path = SHARED / "wind-waker-samples" / "opening.bnr"
    data, expected = path.read_bytes(), json.loads(path.with_suffix(".bnr.expected.json").read_text("utf-8"))
    pixels = shown(data)
    assert (pixels[:, :48] == (255, 0, 0, 255)).all() and (pixels[:16, 48:] == (0, 0, 255, 255)).all()
    assert not pixels[16:, 48:, 3].any()
    rows = list(csv.DictReader(io.StringIO(read(data, "file.csv").decode("utf-8-sig"))))
    assert [row.pop("language") for row in rows][:2] == ["English", "German"]
    assert [{key: text.removeprefix("'") for key, text in row.items()} for row in rows] == expected["texts"]
