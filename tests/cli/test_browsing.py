"""The commands that read a source with no mount."""

import json
import os
import shlex
import sys

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import iso, payload
from tests.support import GDFS, PLAYER, contents, files_in, gdfs, read, refusal, run, sh, write_files

MODEL = f"{PLAYER}/005.dat/001.md"


def test_ls(small_games):
    player = small_games / "loose/pl00.dat"
    assert gdfs("ls", player).stdout.split() == [
        "000.tm3",
        "001.md",
        "003.mot",
        "004.seq",
        "005.dat/",
        "006.eff/",
        "000.tm3.d/",
    ]
    assert "005.dat/001.md" in gdfs("ls", "-R", player).stdout.split()
    assert gdfs("ls", "-l", player / "001.md").stdout.split()[:2] == ["-", "256"]
    listed = json.loads(gdfs("ls", "-R", "--json", player).stdout)
    sizes = {path: len(data) for path, data in contents(player.read_bytes(), views=True).items()}
    assert {item["path"]: item["size"] for item in listed if item["type"] == "file"} == sizes


def test_cat(god_hand):
    assert gdfs("cat", god_hand / MODEL, text=False, errors=None).stdout == read(god_hand.read_bytes(), MODEL)
    assert "it is a folder" in refusal("cat", god_hand / "MODULES")
    assert "999.md: No such file" in refusal("cat", god_hand / PLAYER / "999.md")


@pytest.mark.parametrize("command", ["cat big.dat/000.md", "ls -lR ."])
def test_a_closed_pipe_ends_it_quietly(tmp_path, command):
    write_files(tmp_path, {"big.dat": ps2.dat([("md", payload(3 << 20))] + [("seq", payload(16))] * 9000)})
    assert sh(f"{shlex.join(GDFS)} {command} | head -c 1", cwd=tmp_path).stderr == ""


def test_a_full_output_is_an_error(god_hand):
    assert (
        sh(f"{shlex.join(GDFS)} ls {god_hand} > /dev/full", check=False).stderr
        == "gdfs: No space left on device\n"
    )


def test_extract(god_hand, tmp_path):
    out = tmp_path / "out"
    assert gdfs("extract", god_hand, out).stderr == ""
    assert files_in(out) == contents(god_hand.read_bytes())
    (out / "GODHAND.FST").unlink()
    (out / MODEL).write_bytes(b"mine")
    before = files_in(out)
    assert "--overwrite" in refusal("extract", god_hand, out)
    assert files_in(out) == before
    gdfs("extract", "--overwrite", "--views", god_hand, out)
    assert files_in(out) == contents(god_hand.read_bytes(), views=True)


def test_extract_stays_inside_out_and_off_the_source(tmp_path):
    archive = ps2.afs([b"1", ps2.dat([("../", b"2"), ("md", b"3")], 1), b"4"], [b"../up", b"d", b"a.afs"])
    source = write_files(tmp_path / "game", {"a.afs": archive}) / "a.afs"
    (outside := tmp_path / "outside").mkdir()
    write_files(tmp_path / "out", {})
    (tmp_path / "out/d").symlink_to(outside)
    gdfs("extract", "--overwrite", source, tmp_path / "out")
    assert files_in(tmp_path / "out") == {".._up": b"1", "d/000.bin": b"2", "d/001.md": b"3", "a.afs": b"4"}
    assert "part of the source" in refusal("extract", "--overwrite", source, source.parent)
    assert "inside" in refusal("extract", source.parent, source.parent / "out")
    assert (os.listdir(outside), files_in(source.parent)) == ([], {"a.afs": archive})


def test_extract_goes_on_past_an_entry_that_is_cut_off(tmp_path):
    write_files(tmp_path, {"cut.afs": ps2.afs([b"a", payload(9000)])[:9000]})
    assert "0001.bin" in refusal("extract", tmp_path / "cut.afs", tmp_path / "out")
    assert files_in(tmp_path / "out") == {"0000.bin": b"a"}


@pytest.mark.parametrize("command", ["extract {0} out", "build {0} out --mod mod"])
def test_a_progress_bar_on_a_terminal(god_hand, tmp_path, command):
    (tmp_path / "mod").mkdir()
    ours, theirs = os.openpty()
    run("stty", "rows", "24", "cols", "80", stdin=theirs)
    gdfs(*command.format(god_hand).split(), capture_output=False, stderr=theirs, cwd=tmp_path)
    assert b"100%" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)


