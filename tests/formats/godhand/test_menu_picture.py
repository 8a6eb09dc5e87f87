"""T32 pictures."""

import numpy as np
import pytest

from gdfs.core.errors import PackError
from tests.formats.painting import dabbed, indexed_png, painted, painted_with_warnings, shown
from tests.formats.specimens.textures import t32, tim
from tests.media.pictures.scenes import gradient, photo
from tests.support import opened

REDS = b"".join(bytes([n, 0, 0, 64 if n == 16 else 128]) for n in range(256))
BLANK = t32(bytes(2 * 8192), REDS)
SPOT = 8192 + (1 * 64 + 5) * 4 + 1 + 2  # pixel (9, 3) of the second tile
SPOTTED = t32(bytes(SPOT) + b"\x08" + bytes(2 * 8192 - SPOT - 1), REDS)


def test_tiles_are_shown_in_a_column():
    pixels = shown(SPOTTED)
    assert pixels.shape == (128, 128, 4)
    assert np.argwhere(pixels[..., 0]).tolist() == [[64 + 3, 9]]
    assert pixels[64 + 3, 9].tolist() == [16, 0, 0, 127]


def test_each_tile_is_swizzled_by_itself():
    tiles = [np.random.default_rng(seed).bytes(8192) for seed in range(3)]
    alone = [shown(tim(8, 128, 64, tile, REDS, storage=6)) for tile in tiles]
    assert np.array_equal(shown(t32(b"".join(tiles), REDS)), np.concatenate(alone))


def test_saving_changes_only_pixels_and_palette():
    assert painted(BLANK, dabbed(BLANK, (16, 0, 0, 127), x=9, y=67)) == SPOTTED
    image = indexed_png(SPOTTED)
    image.putpalette([0] * 24 + [1, 2, 3])
    recoloured = bytes([0, 0, 0, 128]) * 8 + REDS[32:64] + bytes([1, 2, 3, 64]) + REDS[68:]
    assert painted(SPOTTED, image) == SPOTTED.replace(REDS, recoloured)


def test_a_new_picture_is_quantised():
    result, (warning,) = painted_with_warnings(BLANK, photo())
    assert np.abs(shown(result).astype(int) - photo()).mean() < 3
    assert "256 colours at most" in warning


def test_the_size_is_fixed():
    with pytest.raises(PackError, match="must stay 128x128"):
        painted(BLANK, gradient(256, 64))


@pytest.mark.parametrize(
    "data",
    [
        BLANK[:-33],
        BLANK.replace(b"\x40\x80\0", b"\x41\x80\0"),
        t32(bytes(8192 + 16), REDS),
        t32(b"", REDS) + bytes(8192),
    ],
    ids=["cut off", "another command", "part of a tile", "no tile"],
)
def test_a_near_miss_is_an_ordinary_file(data):
    assert (opened(data).identity.format, opened(data).identity.problem) == (None, None)


def test_the_limit_is_in_tiles():
    assert opened(t32(bytes(512 * 8192), REDS)).identity.format.facts()["height"] == 32768
    assert "513 tiles; the limit is 512" in str(opened(t32(bytes(513 * 8192), REDS)).identity.problem)
