"""Models and collision, edited in each real Blender. One launch makes every export, as it starts slowly."""

from random import Random

import numpy as np
import pytest

from gdfs.core.blob import Blob
from scripts.bench import j3d_models, models
from tests.blender import BLENDERS, run_blender
from tests.formats.gamecube.j3d import test_geometry, test_saving
from tests.formats.gamecube.j3d.drawing import Drawing
from tests.formats.godhand.modelling import Glb, Subject
from tests.formats.godhand.test_new_characters import player
from tests.formats.specimens import models as specimens
from tests.formats.windwaker.test_collision import ISLAND
from tests.formats.windwaker.test_collision_saving import with_random_properties
from tests.formats.windwaker.walking import walk
from tests.small_games import loose
from tests.support import edited_with_warnings, node_at, pixels_of, read, write_files

pytestmark = pytest.mark.heavy

IN_A_DAT, BESIDE = "001.md.d/model.glb", "file.d/model.glb"
SOURCES = {
    "fighter": (loose("em01.dat"), IN_A_DAT),
    "tinted": (specimens.figure_dat(), IN_A_DAT),
    "hero": (models.hero(Random(1), motions=0), IN_A_DAT),
    "player": (player(), IN_A_DAT),
    "yard": (loose("r101.dat"), "003.scp/002.scr.d/model.glb"),
    "tilted": (specimens.room_dat(), "000.scr.d/model.glb"),
    "star": (j3d_models.hero(), BESIDE),
    "limbs": (test_saving.MODEL, BESIDE),
    "lighthouse": (test_geometry.BDL, BESIDE),
    "softimage": (test_geometry.MODELS["Softimage"], BESIDE),
    "maya": (test_geometry.MODELS["Maya"], BESIDE),
    "weights": (test_geometry.MODELS["eight weights"], BESIDE),
    "everything": (test_geometry.MODELS["everything"], BESIDE),
    "island": (ISLAND, BESIDE),
    "properties": (with_random_properties(), BESIDE),
}
MOVED = ["fighter", "tinted", "hero", "star", "lighthouse", "island"]

EDITS = """
import os
os.chdir(arguments[0])

def activate(*things):
    bpy.ops.object.select_all(action="DESELECT")
    for thing in things:
        thing.select_set(True)
        bpy.context.view_layer.objects.active = thing

def subdivide(thing):
    activate(thing)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.subdivide()
    bpy.ops.object.mode_set(mode="OBJECT")

def add_cone(material, height):
    bpy.ops.mesh.primitive_cone_add(radius1=0.3, depth=0.3, location=(0, 0, height))
    bpy.context.object.data.materials.append(material)

def new_material(name, image):
    material = bpy.data.materials.new(name)
    material.use_nodes = True
    nodes = material.node_tree.nodes
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = image
    material.node_tree.links.new(texture.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    return material

for name in arguments[1].split():
    for merges in False, True:
        things = load(f"{name}.glb", merge_vertices=merges)
        save(f"{name} untouched {merges}.glb")
        if name in arguments[2].split():
            for vertex in (vertex for thing in things.values() for vertex in thing.data.vertices):
                vertex.co.x += 0.1 + 0.1 * math.sin(9 * vertex.co.z)
            save(f"{name} moved {merges}.glb")

for name, deleted, divided, material in [
    ("fighter", "002_arm_L", "001_body", "tex001"),
    ("limbs", "000_limb0", "001_limb1", "tex000_limb0"),
]:
    things = load(f"{name}.glb", merge_vertices=True)
    add_cone(bpy.data.materials[material], 1.7)
    bpy.data.objects.remove(things[deleted])
    subdivide(things[divided])
    save(f"{name} remodelled.glb")

for name, part in ("fighter", "000_head"), ("limbs", "001_limb1"):
    load(f"{name}.glb")[part].scale.x = -1
    save(f"{name} mirrored.glb")

for name in "tinted", "limbs":
    for slot in (slot for thing in load(f"{name}.glb").values() for slot in thing.material_slots):
        (image,) = (node.image for node in slot.material.node_tree.nodes if node.type == "TEX_IMAGE")
        slot.material = new_material("Material", image)
    save(f"{name} new materials.glb")

load("fighter.glb")
felt = bpy.data.images.new("felt", 16, 16)
felt.pixels = [1, 0, 1, 1] * 256
add_cone(new_material("Material", felt), 1.7)
save("fighter hat.glb")

load("fighter.glb", merge_vertices=True)["000_head"].modifiers.new("smooth", "SUBSURF")
save("fighter modified.glb", export_apply=True)

body = load("player.glb", merge_vertices=True)["000_body"]
body.vertex_groups.clear()
subdivide(body)
activate(body, body.find_armature())
bpy.ops.object.parent_set(type="ARMATURE_AUTO")
save("player weighted.glb")

armature = load("animated.glb")["000_head"].find_armature()
bpy.context.scene.frame_set(15)
assert armature.location.length > 0.1
save("fighter posed at a frame.glb", export_current_frame=True)
armature.animation_data_clear()
save("fighter posed for good.glb", export_animations=False)

things = load("properties.glb", merge_vertices=True)
bpy.ops.mesh.primitive_plane_add(size=50, location=(0, 0, 20))
bpy.context.object.data.materials.append(bpy.data.materials.new("water"))
save("properties flooded.glb")
"""


