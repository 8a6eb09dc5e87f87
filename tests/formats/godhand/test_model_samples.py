"""Models and motions against files that other programs wrote."""

import json

import numpy as np
import pytest

from tests.formats.godhand.modelling import Glb, Subject
from tests.media.gltf_validator import validate
from tests.support import SHARED, pixels_of, read

SAMPLES = SHARED / "samples/god-hand-assets"


def sample_file(name):
    return (SAMPLES / name).read_bytes()


def expected(name):
    return json.loads(sample_file(f"{name}.expected.json"))


@pytest.fixture
def figure():
    return Subject(sample_file("figure.dat"))


@pytest.mark.parametrize("name", ["figure.md", "figure_padded.md", "room.scr"])
def test_every_array_is_read(name):
    glb = Subject({name: sample_file(name)}).glb()
    for number, node in enumerate(expected(name)["nodes"]):
        for part, buffer in zip(glb.parts(f"{number:03}_{node['name']}"), node["buffers"], strict=True):
            arrays = {key: glb.get(index) for key, index in part["attributes"].items()}
            assert glb.json["materials"][part["material"]]["name"] == f"tex{buffer['texture']:03}"
            assert glb.get(part["indices"]).reshape(-1, 3).tolist() == buffer["triangles"]
            assert np.allclose(arrays["POSITION"], buffer["position"])
            assert np.allclose(arrays["TEXCOORD_0"], buffer["uv"], atol=1e-5)
            assert np.allclose(arrays["COLOR_0"] * 128, np.minimum(buffer["colour"], 128), atol=0.01)
            if node["room"]:
                assert arrays.keys() == {"POSITION", "TEXCOORD_0", "COLOR_0"}
            else:
                assert np.allclose(arrays["NORMAL"], buffer["normal"], atol=0.01)
                assert arrays["JOINTS_0"][:, :3].tolist() == buffer["joints"]
                assert np.allclose(arrays["WEIGHTS_0"][:, :3] * 100, buffer["weights"])


def test_a_figure_has_the_pictures_of_its_bank(figure):
    glb = figure.glb()
    assert [material["alphaMode"] for material in glb.json["materials"]] == ["OPAQUE", "MASK"]
    pixels = pixels_of(glb.view(glb.json["images"][0]["bufferView"]))
    assert pixels[0, 0, :3].argmax() == 0 and pixels[-1, 0, :3].argmax() == 2


def test_a_room_is_put_in_place():
    glb = Glb(read(sample_file("room.scp"), "room.glb"))
    wall = glb.world()["001_wall"]
    corners = glb.get(glb.parts("001_wall")[0]["attributes"]["POSITION"]) @ wall[:3, :3].T + wall[:3, 3]
    assert np.allclose(corners, expected("room.scr")["wall_buffer0_world_positions"], atol=1e-5)
    assert len(glb.json["images"]) == 2


def test_a_solved_leg_carries_its_vertices(figure):
    glb = figure.glb("animated.glb")
    world, skin = glb.world("004", 4), glb.json["skins"][0]
    binds = glb.get(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
    moves = np.array([world[glb.json["nodes"][joint]["name"]] for joint in skin["joints"]]) @ binds
    arrays = {key: glb.get(index) for key, index in glb.parts("001_body")[0]["attributes"].items()}
    blended = (moves[arrays["JOINTS_0"]] * arrays["WEIGHTS_0"][..., None, None]).sum(1)
    posed = (blended[:, :3, :3] @ arrays["POSITION"][..., None])[..., 0] + blended[:, :3, 3]
    assert np.allclose(posed, expected("crouch_ik.mot")["last_frame_body_buffer0_positions"], atol=1e-5)


def test_another_writers_view_of_it_changes_nothing(figure):
    saved = figure.save(sample_file("figure.glb"))
    assert saved.data == figure.data
    assert not [warning for warning in saved.warnings if "animations" not in warning]


@pytest.mark.parametrize("version", ["34", "50"])
def test_an_edit_in_blender_is_saved(figure, version):
    saved = figure.save(sample_file(f"figure_blender{version}.glb"))
    glb = saved.glb()
    assert glb.names() == ["000_z_flag_0", "001_body", "002_Cube"]
    assert saved.buffers()[1] == figure.buffers()[1]
    assert len(saved.buffers()[0][0]) == len(figure.buffers()[0][0])
    assert glb.corners(glb.parts("000_z_flag_0")[0])[..., 0].max() == 0.875
    (cube,) = glb.parts("002_Cube")
    assert len(glb.corners(cube)) == 12
    assert glb.corners(cube).min((0, 1)).tolist() == [-0.125, 1.625, -0.125]
    assert (glb.corners(cube, "JOINTS_0")[..., 0] == 5).all()
    assert [warning.partition(";")[0] for warning in saved.warnings if "3.4" not in warning] == [
        "its animations are not saved",
        "Cube has no picture, so it takes tex001",
        "Cube has no weights, and is bound to the nearest bone, bone05",
    ]
    assert len(saved.warnings) == 3 + (version == "34")


@pytest.mark.parametrize("name", ["figure.md", "figure_padded.md", "room.scr"])
def test_a_move_changes_only_the_bytes_of_that_position(name):
    model = Subject({name: sample_file(name)})
    glb = model.glb()
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows + np.eye(len(rows), 3) * (0.25, 0, 0))
    after = model.save(glb).data
    changed = np.flatnonzero(np.frombuffer(after, "u1") != np.frombuffer(model.data, "u1"))
    assert 0 <= np.ptp(changed) < 4


def fault(name):
    return (SHARED / "samples/faults" / name).read_bytes()


def test_new_materials_in_blender_5_keep_the_vertex_colours():
    glb = Subject(fault("tinted.dat")).save(fault("tinted_new_material.glb")).glb()
    colours = np.concatenate([glb.get(part["attributes"]["COLOR_0"]) for part in glb.parts()])
    assert np.allclose(colours.mean(0)[:3], (0.70, 0.79, 1), atol=0.06)


def test_a_head_that_blender_mirrored_faces_the_way_its_normals_do():
    fighter = Subject(fault("fighter.dat"))
    saved = fighter.save(fault("fighter_mirrored.glb"))
    glb = saved.glb()
    for part in glb.parts("000_head"):
        a, b, c = glb.corners(part).swapaxes(0, 1)
        assert ((np.cross(b - a, c - a) * glb.corners(part, "NORMAL").sum(1)).sum(1) > -1e-9).all()
    assert saved.buffers()[0] != fighter.buffers()[0] and saved.buffers()[1:] == fighter.buffers()[1:]


@pytest.mark.heavy
def test_the_samples_are_valid_gltf(figure):
    for glb in figure.read(), figure.read("animated.glb"), read(sample_file("room.scp"), "room.glb"):
        assert validate(glb)["issues"]["numWarnings"] == 0
