"""Models laid out byte by byte, with all that real ones use."""

from random import Random
from struct import pack

import numpy as np
import pytest

from gdfs.core.errors import FormatError, Unreadable
from gdfs.demo.j3d_packers import (
    Shape,
    evp1,
    floats,
    j3d,
    joint,
    name_table,
    named_section,
    section,
    shorts,
    shp1,
)
from gdfs.formats.base import Context
from tests.blender import run_blender
from tests.formats.gamecube.j3d.support import Glb, faces, pictures, sections, views
from tests.formats.test_laws import corrupt
from tests.media.gltf_validator import validate
from tests.small_games import loose
from tests.support import opened

hexed = bytes.fromhex
BDL = loose("lighthouse.bdl")
X, Y, Z, ORIGIN = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)
POINTS = [X, Y, Z, ORIGIN, (1, 1, 0), (1, 1, 1)]
TRIANGLE = hexed("90 0003 00 01 02")
QUARTER = 0x4000
ONE_JOINT = "0010 0000  0001 0000  0011 0000  0001 0000  0012 0000  0002 0000  0002 0000  0000 0000"
CHAIN = "0010 0000  0001 0000  0010 0001  0001 0000  0010 0002  0012 0000  0000 0000"


def model(shapes=None, arrays=None, joints=None, tree=ONE_JOINT, scaling=0, draws=((0, 0),), more=()):
    """`arrays` has (count, type, shift, bytes) by attribute, and `draws` (is weighted, index) pairs."""
    arrays = {9: (1, 4, 0, floats(*np.ravel(POINTS)))} | (arrays or {})
    formats = b"".join(pack(">IIIB3x", key, *value[:3]) for key, value in arrays.items()) + pack(
        ">I12x", 0xFF
    )
    tables = [arrays[key][3] if key in arrays else None for key in (9, 10, 25, *range(11, 21))]
    flags, targets = zip(*draws, strict=True)
    return j3d(
        "bmd3",
        [
            section("INF1", pack(">H10x", scaling), [hexed(tree)]),
            section("VTX1", b"", [formats, *tables]),
            section("DRW1", shorts(len(draws), 0), [bytes(flags), shorts(*targets)]),
            named_section("JNT1", joints or {"root": joint(ORIGIN)}),
            shp1(shapes or [Shape({9: 2}, [([0], TRIANGLE)], kind=0)]),
            *more,
        ],
    )


def one_list(commands, attributes=None, **options):
    return model([Shape(attributes or {9: 2}, [([0], hexed(commands))], kind=0)], **options)


def moved(x, y, z):
    return 1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z


def mat3(changes=None, cull=2, channel=0, alpha_test="07 00 00 07 00", blend=0, stages=3):
    """Stage 0 has no texture, 1 is a toon ramp lit by the colour, and 2 lays slot 1 on by UV set 1."""
    record = bytearray(b"\xff" * 0x14C)
    indexes = {1: "00", 4: "00", 8: "0000", 0x0C: "0000", 0x28: "0000 0001", 0x84: "0000 0001"}
    for at, value in (indexes | {0xBC: "0000 0001 0002", 0x146: "0000 0000"} | (changes or {})).items():
        record[at : at + len(hexed(value))] = hexed(value)
    tables = {
        0x0C: bytes(0x14C) + record,
        0x10: shorts(1),
        0x14: name_table(["cloth"]),
        0x1C: pack(">I", cull),
        0x20: hexed("ff 33 00 66"),
        0x28: bytes([0, channel, 0, 0, 0, 0, 255, 255]),
        0x38: hexed("0a 13 3c ff  01 05 3c ff"),
        0x48: shorts(0, 1),
        0x4C: hexed("ff ff 04 ff  00 00 04 ff  01 01 04 ff"),
        0x58: bytes([stages]),
        0x6C: hexed(alpha_test + "ffffff"),
        0x70: bytes([blend, 4, 5, 3]),
    }
    return [
        section("MAT3", shorts(1, 0), [tables.get(at) for at in range(0x0C, 0x84, 4)]),
        sections(BDL)["TEX1"],
    ]


