"""Both games' animations through the real Blenders. Each is started once, and makes every export."""

import json
from typing import NamedTuple

import numpy as np
import pytest

from gdfs.core.blob import Blob
from tests.blender import BLENDERS, run_blender
from tests.formats.gamecube.j3d.animating import Animated, hero
from tests.formats.godhand import invented_motions as motions
from tests.formats.godhand.modelling import Subject
from tests.formats.specimens import animations as specimens
from tests.formats.specimens.animations import MAYA, PLAIN, SOFTIMAGE, arm
from tests.media.animations import editor
from tests.small_games import loose

pytestmark = pytest.mark.heavy

SCRIPT = """
import json
from mathutils import Quaternion

def animate(armature, frames, turns, is_new):
    '''Key these bones on a few frames of a new action, or turn them further on every frame of the old.'''
    scene = bpy.context.scene
    if is_new:
        armature.animation_data_clear()
        for action in list(bpy.data.actions):
            bpy.data.actions.remove(action)
    for name, angle in turns.items():
        bone, keys = armature.pose.bones[name], {}
        for frame in (0, frames // 3, frames) if is_new else range(frames + 1):
            scene.frame_set(frame)
            share = frame / frames if is_new else 1
            keys[frame] = bone.rotation_quaternion @ Quaternion((1, 0, 0), angle * share)
        for frame, bone.rotation_quaternion in keys.items():
            bone.keyframe_insert("rotation_quaternion", frame=frame)

def places(armature, frame):
    bpy.context.scene.frame_set(frame)
    heads = {bone.name: armature.matrix_world @ bone.head for bone in armature.pose.bones}
    return {name: (x, z, -y) for name, (x, y, z) in heads.items()}

for source, result, rate, edit in json.load(open(arguments[0])):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = rate
    bpy.ops.import_scene.gltf(filepath=source)
    if edit:
        (armature,) = (thing for thing in bpy.data.objects if thing.type == "ARMATURE")
        animate(armature, *edit)
        json.dump([places(armature, frame) for frame in range(edit[0] + 1)], open(result + ".json", "w"))
    save(result)
"""
FIGURE = motions.figure(motions.motion(1, 31), motions.motion(2, 14), motions.motion(3, 2))
RATES = [24, 30]


class Case(NamedTuple):
    view: object
    edit: tuple = ()  # the last frame at 30 a second, angles by bone, and whether the action is new


def of_arm(animation, *model):
    return Animated(arm(*model), animation).view.view


CASES = {
    "motion": Case(FIGURE.views["002.mot.glb"]),
    "short motion": Case(FIGURE.views["003.mot.glb"]),
    "two frames": Case(FIGURE.views["004.mot.glb"]),
    "long motion": Case(motions.figure(motions.motion(4, 330)).views["002.mot.glb"]),
    "every motion": Case(FIGURE.views["animated.glb"]),
    "demo": Case(Subject(loose("em01.dat")).views["animated.glb"]),
    "wave": Case(of_arm(specimens.wave(23))),
    "plain stretch": Case(of_arm(specimens.stretch(), PLAIN)),
    "Maya stretch": Case(of_arm(specimens.stretch(), MAYA)),
    "Softimage stretch": Case(of_arm(specimens.stretch(), SOFTIMAGE)),
    "scaled at rest": Case(of_arm(specimens.stretch(), MAYA, (2, 1, 0.5))),
    "vanishing": Case(of_arm(specimens.vanishing())),
    "42 joints": Case(hero(1, 21).view.view),
}
UNTOUCHED = list(CASES)
EDITED = {
    "turned motion": Case(FIGURE.views["002.mot.glb"], (30, {"bone07": 0.5}, False)),
    "new motion": Case(FIGURE.views["002.mot.glb"], (45, {"bone01": 0.5, "bone06": 2, "bone18": -0.7}, True)),
    "turned stretch": Case(of_arm(specimens.stretch()), (20, {"upper": 0.5}, False)),
    "new BCK": Case(of_arm(specimens.wave()), (45, {"root": 1, "lower": 2}, True)),
}
CASES |= EDITED


@pytest.fixture(scope="module", params=BLENDERS)
def exports(request, tmp_path_factory):
    folder, jobs = tmp_path_factory.mktemp("exports"), []
    for name, (view, edit) in CASES.items():
        (source := folder / f"{name}.glb").write_bytes(view.render().read())
        for rate in RATES:
            timed = edit and (edit[0] * rate // 30, *edit[1:])
            jobs.append([str(source), str(folder / f"{name} {rate}.glb"), rate, timed])
    (folder / "jobs.json").write_text(json.dumps(jobs))
    run_blender(request.param, SCRIPT, folder / "jobs.json")
    return folder


def saved(exports, name, rate):
    return CASES[name].view.apply(Blob.of((exports / f"{name} {rate}.glb").read_bytes()))


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("name", UNTOUCHED)
def test_an_untouched_trip_changes_no_byte(exports, name, rate):
    packed = saved(exports, name, rate)
    assert (list(packed.others), list(packed.warnings)) == ([], [])


def farthest(glb, exports, name, rate, names):
    """How far any bone is from where Blender had it, on the frames that the two rates share."""
    frames = json.loads((exports / f"{name} {rate}.glb.json").read_text())
    wanted = np.array([[frame[bone] for bone in names] for frame in frames])[:: rate // 6]
    return np.linalg.norm(editor.matrices(glb, names)[::5, :, :3, 3] - wanted, axis=-1).max()


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize(("name", "frames"), [("turned motion", 31), ("new motion", 46)])
def test_a_motion_plays_as_it_did_in_blender(exports, name, frames, rate):
    packed = saved(exports, name, rate)
    data = packed.others["002.mot"].read()
    glb = motions.figure(data).glb("002.mot.glb")
    assert (editor.frame_count(glb), list(packed.warnings)) == (frames, [])
    assert farthest(glb, exports, name, rate, motions.NAMES) < 0.005
    if name == "turned motion":
        old, new = motions.tracks_of(FIGURE.files["002.mot"]), motions.tracks_of(data)
        assert {bone for bone, channel in new if new[bone, channel] != old.get((bone, channel))} == {7}


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize(("name", "frames"), [("turned stretch", 20), ("new BCK", 45)])
def test_a_bck_plays_as_it_did_in_blender(exports, name, frames, rate):
    packed = saved(exports, name, rate)
    after = Animated(arm(), packed.others["a.bck"].read())
    assert (after.json()["frames"], list(packed.warnings)) == (frames, [])
    assert farthest(after.glb(), exports, name, rate, ["root", "upper", "lower", "hand"]) < 0.3
    if name == "turned stretch":
        changed = after.changed_tracks(Animated(arm(), specimens.stretch()))
        assert {track.rpartition(".")[0] for track in changed} == {"upper.rotation"}
