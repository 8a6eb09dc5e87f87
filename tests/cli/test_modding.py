"""Mod folders that are made by hand, and the commands that need no mount."""

import json
import os
import shutil
from pathlib import Path
from random import Random

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.support import (
    DROPS,
    GDFS,
    PLAYER,
    contents,
    files_in,
    gdfs,
    is_padded,
    read,
    refusal,
    run,
    sha256,
    status,
    write_files,
)

MODEL, MOTION = f"{PLAYER}/001.md", f"{PLAYER}/003.mot"
NEW, OTHER = payload(6400), payload(128)
WHOLE = ps2.dat([("md", OTHER), ("seq", OTHER)])


@pytest.fixture
def mods(tmp_path):
    def make(*each):
        return [f"--mod={write_files(tmp_path / f'mod{n}', files)}" for n, files in enumerate(each)]

    return make


@pytest.fixture
def build(tmp_path):
    def built(source, *options):
        gdfs("build", source, tmp_path / "built.iso", *options)
        return (tmp_path / "built.iso").read_bytes()

    return built


def test_an_empty_mod_builds_the_same_image(god_hand, mods, build, tmp_path):
    assert build(god_hand, *mods({})) == god_hand.read_bytes()
    assert gdfs("status", god_hand, *mods({})).stdout == "No edits.\n"
    assert os.listdir(tmp_path / "mod0") == []


@pytest.mark.parametrize("path", [PLAYER, f"{PLAYER}/.raw/pl00.dat", PLAYER.upper()])
def test_a_whole_replacement(god_hand, mods, build, path):
    assert read(build(god_hand, *mods({path: WHOLE})), PLAYER) == WHOLE


def test_other_files_are_left_alone_and_listed(god_hand, mods, build, tmp_path):
    strays = {
        "README.md": b"",
        f"{PLAYER}/002.bak": b"",
        f"{MODEL}/x": b"",
        f"{PLAYER}/000.tm3.d": b"",
        "MODULES": b"",
    }
    options = mods(strays | {".git/HEAD": b"", MOTION: NEW})
    assert status(god_hand, *options)["unmatched"] == sorted(strays)
    alone = write_files(tmp_path / "alone", {MOTION: NEW})
    assert build(god_hand, *options) == build(god_hand, f"--mod={alone}")


def test_mods_combine_and_later_ones_win(god_hand, mods, build, tmp_path):
    options = mods(
        {MODEL: OTHER, MOTION: OTHER, f"{PLAYER}/007.md": NEW}, {MODEL: NEW, f"{PLAYER}/007.seq": OTHER}
    )
    assert (
        contents(build(god_hand, *options)).items()
        >= {MODEL: NEW, MOTION: OTHER, f"{PLAYER}/007.seq": OTHER}.items()
    )
    clashes = status(god_hand, *options)["clashes"]
    assert (len(clashes), clashes[0]) == (
        2,
        f"{MODEL} in {tmp_path / 'mod0'} loses to {MODEL} in {tmp_path / 'mod1'}",
    )


def test_the_order_of_a_replacement_and_an_entry(god_hand, mods, build):
    whole, of_the_whole, entry = mods({PLAYER: WHOLE}, {f"{PLAYER}/000.md": NEW}, {MODEL: NEW})
    assert read(build(god_hand, whole, of_the_whole), f"{PLAYER}/000.md") == NEW
    assert read(build(god_hand, entry, whole), PLAYER) == WHOLE
    assert len(status(god_hand, entry, whole)["clashes"]) == 1


def test_two_changed_views_of_one_table_are_refused(wind_waker, mods, tmp_path):
    views = {
        path: read(wind_waker.read_bytes(), path).replace(b"keeth", b"Bb")
        for path in (f"{DROPS}/table.csv", f"{DROPS}/table.json")
    }
    message = refusal("build", wind_waker, tmp_path / "out.iso", *mods(views))
    assert all(path in message for path in views)
    assert "same thing" in status(wind_waker, *mods(views))["errors"][0]
    assert not (tmp_path / "out.iso").exists()


