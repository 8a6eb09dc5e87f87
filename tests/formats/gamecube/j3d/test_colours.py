"""materials.csv, on sections laid out byte by byte, and the merging of mods' versions of a model."""

from struct import unpack_from

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo.j3d_packers import j3d, name_table, section, shorts
from gdfs.formats.base import Context
from gdfs.formats.layout import big_words
from tests.formats.gamecube.j3d.support import checks, pictures, sections, views
from tests.formats.gamecube.j3d.test_geometry import BDL
from tests.formats.godhand.modelling import Glb
from tests.support import edited, opened, png_of

hexed = bytes.fromhex
HEADER = "material,colour,r,g,b,a"
COMMANDS = hexed(
    "61 41 000000  08 30 00000000"
    "61 e4 0ff7fb  61 e5 12c028  61 e5 12c028  61 e5 12c028"  # register 1
    "61 e4 804001  61 e5 802003"  # konst 2
    "10 0001 100c 0a141eff ffffffff  10 0000 100a 32323232"
).ljust(96, b"\0")
TAIL = b"what comes after the colours...."


def model(names=("cloth", "=skin"), shares_lists=False):
    """Both materials have one record, with six colours."""
    record = bytearray(b"\xff" * 0x14C)
    for at, index in {0x08: 0, 0x0A: 1, 0x14: 0, 0x98: 0, 0xDE: 0, 0xE2: 0}.items():
        record[at : at + 2] = shorts(index)
    tables = {
        0x0C: bytes(record),
        0x10: shorts(0, 0),
        0x14: name_table(names),
        0x20: hexed("0a141eff ffffffff"),
        0x2C: hexed("32323232"),
        0x50: hexed("fffb 012c 0028 00ff"),
        0x54: hexed("01020304"),
        0x58: TAIL,
    }
    pairs = big_words([32, 96, 24 + 96 * (not shares_lists), 96]).ljust(32, b"\0")
    materials = section("MAT3", shorts(2, 0xFFFF), [tables.get(at) for at in range(0x0C, 0x84, 4)])
    return j3d("bmt3", [materials, section("MDL3", shorts(2, 0xFFFF), [pairs + 2 * COMMANDS])])


def rows(data):
    return views(data)["materials.csv"].render().read().decode("utf-8-sig").splitlines()


def save(data, *lines):
    packed = views(data)["materials.csv"].apply(Blob.of("\n".join([HEADER, *lines]).encode()))
    return packed.data.read(), list(packed.warnings)


def lists(data):
    commands = sections(data)["MDL3"]
    pairs = ((*unpack_from(">II", commands, at), at) for at in (32, 40))
    return [commands[at + offset :][:length] for offset, length, at in pairs]


def test_each_colour_of_each_material_is_a_row():
    own = ["material0,10,20,30,255", "material1,255,255,255,255", "ambient0,50,50,50,50"]
    own += ["register1,-5,300,40,255", "register3,-5,300,40,255", "konst2,1,2,3,4"]
    assert rows(model()) == [HEADER, *(f"{name},{row}" for name in ("cloth", "'=skin") for row in own)]
    assert [row[:10] for row in rows(model(["cloth", "Cloth"]))[1::6]] == ["'000_cloth", "'001_Cloth"]


@pytest.mark.parametrize("shares_lists", [False, True])
@pytest.mark.parametrize(
    ("row", "old", "new"),
    [
        ("material1,1,2,3,4", "ffffffff 10", "01020304 10"),
        ("ambient0,9,8,7,6", "32323232", "09080706"),
        ("konst2,200,0,100,128", "804001 61e5 802003", "8800c8 61e5 800064"),
        ("register1,16,-1,2,3", "0ff7fb" + "61e5 12c028" * 3, "003010" + "61e5 7ff002" * 3),
    ],
)
def test_a_colour_changes_in_both_sections_and_for_one_material(row, old, new, shares_lists):
    data = model(shares_lists=shares_lists)
    saved, warnings = save(data, f"cloth,{row}")
    assert (set(rows(saved)) - set(rows(data)), len(rows(saved)), warnings) == ({f"cloth,{row}"}, 13, [])
    assert lists(saved) == [COMMANDS.replace(hexed(old), hexed(new)), COMMANDS]
    materials = sections(saved)["MAT3"]
    remap_at, tail_at = (unpack_from(">I", materials, field)[0] for field in (0x10, 0x58))
    assert (unpack_from(">2H", materials, remap_at), materials[tail_at:][:32]) == ((0, 1), TAIL)


