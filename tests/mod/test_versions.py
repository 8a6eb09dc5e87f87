"""A mod of format version 1 opens whole, and becomes version 3 at its first write."""

import json

import pytest

from gdfs.core.errors import GdfsError
from gdfs.demo import ps2_packers as ps2
from tests.fs.calls import Program
from tests.mod.mishaps import everything_in, held_by, seen_through, what_kills_leave
from tests.released import DISCS, unpack_mod
from tests.support import PLAYER, files_in, read, write_files


def manifest_of(mod):
    return json.loads((mod / ".gdfs/manifest.json").read_bytes())


def hashes_of(game):
    return {"/".join(record.path): record.sha256 for record in game.game.snapshot.state.hashes}


@pytest.mark.parametrize("name", DISCS)
def test_reading_leaves_version_1_untouched(tmp_path, name):
    source, mod = unpack_mod(name, tmp_path)
    before = everything_in(mod)
    with Program(source, mod, writable=False) as game:
        assert game.files() and game.status()["edits"]
        assert hashes_of(game) == manifest_of(mod)["replaced"]
        game.game.refresh({game.game.last_mod: [()]}, look_at_source=True)
    assert everything_in(mod) == before


def test_a_save_that_changes_nothing_leaves_it_at_version_1(tmp_path):
    source, mod = unpack_mod("GodHand.iso", tmp_path)
    with Program(source, mod) as game:
        game.write(f"{PLAYER}/005.dat/001.md", game.read(f"{PLAYER}/005.dat/001.md"))
    assert manifest_of(mod)["version"] == 1


def test_the_first_write_migrates_it_wherever_it_is_killed(tmp_path):
    source, mod = unpack_mod("GodHand.iso", tmp_path)
    path, hashes = f"{PLAYER}/005.dat/001.md", manifest_of(mod)["replaced"]
    with Program(source, mod) as game:
        before = seen_through(game, mod)
        copies = what_kills_leave(mod, lambda: game.write(path, b"new"))
        after = seen_through(game, mod)
    assert before["removed"] and before["refused"] and before["scratch"] and before["set_aside"]
    assert after == before | {
        "image": after["image"],
        "edits": sorted([*before["edits"], path]),
        "files": before["files"] | {path: b"new"},
    }
    assert manifest_of(mod) == {"version": 3}  # for which an older gdfs refuses it
    assert {manifest_of(copy)["version"] for copy in copies} == {1, 3}
    for copy in copies:
        assert held_by(source, copy) in (before, after)
        with Program(source, copy) as game:
            game.write(path, b"new")
        with Program(source, copy) as game:
            assert seen_through(game, copy) == after
            assert hashes_of(game).items() > hashes.items()


def test_a_hidden_name_stays_hidden_and_is_no_delete(tmp_path):
    source, mod = unpack_mod("GodHand.iso", tmp_path)
    (hidden,) = json.loads((mod / ".gdfs/local/notes.json").read_bytes())["removed"]
    with Program(source, mod) as game:
        assert not game.exists(hidden)
        game.write("SYSTEM.CNF", b"new")
    with Program(source, mod) as game:
        assert not game.exists(hidden)
        assert read(game.image(), hidden) == read(source.read_bytes(), hidden)
    lines = (mod / ".gdfs/edits.jsonl").read_bytes().splitlines()
    assert {json.loads(line)["kind"] for line in lines} == {"replace"}


@pytest.mark.parametrize("moves_done", range(4))
def test_a_journal_that_version_1_left_is_finished(god_hand, mod, moves_done):
    whole, work = ps2.dat([("md", b"scr\0 whole")]), ".gdfs/local/work"
    aside = f".gdfs/local/set-aside/20260101-000000.0/{PLAYER}/001.md"
    moves = [(f"{PLAYER}/001.md", aside), (f"{work}/1-1", PLAYER), (f"{work}/1-2", ".gdfs/manifest.json")]
    contents = b"edit", whole, b'{"version": 1, "replaced": {}}'
    journal = json.dumps([[path.split("/") for path in move] for move in moves]).encode()
    placed = {move[number < moves_done]: contents[number] for number, move in enumerate(moves)}
    write_files(mod, placed | {".gdfs/local/journal.json": journal})
    found = held_by(god_hand, mod)
    assert (found["files"], found["set_aside"], manifest_of(mod)["version"]) == (
        {PLAYER: whole},
        [b"edit"],
        1,
    )
    assert not list(mod.glob(".gdfs/local/journal*"))


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (b'{"version": 4}', "needs a newer gdfs"),
        (b'{"version": "2"}', "whole number"),
        (b"[]", "whole number"),
        (b'{"version": 1, "replaced": []}', "a hash for each path"),
        (b'{"version": 2', "not JSON"),
    ],
)
def test_another_manifest_is_refused_and_left_alone(god_hand, mod, manifest, cause):
    before = everything_in(write_files(mod, {"SYSTEM.CNF": b"edit", ".gdfs/manifest.json": manifest}))
    with pytest.raises(GdfsError, match=cause):
        Program(god_hand, mod)
    assert everything_in(mod) == before


def test_a_mod_that_becomes_a_later_version_takes_no_more_writes(disc, mod):
    disc.write("SYSTEM.CNF", b"edit")
    write_files(mod, {".gdfs/manifest.json": b'{"version": 4}'})
    with pytest.raises(GdfsError, match="needs a newer gdfs"):
        disc.write("SYSTEM.CNF", b"later")
    assert (files_in(mod), manifest_of(mod)) == ({"SYSTEM.CNF": b"edit"}, {"version": 4})
