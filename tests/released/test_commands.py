"""Every command, flag and JSON key."""

import json
import re
from pathlib import PurePath

import pytest

from tests.support import PLAYER, files_in, gdfs, refusal

MOD_FLAGS = "--mod --force"
FLAGS = {
    "mount": f"{MOD_FLAGS} --writable -f --foreground -o --no-views --closed",
    "unmount": "",
    "ls": "-l -R --no-views --closed --json",
    "cat": "",
    "extract": "--views --overwrite --force --closed",
    "info": "--json",
    "check": "--json",
    "where": "",
    "status": f"{MOD_FLAGS} --json",
    "revert": MOD_FLAGS,
    "build": MOD_FLAGS,
    "patch": MOD_FLAGS,
    "demo": "",
}
MODEL_OFFSET = 670272


def json_of(*arguments):
    return json.loads(gdfs(*arguments, "--json", check=False).stdout)


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_has_its_flags(command):
    offered = re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", gdfs(command, "--help").stdout)
    assert {"--help", *FLAGS[command].split()} <= set(offered)


def test_version():
    assert re.match(r"gdfs \d+\.\d+\.\d+\S* \(", gdfs("--version").stdout)


def test_ls(disc):
    top = ["GODHAND.FST", "MODULES/", "SYSTEM.CNF", "_DATA.AFS/"]
    assert gdfs("ls", disc).stdout.split() == top
    assert "GodHand.iso/" in gdfs("ls", cwd=disc.parent).stdout.split()
    assert re.search(r"(?m)^- {10}57 \d{4}-\d\d-\d\d \d\d:\d\d SYSTEM.CNF$", gdfs("ls", "-l", disc).stdout)
    picture = f"{PLAYER}/000.tm3.d/000_bricks.png"
    assert picture in gdfs("ls", "-R", disc).stdout.split()
    assert picture not in gdfs("ls", "-R", "--no-views", disc).stdout.split()
    assert gdfs("ls", "--closed", "*.afs", disc).stdout.split() == [*top[:-1], "_DATA.AFS"]


def test_ls_as_json(disc):
    records = {record["path"]: record for record in json_of("ls", "-R", disc)}
    model = records[f"{PLAYER}/001.md"]
    assert model.items() >= {"name": "001.md", "type": "file", "size": 256}.items()
    assert isinstance(model["mtime"], int)
    assert records[PLAYER].items() >= {"type": "folder", "size": 116864}.items()


def test_cat_and_where(disc):
    twice = gdfs("cat", *[disc / PLAYER / "001.md"] * 2, text=False, errors=None).stdout
    assert twice == disc.read_bytes()[MODEL_OFFSET : MODEL_OFFSET + 256] * 2
    for offset in str(MODEL_OFFSET), hex(MODEL_OFFSET):
        assert gdfs("where", disc, offset).stdout == f"{PLAYER}/001.md\n"
    assert "nothing" in refusal("cat", disc / "nothing")


def test_extract(disc, tmp_path):
    out, picture = tmp_path / "out", f"{PLAYER}/000.tm3.d/000_bricks.png"
    gdfs("extract", disc, out)
    assert f"{PLAYER}/001.md" in files_in(out) and picture not in files_in(out)
    assert gdfs("extract", disc, out, check=False).returncode == 1
    gdfs("extract", disc, out, "--overwrite")
    gdfs("extract", disc, out, "--force", "--views")
    assert picture in files_in(out)
    gdfs("extract", disc, tmp_path / "closed", "--closed", "pl00.dat")
    assert len(files_in(tmp_path / "closed")[PLAYER]) == 116864


def test_info(disc):
    model = disc / PLAYER / "001.md"
    facts = {"path": str(model), "type": "file", "size": 256, "offset": MODEL_OFFSET, "host_file": str(disc)}
    assert json_of("info", model).items() >= facts.items()
    assert f"offset: {MODEL_OFFSET} (0xa3a40)" in gdfs("info", model).stdout.splitlines()
    text = json_of("info", disc / "SYSTEM.CNF")
    assert text["format"] is None and text["reason"]
    assert (
        json_of("info", disc / "_DATA.AFS").items()
        >= {"type": "folder", "format": "AFS", "entries": 6}.items()
    )
    assert json_of("info", disc / PLAYER / "000.tm3.d/000_bricks.png")["view_of"] == "000_bricks.tim3"


@pytest.mark.parametrize("modded", ["WindWaker.iso"], indirect=True)
def test_info_of_a_compressed_file(modded):
    facts = json_of("info", modded[0] / "files/res/Stage/sea/Room1.arc")
    assert (facts["format"], facts["compression"]) == ("RARC", "Yaz0")
    assert facts["stored_size"] < facts["size"]


def test_check(disc):
    assert (gdfs("check", disc).stdout, json_of("check", disc)) == ("", [])
    disc.write_bytes(disc.read_bytes()[:MODEL_OFFSET])
    assert gdfs("check", disc, check=False).returncode == 1
    causes = {fault["path"]: fault["cause"] for fault in json_of("check", disc)}
    assert "cut off" in causes[str(disc / PLAYER)]
    assert json_of("info", disc)["damage"]


def test_revert(disc, old_mod):
    gdfs("revert", disc, PLAYER, "--mod", old_mod)
    status = json_of("status", disc, "--mod", old_mod)
    assert "SYSTEM.CNF" in status["edits"]
    assert not any(path.startswith(PLAYER) for path in status["edits"] + status["removed"])
    assert any(PurePath(path).match(f"{PLAYER}/001.md") for path in status["set_aside"])
    gdfs("revert", disc, ".", "--mod", old_mod)
    assert "No edits." in gdfs("status", disc, "--mod", old_mod).stdout


def test_force(disc, old_mod, tmp_path):
    disc.write_bytes(disc.read_bytes().replace(b"NTSC", b"SECA"))
    assert gdfs("status", disc, "--mod", old_mod, check=False).returncode == 1
    gdfs("status", disc, "--mod", old_mod, "--force")
    for command in "build", "patch":
        assert "--force" in refusal(command, disc, tmp_path / command, "--mod", old_mod)
        gdfs(command, disc, tmp_path / command, "--mod", old_mod, "--force")
        assert b"PAL " in (tmp_path / command).read_bytes()


def test_mount_flags(disc, mount):
    top = mount(disc, "--no-views", "--closed", "em00.dat", "-o", "noatime")
    assert (top / "_DATA.AFS/em/em00.dat").is_file()
    assert (top / PLAYER / "000.tm3").is_file() and not (top / PLAYER / "000.tm3.d").exists()
    with pytest.raises(OSError, match="Read-only"):
        (top / "SYSTEM.CNF").write_bytes(b"")


def test_writable_in_the_background(disc, mount):
    top = mount.new_point()
    assert "Edits go to " in gdfs("mount", disc, top, "--writable").stdout
    (top / "SYSTEM.CNF").write_bytes(b"saved")
    gdfs("unmount", top)
    assert json_of("status", disc)["edits"] == ["SYSTEM.CNF"]