def kept_slots():
    """The second group loads only slot 1, and the third only slot 0."""
    commands = hexed("90 0003  00 00  03 01  06 02")
    groups = [([0, 1, 2], commands), ([0xFFFF, 2, 0xFFFF], commands), ([1, 0xFFFF], commands)]
    joints = {"a": joint(ORIGIN), "b": joint((10, 0, 0)), "c": joint((10, 0, 0))}
    return model([Shape({0: 1, 9: 2}, groups)], joints=joints, tree=CHAIN, draws=[(0, 0), (0, 1), (0, 2)])


def many_weights(weights):
    """Two rigid vertices and a weighted one. Joint n is at x = 10n, but EVP1 has joint 0 two units lower."""
    joints = {f"j{n}": joint((10 * n, 0, 0)) for n in range(len(weights))}
    tree = "".join(f"0010 {n:04x}" for n in range(len(weights))) + "0012 0000"
    binds = [moved(0, 2, 0), *(moved(-10 * n, 0, 0) for n in range(1, len(weights)))]
    shape = Shape({0: 1, 9: 2}, [([0, 1], hexed("90 0003  00 00  00 01  03 02"))])
    envelopes = evp1([{1: 0.5, 2: 0.5}, dict(enumerate(weights))], binds)
    return model([shape], joints=joints, tree=tree, draws=[(0, 3), (1, 1)], more=[envelopes])


def scaled(scaling, compensates=True):
    joints = {
        "a": joint(ORIGIN, scale=(2, 3, 4)),
        "b": joint((1, 1, 1), (0, 0, QUARTER), (5, 1, 1), compensates),
        "c": joint((1, 0, 0), compensates=compensates),
    }
    return model(joints=joints, tree=CHAIN, scaling=scaling, draws=[(0, 1)])


def with_everything(**options):
    """Texture matrices to skip, normals, two colours and two UV sets."""
    arrays = {
        10: (0, 3, 14, hexed("2000 2000 0000")),
        11: (1, 5, 0, hexed("ff 00 00 ff")),
        12: (1, 5, 0, hexed("00 ff 00 ff")),
        13: (1, 4, 0, floats(9, 9)),
        14: (1, 3, 8, hexed("0080 ff00")),
    }
    attributes = {1: 1, 2: 1, 9: 3, 10: 3, 11: 3, 12: 2, 13: 3, 14: 3}
    vertices = "".join(f"1e 21 000{n} 0000 0000 00 0000 0000" for n in range(3))
    joints = {"root": joint(ORIGIN, (0, 0, QUARTER), (1, 2, 1))}
    return one_list("90 0003" + vertices, attributes, arrays=arrays, joints=joints, more=mat3(**options))


@pytest.mark.parametrize(
    ("commands", "triangles"),
    [
        ("90 0006 00 01 02 03 04 05", [(2, 1, 0), (5, 4, 3)]),
        ("98 0005 00 01 02 03 04", [(2, 1, 0), (1, 2, 3), (4, 3, 2)]),
        ("90 0003 00 01 02  98 0004 02 03 04 05", [(2, 1, 0), (4, 3, 2), (3, 4, 5)]),
        ("98 0005 00 00 01 02 02", [(0, 1, 2)]),
        ("a0 0005 00 01 02 03 04", [(2, 1, 0), (3, 2, 0), (4, 3, 0)]),
        ("80 0004 00 01 02 03", [(2, 1, 0), (3, 2, 0)]),
        ("a8 0002 04 05  90 0003 00 01 02  00  90 0003 03 04 05", [(2, 1, 0)]),
    ],
)
def test_lists_become_counter_clockwise_triangles(commands, triangles):
    assert faces(Glb(one_list(commands)).corners()) == faces(np.array(POINTS)[triangles,])


