"""A model with a BCK, shown as a .glb and saved from one."""

from struct import unpack_from

import numpy as np
import pytest

import gdfs
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.demo.j3d_animations import bck
from gdfs.formats.gamecube.j3d.animations.reading import Stored
from tests.formats.gamecube.j3d.animating import Animated, hero, played_arm, refit
from tests.formats.godhand.modelling import Glb
from tests.formats.specimens.animations import MAYA, PLAIN, SOFTIMAGE, archive, arm, stretch, vanishing, wave
from tests.media.animations import editor
from tests.media.gltf_validator import validate
from tests.support import contents, edited_with_warnings, files_in, node_at, read, write_files

NAMES = ["root", "upper", "lower", "hand"]
RULES = [PLAIN, SOFTIMAGE, MAYA]
WAVING = Animated(arm(), wave(sounds=[(7, 4), (8, 15), (9, 18)]))


def plays_as(animated, glb, scaling=MAYA):
    played, wanted = played_arm(animated.json(), scaling), editor.matrices(glb, NAMES)
    misses = np.abs(played - wanted)
    return played.shape == wanted.shape and misses[..., :3].max() < 0.02 and misses[..., 3].max() < 0.3


def sounds_of(data):
    return data[unpack_from(">I", data, 0x1C)[0] :]


@pytest.mark.parametrize("scaling", RULES)
@pytest.mark.parametrize("rest_scale", [(1, 1, 1), (2, 1, 0.5)])
def test_joints_go_where_the_game_puts_them(scaling, rest_scale):
    animated = Animated(arm(scaling, rest_scale), stretch())
    assert np.allclose(
        editor.matrices(animated.glb(), NAMES), played_arm(animated.json(), scaling), atol=2e-3
    )


def test_vertices_follow_their_own_joints_among_the_helpers():
    glb = Animated(arm(MAYA, (2, 1, 0.5)), stretch()).glb()
    (part,), (skin,) = glb.parts(), glb.json["skins"]
    binds = glb.get(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
    joints, names = (
        glb.corners(part, "JOINTS_0")[:, 0, 0],
        [glb.json["nodes"][n]["name"] for n in skin["joints"]],
    )
    assert names == ["root", "upper", "lower_unscale", "lower", "hand"]
    assert [names[joint] for joint in joints] == NAMES
    stored = glb.corners(part) @ binds[joints, :3, :3] + binds[joints, 3:, :3]
    assert np.allclose(np.sort(stored, 1), [[0, 0, 0], [0, 0, 0], [9, 9, 0]], atol=1e-4)


@pytest.mark.heavy
@pytest.mark.parametrize("animation", [wave(), stretch(), vanishing(), bck(0, [{}] * 4)])
def test_it_is_valid_gltf(animation):
    assert validate(Animated(arm(SOFTIMAGE), animation).view.data.read())["info"]["animationCount"] == 1


def test_only_the_bcks_that_fit_are_listed_and_none_is_read(monkeypatch):
    folders = {
        "bck": {"a.bck": wave(), "few.bck": bck(1, [{}]), "bad.bck": b"J3D1bck1"},
        "more": {"a.bck": wave()},
    }
    archive = cube.rarc(folders | {"bmd": {"arm.bmd": arm(), "b.bck": cube.compressed(wave())}})
    monkeypatch.delattr(Stored, "content")
    names = node_at(archive, "bmd/arm.bmd.d").entries()
    assert {name for name in names if name.endswith(".glb")} == {
        "model.glb",
        "b.bck.glb",
        "a.bck.glb",
        "a~2.bck.glb",
    }


@pytest.mark.parametrize("rate", [24, 30])
@pytest.mark.parametrize("scaling", RULES)
@pytest.mark.parametrize("animation", [stretch(), vanishing(), wave(23)], ids=["stretch", "vanish", "wave"])
def test_an_untouched_export_changes_nothing(animation, scaling, rate):
    animated = Animated(arm(scaling), animation)
    after = animated.save(editor.export(animated.glb(), rate))
    assert (after.bck, after.warnings) == (animation, [])


@pytest.mark.parametrize("rate", [24, 30])
@pytest.mark.parametrize("scaling", RULES)
def test_a_turned_joint_changes_only_its_own_track(scaling, rate):
    animated = Animated(arm(scaling), stretch())
    after = animated.save(editor.export(editor.turn(animated.glb(), "lower", 0, 0.4), rate))
    assert (after.changed_tracks(animated), after.warnings) == ({"lower.rotation.x"}, [])
    assert plays_as(after, editor.turn(animated.glb(), "lower", 0, 0.4), scaling)
    assert sounds_of(after.bck) == sounds_of(animated.bck)


@pytest.mark.parametrize("scaling", RULES)
def test_a_joint_that_is_scaled_takes_its_children_along_as_it_did_in_the_editor(scaling):
    animated = Animated(arm(scaling), wave())
    sizes = np.linspace([1] * 3, [2.5] * 3, 21)
    wanted = editor.key(animated.glb(), "upper", "scale", np.arange(21) / 30, sizes)
    after = animated.save(wanted)
    assert (after.warnings, plays_as(after, wanted, scaling)) == ([], True)


def test_a_slant_that_a_bck_cannot_hold_is_warned_of():
    (warning,) = WAVING.save(editor.key(WAVING.glb(), "upper", "scale", [0], [(3, 1, 1)])).warnings
    assert warning.startswith("a BCK cannot slant")


def test_a_mesh_that_was_reshaped_is_warned_of():
    glb = WAVING.glb()
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows + np.eye(len(rows), 3))
    assert WAVING.save(glb).warnings == [
        "the new shape of 000_skin is not saved; export a mesh over model.glb"
    ]


