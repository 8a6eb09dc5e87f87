"""Motions, as they are shown."""

from struct import pack

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.demo.figure import fighter, packers
from gdfs.demo.figure.packers import Piece, Track
from gdfs.formats.godhand.motion import Motion
from gdfs.formats.godhand.motions import posing
from gdfs.formats.godhand.motions.curves import sample
from tests.formats.godhand.modelling import Subject, entries_of
from tests.formats.specimens import models as specimens
from tests.media.gltf_validator import validate
from tests.small_games import loose

FIGURE = entries_of(specimens.figure_dat())


def test_keys_laid_out_by_hand_are_read():
    one, quarter, zero = 47 << 9, 45 << 9, 0
    keys = pack("<6H", one | 0x8000, quarter, zero, zero, zero, one) + bytes([0, 0, 0, 2, 2, 12, 0, 0])
    motion = Motion(Blob.of(packers.mot(4, [Track(0, 0, 1, 2, keys)])))
    assert np.allclose(sample(motion.tracks(1)), [[-1, 0.75, 2, 2]])


def test_the_demos_planted_foot_stays_where_it_is():
    glb = Subject(loose("em01.dat")).glb("animated.glb")
    assert [clip["name"] for clip in glb.json["animations"]] == ["002", "003"]
    thigh, shin, foot, toe = (f"bone{fighter.LEGS[1] + n:02}" for n in range(4))
    for frame in range(16):
        world = {name: matrix[:3, 3] for name, matrix in glb.world("002", frame).items()}
        assert np.allclose(world[toe], (fighter.STANCE, 0, 0.36), atol=0.012)
        assert world[shin][2] > (world[thigh][2] + world[foot][2]) / 2 - 1e-4  # the knee bends forwards


def test_a_crooked_leg_under_a_turned_parent_reaches_its_goal():
    bones = [
        ((0, 1, 0), -1),
        ((0.1, -0.1, 0), 0),
        ((0.05, -0.4, 0.03), 1),
        ((0, -0.4, -0.06), 2),
        ((0, -0.1, 0.1), 3),
    ]
    values = {(0, 3): 0.3, (0, 4): 1, (1, 4): 0.2, (3, 0): 0.2, (3, 1): 0.3, (3, 2): 0.1, (3, 3): 0.5}
    motion = packers.mot(2, [packers.curve(*key, [value], key[0] == 1) for key, value in values.items()])
    world = (
        Subject({"a.md": packers.md(bones, [Piece("a", [])]), "b.mot": motion}).glb("animated.glb").world("b")
    )
    assert np.allclose(world["bone04"][:3, 3], (0.2, 0.3, 0.1), atol=1e-5)
    assert np.allclose(world["bone03"][:3, 1], (0, np.cos(0.5), np.sin(0.5)), atol=1e-5)


def test_every_clip_sets_every_channel_and_lasts_its_time():
    pose = packers.mot(31, [packers.curve(4, 3, [1]), packers.curve(40, 3, [1])])
    damaged = packers.mot(9, [Track(0, 0, 1, 500, b"few")])
    glb = Subject(FIGURE | {"003.bin": pose, "004.mot": damaged}).glb("animated.glb")
    step, still = glb.json["animations"]
    assert [one["target"] for one in step["channels"]] == [one["target"] for one in still["channels"]]
    assert max(glb.get(sampler["input"]).max() for sampler in still["samplers"]) == 1
    assert np.allclose(glb.world("003")["bone03"][:3, 3], (0.1, 0.1, 0))


def test_each_sound_motion_has_a_view_with_it_alone():
    subject = Subject(
        FIGURE | {"003.mot": packers.mot(9, [Track(0, 0, 1, 500, b"few")]), "004.mot": specimens.step()}
    )
    assert list(subject.views) == ["model.glb", "animated.glb", "002.mot.glb", "004.mot.glb"]
    one = subject.glb("004.mot.glb")
    assert [clip["name"] for clip in one.json["animations"]] == ["004"]
    assert np.allclose(one.world("004", 2)["bone04"][:3, 3], (0.1, 0.1, 0.4), atol=0.003)


@pytest.mark.heavy
@pytest.mark.parametrize("view", ["002.mot.glb", "animated.glb"])
def test_the_views_are_valid_gltf(view):
    assert validate(Subject(loose("em01.dat")).read(view))["info"]["animationCount"]


def test_listing_and_sizing_bake_nothing(monkeypatch):
    monkeypatch.setattr(posing, "Performance", None)
    blobs = [view.render() for view in Subject(FIGURE).views.values()]
    assert all(blob.size for blob in blobs)


@pytest.mark.parametrize(("hinge", "side"), [(1, 1), (2, -1)])
def test_a_knee_points_to_the_side_that_its_hinge_names(hinge, side):
    tracks = [Track(1, 3, 0, 1, pack("<f", 0), hinge), packers.curve(3, 1, [0.2])]
    glb = Subject(FIGURE | {"002.mot": packers.mot(2, tracks)}).glb("002.mot.glb")
    assert np.allclose(glb.world("002")["bone02"][:3, 3], (0.1, 0.6, side * 0.07**0.5), atol=1e-5)


def test_a_motion_whose_hinge_is_not_understood_is_only_for_reading():
    tracks = [Track(1, 3, 0, 1, pack("<f", 0), 3), packers.curve(3, 1, [0.2])]
    assert Subject(FIGURE | {"002.mot": packers.mot(2, tracks)}).views["002.mot.glb"].apply is None