@pytest.mark.parametrize(
    ("count", "kind", "shift", "stored", "position"),
    [
        (1, 0, 1, "01 02 ff", (0.5, 1, 127.5)),
        (1, 1, 2, "01 02 ff", (0.25, 0.5, -0.25)),
        (1, 2, 0, "0001 0100 ffff", (1, 256, 65535)),
        (1, 3, 8, "0080 0100 ff00", (0.5, 1, -1)),
        (1, 4, 7, "3f800000 40000000 c0400000", (1, 2, -3)),
        (0, 3, 0, "0005 0006", (5, 6, 0)),
    ],
)
def test_numbers_of_each_type_by_index_and_in_the_list(count, kind, shift, stored, position):
    zeros = "00" * len(hexed(stored))
    arrays = {9: (count, kind, shift, hexed(zeros * 2 + stored))}
    wanted = faces([[position, ORIGIN, ORIGIN]])
    assert faces(Glb(one_list("90 0003 0000 0001 0002", {9: 3}, arrays=arrays)).corners()) == wanted
    direct = one_list(f"90 0003 00 {stored} 01 {zeros} 02 {zeros}", {1: 1, 9: 1}, arrays=arrays)
    assert faces(Glb(direct).corners()) == wanted


@pytest.mark.parametrize(
    ("kind", "stored", "colour"),
    [
        (0, "f81f", (1, 0, 1, 1)),
        (1, "ff 33 00", (1, 0.2, 0, 1)),
        (2, "ff 33 00 12", (1, 0.2, 0, 1)),
        (3, "f305", (1, 0.2, 0, 1 / 3)),
        (4, "fc 05 40", (1, 0, 1 / 3, 0)),
        (5, "ff 33 00 66", (1, 0.2, 0, 0.4)),
    ],
)
def test_colours_of_each_type(kind, stored, colour):
    arrays = {11: (1, kind, 0, bytes(len(hexed(stored))) + hexed(stored))}
    data = one_list("90 0003 0001 0101 0201", {9: 2, 11: 2}, arrays=arrays, more=mat3(channel=1))
    assert np.allclose(Glb(data).corners("COLOR_0"), colour, atol=1e-4)


def test_ffff_keeps_the_matrix_that_an_earlier_group_loaded():
    glb = Glb(kept_slots())
    assert faces(glb.corners()) == faces(
        [[(20, 0, 1), (10, 1, 0), X], [(20, 0, 1), (20, 1, 0), X], [(20, 0, 1), (20, 1, 0), (11, 0, 0)]]
    )
    assert glb.weights()[20, 1, 0] == {"c": 1}


def test_rigid_vertices_and_eight_weights_in_one_shape():
    weights = [0.25, 0.05, 0.1, 0.2, 0.15, 0.125, 0.075, 0.05]
    assert Glb(many_weights(weights)).weights() == {
        (31, 0, 0): {"j3": 1},
        (30, 1, 0): {"j3": 1},
        (0, 0.5, 1): {f"j{n}": weight for n, weight in enumerate(weights)},
    }


def test_inverse_binds_undo_the_joints_whatever_evp1_says():
    assert np.allclose(Glb(many_weights([0.25] * 4)).joint_matrices()["j0"].ravel(), moved(0, 0, 0))


def test_of_more_than_eight_weights_the_largest_stay():
    weights = Glb(many_weights([0.04] + [0.12] * 8)).weights()
    assert weights[0, 0.08, 1] == {f"j{n}": 0.125 for n in range(1, 9)}


@pytest.mark.parametrize(
    ("scaling", "compensates", "x", "y", "z", "c"),
    [
        (0, True, (0, 15, 0), (-2, 0, 0), (0, 0, 4), (2, 18, 4)),
        (2, False, (0, 15, 0), (-2, 0, 0), (0, 0, 4), (2, 18, 4)),
        (2, True, (0, 5, 0), (-1, 0, 0), (0, 0, 1), (2, 8, 4)),
        (1, False, (0, 10, 0), (-3, 0, 0), (0, 0, 4), (2, 13, 4)),
    ],
)
def test_each_rule_of_scaling(scaling, compensates, x, y, z, c):
    """x, y and z are the axes of joint b, which is at (2, 3, 4). It is shown with no scale."""
    glb = Glb(scaled(scaling, compensates))
    assert faces(glb.corners()) == faces([np.add([z, y, x], (2, 3, 4))])
    assert np.allclose(glb.joint_matrices()["b"].T, [*np.sign([x, y, z]), (2, 3, 4)], atol=1e-4)
    assert np.allclose(glb.joint_matrices()["c"][:, 3], c, atol=1e-4)


