"""Changing a mod from the command line, and reading a game through its mods."""

import json

import pytest

from tests.api.support import image, inverted
from tests.support import PLAYER, POTS, files_in, gdfs, pixels_of, png_of, read, refusal, status, write_files

SEA = "files/res/Stage/sea/Room1.arc/tex/sea.bti"


@pytest.fixture
def mod(tmp_path):
    return tmp_path / "mod"


def output(*arguments, **options):
    return gdfs(*arguments, text=False, errors=None, **options).stdout


def test_put_add_rm_and_mv(god_hand, mod):
    gdfs("put", god_hand, "SYSTEM.CNF", "-", "--mod", mod, input="put")
    gdfs("add", god_hand, "A/B/NEW.TXT", mod / "SYSTEM.CNF", "--mod", mod)
    gdfs("mv", god_hand, "SYSTEM.CNF", "A", "--mod", mod)
    gdfs("rm", god_hand, "MODULES", "--mod", mod)
    assert status(god_hand, mod) == {
        "edits": ["A/B/NEW.TXT", "A/SYSTEM.CNF"],
        "added": ["A/", "A/B/", "A/B/NEW.TXT"],
        "deleted": ["MODULES"],
        "moved": ["SYSTEM.CNF -> A/SYSTEM.CNF"],
    }
    assert gdfs("ls", god_hand, "--mod", mod).stdout.split() == ["A/", "GODHAND.FST", "_DATA.AFS/"]
    assert read(image(god_hand, mod), "A/SYSTEM.CNF") == b"put"
    assert "it went with MODULES" in refusal("revert", god_hand, "MODULES/README.TXT", "--mod", mod)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("put", "NEW", "-"), "gdfs add makes one"),
        (("put", PLAYER, "-"), "no container that gdfs opens"),
        (("add", "SYSTEM.CNF", "-"), "exists"),
        (("rm", f"{PLAYER}/000.tm3.d/000_bricks.png"), "it is a view"),
        (("mv", f"{PLAYER}/003.mot", "NEW/A"), "only within its container"),
        (("mv", "MODULES", "MODULES/A/B"), "inside itself"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(god_hand, mod, command, cause):
    assert cause in refusal(command[0], god_hand, *command[1:], "--mod", mod, input="bytes")
    assert status(god_hand, mod) == {}


def test_a_picture_that_packs_to_the_games_own_makes_no_edit(wind_waker, mod):
    own, put = (
        read(wind_waker.read_bytes(), f"{SEA}.png"),
        ("put", wind_waker, f"{SEA}.png", "-", "--mod", mod),
    )
    output(*put, input=(saved := inverted(own)))
    assert output("cat", wind_waker / f"{SEA}.png", "--mod", mod) == saved
    packed = output("cat", "--as-packed", wind_waker / f"{SEA}.png", "--mod", mod)
    assert saved != packed == read(image(wind_waker, mod), f"{SEA}.png")
    assert b"set aside" in output(*put, input=png_of(pixels_of(own), compress_level=9))
    assert files_in(mod) == {}
    assert output("cat", wind_waker / f"{SEA}.png", "--mod", mod) == own


def test_source_names_the_folder_that_a_mod_is_of(small_games, mod, tmp_path):
    write_files(mod, {"loose/pl00.dat/004.seq": b"s" * 128})
    file, options = small_games / "loose/pl00.dat/004.seq", ("--mod", mod, "--source", small_games)
    assert json.loads(gdfs("info", "--json", file, *options).stdout)["size"] == 128
    gdfs("extract", file.parent, tmp_path / "out", *options)
    assert (tmp_path / "out/004.seq").read_bytes() == b"s" * 128
    assert "gdfs import" in refusal("info", small_games / "loose/em01.dat/001.md", "--mod", mod)


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("lighthouse.bdl.d", ["000_wall.png", "001_roof.png", "model.glb"]),
        ("theme.adx.wav", ["theme.adx.wav"]),
        ("em01.dat/000.tm3.d", ["000_head.png", "000_head.tim3", "001_clothes.png", "001_clothes.tim3"]),
    ],
)
def test_a_view_is_extracted_by_its_name(small_games, tmp_path, path, names):
    gdfs("extract", small_games / "loose" / path, tmp_path / "out")
    assert set(files_in(tmp_path / "out")) >= set(names)


def test_a_file_that_matches_nothing_gets_a_hint(god_hand, mod):
    write_files(mod, {"pl00.dat/003.mot": b"x"})
    assert status(god_hand, mod)["warnings"] == [
        f"pl00.dat/003.mot matches no entry, but the game has {PLAYER}/003.mot"
    ]


@pytest.mark.parametrize("command", ["build", "patch", "check"])
def test_what_is_dropped_or_risky_is_said(god_hand, tmp_path, command):
    first = write_files(tmp_path / "a", {"SYSTEM.CNF": b"a", f"{PLAYER}/003.mot": bytes(2_000_000)})
    second, out = write_files(tmp_path / "b", {"SYSTEM.CNF": b"b"}), [tmp_path / "out"] * (command != "check")
    said = gdfs(command, god_hand, *out, "--mod", first, "--mod", second, "--allow-broken").stderr
    assert (said.count("loses to"), said.count("past the game's buffer")) == (1, 1)


def test_the_flag_that_merges(wind_waker, tmp_path):
    rows = {f"{POTS}/00{row}.bin": bytes([row]) * 16 for row in (1, 2)}
    tables = []
    for number, (path, data) in enumerate(rows.items()):
        table = read(
            image(wind_waker, write_files(tmp_path / f"draft{number}", {path: data})), f"{POTS}/table.csv"
        )
        tables += ["--mod", write_files(tmp_path / f"mod{number}", {f"{POTS}/table.csv": table})]
    assert "loses to" in gdfs("build", wind_waker, tmp_path / "out.iso", "--no-merge", *tables).stderr
    assert gdfs("build", wind_waker, tmp_path / "out.iso", "--merge", *tables).stderr == ""
    assert {path: read((tmp_path / "out.iso").read_bytes(), path) for path in rows} == rows
