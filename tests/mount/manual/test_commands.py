"""The examples that open the pages on commands, mods, containers, sharing and images, run as they stand."""

import numpy as np
import pytest

from gdfs.demo.gamecube_packers import blank_bti
from tests.formats.images.test_commands import KINDS
from tests.media.pictures.scenes import gradient
from tests.mount.manual.support import GOD_HAND, ISLAND, MENU, WIND_WAKER, changes
from tests.support import PLAYER, edited, gdfs, pixels_of, png_of, read, run, write_files


def test_an_entry_that_is_put_back_changes_nothing(shell, god_hand_disc):
    shell.follow("docs/commands.md", "Commands")
    assert (shell.demo / "hero.md").read_bytes() == read(god_hand_disc, f"{PLAYER}/001.md")
    assert (shell.demo / "modded.iso").read_bytes() == god_hand_disc


def test_a_first_mod(shell):
    shell.write_demo({"hat.png": png_of(hat := gradient(16, 16))})
    shell.follow("docs/mods.md", "Mods")
    disc = (shell.demo / "modded.iso").read_bytes()
    assert np.array_equal(pixels_of(read(disc, f"{PLAYER}/000.tm3.d/000_head.png")), hat)


def test_adding_an_entry_and_a_room(shell):
    shell.write_demo({"hat.bti": (hat := blank_bti(8, 8, "I8"))})
    shell.mount(WIND_WAKER)
    shell.follow("docs/containers.md", "Containers")
    disc = shell.built(WIND_WAKER)
    assert read(disc, f"{MENU}/hat.bti") == hat
    rooms = ISLAND, ISLAND.replace("Room1", "Room2")
    assert len({read(disc, f"{room}/dzb/room.dzb") for room in rooms}) == 1


def test_sharing_adopting_and_playing(shell, wind_waker_disc):
    title = read(wind_waker_disc, "files/opening.bnr").replace(b"penguin", b"pelican")
    theirs = edited(wind_waker_disc, {"files/opening.bnr": title})
    write_files(shell.demo, {"theirs.iso": theirs, "my-mod/files/readme.txt": b"mine"})
    run("xdelta3", "-e", "-s", WIND_WAKER, "theirs.iso", "theirs.xdelta", cwd=shell.demo)
    shell.install("dolphin-emu", '#!/bin/sh\ncat "$2" > played.iso\n')
    assert "opening.bnr" in shell.follow("docs/sharing.md", "Sharing, adopting and playing mods")
    played = (shell.demo / "played.iso").read_bytes()
    assert changes(wind_waker_disc, played) == {"files/opening.bnr": title, "files/readme.txt": b"mine"}


@pytest.mark.heavy
def test_compressed_images(shell, god_hand_disc, wind_waker_disc):
    plains = {"GodHand.chd": god_hand_disc, "WindWaker.rvz": wind_waker_disc}
    shell.write_demo({name: KINDS[name](plain) for name, plain in plains.items()})
    assert "SLUS_215.03" in shell.follow("docs/images.md", "Compressed images")
    (point,) = shell.mounted()
    assert (point / ".raw" / WIND_WAKER).read_bytes() == wind_waker_disc
    assert gdfs("diff", GOD_HAND, "modded.chd", cwd=shell.demo).stdout == ""
