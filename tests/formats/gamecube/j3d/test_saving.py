"""Saving a BMD's or a BDL's model.glb."""

from functools import cache
from random import Random

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo.j3d_packers import Shape, evp1, joint
from scripts.bench import j3d_models
from tests.formats.gamecube.j3d import test_geometry as literal
from tests.formats.gamecube.j3d.drawing import Drawing
from tests.formats.gamecube.j3d.support import checks, sections, views
from tests.formats.godhand import test_model_saving as habits
from tests.formats.godhand.modelling import Glb
from tests.formats.test_laws import corrupt
from tests.media.gltf_validator import validate
from tests.support import edited, pixels_of, png_of

MODEL = j3d_models.hero(limbs=2, size=0)
PLAIN, TINTED = "000_limb0", "001_limb1"
LOOKS = "MAT3", "MDL3", "TEX1"
TRIANGLE = np.eye(3), [0, 1, 2]


@cache
def shown(model):
    return views(model)["model.glb"].render().read()


def save(glb, model=MODEL):
    packed = views(model)["model.glb"].apply(Blob.of(bytes(glb)))
    return packed.data.read(), list(packed.warnings)


@pytest.fixture
def glb():
    return Glb(shown(MODEL))


def corner_rows(glb, name, attributes):
    """For each triangle, each corner's attributes and then its weight for every joint."""
    found = []
    for part in glb.parts(name):
        weights = (
            np.eye(j3d_models.JOINTS)[glb.corners(part, "JOINTS_0")]
            * glb.corners(part, "WEIGHTS_0")[..., None]
        )
        own = [glb.corners(part, key) for key in attributes if key in part["attributes"]]
        found.append(np.concatenate([*own, 10 * weights.sum(2)], -1))
    return np.concatenate(found)


def check_same(saved, wanted, name, attributes=("POSITION", "NORMAL", "TEXCOORD_0", "TEXCOORD_1", "COLOR_0")):
    """Every triangle is there, wound the same way, within the steps of the stored numbers."""
    ours, theirs = (corner_rows(glb, name, attributes) for glb in (Glb(shown(saved)), wanted))
    assert len(ours) == len(theirs)
    centres = ours[..., :3].mean(1)
    for triangle in theirs:
        near = ours[abs(centres - triangle[:, :3].mean(0)).max(1) < 1e-3]
        assert min(abs(near - np.roll(triangle, n, 0)).max((1, 2)).min() for n in range(3)) < 0.004


def check_kept(saved, model=MODEL):
    old, new = sections(model), sections(saved)
    assert list(new) == list(old)
    assert [new.get(tag) for tag in LOOKS] == [old.get(tag) for tag in LOOKS]
    assert new["INF1"][0x14:] == old["INF1"][0x14:]
    assert Glb(shown(saved)).world().keys() >= Glb(shown(model)).world().keys() - {PLAIN, TINTED}
    assert Glb(shown(saved)).json["nodes"][:43] == Glb(shown(model)).json["nodes"][:43]
    return Drawing(saved)


def reverse_joints(glb):
    skin = glb.json["skins"][0]
    skin["joints"].reverse()
    skin["inverseBindMatrices"] = glb.put(glb.get(skin["inverseBindMatrices"])[::-1])
    for part in glb.parts():
        glb.change(part, "JOINTS_0", lambda rows: j3d_models.JOINTS - 1 - rows)


def add_noise(glb):
    random = np.random.default_rng(1)
    for part in glb.parts():
        for attribute, noise in ("POSITION", 2e-5), ("NORMAL", 0.007), ("WEIGHTS_0", 1e-6):
            glb.change(part, attribute, lambda rows, by=noise: rows + random.uniform(-by, by, rows.shape))


def drop_what_is_optional(glb):
    for part in glb.parts():
        part["attributes"] = {key: index for key, index in part["attributes"].items() if key[0] in "PJW"}


@pytest.mark.parametrize(
    "habit",
    [
        add_noise,
        reverse_joints,
        drop_what_is_optional,
        habits.shuffle_triangles,
        habits.drop_indices,
        habits.number_the_names,
        habits.scale_in_the_skin,
        habits.encode_pictures_again,
    ],
)
def test_an_exporters_habits_change_nothing(glb, habit):
    habit(glb)
    assert save(glb) == (MODEL, [])


