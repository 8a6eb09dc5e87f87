"""What must hold for every format that is a table: pairwise merges, and naming the cells that differ."""

from itertools import permutations
from struct import pack

import pytest

from gdfs.core.blob import Blob
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.demo.text import bmg, message_fields
from gdfs.formats.base import Context
from gdfs.formats.table_differences import table_differences
from tests.formats.godhand.test_room_tables import csv_of, rows_of
from tests.formats.specimens import tables
from tests.formats.windwaker.test_tables import ACTORS, ITEMS
from tests.support import edited, node_at, read

ACTOR_ROWS = [cube.actor("Bk", 1, (1, 2, 3)), cube.actor("Tn", 2, (4, 5, 6))]
# Each is the first entry of a DAT: its tag, its bytes, its view's suffix, a column, and three values for it.
NUMBERS, TEXTS = ("21", "22", "23"), ("One{8001}", "A much longer text than it had{8001}", "Three{8001}")
CASES = {
    "EMS": ("ems", tables.ENEMIES, ".csv", "x", NUMBERS),
    "OMS": ("oms", tables.OBJECTS, ".csv", "model", ("om01", "ol02", "om03")),
    "SCA": ("sca", tables.AREAS, ".csv", "id", NUMBERS),
    "JMP": ("jmp", tables.DOORS, ".csv", "y", NUMBERS),
    "MSD": ("msd", tables.MESSAGES, ".csv", "text", TEXTS),
    "MSD, with more": ("msd", tables.MESSAGES_WITH_MORE, ".csv", "text", TEXTS),
    "BMG": (
        "txe",
        bmg([(b"a", message_fields(1)), (b"b", message_fields(2))]),
        ".csv",
        "text",
        ("x", "y" * 99, "z"),
    ),
    "BMG, another game's": ("txe", bmg([(b"a", b"\1"), (b"b", b"\2")]), ".csv", "text", ("x", "y" * 99, "z")),
    "ActorDat": ("txe", ACTORS, "/table.csv", "name", ("One", "Two", "Three")),
    "item table": ("txe", ITEMS, "/table.csv", "item3", ("Hookshot", "Fairy", "Heart Container")),
    "stage": ("txe", cube.stage({"LBNK": [b"\1"], "ACTR": ACTOR_ROWS}), "/ACTR.bin.csv", "x_pos", NUMBERS),
}


def differences(old, new, path):
    formats = (node_at(data, path).identity.format for data in (old, new))
    return table_differences(*formats, Context(path.rpartition("/")[2]))


def prepared(name):
    tag, data, suffix, column, values = CASES[name]
    room, entry = ps2.dat([(tag, data), ("txe", b"after")]), f"000.{tag}"
    return room, entry, entry + suffix, column, values


def added_row(rows, cells):
    new = rows[0] | cells
    return new | {"row": str(len(rows))} if "row" in new else new | {"id": "9"} if "text" in new else new


@pytest.mark.parametrize("name", CASES)
def test_three_mods_merge_pairwise_in_any_order(name):
    room, entry, view, column, values = prepared(name)
    first, second, *others = rows = rows_of(read(room, view))
    one, two, added = (
        first | {column: values[0]},
        second | {column: values[1]},
        added_row(rows, {column: values[2]}),
    )
    versions = [
        Blob.of(read(edited(room, {view: csv_of(table)}), entry))
        for table in ([one, second, *others], [first, two, *others], [*rows, added])
    ]
    original = node_at(room, entry).identity.format
    for data, *later in permutations(versions):
        for version in later:
            data, warnings, _ = original.merge([data.padded(64), version], Context())
            assert warnings == []
        assert rows_of(read(edited(room, {entry: data.read()}), view)) == [one, two, *others, added]


@pytest.mark.parametrize("name", CASES)
def test_the_later_mod_wins_a_cell(name):
    room, entry, view, column, values = prepared(name)
    first, *others = rows_of(read(room, view))
    versions = [
        read(edited(room, {view: csv_of([first | {column: value}, *others])}), entry) for value in values[:2]
    ]
    data, (warning,), _ = node_at(room, entry).identity.format.merge(list(map(Blob.of, versions)), Context())
    assert rows_of(read(edited(room, {entry: data.read()}), view)) == [first | {column: values[1]}, *others]
    assert "row 2" in warning
    assert f"column {column}: two mods give it different values" in warning


@pytest.mark.parametrize("name", CASES)
def test_the_rows_and_cells_that_differ_are_named(name):
    room, entry, view, column, values = prepared(name)
    first, second, *others = rows = rows_of(read(room, view))
    new = edited(
        room,
        {view: csv_of([first, second | {column: values[0]}, *others, added_row(rows, {column: values[2]})])},
    )
    path = f"{entry}/ACTR.bin" if name == "stage" else entry
    changed, added = differences(room, new, path)
    assert (changed.view, changed.row[:5], changed.change) == (view.rpartition("/")[2], "row 3", "changed")
    assert changed.cells == [(column, second[column], values[0])]
    assert (added.row[:5], added.change) == (f"row {len(rows) + 2}", "added")
    assert (column, None, values[2]) in added.cells
    assert [found.change for found in differences(new, room, path)] == ["removed", "changed"]
    assert differences(room, room, path) == []


def lines(old, new):
    rooms = (ps2.dat([("txe", data)]) for data in (old, new))
    return list(map(str, differences(*rooms, "000.txe")))


def test_a_difference_as_a_line():
    long = b"The kettle is on, and the tea will be ready in a very short "
    old, new = (
        bmg([(text, message_fields(n)) for n, text in rows])
        for rows in (
            [(1, b"a"), (2, long + b"while"), (3, b"c")],
            [(3, b"c"), (1, b"a\nb"), (2, long + b"time")],
        )
    )
    assert lines(old, new) == [
        "row 2 (id 3) moved",
        "row 3 (id 1) changed: text a -> a\\nb",
        'row 4 (id 2) changed: text "...ady in a very short while" -> "...ady in a very short time"',
    ]


def test_a_sequences_rows_are_named_by_their_list():
    old, new = tunes.sequence(flags=[(1, 2, 3)]), tunes.sequence([(0, 9, 2)], flags=[(1, 4, 3)])
    assert lines(old, new) == [
        "speed, row 1 added: first 0, end 9, factor 2.0",
        "flags, row 1 changed: last 2 -> 4",
    ]


def test_a_chest_is_compared_once_and_by_its_item():
    old, new = (cube.stage({"TRES": [ACTOR_ROWS[0][:28] + bytes([item, 0, 0, 0])]}) for item in (0, 0x2F))
    assert list(map(str, differences(old, new, "TRES.bin"))) == ["row 2 changed: item Heart -> Hookshot"]


def test_a_cell_past_the_limit_is_not_compared():
    rooms = (ps2.dat([("msd", pack("<3I", 1, 12, 0) + b"\1\0" * size)]) for size in (1, 30_000))
    assert differences(*rooms, "000.msd") == []


def test_what_is_no_table_has_no_rows_that_differ():
    assert lines(ps2.dat([("md", b"one")]), ps2.dat([("md", b"two")])) == lines(tables.ENEMIES, ITEMS) == []
