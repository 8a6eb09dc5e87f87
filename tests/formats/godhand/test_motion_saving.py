"""Motions saved from a .glb."""

from struct import pack, unpack_from

import numpy as np
import pytest

from gdfs.core.errors import PackError
from gdfs.demo.figure import packers
from gdfs.demo.figure.packers import Track
from tests.formats.godhand.invented_motions import NAMES, figure, motion, refit, saved, tracks_of
from tests.formats.godhand.modelling import Glb
from tests.formats.specimens import models as specimens
from tests.media.animations import editor
from tests.support import edited, read

VIEW = "002.mot.glb"
FIGURE = figure(motion(1, 32), motion(2, 10))
FOREARM, THIGH, SHIN, FOOT = 7, 18, 19, 20


def changed_tracks(after, name="002.mot", before=FIGURE):
    old, new = tracks_of(before.files[name]), tracks_of(after.files[name])
    return {key for key in old | new if old.get(key) != new.get(key)}


def frames_of(subject):
    return unpack_from("<H", subject.files["002.mot"], 4)[0]


def worst_stray(after, wanted):
    return editor.strays(after.glb(VIEW), wanted, NAMES).max()


@pytest.mark.parametrize(("rate", "start"), [(24, 0), (24, 1 / 24), (25, 0), (30, 0), (30, 1 / 24), (60, 0)])
@pytest.mark.parametrize("frames", [1, 2, 32])
def test_an_untouched_export_changes_nothing(frames, rate, start):
    subject = figure(motion(1, frames) if frames > 1 else packers.mot(1, [packers.curve(7, 3, [1])]))
    after = saved(subject, VIEW, editor.export(subject.glb(VIEW), rate, start=start))
    assert (after.files, after.warnings) == (subject.files, [])


def test_an_export_that_drops_the_last_frame_changes_nothing():
    assert saved(FIGURE, VIEW, editor.export(FIGURE.glb(VIEW), 30, seconds=1)).files == FIGURE.files


@pytest.mark.parametrize("rate", [24, 30])
@pytest.mark.parametrize(
    ("axis", "angle", "channels"), [(0, 0.2, {3}), (2, 0.2, {3, 4, 5}), (0, 3.5e-4, {3})]
)
def test_a_turned_forearm_changes_only_its_own_tracks(rate, axis, angle, channels):
    wanted = editor.turn(FIGURE.glb(VIEW), "bone07", axis, angle)
    after = saved(FIGURE, VIEW, editor.export(editor.turn(FIGURE.glb(VIEW), "bone07", axis, angle), rate))
    assert changed_tracks(after) == {(FOREARM, channel) for channel in channels}
    assert worst_stray(after, wanted) < 0.004
    assert after.files["003.mot"] == FIGURE.files["003.mot"]


def test_a_mesh_and_a_motion_that_are_placed_by_hand_both_apply():
    data = specimens.figure_dat()
    model, moving = (Glb(read(data, f"001.md.d/{name}")) for name in ("model.glb", "002.mot.glb"))
    model.change(model.parts()[0], "POSITION", lambda rows: 2 * rows)
    mesh = {"001.md.d/model.glb": bytes(model)}
    action = {"001.md.d/002.mot.glb": bytes(editor.key(moving, "skeleton", "translation", [0], [(0, 0, 2)]))}
    both = edited(data, mesh | action)
    for name, alone in ("001.md", mesh), ("002.mot", action):
        assert read(both, name) == read(edited(data, alone), name) != read(data, name)


def test_a_bone_that_is_animated_anew_keeps_none_of_its_old_movement():
    glb = editor.key(FIGURE.glb(VIEW), "bone07", "rotation", [0], [editor.about(0, 0.5)])
    editor.key(glb, "skeleton", "translation", [0], [(0, 0, 2)])
    tracks = tracks_of(saved(FIGURE, VIEW, editor.export(glb, 24)).files["002.mot"])
    keys = [(FOREARM, 3), (FOREARM, 4), (FOREARM, 5), (255, 2)]
    assert [tracks[key][0] for key in keys] == [0] * 4
    assert np.allclose([unpack_from("<f", tracks[key][2])[0] for key in keys], [0.5, 0, 0, 2], atol=1e-4)


