"""The recipes of docs/models.md, run as they stand."""

import zipfile

import numpy as np
import pytest

from gdfs.demo import gamecube_packers as cube
from scripts.bench import j3d_models
from tests.formats.gamecube.j3d.drawing import Drawing
from tests.formats.gamecube.j3d.support import checks
from tests.formats.godhand.modelling import Glb
from tests.formats.windwaker.walking import walk
from tests.mount.manual.support import ENEMY, GOD_HAND, ISLAND, LINK, WIND_WAKER
from tests.support import PLAYER, edited, node_at, pixels_of, png_of, read

PAGE = "docs/models.md"
BUFFER, SPARE = 1_992_704, 2208


@pytest.mark.heavy
def test_installing_recolouring_and_reshaping_a_player_pack(shell):
    shell.write_demo({"tunic.png": png_of(checks(64, 64))})
    with zipfile.ZipFile(shell.demo / "pack.zip", "w") as pack:
        pack.writestr("Star/Link.arc", cube.rarc({"bdl": {"cl.bdl": j3d_models.hero(limbs=2, size=0)}}))
    shell.follow(PAGE, "Recipes", "Install a player pack, recolour and reshape it")
    disc = shell.built(WIND_WAKER, "pack", "my-link")
    assert np.array_equal(pixels_of(read(disc, f"{LINK}.d/000_skin.png")), checks(64, 64))
    assert b"\nlimb0,material0,255,200,200,255" in read(disc, f"{LINK}.d/materials.csv")
    assert list(map(len, Drawing(read(disc, LINK)).shapes)) == [6 * 288, 288]


@pytest.mark.heavy
def test_changing_a_floor(shell, wind_waker_disc):
    shell.follow(PAGE, "Recipes", "Change a floor")
    discs = wind_waker_disc, shell.built(WIND_WAKER, "my-room")
    before, after = (walk(read(disc, f"{ISLAND}/dzb/room.dzb")) for disc in discs)
    assert sorted(met.corners for met in after) == sorted(met.corners for met in before)
    assert {met.words for met in after - before} == {(0x07F860FF, 0x400FF, 0xFFFFFF00, 0)}
    assert (after - before).total() == 34


def test_replacing_the_player(shell, god_hand_disc):
    shell.follow(PAGE, "Replace the player")
    disc = shell.built(GOD_HAND, "new-hero")
    assert b"2058240" in read(disc, "SLUS_215.03.json")
    new, wanted = (Glb(read(disc, f"{dat}/001.md.d/model.glb")) for dat in (PLAYER, ENEMY))
    drawn = [name for name in new.names() if new.triangles(name)]
    for own, name in zip(drawn, wanted.names(), strict=True):
        assert own[3:] == name[3:]
        assert {corners for _, corners in new.triangles(own)} == {
            corners for _, corners in wanted.triangles(name)
        }
    pictures = [[glb.view(image["bufferView"]) for image in glb.json["images"]] for glb in (new, wanted)]
    for ours, theirs in zip(pictures[0][-2:], pictures[1], strict=True):
        assert np.array_equal(pixels_of(ours), pixels_of(theirs))


def test_replacing_a_player_whose_file_is_as_full_as_the_retail_one(shell, god_hand_disc):
    """His model is the enemy's already, and so frees no room for the pictures that come with it."""
    lean = edited(god_hand_disc, {f"{PLAYER}/001.md": read(god_hand_disc, f"{ENEMY}/001.md")})
    filling = bytes(BUFFER - SPARE - node_at(lean, PLAYER).data.size)
    shell.write_demo({GOD_HAND: edited(lean, {f"{PLAYER}/002.txe": filling})})
    shell.follow(PAGE, "Replace the player")
    assert node_at(shell.built(GOD_HAND, "new-hero"), PLAYER).data.size > BUFFER
