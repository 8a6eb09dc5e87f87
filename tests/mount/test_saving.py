"""Saving entries with real tools, through a writable mount."""

import errno
import mmap
import os
import sys
import tempfile
from pathlib import Path

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.mount.conftest import on_both_bindings, on_every_libfuse
from tests.support import (
    PLAYER,
    contents,
    eventually,
    files_in,
    gdfs,
    is_padded,
    node_at,
    read,
    refusal,
    run,
    sh,
    status,
    write_files,
)

MODEL = f"{PLAYER}/001.md"
NEW = b"scr\0 a new model\n" * 500


def image(top):
    return (top / ".raw/GodHand.iso").read_bytes()


@pytest.fixture
def top(mount, god_hand, mod):
    return mount(god_hand, "--mod", mod)


TOOLS = {
    "cp": ("cp new $f", lambda old: NEW),
    "cp -a": ("cp -a new $f", lambda old: NEW),
    "mv from another disk": ("mv new $f", lambda old: NEW),
    ">": ("cat new > $f", lambda old: NEW),
    "> from two commands": ("(cat new; cat new) > $f", lambda old: NEW * 2),
    "> of nothing": (": > $f", lambda old: b""),
    ">>": ("echo more >> $f", lambda old: old + b"more\n"),
    "truncate": ("truncate -s 10 $f", lambda old: old[:10]),
    "truncate to more": ("truncate -s 999 $f", lambda old: old.ljust(999, b"\0")),
    "dd": (
        "printf XY | dd of=$f bs=1 seek=9 conv=notrunc status=none",
        lambda old: old[:9] + b"XY" + old[11:],
    ),
    "sed -i": ("sed -i s/hero/villain/ $f", lambda old: old.replace(b"hero", b"villain")),
    "rsync -a": ("touch -d 2001-01-01 new; rsync -a new $f", lambda old: NEW),
    "vim": (
        "vim -Nu NONE -b -es -c 'set writebackup backupskip=' -c '%s/hero/chief/' -c wq $f",
        lambda old: old.replace(b"hero", b"chief"),
    ),
    "gio save": ("gio save $f < new", lambda old: NEW),
    "delete, then create": ("rm $f; test ! -e $f; cp new $f", lambda old: NEW),
    "rename away, then create": ("mv $f $f.bak; cp new $f; rm $f.bak", lambda old: NEW),
}


@on_both_bindings
@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_saves(top, god_hand, mod, tmp_path, tool):
    script, result_from = TOOLS[tool]
    before, names = contents(god_hand.read_bytes()), os.listdir(top / PLAYER)
    saved = result_from(before[MODEL])
    assert saved != before[MODEL]
    (tmp_path / "new").write_bytes(NEW)
    assert sh(f"f={top / MODEL}; {script}", cwd=tmp_path).stderr == ""

    after = contents(image(top))
    assert is_padded(after[MODEL], saved)
    assert after == before | {MODEL: after[MODEL], "GODHAND.FST": (top / "GODHAND.FST").read_bytes()}
    assert (top / MODEL).read_bytes() == saved
    assert (top / PLAYER / ".raw/pl00.dat").read_bytes() == node_at(image(top), PLAYER).stored.read()
    assert files_in(mod) == {MODEL: saved}
    eventually(lambda: os.listdir(top / PLAYER) == names)
    assert status(god_hand, mod) == {"edits": [MODEL]}


