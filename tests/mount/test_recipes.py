"""The shell blocks of docs/recipes.md, run as they stand."""

import json
import os
import re
import shlex
import zipfile

import numpy as np
import pytest

from gdfs.mount.mountpoint import is_gdfs_mount
from tests.formats.godhand.modelling import Glb
from tests.media.sound.waves import decibels_over_noise, heard
from tests.support import (
    DROPS,
    GDFS,
    PLAYER,
    PROJECT,
    contents,
    files_in,
    is_padded,
    pixels_of,
    read,
    run,
    sh,
)

_, *_SECTIONS = re.split(r"(?m)^## ", (PROJECT / "docs/recipes.md").read_text("utf-8"))
RECIPES = {
    section.partition("\n")[0]: "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", section))
    for section in _SECTIONS
}
START, FINISH = RECIPES.pop("Start"), RECIPES.pop("Finish")


def name_of_test(title):
    return "test_" + re.sub(r"\W+", "_", title.lower().replace("'", ""))


@pytest.fixture
def follow(request, tmp_path, tmp_path_factory):
    """Runs the recipe that the test is named for, and gives what it printed."""
    (recipe,) = (script for title, script in RECIPES.items() if name_of_test(title) == request.node.name)
    program = tmp_path_factory.mktemp("bin") / "gdfs"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(GDFS)} "$@"\n')
    program.chmod(0o755)

    def follow(start=START, finish=FINISH):
        env = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
        result = sh(start + recipe + finish, cwd=tmp_path, env=env, timeout=200)
        assert not is_gdfs_mount(tmp_path / "mnt")
        return result.stdout + result.stderr

    yield follow
    if is_gdfs_mount(tmp_path / "mnt"):
        run("fusermount3", "-uz", tmp_path / "mnt")


def before_and_after(top, file, view):
    """Of the one file that the recipe changed."""
    old, new = files_in(top / "game"), files_in(top / "modded")
    assert [path for path in old | new if old[path] != new[path]] == [file]
    return read(old[file], view), read(new[file], view)


def changes(old, new):
    old, new = contents(old.read_bytes()), contents(new.read_bytes())
    return {path: data for path, data in new.items() if data != old[path]}


def test_every_recipe_is_run():
    assert len(RECIPES) == 9
    assert set(map(name_of_test, RECIPES)) <= globals().keys()


def test_reskin_a_character(follow, tmp_path):
    follow()
    old, new = before_and_after(tmp_path, "GodHand.iso", f"{PLAYER}/000.tm3.d/000_bricks.png")
    sunset = read((tmp_path / "game/GodHand.iso").read_bytes(), f"{PLAYER}/000.tm3.d/001_sunset.png")
    assert np.array_equal(pixels_of(new), pixels_of(sunset))
    assert not np.array_equal(pixels_of(new), pixels_of(old))


@pytest.mark.heavy
def test_reshape_a_model_in_blender(follow, tmp_path):
    follow()
    old, new = map(Glb, before_and_after(tmp_path, "loose/em01.dat", "001.md.d/model.glb"))
    before, after = (glb.corners(glb.parts("000_head")[0]) for glb in (old, new))
    assert np.allclose(after, before * (1.5, 1, 1), atol=1e-4)
    assert new.triangles("001_body") == old.triangles("001_body")


def test_change_a_moves_speed(follow, tmp_path):
    follow()
    old, new = map(json.loads, before_and_after(tmp_path, "loose/em01.dat", "004.seq.json"))
    assert new == old | {"speed": [{"first": 0, "end": 16, "factor": 2.0}]}


def test_replace_music(follow, tmp_path):
    assert re.search(r"theme\.adx\.wav: .*loop", follow())
    _, samples, loop = heard(before_and_after(tmp_path, "loose/theme.adx", "file.wav")[1])
    _, jingle, _ = heard(read((tmp_path / "game/loose/jingle.afc").read_bytes(), "file.wav"))
    assert decibels_over_noise(jingle, samples) > 20
    assert loop == (0, len(jingle) - 1)


def test_translate_dialogue(follow, tmp_path):
    follow()
    old, new = before_and_after(tmp_path, "loose/island.bmg", "file.csv")
    assert new.splitlines()[3:] == old.splitlines()[3:]
    stored = (tmp_path / "modded/loose/island.bmg").read_bytes()
    assert b"Oh\xe9, \x1a\x05" in stored
    assert b"\nLa bouilloire est sur le feu.\0" in stored


def test_add_a_chest(follow, tmp_path):
    follow()
    old, new = before_and_after(tmp_path, "loose/island.dzs", "TRES.bin")
    assert new == old + b"takara\0\0" + bytes.fromhex(
        "ff000100 00000000 00000000 c3960000 0000 0000 02ff ffff"
    )


def test_adopt_and_combine_two_mods(follow, tmp_path):
    assert "warning" not in follow()
    model, motion = (f"_DATA.AFS/em/em00.dat/{name}" for name in ("001.md", "002.mot"))
    assert list(files_in(tmp_path / "theirs")) == [model]
    changed = changes(tmp_path / "game/GodHand.iso", tmp_path / "both.iso")
    assert changed.keys() - {"GODHAND.FST"} == {model, motion}
    assert b"an invented model: boss" in changed[model]
    assert is_padded(changed[motion], b"a new motion\n")


def test_share_a_mod(follow, tmp_path):
    follow()
    with zipfile.ZipFile(tmp_path / "hello.zip") as archive:
        (edit,) = (name for name in archive.namelist() if not name.startswith(".gdfs"))
    assert edit == "files/readme.txt.gdfs-delta"
    assert (
        changes(tmp_path / "game/WindWaker.iso", tmp_path / "patched.iso")["files/readme.txt"] == b"Hello.\n"
    )


def test_work_with_no_mount(follow, tmp_path):
    assert f"changed {DROPS}" in follow(start="gdfs demo game\n", finish="")
    table = read((tmp_path / "rich.iso").read_bytes(), f"{DROPS}/table.csv")
    assert table == (tmp_path / "drops.csv").read_bytes()
    assert b"\nBk,0,Red Rupee," in table
