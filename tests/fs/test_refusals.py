"""A save that cannot be kept fails, says why, keeps its bytes, and changes nothing."""

import errno
from pathlib import Path

import pytest

from gdfs.core.errors import PackError
from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.fs.calls import Program, at
from tests.fs.test_saving import MODEL, MOTION, NEW, WHOLE, a_picture, cp, exporter, gio, sed
from tests.support import PLAYER, files_in, pixels_of, png_of, write_files


def kept_bytes(line):
    return Path(line.partition("its bytes are in ")[2]).read_bytes()


@pytest.mark.parametrize("tool", [cp, sed, gio, exporter])
def test_a_save_that_cannot_be_packed(disc, mod, tool):
    disc.write(MODEL, NEW)
    good, whole = disc.image(), disc.read(WHOLE)
    with pytest.raises(PackError, match="no container"):
        tool(disc, WHOLE, b"junk")
    assert (disc.read(WHOLE), disc.image(), files_in(mod)) == (whole, good, {MODEL: NEW})
    (line,) = disc.status()["refused"]
    assert "no container" in line
    assert kept_bytes(line) == b"junk"


def test_a_good_save_clears_the_refusal(disc):
    path = a_picture(disc)
    good = png_of(pixels_of(disc.read(path))[::-1])
    with pytest.raises(PackError):
        disc.write(path, b"junk")
    assert "refused" in disc.status()
    disc.write(path, good)
    assert disc.status() == {"edits": [path]}


def test_every_close_of_a_refused_save_fails(disc):
    file = disc.open(WHOLE, "w")
    file.write(0, memoryview(b"junk"))
    for _ in range(2):
        with pytest.raises(PackError, match="no container"):
            file.flush()
    file.release()
    assert len(disc.status()["refused"]) == 1


def test_a_writer_can_go_on_after_a_refused_flush(disc, mod):
    """Each of `(head; tail) > file` closes its copy, and the first half alone is no picture."""
    path = a_picture(disc)
    good = png_of(pixels_of(disc.read(path))[::-1])
    with disc.open(path, "w") as file:
        file.write(0, memoryview(good[:50]))
        with pytest.raises(PackError):
            file.flush()
        file.write(50, memoryview(good[50:]))
    assert (files_in(mod), disc.status()) == ({path: good}, {"edits": [path]})


def test_a_backup_that_is_put_back_is_no_edit(disc, mod):
    path = a_picture(disc)
    disc.rename(path, f"{path}~")
    with pytest.raises(PackError):
        disc.write(path, b"junk")
    disc.rename(f"{path}~", path)
    assert (files_in(mod), list(disc.status())) == ({}, ["refused"])


def test_an_open_container_cannot_undo_a_later_save(disc, mod):
    with pytest.raises(PackError, match="another save changed it"), disc.open(WHOLE, "r+") as first:
        first.write(disc.fs.stat(at(WHOLE)).data.size - 1, memoryview(b"x"))
        disc.write(MOTION, NEW)
    assert (disc.read(MOTION), files_in(mod)) == (NEW, {MOTION: NEW})
    assert kept_bytes(disc.status()["refused"][0]).endswith(b"x")


def test_a_change_to_part_of_a_file_cannot_undo_a_save_that_came_another_way(disc, god_hand, mod):
    with pytest.raises(PackError, match="another save changed it"), disc.open(MODEL, "r+") as first:
        first.write(4, memoryview(b"x"))
        with Program(god_hand, mod) as other:
            other.write(MODEL, NEW)
    assert (disc.read(MODEL), files_in(mod)) == (NEW, {MODEL: NEW})
    assert kept_bytes(disc.status()["refused"][0])[:5] == b"scr\0x"


def test_a_file_that_is_rewritten_whole_wins_over_a_save_that_came_another_way(disc, god_hand, mod):
    with disc.open(MODEL, "w") as first, Program(god_hand, mod) as other:
        first.write(0, memoryview(b"last"))
        other.write(MODEL, NEW)
    assert files_in(mod) == {MODEL: b"last"}