@on_both_bindings
def test_a_hex_editor_with_mmap(top):
    with open(top / MODEL, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[4:6] = b"XY"
        mapped.flush()
        assert read(image(top), MODEL)[:6] == b"scr\0XY"


def test_no_edit_or_the_same_bytes_leave_the_image_identical(top, god_hand):
    assert image(top) == god_hand.read_bytes()
    for path, data in files_in(top / "_DATA.AFS").items():
        (top / "_DATA.AFS" / path).write_bytes(data)
    assert image(top) == god_hand.read_bytes()


@on_both_bindings
def test_a_redirect_cannot_wipe_the_last_edit(mount, top, god_hand, mod):
    (top / MODEL).write_bytes(NEW)
    descriptor = os.open(top / MODEL, os.O_WRONLY | os.O_TRUNC)
    os.close(os.dup(descriptor))
    mount.kill(top)
    with pytest.raises(OSError):
        os.close(descriptor)
    assert (mount(god_hand, "--mod", mod) / MODEL).read_bytes() == NEW


@on_every_libfuse
def test_a_reader_of_raw_goes_on_seeing_its_version(top, god_hand, mod):
    (top / MODEL).write_bytes(NEW)
    (top / PLAYER / "003.mot").write_bytes(NEW)
    version = image(top)
    with open(top / ".raw/GodHand.iso", "rb", buffering=0) as file:
        start = file.read(1000)
        (top / MODEL).write_bytes(NEW * 99)
        gdfs("revert", god_hand, f"{PLAYER}/003.mot", "--mod", mod)
        assert image(top) != version
        assert start + file.readall() == version


@on_every_libfuse
def test_a_file_that_is_open_survives_its_replacement(top):
    old = (top / MODEL).read_bytes()
    with open(top / MODEL, "rb") as file:
        (top / PLAYER / "temporary").write_bytes(NEW)
        (top / PLAYER / "temporary").replace(top / MODEL)
        assert file.read() == old
    assert (top / MODEL).read_bytes() == NEW


def test_scratch_files_and_removed_names(mount, top, god_hand, mod):
    (top / PLAYER / "002.bak").write_bytes(b"notes")
    (top / MODEL).unlink()
    mount.unmount(top)
    mount(god_hand, "--mod", mod, at=top)
    assert (top / PLAYER / "002.bak").read_bytes() == b"notes"
    assert "001.md" not in os.listdir(top / PLAYER)
    assert image(top) == god_hand.read_bytes()
    report = status(god_hand, mod)
    assert (report["scratch"], report["removed"], files_in(mod)) == ([f"{PLAYER}/002.bak"], [MODEL], {})
    gdfs("revert", god_hand, MODEL, "--mod", mod)
    assert (top / MODEL).exists()


def test_adding_entries(top):
    added = {"002.mot": payload(64), "007.seq": payload(128), "008.md": b""}
    write_files(top / PLAYER, added | {"010.seq": b"too far"})
    packed = contents(node_at(image(top), PLAYER).stored)
    assert packed.items() >= added.items()
    assert "010.seq" not in packed


def test_replacing_a_container_sets_its_edits_aside(top, god_hand, mod):
    (top / MODEL).write_bytes(NEW)
    whole = ps2.dat([("md", payload(64)), ("seq", payload(64))])
    (top / PLAYER / ".raw/pl00.dat").write_bytes(whole)
    assert files_in(top / PLAYER) == contents(whole)
    (kept,) = status(god_hand, mod)["set_aside"]
    assert Path(kept).read_bytes() == NEW
    (top / PLAYER / "001.seq").write_bytes(b"on top")
    assert files_in(mod) == {f"{PLAYER}/.raw/pl00.dat": whole, f"{PLAYER}/001.seq": b"on top"}
    assert is_padded(read(image(top), f"{PLAYER}/001.seq"), b"on top")


def test_a_container_can_be_removed_and_put_back(top, tmp_path):
    nested = top / PLAYER / "005.dat"
    before = files_in(nested)
    sh(f"cp -r {nested} backup; rm -r {nested}; test ! -e {nested}; cp -r backup {nested}", cwd=tmp_path)
    assert files_in(nested) == before


def test_copying_into_a_containers_folder_is_refused(top, tmp_path, log):
    (tmp_path / "new.dat").write_bytes(ps2.dat([("md", NEW)]))
    assert "not permitted" in run("cp", tmp_path / "new.dat", top / PLAYER, check=False).stderr
    assert f"{PLAYER}/.raw/pl00.dat" in log()
    assert not (top / PLAYER / "new.dat").exists()


@on_every_libfuse
def test_a_file_becomes_a_folder_only_once_it_is_closed(top, mod):
    nested = ps2.dat([("seq", payload(64))])
    with open(top / MODEL, "wb", buffering=0) as file:
        file.write(nested)
        os.fsync(file.fileno())
        assert (top / MODEL).read_bytes() == nested
    assert os.listdir(top / MODEL) == ["000.seq"]
    (top / MODEL / "000.seq").write_bytes(b"inner")
    assert files_in(mod) == {f"{MODEL}/.raw/001.md": nested, f"{MODEL}/000.seq": b"inner"}
    assert is_padded(read(image(top), f"{MODEL}/000.seq"), b"inner")


SLOW_TO_RELEASE = """
import sys, time, gdfs.cli
from gdfs.mount.operations import Operations
release = Operations.release
Operations.release = lambda *arguments: time.sleep(0.5) or release(*arguments)
sys.exit(gdfs.cli.main())
"""


@on_both_bindings
def test_the_step_after_a_close_sees_it_however_late_the_release_is(mount, god_hand, mod):
    top = mount(god_hand, "--mod", mod, program=[sys.executable, "-c", SLOW_TO_RELEASE])
    (top / MODEL).write_bytes(ps2.dat([("seq", payload(64))]))
    assert os.listdir(top / MODEL) == ["000.seq"]
    (top / "SYSTEM.CNF").write_bytes(b"")
    assert read(image(top), "SYSTEM.CNF") == b""


@pytest.mark.parametrize("script", ["cp junk $f", "cp junk $f.tmp; mv $f.tmp $f", "rm $f; cp junk $f"])
def test_a_save_that_cannot_be_packed(top, god_hand, mod, tmp_path, script):
    target = top / PLAYER / ".raw/pl00.dat"
    (top / MODEL).write_bytes(NEW)
    good, whole = image(top), target.read_bytes()
    (tmp_path / "junk").write_bytes(b"junk")
    assert "Bad message" in sh(f"f={target}; {script}", cwd=tmp_path, check=False).stderr
    assert (target.read_bytes(), image(top)) == (whole, good)
    (line,) = status(god_hand, mod)["refused"]
    assert "no container" in line
    assert Path(line.partition("its bytes are in ")[2]).read_bytes() == b"junk"


@on_both_bindings
def test_every_close_of_a_refused_save_fails(top):
    descriptor = os.open(top / PLAYER / ".raw/pl00.dat", os.O_WRONLY | os.O_TRUNC)
    os.write(descriptor, b"junk")
    for copy in os.dup(descriptor), descriptor:
        with pytest.raises(OSError, match="Bad message"):
            os.close(copy)


@on_both_bindings
def test_an_events_entry_cannot_be_emptied(top, god_hand, mod):
    entry = top / "_DATA.AFS/ev/ev00.dat/000_camera_cut00.mot"
    with pytest.raises(OSError, match="Bad message"):
        os.truncate(entry, 0)
    sh(f": > {entry}")
    assert image(top) == god_hand.read_bytes()
    assert entry.read_bytes().startswith(b"mtb3")
    assert "cannot be empty" in status(god_hand, mod)["refused"][0]


def test_a_write_that_finds_no_room(mount, god_hand, mod):
    top = mount(god_hand, "--mod", mod, under=["prlimit", "--fsize=100000"])
    (top / MODEL).write_bytes(NEW)
    descriptor = os.open(top / MODEL, os.O_WRONLY | os.O_TRUNC)
    os.write(descriptor, b"x" * 60_000)
    with pytest.raises(OSError, match="too large"):
        os.write(descriptor, b"x" * 60_000)
        os.write(descriptor, b"x" * 60_000)
    with pytest.raises(OSError, match="too large"):
        os.close(descriptor)
    assert (top / MODEL).read_bytes() == NEW
    (line,) = status(god_hand, mod)["refused"]
    assert Path(line.partition("its bytes are in ")[2]).read_bytes().startswith(b"x" * 60_000)


def test_a_second_writer_is_refused(mount, top, god_hand, mod):
    assert "another gdfs mount" in refusal("mount", god_hand, mount.new_point(), "--mod", mod)


def test_writable_chooses_a_folder(mount, god_hand, own_home):
    point = mount.new_point()
    folder = Path(gdfs("mount", god_hand, point, "--writable").stdout.split(" to ")[1].strip())
    (point / MODEL).write_bytes(NEW)
    assert folder.is_relative_to(own_home / "gdfs")
    assert files_in(folder) == {MODEL: NEW}
    assert MODEL in gdfs("status", god_hand).stdout


def test_a_live_mount_notices_a_revert_and_files_put_there_by_hand(top, god_hand, mod):
    (top / MODEL).write_bytes(NEW)
    gdfs("revert", god_hand, top / MODEL, "--mod", mod)
    assert image(top) == god_hand.read_bytes()
    write_files(mod, {MODEL: b"by hand"})
    eventually(lambda: (top / MODEL).read_bytes() == b"by hand")


def test_a_bad_file_put_there_by_hand_keeps_the_last_good_state(top, god_hand, mod, log):
    write_files(mod, {f"{PLAYER}/.raw/pl00.dat": b"junk"})
    eventually(lambda: "no container" in log())
    assert (top / MODEL).read_bytes() == read(god_hand.read_bytes(), MODEL)
    with pytest.raises(OSError, match="Input/output"):
        image(top)
    (top / PLAYER / ".raw/pl00.dat").write_bytes(dat := ps2.dat([("md", payload(64))]))
    assert os.listdir(top / PLAYER) == ["000.md"] and dat in image(top)


def test_the_last_mod_takes_the_writes(mount, god_hand, tmp_path):
    base = write_files(tmp_path / "base", {MODEL: b"base", f"{PLAYER}/003.mot": b"kick"})
    top = mount(god_hand, "--mod", base, "--mod", tmp_path / "mine")
    (top / MODEL).write_bytes(b"mine")
    assert ((top / MODEL).read_bytes(), (top / PLAYER / "003.mot").read_bytes()) == (b"mine", b"kick")
    assert (files_in(base)[MODEL], files_in(tmp_path / "mine"), (base / ".gdfs").exists()) == (
        b"base",
        {MODEL: b"mine"},
        False,
    )


def test_a_mod_records_its_release(mount, top, god_hand, mod, tmp_path):
    (top / MODEL).write_bytes(NEW)
    mount.unmount(top)
    gdfs("extract", "--closed", "*", god_hand, tmp_path / "copied")
    assert (mount(tmp_path / "copied", "--mod", mod, at=top) / MODEL).read_bytes() == NEW
    mount.unmount(top)
    gdfs("build", god_hand, tmp_path / "other.iso", "--mod", write_files(tmp_path / "other", {MODEL: b"PAL"}))
    assert "another release" in refusal("mount", tmp_path / "other.iso", top, "--mod", mod)
    assert (mount(tmp_path / "other.iso", "--mod", mod, "--force", at=top) / MODEL).read_bytes() == NEW


def test_a_link_in_a_mod_is_not_written_through(mount, god_hand, mod):
    with tempfile.TemporaryDirectory() as outside:
        mod.mkdir()
        (mod / "_DATA.AFS").symlink_to(outside)
        top = mount(god_hand, "--mod", mod)
        with pytest.raises(OSError):
            (top / MODEL).write_bytes(NEW)
        assert os.listdir(outside) == []
        assert "link" in status(god_hand, mod)["refused"][0]


def test_a_folder_of_the_game_is_not_renamed_in_a_mount(top, log):
    with pytest.raises(OSError) as error:
        (top / PLAYER).rename(top / "elsewhere")
    assert error.value.errno == errno.EPERM
    assert "gdfs mv" in log()
