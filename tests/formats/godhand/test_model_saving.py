"""Saving model.glb."""

import copy
from random import Random

import numpy as np
import pytest

from gdfs.core.errors import PackError
from gdfs.demo.figure import packers
from gdfs.demo.figure.packers import Piece
from gdfs.demo.figure.shapes import sheet
from scripts.bench import models as bench
from tests.formats.godhand.modelling import Subject
from tests.formats.specimens import models as specimens
from tests.support import edited, pixels_of, png_of, read

EVERYTHING = ("POSITION", "TEXCOORD_0", "NORMAL", "COLOR_0", "JOINTS_0", "WEIGHTS_0")
TRIANGLE = np.eye(3), [0, 1, 2]


@pytest.fixture
def figure():
    return Subject(specimens.figure_dat())


@pytest.fixture
def room():
    return Subject(specimens.room_dat())


@pytest.fixture
def glb(figure):
    return figure.glb()


def causes(saved):
    return [warning.partition(";")[0] for warning in saved.warnings]


def grid(across, down):
    points = np.array([(x / 50, y / 50, 0) for y in range(down + 1) for x in range(across + 1)])
    squares = np.array([y * (across + 1) + x for y in range(down) for x in range(across)])
    return points, (squares[:, None] + (0, 1, across + 1, 1, across + 2, across + 1)).reshape(-1, 3)


def shuffle_triangles(glb):
    for part in glb.parts():
        glb.change(part, "indices", lambda rows: np.roll(rows.reshape(-1, 3)[::-1], 1, 1).reshape(-1, 1))


def drop_indices(glb):
    for part in glb.parts():
        order = glb.get(part.pop("indices"))[:, 0]
        for attribute in part["attributes"]:
            glb.change(part, attribute, lambda rows, order=order: rows[order])


def reverse_joints(glb):
    skin = glb.json["skins"][0]
    skin["joints"].reverse()
    skin["inverseBindMatrices"] = glb.put(glb.get(skin["inverseBindMatrices"])[::-1])
    for part in glb.parts():
        glb.change(part, "JOINTS_0", lambda rows: 4 - rows)


def number_the_names(glb):
    for item in glb.json["nodes"] + glb.json["materials"] + glb.json["images"]:
        item["name"] += ".001"


def add_noise(glb):
    random = np.random.default_rng(1)
    for part in glb.parts():
        for attribute, noise in (
            ("POSITION", 5e-7),
            ("NORMAL", 0.007),
            ("TEXCOORD_0", 1e-6),
            ("COLOR_0", 0.004),
        ):
            glb.change(part, attribute, lambda rows, by=noise: rows + random.uniform(-by, by, rows.shape))


def interleave(glb):
    for attributes in (part["attributes"] for part in glb.parts()):
        view = glb.add_view(
            np.hstack([glb.get(attributes[key]) for key in ("NORMAL", "POSITION")]).tobytes(), byteStride=24
        )
        glb.json["accessors"][attributes["NORMAL"]].update(bufferView=view)
        glb.json["accessors"][attributes["POSITION"]].update(bufferView=view, byteOffset=12)


def make_sparse(glb):
    for part in glb.parts():
        accessor = glb.json["accessors"][part["attributes"]["POSITION"]]
        places = {"bufferView": glb.add_view(bytes(range(accessor["count"]))), "componentType": 5121}
        values = {"bufferView": accessor.pop("bufferView")}
        accessor["sparse"] = {"count": accessor["count"], "indices": places, "values": values}


def drop_what_is_optional(glb):
    for part in glb.parts():
        del part["attributes"]["NORMAL"], part["attributes"]["COLOR_0"]


def drop_alpha(glb):
    for part in glb.parts():
        glb.change(part, "COLOR_0", lambda rows: rows[:, :3])


def drop_empty_triangles(glb):
    for part in glb.parts():
        has_area = [len(np.unique(triangle + 0.0, axis=0)) == 3 for triangle in glb.corners(part)]
        part["indices"] = glb.put(glb.get(part["indices"]).reshape(-1, 3)[has_area].reshape(-1, 1))


def scale_in_the_skin(glb):
    skin = glb.json["skins"][0]
    columns = glb.get(skin["inverseBindMatrices"]).reshape(-1, 4, 4) * np.array([[0.01], [0.01], [0.01], [1]])
    skin["inverseBindMatrices"] = glb.put(columns.reshape(-1, 16))
    for part in glb.parts():
        glb.change(part, "POSITION", lambda rows: rows * 100)