def test_an_open_container_that_is_written_later_keeps_both(disc):
    with disc.open(WHOLE, "r+") as first:
        disc.write(MOTION, NEW)
        first.write(disc.read(WHOLE).index(b"hero"), memoryview(b"HERO"))
    assert disc.read(MOTION).startswith(NEW)
    assert b"HERO" in disc.read(MODEL)


def test_bad_files_placed_by_hand_stop_no_other_save_and_are_all_named(disc, mod):
    bad = [path for path in disc.files(PLAYER) if path.endswith(".png")][:2]
    write_files(mod, dict.fromkeys(bad, b"junk"))
    disc.game.refresh({disc.game.last_mod: [()]})
    for path in MODEL, "SYSTEM.CNF":
        disc.write(path, NEW)
        assert disc.read(path) == NEW
    assert [line.partition(": ")[0] for line in disc.status()["errors"]] == sorted(bad)


def test_a_save_after_the_source_has_become_another_release(disc, god_hand, mod, tmp_path):
    source = write_files(tmp_path / "own", {"a.dat": ps2.dat([("md", b"scr\0one"), ("mot", payload(64))])})
    with Program(source / "a.dat", tmp_path / "other mod") as game:
        game.write("000.md", NEW)
        write_files(source, {"a.dat": ps2.dat([("md", b"scr\0another"), ("mot", payload(640))])})
        game.game.refresh(look_at_source=True)
        with pytest.raises(PackError, match="another release"):
            game.write("001.mot", NEW)
        assert game.image() == (source / "a.dat").read_bytes()


REFUSED = {
    "a container into its own folder": (errno.EPERM, lambda disc: disc.write(f"{PLAYER}/new.dat", b"")),
    "renaming a folder of the game": (errno.EPERM, lambda disc: disc.rename(PLAYER, "elsewhere")),
    "opening a folder": (errno.EISDIR, lambda disc: disc.open(PLAYER)),
    "removing a folder as a file": (errno.EISDIR, lambda disc: disc.remove(PLAYER)),
    "renaming a file over a folder": (errno.EISDIR, lambda disc: disc.rename("SYSTEM.CNF", PLAYER)),
    "removing a folder that holds files": (errno.ENOTEMPTY, lambda disc: disc.fs.rmdir(at(PLAYER))),
    "removing a file as a folder": (errno.ENOTDIR, lambda disc: disc.fs.rmdir(at(MODEL))),
    "listing a file": (errno.ENOTDIR, lambda disc: disc.names(MODEL)),
    "a file in a file": (errno.ENOTDIR, lambda disc: disc.write(f"{MODEL}/a", b"")),
    "a file in no folder": (errno.ENOENT, lambda disc: disc.write("nowhere/a", b"")),
    "removing nothing": (errno.ENOENT, lambda disc: disc.remove("nothing")),
    "renaming nothing": (errno.ENOENT, lambda disc: disc.rename("nothing", MODEL)),
    "making a folder twice": (errno.EEXIST, lambda disc: disc.fs.mkdir(at(PLAYER))),
}


@pytest.mark.parametrize("what", REFUSED)
def test_a_call_fails_as_on_any_disk(disc, what):
    code, call = REFUSED[what]
    with pytest.raises(OSError) as error:
        call(disc)
    assert (error.value.errno, disc.status()) == (code, {})


def test_nothing_is_written_without_leave(god_hand, mod):
    write_files(mod, {MODEL: NEW})
    with Program(god_hand, mod, writable=False) as disc:
        for call in (
            lambda: disc.write(MODEL, b""),
            lambda: disc.write("new", b""),
            lambda: disc.rename(MODEL, MOTION),
            lambda: disc.remove(MODEL),
            lambda: disc.fs.mkdir(("new",)),
            lambda: disc.fs.rmdir(("MODULES",)),
        ):
            with pytest.raises(OSError) as error:
                call()
            assert error.value.errno == errno.EROFS
    assert [path.name for path in mod.iterdir()] == ["_DATA.AFS"]
