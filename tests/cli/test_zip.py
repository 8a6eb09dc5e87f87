import json
import os
import stat
import zipfile
from contextlib import suppress
from random import Random

import pytest

import gdfs
from gdfs.core.errors import GdfsError
from gdfs.mod import zips
from tests.support import PLAYER, edited, read, sha256, write_files

MOTION = f"{PLAYER}/003.mot"
VERSION_2 = {".gdfs/manifest.json": b'{"version": 2}'}


@pytest.fixture
def zipped(tmp_path):
    def zipped(files, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(path := tmp_path / "theirs.zip", "w", method) as archive:
            for name, data in files.items() if isinstance(files, dict) else files:
                archive.writestr(name, data)
        return path

    return zipped


def test_a_zip_builds_what_its_folder_does(cli, god_hand, mod, tmp_path):
    write_files(mod, {MOTION: b"by hand", "README.md": b"about", ".git/HEAD": b"ref"})
    cli("add", god_hand, "MODULES/NEW.TXT", mod / "README.md", "--mod", mod)
    cli("mv", god_hand, "_DATA.AFS/em", "_DATA.AFS/foes", "--mod", mod)
    cli("zip", god_hand, first := tmp_path / "1.zip", "--mod", mod)
    os.utime(mod / MOTION, (1e9, 1e9))
    for again in mod, first:
        cli("zip", god_hand, second := tmp_path / "2.zip", "--mod", again)
        assert first.read_bytes() == second.read_bytes()
    own = {".gdfs/.gitattributes", ".gdfs/edits.jsonl", ".gdfs/manifest.json"}
    with zipfile.ZipFile(first) as archive:
        assert set(archive.namelist()) == {*own, MOTION, "README.md", "MODULES/NEW.TXT"}
        archive.extractall(unzipped := tmp_path / "unzipped")
    builds = set()
    for one in mod, first, unzipped:
        cli("build", god_hand, tmp_path / "out.iso", "--mod", one)
        builds.add((tmp_path / "out.iso").read_bytes())
    assert len(builds) == 1 and read(builds.pop(), "MODULES/NEW.TXT") == b"about"


def test_a_file_put_in_by_hand_tells_its_release_once_zipped(cli, god_hand, mod, tmp_path):
    cli("zip", god_hand, out := tmp_path / "m.zip", "--mod", write_files(mod, {MOTION: b"m"}))
    (other := tmp_path / "other.iso").write_bytes(edited(god_hand.read_bytes(), {MOTION: b"other"}))
    assert "another release" in cli.refusal("build", other, tmp_path / "out.iso", "--mod", out)


def test_zip_says_what_it_leaves_out(cli, god_hand, mod, tmp_path):
    write_files(mod, {MOTION: b"m", ".gdfs/local/scratch/pending.txt": b"p"})
    said = cli("zip", god_hand, out := tmp_path / "m.zip", "--mod", mod).err
    assert "pending.txt" in said and "gdfs commit" in said
    assert b"pending" not in out.read_bytes()


def test_zip_refuses(cli, god_hand, mod, tmp_path):
    mod.mkdir()
    assert "no edits" in cli.refusal("zip", god_hand, out := tmp_path / "m.zip", "--mod", mod)
    write_files(mod, {f"{PLAYER}/000.tm3.d/001_sunset.png": b"no picture"})
    assert "001_sunset.png" in cli.refusal("zip", god_hand, out, "--mod", mod)
    assert "part of the source" in cli.refusal("zip", god_hand, god_hand, "--mod", mod)
    assert "inside" in cli.refusal("zip", god_hand, mod / "m.zip", "--mod", mod)
    assert not out.exists()


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize(
    "files",
    [
        {MOTION: b"m"},
        {MOTION.replace("/", "\\"): b"m"},
        {"./": b"", f"./{MOTION}": b"m"},
        {f"Mod/{MOTION}": b"m", "Mod/": b"", f"__MACOSX/Mod/{PLAYER}/._003.mot": b"fork"},
        {f"Mod/v2/{MOTION}": b"m", "README.txt": b"about"},
        {
            f"Mod/{MOTION}": b"m",
            "Mod/.gdfs/manifest.json": b'{"version": 2}',
            "Mod/.gdfs/local/scratch/x": b"",
        },
    ],
)
def test_as_people_zip_them(cli, zipped, god_hand, files, method):
    assert cli("cat", god_hand / MOTION, "--mod", zipped(files, method)) == (0, "m", "")


def test_version_1(cli, zipped, god_hand):
    def mod_for(original):
        manifest = {"version": 1, "replaced": {MOTION: sha256(original)}}
        return zipped({MOTION: b"m", ".gdfs/manifest.json": json.dumps(manifest)})

    assert cli("cat", god_hand / MOTION, "--mod", mod_for(read(god_hand.read_bytes(), MOTION))).out == "m"
    assert "another release" in cli.refusal("cat", god_hand / MOTION, "--mod", mod_for(b"other"))


def test_writes_go_to_a_folder_after_it(cli, zipped, god_hand, mod):
    theirs = zipped({MOTION: b"m"})
    assert "give a mod folder after it" in cli.refusal("rm", god_hand, MOTION, "--mod", theirs)
    with gdfs.open(god_hand, mods=[theirs, mod], writable=True) as disc:
        (disc / "SYSTEM.CNF").write_bytes((disc / MOTION).read_bytes())
    assert json.loads(cli("status", god_hand, "--json", "--mod", theirs).out)["edits"] == [MOTION]
    assert (mod / "SYSTEM.CNF").read_bytes() == b"m"


def link():
    member = zipfile.ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "is empty"),
        ({"../out": b""}, "leads outside"),
        ({"a\\..\\..\\out": b""}, "leads outside"),
        ({"/out": b""}, "leads outside"),
        ({"C:\\out": b""}, "leads outside"),
        ({"a/" * 200 + "b": b""}, "nested deeper"),
        ([("a", b"1"), ("a", b"2")], "a twice"),
        ({"a": b"", "a/b": b""}, "as a file and as a folder"),
        ([(link(), b"elsewhere")], "link: it is a link"),
        ({".gdfs/manifest.json": b"{"}, "not JSON"),
        ({".gdfs/manifest.json": b'{"version": 3}'}, "newer gdfs"),
        (VERSION_2 | {".gdfs/edits.jsonl": b'{"kind": "add", "path": "../out"}'}, "leads outside"),
        (VERSION_2 | {".gdfs/edits.jsonl": b"?"}, "line 1"),
    ],
)
def test_bad_zips(cli, zipped, god_hand, files, cause):
    said = cli.refusal("status", god_hand, "--mod", zipped(files))
    assert "theirs.zip" in said and cause in said