def encode_pictures_again(glb):
    for image in glb.json["images"]:
        image.update(name="other", bufferView=glb.add_view(png_of(pixels_of(glb.view(image["bufferView"])))))


HABITS = [
    add_noise,
    shuffle_triangles,
    reverse_joints,
    drop_empty_triangles,
    drop_alpha,
    scale_in_the_skin,
    encode_pictures_again,
    drop_indices,
    interleave,
    make_sparse,
    drop_what_is_optional,
    number_the_names,
]


@pytest.mark.parametrize("habits", [[], *([habit] for habit in HABITS), HABITS[:8]])
def test_an_exporters_habits_change_nothing(figure, glb, habits):
    for habit in habits:
        habit(glb)
    saved = figure.save(glb)
    assert (saved.data, saved.warnings) == (figure.data, [])


@pytest.mark.parametrize("habit", [len, shuffle_triangles, drop_indices, drop_empty_triangles])
def test_moved_vertices_keep_their_strips(figure, glb, habit):
    for part in glb.parts():
        glb.change(part, "POSITION", lambda rows: rows * (1.5, 1, 2) + rows[:, 1:2] ** 2)
    wanted = glb.triangles(attributes=EVERYTHING)
    if habit is not len:
        habit(glb)
    saved = figure.save(glb)
    assert saved.glb().triangles(attributes=EVERYTHING) == wanted
    assert len(saved.data) == len(figure.data)
    assert saved.data.count(bytes([90, 200, 64])) == figure.data.count(bytes([90, 200, 64])) > 0


def test_vertices_that_are_torn_apart_keep_their_strips(figure, glb):
    random = np.random.default_rng(3)
    for part in glb.parts():
        glb.change(part, "POSITION", lambda rows: rows + random.normal(0, 0.05, rows.shape))
    saved = figure.save(glb)
    assert saved.glb().triangles() == glb.triangles()
    assert len(saved.data) == len(figure.data)


@pytest.mark.parametrize(
    ("attribute", "edit"),
    [
        ("TEXCOORD_0", lambda rows: rows * 2 - 3),
        ("NORMAL", lambda rows: -rows),
        ("COLOR_0", lambda rows: 0 * rows + 0.25),
        ("JOINTS_0", lambda rows: rows * 2),
        ("WEIGHTS_0", lambda rows: rows[:, [1, 0, 2, 3]]),
        ("indices", lambda rows: rows[3:]),
        ("indices", lambda rows: rows[::-1]),
    ],
)
def test_an_edit_of_one_buffer_is_saved_and_leaves_the_others(figure, glb, attribute, edit):
    glb.change(glb.parts("001_legs")[1], attribute, edit)
    saved = figure.save(glb)
    assert saved.glb().triangles(attributes=EVERYTHING) == glb.triangles(attributes=EVERYTHING)
    (head, (left, right, spare)), before = saved.buffers(), figure.buffers()
    assert (head, left, spare) == (before[0], before[1][0], before[1][2])
    assert right != before[1][1]
    assert saved.warnings == []


def test_added_faces_go_in_a_buffer_of_their_own(figure, glb):
    glb.change(glb.parts("001_legs")[1], "indices", lambda rows: np.vstack([rows, rows[::-1]]))
    saved = figure.save(glb)
    assert saved.glb().triangles(attributes=EVERYTHING) == glb.triangles(attributes=EVERYTHING)
    assert saved.buffers()[1][:-1] == figure.buffers()[1]


def test_flat_shading_is_saved(figure, glb):
    drop_indices(glb)
    part = glb.parts("001_legs")[0]
    glb.change(part, "NORMAL", lambda rows: np.resize(np.eye(3).repeat(3, 0), rows.shape))
    after = figure.save(glb).glb()
    normals = after.corners(after.parts("001_legs")[0], "NORMAL")
    assert (normals == normals[:, :1]).all() and len(np.unique(normals[:, 0], axis=0)) == 3


def test_new_strips_are_no_longer_than_the_stored_and_keep_bright_colours(figure):
    subject = Subject({"a.md": bench.md(Random(1), 40_000)})
    glb = subject.glb()
    for part in glb.parts():
        glb.change(part, "indices", lambda rows: rows[3:])
    add_noise(glb)
    assert len(subject.save(glb).data) < len(subject.data)
    glb = figure.glb()
    glb.change(glb.parts("001_legs")[0], "indices", lambda rows: rows[3:])
    assert bytes([160, 90, 200, 64]) in figure.save(glb).buffers()[1][0]


