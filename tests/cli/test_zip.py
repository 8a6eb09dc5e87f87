import json
import os
import shutil
import stat
import zipfile
from contextlib import suppress
from random import Random

import pytest

import gdfs
from gdfs.core.errors import GdfsError
from gdfs.core.hostfile import HostFile
from gdfs.formats import zip_file as zips
from gdfs.game import Game
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree, lookup
from tests.api.support import image, report
from tests.support import PLAYER, ROOM, edited, files_in, read, sha256, write_files

MOTION = f"{PLAYER}/003.mot"
VERSION_2 = {".gdfs/manifest.json": b'{"version": 2}'}


def files_of(path):
    return zips.read_zip(HostFile(str(path), os.stat(path)))[0]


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
    own = {".gdfs/.gitattributes", ".gdfs/edits.jsonl", ".gdfs/manifest.json", "README.md"}
    with zipfile.ZipFile(first) as archive:
        assert set(archive.namelist()) == {*own, f"{MOTION}.gdfs-delta", "MODULES/NEW.TXT.gdfs-delta"}
        assert json.loads(archive.read(".gdfs/manifest.json")) == {"version": 3}  # which 0.2.0 refuses
        archive.extractall(unzipped := tmp_path / "unzipped")
    builds = set()
    for one in mod, first, unzipped:
        cli("build", god_hand, tmp_path / "out.iso", "--mod", one)
        builds.add((tmp_path / "out.iso").read_bytes())
    assert len(builds) == 1 and read(builds.pop(), "MODULES/NEW.TXT") == b"about"


def test_an_unzipped_mod_can_be_edited(cli, wind_waker, mod, tmp_path):
    table = f"{ROOM}/ACTR.bin.csv"
    with gdfs.open(wind_waker, mods=[mod], writable=True) as disc:
        (disc / table).write_bytes((disc / table).read_bytes().replace(b"keeth", b"kuro"))
        (disc / "files/readme.txt").write_bytes(b"new")
    cli("zip", wind_waker, out := tmp_path / "m.zip", "--mod", mod)
    shutil.unpack_archive(out, unzipped := tmp_path / "unzipped")
    for one in mod, unzipped:
        with gdfs.open(wind_waker, mods=[one], writable=True) as disc:
            (disc / table).write_bytes((disc / table).read_bytes().replace(b"Bk,", b"Bb,"))
            (disc / "files/readme.txt").rename(disc / "files/moved.txt")
    assert image(wind_waker, unzipped) == image(wind_waker, mod)
    cli("revert", wind_waker, "files", "--mod", unzipped)
    assert files_in(unzipped) == {}


def test_a_mod_on_top_of_another_ships_only_its_own(cli, wind_waker, mod, tmp_path):
    table, first = f"{ROOM}/ACTR.bin.csv", tmp_path / "first"
    with gdfs.open(wind_waker, mods=[first], writable=True) as disc:
        (disc / table).write_bytes((disc / table).read_bytes().replace(b"keeth", b"kuro"))
        (disc / "files/readme.txt").rename(disc / "files/moved.txt")
        (disc / "files/theirs.txt").write_bytes(b"theirs")
        (disc / "files/kept.txt").write_bytes(b"kept")
    with gdfs.open(wind_waker, mods=[first, mod], writable=True) as disc:
        (disc / table).write_bytes(
            (disc / table).read_bytes().replace(b"kuro", b"keeth").replace(b"Bk,", b"Bb,")
        )
        for name in "moved.txt", "theirs.txt":
            (disc / "files" / name).write_bytes(b"ours")
    cli("zip", wind_waker, out := tmp_path / "m.zip", "--mod", first, "--mod", mod)
    assert image(wind_waker, first, out) == image(wind_waker, first, mod)
    assert report(wind_waker, first, out).get("clashes") == report(wind_waker, first, mod).get("clashes")
    assert len([path for path in files_of(out) if path[0] == "files"]) == 3
    cli("import", wind_waker, out, "--mod", first, "--mod", tmp_path / "imported")
    assert image(wind_waker, first, tmp_path / "imported") == image(wind_waker, first, mod)


def test_a_view_by_hand_that_changes_another_entry(cli, small_games, mod, tmp_path):
    source, view = small_games / "loose/em01.dat", "001.md.d/002.mot.glb"
    other = edited(source.read_bytes(), {"002.mot": read(source.read_bytes(), "003.mot")})
    cli("zip", source, out := tmp_path / "m.zip", "--mod", write_files(mod, {view: read(other, view)}))
    assert [path for path in files_of(out) if path[0] != ".gdfs"] == [("002.mot.gdfs-delta",)]
    assert image(source, out) == image(source, mod) != source.read_bytes()


