"""Models whose materials and textures gclib wrote, and collision that wwrando wrote."""

import json
from struct import unpack_from

import numpy as np
import pytest

from gdfs.formats.gamecube.j3d.model import J3d
from gdfs.formats.windwaker.collision import Collision
from tests.formats.gamecube.j3d.support import Glb, faces, pictures, save, sections, views
from tests.media.gltf_validator import validate
from tests.support import SHARED, opened, sha256

SAMPLES = SHARED / "samples" / "wind-waker-assets"
NAMES = {0: "000_checks.png", 2: "002_ZBtoonEX.png", 3: "003_stripes.png"}


def sample(name):
    return (SAMPLES / name).read_bytes(), json.loads((SAMPLES / f"{name}.expected.json").read_text())


@pytest.mark.parametrize("name", ["arm.bdl", "arm_resized.bdl", "arm.bmt"])
def test_textures_have_the_pixels_that_gclib_gives(name):
    data, expected = sample(name)
    assert {name: sha256(pixels.tobytes()) for name, pixels in pictures(data).items()} == {
        name: expected["textures"][index]["rgba_sha256"] for index, name in NAMES.items()
    }
    assert ("model.glb" in views(data)) == name.endswith(".bdl")


@pytest.mark.parametrize(("old", "new"), [("arm.bdl", "arm_resized.bdl"), ("arm_resized.bdl", "arm.bdl")])
def test_a_new_size_gives_the_sections_that_gclib_gives(old, new):
    (old, _), (new, _) = sample(old), sample(new)
    ours, warnings = save(old, NAMES[0], pictures(new)[NAMES[0]])
    assert (len(ours), warnings) == (len(new), [])
    assert sections(ours) | {"TEX1": None} == sections(new) | {"TEX1": None}
    assert all(np.array_equal(pictures(ours)[name], pixels) for name, pixels in pictures(new).items())
    assert unpack_from(">HH", sections(ours)["TEX1"], 0x42) == pictures(new)[NAMES[0]].shape[1::-1]


def test_the_model_has_its_triangles_joints_weights_and_pictures():
    data, expected = sample("arm.bdl")
    glb = Glb(data)
    assert faces(glb.corners()) == faces(expected["triangles_counter_clockwise"])
    for joint in expected["joints"]:
        assert np.allclose(glb.joint_matrices()[joint["name"]], joint["world"], atol=1e-4)
    weights = glb.weights()
    assert weights[5, 10, 5] == {"root": 1}
    assert weights[5, 30, 5] == {"root": 0.25, "upper": 0.75}
    assert weights[0, 60, 0] == {"tip": 1}
    assert glb.names("meshes") == ["000_sleeve", "001_point"]
    assert glb.names("materials") == ["tex000", "tex003"]
    assert [sha256(glb.picture(material).tobytes()) for material in glb.json["materials"]] == [
        expected["textures"][index]["rgba_sha256"] for index in (1, 3)
    ]
    assert [sampler["wrapS"] for sampler in glb.json["samplers"]] == [33071, 33648]


def test_collision_has_its_triangles_groups_and_properties():
    data, expected = sample("corner.dzb")
    glb = Glb(data)
    assert faces(glb.corners()) == faces([triangle["corners"] for triangle in expected["triangles"]])
    assert glb.names("meshes") == ["000_floor", "001_wall"]
    assert glb.names("materials") == ["surface00_wall00", "surface00_wall01_exit02"]


def test_no_other_sample_is_taken_for_a_model_or_collision():
    files = [path for path in (SHARED / "samples").rglob("*") if path.is_file()]
    claimed = [
        path.name for path in files if type(opened(path.read_bytes()).identity.format) in (J3d, Collision)
    ]
    assert sorted(claimed) == ["arm.bdl", "arm.bmt", "arm_resized.bdl", "corner.dzb"]


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["arm.bdl", "arm_resized.bdl", "corner.dzb"])
def test_the_validator_finds_nothing(name):
    assert validate(Glb(sample(name)[0]).bytes)["issues"]["numWarnings"] == 0