def test_another_material_of_the_bank_changes_one_byte(figure, glb):
    glb.parts("001_legs")[0]["material"] = 2
    saved = figure.save(glb)
    assert [(a, b) for a, b in zip(figure.data, saved.data, strict=True) if a != b] == [(0, 2)]


def test_the_three_heaviest_weights_are_kept(figure, glb):
    (part,) = glb.parts("000_head")
    glb.change(part, "JOINTS_0", lambda rows: 0 * rows + (4, 0, 2, 1))
    glb.change(part, "WEIGHTS_0", lambda rows: 0 * rows + (0.3, 0.1, 0.3, 0.3))
    saved = figure.save(glb)
    assert saved.buffers()[0][0][-8:] == bytes([0, 4, 8, 16, 34, 33, 33, 0])
    assert saved.warnings == [
        "000_head: a vertex keeps only its 3 heaviest weights; use Limit Total to choose them"
    ]


def test_a_deleted_object_keeps_its_node_with_nothing_to_draw(figure, glb):
    del glb.node("000_head")["mesh"]
    saved = figure.save(glb)
    after = saved.glb()
    assert after.names() == ["000_head", "001_legs"]
    assert len(after.corners(after.parts("000_head")[0])) == 1
    assert after.triangles() == glb.triangles()
    assert saved.save(glb).data == saved.save(after).data == saved.data


def test_a_new_object_is_weighted_or_else_bound(figure, glb):
    weights = {"JOINTS_0": [[3, 1, 0, 0]] * 3, "WEIGHTS_0": [[0.75, 0.25, 0, 0]] * 3}
    glb.add_object("legs", *TRIANGLE, 2, weights, skin=0)
    glb.add_object(
        "knee guard", TRIANGLE[0] / 10, TRIANGLE[1], 1, translation=[0.1, 0.5, 0], scale=[-1, 1, 1]
    )
    glb.add_object("bell", *TRIANGLE, 0)
    glb.node("bone04")["children"] = [glb.json["scenes"][0]["nodes"].pop()]
    saved = figure.save(glb)
    after = saved.glb()
    assert saved.buffers()[:2] == figure.buffers()
    assert after.names()[2:] == ["002_bell", "003_legs1", "004_knee_gua"]
    assert [buffers[0][-7:-1] for buffers in saved.buffers()[2:]] == [
        bytes([16, 0, 0, 100, 0, 0]),
        bytes([4, 12, 0, 25, 75, 0]),
        bytes([8, 0, 0, 100, 0, 0]),
    ]
    (mirrored,) = after.corners(after.parts("004_knee_gua")[0])
    assert np.allclose(mirrored.min(0), (0, 0.5, 0))
    assert np.sign(np.cross(*(mirrored[1:] - mirrored[0]))).tolist() == [-1, 1, 1]
    assert causes(saved) == ["knee guard has no weights, and is bound to the nearest bone, bone02"]


def test_shape_keys_are_saved_as_they_are_mixed(figure, glb):
    (part,) = glb.parts("000_head")
    wanted, points = np.add(glb.corners(part), (0.25, 0, 0)), glb.get(part["attributes"]["POSITION"])
    part["targets"] = [{"POSITION": glb.put(0 * points + step)} for step in ((1, 0, 0), (0, 1, 0))]
    glb.json["meshes"][0]["weights"] = [0.25, 0]
    after = figure.save(glb).glb()
    assert np.allclose(after.corners(after.parts("000_head")[0]), wanted, atol=1e-6)


def test_a_model_at_100_times_its_size_is_warned_of(figure, glb):
    for part in glb.parts():
        glb.change(part, "POSITION", lambda rows: rows * 100)
    assert causes(figure.save(glb)) == ["it is 100 times the size that it was"]


def test_a_copy_joins_its_node_and_a_renamed_object_keeps_it(figure, glb):
    glb.add_object("001_legs.001", *TRIANGLE, 0)
    glb.node("000_head")["name"] = "Head"
    saved = figure.save(glb)
    assert [len(buffers) for buffers in saved.buffers()] == [1, 4]
    assert saved.buffers()[1][3][-7:-1] == bytes([4, 8, 0, 33, 67, 0])
    assert causes(saved) == [
        "001_legs.001: vertices with no weights follow the bones of the nearest stored vertex"
    ]