@pytest.mark.parametrize(
    ("name", "edit"), [("lighthouse.bmt", "lighthouse.bmt"), ("ev00.dat", ".raw/ev00.dat")]
)
def test_a_source_that_is_replaced_whole(cli, small_games, mod, tmp_path, name, edit):
    source = small_games / "loose" / name
    write_files(mod, {edit: (new := source.read_bytes()[:-4] + b"junk")})
    cli("zip", source, out := tmp_path / "m.zip", "--mod", mod, "--allow-broken")
    assert image(source, out) == new and out.stat().st_size < 1000


def test_a_damaged_delta_is_named(cli, zipped, god_hand):
    said = cli.refusal(
        "build", god_hand, god_hand.with_name("o.iso"), "--mod", zipped({f"{MOTION}.gdfs-delta": b"?"})
    )
    assert f"{MOTION}.gdfs-delta: it is no delta" in said


def test_a_game_behind_a_link_is_never_written_over(cli, god_hand, mod, tmp_path):
    (source := tmp_path / "src").mkdir()
    (source / god_hand.name).symlink_to(god_hand)
    os.link(god_hand, tmp_path / "twin.iso")
    write_files(mod, {f"{god_hand.name}/SYSTEM.CNF": b"new"})
    for out in source / god_hand.name, god_hand, tmp_path / "twin.iso":
        assert "part of the source" in cli.refusal("zip", source, out, "--mod", mod)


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
        ({".gdfs/manifest.json": b'{"version": 99}'}, "newer gdfs"),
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
        (10, b"\x0e", "not compressed with Deflate"),
        (16, b"\0\0\0\0", "Bad CRC-32 for file 'a'"),
        (20, b"\0\0\0\x7f", "more bytes than the zip has"),
        (24, b"\5\0\0\0", "Bad CRC-32 for file 'a'"),
        (24, b"\0\0\0\x7f", "one compressed file may have"),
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
        files_of(zipped(dict.fromkeys("abc", b"1")))


def test_what_is_no_whole_zip(cli, zipped, god_hand, wind_waker):
    (path := zipped({"a": b"text"})).write_bytes(path.read_bytes()[:-30])
    assert "cut off" in cli.refusal("status", god_hand, "--mod", path)
    assert "gdfs import" in cli.refusal("status", god_hand, "--mod", wind_waker)


@pytest.mark.parametrize(
    ("data", "kind", "program"),
    [
        (b"7z\xbc\xaf\x27\x1c\0\4", "7z", "7-Zip"),
        (b"Rar!\x1a\7\1\0", "RAR", "7-Zip"),
        (b"BPS1\x80\x80\x80", "BPS", "Flips"),
        (b"PATCH\0\0\0\0\1xEOF", "IPS", "Flips"),
        (b"PPF30\2", "PPF", "PPF-O-Matic"),
    ],
)
def test_what_another_program_opens(cli, god_hand, mod, tmp_path, data, kind, program):
    theirs = write_files(tmp_path, {"theirs": data}) / "theirs"
    for command in ("status", god_hand, "--mod", theirs), ("import", god_hand, theirs, "--mod", mod):
        said = cli.refusal(*command)
        assert str(theirs) in said and kind in said and program in said


def test_a_rewritten_zip_is_noticed(zipped, god_hand):
    path = zipped({MOTION: b"first"}, zipfile.ZIP_STORED)
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    with Game(locate(god_hand, Tree()), [path]) as game:

        def shown():
            game.refresh()
            return lookup(game.snapshot.root, tuple(MOTION.split("/"))).data.read()

        assert shown() == b"first"
        path.write_bytes(b"PK\3\4 half written")
        game.refresh()
        zipped({MOTION: b"later"}, zipfile.ZIP_STORED)
        if os.name == "posix":  # elsewhere nothing tells of a file whose time is put back
            os.utime(path, ns=times)
        assert shown() == b"later"


def test_deltas_count_towards_the_limit(cli, zipped, god_hand):
    header = json.dumps({"size": 1 << 32, "sha256": "", "windows": [[0, []]] * 1024}) + "\n"
    theirs = zipped({f"{name}.gdfs-delta": header for name in "abc"})
    assert "12,884,901,888 bytes, and the limit is" in cli.refusal("status", god_hand, "--mod", theirs)


def test_damage_gives_a_message_or_the_right_bytes(zipped):
    sound, random = (path := zipped({"a/b": b"text" * 9})).read_bytes(), Random(2)
    for _ in range(1000):
        data = bytearray(sound)
        data[random.randrange(len(data))] = random.choice([0, 0xFF, random.randrange(256)])
        path.write_bytes(data)
        with suppress(GdfsError):
            assert [file.read() for file in files_of(path).values()] == [b"text" * 9]