def test_a_folder_builds_a_folder(god_hand, mods, tmp_path):
    gdfs("extract", "--closed", "*", god_hand, tmp_path / "copy")
    options = mods({MODEL: NEW})
    gdfs("build", tmp_path / "copy", tmp_path / "built", *options)
    gdfs("build", god_hand, tmp_path / "built.iso", *options)
    gdfs("extract", "--closed", "*", tmp_path / "built.iso", tmp_path / "from the image")
    assert (
        files_in(tmp_path / "built") == files_in(tmp_path / "from the image") != files_in(tmp_path / "copy")
    )
    assert "not an empty folder" in refusal("build", tmp_path / "copy", tmp_path / "built", *options)
    assert "give the disc image" in refusal("patch", tmp_path / "copy", tmp_path / "p.xdelta", *options)


def test_an_afs_is_built_with_its_fst(god_hand, mods, tmp_path):
    gdfs("extract", "--closed", "*", god_hand, tmp_path / "copy")
    options, before = mods({"pl/pl00.dat/001.md": NEW}), files_in(tmp_path / "copy")
    gdfs("build", tmp_path / "copy/_DATA.AFS", write_files(tmp_path / "out", {}) / "_DATA.AFS", *options)
    assert files_in(tmp_path / "out")["GODHAND.FST"] != before["GODHAND.FST"]
    assert "part of the source" in refusal(
        "build", tmp_path / "copy/_DATA.AFS", tmp_path / "copy/new.afs", *options
    )
    assert files_in(tmp_path / "copy") == before


@pytest.mark.parametrize("command", ["build", "patch"])
def test_it_never_writes_over_the_source(god_hand, mods, tmp_path, command):
    (tmp_path / "link").symlink_to(god_hand)
    for out in god_hand, tmp_path / "link":
        assert "part of the source" in refusal(command, god_hand, out, *mods({MODEL: NEW}))


def test_a_build_that_fails_leaves_the_last_one(god_hand, mods, tmp_path):
    out = write_files(tmp_path / "out", {"game.iso": b"the last build"})
    result = run(
        "prlimit", "--fsize=9999", *GDFS, "build", god_hand, out / "game.iso", *mods({}), check=False
    )
    assert result.stderr == f"gdfs: {out}/game.iso: File too large\n"
    assert files_in(out) == {"game.iso": b"the last build"}


def apply_patch(source, patch):
    return run("xdelta3", "-d", "-c", "-s", source, patch, text=False, errors=None, check=False)


@pytest.mark.parametrize("seed", range(4))
def test_xdelta3_turns_the_original_into_the_build(small_games, mods, build, tmp_path, seed):
    random, source = Random(seed), small_games / "GodHand.iso"
    paths = [path for path in contents(source.read_bytes()) if path.startswith("_DATA.AFS")]
    edits = {path: payload(random.randrange(4, 30_000), random) for path in random.sample(paths, 2 * seed)}
    options = "--allow-broken", *mods(edits)
    gdfs("patch", source, tmp_path / "p.xdelta", *options)
    assert apply_patch(source, tmp_path / "p.xdelta").stdout == build(source, *options)
    assert (tmp_path / "p.xdelta").stat().st_size < sum(map(len, edits.values())) + 16_000
    assert apply_patch(small_games / "WindWaker.iso", tmp_path / "p.xdelta").returncode


def test_a_patch_of_many_windows(mods, build, tmp_path):
    source = (
        write_files(tmp_path, {"big.afs": ps2.afs([payload(99), payload(45 << 20), payload(9 << 20)])})
        / "big.afs"
    )
    options = mods({"0000.bin": NEW, "0001.bin": OTHER})
    gdfs("patch", source, tmp_path / "p.xdelta", *options)
    assert apply_patch(source, tmp_path / "p.xdelta").stdout == build(source, *options)
    assert (tmp_path / "p.xdelta").stat().st_size < 7000