def test_a_large_mesh_is_split_into_buffers(room):
    glb = room.glb()
    corners = np.random.default_rng(4).integers(-3000, 3000, (66_000, 3)) / 100
    glb.add_object("rubble", corners, np.arange(len(corners)), 0)
    after = room.save(glb).glb()
    assert [len(after.corners(part)) for part in after.parts("002_rubble")] == [21_845, 155]


def test_scenery_is_saved_where_it_was_put(room):
    glb = room.glb()
    glb.node("001_wall").update(translation=[3, 1, 0], rotation=[0, 1, 0, 0])
    glb.add_object("far", *grid(2, 2), 0, translation=[900.25, 0, 0])
    saved = room.save(glb)

    def bounds(glb, name):
        matrix = glb.world()[name]
        points = glb.corners(glb.parts(name)[0]).reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]
        return points.min(0), points.max(0)

    assert np.allclose(bounds(saved.glb(), "001_wall"), bounds(glb, "001_wall"), atol=0.02)
    assert np.allclose(bounds(saved.glb(), "002_far"), bounds(glb, "far"), atol=0.005)
    assert saved.buffers()[0] == room.buffers()[0]
    assert "NORMAL" not in saved.glb().parts("002_far")[0]["attributes"]


def test_nodes_that_share_a_mesh_part_when_one_is_edited():
    data = bytearray(
        packers.scr(
            [Piece(name, [packers.room_buffer([sheet((0, 0, 0), (1, 0, 0), (0, 1, 0))], 0)]) for name in "ab"]
        )
    )
    second = int.from_bytes(data[20:24], "little")
    data[second : second + 4] = (32 - second).to_bytes(4, "little", signed=True)
    subject = Subject({"a.scr": bytes(data)})
    glb = subject.glb()
    glb.change(glb.parts("001_b")[0], "POSITION", lambda rows: rows + 1)
    assert subject.save(glb).glb().triangles() == glb.triangles()


def test_colours_from_blender_3_4_are_not_believed(figure, glb):
    glb.json["asset"]["generator"] = "Khronos glTF Blender I/O v3.4.50"
    for part in glb.parts():
        glb.change(part, "COLOR_0", lambda rows: rows[::-1] / 2)
    saved = figure.save(glb)
    assert saved.data == figure.data
    assert "vertex colours" in "".join(saved.warnings)


def test_a_picture_changed_in_the_glb_is_warned_of_and_one_changed_in_the_bank_is_not(figure, glb):
    red = png_of(np.full((8, 8, 4), (255, 0, 0, 255), np.uint8))
    repainted = Subject(edited(specimens.figure_dat(), {"000.tm3.d/001_cut.png": red}))
    assert repainted.read() != figure.read()
    assert repainted.save(glb).warnings == []
    glb.json["images"][1]["bufferView"] = glb.add_view(red)
    assert repainted.save(glb).warnings == []
    assert figure.save(glb).warnings == [
        "000.tm3.d/001_cut.png is not packed from a .glb; save what you painted over the PNG itself"
    ]


def test_no_uri_is_followed(figure, glb, tmp_path):
    (tmp_path / "same.png").write_bytes(glb.view(glb.json["images"][0].pop("bufferView")))
    glb.json["images"][0]["uri"] = (tmp_path / "same.png").as_uri()
    assert "000_solid.png is not packed" in figure.save(glb).warnings[0]
    (tmp_path / "same.bin").write_bytes(glb.binary)
    glb.json["buffers"][0]["uri"] = (tmp_path / "same.bin").as_uri()
    with pytest.raises(PackError, match="URI"):
        figure.save(glb)


def head(attribute, edit):
    return lambda glb: glb.change(glb.parts("000_head")[0], attribute, edit)


def move_a_bone(glb):
    skin = glb.json["skins"][0]
    glb.node("bone04")["translation"][0] += 1
    skin["inverseBindMatrices"] = glb.put(
        glb.get(skin["inverseBindMatrices"]) - np.outer(np.eye(5)[4], np.eye(16)[12])
    )


@pytest.mark.parametrize(
    ("edit", "warning"),
    [
        (move_a_bone, "bone04 stays where it was"),
        (lambda glb: glb.node("bone02").update(rotation=[1, 0, 0, 0]), "pose is not saved"),
        (lambda glb: glb.node("000_head").update(translation=[1, 0, 0]), "000_head is skinned"),
        (lambda glb: glb.parts()[0].update(targets=[{}]), "000_head: shape keys"),
        (lambda glb: glb.node("000_head").pop("skin"), "000_head: vertices with no weights"),
        (
            lambda glb: glb.json["materials"].__setitem__(1, {"name": "Chrome"}),
            "2 objects have no picture",
        ),
    ],
)
def test_what_is_left_out_is_warned_of(figure, glb, edit, warning):
    edit(glb)
    saved = figure.save(glb)
    assert warning in saved.warnings[0]
    assert saved.buffers()[0] == figure.buffers()[0]