@pytest.mark.parametrize("name", literal.MODELS)
def test_every_kind_of_model_saves_back_unchanged(name):
    model = literal.MODELS[name]
    assert save(shown(model), model)[0] == model


@pytest.mark.parametrize(
    ("attribute", "edit"),
    [
        ("POSITION", lambda rows: rows * (1.5, 1, 2) + np.sin(rows[:, 1:2])),
        ("NORMAL", lambda rows: np.roll(rows, 1, 1)),
        ("TEXCOORD_0", lambda rows: rows * 2 - 3),
        ("TEXCOORD_1", lambda rows: rows[:, ::-1]),
        ("COLOR_0", lambda rows: 1 - rows),
        ("JOINTS_0", lambda rows: rows * 2),
        ("WEIGHTS_0", lambda rows: rows**2 / (rows**2).sum(1, keepdims=True)),
    ],
)
def test_the_same_triangles_with_other_corners_grow_by_at_most_3_per_cent(glb, attribute, edit):
    glb.change(glb.parts(TINTED)[0], attribute, edit)
    saved, warnings = save(glb)
    check_same(saved, glb, TINTED)
    assert check_kept(saved).shapes[0] == Drawing(MODEL).shapes[0]
    assert (len(saved) <= 1.03 * len(MODEL), warnings) == (True, [])


@pytest.mark.parametrize(
    "edit", [lambda rows: rows[30:], lambda rows: rows[::-1], lambda rows: np.roll(rows, 1)[:300]]
)
def test_new_topology_is_put_in_strips(glb, edit):
    glb.change(glb.parts(TINTED)[0], "indices", edit)
    part = glb.parts(TINTED)[0]
    has_area = [len(np.unique(triangle, axis=0)) == 3 for triangle in glb.corners(part)]
    glb.change(part, "indices", lambda rows: rows.reshape(-1, 3)[has_area].reshape(-1, 1))
    saved, _ = save(glb)
    check_same(saved, glb, TINTED)
    check_kept(saved)
    assert len(saved) <= 1.03 * len(MODEL)


def test_random_weights_need_no_more_than_ten_matrices_a_group(glb):
    random, (part,) = np.random.default_rng(2), glb.parts(PLAIN)
    glb.change(part, "JOINTS_0", lambda rows: random.random((len(rows), 42)).argsort()[:, :4])
    glb.change(part, "WEIGHTS_0", lambda rows: random.dirichlet([3] * 4, len(rows)))
    saved, _ = save(glb)
    check_same(saved, glb, PLAIN)
    assert check_kept(saved).groups > 20


def test_a_shape_on_one_joint_is_stored_in_that_joints_space(glb):
    (part,) = glb.parts(PLAIN)
    glb.change(part, "JOINTS_0", lambda rows: 0 * rows + 3)
    drawing = check_kept(save(glb)[0])
    assert drawing.kinds == [0, 3]
    corners = [corner for triangle in drawing.shapes[0] for corner in triangle]
    assert {str(corner["weights"]) for corner in corners} == {"{3: 1}"}
    assert np.allclose(np.percentile([corner[9][0] for corner in corners], [0, 100]), (-10, 35), atol=1e-3)


def test_a_joints_box_follows_its_shapes(glb):
    glb.change(glb.parts(PLAIN)[0], "POSITION", lambda rows: rows - (100, 0, 0))
    radius, least, greatest = Drawing(save(glb)[0]).joint_box(2)  # which points along -X
    assert np.allclose([least[0], greatest[0], radius], (120, 165, 165), atol=0.1)


def test_uvs_that_overflow_their_type_become_floats(glb):
    glb.change(glb.parts(PLAIN)[0], "TEXCOORD_0", lambda rows: rows + 500)
    saved, _ = save(glb)
    check_same(saved, glb, PLAIN)
    assert check_kept(saved).formats[13][1] == 4


def test_a_deleted_object_keeps_its_shape_with_nothing_to_draw(glb):
    del glb.node(PLAIN)["mesh"]
    saved, warnings = save(glb)
    assert list(map(len, check_kept(saved).shapes)) == [0, 288]
    assert warnings == [
        f"{PLAIN} is not in the file, so it is left with nothing to draw; "
        "if that is not meant, export every object"
    ]
    assert save(glb, saved) == (saved, [])
    check_same(save(shown(MODEL), saved)[0], Glb(shown(MODEL)), PLAIN)


