"""Models through the real Blender, opened and saved in a mount."""

from random import Random

import numpy as np
import pytest

from gdfs.demo import figure
from gdfs.demo import ps2_packers as ps2
from scripts.bench import models as bench
from tests.formats.godhand.modelling import Glb
from tests.formats.specimens import models as specimens
from tests.support import files_in, read, run, write_files

pytestmark = pytest.mark.heavy

SCRIPT = """
import math, sys
import bpy, numpy
vars(numpy).setdefault("bool", bool)  # Debian's Blender 3.4 cannot import glTF without it

def load(path, **options):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=path, **options)
    return {thing.name: thing for thing in bpy.data.objects if thing.type == "MESH"}

def save(path):
    bpy.ops.export_scene.gltf(filepath=path)

paths = sys.argv[sys.argv.index("--") + 1 :]
"""
FILES = figure.files() | {
    "loose/small.dat": specimens.figure_dat(),
    "loose/tilted.scp": specimens.room_dat(),
    "loose/hero.dat": bench.hero(Random(1), motions=0),
}
MODELS = [
    "em01.dat/001.md",
    "small.dat/001.md",
    "hero.dat/001.md",
    "r101.dat/003.scp/002.scr",
    "tilted.scp/000.scr",
]


def blender(steps, *paths):
    options = [
        "--background",
        "--factory-startup",
        "--python-exit-code",
        "1",
        "--python-expr",
        SCRIPT + steps,
    ]
    return run("blender", *options, "--", *paths, timeout=200).stdout


def view_of(top, model):
    return top / f"{model}.d/model.glb"


@pytest.fixture
def binding(own_home):
    """Blender is slow to start, and saves alike through either."""


@pytest.fixture
def top(mount, mod, tmp_path):
    return mount(write_files(tmp_path / "game", FILES) / "loose", "--mod", mod)


def stored(model):
    file, _, path = model.partition("/")
    return read(FILES[f"loose/{file}"], path)


@pytest.mark.parametrize("merges", [False, True])
def test_an_untouched_model_stays_byte_for_byte(top, mod, log, merges):
    blender(
        f"for path in paths: load(path, merge_vertices={merges}); save(path)",
        *(view_of(top, model) for model in MODELS),
    )
    assert [model for model in MODELS if f"saved {model}.d/model.glb" not in log()] == []
    assert files_in(mod) == {}
    assert [model for model in MODELS if (top / model).read_bytes() != stored(model)] == []


@pytest.mark.parametrize("merges", [False, True])
def test_moved_vertices_are_saved_and_take_no_more_room(top, merges):
    steps = f"""for path in paths:
        for thing in load(path, merge_vertices={merges}).values():
            for vertex in thing.data.vertices:
                vertex.co.x += 0.1 + 0.1 * math.sin(9 * vertex.co.z)
        save(path)
    """
    blender(steps, *(view_of(top, model) for model in MODELS[:3]))
    for model in MODELS[:3]:
        packed = (top / model).read_bytes()
        assert len(packed) == len(stored(model))
        before, after = (
            Glb(read(ps2.dat([("md", data)]), "000.md.d/model.glb")) for data in (stored(model), packed)
        )
        for old, new in zip(before.parts(), after.parts(), strict=True):
            wanted = before.get(old["attributes"]["POSITION"])
            wanted[:, 0] += 0.1 + 0.1 * np.sin(9 * wanted[:, 1])
            assert np.allclose(
                after.corners(new), wanted[after.get(new["indices"]).reshape(-1, 3)], atol=1e-5
            )


def test_objects_are_deleted_subdivided_and_added(top):
    steps = """if True:
        things = load(paths[0])
        bpy.data.objects.remove(things["002_arm_L"])
        bpy.ops.object.select_all(action="DESELECT")
        bpy.context.view_layer.objects.active = things["001_body"]
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.mesh.subdivide()
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.ops.mesh.primitive_cone_add(radius1=0.3, depth=0.3, location=(0, 0, 1.7))
        bpy.context.object.data.materials.append(bpy.data.materials["tex001"])
        save(paths[0])
    """
    blender(steps, view_of(top, MODELS[0]))
    before = Glb(read(FILES["loose/em01.dat"], "001.md.d/model.glb"))
    after = Glb(read((top / "em01.dat/.raw/em01.dat").read_bytes(), "001.md.d/model.glb"))
    assert after.triangles("002_arm_L") == {}
    assert after.triangles("000_head") == before.triangles("000_head")
    assert after.triangles("001_body").total() == 4 * before.triangles("001_body").total()
    assert (after.corners(after.parts("006_Cone")[0], "JOINTS_0")[..., 0] == 2).all()


def test_each_motion_is_an_action(top):
    steps = "load(paths[0]); print(*(action.name for action in bpy.data.actions))"
    assert "002_skeleton 003_skeleton\n" in blender(steps, top / "em01.dat/001.md.d/animated.glb")
