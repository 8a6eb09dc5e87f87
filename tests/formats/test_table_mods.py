"""Tables from end to end: saved into mods through the API, stacked, and read from the packed game."""

import json
import warnings
from random import Random

import pytest

import gdfs
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.demo.text import bmg, message_fields
from tests.formats.godhand.test_room_tables import csv_of, rows_of
from tests.formats.godhand.test_sequence import MOTION, PUNCH
from tests.formats.specimens import tables
from tests.formats.windwaker.test_references import named, naming, records, walked, with_paths
from tests.support import edited, files_in, read, write_files
from tests.support import gdfs as command

ROOM = "Room1.arc/room.dzr"
LINKS = {"Pale": "Virt", "RCAM": "RARO", "MECO": "MEMA"}
KICK = tunes.sequence(sound=[(5, 20, 0, 0, 1)], flags=[(10, 14, 2)])


@pytest.fixture
def game(tmp_path):
    linked = {tag: naming(tag, [0, 2]) for tag in LINKS} | {
        tag: records(tag, "abc") for tag in LINKS.values()
    }
    room = with_paths("abc de", **linked)
    files = {
        "Room1.arc": cube.rarc({"room.dzr": room}),
        "r100.dat": ps2.dat([("ems", tables.ENEMIES), ("jmp", tables.DOORS), ("msd", tables.MESSAGES)]),
        "text.bmg": bmg([(b"Hi", message_fields(1, next_id=2)), (b"Bye", message_fields(2))]),
        "em01.dat": ps2.dat([MOTION, ("seq", tunes.sequence(**PUNCH)), MOTION, ("seq", KICK)]),
    }
    return write_files(tmp_path / "game", files)


def save(game, mod, changes):
    """Each change takes a view's rows, and gives the rows to save."""
    with gdfs.open(game, mods=[game.parent / mod], writable=True) as top:
        for path, change in changes.items():
            (top / path).write_bytes(csv_of(change(rows_of((top / path).read_bytes()))))