@pytest.mark.parametrize(
    ("at", "patch", "cause"),
    [
        (8, b"\1", "a: it is encrypted"),
        (10, b"\x0e", "other than Deflate"),
        (16, b"\0\0\0\0", "a: it is damaged: its CRC is wrong"),
        (20, b"\0\0\0\x7f", "more bytes than the zip has"),
        (24, b"\5\0\0\0", "does not unpack"),
        (24, b"\0\0\0\x7f", "the limit for one compressed file"),
    ],
)
def test_bad_members(cli, zipped, god_hand, at, patch, cause):
    data = bytearray((path := zipped({"a": b"text" * 50})).read_bytes())
    at += data.index(b"PK\1\2")
    data[at : at + len(patch)] = patch
    path.write_bytes(data)
    assert cause in cli.refusal("status", god_hand, "--mod", path)


@pytest.mark.parametrize("limit", ["MAX_ZIP_FILES", "MAX_ZIP_SIZE"])
def test_limits_are_kept_before_anything_is_unpacked(zipped, monkeypatch, limit):
    monkeypatch.setattr(zips, limit, 2)
    monkeypatch.delattr(zips, "_content")
    with pytest.raises(GdfsError, match="the limit is 2"):
        zips.Zip(zipped(dict.fromkeys("abc", b"1")))


def test_what_is_no_whole_zip(cli, zipped, god_hand, wind_waker):
    (path := zipped({"a": b"text"})).write_bytes(path.read_bytes()[:-30])
    assert "cut off" in cli.refusal("status", god_hand, "--mod", path)
    assert "gdfs import" in cli.refusal("status", god_hand, "--mod", wind_waker)


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_names_in_an_encoding_that_is_not_stated(zipped, encoding):
    name = "表.bin".encode(encoding)
    path = zipped({"x" * len(name): b"1"})
    path.write_bytes(path.read_bytes().replace(b"x" * len(name), name))
    assert list(zips.Zip(path).files) == [("表.bin",)]


def test_damage_gives_a_message_or_the_right_bytes(zipped):
    sound, random = (path := zipped({"a/b": b"text" * 9})).read_bytes(), Random(2)
    for _ in range(1000):
        data = bytearray(sound)
        data[random.randrange(len(data))] = random.choice([0, 0xFF, random.randrange(256)])
        path.write_bytes(data)
        with suppress(GdfsError):
            assert [file.read() for file in zips.Zip(path).files.values()] == [b"text" * 9]