def test_a_colour_that_all_its_users_change_stays_where_it_is():
    saved, _ = save(model(), "CLOTH,Ambient 0,9,8,7,6", "'=skin,ambient0,9,8,7,6")
    assert saved == model().replace(hexed("32323232"), hexed("09080706"))


def test_a_colour_that_the_game_sets_is_warned_of():
    (warning,) = save(model(), "cloth,register3,0,0,0,255", "'=skin,register3,0,0,0,0")[1]
    assert warning.startswith("row 3: the game sets this colour itself")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["hair,material0,1,2,3,4"], 'row 2, column material, "hair": there is none'),
        (["cloth,konst0,1,2,3,4"], "column colour.* only material0, material1, ambient0"),
        (["cloth,konst2,1,256,3,4"], 'column g, "256": it must be from 0 to 255'),
        (["cloth,konst2,0.5,2,3,4"], "a whole number from 0 to 255, or"),
        (["cloth,register1,-1025,2,3,4"], "from -1024 to 1023"),
        (["cloth,konst2,1,2,3,4"] * 2, "row 3.* another row"),
    ],
)
def test_what_cannot_be_stored_is_refused(lines, cause):
    with pytest.raises(PackError, match=cause):
        save(model(), *lines)


def reshaped(by):
    glb = Glb(views(BDL)["model.glb"].render().read())
    glb.change(glb.parts("001_roof")[0], "POSITION", lambda rows: rows + by)
    return {"file.d/model.glb": bytes(glb)}


def recoloured(row):
    return {"file.d/materials.csv": f"{HEADER}\n{row}".encode()}


REPAINTED = {"file.d/000_wall.png": png_of(checks(32, 16))}


def merge(*versions):
    packed = opened(BDL).identity.format.merge(list(map(Blob.of, versions)), Context())
    return packed and (packed.data.read(), list(packed.warnings))


@pytest.mark.parametrize("order", [1, -1])
def test_geometry_pictures_and_colours_combine(order):
    edits = [reshaped(5), REPAINTED, recoloured("wall,material0,9,255,255,255")]
    versions = [edited(BDL, edit) for edit in [*edits, recoloured("wall,material0,255,8,255,255")]]
    wanted = edited(BDL, reshaped(5) | REPAINTED | recoloured("wall,material0,9,8,255,255"))
    assert merge(*versions[::order]) == (wanted, [])
    assert np.array_equal(pictures(wanted)["000_wall.png"], checks(32, 16))


def test_what_two_mods_both_change_is_a_clash():
    first, second = (edited(BDL, reshaped(n) | recoloured(f"roof,material0,{n},255,255,255")) for n in (5, 6))
    assert merge(first, second) == (
        second,
        [
            "the geometry: two mods change it, and the later wins",
            "r of material0 in the material roof: two mods change it, and the later wins",
        ],
    )


@pytest.mark.parametrize(
    "other",
    [
        BDL.replace(b"roof\0", b"dome\0", 1),
        BDL.replace(bytes([7, 0, 0, 7, 0, 255]), bytes([6, 9, 0, 7, 0, 255])),
        BDL.replace(hexed("61 28 0073c0"), hexed("61 28 0073c1")),
        BDL[:-64],
        b"J3D2",
    ],
    ids=["names", "alpha test", "commands", "cut off", "no model"],
)
def test_a_model_with_other_materials_is_not_merged(other):
    assert other != BDL
    assert merge(other, edited(BDL, REPAINTED)) is None
