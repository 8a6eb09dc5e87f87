"""The recipes of docs/animations.md, run as they stand."""

import json

import numpy as np
import pytest

from tests.formats.godhand.invented_motions import tracks_of
from tests.formats.godhand.modelling import Glb
from tests.media.animations import editor
from tests.mount.manual.support import GOD_HAND, LINK, WIND_WAKER, changes
from tests.mount.shell import examples
from tests.support import PLAYER, files_in, read

PAGE = "docs/animations.md"


def turned_by(old, new, view, name):
    """The angle between a bone's rotations on two discs, on each frame."""
    old, new = (editor.matrices(Glb(read(disc, view)), [name])[:, 0, :3, :3] for disc in (old, new))
    return np.arccos((((old * new).sum((1, 2)) - 1) / 2).clip(-1, 1))


@pytest.mark.heavy
def test_edit_a_move(shell, god_hand_disc):
    shell.mount(GOD_HAND)
    shell.follow(PAGE, "Edit a move")
    assert list(files_in(shell.demo / "my-mod")) == [f"{PLAYER}/003.mot"]
    discs = god_hand_disc, shell.built(GOD_HAND)
    before, after = (tracks_of(read(disc, f"{PLAYER}/003.mot")) for disc in discs)
    assert {bone for bone, channel in after if after[bone, channel] != before.get((bone, channel))} == {2}
    assert np.allclose(turned_by(*discs, f"{PLAYER}/001.md.d/003.mot.glb", "bone02"), [0.5] * 25, atol=0.01)


def test_swap_two_moves(shell, god_hand_disc):
    shell.mount(GOD_HAND)
    shell.follow(PAGE, "Swap two moves")
    pairs = {"003.mot": "007.mot", "007.mot": "003.mot", "004.seq": "008.seq", "008.seq": "004.seq"}
    assert changes(god_hand_disc, shell.built(GOD_HAND)) == {
        f"{PLAYER}/{name}": read(god_hand_disc, f"{PLAYER}/{other}") for name, other in pairs.items()
    }


@pytest.mark.heavy
def test_edit_an_animation(shell, wind_waker_disc):
    shell.mount(WIND_WAKER)
    blocks, walk = examples(PAGE), "files/res/Object/LkAnm.arc/bcks/walk.bck"
    shell.run(blocks["Edit a move"].partition("turn mnt/")[0] + blocks["Edit an animation"])
    discs = wind_waker_disc, shell.built(WIND_WAKER)
    assert list(changes(*discs)) == [walk]
    assert np.allclose(turned_by(*discs, f"{LINK}.d/walk.bck.glb", "head"), [0.5] * 25, atol=0.01)
    before, after = (json.loads(read(disc, f"{walk}.json")) for disc in discs)
    assert (before["loop"], after["loop"], after["sounds"]) == (2, 0, before["sounds"])