def packed(game, mods, name):
    """With the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with gdfs.open(game, mods=[game.parent / mod for mod in mods]) as top:
            return (top / name / ".raw" / name).read_bytes(), [str(warning.message) for warning in caught]


def packed_room(game, *mods):
    archive, said = packed(game, mods, "Room1.arc")
    return read(archive, "room.dzr/.raw/room.dzr"), said


def row(tag, record):
    return rows_of(read(cube.stage({tag: [record]}), f"{tag}.bin.csv"))[0]


def point(letter):
    return row("RPPN", *records("RPPN", letter))


def test_references_follow_each_save_once(game):
    save(game, "mod", {f"{ROOM}/RPPN.bin.csv": lambda rows: rows[1:]})
    assert walked(packed_room(game, "mod")[0]) == "bc de"
    save(game, "mod", {f"{ROOM}/RPAT.bin.csv": lambda rows: [rows[0] | {"closed": 1}, rows[1]]})
    save(
        game,
        "mod",
        {
            f"{ROOM}/RPPN.bin.csv": lambda rows: [*rows[:3], point("X"), rows[3]],
            f"{ROOM}/Virt.bin.csv": lambda rows: rows[::2],
        },
    )
    room, said = packed_room(game, "mod")
    assert (walked(room), named(room, "Pale"), said) == ("bc dXe", "ac", [])
    assert rows_of(read(room, "RPAT.bin.csv"))[0]["closed"] == "1"


def test_undoing_a_removal_leaves_no_edit(game):
    with gdfs.open(game, mods=[game.parent / "mod"], writable=True) as top:
        for name in "RPPN", "Virt":
            view = top / ROOM / f"{name}.bin.csv"
            whole = view.read_bytes()
            view.write_bytes(csv_of(rows_of(whole)[1:]))
            assert len(files_in(game.parent / "mod")) == 2
            view.write_bytes(whole)
            assert files_in(game.parent / "mod") == {}


def test_reverting_the_points_reverts_their_paths(game):
    save(game, "mod", {f"{ROOM}/RPPN.bin.csv": lambda rows: rows[1:]})
    command("revert", game, f"{ROOM}/RPPN.bin.csv", "--mod", game.parent / "mod")
    assert files_in(game.parent / "mod") == {}


@pytest.mark.parametrize("order", [sorted, reversed])
def test_copying_in_a_set_of_tables_renumbers_nothing_twice(game, order):
    wanted = with_paths("bc Xde", Pale=naming("Pale", [0, 1]), Virt=records("Virt", "ac"))
    with gdfs.open(game, mods=[game.parent / "mod"], writable=True) as top:
        for tag in order(["Pale", "RPAT", "RPPN", "Virt"]):
            (top / ROOM / f"{tag}.bin.csv").write_bytes(read(wanted, f"{tag}.bin.csv"))
    room, said = packed_room(game, "mod")
    assert (walked(room), named(room, "Pale"), said) == ("bc Xde", "ac", [])


def test_any_series_of_saves_keeps_each_path_with_its_points(game):
    random = Random(3)
    for number in range(6):
        words, fresh = ["abc", "de"], iter("ABCDEF")
        for _ in range(6):
            own = random.randrange(2)
            word, at = words[own], random.randrange(len(words[own]))
            if len(word) > 2 and random.random() < 0.5:
                words[own] = word[:at] + word[at + 1 :]
            else:
                words[own] = word[: at or 1] + next(fresh) + word[at or 1 :]
            points = [point(letter) for letter in "".join(words)]
            save(game, f"mod{number}", {f"{ROOM}/RPPN.bin.csv": lambda _, points=points: points})
        assert walked(packed_room(game, f"mod{number}")[0]).split() == words


@pytest.mark.parametrize(("tag", "target"), LINKS.items())
def test_rows_that_two_mods_add_keep_their_references(game, tag, target):
    for letter in "XY":
        added = {target: row(target, *records(target, letter)), tag: row(tag, *naming(tag, [3]))}
        changes = {
            f"{ROOM}/{name}.bin.csv": lambda rows, new=new: [*rows, new] for name, new in added.items()
        }
        save(game, letter, changes)
    save(game, "fewer", {f"{ROOM}/{target}.bin.csv": lambda rows: rows[::2]})
    for mods in ("X", "Y", "fewer"), ("fewer", "Y", "X"), ("Y", "fewer", "X"):
        assert named(packed_room(game, *mods)[0], tag) == "ac" + "".join(mods).replace("fewer", "")


def test_a_whole_archive_and_a_table_keep_their_references(game):
    archive = (game / "Room1.arc").read_bytes()
    theirs = {"room.dzr/Virt.bin": records("Virt", "Xabc"), "room.dzr/Pale.bin": naming("Pale", [1, 3, 0])}
    whole = edited(archive, {path: b"".join(chunk) for path, chunk in theirs.items()})
    write_files(game.parent / "whole", {"Room1.arc": whole})
    save(game, "table", {f"{ROOM}/Pale.bin.csv": lambda rows: [*rows, row("Pale", *naming("Pale", [1]))]})
    assert named(packed_room(game, "whole", "table")[0], "Pale") == "acXb"
    assert named(packed_room(game, "table", "whole")[0], "Pale") == "acbX"


@pytest.mark.parametrize(
    ("view", "change", "cause"),
    [
        (f"{ROOM}/Virt.bin.csv", lambda rows: rows[1:], "the row of Virt.bin that it named was removed"),
        ("r100.dat/000.ems.csv", lambda rows: rows[:1] * 65, "65 enemies"),
        ("text.bmg.csv", lambda rows: rows[:1], "no message has its next_id"),
        ("text.bmg.csv", lambda rows: [*rows, rows[0]], "row 2 has its id"),
    ],
)
def test_a_table_that_breaks_the_game_is_kept_and_never_built(game, view, change, cause):
    save(game, "mod", {view: change})
    with gdfs.open(game, mods=[game.parent / "mod"]) as top, pytest.raises(gdfs.GdfsError, match=cause):
        top.build(game.parent / "built")


def test_two_mods_change_one_rooms_paths(game):
    save(game, "shorter", {f"{ROOM}/RPPN.bin.csv": lambda rows: rows[1:]})
    save(
        game,
        "another",
        {
            f"{ROOM}/RPAT.bin.csv": lambda rows: [*rows, rows[1] | {"points_offset": 80}],
            f"{ROOM}/RPPN.bin.csv": lambda rows: [*rows, point("X"), point("Y")],
        },
    )
    for mods in ("shorter", "another"), ("another", "shorter"):
        room, said = packed_room(game, *mods)
        assert (walked(room), said) == ("bc de XY", [])


@pytest.mark.parametrize(
    ("view", "column", "values"),
    [("000.ems.csv", "x", "12"), ("001.jmp.csv", "z", "12"), ("002.msd.csv", "text", ["A{8001}", "B{8001}"])],
)
def test_two_mods_change_one_of_a_rooms_tables(game, view, column, values):
    save(game, "first", {f"r100.dat/{view}": lambda rows: [rows[0] | {column: values[0]}, rows[1]]})
    save(game, "second", {f"r100.dat/{view}": lambda rows: [rows[0], rows[1] | {column: values[1]}]})
    room, said = packed(game, ["first", "second"], "r100.dat")
    assert ([row[column] for row in rows_of(read(room, view))], said) == (list(values), [])


def test_a_tempo_clashes_with_a_swap_of_moves(game):
    with gdfs.open(game, mods=[game.parent / "faster"], writable=True) as top:
        view = top / "em01.dat/001.seq.json"
        view.write_text(view.read_text().replace("{", '{"tempo": 2,', 1))
    faster = json.loads(read(packed(game, ["faster"], "em01.dat")[0], "001.seq.json"))
    assert faster["speed"] == [{"first": 0, "end": 40, "factor": 2}]
    write_files(game.parent / "swap", {"em01.dat/001.seq": KICK, "em01.dat/003.seq": tunes.sequence(**PUNCH)})
    both, (clash,) = packed(game, ["swap", "faster"], "em01.dat")
    assert json.loads(read(both, "001.seq.json")) == faster
    assert "001.seq" in clash
