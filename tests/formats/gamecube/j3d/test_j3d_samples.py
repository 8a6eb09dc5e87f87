"""Models whose materials and textures gclib wrote, and collision that wwrando wrote."""

import json
from pathlib import Path
from struct import unpack_from

import numpy as np
import pytest

from gdfs.formats.gamecube.j3d.model import J3d
from gdfs.formats.windwaker.collision import Collision
from tests.blender import BLENDERS, run_blender
from tests.formats.gamecube.j3d import test_colours, test_saving
from tests.formats.gamecube.j3d.drawing import Drawing
from tests.formats.gamecube.j3d.support import Glb, faces, pictures, save, sections, views
from tests.formats.godhand.modelling import Glb as Editable
from tests.formats.windwaker.walking import walk
from tests.media.gltf_validator import validate
from tests.support import SHARED, opened, sha256

SAMPLES = SHARED / "samples" / "wind-waker-assets"
MORE_SAMPLES = SHARED / "wind-waker-samples"
NAMES = {0: "000_checks.png", 2: "002_ZBtoonEX.png", 3: "003_stripes.png"}


def sample(name):
    folder = SAMPLES if (SAMPLES / name).exists() else MORE_SAMPLES
    return (folder / name).read_bytes(), json.loads((folder / f"{name}.expected.json").read_text())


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


def test_a_sample_is_a_model_or_collision_only_if_its_suffix_says_so():
    kinds = {".bdl": J3d, ".bmd": J3d, ".bmt": J3d, ".dzb": Collision}
    for path in filter(Path.is_file, [*(SHARED / "samples").rglob("*"), *MORE_SAMPLES.iterdir()]):
        found = type(opened(path.read_bytes()).identity.format)
        assert (found if found in kinds.values() else None) == kinds.get(path.suffix), path


@pytest.mark.parametrize("name", ["arm.bdl", "arm_rings.bdl", "arm_maya.bdl"])
def test_geometry_that_is_moved_and_cut_reads_back(name):
    data, _ = sample(name)
    glb = Editable(Glb(data).bytes)
    assert test_saving.save(glb, data) == (data, [])
    shares = {str(weights) for weights in Glb(data).weights().values()}
    for part in glb.parts():
        glb.change(part, "POSITION", lambda rows: rows * (2, 1, 1) + 1)
    for _ in range(2):
        saved, _ = test_saving.save(glb, data)
        assert faces(Glb(saved).corners()) == faces(np.concatenate(list(map(glb.corners, glb.parts()))))
        assert {str(weights) for weights in Glb(saved).weights().values()} == shares
        assert len(saved) <= 1.03 * len(data)
        Drawing(saved)
        glb.change(glb.parts()[0], "indices", lambda rows: rows[6:])


def test_colours_are_what_gclib_reads_and_are_saved_as_it_saves_them():
    (plain, _), (coloured, expected) = sample("arm.bdl"), sample("arm_coloured.bdl")
    wanted = [
        ",".join(map(str, [material["name"], f"{kind}{slot}", *colour]))
        for material in expected["materials"]
        for kind in ("material", "ambient", "register", "konst")
        for slot, colour in enumerate(material[kind])
    ]
    assert test_colours.rows(coloured)[1:] == wanted
    ours, _ = test_colours.save(plain, *wanted)
    assert test_colours.rows(ours)[1:] == wanted
    assert sections(ours)["MDL3"] == sections(coloured)["MDL3"] != sections(plain)["MDL3"]
    assert Glb(ours).bytes == Glb(coloured).bytes


def test_a_rebuilt_yard_is_walked_as_wwrandos_is():
    data, expected = sample("yard.dzb")
    glb = Editable(Glb(data).bytes)
    assert [material["name"] for material in glb.json["materials"]] == [
        "surface00_wall00",
        "surface00_wall00_exit02_roomcam01",
        "surface19_wall00_water_path04_point00",
    ]
    assert test_saving.save(glb, data) == (data, [])
    glb.add_object("puddle", [(0, 5, 0), (0, 5, 9), (9, 5, 0)], [0, 1, 2], 2)
    after = walk(test_saving.save(glb, data)[0])
    (puddle,) = after - walk(data)
    assert after.total() == walk(data).total() + 1 == expected["triangles"] + 1
    assert (puddle.group, puddle.flags, puddle.medium, puddle.room) == ("puddle", 0x103, 0x100, 3)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["arm.bdl", "arm_rings.bdl", "arm_maya.bdl", "corner.dzb", "yard.dzb"])
def test_the_validator_finds_nothing(name):
    assert validate(Glb(sample(name)[0]).bytes)["issues"]["numWarnings"] == 0


@pytest.mark.heavy
@pytest.mark.parametrize("blender", BLENDERS)
def test_an_untouched_trip_through_blender_changes_no_byte(blender, tmp_path):
    names = ["arm.bdl", "arm_rings.bdl", "arm_maya.bdl", "corner.dzb", "yard.dzb"]
    files = {tmp_path / f"{name}.glb": sample(name)[0] for name in names}
    for path, data in files.items():
        path.write_bytes(Glb(data).bytes)
    run_blender(blender, "for path in arguments: load(path, merge_vertices=True); save(path)", *files)
    for path, data in files.items():
        assert path.read_bytes() != Glb(data).bytes
        assert test_saving.save(path.read_bytes(), data) == (data, []), path.name
