import json
import re
from random import Random
from struct import pack

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.formats.base import Context
from gdfs.formats.godhand.sequence import EventSequence
from tests.support import contents, edited, edited_with_warnings, faults, node_at, read

STORED = bytes.fromhex(
    "53455100 00000000 20000100 28000200 40000100 48000100 01010101 01efefef"
    "0a001400 cdcccc3d"
    "01000700 02000300 04000000 05000901 00000000 0000abcd"
    "03000600 41800000"
    "ffffffff 02000000 0bff0100"
).ljust(128, b"\0")
TEXT = """\
{
  "speed": [
    {"first":    10, "end":    20, "factor": 0.1}
  ],
  "sound": [
    {"frame":     1, "sound":     7, "variants":     2, "flags":     3, "bank":   4},
    {"frame":     5, "sound":   265, "variants":     0, "flags":     0, "bank":   0, "unknown": "00abcd"}
  ],
  "flags": [
    {"first":     3, "last":     6, "mask": 32833}
  ],
  "effect": [
    {"frame":          2, "effect":  11, "bone":   -1, "count":     1, "outlives": true}
  ]
}
"""


def shown(data):
    return json.loads(read(data, "file.json"))


def saved(data, lists):
    return edited(data, {"file.json": (lists if isinstance(lists, str) else json.dumps(lists)).encode()})


