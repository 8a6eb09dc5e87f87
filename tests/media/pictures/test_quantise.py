"""Choosing a palette."""

from itertools import combinations

import numpy as np
import pytest

from gdfs.media.pictures.quantise import quantise
from gdfs.media.pictures.raster import as_numbers, as_pixels, bit_fields
from tests.media.pictures.scenes import SCENES, photo
from tests.support import pixels_of, png_of, run

COARSE = bit_fields([(8, 4), (4, 4), (0, 4), (12, 3)])


def quantised(pixels, capacity, snap=np.asarray, old=()):
    colours, inverse, counts = np.unique(as_numbers(pixels).ravel(), return_inverse=True, return_counts=True)
    chosen = quantise(colours, counts, capacity, snap, np.isin(colours, old))
    return as_pixels(chosen[inverse]).reshape(pixels.shape)


def count(pixels):
    return len(np.unique(as_numbers(pixels)))


def error(pixels, wanted):
    """The mean squared error, as seen over black and over white."""

    def seen(picture):
        alpha = picture[..., 3:] / 255
        return np.stack([picture[..., :3] * alpha + ground * (1 - alpha) for ground in (0, 255)])

    return ((seen(pixels) - seen(wanted)) ** 2).mean()


@pytest.mark.parametrize("seed", range(60))
def test_every_entry_is_used_and_opaque_and_clear_stay_so(seed):
    random = np.random.default_rng(seed)
    snap = COARSE.snap if seed % 2 else np.asarray
    colours = random.integers(0, random.choice([40, 256]), (random.choice([24, 90, 900]), 4), np.uint8)
    colours[:, 3] = random.choice([0, 1, 128, 254, 255], len(colours), p=random.dirichlet([0.4] * 5))
    pixels = snap(colours.repeat(random.geometric(0.05, len(colours)), axis=0))
    capacity = min(random.choice([2, 16, 256]), count(pixels) - 1)
    result = quantised(pixels, capacity, snap, old=as_numbers(pixels)[: seed % 3 * 200])
    assert count(result) == capacity
    assert np.array_equal(snap(result), result)
    for alpha in 0, 255:
        assert (result[pixels[:, 3] == alpha, 3] == alpha).all()


def test_a_palette_of_one_colour_takes_anything():
    assert count(quantised(SCENES["soft_alpha"](16), 1)) == 1


def test_one_clear_pixel_stays_clear_among_many_others():
    pixels = photo(256)
    pixels[0, 0] = 0
    assert np.argwhere(quantised(pixels, 4)[..., 3] != 255).tolist() == [[0, 0]]


def test_colours_that_cannot_be_seen_merge_first():
    pixels = np.array([[255, 0, 0, 0], [0, 255, 0, 0], [9, 9, 9, 255], [12, 9, 9, 255]], np.uint8)
    assert np.array_equal(quantised(pixels, 3)[2:], pixels[2:])


@pytest.mark.parametrize("seed", range(10))
def test_one_colour_too_many_costs_the_cheapest_merge(seed):
    random = np.random.default_rng(seed)
    colours, counts = random.integers(0, 256, (17, 4), np.uint8), random.integers(1, 500, 17)
    colours[:, 3] = 255

    def cost(pair):
        return ((colours[pair[0]].astype(int) - colours[pair[1]]) ** 2).sum() / (1 / counts[list(pair)]).sum()

    pixels = colours.repeat(counts, axis=0)
    changed = (quantised(pixels, 16) != pixels).any(axis=1)
    assert set(np.arange(17).repeat(counts)[changed]) <= set(min(combinations(range(17), 2), key=cost))


def test_old_colours_stay_exact_where_that_costs_little():
    pixels = quantised(photo(), 256)
    old = np.unique(as_numbers(pixels))
    pixels[:24, :24] = photo(24, seed=9)
    free, tied = quantised(pixels, 256), quantised(pixels, 256, old=old)
    assert (tied != pixels).any(axis=-1).sum() < 0.8 * (free != pixels).any(axis=-1).sum()
    assert error(tied, pixels) < 1.05 * error(free, pixels)


@pytest.mark.heavy
@pytest.mark.parametrize("capacity", [16, 256])
@pytest.mark.parametrize("scene", SCENES)
def test_the_error_is_near_pngquants(scene, capacity, tmp_path):
    pixels = SCENES[scene]()
    (tmp_path / "in.png").write_bytes(png_of(pixels))
    run("pngquant", "--nofs", "--output", tmp_path / "out.png", str(capacity), tmp_path / "in.png")
    ours, theirs = quantised(pixels, capacity), pixels_of((tmp_path / "out.png").read_bytes())
    ratio = error(ours, pixels) / error(theirs, pixels)
    print(f"{scene}, {capacity} colours: {ratio:.2f}")
    assert ratio < 1.2