@pytest.mark.parametrize("material", ["tex000_limb1", "limb1", "limb1.002"])
def test_a_new_object_joins_the_shape_of_its_material(glb, material):
    glb.add_object("hat", *TRIANGLE, glb.add("materials", {"name": material}))
    glb.node("waist")["children"].append(glb.json["scenes"][0]["nodes"].pop())
    saved, warnings = save(glb)
    shapes = check_kept(saved).shapes
    assert (list(map(len, shapes)), warnings) == ([288, 289], [])
    (hat,) = (triangle for triangle in shapes[1] if triangle[0]["weights"] == {1: 1})
    assert sorted(corner[9] for corner in hat) == [(0, 0, 1), (0, 1, 0), (1, 0, 0)]
    assert np.allclose([corner[10] for corner in hat], 3**-0.5, atol=1e-3)


def test_a_part_that_blender_has_mirrored_faces_outwards(glb):
    glb.json["asset"]["generator"] = "Khronos glTF Blender I/O v5.0.21"
    for attribute in "POSITION", "NORMAL":
        glb.change(glb.parts(PLAIN)[0], attribute, lambda rows: rows * (1, 1, -1) + 0.0)
    saved = save(glb)[0]
    glb.change(glb.parts(PLAIN)[0], "indices", lambda rows: rows[::-1])
    check_same(saved, glb, PLAIN)


def test_a_model_in_other_units_is_warned_of(glb):
    for part in glb.parts():
        glb.change(part, "POSITION", lambda rows: rows * 100)
    assert save(glb)[1] == [
        "it is 100 times the size that it was; check its scale and the units of the export"
    ]


@pytest.mark.parametrize("name", ["eyeLdamA", "mayuRdamB"])
def test_a_mask_of_the_eyes_is_clear_and_is_kept_when_left_out(name):
    model = MODEL.replace(b"limb0\0limb1\0\0\0\0\0", f"limb0\0{name}\0".encode().ljust(16, b"\0"))
    glb = Glb(shown(model))
    solid, clear = glb.json["materials"]
    assert (clear["alphaMode"], clear["pbrMetallicRoughness"]["baseColorFactor"][3]) == ("MASK", 0)
    assert solid["alphaMode"] == "OPAQUE"
    del glb.node(f"001_{name}")["mesh"]
    assert save(glb, model) == (model, [])


def test_a_material_that_leaves_the_screen_as_it_is_is_clear():
    model = literal.with_everything(blend=1).replace(bytes([1, 4, 5, 3]), bytes([1, 0, 1, 3]))
    (material,) = Glb(shown(model)).json["materials"]
    assert material["pbrMetallicRoughness"]["baseColorFactor"][3] == 0


def test_a_second_set_of_colours_is_shown_and_saved():
    arrays = {11: (1, 5, 0, bytes([255, 0, 0, 255])), 12: (1, 5, 0, bytes([0, 255, 0, 255]))}
    more = [evp1([], []), *literal.mat3(channel=1)]
    model = literal.one_list("98 0003 000000 010000 020000", {9: 2, 11: 2, 12: 2}, arrays=arrays, more=more)
    glb = Glb(shown(model))
    glb.change(glb.parts()[0], "COLOR_1", lambda rows: rows[:, [0, 2, 1, 3]])
    ((triangle,),) = Drawing(save(glb, model)[0]).shapes
    assert {(corner[11], corner[12]) for corner in triangle} == {((255, 0, 0, 255), (0, 0, 255, 255))}


