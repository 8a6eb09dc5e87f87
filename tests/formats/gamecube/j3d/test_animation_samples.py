"""Animations against files that other programs wrote."""

import json

import numpy as np
import pytest

from tests.formats.gamecube.j3d.animating import Animated
from tests.media.animations import editor
from tests.support import SHARED, edited, read

ARM, MAYA_ARM = "../samples/wind-waker-assets/arm.bdl", "arm_maya.bdl"
BCKS = [(ARM, "arm_wave.bck"), (MAYA_ARM, "arm_stretch.bck")]
NAMES = ["root", "upper", "tip"]


def sample(name):
    return (SHARED / "wind-waker-samples" / name).read_bytes()


def expected(name):
    return json.loads(sample(f"{name}.expected.json"))


@pytest.mark.parametrize("name", ["arm.btk", "arm.brk", "arm.bpk", "arm.btp"])
def test_a_materials_animation_is_as_its_writer_meant(name):
    wanted = {
        key: value
        for key, value in expected(name).items()
        if not key.startswith(("writer", "keys_are", "at_frame"))
    }
    assert json.loads(read(sample(name), "file.json")) == wanted


@pytest.mark.parametrize(("model", "name"), BCKS)
def test_a_bck_is_as_its_writer_meant(model, name):
    shown, wanted = Animated(sample(model), sample(name)).json(), expected(name)
    for key in "loop", "shift", "frames", "joints", "sounds":
        assert shown[key] == wanted[key]
    assert {key: track for key, track in shown["keys"].items() if isinstance(track, list)} == wanted["keys"]


@pytest.mark.parametrize(
    "name", ["arm.btk", "arm.brk", "arm.bpk", "arm.btp", "arm_wave.bck", "arm_stretch.bck"]
)
def test_json_saves_back(name):
    data = sample(name)
    document = json.loads(read(data, "file.json"))
    assert edited(data, {"file.json": json.dumps(document).encode()}) == data
    document["frames"] += 1
    assert (
        json.loads(read(edited(data, {"file.json": json.dumps(document).encode()}), "file.json")) == document
    )


@pytest.mark.parametrize(("model", "name"), BCKS)
def test_joints_go_where_the_game_puts_them(model, name):
    worlds = editor.matrices(Animated(sample(model), sample(name)).glb(), NAMES)
    poses = {int(frame): pose for frame, pose in expected(name)["poses"].items() if frame.isdigit()}
    assert len(poses) > 1
    for frame, pose in poses.items():
        assert np.allclose(worlds[frame, :, :3], [joint["world"] for joint in pose], atol=5e-3)


def test_a_joint_that_does_not_compensate_is_stretched():
    worlds = editor.matrices(Animated(sample(ARM), sample("arm_stretch.bck")).glb(), NAMES)
    assert np.allclose(
        worlds[8, 2, :3], expected("arm_stretch.bck")["tip_world_at_8_on_plain_arm_bdl"], atol=1e-4
    )


@pytest.mark.parametrize(("model", "name"), BCKS)
def test_an_edit_of_a_joint_in_gimbal_lock_is_saved(model, name):
    animated = Animated(sample(model), sample(name))
    assert animated.save(editor.export(animated.glb(), 24)).bck == animated.bck
    wanted = editor.turn(animated.glb(), "tip", 0, 0.5)
    after = animated.save(wanted)
    assert after.changed_tracks(animated) == {"tip.rotation.x"}
    assert np.allclose(editor.matrices(after.glb(), NAMES), editor.matrices(wanted, NAMES), atol=0.01)