def add_many_objects(glb):
    for n in range(254):
        glb.add_object(f"bit{n}", *TRIANGLE)


def claim_many_vertices(glb):
    glb.json["accessors"][glb.parts()[0]["attributes"]["POSITION"]] = {
        "count": 1 << 40,
        "type": "VEC3",
        "componentType": 5126,
    }


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (head("TEXCOORD_0", lambda rows: rows * 9), "000_head has a UV out of range; the limit is 8"),
        (head("POSITION", lambda rows: rows * np.nan), "000_head has a vertex whose position"),
        (head("indices", lambda rows: rows + 1000), "whole numbers below"),
        (head("NORMAL", lambda rows: rows[1:]), "000_head differ in length"),
        (lambda glb: glb.node("bone00").update(name="bone42"), '000_head is weighted to "bone42".* 5 bones'),
        (lambda glb: glb.json["materials"][1].update(name="tex003"), "000_head uses tex003.* tex002"),
        (add_many_objects, "bit253 takes it past the limit of 255 objects"),
        (claim_many_vertices, "limit of 16,777,216"),
        (lambda glb: glb.node("bone04").update(children=[0]), "own ancestor"),
        (lambda glb: glb.json["scenes"][0].update(nodes=[0]), "no triangles"),
        (
            lambda glb: glb.json.update(extensionsRequired=["KHR_draco_mesh_compression"]),
            "without compression",
        ),
    ],
)
def test_what_cannot_be_stored_is_refused(figure, glb, edit, cause):
    edit(glb)
    with pytest.raises(PackError, match=cause):
        figure.save(glb)


def test_the_limits_of_scenery_and_of_buffers_are_named(room):
    glb = room.glb()
    glb.node("000_floor")["scale"] = [200, 1, 1]
    with pytest.raises(PackError, match=r"000_floor reaches 400.00 m.* 327.67 m"):
        room.save(glb)
    bankless = Subject({"a.scr": room.data})
    glb = bankless.glb()
    parts = glb.json["meshes"][0]["primitives"]
    parts += [parts[0] | {"material": glb.add("materials", {"name": f"tex{n:03}"})} for n in range(1, 17)]
    with pytest.raises(PackError, match="000_floor needs 17 buffers, and the limit is 16"):
        bankless.save(glb)


@pytest.mark.parametrize("data", [b"", b"{}" * 20, b"glTF\2\0\0\0" + bytes(4) + b"\xff\xff\0\0JSON"])
def test_other_files_are_refused(figure, data):
    with pytest.raises(PackError):
        figure.save(data)


def places_in(item):
    for key in item if isinstance(item, dict) else range(len(item)):
        yield item, key
        if isinstance(item[key], dict | list):
            yield from places_in(item[key])


def test_a_damaged_glb_is_saved_or_refused(figure, room):
    random, outcomes = Random(5), set()
    values = [
        None,
        -1,
        0,
        1,
        3,
        1 << 40,
        10**400,
        0.5,
        1e300,
        float("nan"),
        "x",
        "VEC4",
        5121,
        [],
        [1],
        {},
        True,
    ]
    for subject, sound in [(figure, figure.glb()), (room, room.glb())] * 60:
        glb = copy.deepcopy(sound)
        for _ in range(2):
            holder, key = random.choice(list(places_in({"all": glb.json | {"buffers": []}}))[1:])
            holder[key] = copy.copy(random.choice(values))
        glb.binary[random.randrange(len(glb.binary))] = 0xFF
        try:
            outcomes.add(subject.save(glb).glb().json["asset"]["generator"])
        except PackError:
            outcomes.add("refused")
    assert outcomes == {"gdfs", "refused"}


def test_a_save_goes_into_the_dat(glb):
    head("POSITION", lambda rows: rows * 2)(glb)
    data = edited(specimens.figure_dat(), {"001.md.d/model.glb": bytes(glb)})
    assert len(data) == len(specimens.figure_dat())
    assert Subject({"a.md": read(data, "001.md")}).glb().triangles() == glb.triangles()
