"""All of a mount on Windows but the driver."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import gdfs as api
from gdfs.cli import desktop, main
from gdfs.mount import windows
from tests.support import PLAYER, PROJECT, contents, edited, eventually, files_in, gdfs, read, refusal, sha256
from tests.windows import stand_in

MODEL, WHOLE = f"{PLAYER}/001.md", ".raw/GodHand.iso"
NEW = b"scr\0 a new model" * 16


@pytest.fixture(scope="session")
def library():
    return stand_in.install()


@pytest.fixture
def mod(tmp_path):
    return tmp_path / "mod"


@pytest.fixture
def mounted(library, monkeypatch, tmp_path):
    is_folder = os.path.isdir
    monkeypatch.setattr(os.path, "isdir", lambda path: str(path) in library.letters or is_folder(path))

    @contextmanager
    def mounted(source, *options, at=tmp_path / "point", start=None):
        with ThreadPoolExecutor() as threads:
            ending = threads.submit(start or main, ["mount", *map(str, (source, at, *options))])
            try:
                eventually(lambda: ending.done() or windows.is_gdfs_mount(windows.resolve(str(at))), 60)
                eventually(lambda: library.drive or ending.result())
                yield library.drive
            finally:
                library.ctrl_c()
            assert ending.result() == 0

    return mounted


def test_every_file_reads_and_is_listed_with_its_size(mounted, god_hand):
    def walk(folder):
        for name, size in disc.sizes(folder.rstrip("/")).items():
            yield from walk(f"{folder}{name}/") if size is None else [(folder + name, size)]

    expected = contents(god_hand.read_bytes(), views=True)
    with mounted(god_hand) as disc:
        assert dict(walk("")) == {path: len(data) for path, data in expected.items()}
        assert {path: disc.read(path) for path in expected} == expected
        assert disc.read(WHOLE.upper()) == god_hand.read_bytes()
        assert disc.stat(MODEL).st_birthtimespec.tv_sec == disc.stat(MODEL).st_mtimespec.tv_sec > 0
        with pytest.raises(FileNotFoundError):
            disc.stat(f"{PLAYER}/desktop.ini")
        assert disc.wants == stand_in.READ_ONLY | stand_in.CASE_INSENSITIVE | stand_in.READDIR_PLUS
        assert not disc.has("write")


def test_a_drive_letter(mounted, god_hand, mod, capsys):
    with mounted(god_hand, "--mod", mod, at="g:") as disc:
        assert disc.where == "G:"
        assert {"uid=-1", "gid=-1", "volname=GodHand", "VolumePrefix=/gdfs/G"} < set(disc.options)
        assert disc.wants == stand_in.CASE_INSENSITIVE | stand_in.READDIR_PLUS
        assert "LegacyUnlinkRename=1" in disc.options
        assert disc.room() > 0
    said = capsys.readouterr().err
    assert "experimental: it has not yet run on real Windows" in said
    assert r"G:\.raw\GodHand.iso" in said
    with mounted(god_hand, "-o", "VolumePrefix=", at="G:\\") as disc:
        assert not [option for option in disc.options if "VolumePrefix" in option]


@pytest.mark.parametrize("flags", [os.O_WRONLY, os.O_RDONLY])
def test_overwrites_in_any_letter_case(mounted, god_hand, mod, flags):
    with mounted(god_hand, "--mod", mod) as disc:
        for data in NEW * 9, NEW:
            disc.write(MODEL.upper(), data, flags)
            assert disc.read(WHOLE) == edited(god_hand.read_bytes(), {MODEL: data})
    assert files_in(mod) == {MODEL: NEW}


def test_a_save_by_rename(mounted, god_hand, mod):
    with mounted(god_hand, "--mod", mod) as disc:
        before = disc.sizes(PLAYER)
        disc.write(f"{PLAYER}/Save.tmp", NEW)
        disc.rename(MODEL.upper(), f"{MODEL}~RF1.TMP")
        disc.rename(f"{PLAYER}/SAVE.TMP", MODEL.upper())
        disc.call("unlink", f"{MODEL}~rf1.tmp")
        disc.call("mkdir", f"{PLAYER}/New folder", 0o755)
        disc.call("rmdir", f"{PLAYER}/NEW FOLDER")
        assert disc.sizes(PLAYER).keys() == before.keys()
        assert read(disc.read(WHOLE), MODEL) == NEW


def test_the_console_shows_each_refused_save(mounted, god_hand, mod, capsys):
    picture = next(path for path in contents(god_hand.read_bytes(), views=True) if path.endswith(".png"))
    with mounted(god_hand, "--mod", mod) as disc:
        for _ in range(2):
            disc.write(picture, b"no picture")
            (line,) = [line for line in capsys.readouterr().err.splitlines() if "refused:" in line]
            assert picture in line
            assert Path(line.partition("its bytes are in ")[2]).read_bytes() == b"no picture"
        disc.write(f"{picture}.tmp", b"no picture")
        with pytest.raises(OSError) as raised:
            disc.rename(f"{picture}.tmp", picture)
        assert raised.value.errno == errno.EBADMSG
        assert disc.read(WHOLE) == god_hand.read_bytes()


def test_a_close_that_had_not_come_yet_is_saved_at_the_end(mounted, god_hand, mod):
    with mounted(god_hand, "--mod", mod) as disc:
        disc.put(MODEL, disc.open(MODEL, os.O_RDWR), NEW)
    assert files_in(mod)[MODEL].startswith(NEW)


def test_changes_from_elsewhere_show(mounted, god_hand, mod, tmp_path):
    with mounted(god_hand, "--mod", mod) as disc:
        disc.write(MODEL, NEW)
        gdfs("revert", tmp_path / "POINT", tmp_path / "point" / MODEL)
        eventually(lambda: disc.read(WHOLE) == god_hand.read_bytes())
        (mod / PLAYER).mkdir(parents=True)
        (mod / MODEL).write_bytes(NEW * 2)
        eventually(lambda: disc.read(MODEL) == NEW * 2)


def test_unmount_gives_back_an_empty_folder_and_the_image(mounted, library, god_hand, mod, tmp_path):
    (point := tmp_path / "point").mkdir()
    with mounted(god_hand, "--mod", mod):
        gdfs("unmount", str(point).upper())
        assert library.drive is None
        assert list(point.iterdir()) == []
        god_hand.parent.rename(moved := tmp_path / "moved")
        moved.rename(god_hand.parent)
    assert "no gdfs mount is there" in refusal("unmount", point)


def test_places_that_cannot_be_mounted_on(mounted, library, god_hand, tmp_path, capsys, monkeypatch):
    def cause(point):
        assert main(["mount", str(god_hand), str(point)]) == 1
        return capsys.readouterr().err.splitlines()[-1]

    (tmp_path / "full/file").mkdir(parents=True)
    assert "not empty" in cause(tmp_path / "full")
    assert "not a folder" in cause(PROJECT / "README.md")
    with mounted(god_hand):
        assert "busy" in cause(tmp_path / "point")
    monkeypatch.setattr(windows.win32, "drive_letters", lambda: set("CGH"))
    assert "G: is in use" in cause("g:")
    assert windows.resolve("*") == Path("I:\\")
    monkeypatch.setattr(library, "refuses", True)
    assert "WinFsp could not mount it" in cause(tmp_path / "point")


def test_without_winfsp_it_says_where_to_get_it(god_hand):
    assert "https://winfsp.dev" in refusal("mount", god_hand, "G:")
    assert "https://winfsp.dev" in gdfs("--version").stdout


def test_run(god_hand, mod, tmp_path, monkeypatch):
    with api.open(god_hand, mods=[mod], writable=True) as disc:
        (disc / MODEL).write_bytes(NEW)
    (tmp_path / "sitecustomize.py").write_text(f"import tests.windows.stand_in as it; it.install({WHOLE!r})")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [tmp_path, PROJECT])))
    emulator = "import hashlib, sys; print(hashlib.sha256(open(p := sys.argv[1],'rb').read()).hexdigest(), p)"
    said = gdfs("run", god_hand, "--mod", mod, "--", sys.executable, "-c", emulator).stdout
    digest, image = said.strip().split(" ", 1)
    assert digest == sha256(edited(god_hand.read_bytes(), {MODEL: NEW}))
    assert not Path(image).parents[2].exists()


def test_dropping_an_image_on_the_exe(mounted, god_hand, monkeypatch):
    monkeypatch.setattr(os, "startfile", (opened := []).append)
    letter = windows.resolve("*")
    with mounted(god_hand, at=letter, start=lambda _: desktop.main([str(god_hand)])) as disc:
        eventually(lambda: opened == [letter])
        assert ".raw" in disc.sizes("")
        disc.write(MODEL, NEW)
    assert files_in(god_hand.with_name("GodHand-mod")) == {MODEL: NEW}


def test_the_exe_keeps_its_own_window_open(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(desktop.win32, "has_own_console", lambda: True)
    monkeypatch.setattr("builtins.input", (asked := []).append)
    assert desktop.main([]) == 0
    assert "Drop a disc image" in capsys.readouterr().out
    assert desktop.main([str(tmp_path / "missing.iso")]) == 1
    assert len(asked) == 2
