"""Euler angles, Hermite curves, and glTF's ways of joining keys."""

import numpy as np
import pytest

from gdfs.media.animations.euler import euler_angles, unsteady_frames
from gdfs.media.animations.hermite import evaluate, fit
from gdfs.media.animations.reading import Sampler
from gdfs.media.models.space import euler_quaternion
from tests.media.animations.editor import about


def played(keys, frames):
    return evaluate(np.stack(keys, 1), np.array([len(keys.frames)]), frames, slopes_per_frame=True)[0]


def fitted(samples, tolerance, pinned=(), **options):
    return fit(samples, samples, tolerance, np.isin(np.arange(len(samples)), pinned), **options)


def test_curves_hold_their_ends_and_may_have_equal_or_fractional_times():
    keys = np.array([[1, 0, 0, 1], [3, 2, 1, 0], [3, 9, 0, 0], [-0.5, 0, 0, 2], [1e30, 2e30, 2, 0]])
    values = evaluate(keys, np.array([3, 2]), 5, slopes_per_frame=True)
    assert np.allclose(values, [[0, 0, 1, 9, 9], [1, 3, 5, 7, 9]])


def test_a_cubic_needs_two_keys_and_a_corner_three():
    frames = np.arange(100.0)
    assert fitted((frames / 50 - 1) ** 3, 1e-9).frames.tolist() == [0, 99]
    assert fitted(np.abs(frames - 40), 1e-9).frames.tolist() == [0, 40, 99]


def test_no_segment_is_longer_than_a_byte_or_crosses_a_pinned_frame():
    assert fitted(np.arange(600.0), 0.1, pinned=[0, 300, 301]).frames.tolist() == [0, 255, 300, 301, 556, 599]


@pytest.mark.parametrize("step", [0, 0.01])
@pytest.mark.parametrize("seed", range(10))
def test_a_fit_keeps_within_its_tolerance(seed, step):
    random = np.random.default_rng(seed)
    samples = random.normal(0, 0.01, random.integers(2, 400)).cumsum().cumsum()
    keys = fitted(samples, 0.01, slope_step=step)
    assert np.abs(played(keys, len(samples)) - samples).max() <= 0.01 + 1e-9
    assert len(keys.frames) <= 2 + len(samples) / 3


def test_a_fit_does_not_swing_wide_between_frames():
    samples = 60.0 * (np.arange(25) == 12)
    keys = fitted(samples, 0.2)
    slowed = keys._replace(
        frames=2 * keys.frames, slopes_in=keys.slopes_in / 2, slopes_out=keys.slopes_out / 2
    )
    halves = played(slowed, 49)
    assert np.allclose(halves[::2], samples, atol=0.2)
    assert np.abs(np.delete(halves, [23, 24, 25])).max() < 10.2 and halves.max() < 60.2


def test_angles_run_on_past_half_and_quarter_turns():
    angles = np.linspace([[7, -1, 0], [0.3, 0, -2]], [[-9, 1, 5], [0.3, 8, -2]], 200, axis=1)
    assert np.allclose(euler_angles(euler_quaternion(angles), angles[:, 0]), angles)


def test_at_a_quarter_turn_z_stays_and_x_moves():
    angles = np.linspace([[0, np.pi / 2, 1]], [[4, np.pi / 2, 1]], 20, axis=1)
    assert np.allclose(euler_angles(euler_quaternion(angles), angles[:, 0]), angles, atol=1e-6)


def test_frames_are_unsteady_where_x_and_z_race_near_a_quarter_turn():
    angles = np.array([[0, 0, 0], [1, 0.1, 1], [1, 1.5, 1], [2, 1.5, 2], [3, 1.5, 2]])
    assert unsteady_frames(angles).tolist() == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("kind", "values", "wanted"),
    [
        ("STEP", [1, 5], [1, 1, 5, 5]),
        ("LINEAR", [1, 5], [1, 3, 5, 5]),
        ("CUBICSPLINE", [9, 1, 4, 0, 5, 9], [1, 4, 5, 5]),
    ],
)
def test_keys_are_joined_as_gltf_says(kind, values, wanted):
    sampler = Sampler(np.array([1.0, 3]), np.array(values, float)[:, None], kind)
    assert np.allclose(sampler.at(np.array([0.0, 2, 3, 4]))[:, 0], wanted)


def test_rotations_take_the_shorter_arc_at_an_even_pace():
    sampler = Sampler(np.array([0.0, 1]), np.array([about(1, 0), -about(1, 3)]), "LINEAR")
    (found,) = sampler.at(np.array([0.25]))
    assert np.allclose(found / np.linalg.norm(found), about(1, 0.75))
