"""Saving a DZB's model.glb."""

import re
from random import Random
from struct import pack, unpack_from

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import j3d_packers
from tests.formats.gamecube.j3d.support import views
from tests.formats.godhand import test_model_saving as habits
from tests.formats.godhand.modelling import Glb
from tests.formats.test_laws import corrupt
from tests.formats.windwaker.test_collision import ISLAND, LITERAL, is_collision
from tests.formats.windwaker.walking import tables, walk
from tests.media.gltf_validator import validate

PLAIN = 0x07FFE0FF, 0xFF, 0xFFFFFF00, 0
WATER, LAVA = 0x100, 0x200
RAMP = [(0, 0, 0), (0, 50, 100), (100, 50, 0)], [0, 1, 2]


def shown(data):
    return Glb(views(data)["model.glb"].render().read())


def save(glb, data=ISLAND):
    packed = views(data)["model.glb"].apply(Blob.of(bytes(glb)))
    return packed.data.read(), list(packed.warnings)


def with_random_properties(seed=1):
    """A floor whose triangles each have their own property, from nearly plain to wholly random."""
    random = Random(seed)
    floor = [(((x, 0, 0), (x, 0, 9), (x + 9, 0, 0)), x // 10) for x in range(0, 400, 10)]
    back_to_back = [(floor[0][0][::-1], 1), (floor[0][0], 2)]
    data = bytearray(j3d_packers.dzb({"floor." + "long" * 20: floor + back_to_back}, [63] * len(floor)))
    for number in range(len(floor)):
        flips = sum(1 << bit for bit in random.sample(range(128), 1 + number * number // 13))
        words = [word ^ flips >> 32 * n & 0xFFFFFFFF for n, word in enumerate(PLAIN)]
        at = unpack_from(">I", data, 0x2C)[0] + 16 * number
        data[at : at + 16] = pack(">4I", *words)
    return bytes(data)


@pytest.fixture
def glb():
    return shown(ISLAND)


def give_material(glb, name, material):
    for part in glb.parts(name):
        part["material"] = glb.add("materials", {"name": material})


def number_the_names(glb):
    for item in glb.json["nodes"] + glb.json["materials"]:
        item["name"] += ".001"


def rename(glb):
    glb.node("000_top")["name"] = "lawn"


def leave_out_materials(glb):
    for part in glb.parts():
        del part["material"]


@pytest.mark.parametrize(
    "habit", [habits.shuffle_triangles, habits.drop_indices, number_the_names, rename, leave_out_materials]
)
def test_an_exporters_habits_change_nothing(glb, habit):
    habit(glb)
    assert save(glb) == (ISLAND, [])


def test_a_moved_vertex_keeps_its_number(glb):
    glb.change(
        glb.parts("000_top")[0], "POSITION", lambda rows: rows + ~rows.any(1, keepdims=True) * (0, 30, 0)
    )
    habits.drop_indices(glb)
    saved, _ = save(glb)
    assert saved == ISLAND[:0x38] + pack(">f", 30) + ISLAND[0x3C:]


def test_moving_everything_changes_only_the_vertices(glb):
    for name in glb.names():
        glb.node(name)["translation"] = [100, 0, 0]
    old, new = tables(ISLAND), tables(save(glb)[0])
    assert new[1:] == old[1:]
    assert np.allclose(np.subtract(new[0], old[0]), (100, 0, 0), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "words", "medium"),
    [
        ("surface00_wall00_exit05", (0x07F8A0FF, 0xFF, 0xFFFFFF00, 0), 0),
        ("Exit 5.001", (0x07F8A0FF, 0xFF, 0xFFFFFF00, 0), 0),
        ("water", (0x07FFE0FF, 0x1300FF, 0xFFFFFF00, 0), WATER),
        ("surface00_wall00_grass", (0x07FFE0FF, 0x400FF, 0xFFFFFF00, 0), 0),
        ("sand water", (0x07FFE0FF, 0xB00FF, 0xFFFFFF00, 0), WATER),
        ("surface19", (0x07FFE0FF, 0x1300FF, 0xFFFFFF00, 0), 0),
        ("surface03 lava", (0x07FFE0FF, 0x300FF, 0xFFFFFF00, 0), LAVA),
        ("grass_wall1_special2_ground3_respawn4", (0x07FFE0FF, 0x642104, 0xFFFFFF00, 0), 0),
        ("stagecam1 sound2 env3 cam4 roomcam5 path6 point7 pass8", (0x001FE201, 0xFF, 0x07060504, 8), 0),
    ],
)
def test_a_materials_name_says_what_the_ground_is(glb, name, words, medium):
    give_material(glb, "000_top", name)
    saved, warnings = save(glb)
    wanted = [
        met._replace(words=words, medium=medium, flags=0xFF | medium) if met.group == "top" else met
        for met in walk(ISLAND)
    ]
    assert (walk(saved), warnings) == (dict.fromkeys(wanted, 1), [])
    assert tables(saved)[0] == tables(ISLAND)[0]
    assert save(shown(saved), saved) == (saved, [])


def test_water_can_be_made_solid_again(glb):
    give_material(glb, "000_top", "water")
    flooded, _ = save(glb)
    glb = shown(flooded)
    give_material(glb, glb.names()[-1], "surface00")
    assert walk(save(glb, flooded)[0]) == walk(ISLAND)


def test_no_property_is_lost_and_every_name_fits_blender():
    data = with_random_properties()
    glb = shown(data)
    assert max(len(item["name"].encode()) for item in glb.json["materials"] + glb.json["nodes"]) <= 59
    assert [name.partition(".")[2] for name in glb.names()] == ["", "001", "002"]
    glb.add_object("ramp", *RAMP, 0)
    after = walk(save(glb, data)[0])
    assert (after - walk(data)).total() == 1 and not walk(data) - after


def test_deleting_the_exit_from_any_name_takes_it_away():
    data = with_random_properties()
    glb = shown(data)
    assert any(re.search("_exit.*_x", item["name"]) for item in glb.json["materials"])
    for item in glb.json["materials"]:
        item["name"] = re.sub("_exit[0-9]+", "", item["name"])
    wanted = {met._replace(words=(met.words[0] | 0x3F << 13, *met.words[1:])) for met in walk(data)}
    assert set(walk(save(glb, data)[0])) == wanted


def test_a_new_object_is_a_new_group_with_the_flags_of_the_nearest():
    at = unpack_from(">I", ISLAND, 0x24)[0] + 0x33
    data = ISLAND[:at] + b"\7" + ISLAND[at + 1 :]  # the top's row of RTBL
    glb = shown(data)
    glb.add_object("坂.001", *RAMP, scale=[-1, 1, 1])
    saved, warnings = save(glb, data)
    (ramp,) = walk(saved) - walk(data)
    assert ramp == (((-100, 50, 0), (0, 50, 100), (0, 0, 0)), PLAIN, "坂", 7, 0, 0)
    assert [warning.partition(";")[0] for warning in warnings] == [
        "坂.001 has no material, so it is plain ground"
    ]
    assert save(glb, saved)[0] == saved


def test_a_deleted_object_leaves_its_group_empty(glb):
    del glb.node("000_top")["mesh"]
    saved, _ = save(glb)
    assert walk(saved) == {met: 1 for met in walk(ISLAND) if met.group != "top"}
    assert shown(saved).names() == ["001_shore"]


def test_a_large_floor_has_a_deep_tree_of_small_blocks(glb):
    points, triangles = habits.grid(40, 40)
    glb.add_object("field", points[:, [1, 2, 0]] * 400, triangles, 0)
    saved, _ = save(glb)
    after, (vertices, stored, blocks, *_) = walk(saved), tables(saved)
    assert len(after) == after.total() == len(stored) == 3200 + 36
    runs = np.split(np.array(vertices)[np.array(stored)[:, :3]], [first for (first,) in blocks[1:]])
    assert max(map(len, runs)) <= 8
    assert np.median([np.ptp(run, axis=(0, 1)).max() for run in runs]) <= 3 * 8
    assert len(vertices) == 41 * 41 + 13 + 24


def test_groups_that_the_game_did_not_walk_collide_once_it_is_rebuilt():
    at = unpack_from(">I", ISLAND, 0x24)[0] + 0x26
    data = ISLAND[:at] + b"\xff\xff" + ISLAND[at + 2 :]  # the top has no next sibling
    glb = shown(data)
    assert (save(glb, data)[0], len(walk(data))) == (data, 12)
    glb.add_object("ramp", *RAMP, 0)
    assert not walk(ISLAND) - walk(save(glb, data)[0])


def test_words_that_mean_nothing_are_warned_of_once(glb):
    give_material(glb, "000_top", "watr")
    assert save(glb)[1] == [
        '"watr" in the material "watr" names no property, so it is ignored; '
        "use words such as grass, water or exit05"
    ]
    give_material(glb, "001_shore", "exit")
    (warning,) = save(glb)[1]
    assert warning.startswith(
        "2 words in materials' names name no property, so they are ignored (watr, exit)"
    )


def test_other_units_are_warned_of(glb):
    for name in glb.names():
        glb.node(name)["scale"] = [0.01] * 3
    assert save(glb)[1] == [
        "it is 1/100 of the size that it was; check its scale and the units of the export"
    ]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda glb: give_material(glb, "000_top", "exit64"), '"exit64" has exit 64, and the limit is 63'),
        (
            lambda glb: give_material(glb, "000_top", "exit5_wall00_exit02"),
            "both exit05 and exit02; keep one",
        ),
        (lambda glb: give_material(glb, "000_top", "lava_water"), "both lava and water"),
        (lambda glb: glb.node("000_top").update(scale=[1e30] * 3), "000_top has a position"),
        (lambda glb: glb.json["scenes"][0].update(nodes=[]), "no triangles"),
        (
            lambda glb: glb.add_object("sea", *habits.grid(200, 200), 0),
            "sea takes it to 80,036 triangles; the limit is 65,534",
        ),
    ],
)
def test_what_cannot_be_stored_is_refused(glb, edit, cause):
    edit(glb)
    with pytest.raises(PackError, match=cause):
        save(glb)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sound", [ISLAND, LITERAL], ids=["demo", "literal"])
def test_an_edit_of_corrupt_collision_is_saved_or_refused(sound):
    random, glb, outcomes = Random(1), shown(sound), set()
    glb.add_object("ramp", *RAMP, 0)
    for data in filter(is_collision, (corrupt(sound, random) for _ in range(150))):
        try:
            outcomes.add(len(shown(save(glb, data)[0]).names()))
        except PackError:
            outcomes.add("refused")
    assert outcomes <= {3, "refused"} and outcomes


@pytest.mark.heavy
def test_every_kind_of_ground_is_valid_gltf():
    assert (
        validate(views(with_random_properties())["model.glb"].render().read())["issues"]["numWarnings"] == 0
    )