def test_moving_the_whole_armature_moves_the_root():
    wanted = editor.key(WAVING.glb(), "skeleton", "translation", [0], [(5, 0, 0)])
    after = WAVING.save(wanted)
    assert (after.changed_tracks(WAVING), plays_as(after, wanted)) == ({"root.translation.x"}, True)


def test_a_spin_of_several_turns_takes_a_shift():
    wanted = editor.key(
        WAVING.glb(), "root", "rotation", np.arange(21) / 30, editor.about(1, np.linspace(0, 14, 21))
    )
    after = WAVING.save(wanted)
    assert (after.json()["shift"], len(after.json()["keys"]["root.rotation.y"])) == (2, 2)
    assert plays_as(after, wanted)


def test_a_slowed_animation_is_longer_and_keeps_its_sounds():
    wanted = editor.export(WAVING.glb(), 30, speed=0.5)
    after = WAVING.save(wanted)
    assert (after.json()["frames"], after.warnings, plays_as(after, wanted)) == (40, [], True)
    assert sounds_of(after.bck) == sounds_of(WAVING.bck)


def test_a_held_ending_holds_a_curve_whose_keys_run_on():
    wanted = editor.export(WAVING.glb(), 30, seconds=1)
    assert plays_as(WAVING.save(wanted), wanted)


def test_sounds_that_a_trim_cuts_off_are_warned_of_once():
    after = WAVING.save(editor.export(WAVING.glb(), 30, seconds=0.4))
    assert (after.json()["frames"], after.changed_tracks(WAVING)) == (12, set())
    assert after.warnings == [
        "2 sounds (at frames 15, 18) are now past the end; set an earlier start in the BCK's JSON"
    ]


@pytest.mark.parametrize("scaling", [SOFTIMAGE, MAYA])
@pytest.mark.parametrize(
    ("source", "target"), [(stretch(), wave(9)), (wave(9), stretch())], ids=["more", "fewer"]
)
def test_another_bcks_view_is_saved_although_it_has_other_helpers(source, target, scaling):
    wanted = Animated(arm(scaling), source).glb()
    assert plays_as(Animated(arm(scaling), target).save(wanted), wanted, scaling)


def test_a_whole_refit_is_near_and_no_larger():
    errors, old, new, _ = refit(1, 60)
    assert np.percentile(errors, 99) < 0.5
    assert new <= old


def test_another_skeleton_is_refused():
    with pytest.raises(PackError, match="it has no bone root"):
        WAVING.save(hero(1, 2).glb())


def test_links_animations_are_saved_to_the_archive_beside_his(tmp_path):
    archives = {
        "Link.arc": cube.rarc({"bdl": {"cl.bdl": arm(), "hat.bdl": arm()}}),
        "LkAnm.arc": cube.rarc({"bcks": {"walk.bck": cube.compressed(wave())}}),
    }
    disc = write_files(tmp_path, {"a.iso": cube.disc({"res": {"Object": archives}})}) / "a.iso"
    top = gdfs.open(disc, mods=[tmp_path / "mod"], writable=True) / "files/res/Object"
    assert not (top / "Link.arc/bdl/hat.bdl.d/walk.bck.glb").exists()
    assert b'"upper.rotation.z"' in (top / "LkAnm.arc/bcks/walk.bck.json").read_bytes()

    view = top / "Link.arc/bdl/cl.bdl.d/walk.bck.glb"
    wanted = editor.turn(Glb(view.read_bytes()), "hand", 2, 1)
    view.write_bytes(bytes(wanted))
    assert list(files_in(tmp_path / "mod")) == ["files/res/Object/LkAnm.arc/bcks/walk.bck"]
    packed = (top / "LkAnm.arc/.raw/LkAnm.arc").read_bytes()
    assert b"Yaz0" in packed
    assert plays_as(Animated(arm(), read(packed, "bcks/walk.bck")), wanted)
    assert np.allclose(
        editor.matrices(Glb(view.read_bytes()), NAMES), editor.matrices(wanted, NAMES), atol=0.02
    )
    assert contents((top / "Link.arc/.raw/Link.arc").read_bytes()) == contents(archives["Link.arc"])


def test_an_extracts_unedited_animations_are_no_edits_of_a_reshaped_model():
    views = {name: read(archive(), f"bmd/arm.bmd.d/{name}") for name in ("model.glb", "stretch.bck.glb")}
    glb = Glb(views["model.glb"])
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows + 5)
    files = {f"bmd/arm.bmd.d/{name}": data for name, data in (views | {"model.glb": bytes(glb)}).items()}
    data, warnings = edited_with_warnings(archive(), files)
    assert data != archive() and warnings == []
