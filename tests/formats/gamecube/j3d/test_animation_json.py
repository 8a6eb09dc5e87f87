"""BCK, BTK, BRK, BPK and BTP as JSON."""

import json
from struct import pack, unpack_from

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.demo.j3d_animations import bck
from gdfs.formats.base import Context
from gdfs.formats.gamecube.j3d.animations.file import Animation
from tests.formats.specimens import animations as specimens
from tests.small_games import loose
from tests.support import edited, edited_with_warnings, faults, node_at, read

KINDS = specimens.kinds()
FADE = [list(key) for key in specimens.FADE]


def shown(data, path="file.json"):
    return json.loads(read(data, path))


def saved(data, document):
    return edited(data, {"file.json": json.dumps(document).encode()})


def test_a_bck_is_shown_in_degrees_with_its_models_names():
    document = shown(specimens.archive(), "bck/stretch.bck.json")
    keys = document.pop("keys")
    assert document == {
        "loop": 2,
        "shift": 0,
        "frames": 20,
        "joints": 4,
        "names": ["root", "upper", "lower", "hand"],
        "sounds": [{"id": 7, "start": 4, "end": 0}, {"id": 8, "start": 15, "end": 0}],
    }
    assert len(keys) == 36
    assert keys["upper.rotation.z"] == [[0, 90, 0], [10, 135, 0], [20, 90, 0]]
    assert keys["root.translation.y"] == [[0, 10, 1], [20.5, 30.1, 1]]
    assert (keys["lower.rotation.x"], keys["root.scale.x"], keys["root.rotation.x"]) == (22.5, 1, 0)


def test_a_bck_with_no_model_has_numbered_joints():
    assert shown(KINDS["bck"])["names"] == ["bone00", "bone01", "bone02", "bone03"]


def test_the_materials_animations_are_shown():
    assert shown(KINDS["btp"]) == {
        "loop": 2,
        "frames": 6,
        "entries": [{"material": "eye", "slot": 1, "textures": [1, 1, 0, 3]}],
    }
    assert shown(KINDS["bpk"])["entries"] == [
        {"material": "sea", "tracks": {"r": 200, "g": 100, "b": 50, "a": FADE}}
    ]
    assert shown(KINDS["brk"])["konst"] == [
        {"material": "空", "colour": 2, "tracks": {"r": FADE, "g": 1, "b": 2, "a": 3}}
    ]
    first, second = shown(KINDS["btk"])["entries"]
    assert (first["material"], second["material"], second["matrix"]) == ("sea", "sea", 1)
    assert first["tracks"]["translation_s"] == [[0, 0, 0.1], [10, 1, 0.1]]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("wrap", [bytes, cube.compressed])
def test_a_save_in_another_layout_changes_no_byte(kind, wrap):
    data = wrap(KINDS[kind])
    text = json.dumps(shown(data), indent="\t", sort_keys=True).replace("\n", "\r\n")
    assert edited_with_warnings(data, {"file.json": text.encode("utf-8-sig")}) == (data, [])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("wrap", [bytes, cube.compressed])
def test_a_new_length_and_loop_leave_the_rest(kind, wrap):
    data = wrap(KINDS[kind])
    wanted = shown(data) | {"loop": 1, "frames": 300}
    new = saved(data, wanted)
    assert (shown(new), new[:4]) == (wanted, data[:4])


def test_a_btp_is_written_as_the_game_reads_it():
    document = shown(KINDS["btp"])
    document["entries"].append({"material": "ab", "slot": 0, "textures": [9]})
    assert saved(KINDS["btp"], document)[8:] == bytes.fromhex(
        "00000080 00000001" + "ff" * 16 + "54505431 00000060 02ff 0006 0002 0005"
        "00000020 00000030 0000003c 00000040"
        "0004 0000 01ffffff 0001 0004 00ffffff"
        "0001 0001 0000 0003 0009 0000"
        "0000 0000"
        "0002 ffff 055d 000c 0185 0010 65796500 616200 00" + "00" * 12
    )


@pytest.mark.parametrize(("kind", "title"), [("btk", "entries"), ("brk", "konst"), ("bpk", "entries")])
@pytest.mark.parametrize("count", [0, 3])
def test_materials_are_added_and_removed(kind, title, count):
    wanted = shown(KINDS[kind])
    wanted[title] = [wanted[title][0] | {"material": f"m{n}"} for n in range(count)]
    assert shown(saved(KINDS[kind], wanted)) == wanted


@pytest.mark.parametrize(
    ("typed", "stored", "warnings"),
    [(" Eye ", "eye", 0), ("\uff53kin", "skin", 0), ("SKIN", "skin", 0), ("skim", "skim", 1)],
)
def test_a_materials_name_is_checked_against_the_archives_models(typed, stored, warnings):
    archive = cube.rarc({"btp": {"a.btp": KINDS["btp"]}, "bmd": {"arm.bmd": specimens.arm()}})
    text = read(archive, "btp/a.btp.json").replace(b"eye", typed.encode())
    new, said = edited_with_warnings(archive, {"btp/a.btp.json": text})
    assert shown(new, "btp/a.btp.json")["entries"][0]["material"] == stored
    assert ['no model beside it has the material "skim"' in line for line in said] == [True] * warnings


def test_a_btks_unknown_header_stays():
    data = bytearray(KINDS["btk"])
    data[0x54:0x7C] = range(1, 41)
    new = saved(bytes(data), shown(bytes(data)) | {"maya": 1})
    assert new[0x54:0x80] == data[0x54:0x7C] + b"\0\0\0\1"


