"""The examples of docs/pictures.md and docs/sound.md, run as they stand."""

import json

import numpy as np

from tests.formats.specimens.sounds import tone
from tests.media.pictures.scenes import gradient
from tests.media.sound.waves import decibels_over_noise, heard, wav_of
from tests.mount.manual.support import GOD_HAND, MENU, MUSIC, WIND_WAKER
from tests.mount.shell import examples
from tests.support import PLAYER, edited, files_in, gdfs, pixels_of, png_of, read

PAGE = "docs/pictures.md"
MINE = gradient(16, 16)


def test_replacing_a_logo_with_every_colour(shell):
    shell.write_demo({"mine.png": png_of(MINE)})
    shell.mount(WIND_WAKER)
    shell.follow(PAGE, "Pictures")
    assert np.array_equal(pixels_of(read(shell.built(WIND_WAKER), f"{MENU}/logo.bti.png")), MINE)


def test_adding_pictures(shell):
    shell.write_demo({"mine.png": png_of(MINE)})
    shell.follow(PAGE, "Adding a picture")
    assert list(files_in(shell.demo / "signs")) == [f"{MENU}/sign.bti"]
    sign = read(shell.built(WIND_WAKER, "signs"), f"{MENU}/sign.bti.png")
    hat = read(shell.built(GOD_HAND, "hat"), f"{PLAYER}/000.tm3.d/002_hat.png")
    assert np.array_equal(pixels_of(sign), MINE) and np.array_equal(pixels_of(hat), MINE)
    gdfs("revert", GOD_HAND, f"{PLAYER}/000.tm3", "--mod", "hat", cwd=shell.demo)
    assert files_in(shell.demo / "hat") == {}


def test_raising_the_players_buffer(god_hand_disc):
    (example,) = examples(PAGE, "json").values()
    raised = edited(god_hand_disc, {"SLUS_215.03.json": example.encode()})
    assert json.loads(read(raised, "SLUS_215.03.json")) == json.loads(example)


def test_replacing_a_tune(shell):
    shell.write_demo({"song.wav": wav_of(tone(900))})
    shell.mount(GOD_HAND)
    shell.follow("docs/sound.md", "Sound and sequences")
    _, samples, loop = heard(read(shell.built(GOD_HAND), f"{MUSIC}/theme.adx.wav"))
    assert decibels_over_noise(tone(900), samples) > 40 and loop == (0, 899)