def test_info(god_hand, wind_waker):
    facts = json.loads(gdfs("info", "--json", god_hand / MODEL).stdout)
    assert god_hand.read_bytes()[facts["offset"] :][: facts["size"]] == read(god_hand.read_bytes(), MODEL)
    assert (facts["format"], facts["host_file"]) == (None, str(god_hand))
    assert "format: tagged DAT" in gdfs("info", god_hand / PLAYER).stdout
    assert "compression: Yaz0" in gdfs("info", wind_waker / "files/res/Stage/sea/Room1.arc").stdout


def test_check_and_info_tell_damage_from_no_container(small_games):
    write_files(small_games, {"empty.dat": b"", "zeros.dat": bytes(16), "text.dat": b"0000 text"})
    assert gdfs("check", small_games).stdout == ""
    write_files(small_games, {"cut\x9b.dat": (small_games / "loose/pl00.dat").read_bytes()[:5000]})
    result = gdfs("check", small_games, check=False)
    assert (result.returncode, result.stdout.count("\n")) == (1, 1)
    assert r"cut\x9b.dat: damaged tagged DAT" in result.stdout
    (fault,) = json.loads(gdfs("check", "--json", small_games, check=False).stdout)
    assert fault["path"] == str(small_games / "cut\x9b.dat")
    assert "cut off at 5000" in gdfs("info", small_games / "cut\x9b.dat").stdout


def test_where(god_hand):
    offset = god_hand.read_bytes().index(b"model: hat")
    assert gdfs("where", god_hand, hex(offset)).stdout == f"{MODEL}\n"
    assert gdfs("where", god_hand, str(god_hand.read_bytes().index(b"AFS\0\6"))).stdout == "_DATA.AFS\n"
    assert "no entry holds byte 5" in refusal("where", god_hand, "5")
    assert "no offset 99999999" in refusal("where", god_hand, "99999999")


@pytest.mark.parametrize("fst", ["GODHAND.FST", "godhand.fst"])
def test_the_fst_names_an_afs_on_the_host(god_hand, tmp_path, fst):
    gdfs("extract", "--closed", "*", god_hand, tmp_path / "copy")
    (tmp_path / "copy/GODHAND.FST").rename(tmp_path / "copy" / fst)
    assert "pl/" in gdfs("ls", tmp_path / "copy/_DATA.AFS").stdout.split()
    assert f"{PLAYER}/" in gdfs("ls", "-R", tmp_path / "copy").stdout.split()
    (tmp_path / "copy" / fst).unlink()
    assert "0000.bin/" in gdfs("ls", tmp_path / "copy/_DATA.AFS").stdout.split()


@pytest.mark.parametrize(
    ("start", "name", "tool"),
    [
        (b"MComprHD", "CHD", "chdman"),
        (b"RZDE01".ljust(0x18, b"\0") + b"\x5d\x1c\x9e\xa3", "Wii", "wit"),
    ],
)
def test_other_kinds_of_image_say_how_to_convert_them(tmp_path, start, name, tool):
    write_files(tmp_path, {"game.img": start.ljust(4096, b"\0")})
    message = refusal("mount", tmp_path / "game.img", tmp_path / "point")
    assert "game.img" in message and name in message and tool in message


def imported_by(*arguments):
    lines = run(sys.executable, "-X", "importtime", "-m", "gdfs", *arguments).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_commands_import_only_what_they_need(small_games, tmp_path):
    heavy = {"fuse", "mfusepy", "numpy", "PIL", "pycdlib", "fcntl", "resource"}
    assert imported_by("ls", "-l", small_games / "loose") & heavy == set()
    for command in ["ls", "-lR"], ["check"], ["info"]:
        assert imported_by(*command, small_games / "GodHand.iso") & heavy == set()
    assert imported_by("extract", small_games / "loose", tmp_path / "out") & heavy == set()
    write_files(tmp_path, {"a.iso": iso({"A": b"a"})})
    assert imported_by("cat", tmp_path / "a.iso/A") & heavy == set()
    assert "numpy" in imported_by("cat", small_games / "loose/pl00.dat/000.tm3.d/002_star.png")


def test_demo_overwrites_nothing(tmp_path):
    write_files(tmp_path, {"GodHand.iso": b"a real disc"})
    gdfs("demo", tmp_path)
    assert (tmp_path / "GodHand.iso").read_bytes() == b"a real disc"
    assert "files/" in gdfs("ls", tmp_path / "WindWaker.iso").stdout