def test_a_joint_turns_about_x_then_y_then_z():
    glb = Glb(model(joints={"root": joint((0, 0, 5), (QUARTER, -QUARTER, -0x8000))}))
    assert np.allclose(glb.joint_matrices()["root"].T, [Z, X, Y, (0, 0, 5)], atol=1e-4)


def test_a_parent_is_the_nearest_joint_above_in_any_order_of_indexes():
    tree = "0010 0002  0001 0000  0011 0000  0001 0000  0010 0000  0012 0000  0002 0000  0010 0001  0000 0000"
    glb = Glb(model(joints={name: joint(X) for name in ("a", "b", "top", "stray")}, tree=tree))
    nodes = glb.json["nodes"]
    children = {
        node["name"]: [nodes[n]["name"] for n in node["children"]] for node in nodes if "children" in node
    }
    assert children == {"skeleton": ["top", "stray"], "top": ["a", "b"]}
    assert glb.weights()[3, 0, 0] == {"a": 1}


@pytest.mark.parametrize("kind", [0, 1, 2])
def test_shapes_of_one_matrix_and_billboards(kind):
    joints = {"a": joint(ORIGIN), "b": joint(X), "c": joint(X)}
    data = model([Shape({9: 2}, [([1], TRIANGLE)], kind)], joints=joints, tree=CHAIN, draws=[(0, 0), (0, 2)])
    assert Glb(data).weights()[3, 0, 0] == {"c": 1}


def test_normals_turn_with_their_joint_and_stay_square_to_the_surface():
    assert np.allclose(Glb(with_everything()).corners("NORMAL"), np.array([-1, 2, 0]) / 5**0.5, atol=1e-4)


def test_the_base_texture_is_the_first_that_a_uv_set_lays_on():
    data = with_everything()
    glb = Glb(data)
    assert (glb.names("meshes"), glb.names("materials"), glb.names("images")) == (
        ["000_cloth"],
        ["tex001"],
        ["001_roof"],
    )
    assert np.array_equal(glb.picture(glb.json["materials"][0]), pictures(data)["001_roof.png"])
    assert np.allclose(glb.corners("TEXCOORD_0"), (0.5, -1))


@pytest.mark.parametrize("options", [{"stages": 2}, {"changes": {0x86: "ffff"}}])
def test_a_material_with_no_base_texture_has_its_colour(options):
    (material,) = Glb(with_everything(**options)).json["materials"]
    assert material["name"] == "cloth"
    assert material["pbrMetallicRoughness"] == {
        "metallicFactor": 0,
        "baseColorFactor": pytest.approx([1, 0.2, 0, 0.4]),
    }


def test_vertex_colours_are_used_only_if_the_material_says_so():
    assert "COLOR_0" not in Glb(with_everything()).primitives()[0]["attributes"]
    assert np.allclose(Glb(with_everything(channel=1)).corners("COLOR_0"), (1, 0, 0, 1))


@pytest.mark.parametrize(
    ("options", "mode", "cutoff"),
    [
        ({}, "OPAQUE", None),
        ({"alpha_test": "04 80 01 07 00"}, "OPAQUE", None),
        ({"alpha_test": "06 00 00 03 ff"}, "OPAQUE", None),
        ({"alpha_test": "06 80 00 03 ff"}, "MASK", 0.5),
        ({"alpha_test": "04 00 01 00 00"}, "MASK", 0.5 / 255),
        ({"alpha_test": "06 80 00 03 ff", "blend": 1}, "BLEND", None),
    ],
)
def test_alpha(options, mode, cutoff):
    (material,) = Glb(with_everything(**options)).json["materials"]
    assert (material["alphaMode"], material.get("alphaCutoff")) == (mode, cutoff)


