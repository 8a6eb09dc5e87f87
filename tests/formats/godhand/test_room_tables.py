"""A room's enemies, objects, trigger areas and doors, against bytes laid out by hand."""

import csv
import io
import math
from random import Random
from struct import pack

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.godhand.rooms.markers import Marker, markers
from tests.formats.specimens.tables import AREAS, DOORS, ENEMIES, OBJECTS, OLD_OBJECTS
from tests.support import contents, edited, edited_with_warnings, faults, node_at, opened, read

TABLES = {
    "ems": (ENEMIES, 12, 64),
    "oms": (OBJECTS, 16, 64),
    "oms, version 1": (OLD_OBJECTS, 12, 64),
    "sca": (AREAS, 16, 156),
    "jmp": (DOORS, 4, 20),
}


def in_dat(tag, data):
    return ps2.dat([(tag[:3], data), ("txe", b"after")]), f"000.{tag[:3]}.csv"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.decode("utf-8-sig"), newline="")))


def csv_of(rows, titles=None):
    writer = csv.DictWriter(out := io.StringIO(), titles or rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()


def known(row):
    return ",".join(f"{title}={cell}" for title, cell in row.items() if not title.startswith("unknown"))


@pytest.mark.parametrize(
    ("tag", "first"),
    [
        (
            "ems",
            "name=Elvis,x=1.5,y=0,z=-4,heading=3,flags=0x80000001,variation=1,entrance=5,member=0x50,family=0x03,"
            "number=255",
        ),
        (
            "oms",
            "x=1,y=2,z=3,rotation_x=0,rotation_y=0.5,rotation_z=0,model=ol1c,name=gate0001,second_name=wall",
        ),
        ("oms, version 1", "x=1,y=2,z=3,rotation_x=0,rotation_y=0.5,rotation_z=0,model=om1c"),
        (
            "sca",
            "shape=1,bottom=0.5,height=3,radius=0,corner0_x=1,corner0_z=2,corner1_x=3,corner1_z=4,corner2_x=5,"
            "corner2_z=6,corner3_x=7,corner3_z=8,flags=0x03,type=1,id=300,door=1",
        ),
        (
            "jmp",
            "x=-327.68,y=0.05,z=10,degrees=90,room=0x0101,arrival_x=1.5,arrival_y=0,arrival_z=-2,arrival_degrees=-45",
        ),
    ],
)
def test_the_first_row(tag, first):
    assert known(rows_of(read(*in_dat(tag, TABLES[tag][0])))[0]) == first


@pytest.mark.parametrize("tag", TABLES)
def test_rows_keep_their_unknown_bytes_when_moved_added_and_removed(tag):
    data, start, size = TABLES[tag]
    random = Random(tag)
    first, second = random.randbytes(size), random.randbytes(size)
    room, name = in_dat(tag, data[:start] + first + second + b"\0\0trailer")
    one, two = rows_of(read(room, name))
    for rows, records in [([two, one, two], [second, first, second]), ([two], [second]), ([], [])]:
        result = edited(room, {name: csv_of(rows, one)})
        stored = read(result, name.removesuffix(".csv"))
        header = data[:start].replace(b"\2", bytes([len(rows)]), 1)
        assert stored.rstrip(b"\0") == header + b"".join(records) + b"\0\0trailer"
        assert (len(stored) % 64, read(result, "001.txe")) == (0, read(room, "001.txe"))


def test_what_follows_a_names_end_stays_with_its_row():
    room, name = in_dat("oms", OBJECTS.replace(b"box\0\0\0\0\0", b"box\0junk"))
    _, box = rows_of(read(room, name))
    assert b"box\0junk" in edited(room, {name: csv_of([box | {"x": "7"}])})


def test_a_new_row_may_leave_its_unknown_bytes_blank():
    room, name = in_dat("ems", ENEMIES)
    rows = rows_of(read(room, name))
    new = dict.fromkeys(["y", "z", "heading", "flags", "variation", "entrance"], 0)
    result = edited(
        room, {name: csv_of([*rows, new | {"x": 2, "member": "0x78", "family": 120, "number": 9}])}
    )
    assert read(result, "000.ems")[140:204] == pack("<f37x3B20x", 2, 0x78, 0x78, 9)
    assert rows_of(read(result, name))[2]["name"] == "gorilla"


@pytest.mark.parametrize(
    ("tag", "cells", "old", "new"),
    [
        ("ems", {"x": "-1"}, pack("<f", 1.5), pack("<f", -1)),
        ("ems", {"family": "4"}, b"\x50\3", b"\x50\4"),
        ("oms", {"model": "OM2A"}, b"\x1c" + bytes(9) + b"\x81", b"\x2a" + bytes(9) + b"\1"),
        ("sca", {"id": "0x200"}, b"\x2c\1", b"\0\2"),
        ("jmp", {"z": "0.126"}, pack("<h", 1000), pack("<h", 13)),
    ],
)
def test_a_changed_cell_changes_only_its_bytes(tag, cells, old, new):
    room, name = in_dat(tag, TABLES[tag][0])
    first, second = rows_of(read(room, name))
    assert room.count(old) == 1
    assert edited_with_warnings(room, {name: csv_of([first | cells, second])}) == (room.replace(old, new), [])


@pytest.mark.parametrize(
    ("tag", "cells", "message"),
    [
        ("ems", {"x": ""}, "row 2, column x.* empty"),
        ("ems", {"unknown_0c": "0x00"}, "row 2, column unknown_0c.* 16 hex digits"),
        ("oms", {"model": "em01"}, "row 2, column model.* om or ol and two hex digits"),
        ("oms, version 1", {"model": "ol01"}, "must be om and two hex digits"),
        ("jmp", {"x": "327.68"}, "row 2, column x.* from -327.68 to 327.67"),
    ],
)
def test_a_bad_cell_is_named(tag, cells, message):
    room, name = in_dat(tag, TABLES[tag][0])
    with pytest.raises(PackError, match=message):
        edited(room, {name: csv_of([rows_of(read(room, name))[0] | cells])})


def test_typing_over_an_enemys_name_is_a_warning():
    room, name = in_dat("ems", ENEMIES)
    first, second = rows_of(read(room, name))
    data, warnings = edited_with_warnings(room, {name: csv_of([first, second | {"name": "Elvis"}])})
    assert data == room
    assert [line.partition(": ")[2] for line in warnings] == [
        "row 3: the name is not stored; to get another enemy, change family and member"
    ]


def test_renumbering_the_doors_is_a_warning():
    room, name = in_dat("jmp", DOORS)
    (warning,) = edited_with_warnings(room, {name: csv_of(rows_of(read(room, name))[1:])})[1]
    assert warning.endswith("2 are renumbered or gone; check the door column of the room's SCA")


def test_only_its_tag_makes_a_file_doors():
    assert opened(DOORS).identity.format is None
    assert "000.tre.csv" not in contents(in_dat("tre", DOORS)[0], views=True)
    assert rows_of(read(*in_dat("jmp", bytes(64)))) == []


@pytest.mark.parametrize("tag", TABLES)
def test_a_table_that_is_cut_off_has_no_view(tag):
    data, start, _ = TABLES[tag]
    room, name = in_dat(tag, data[:start].replace(b"\2", b"\x7f", 1) + data[start:])
    assert name not in contents(room, views=True)
    assert "127 rows do not fit" in str(node_at(room, name.removesuffix(".csv")).identity.problem)
    assert faults(room) == {}


def test_markers():
    assert markers("004.ems", Blob.of(ENEMIES)) == [
        Marker("004.ems row 2: Elvis", (1.5, 0, -4), (0, 3, 0)),
        Marker("004.ems row 3: em02 member 0x0A", (8, 0, 0), (0, 0, 0)),
    ]
    assert markers("005.oms", Blob.of(OBJECTS))[0] == ("005.oms row 2: ol1c gate0001", (1, 2, 3), (0, 0.5, 0))
    assert markers("006.jmp", Blob.of(DOORS))[0] == (
        "006.jmp row 2: door to r101",
        (-327.68, 0.05, 10),
        (0, math.pi / 2, 0),
    )
    assert markers("004.ems", Blob.of(ENEMIES.replace(pack("<f", 1.5), b"\xff" * 4)))[0].position == (
        0,
        0,
        -4,
    )
    assert markers("004.ems", Blob.of(OBJECTS)) == markers("007.sca", Blob.of(AREAS)) == []


@pytest.mark.parametrize(
    ("tag", "title", "typed", "shown"),
    [("ems", "family", "em56", "0x56"), ("jmp", "room", "R10a.dat", "0x010A")],
)
def test_a_files_number_may_be_typed_as_its_name(tag, title, typed, shown):
    data, view = in_dat(tag, TABLES[tag][0])
    rows = rows_of(read(data, view))
    rows[0][title] = typed
    assert rows_of(read(edited(data, {view: csv_of(rows)}), view))[0][title] == shown
