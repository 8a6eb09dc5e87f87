"""Motions against files that other programs wrote."""

import json

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.formats.godhand.motion import Motion
from gdfs.formats.godhand.motions.curves import sample
from tests.formats.godhand.invented_motions import saved, tracks_of
from tests.formats.godhand.modelling import Subject
from tests.support import SHARED


def sample_file(name):
    return (SHARED / "samples/god-hand-assets" / name).read_bytes()


def expected(name):
    return json.loads(sample_file(f"{name}.expected.json"))


@pytest.fixture
def figure():
    return Subject(sample_file("figure.dat"))


@pytest.fixture
def stepping():
    return Subject({name: sample_file(name) for name in ("figure.md", "step.mot")})


@pytest.mark.parametrize("name", ["methods.mot", "crouch_ik.mot"])
def test_every_kind_of_curve_is_read(name):
    values = sample(Motion(Blob.of(sample_file(name))).tracks(7))
    assert np.allclose(values, [track["values"] for track in expected(name)["tracks"]], atol=1e-5)


@pytest.mark.parametrize(("clip", "name"), [("002", "methods.mot"), ("004", "crouch_ik.mot")])
def test_bones_go_where_a_motion_puts_them(figure, clip, name):
    glb, wanted = figure.glb("animated.glb"), expected(name)
    for frame in range(wanted["frames"]):
        world = glb.world(clip, frame)
        assert np.allclose(world["skeleton"], wanted["object_matrix_by_frame"][frame], atol=1e-5)
        bones = [(np.linalg.inv(world["skeleton"]) @ world[f"bone{n:02}"])[:3, 3] for n in range(7)]
        assert np.allclose(bones, wanted["bone_model_position_by_frame"][frame], atol=1e-5)


@pytest.mark.parametrize("view", ["step.mot.glb", "animated.glb"])
def test_an_untouched_export_at_24_frames_a_second_changes_nothing(stepping, view):
    packed = stepping.views[view].apply(Blob.of(sample_file("step_untouched_24.glb")))
    assert (dict(packed.others), list(packed.warnings)) == ({}, [])


def test_a_knee_that_was_bent_in_blender_is_saved(stepping):
    after, wanted = (
        saved(stepping, "step.mot.glb", sample_file("step_bent_30.glb")),
        expected("step_bent_30.glb"),
    )
    old, new = (tracks_of(one.files["step.mot"]) for one in (stepping, after))
    assert {bone for bone, channel in new if new[bone, channel] != old.get((bone, channel))} == {1, 3}
    assert after.warnings == []
    glb = after.glb("step.mot.glb")
    for frame, bones in wanted["world"].items():
        world = glb.world("step", int(frame))
        assert (
            max(np.linalg.norm(world[name][:3, 3] - at) for name, at in bones.items()) < wanted["tolerance"]
        )