def many_positions(glb):
    glb.add_object("rubble", np.random.default_rng(1).random((66_000, 3)), np.arange(66_000), 0)
    glb.node("waist")["children"].append(glb.json["scenes"][0]["nodes"].pop())


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda glb: glb.add_object("hat", *TRIANGLE), "hat has no material.* 2 materials.*tex000_limb0"),
        (lambda glb: glb.node("upper0").update(name="tail"), f'{PLAIN} is weighted to "tail".* 42 bones'),
        (
            lambda glb: glb.change(glb.parts()[0], "POSITION", lambda rows: rows + np.inf),
            f"{PLAIN} has a pos",
        ),
        (lambda glb: glb.json["scenes"][0].update(nodes=[0]), "no triangles"),
        (many_positions, f"{PLAIN} takes the model to 66,312 positions; the limit is 65,535"),
    ],
)
def test_what_cannot_be_stored_is_refused(glb, edit, cause):
    edit(glb)
    with pytest.raises(PackError, match=cause):
        save(glb)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (literal.with_everything(), "000_cloth has texture matrices"),
        (
            literal.model(joints={"root": joint((0, 0, 0), scale=(0, 1, 1))}),
            "000_shape follows a bone whose scale is 0",
        ),
    ],
    ids=["texture matrices", "scale"],
)
def test_what_the_stored_model_rules_out_is_refused(model, cause):
    glb = Glb(shown(model))
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows + 1)
    with pytest.raises(PackError, match=cause):
        save(glb, model)


def test_a_billboard_stays_one():
    model = literal.model([Shape({9: 2}, [([0], literal.TRIANGLE)], kind=2)], more=[evp1([], [])])
    glb = Glb(shown(model))
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows + 1)
    assert Drawing(save(glb, model)[0]).kinds == [2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["demo", "kept slots", "eight weights", "Maya"])
def test_an_edit_of_a_corrupt_model_is_saved_or_refused(name):
    random, glb, outcomes = Random(name), Glb(shown(literal.MODELS[name])), set()
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows + 1)
    for _ in range(40):
        model = corrupt(literal.MODELS[name], random)
        if model[:8] == literal.MODELS[name][:8] and len(model) > 32 and "model.glb" in views(model):
            try:
                outcomes.add(bool(shown(save(glb, model)[0])))
            except PackError:
                outcomes.add(False)
    assert True in outcomes


def test_geometry_and_a_picture_are_saved_together(glb):
    glb.change(glb.parts(PLAIN)[0], "POSITION", lambda rows: rows + 1)
    saved = edited(MODEL, {"file.d/model.glb": bytes(glb), "file.d/000_skin.png": png_of(checks(32, 32))})
    check_same(saved, glb, PLAIN)
    assert np.array_equal(pixels_of(views(saved)["000_skin.png"].render().read()), checks(32, 32))
    current = Glb(views(saved)["model.glb"].refresh(Blob.of(bytes(glb))).read())
    assert np.array_equal(pixels_of(current.view(current.json["images"][0]["bufferView"])), checks(32, 32))
    assert save(glb, saved) == save(current, saved) == (saved, [])


@pytest.mark.heavy
def test_an_edited_model_is_valid_gltf(glb):
    glb.change(glb.parts(TINTED)[0], "indices", lambda rows: rows[30:])
    repainted = edited(MODEL, {"file.d/000_skin.png": png_of(checks(32, 32))})
    for data in shown(save(glb)[0]), views(repainted)["model.glb"].refresh(Blob.of(shown(MODEL))).read():
        assert validate(data)["issues"]["numWarnings"] == 0


def test_a_new_material_is_warned_of(glb):
    glb.parts(PLAIN)[0]["material"] = glb.add("materials", {"name": "Gold"})
    saved, (warning,) = save(glb)
    assert saved == MODEL and warning.startswith('000_limb0 keeps its material, since "Gold" is none')


def test_a_new_value_leaves_the_other_indexes_as_they_were(glb):
    glb.change(glb.parts(PLAIN)[0], "POSITION", lambda rows: rows + 1)
    model, _ = save(glb)
    glb = Glb(shown(model))
    # The first vertex shares its position with the one across a seam.
    glb.change(glb.parts(PLAIN)[0], "POSITION", lambda rows: rows + np.eye(len(rows), 1) / 100)
    old, new = (np.frombuffer(sections(one)["SHP1"], "u1") for one in (model, save(glb, model)[0]))
    assert 0 < np.count_nonzero(old != new) <= 16


def test_a_colour_in_place_of_a_picture_is_warned_of(glb):
    glb.json["materials"][0]["pbrMetallicRoughness"] = {"baseColorFactor": [1, 0, 0, 1]}
    saved, (warning,) = save(glb)
    assert saved == MODEL and warning.startswith("the new base colour of tex000_limb0 is not saved")