def test_a_section_that_claims_a_little_too_much_opens():
    data = KINDS["btk"]
    assert shown(data[:0x24] + pack(">I", len(data) - 0x20 + 4) + data[0x28:]) == shown(data)


def test_an_angle_past_a_half_turn_raises_the_shift():
    wanted = shown(KINDS["bck"])
    wanted["keys"]["bone00.rotation.y"] = [[0, 0, 22.5], [20, 450, 22.5]]
    after = shown(saved(KINDS["bck"], wanted))
    assert after["shift"] == 2
    for name in "bone00.rotation.y", "bone01.rotation.z", "bone02.rotation.x":
        assert after["keys"][name] == wanted["keys"][name]


def test_sounds_follow_a_section_that_grows():
    data, wanted = KINDS["bck"], shown(KINDS["bck"])
    wanted["keys"]["bone00.scale.x"] = [[n, n + 1, 0] for n in range(60)]
    new = saved(data, wanted)
    (old_at,), (new_at,) = (unpack_from(">I", one, 0x1C) for one in (data, new))
    assert new_at == 0x20 + unpack_from(">I", new, 0x24)[0] > old_at
    assert new[new_at:] == data[old_at:]


@pytest.mark.parametrize("sounds", [None, [{"id": 8, "start": 1.5, "end": 3}] * 3])
@pytest.mark.parametrize("data", [specimens.wave(), specimens.stretch()], ids=["silent", "sounding"])
def test_sounds_are_added_and_removed(data, sounds):
    assert shown(saved(data, shown(data) | {"sounds": sounds}))["sounds"] == sounds


def test_keys_of_no_meaning_are_warned_of_once():
    text = json.dumps(shown(KINDS["btp"]) | {"speed": 2, "note": "x"}).encode()
    assert edited_with_warnings(KINDS["btp"], {"file.json": text}) == (
        KINDS["btp"],
        ['file.json: these keys mean nothing to the game, and are not stored: "note", "speed"'],
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"loop": 5}, "loop: it is 5, and must be a whole number from 0 to 4"),
        ({"frames": None}, 'it lacks a value for the key "frames"'),
        ({"joints": 5}, "joints: it must be the number of names, which is 4"),
        ({"bone00.scale.x": "big"}, 'keys.bone00.scale.x: "big" is not a number'),
        ({"bone00.scale.x": 1e39}, "too large for a 32-bit float"),
        ({"bone00.scale.x": [[0, 1]]}, r"scale.x\[0\]: it has 2 items, and must have from 3 to 4"),
        ({"bone00.scale.x": [[5, 1, 0], [2, 1, 0]]}, "the key at frame 2 comes after a later one"),
        ({"bone00.scale.x": [[n, 1, 0] for n in range(22_000)]}, "more than the 65,535 numbers"),
        ({"bone00.rotation.x": [[0.5, 1, 0], [2, 1, 0]]}, "it is 0.5, and must be a whole number"),
        ({"bone00.rotation.x": 1e12}, "an angle that is too large"),
    ],
)
def test_what_cannot_be_stored_is_refused(change, cause):
    document = shown(KINDS["bck"])
    (document["keys"] if "." in next(iter(change)) else document).update(change)
    with pytest.raises(PackError, match=cause):
        saved(KINDS["bck"], document)


def test_a_slip_of_the_hand_is_named():
    with pytest.raises(PackError, match=r"line 1.*remove the comma before it"):
        edited(KINDS["btp"], {"file.json": b'{"loop": 2,}'})


def test_damage_is_reported():
    data = bck(5, [{"scale.x": [(0, 1, 0), (5, 2, 0)]}])
    at = 0x20 + unpack_from(">I", data, 0x34)[0]
    (cause,) = faults(data[:at] + b"\x7f\xff" + data[at + 2 :], are_damage=False).values()
    assert cause.startswith("ANK1 needs bytes")


def test_info_gives_the_kind_the_length_and_the_loop():
    facts = node_at(specimens.archive(), "bck/stretch.bck").identity.format.facts()
    assert facts == {"kind": "BCK", "frames": 20, "loop": "repeat"}


@pytest.mark.parametrize("kind", KINDS)
def test_adding_the_json_makes_the_animation(kind):
    text = Blob.of(read(KINDS[kind], "file.json"))
    name, packed = Animation.from_view(f"new.{kind}.json", text, Context())
    data = packed.data.read()
    assert (name, shown(data)) == (f"new.{kind}", shown(KINDS[kind]))
    assert data[:16] == b"J3D1" + kind.encode() + b"1" + pack(">II", len(data), 1)


def test_a_sound_that_a_shorter_length_cuts_off_is_warned_of():
    text = json.dumps(shown(KINDS["bck"]) | {"frames": 10}).encode()
    (warning,) = edited_with_warnings(KINDS["bck"], {"file.json": text})[1]
    assert "its sound at frame 15 is now past the end" in warning


def test_a_texture_that_no_model_has_is_warned_of():
    archive, document = (
        cube.rarc({"a.btp": KINDS["btp"], "a.bdl": loose("lighthouse.bdl")}),
        shown(KINDS["btp"]),
    )
    document["entries"][0]["textures"] = [0, 4]
    assert edited_with_warnings(archive, {"a.btp.json": json.dumps(document).encode()})[1] == [
        "file/a.btp.json: no model beside it has a texture 4; use one of formats.csv's, from 0 to 1"
    ]