class Exports:
    def __init__(self, blender, folder):
        self.blender, self.folder = blender, folder

    def file(self, name, edit):
        return (self.folder / f"{name} {edit}.glb").read_bytes()

    def saved(self, name, edit):
        """The source with that export saved, and the warnings."""
        source, view = SOURCES[name]
        return edited_with_warnings(source, {view: self.file(name, edit)})

    def glb(self, name, edit):
        return Glb(read(self.saved(name, edit)[0], SOURCES[name][1]))


def with_area(corners):
    return corners[(abs(corners - np.roll(corners, 1, 1)).max(-1) > 1e-5).all(1)].astype(float)


def original(name):
    return Glb(read(*SOURCES[name]))


@pytest.fixture(scope="module", params=BLENDERS)
def exports(request, tmp_path_factory):
    files = {f"{name}.glb": read(*source) for name, source in SOURCES.items()}
    files["animated.glb"] = read(SOURCES["fighter"][0], "001.md.d/animated.glb")
    folder = write_files(tmp_path_factory.mktemp("exports"), files)
    run_blender(request.param, EDITS, folder, " ".join(SOURCES), " ".join(MOVED))
    return Exports(request.param, folder)


@pytest.mark.parametrize("merges", [False, True])
@pytest.mark.parametrize("name", SOURCES)
def test_an_untouched_trip_changes_no_byte(exports, name, merges):
    node = node_at(*SOURCES[name])
    packed = node.view.apply(Blob.of(exports.file(name, f"untouched {merges}")))
    assert packed.data.read() == node.source.data.read()
    assert (packed.others, [text for text in packed.warnings if "Blender 3.4" not in text]) == ({}, [])


@pytest.mark.parametrize("merges", [False, True])
@pytest.mark.parametrize("name", MOVED)
def test_moved_vertices_are_saved_and_take_at_most_3_per_cent_more_room(exports, name, merges):
    saved, _ = exports.saved(name, f"moved {merges}")
    assert len(saved) <= len(SOURCES[name][0]) * (1.03 if name in ("star", "lighthouse") else 1)
    before, after = original(name), Glb(read(saved, SOURCES[name][1]))
    for old, new in zip(before.parts(), after.parts(), strict=True):
        wanted, found = (with_area(corners) for corners in (before.corners(old), after.corners(new)))
        wanted[..., 0] += 0.1 + 0.1 * np.sin(9 * wanted[..., 1])
        distances = abs(wanted.mean(1)[:, None] - found.mean(1)).max(-1)
        assert len(found) == len(wanted) and distances.min(1).max() < 1e-5 * abs(wanted).max()