def random_sequence(random):
    """Any bytes in its rows, with zeros and ones likely."""
    places, body = [], b""
    for size in 8, 12, 8, 12:
        count = random.choice([0, 1, 2, random.randrange(60)])
        places += [32 + len(body) if count or random.random() < 0.5 else 0, count]
        for _ in range(count * size // 4):
            body += random.choice([bytes(4), b"\xff" * 4, b"\0\0\0\x80", random.randbytes(4)])
    tail = random.choice([b"", bytes(random.randrange(64)), b"\0\0left over\0"])
    return b"SEQ\0" + random.randbytes(4) + pack("<8H", *places) + random.randbytes(8) + body + tail


def test_literal_bytes_as_text():
    assert read(STORED, "file.json").decode() == TEXT


def test_the_demo_packer():
    rows = [(10, 20, 0.1)], [(1, 7, 2, 3, 4), (5, 265, 0, 0, 0)], [(3, 6, 32833)], [(2, 11, -1, 1, True)]
    assert tunes.sequence(*rows) == STORED[:84].replace(b"\xab\xcd", b"\0\0")


def test_any_rows_are_sized_exactly_and_come_back():
    random = Random(1)
    for _ in range(60):
        data, other = random_sequence(random), random_sequence(random)
        text = read(data, "file.json")
        assert text.endswith(b"\n}\n")
        assert len(text) == node_at(data, "file.json").data.size
        assert saved(data, text.decode()) == saved(data, shown(data)) == data
        changed = saved(other, shown(data))
        assert read(changed, "file.json") == text
        assert (changed[:8], changed[24:32]) == (other[:8], other[24:32])
        assert (b"left over" in changed) == (b"left over" in other)


def test_one_value_changes_its_own_bytes():
    assert saved(STORED, TEXT.replace("32833", '"0x8042"')) == STORED.replace(b"\x41\x80", b"\x42\x80")
    assert saved(STORED, TEXT.replace("true", "false")) == STORED.replace(b"\xff" * 4, bytes(4))


def test_rows_are_added_and_removed():
    lists = shown(STORED)
    fewer = saved(STORED, lists | {"speed": [], "sound": lists["sound"][:1]})
    assert fewer[8:24] == pack("<8H", 32, 0, 32, 1, 44, 1, 52, 1)
    assert fewer[32:] == (STORED[40:52] + STORED[64:84]).ljust(96, b"\0")
    more = saved(STORED, lists | {"flags": lists["flags"] * 7})
    assert more[8:24] == pack("<8H", 32, 1, 40, 2, 64, 7, 120, 1)
    assert more[32:] == (STORED[32:64] + STORED[64:72] * 7 + STORED[72:84]).ljust(160, b"\0")


def test_it_saves_inside_a_dat():
    data = ps2.dat([("seq", STORED), ("txt", b"after")])
    lists = json.loads(read(data, "000.seq.json"))
    lists["effect"] *= 20
    data = edited(data, {"000.seq.json": json.dumps(lists).encode()})
    assert json.loads(read(data, "000.seq.json")) == lists
    assert read(data, "001.txt").startswith(b"after")


@pytest.mark.parametrize(
    "text",
    [
        "\N{ZERO WIDTH NO-BREAK SPACE}" + TEXT.replace("\n", "\r\n"),
        TEXT.upper().replace("TRUE", "true"),
        json.dumps(json.loads(TEXT), sort_keys=True, indent="\t"),
        re.sub(r": +([-\d.]+|true)", r': " \1 "', TEXT),
        TEXT.replace("  20,", "20.0,")
        .replace("0.1", "1e-1")
        .replace("true", "1")
        .replace("00abcd", "00 AB CD"),
        TEXT.replace("32833", '32833, "unknown": null').replace("   4}", '4, "unknown": ""}'),
    ],
    ids=["from Windows", "capitals", "sorted", "quoted", "spelt otherwise", "blank unknown"],
)
def test_the_ways_that_people_write_it(text):
    assert edited_with_warnings(STORED, {"file.json": text.encode()}) == (STORED, [])


def test_other_keys_are_a_warning():
    text = TEXT.replace('"bank":   4', '"bank": 4, "note": "kick"').replace('"speed"', '"by": "me", "speed"')
    warning = 'file.json: these keys mean nothing to the game, and are not stored: "by", "note"'
    assert edited_with_warnings(STORED, {"file.json": text.encode()}) == (STORED, [warning])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("265", "65536", 'sound, row 2, key sound, "65536": it must be a whole number from 0 to 65535'),
        ("265", "true", 'sound, row 2, key sound, "true": it is not a'),
        ("265", "[1]", "sound, row 2, key sound: it must be one value"),
        ("265", "null", 'sound, row 2 lacks a value for the key "sound"'),
        ("265", "9" * 5000, "sound, row 2, key sound"),
        ("  -1", "-129", 'effect, row 1, key bone, "-129"'),
        ("0.1", "NaN", 'speed, row 1, key factor, "NaN"'),
        ("0.1", "1e39", "too large for a 32-bit float"),
        ("true", "2", 'effect, row 1, key outlives, "2": it must be true or false'),
        ("00abcd", "abcd", 'sound, row 2, key unknown, "abcd": it must be 6 hex digits'),
        ('"mask"', '"musk"', 'flags, row 1 lacks a value for the key "mask"'),
        ('"last"', '"First"', 'flags, row 1 has the key "first" twice'),
        ('"speed"', '"sped"', 'it lacks the list "speed"'),
        ('"speed": [', '"speed": [[1, 2, 3],', "speed, row 1 must be an object"),
        ('"speed": [', '"speed": {}, "x": [', "speed must be a list"),
        ("0.1}", "0.1},", "it is not JSON: .*(remove the|trailing) comma"),
        ("0.1}", "0.1} // slow", "line 3 .*; JSON has no comments"),
        (TEXT, "", "the file is empty"),
        (TEXT, "[]", "it must be an object, with the keys speed, sound, flags, effect"),
        (TEXT, "[" * 100_000, "nested too deeply|it is not JSON"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_says_where(old, new, message):
    with pytest.raises(PackError, match=message):
        saved(STORED, TEXT.replace(old, new))


def merged(*versions):
    return EventSequence(Blob.of(STORED)).merge([Blob.of(version) for version in versions], Context())


def test_mods_edits_are_merged():
    first = (
        TEXT.replace("265", "9")
        .replace("0.1", "2")
        .replace("32833}", '32833}, {"first": 7, "last": 8, "mask": 1}')
    )
    second = TEXT.replace("    5,", "6,").replace("0.1", "3")
    data, warnings, _ = merged(saved(STORED, first), saved(STORED, json.loads(second) | {"effect": []}))
    both = first.replace("    5,", "6,").replace('"factor": 2', '"factor": 3')
    assert shown(data.read()) == json.loads(both) | {"effect": []}
    assert warnings == ["speed, row 1, column factor: two mods give it different values, and the later wins"]


def test_what_is_more_than_a_change_of_rows_is_not_merged():
    for other in b"no sequence", STORED[:-1] + b"x", STORED.replace(b"\xef", b"\0"):
        assert merged(STORED, other) is None


PUNCH = {"sound": [(3, 7, 0, 0, 1), (9, 8, 0, 0, 1)], "flags": [(4, 6, 1)]}


@pytest.mark.parametrize(
    ("original", "version", "is_edit"),
    [
        (PUNCH, {"sound": [(5, 20, 0, 0, 1)], "flags": [(10, 14, 2)]}, False),
        (PUNCH, {"sound": [(6, 7, 0, 0, 1), (15, 8, 0, 0, 1)], "flags": [(8, 12, 1)]}, False),
        (PUNCH, {"sound": [(3, 7, 0, 0, 1), (20, 30, 0, 0, 1)], "flags": [(10, 14, 2)]}, False),
        (PUNCH, {}, False),
        ({}, PUNCH, False),
        (PUNCH, PUNCH | {"sound": [(4, 7, 0, 0, 1), (10, 8, 0, 0, 1)]}, True),
        (PUNCH, PUNCH | {"sound": []}, True),
        (PUNCH, PUNCH | {"effect": [(n, 1, 0, 1, False) for n in range(9)]}, True),
        ({"flags": [(4, 6, 1)]}, {"flags": [(4, 9, 1)]}, True),
        ({}, {"sound": PUNCH["sound"]}, True),
    ],
)
def test_a_retiming_is_not_merged_into_another_move(original, version, is_edit):
    speed = {"speed": [(0, 16, 2.0)]}
    versions = [Blob.of(tunes.sequence(**lists)) for lists in (original | speed, version)]
    for order in versions, versions[::-1]:
        result = EventSequence(Blob.of(tunes.sequence(**original))).merge(order, Context())
        assert (result and shown(result.data.read())) == (
            shown(tunes.sequence(**version, **speed)) if is_edit else None
        )


MOTION = "mot", pack("<4sHBB12x", b"mtb3", 40, 1, 0)


def with_tempo(speed, tempo, before=MOTION):
    name = "002.seq"
    data = ps2.dat([before, ("seq", STORED), ("seq", tunes.sequence(speed))])
    text = read(data, f"{name}.json").replace(b"{", b'{"tempo": %s,' % tempo, 1)
    return [tuple(row.values()) for row in shown(read(edited(data, {f"{name}.json": text}), name))["speed"]]


def test_tempo_changes_the_speed_of_the_whole_motion():
    assert with_tempo([], b"2") == [(0, 40, 2)]
    assert with_tempo([(10, 20, 0.5)], b"1.5") == [(0, 10, 1.5), (10, 20, 0.75), (20, 40, 1.5)]
    assert with_tempo([(0, 50, 1)], b"0.5") == [(0, 50, 0.5)]
    assert with_tempo([], b"1") == []


def test_a_tempo_that_cannot_be_stored_is_refused():
    for tempo, message in (b"0", "more than 0"), (b'"fast"', 'key tempo, "fast"'), (b"1e38", "too large"):
        with pytest.raises(PackError, match=message):
            with_tempo([(0, 9, 100)], tempo)
    with pytest.raises(PackError, match="length of the motion"):
        with_tempo([], b"2", before=("txe", b"no motion"))


def test_what_it_names_in_its_motion_and_model():
    sequence = EventSequence(
        Blob.of(tunes.sequence([(0, 9, 0)], [], [(3, 6, 1)], [(2, 1, -1, 1, 0), (4, 1, 30, 1, 0)]))
    )
    assert sequence.speeds() == [0]
    assert [number for _, number in sequence.frames()] == [0, 8, 3, 6, 2, 4]
    assert sequence.bones() == [("effect, row 2, key bone", 30)]


def test_the_offsets_have_16_bits():
    lists = shown(STORED)
    assert len(shown(saved(STORED, lists | {"flags": lists["flags"] * 8183}))["flags"]) == 8183
    with pytest.raises(PackError, match="before effect would end at byte 65536, and the limit is 65535"):
        saved(STORED, lists | {"flags": lists["flags"] * 8184})


@pytest.mark.parametrize(
    "data",
    [
        b"SEQ\0",
        b"SEQ\0an invented sequence: punch\n",
        b"SEQ\0an invented sequence: pl00 0\n".ljust(1 << 20, b"\0"),
        STORED[:83],
        STORED.replace(b"\x48\0\1\0", b"\x4c\0\1\0"),
    ],
    ids=["no header", "text", "text, padded", "cut off", "a gap"],
)
def test_what_is_rejected_has_no_view_and_takes_any_bytes(data):
    archive = ps2.afs([data])
    assert (list(contents(archive, views=True)), faults(archive)) == (["0000.bin"], {})
    assert read(edited(archive, {"0000.bin": b"other"}), "0000.bin") == b"other"
