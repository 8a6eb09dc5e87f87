"""The ledger under git, hands and kills."""

import pytest

from gdfs.core.errors import GdfsError
from gdfs.mod import folder
from tests.fs.calls import Program, at
from tests.mod.mishaps import held_by, seen_through, what_kills_leave
from tests.released import unpack_mod
from tests.support import PLAYER, files_in, run, write_files

LEDGER = ".gdfs/edits.jsonl"
ONE, TWO, THREE = "_DATA.AFS/st1/r100.dat/004.ems", f"{PLAYER}/005.dat/001.md", f"{PLAYER}/003.mot"
README = "MODULES/README.TXT"


def git(mod, *arguments):
    return run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments, cwd=mod).stdout


def commit(mod):
    git(mod, "add", "-A")
    git(mod, "commit", "--allow-empty", "-m", "work")


def delete(game, path):
    with game.game.edit() as change:
        change.delete(at(path))


def two_branches(source, mod, *works):
    git(mod, "init", "-b", "start")
    commit(mod)
    for branch, work in zip("ab", works, strict=True):
        git(mod, "checkout", "-b", branch, "start")
        with Program(source, mod) as game:
            work(game)
        commit(mod)


@pytest.mark.parametrize("start", ["empty", "version 1", "version 2"])
def test_two_branches_merge_with_no_conflict(god_hand, mod, tmp_path, start):
    source, mod = unpack_mod("GodHand.iso", tmp_path) if start == "version 1" else (god_hand, mod)
    with Program(source, mod) as game:
        if start == "version 2":
            game.write(THREE, b"first")
        edits = game.status().get("edits", [])
    two_branches(
        source,
        mod,
        lambda game: (game.write(ONE, b"one"), delete(game, "_DATA.AFS/st1/r100.dat/000.tsc")),
        lambda game: game.write(TWO, b"two"),
    )
    git(mod, "merge", "--no-edit", "a")
    with Program(source, mod, writable=False) as game:
        assert (game.read(ONE), game.read(TWO), len(game.status()["deleted"])) == (b"one", b"two", 1)
        assert game.status()["edits"] == sorted([*edits, ONE, TWO])
        assert all(game.game.snapshot.state.hashes.get(at(path)) for path in (ONE, TWO))
    assert git(mod, "status", "--porcelain") == ""


def test_a_checkout_under_a_writer_is_not_undone(god_hand, mod):
    two_branches(god_hand, write_files(mod, {}), lambda game: delete(game, README), lambda game: None)
    with Program(god_hand, mod) as game:
        git(mod, "checkout", "a")
        game.write(ONE, b"one")
        assert game.status() == {"edits": [ONE], "deleted": [README]}
        commit(mod)
        git(mod, "checkout", "b")
        game.write(TWO, b"two")
        assert game.status() == {"edits": [TWO]}
        assert held_by(god_hand, mod) == seen_through(game, mod)


def test_a_conflict_is_named(god_hand, mod):
    line = b'{"kind": "delete", "path": "SYSTEM.CNF"}\n'
    write_files(mod, {LEDGER: line + b"<<<<<<< HEAD\n" + line + b"=======\n" + line + b">>>>>>> a\n"})
    with pytest.raises(GdfsError, match="line 2 marks a conflict; keep the lines of both sides"):
        Program(god_hand, mod)


@pytest.mark.parametrize(
    "line",
    [
        b'{"kind": "delete", "path": "SYSTEM.CNF",}',
        b'{"kind": "delete", "path": "SYST',
        b'{"kind": "replace", "path": "SYST\n',
        b'{"kind": "delete"}',
        b'{"kind": "delete", "path": 1}',
        b'{"kind": "delete", "path": "SYSTEM.CNF", "gone": "false"}',
        b"[]",
    ],
)
def test_a_line_that_gdfs_did_not_write_is_named(god_hand, mod, line):
    write_files(mod, {LEDGER: b"\n" + line})
    with pytest.raises(GdfsError, match=r"edits.jsonl: gdfs did not write line 2"):
        Program(god_hand, mod)


@pytest.mark.parametrize("ending", [b"", b"\r\n", b"\n\n"])
def test_a_ledger_that_an_editor_saved(god_hand, mod, ending):
    write_files(mod, {LEDGER: b'\xef\xbb\xbf{"kind": "delete", "path": "MODULES/README.TXT"}' + ending})
    write_files(mod, {".gdfs/manifest.json": b'\xef\xbb\xbf{"version": 2}' + ending})
    with Program(god_hand, mod) as game:
        game.write(ONE, b"one")
    with Program(god_hand, mod) as game:
        assert game.status() == {"edits": [ONE], "deleted": [README]}


@pytest.mark.parametrize("name", [LEDGER, ".gdfs/local/notes.jsonl"])
@pytest.mark.parametrize("torn", [b"{", b'{"kind": "rep', b'{"kind": "replace", "path": "SYS', bytes(4)])
def test_a_line_that_a_kill_tore_never_happened(god_hand, mod, name, torn):
    with Program(god_hand, mod) as game:
        game.write(ONE, b"one")
    with open(mod / name, "ab") as file:
        file.write(torn)
    with Program(god_hand, mod) as game:
        game.write(TWO, b"two")
        game.remove(THREE)
    with Program(god_hand, mod) as game:
        assert game.status() == {"edits": [TWO, ONE], "removed": [THREE]}


def test_a_torn_line_is_written_again_from_the_journal(disc, god_hand, mod):
    disc.write(README, b"edit")
    copies = what_kills_leave(mod, lambda: delete(disc, README))
    killed = next(copy for copy in copies if b"delete" in (copy / LEDGER).read_bytes())
    (killed / LEDGER).write_bytes((killed / LEDGER).read_bytes()[:-30])
    assert held_by(god_hand, killed) == seen_through(disc, mod)


def test_the_logs_are_compacted_under_a_follower(god_hand, mod, monkeypatch):
    monkeypatch.setattr(folder, "_MIN_TO_COMPACT", 1000)
    monkeypatch.setattr(folder, "_MAX_FEED", 1000)
    with Program(god_hand, mod) as game, Program(god_hand, mod, writable=False) as follower:
        game.write(ONE, b"one")
        delete(game, README)
        game.remove("SYSTEM.CNF")
        for number in range(40):
            game.write(TWO, b"%d" % number)
            game.remove(TWO)
            if number % 7 == 0:
                follower.game.catch_up()
                assert seen_through(follower, mod) == seen_through(game, mod)
            game.revert(TWO)
        assert held_by(god_hand, mod) == seen_through(game, mod)
        assert (
            game.status().items() > {"edits": [ONE], "deleted": [README], "removed": ["SYSTEM.CNF"]}.items()
        )
    assert [path.stat().st_size < 2500 for path in mod.rglob("*.jsonl")] == [True] * 3


@pytest.mark.parametrize("order", [1, -1])
def test_an_edit_follows_a_move_from_another_branch(god_hand, mod, order):
    def move(game):
        with game.game.edit() as change:
            change.move(at(THREE), at(moved))

    moved = f"{PLAYER}/002.mot"
    mod.mkdir()
    two_branches(god_hand, mod, *[move, lambda game: game.write(THREE, b"edit")][::order])
    git(mod, "merge", "--no-edit", "a")
    with Program(god_hand, mod) as game:
        assert (game.read(moved), game.exists(THREE)) == (b"edit", False)
        game.write(moved, b"again")
        assert (game.read(moved), game.exists(THREE)) == (b"again", False)
    assert files_in(mod).keys() & {THREE, moved} == {moved}
