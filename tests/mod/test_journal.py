"""Every kind of commit happens whole or not at all, wherever it is stopped."""

import errno
import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.demo import ps2_packers as ps2
from gdfs.demo.gamecube_packers import rarc
from tests.fs.calls import Program, at
from tests.mod.mishaps import before_each_operation, held_by, seen_through, what_kills_leave
from tests.support import write_files

ONE, TWO, PLAIN = "0000.bin/000.md", "0000.bin/001.mot", "0001.bin"
NESTED = ps2.dat([("seq", b"SEQ\0 nested")])


@pytest.fixture
def source(tmp_path):
    entries = [ps2.dat([("md", b"scr\0 one"), ("mot", b"mtb3 two")]), b"plain", rarc({"a": b"A", "b": b"B"})]
    return write_files(tmp_path, {"game.afs": ps2.afs(entries)}) / "game.afs"


def prepare(game):
    for path, data in {ONE: b"edit", PLAIN: NESTED, "0002.bin/a": b"edit", "scratch": b"pending"}.items():
        game.write(path, data)
    game.fs.mkdir(("folder",))
    for name in "ab":
        game.write(f"folder/{name}", name.encode())


def saving(path, data):
    return lambda change: change.save(at(path), Blob.of(data), may_add=True)


def together(*steps):
    def commit(game):
        with game.game.edit() as change:
            for step in steps:
                step(change)

    return commit


COMMITS = {
    "a first edit": together(saving(TWO, b"new")),
    "an edit again": together(saving(ONE, b"new")),
    "two edits": together(saving(ONE, b"new"), saving(TWO, b"new")),
    "a container over its edits": together(saving("0000.bin", NESTED)),
    "an edit in a container that is one file": together(saving(f"{PLAIN}/000.seq", b"new")),
    "an add": together(saving("0002.bin/c", b"new")),
    "a delete": together(lambda change: change.delete(at("0002.bin/a"))),
    "a move": together(lambda change: change.move(at("0002.bin/a"), at("0002.bin/c"))),
    "a revert of all": together(lambda change: change.revert(())),
    "a refusal": together(lambda change: change.refuse(at(TWO), "why", change.file_for(Blob.of(b"junk")))),
    "scratch over an entry": lambda game: game.rename("scratch", ONE),
    "an entry to scratch": lambda game: game.rename(ONE, "backup"),
    "a pending folder": lambda game: game.rename("folder", "other"),
    "a removed name": lambda game: game.remove(TWO),
}


@pytest.mark.parametrize("kind", COMMITS)
def test_a_kill_leaves_all_or_nothing(source, mod, kind):
    with Program(source, mod) as game:
        prepare(game)
        before = seen_through(game, mod)
        copies = what_kills_leave(mod, lambda: COMMITS[kind](game))
        after = seen_through(game, mod)
    found = [held_by(source, copy) for copy in copies]
    turn = found.index(after)
    assert turn > 0
    assert found == [before] * turn + [after] * (len(found) - turn)


def test_a_kill_while_a_journal_is_finished(source, mod, tmp_path):
    with Program(source, mod) as game:
        prepare(game)
        copies = what_kills_leave(mod, lambda: COMMITS["a move"](game))
        after = seen_through(game, mod)
    first = next(copy for copy in copies if (copy / ".gdfs/local/journal.json").exists())
    first = shutil.copytree(first, tmp_path / "again/mod")
    again = what_kills_leave(first, lambda: Program(source, first).game.close())
    assert len(again) > 3
    assert all(held_by(source, copy) == after for copy in again)


@pytest.mark.parametrize("error", [OSError(errno.EIO, "the disk fails"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("kind", COMMITS)
def test_an_error_leaves_all_or_nothing(source, mod, kind, error):
    """A commit that reports an error has not happened; one that was interrupted may have."""
    with Program(source, master := mod.with_name("master")) as game:
        prepare(game)
        before = seen_through(game, master) | {"refused": []}
    with Program(source, shutil.copytree(master, mod)) as game:
        COMMITS[kind](game)
        after = seen_through(game, mod)

    for failing in count():
        own, operations, has_returned = (
            shutil.copytree(master, mod.with_name(f"mod{failing}")),
            count(),
            False,
        )

        def fail(failing=failing, operations=operations):
            if next(operations) == failing:
                raise error

        with Program(source, own) as game:
            with suppress(type(error)), before_each_operation(fail):
                COMMITS[kind](game)
                has_returned = True
            game.game.catch_up()
            shown = seen_through(game, own)
        assert held_by(source, own) == shown, failing
        if has_returned or (isinstance(error, KeyboardInterrupt) and shown == after):
            assert shown == after, failing
        else:
            assert shown | {"refused": []} == before, failing
        if next(operations) <= failing:
            break
    assert failing > 1


@pytest.mark.parametrize(
    "journal",
    [
        {"leave": [[["0001.bin"], ["..", "outside"]]], "arrive": [], "lines": {}},
        {"leave": [[["0001.bin"], [".git", "config"]]], "arrive": [], "lines": {}},
        {"leave": [], "arrive": [], "lines": {"other": "text"}},
        {"leave": [[["0001.bin"], ["\ud800"]]], "arrive": [], "lines": {}},
        {"leave": [], "arrive": [], "lines": {"edits": "\ud800"}},
        [["0001.bin", "elsewhere"]],
        "text",
    ],
)
def test_a_journal_that_gdfs_did_not_write_moves_nothing(source, mod, journal):
    write_files(mod, {PLAIN: b"edit", ".gdfs/local/journal.json": json.dumps(journal).encode()})
    with pytest.raises(GdfsError, match=r"journal\.json: gdfs did not write this"):
        Program(source, mod)
    assert (mod / PLAIN).read_bytes() == b"edit"


def test_a_save_is_on_the_disk_before_it_takes_the_place_of_the_last(source, mod, monkeypatch):
    synced, fsync, replace = [], os.fsync, os.replace

    def noting(descriptor):
        fsync(descriptor)
        status = os.fstat(descriptor)
        synced.append((status.st_ino, status.st_size))

    def checking(old, new):
        if Path(new) == mod / PLAIN:
            arrivals.append((os.stat(old).st_ino, len(b"second")) in synced)
        replace(old, new)

    with Program(source, mod) as game:
        game.write(PLAIN, b"first")
        arrivals = []
        monkeypatch.setattr(os, "fsync", noting)
        monkeypatch.setattr("gdfs.mod.files.replace", checking)
        game.write(PLAIN, b"second")
    assert arrivals == [True]


@pytest.fixture
def synced(monkeypatch):
    """The inodes that are synced."""
    inodes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: inodes.append(os.fstat(descriptor).st_ino))
    return inodes


def test_a_scratch_file_is_on_the_disk_under_its_new_name_before_the_old_one_goes(source, mod, synced):
    with Program(source, mod) as game:
        game.write("temporary", b"new")
        game.rename("temporary", PLAIN)
        assert (mod / PLAIN).stat().st_ino in synced


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_first_save_waits_for_the_disk_only_if_a_program_asks(source, mod, synced, mode):
    with Program(source, mod) as game:
        game.write("scratch", b"which makes the mod's records")
        synced.clear()
        game.write(PLAIN, b"first")
        assert synced == []
        with game.open(PLAIN, mode) as file:
            file.sync()
        wanted = [mod / PLAIN, mod / ".gdfs/local/scratch/scratch", mod / ".gdfs/edits.jsonl"]
        wanted += [(mod / PLAIN).parent, mod] * (os.name == "posix")
        assert {path.stat().st_ino for path in wanted} <= set(synced)
