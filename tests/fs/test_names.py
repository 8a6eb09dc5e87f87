"""Names that come and go: scratch files, hidden names, pending folders, and files that outlive theirs."""

import errno
import gc

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.fs.calls import Program, at, read_all
from tests.fs.test_saving import MODEL, MOTION, NEW, WHOLE, a_picture
from tests.support import PLAYER, files_in


def test_scratch_files_and_removed_names_are_pending(god_hand, mod):
    with Program(god_hand, mod) as disc:
        disc.write(f"{PLAYER}/002.bak", b"notes")
        disc.remove(MODEL)
    with Program(god_hand, mod) as disc:
        assert disc.read(f"{PLAYER}/002.bak") == b"notes"
        assert "001.md" not in disc.names(PLAYER)
        assert (disc.image(), files_in(mod)) == (god_hand.read_bytes(), {})
        assert disc.status() == {"scratch": [f"{PLAYER}/002.bak"], "removed": [MODEL]}
        disc.revert(MODEL)
        assert disc.exists(MODEL)


def test_a_renamed_entry_stays_packed_until_it_is_renamed_back(disc, god_hand):
    old = disc.read(MODEL)
    disc.rename(MODEL, "one")
    disc.rename("one", "MODULES/two")
    assert (disc.read("MODULES/two"), disc.image()) == (old, god_hand.read_bytes())
    assert disc.status()["renamed"] == [f"{MODEL} -> MODULES/two"]
    disc.rename("MODULES/two", MODEL)
    assert disc.status() == {}


def test_two_entries_are_swapped(disc, mod):
    model, motion = disc.read(MODEL), disc.read(MOTION)
    for old, new in (MODEL, "spare"), (MOTION, MODEL), ("spare", MOTION):
        disc.rename(old, new)
    assert files_in(mod) == {MODEL: motion, MOTION: model}
    assert disc.status() == {"edits": [MODEL, MOTION]}


def test_a_pending_folder(disc, god_hand):
    disc.fs.mkdir(at("new"))
    disc.fs.mkdir(at("new/empty"))
    disc.write("new/file", b"one")
    disc.rename("new", "MODULES/moved")
    assert not disc.exists("new")
    assert (sorted(disc.names("MODULES/moved")), disc.read("MODULES/moved/file")) == (
        ["empty", "file"],
        b"one",
    )
    assert disc.image() == god_hand.read_bytes()
    disc.remove("MODULES/moved/file")
    disc.fs.rmdir(at("MODULES/moved/empty"))
    disc.fs.rmdir(at("MODULES/moved"))
    assert disc.status() == {}


def test_a_file_that_is_open_moves_with_its_folder(disc):
    disc.fs.mkdir(at("old"))
    with disc.open("old/file", "w") as file:
        file.write(0, memoryview(b"one"))
        disc.rename("old", "new")
        file.write(3, memoryview(b"two"))
    assert (disc.exists("old"), disc.read("new/file")) == (False, b"onetwo")


def test_a_pending_folder_replaces_only_an_empty_folder(disc):
    for folder in "a", "b", "empty":
        disc.fs.mkdir((folder,))
    for path in "a/file", "b/file", "file":
        disc.write(path, path.encode())
    for new, code in ("b", errno.ENOTEMPTY), ("file", errno.ENOTDIR), ("a/inside", errno.EINVAL):
        with pytest.raises(OSError) as error:
            disc.rename("a", new)
        assert error.value.errno == code
    disc.rename("a", "a")
    disc.rename("a", "empty")
    assert [disc.read(path) for path in ("empty/file", "b/file", "file")] == [b"a/file", b"b/file", b"file"]


def remove_tree(disc, path):
    for name, node in disc.fs.list(at(path)).items():
        (remove_tree if node.is_folder else Program.remove)(disc, f"{path}/{name}")
    disc.fs.rmdir(at(path))