def test_a_bone_with_no_tracks_gains_them_in_the_games_order():
    glb = editor.key(FIGURE.glb(VIEW), "bone09", "scale", [0, 31 / 30], [(1, 1, 1), (1, 3, 1)])
    after = saved(FIGURE, VIEW, glb)
    data = after.files["002.mot"]
    assert changed_tracks(after) == {(9, 7)}
    assert list(tracks_of(data)) == sorted(tracks_of(data), key=lambda key: ((key[0] + 1) % 256, key[1]))
    assert data[8 + 12 * (data[6] - 1) :][:12] == b"\x7f\xff\xff\xff" + bytes(8)
    assert len(data) % 64 == 0
    scales = after.glb(VIEW).get(editor.samplers(after.glb(VIEW))["bone09", "scale"]["output"])
    assert np.allclose(scales[:, 1], np.linspace(1, 3, 32), atol=0.001)


def test_a_bent_knee_changes_the_thigh_and_the_foot():
    wanted = editor.turn(FIGURE.glb(VIEW), "bone19", 0, 0.3)
    after = saved(FIGURE, VIEW, wanted)
    assert {bone for bone, _ in changed_tracks(after)} == {THIGH, FOOT}
    assert {
        flags for (bone, _), (_, flags, _) in tracks_of(after.files["002.mot"]).items() if bone == THIGH
    } == {1}
    assert (after.warnings, worst_stray(after, wanted) < 0.01) == ([], True)


def test_a_knee_that_points_backwards_is_saved_on_its_own_hinge():
    tracks = [Track(THIGH, 3, 0, 1, pack("<f", 0), 2), packers.curve(FOOT, 1, [0.2, 0.3, 0.4])]
    subject = figure(packers.mot(3, tracks))
    wanted = editor.turn(editor.turn(subject.glb(VIEW), "bone19", 0, -0.3), "bone18", 1, 0.5)
    after = saved(subject, VIEW, wanted)
    assert (after.warnings, worst_stray(after, wanted) < 0.005) == ([], True)


def test_a_knee_that_the_game_cannot_follow_is_warned_of():
    glb = editor.change(FIGURE.glb(VIEW), "bone19", "rotation", lambda rows: rows * (-1, 1, 1, 1))
    (warning,) = saved(FIGURE, VIEW, glb).warnings
    assert warning.startswith("the game cannot follow a leg in 002.mot: that of bone18 is ")


@pytest.mark.parametrize("view", [VIEW, "animated.glb"])
def test_a_mesh_that_was_reshaped_is_warned_of(view):
    glb = FIGURE.glb(view)
    glb.add_object("floor", np.eye(3), [0, 1, 2])
    assert saved(FIGURE, view, glb).warnings == []
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows * (1.2, 1, 1))
    after = saved(FIGURE, view, glb)
    assert after.warnings == ["the new shape of 000_body is not saved; export a mesh over model.glb"]
    assert after.files == FIGURE.files


def test_many_such_knees_are_warned_of_once():
    glb = FIGURE.glb("animated.glb")
    for clip, knee in (0, "bone19"), (0, "bone23"), (1, "bone23"):
        editor.change(glb, knee, "rotation", lambda rows: rows * (-1, 1, 1, 1), clip)
    (warning,) = saved(FIGURE, "animated.glb", glb).warnings
    assert warning.startswith("the game cannot follow 3 legs in 002.mot, 003.mot: that of bone")


@pytest.mark.parametrize("rate", [24, 30])
def test_a_trimmed_motion_keeps_its_detail(rate):
    after = saved(FIGURE, VIEW, editor.export(FIGURE.glb(VIEW), rate, seconds=0.5))
    assert frames_of(after) == 16
    assert worst_stray(after, editor.export(FIGURE.glb(VIEW), 30, seconds=0.5)) < 0.015


def test_a_slowed_motion_is_longer():
    wanted = editor.export(FIGURE.glb(VIEW), 30, speed=0.5)
    after = saved(FIGURE, VIEW, wanted)
    assert frames_of(after) == 63
    assert np.percentile(editor.strays(after.glb(VIEW), wanted, NAMES), 99) < 0.005


def test_a_whole_refit_is_near_and_no_larger():
    errors, old, new, _ = zip(*(refit(seed, 14 + 16 * seed) for seed in range(6)), strict=True)
    assert np.percentile(np.concatenate(errors), 99) < 0.005
    assert sum(new) <= sum(old)


