"""Saving pictures and tables through a mount."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from gdfs.demo import ps2_packers as ps2
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree
from gdfs.tree.views import ViewFile
from tests.support import (
    DROPS,
    PLAYER,
    POTS,
    ROOM,
    files_in,
    gdfs,
    node_at,
    pixels_of,
    png_of,
    read,
    sh,
    status,
)

RED = np.full((128, 128, 4), (255, 0, 0, 255), np.uint8)


@pytest.fixture
def top(mount, wind_waker, mod):
    return mount(wind_waker, "--mod", mod)


def image(top):
    return (top / ".raw/WindWaker.iso").read_bytes()


def test_saving_every_file_back_changes_nothing(top, wind_waker):
    for path, data in files_in(top).items():
        (top / path).write_bytes(data)
        assert image(top) == wind_waker.read_bytes(), path


@pytest.mark.parametrize(
    "path", ["Msg/menu.arc/timg/logo.bti", "Msg/menu.arc/timg/map.bti", "Stage/sea/Room1.arc/tex/sea.bti"]
)
def test_a_painted_picture_is_in_the_disc_and_in_a_build(top, wind_waker, mod, tmp_path, path):
    view = f"files/res/{path}.png"
    (top / view).write_bytes(png_of(RED))
    assert (top / view).read_bytes() == png_of(RED)
    assert files_in(mod) == {view: png_of(RED)}
    assert np.array_equal(pixels_of(read(image(top), view)), RED)
    assert node_at(image(top), "files/res/Stage/sea/Room1.arc").stored.read(0, 4) == b"Yaz0"
    gdfs("build", wind_waker, tmp_path / "built.iso", "--mod", mod)
    assert (tmp_path / "built.iso").read_bytes() == image(top)


@pytest.mark.parametrize("has_mod", [False, True])
def test_only_a_view_that_can_be_saved_has_a_writable_mode(mount, small_games, mod, has_mod):
    top = mount(small_games / "loose", *["--mod", mod] * has_mod)
    modes = {True: set(), False: set()}
    for path, node in Tree().walk(locate(small_games / "loose", Tree()).root):
        if isinstance(node, ViewFile):
            os.listdir(top.joinpath(*path[:-1]))  # a listing can carry the mode too
            modes[bool(node.view.apply)].add(top.joinpath(*path).stat().st_mode & 0o777)
    assert modes == {True: {0o644}, False: {0o444}}


def test_a_bank_is_replaced_and_then_painted(mount, god_hand, mod):
    player = mount(god_hand, "--mod", mod) / PLAYER
    (player / "000.tm3.d/000_bricks.png").write_bytes(png_of(RED))
    blank = ps2.blank_tim(128, 128, 8, is_swizzled=True)
    (player / "000.tm3").write_bytes(ps2.bank({"a": blank, "b": blank}))
    (player / "000.tm3.d/001_b.png").write_bytes(png_of(RED))
    assert files_in(mod).keys() == {f"{PLAYER}/000.tm3", f"{PLAYER}/000.tm3.d/001_b.png"}
    assert len(status(god_hand, mod)["set_aside"]) == 1
    packed = (player / ".raw/pl00.dat").read_bytes()
    assert read(packed, "000.tm3.d/000_a.tim3") == blank
    assert np.array_equal(pixels_of(read(packed, "000.tm3.d/001_b.png")), RED)


def test_one_view_of_a_table_sets_the_other_aside(top, mod):
    text = (top / DROPS / "table.csv").read_text().replace("keeth", "Bb").replace(",", ";")
    (top / DROPS / "table.csv").write_text(text)
    assert (top / DROPS / "table.csv").read_text() == text
    rows = json.loads((top / DROPS / "table.json").read_text())
    (top / DROPS / "table.json").write_text(json.dumps(rows[1:]))
    assert list(files_in(mod)) == [f"{DROPS}/table.json"]
    assert [line.split(",")[0] for line in (top / DROPS / "table.csv").read_text().splitlines()] == [
        "name",
        "mo2",
        "mo2",
        "Bb",
        "Tn",
    ]


def test_saving_one_row_keeps_what_the_csv_did_to_the_others(top):
    with open(top / POTS / "table.csv", "a") as file:
        file.write("30" + ",Heart" * 16 + "\n")
    (top / POTS / "000.bin").write_bytes(b"\1" * 16)
    assert (read(image(top), f"{POTS}/000.bin"), read(image(top), f"{POTS}/030.bin")) == (
        b"\1" * 16,
        bytes(16),
    )


def test_an_actor_is_added_inside_a_compressed_archive(top):
    sh(f"echo Tn,0x1,0.1,2,3,0,0,0,0 >> {top / ROOM}/ACTR.bin.csv")
    assert read(image(top), f"{ROOM}/ACTR.bin.csv").endswith(b"Tn,0x00000001,0.1,2,3,0,0,0,0\n")


@pytest.mark.parametrize(
    "tool",
    [
        "sed -i 2s/Heart/Hart/",
        "vim -Nu NONE -es -c 'set writebackup backupskip=' -c 2s/Heart/Hart/ -c wq -c 'q!'",
    ],
)
def test_a_bad_cell_fails_the_save_and_is_named(top, wind_waker, mod, log, tool):
    table = top / DROPS / "table.csv"
    text = table.read_text()
    assert sh(f"{tool} {table}", check=False).returncode
    assert (image(top), table.read_text()) == (wind_waker.read_bytes(), text)
    (line,) = status(wind_waker, mod)["refused"]
    for told in line, log():
        assert 'row 2, column N_ITEM0, "Hart": no item has that name; the nearest is "Heart"' in told
    assert Path(line.partition("its bytes are in ")[2]).read_text() == text.replace("Heart", "Hart", 1)
    table.write_text(text.replace("Heart", "Nothing"))
    assert "refused" not in status(wind_waker, mod)


@pytest.mark.heavy
def test_libreoffice_saves_into_the_mount(top, wind_waker, mod, tmp_path):
    (tmp_path / "table.csv").write_text((top / DROPS / "table.csv").read_text().replace("Heart", "Red Rupee"))
    office = f"soffice --headless -env:UserInstallation=file://{tmp_path}/profile --convert-to"
    sh(f"{office} ods table.csv; {office} csv --outdir {top / DROPS} table.ods", cwd=tmp_path, timeout=200)
    assert read(image(top), f"{DROPS}/table.csv") == (tmp_path / "table.csv").read_bytes()
    assert "scratch" not in status(wind_waker, mod)


def test_a_close_in_the_middle_of_a_save_leaves_no_trace(mount, god_hand, mod):
    """As when one thread of an editor starts a program while another writes."""
    bank = mount(god_hand, "--mod", mod) / "_DATA.AFS/pl/pl00.dat/000.tm3.d"
    png = (bank / "001_sunset.png").read_bytes()
    with open(bank / "000_bricks.png", "wb", buffering=0) as file:
        file.write(png[:100])
        with pytest.raises(OSError):
            os.close(os.dup(file.fileno()))
        file.write(png[100:])
    assert (bank / "000_bricks.png").read_bytes() == png
    assert status(god_hand, mod) == {"edits": ["_DATA.AFS/pl/pl00.dat/000.tm3.d/000_bricks.png"]}
