"""The examples of docs/pictures.md and docs/sound.md, run as they stand."""

import json
import re
import shlex

import numpy as np
import pytest

from tests.formats.specimens.sounds import tone
from tests.formats.test_executables import ELF
from tests.media.pictures.scenes import gradient
from tests.media.sound.waves import decibels_over_noise, heard, wav_of
from tests.support import GDFS, PLAYER, PROJECT, edited, files_in, gdfs, pixels_of, png_of, read, sh

MENU = "files/res/Msg/menu.arc/timg"
MINE = gradient(16, 16)


def blocks(page, language="sh"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (PROJECT / "docs" / page).read_text("utf-8"))


@pytest.fixture
def follow(demo):
    (demo / "mine.png").write_bytes(png_of(MINE))
    return lambda script: sh(f'gdfs() {{ {shlex.join(GDFS)} "$@"; }}\n{script}', cwd=demo)


def built(game, mod):
    gdfs("build", game, out := game.with_suffix(".built.iso"), "--mod", mod)
    return out.read_bytes()


def test_replacing_a_logo_with_every_colour(follow, mount, wind_waker, mod):
    point = mount(wind_waker, "--mod", mod, at=wind_waker.with_name("mnt"))
    follow(blocks("pictures.md")[0])
    disc = (point / ".raw/WindWaker.iso").read_bytes()
    assert np.array_equal(pixels_of(read(disc, f"{MENU}/logo.bti.png")), MINE)


def test_adding_pictures(follow, demo, wind_waker, god_hand):
    follow(blocks("pictures.md")[1])
    assert list(files_in(demo / "signs")) == [f"{MENU}/sign.bti"]
    assert np.array_equal(pixels_of(read(built(wind_waker, demo / "signs"), f"{MENU}/sign.bti.png")), MINE)
    assert np.array_equal(
        pixels_of(read(built(god_hand, demo / "hat"), f"{PLAYER}/000.tm3.d/006_hat.png")), MINE
    )
    gdfs("revert", god_hand, f"{PLAYER}/000.tm3", "--mod", demo / "hat")
    assert files_in(demo / "hat") == {}


def test_a_png_or_a_wav_that_is_copied_in_and_committed_is_not_packed_itself(mount, wind_waker, mod):
    point = mount(wind_waker, "--mod", mod)
    (point / MENU / "sign.bti.png").write_bytes(png_of(MINE))
    (point / "files/tune.adx.wav").write_bytes(wav_of(tone(500)))
    gdfs("commit", wind_waker, "--mod", mod)
    assert sorted(files_in(mod)) == [f"{MENU}/sign.bti", "files/tune.adx"]
    disc = built(wind_waker, mod)
    assert np.array_equal(pixels_of(read(disc, f"{MENU}/sign.bti.png")), MINE)
    assert decibels_over_noise(tone(500), heard(read(disc, "files/tune.adx.wav"))[1]) > 40
    assert b"\x89PNG" not in disc and b"WAVE" not in disc


def test_raising_the_players_buffer():
    (example,) = blocks("pictures.md", "json")
    assert json.loads(read(edited(ELF, {"file.json": example.encode()}), "file.json")) == json.loads(example)


def test_replacing_a_tune(follow, mount, demo, mod):
    (demo / "song.wav").write_bytes(wav_of(tone(900)))
    mount(demo / "loose", "--mod", mod, at=demo / "mnt")
    follow(blocks("sound.md")[0])
    _, samples, loop = heard(read((demo / "mnt/theme.adx").read_bytes(), "file.wav"))
    assert decibels_over_noise(tone(900), samples) > 40 and loop == (0, 899)