def test_revert_keeps_what_it_takes_out(god_hand, mods, tmp_path):
    options = mods({MODEL: NEW, f"{PLAYER}/000.tm3.d/000_bricks.png": b"bad", "SYSTEM.CNF": b""})
    gdfs("revert", god_hand, f"{PLAYER}/000.tm3", *options)
    gdfs("revert", god_hand, f"{PLAYER}/", *options)
    assert files_in(tmp_path / "mod0") == {"SYSTEM.CNF": b""}
    assert {Path(kept).read_bytes() for kept in status(god_hand, *options)["set_aside"]} == {NEW, b"bad"}
    assert "no edit there" in refusal("revert", god_hand, "../mod0", *options)


def test_revert_strands_no_later_slot(god_hand, mods):
    options = mods({f"{PLAYER}/007.md": NEW, f"{PLAYER}/008.md": NEW})
    assert gdfs("revert", god_hand, f"{PLAYER}/007.md", *options).stderr == ""
    assert gdfs("ls", god_hand / PLAYER, *options).stdout.split()[-3:-1] == ["006.eff/", "008.md"]


def manifest(**fields):
    return {".gdfs/manifest.json": json.dumps({"version": 1} | fields).encode()}


def test_format_version_1(god_hand, mods, build, tmp_path):
    """Mods that users have stored look like this, and must open in every release."""
    replaced = {MODEL: sha256(read(god_hand.read_bytes(), MODEL)), f"{PLAYER}/002.seq": None}
    options = mods({MODEL: NEW, f"{PLAYER}/002.seq": b"added"} | manifest(replaced=replaced))
    built = build(shutil.copy(god_hand, tmp_path / "renamed.iso"), *options)
    assert read(built, MODEL) == NEW
    assert is_padded(read(built, f"{PLAYER}/002.seq"), b"added")


def test_another_release_is_refused_until_forced(god_hand, mods, build, tmp_path):
    options = mods({MODEL: NEW} | manifest(replaced={MODEL: sha256(b"another")}))
    message = refusal("build", god_hand, tmp_path / "out.iso", *options)
    assert MODEL in message and "--force" in message
    assert read(build(god_hand, *options, "--force"), MODEL) == NEW


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (manifest(version=4), "newer gdfs"),
        (manifest(version="one"), '"version"'),
        (manifest(replaced=[1]), '"replaced"'),
        ({".gdfs/manifest.json": b"{"}, "not JSON"),
        ({".gdfs/local/notes.json": b"[1]"}, "notes.json"),
        (
            {
                ".gdfs/local/work/a": b"",
                ".gdfs/local/journal.json": b'[[[".gdfs","local","work","a"],["..","out"]]]',
            },
            "journal",
        ),
        ({".gdfs": b""}, ".gdfs"),
    ],
)
def test_a_bad_mod_gets_one_clear_line(god_hand, mods, tmp_path, files, cause):
    assert cause in refusal("status", god_hand, *mods(files))
    assert not (tmp_path / "out").exists()


def test_a_strangers_mod_stays_inside_its_folder(god_hand, mods, build, tmp_path):
    secret = write_files(tmp_path / "private", {"secret": b"secret"}) / "secret"
    options = mods(manifest(replaced={"../private/secret": "0", str(secret): None}))
    (tmp_path / "mod0/SYSTEM.CNF").symlink_to(secret)
    (tmp_path / "mod0/MODULES").symlink_to(secret.parent)
    os.mkfifo(tmp_path / "mod0/GODHAND.FST")
    assert build(god_hand, *options) == god_hand.read_bytes()
    assert len(status(god_hand, *options)["unmatched"]) == 3
    (tmp_path / "mod0/.gdfs/local").symlink_to(secret.parent)
    assert "link" in refusal("revert", god_hand, ".", *options)
    assert files_in(secret.parent) == {"secret": b"secret"}


def test_a_mod_folder_lies_apart_from_the_source(small_games):
    assert "cannot hold the source" in refusal("status", small_games, "--mod", small_games / "loose")
    assert "cannot hold the source" in refusal("status", small_games / "GodHand.iso", "--mod", small_games)
    assert "no such mod folder" in refusal("status", small_games, "--mod", small_games.parent / "typo")
