"""The recipes of docs/recipes.md, run as they stand."""

import re
import zipfile

import numpy as np
import pytest

from tests.formats.godhand.modelling import Glb
from tests.media.sound.waves import decibels_over_noise, heard
from tests.mount.manual.support import DIALOGUE, GOD_HAND, ISLAND, MUSIC, changes
from tests.mount.shell import examples
from tests.support import DROPS, PLAYER, files_in, pixels_of, read

PAGE = "docs/recipes.md"
FOR_GOD_HAND = "Start", "Reskin a character", "Replace music", "Play it"
FOR_WIND_WAKER = "Translate dialogue", "Add a chest", "Share a mod", "Adopt and combine mods"
IN_BLENDER, WITH_NO_MOUNT = "Reshape a model", "Work with no mount"


def test_every_recipe_is_run():
    assert examples(PAGE).keys() == {*FOR_GOD_HAND, *FOR_WIND_WAKER, IN_BLENDER, WITH_NO_MOUNT}


def test_god_hand(shell):
    said = shell.follow(PAGE, *FOR_GOD_HAND)
    assert shell.mounted() == []
    old, new = ((shell.demo / name).read_bytes() for name in (GOD_HAND, "modded.iso"))
    assert changes(old, new).keys() == {f"{PLAYER}/000.tm3", f"{MUSIC}/theme.adx"}

    plaid = read(old, f"{PLAYER}/009.dat/000.tm3.d/000_plaid.png")
    assert np.array_equal(pixels_of(read(new, f"{PLAYER}/000.tm3.d/001_clothes.png")), pixels_of(plaid))

    assert re.search(r"theme\.adx\.wav: .*loop", said)
    _, samples, loop = heard(read(new, f"{MUSIC}/theme.adx.wav"))
    _, jingle, _ = heard(read(old, f"{MUSIC}/jingle.adx.wav"))
    assert decibels_over_noise(jingle, samples) > 20
    assert loop == (0, len(jingle) - 1)


@pytest.mark.heavy
def test_reshape_a_model(shell, god_hand_disc):
    steps = (examples(PAGE)[heading] for heading in (*FOR_GOD_HAND[:2], IN_BLENDER))
    shell.run(examples("docs/models.md")["Recipes"] + "".join(steps))
    discs = god_hand_disc, shell.built(GOD_HAND, "reskin")
    old, new = (Glb(read(disc, f"{PLAYER}/001.md.d/model.glb")) for disc in discs)
    before, after = (glb.corners(glb.parts("000_head")[0]) for glb in (old, new))
    assert np.allclose(after, before * (1.5, 1, 1), atol=1e-4)
    assert new.triangles("001_body") == old.triangles("001_body")


def test_wind_waker(shell, wind_waker_disc):
    assert "warning" not in shell.follow(PAGE, *FOR_WIND_WAKER)
    assert shell.mounted() == []
    chests = f"{ISLAND}/dzr/room.dzr/TRES.bin"
    patched = changes(wind_waker_disc, (shell.demo / "patched.iso").read_bytes())
    assert patched.keys() == {DIALOGUE, chests}
    assert b"Oh\xe9, \x1a\x05" in patched[DIALOGUE]
    assert b"\nLa bouilloire est sur le feu.\0" in patched[DIALOGUE]
    added = b"takara\0\0" + bytes.fromhex("ff000100 00000000 00000000 c3160000 0000 0000 02ff ffff")
    assert patched[chests] == read(wind_waker_disc, chests) + added
    with zipfile.ZipFile(shell.demo / "french.zip") as archive:
        assert not any(b"Barnacle" in archive.read(name) for name in archive.namelist())

    assert list(files_in(shell.demo / "theirs")) == [DIALOGUE]
    both = changes(wind_waker_disc, (shell.demo / "both.iso").read_bytes())
    assert both == patched | {DIALOGUE: patched[DIALOGUE].replace(b"teapot", b"bucket")} != patched


def test_work_with_no_mount(shell, wind_waker_disc):
    assert DROPS in shell.follow(PAGE, WITH_NO_MOUNT)
    table = read((shell.demo / "rich.iso").read_bytes(), f"{DROPS}/table.csv")
    assert table == (shell.demo / "drops.csv").read_bytes()
    assert b"\nBk,0,Red Rupee," in table