def test_a_container_is_removed_and_put_back(disc, god_hand, mod):
    top = f"{PLAYER}/005.dat"
    before = disc.files(top)
    remove_tree(disc, top)
    assert not disc.exists(top)
    assert disc.status() == {"removed": [top]}
    disc.fs.mkdir(at(top))
    assert disc.names(top) == []
    for path, data in before.items():
        if not disc.exists(folder := path.rpartition("/")[0]):
            disc.fs.mkdir(at(folder))
        disc.write(path, data)
    assert (disc.files(top), disc.image(), disc.status()) == (before, god_hand.read_bytes(), {})


def test_a_reader_goes_on_with_a_file_that_is_replaced_or_removed(disc):
    disc.write(MOTION, NEW)
    old = disc.read(MODEL)
    with disc.open(MODEL) as replaced, disc.open(MOTION) as removed:
        disc.write("temporary", NEW)
        disc.rename("temporary", MODEL)
        disc.remove(MOTION)
        disc.write(MOTION, b"another")
        assert (read_all(replaced), read_all(removed)) == (old, NEW)
        assert (disc.read(MODEL), disc.read(MOTION)) == (NEW, b"another")


def test_what_is_written_to_a_removed_file_is_no_save(disc, mod):
    with disc.open(MODEL, "w") as file:
        disc.remove(MODEL)
        file.write(0, memoryview(NEW))
        file.sync()
        assert read_all(file) == NEW
    assert (files_in(mod), disc.status()) == ({}, {"removed": [MODEL]})
    assert not any((mod / ".gdfs/local/work").iterdir())


def test_a_reader_sees_a_save_and_a_revert(disc):
    old = disc.read(MODEL)
    with disc.open(MODEL) as reader:
        disc.write(MODEL, NEW)
        assert read_all(reader) == NEW
        disc.revert(MODEL)
        assert read_all(reader) == old


def test_a_reader_of_raw_keeps_its_version(disc):
    disc.write(MODEL, NEW)
    disc.write(MOTION, NEW)
    version = disc.read(WHOLE)
    with disc.open(WHOLE) as reader:
        disc.write(MODEL, NEW * 99)
        disc.revert(MOTION)
        assert disc.read(WHOLE) != version
        assert read_all(reader) == version


def test_replaced_files_are_kept_only_while_they_are_read(disc, mod):
    def kept():
        disc.game.refresh(look_at_source=True)
        return [path.read_bytes() for path in mod.glob(".gdfs/local/old/*")]

    disc.write(MODEL, NEW)
    gc.disable()  # a mount cannot wait for a collection
    try:
        with disc.open(WHOLE):
            disc.write(MODEL, b"second")
            assert kept() == [NEW]
        assert kept() == []
    finally:
        gc.enable()


def test_spelled(disc):
    view = a_picture(disc)
    disc.fs.mkdir(("Notes",))
    disc.write("Notes/To Do.txt", b"")
    disc.remove(MOTION)
    with disc.open("Open.tmp", "w"):
        for path in MODEL, view, WHOLE, MOTION, "Notes/To Do.txt", "Open.tmp":
            assert disc.fs.spelled(at(path.swapcase())) == at(path)
    assert disc.fs.spelled(at("modules/New/File")) == at("MODULES/New/File")
    assert disc.fs.spelled(at("system.cnf/File")) == at("SYSTEM.CNF/File")


def test_a_container_is_removed_and_created_as_one_file(disc, mod):
    top, whole = f"{PLAYER}/005.dat", ps2.dat([("seq", payload(64))])
    remove_tree(disc, top)
    disc.write(top, whole)
    assert (disc.names(top), files_in(mod), disc.status()) == (["000.seq"], {top: whole}, {"edits": [top]})


def test_revert_undoes_a_rename_but_leaves_a_backup(disc):
    disc.rename(MODEL, "renamed")
    disc.rename(MOTION, "backup")
    disc.write(MOTION, NEW)
    disc.revert(PLAYER)
    assert [disc.exists(path) for path in (MODEL, "renamed", MOTION, "backup")] == [True, False, True, True]
