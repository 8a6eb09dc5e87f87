"""A room's tables and text as other tools wrote them, and the published font and names."""

import csv
import json

import pytest

from gdfs.formats.godhand.rooms import font
from gdfs.formats.godhand.rooms.enemy_names import enemy_name
from tests.formats.godhand.test_room_tables import csv_of, in_dat, rows_of
from tests.support import SHARED, edited, read


def sample(name):
    path = SHARED / "samples/god-hand-assets" / name
    return path.read_bytes(), json.loads(path.with_name(f"{name}.expected.json").read_bytes())[path.stem]


def notes(name):
    lines = (SHARED / "formats" / name).read_text("utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def as_cells(expected):
    cells = dict(expected)
    cells |= zip("xyz", cells.pop("position", ()), strict=False)
    cells |= {
        f"rotation_{axis}": value for axis, value in zip("xyz", cells.pop("rotation", ()), strict=False)
    }
    for number, (x, z) in enumerate(cells.pop("corners", ())):
        cells |= {f"corner{number}_x": x, f"corner{number}_z": z}
    return cells


@pytest.mark.parametrize("name", ["enemies.ems", "objects.oms", "areas.sca"])
def test_a_table(name):
    data, expected = sample(name)
    for row, wanted in zip(rows_of(read(data, "file.csv")), expected, strict=True):
        for title, value in as_cells(wanted).items():
            cell = row[title]
            assert (
                cell if isinstance(value, str) else int(cell, 16) if "x" in cell else float(cell)
            ) == value


def test_the_text():
    data, expected = sample("messages.msd")
    assert [row["text"] for row in rows_of(read(*in_dat("msd", data)))] == expected


@pytest.mark.parametrize("name", ["enemies.ems", "objects.oms", "areas.sca", "messages.msd"])
def test_filling_an_emptied_table_gives_the_tools_bytes(name):
    room, view = in_dat(name[-3:], sample(name)[0])
    rows = rows_of(read(room, view))
    emptied = edited(room, {view: csv_of([], rows[0])})
    assert rows_of(read(emptied, view)) == []
    assert edited(emptied, {view: csv_of(rows)}) == room


def test_the_font():
    letters = {int(row["code"], 16): chr(int(row["unicode"][2:], 16)) for row in notes("god-hand-glyphs.tsv")}
    for code in range(0x200):
        assert font.to_text(chr(code)) == letters.get(code, f"{{{code:04X}}}")


def test_the_enemies_that_have_names():
    for row in notes("god-hand-enemies.tsv"):
        members, _, name = row["name"].rpartition(": ")
        for member in row["known_members"].split():
            is_named = bool(name) and (not members or member in members.split())
            assert bool(enemy_name(int(row["family"], 16), int(member, 16))) == is_named