def test_a_somersault_stays_true_through_the_quarter_turns():
    times, angles = np.arange(32) / 30, np.linspace(0, 7, 32)
    spin = editor.product(editor.about(2, 0.05), editor.about(1, angles))
    wanted = editor.key(FIGURE.glb(VIEW), "bone06", "rotation", times, spin)
    assert worst_stray(saved(FIGURE, VIEW, wanted), wanted) < 0.008


def test_tracks_of_bones_that_the_model_lacks_are_kept_and_fix_the_length():
    subject = figure(packers.mot(3, [packers.curve(bone, 3, [0, 0.5, 0.7]) for bone in (7, 40)], loops=True))
    after = saved(subject, VIEW, editor.turn(subject.glb(VIEW), "bone07", 0, 1))
    assert changed_tracks(after, before=subject) == {(7, 3)}
    assert after.files["002.mot"][7] == 1
    with pytest.raises(PackError, match=r"002\.mot: it also moves bone 40"):
        saved(subject, VIEW, editor.export(subject.glb(VIEW), 30, speed=0.1))


def test_more_tracks_than_a_motion_holds_are_refused():
    glb = FIGURE.glb(VIEW)
    for name in NAMES:
        editor.key(glb, name, "scale", [0], [(1.1, 1.1, 1.1)])
        editor.key(glb, name, "translation", [0], [(1, 2, 3)])
        editor.key(glb, name, "rotation", [0], [(0.1, 0.2, 0.3, 0.9)])
    with pytest.raises(PackError, match="tracks, and a MOT holds 254"):
        saved(FIGURE, VIEW, glb)


@pytest.mark.parametrize("name", ["003", "003_skeleton", "003.001"])
def test_the_view_of_all_saves_each_action_that_changed(name):
    glb = editor.turn(FIGURE.glb("animated.glb"), "bone07", 0, 0.2, clip=1)
    glb.json["animations"][1]["name"] = name
    glb.json["animations"].append(glb.json["animations"][1] | {"name": "Action"})
    after = saved(FIGURE, "animated.glb", glb)
    assert after.files["002.mot"] == FIGURE.files["002.mot"]
    assert changed_tracks(after, "003.mot") == {(FOREARM, 3)}
    assert after.warnings == [
        "the action Action is named for no motion, and not saved; use a name such as 002"
    ]


def _rename_actions(*names):
    return lambda glb: [
        clip.update(name=name) for clip, name in zip(glb.json["animations"], names, strict=True)
    ]


def _move_under_the_head(glb):
    glb.node("bone06")["children"].remove(8)
    glb.node("bone04")["children"].append(8)


def _lie_down(glb):
    skin = glb.json["skins"][0]
    binds = glb.get(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
    skin["inverseBindMatrices"] = glb.put(binds[:, [0, 2, 1, 3]].reshape(-1, 16))


@pytest.mark.parametrize(
    ("view", "spoil", "cause"),
    [
        (VIEW, lambda glb: None, r"it has 2 actions \(002, 003\)"),
        ("animated.glb", lambda glb: glb.json.pop("animations"), "it has no action"),
        (
            "animated.glb",
            _rename_actions("a", "b"),
            "its action a is named for no motion; use a name such as 002",
        ),
        ("animated.glb", _rename_actions("002", "002.001"), "are both 002"),
        ("animated.glb", lambda glb: glb.node("bone07").update(name="elbow"), "it has no bone bone07"),
        ("animated.glb", lambda glb: glb.node("bone08").update(name="bone07"), "2 bones named bone07"),
        ("animated.glb", _move_under_the_head, "bone07 has another parent"),
        ("animated.glb", _lie_down, "its skeleton is not the model's"),
        (
            "animated.glb",
            lambda glb: editor.key(glb, "bone01", "scale", [0, 300], [[1] * 3] * 2),
            "9,001 frames",
        ),
        ("animated.glb", lambda glb: editor.key(glb, "bone01", "scale", [0], [[np.nan] * 3]), "not a number"),
        ("animated.glb", lambda glb: editor.key(glb, "bone01", "scale", [0], [[1e20] * 3]), "by more than"),
        (
            "animated.glb",
            lambda glb: editor.key(glb, "bone01", "scale", [1, 0], [[1] * 3] * 2),
            "do not increase",
        ),
    ],
)
def test_what_cannot_be_saved_is_refused(view, spoil, cause):
    glb = FIGURE.glb("animated.glb")
    spoil(glb)
    with pytest.raises(PackError, match=cause):
        saved(FIGURE, view, glb)