def test_a_figures_objects_are_deleted_subdivided_and_added(exports):
    before, after = original("fighter"), exports.glb("fighter", "remodelled")
    assert after.triangles("002_arm_L") == {}
    assert after.triangles("000_head") == before.triangles("000_head")
    assert after.triangles("001_body").total() == 4 * before.triangles("001_body").total()
    assert (after.corners(after.parts("006_Cone")[0], "JOINTS_0")[..., 0] == 2).all()


def test_a_bdls_objects_are_deleted_subdivided_and_added(exports):
    cone, limb = Drawing(exports.saved("limbs", "remodelled")[0]).shapes
    assert (len(cone), len(limb)) == (62, 4 * 288)
    old = [corner for triangle in Drawing(test_saving.MODEL).shapes[1] for corner in triangle]
    new = [corner for triangle in limb for corner in triangle]
    for key in 13, 14:
        assert {corner[key] for corner in old} < {corner[key] for corner in new}
    colours = [np.mean([corner[11] for corner in corners], 0) for corners in (old, new)]
    assert np.allclose(*colours, atol=15 if exports.blender == "3.4" else 1)  # whose colours are not taken


@pytest.mark.parametrize(("name", "part"), [("fighter", "000_head"), ("limbs", "001_limb1")])
def test_a_mirrored_part_faces_the_way_its_normals_do(exports, name, part):
    before, after = original(name), exports.glb(name, "mirrored")
    for old, new in zip(before.parts(part), after.parts(part), strict=True):
        a, b, c = after.corners(new).swapaxes(0, 1)
        assert ((np.cross(b - a, c - a) * after.corners(new, "NORMAL").sum(1)).sum(1) > -1e-9).all()
        assert np.isclose(after.corners(new)[..., 0].max(), -before.corners(old)[..., 0].min(), atol=1e-3)


@pytest.mark.parametrize("name", ["tinted", "limbs"])
def test_new_materials_leave_the_vertex_colours_as_they_are(exports, name):
    assert exports.saved(name, "new materials")[0] == SOURCES[name][0]


def test_a_new_objects_own_picture_joins_the_bank(exports):
    saved, _ = exports.saved("fighter", "hat")
    glb = Subject(saved).glb()
    material = glb.json["materials"][glb.parts("006_Cone")[0]["material"]]
    assert material is glb.json["materials"][-1]
    assert (pixels_of(read(saved, f"000.tm3.d/{material['name'][3:]}_felt.png")) == (255, 0, 255, 255)).all()


def test_a_modifier_that_is_applied_on_export_is_saved_with_its_weights(exports):
    before, after = original("fighter"), exports.glb("fighter", "modified")
    assert after.triangles("000_head").total() >= 6 * before.triangles("000_head").total()
    assert after.triangles("001_body") == before.triangles("001_body")
    assert (after.corners(after.parts("000_head")[0], "JOINTS_0")[..., 0] == 2).all()


def test_automatic_weights_leave_nothing_on_the_camera(exports):
    def bones(glb):
        names = np.array([glb.json["nodes"][joint]["name"] for joint in glb.json["skins"][0]["joints"]])
        (part,) = glb.parts()
        return set(names[glb.corners(part, "JOINTS_0")[glb.corners(part, "WEIGHTS_0") > 0]])

    assert bones(Glb(exports.file("player", "weighted"))) & {"bone27", "bone28"}
    assert not bones(exports.glb("player", "weighted")) & {"bone27", "bone28"}


@pytest.mark.parametrize("edit", ["at a frame", "for good"])
def test_a_posed_figure_is_saved_at_rest(exports, edit):
    assert exports.saved("fighter", f"posed {edit}")[0] == SOURCES["fighter"][0]


def test_rebuilt_collision_loses_no_property(exports):
    before, after = walk(SOURCES["properties"][0]), walk(exports.saved("properties", "flooded")[0])
    assert not before - after
    assert [(met.group, met.medium, met.corners[0][1]) for met in after - before] == [
        ("Plane", 0x100, 20)
    ] * 2