def test_culling():
    none, front, back = (Glb(model(more=mat3(cull=cull))) for cull in range(3))
    assert [glb.json["materials"][0]["doubleSided"] for glb in (none, front, back)] == [True, False, False]
    assert (faces(front.corners()), faces(back.corners())) == (faces([[X, Y, Z]]), faces([[Z, Y, X]]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (one_list("90 0003 0000 0001 7000", {9: 3}), "value 28672 of attribute 9"),
        (one_list("90 0100 00 01 02"), "cut off"),
        (one_list("61 0003 00 01 02"), "operation 0x61"),
        (one_list("90 0003 00 01 02", {10: 2}), "no positions"),
        (model(draws=[(0, 5)]), "joint 5"),
        (model(draws=[(1, 0)]), "no EVP1"),
        (model([Shape({0: 1, 9: 2}, [([0xFFFF], hexed("90 0003 0000 0001 0002"))])]), "matrix 65535"),
        (model([Shape({9: 2}, [([0], b"\x98\xff\xff" + bytes(0xFFFF))] * 17)]), "limit of 1048576 vertices"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(data, cause):
    with pytest.raises(Unreadable, match=cause):
        Glb(data)


def test_the_demos_faces_look_outwards():
    a, b, c = Glb(BDL).corners().swapaxes(0, 1)
    assert ((np.cross(b - a, c - a) * (a + b + c))[:, ::2].sum(axis=1) >= 0).all()


def test_a_model_that_is_cut_off_says_so():
    (fault,) = opened(BDL[:-100]).identity.format.faults(Context())
    assert fault.startswith("TEX1 claims")
    assert views(BDL[:200]) == {}


def odd_floats():
    joints = {"root": joint((float("nan"), 0, 3e38), scale=(0, float("inf"), 1))}
    return model(joints=joints, scaling=2, arrays={9: (1, 4, 0, b"\xff" * 12 + floats(3e38, 1, 2, 3, 4, 5))})


MODELS = {
    "demo": BDL,
    "kept slots": kept_slots(),
    "eight weights": many_weights([0.125] * 8),
    "Softimage": scaled(1),
    "Maya": scaled(2),
    "everything": with_everything(channel=1, alpha_test="06 80 00 03 ff"),
    "a texture and no UVs": model(more=mat3()),
    "no triangles": one_list("00"),
    "only flat triangles": one_list("90 0003 00 00 00"),
    "odd floats": odd_floats(),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MODELS)
def test_a_corrupt_model_renders_or_is_unreadable(name):
    random, rendered = Random(name), 0
    for _ in range(60):
        data = corrupt(MODELS[name], random)
        try:
            if opened(data).identity.format and "model.glb" in views(data):
                rendered += bool(Glb(data).json)
        except (FormatError, Unreadable):
            pass
    assert rendered


@pytest.mark.heavy
@pytest.mark.parametrize("name", MODELS)
def test_the_validator_accepts(name):
    assert validate(Glb(MODELS[name]).bytes)["issues"]["numErrors"] == 0


BEND = """
load(arguments[0])
def top():
    roof = bpy.data.objects["001_roof"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return round(max((roof.matrix_world @ vertex.co).z for vertex in roof.data.vertices))
at_rest = top()
(armature,) = (thing for thing in bpy.data.objects if thing.type == "ARMATURE")
armature.pose.bones["waist"].scale = 2, 2, 2
print("FOUND", [bone.name for bone in armature.pose.bones], sorted(bpy.data.images.keys()), at_rest, top())
"""


@pytest.mark.heavy
def test_blender_poses_the_model(tmp_path):
    (tmp_path / "model.glb").write_bytes(Glb(BDL).bytes)
    printed = run_blender("3.4", BEND, tmp_path / "model.glb")
    assert "FOUND ['base', 'waist', 'lamp'] ['000_wall', '001_roof'] 320 520" in printed
