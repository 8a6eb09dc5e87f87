"""The recipes of docs/animations.md, run as they stand."""

import json
import re

import numpy as np
import pytest

from tests.formats.godhand.invented_motions import tracks_of
from tests.formats.godhand.modelling import Glb
from tests.media.animations import editor
from tests.support import PROJECT, contents, files_in, read, sh

EDIT_A_MOVE, SWAP, EDIT_AN_ANIMATION = re.findall(
    r"(?ms)^```sh\n(.*?)^```", (PROJECT / "docs/animations.md").read_text("utf-8")
)
WRITE_THE_SCRIPT = EDIT_A_MOVE.partition("\nblender")[0] + "\n"


@pytest.fixture
def top(mount, demo, mod, tmp_path):
    mount.used.add(point := tmp_path / "mnt")
    return mount(demo, "--mod", mod, at=point)


def follow(script, top):
    # Debian's Blender takes the first Python on PATH as its own.
    sh(f"PATH=/usr/bin:$PATH\n{script}", cwd=top.parent, timeout=200)


def turned_by(before, after, name):
    """The angle between a bone's two rotations, on each frame."""
    old, new = (editor.matrices(Glb(glb), [name])[:, 0, :3, :3] for glb in (before, after))
    return np.arccos((((old * new).sum((1, 2)) - 1) / 2).clip(-1, 1))


@pytest.mark.heavy
def test_edit_a_move(top, demo, mod):
    follow(EDIT_A_MOVE, top)
    assert list(files_in(mod)) == ["loose/em01.dat/003.mot"]
    old, new = (demo / "loose/em01.dat").read_bytes(), (top / "loose/em01.dat/.raw/em01.dat").read_bytes()
    before, after = (tracks_of(read(dat, "003.mot")) for dat in (old, new))
    assert {bone for bone, channel in after if after[bone, channel] != before.get((bone, channel))} == {2}
    views = (read(dat, "001.md.d/003.mot.glb") for dat in (old, new))
    assert np.allclose(turned_by(*views, "bone02"), [0.5] * 25, atol=0.01)


def test_swap_two_moves(top, demo):
    follow(SWAP, top)
    old = contents((demo / "loose/em02.dat").read_bytes())
    pairs = {"002.mot": "004.mot", "004.mot": "002.mot", "003.seq": "005.seq", "005.seq": "003.seq"}
    assert len({old[name] for name in pairs}) == 4
    new = contents((top / "loose/em02.dat/.raw/em02.dat").read_bytes())
    assert new == {name: old[pairs.get(name, name)] for name in old}


@pytest.mark.heavy
def test_edit_an_animation(top, demo):
    view = top / "loose/lighthouse.bdl.d/sway.bck.glb"
    before, sounds = view.read_bytes(), json.loads((top / "loose/sway.bck.json").read_text())["sounds"]
    follow(WRITE_THE_SCRIPT + EDIT_AN_ANIMATION, top)
    assert np.allclose(turned_by(before, view.read_bytes(), "waist"), [0.5] * 41, atol=0.01)
    after = json.loads(read((top / "loose/sway.bck").read_bytes(), "file.json"))
    assert (after["loop"], after["sounds"]) == (0, sounds)
    assert (top / "loose/lighthouse.bdl").read_bytes() == (demo / "loose/lighthouse.bdl").read_bytes()
