"""Files that other people's tools wrote. They are not part of the project, and lie in ../shared."""

import csv
import json

import numpy as np
import pytest

from tests.support import SHARED, files_in, gdfs, node_at, pixels_of, run, sha256

SAMPLES = SHARED / "samples"
CMPR_TOLERANCE = 11  # of 255, for each channel: gclib mixes its middle colours in thirds, and the console 5:3


def expected(name):
    return json.loads((SAMPLES / "gamecube" / f"{name}.expected.json").read_text())


def test_god_hand(mount):
    run("sha256sum", "-c", SAMPLES / "god-hand.sha256", cwd=mount(SAMPLES / "god-hand"))


def test_none_is_damaged():
    (line,) = gdfs("check", SAMPLES, check=False).stdout.splitlines()
    assert "chunks.dzs: its FILI chunk stops the game" in line  # it is a stage with chunks of every kind


@pytest.mark.parametrize("name", ["tiny_gclib.iso", "Room0.arc"])
def test_gamecube_members(mount, name):
    top = mount(SAMPLES / "gamecube" / name, "--no-views", "--closed", "*.arc", "--closed", "*.dzr")
    members = expected(name)["members"]
    assert {path: sha256(data) for path, data in files_in(top).items()} == {
        member["path"]: member["sha256"]
        if member["path"].endswith(".arc")
        else member.get("unpacked_sha256", member["sha256"])
        for member in members
    }
    for member in members:
        stored = node_at((SAMPLES / "gamecube" / name).read_bytes(), member["path"]).stored
        assert (stored.size, stored.offset) == (member["size"], member.get("offset", stored.offset))


def test_actors_of_a_room(mount):
    top = mount(SAMPLES / "gamecube/room.dzr")
    found = [
        {"tag": table.name[:4]}
        | {
            key: cell if key == "name" else int(cell, 16) if key == "params" else float(cell)
            for key, cell in row.items()
        }
        for table in top.glob("*.bin.csv")
        if table.name != "SCLS.bin.csv"
        for row in csv.DictReader(table.read_text().splitlines())
    ]
    assert found == [record for record in expected("room.dzr") if "name" in record]


def test_textures(mount):
    top = mount(SAMPLES / "textures")
    pictures = sorted((SAMPLES / "textures").glob("*.expected.png"))
    assert len(pictures) == 16
    for wanted in pictures:
        found = pixels_of((top / wanted.name.replace(".expected", "")).read_bytes())
        difference = np.abs(found.astype(int) - pixels_of(wanted.read_bytes())).max()
        assert difference <= (CMPR_TOLERANCE if "cmpr" in wanted.name else 0), wanted.name
    in_bank = {path.read_bytes() for path in top.glob("bank.tm3.d/*.tim3")}
    assert in_bank == {path.read_bytes() for path in top.glob("*.tim3")}


def test_saving_everything_back_changes_nothing(mount, mod, tmp_path):
    top = mount(SAMPLES, "--mod", mod)
    for path, data in files_in(top).items():
        (top / path).write_bytes(data)
    gdfs("build", SAMPLES, tmp_path / "built", "--mod", mod)
    assert files_in(tmp_path / "built") == files_in(SAMPLES)
