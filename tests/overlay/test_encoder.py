"""Encoded views and recompressed archives: kept on disk, and made on every core."""

import os
import shutil
from itertools import count

import numpy as np
import pytest

import gdfs
from gdfs.core import computed, workers
from gdfs.core.cache import DiskCache
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.base import Format
from gdfs.formats.gamecube.compression import Codec
from gdfs.media.pictures import painted
from gdfs.overlay import encode_cache as encoder
from tests import support
from tests.counting import spy
from tests.support import files_in, pixels_of, png_of, read, write_files

PICTURES = encoder.MIN_FOR_WORKERS + 2
ARCHIVES = 2


def noise(seed, side):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 4), np.uint8)


class Pack:
    """Pictures in compressed archives."""

    def __init__(self, top, monkeypatch):
        sides = [128] + [16] * (PICTURES // ARCHIVES - 1)
        blanks = {f"{n}.bti": cube.blank_bti(side, side, "RGBA32") for n, side in enumerate(sides)}
        archive = cube.compressed(cube.rarc(blanks))
        self.game = write_files(top / "game", {f"{n}.arc": archive for n in range(ARCHIVES)})
        self.pixels = {
            f"{a}.arc/{n}.bti.png": noise([a, n], side)
            for a in range(ARCHIVES)
            for n, side in enumerate(sides)
        }
        self.mod = write_files(top / "mod", {path: png_of(pixels) for path, pixels in self.pixels.items()})
        self._outs = (top / f"out{n}" for n in count())
        self._steps = spy(monkeypatch, painted, "read_png"), spy(monkeypatch, Codec, "pack")

    def build(self):
        """As a new process would. Gives the files, and how many were encoded and compressed in this one."""
        forget()
        for calls in self._steps:
            calls.clear()
        with gdfs.open(self.game, mods=[self.mod]) as top:
            top.build(out := next(self._outs))
        return files_in(out), tuple(map(len, self._steps))


def forget():
    computed._cache.clear()


@pytest.fixture
def pack(tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "MIN_FOR_WORKERS", 1000)
    yield Pack(tmp_path, monkeypatch)
    forget()


@pytest.fixture
def first(pack):
    built, steps = pack.build()
    assert steps == (PICTURES, ARCHIVES)
    for path, pixels in pack.pixels.items():
        archive, view = path.split("/")
        assert np.array_equal(pixels_of(read(built[archive], view)), pixels)
    forget()
    return built


def test_a_second_opening_encodes_nothing(pack, first):
    assert pack.build() == (first, (0, 0))


def test_only_what_changed_is_encoded_again(pack, first):
    (pack.mod / "1.arc/1.bti.png").write_bytes(png_of(noise(7, 16)))
    built, steps = pack.build()
    assert (built["0.arc"] == first["0.arc"], built["1.arc"] == first["1.arc"], steps) == (
        True,
        False,
        (1, 1),
    )


def test_another_version_of_a_format_starts_afresh(pack, first, monkeypatch):
    monkeypatch.setattr(Format, "version", 2)
    assert pack.build() == (first, (PICTURES, 0))


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


HARM = {
    "delete": lambda path: path.unlink(),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwrite": lambda path: path.write_bytes(b"junk" * 5000),
    "flip a byte": flip_a_byte,
}


@pytest.mark.parametrize("harm", HARM)
def test_a_damaged_cache_gives_the_same_bytes_and_heals(pack, first, harm):
    paths = list(DiskCache().folder.iterdir())
    assert paths
    for path in paths:
        HARM[harm](path)
    assert pack.build()[0] == first
    assert pack.build() == (first, (0, 0))


def test_deleting_the_cache_under_an_open_game_gives_the_same_bytes(pack, first, tmp_path):
    with gdfs.open(pack.game, mods=[pack.mod]) as top:
        forget()
        shutil.rmtree(DiskCache().folder)
        top.build(tmp_path / "late")
    assert files_in(tmp_path / "late") == first


def test_a_cache_that_cannot_be_written_gives_the_same_bytes(pack, first):
    shutil.rmtree(DiskCache().folder)
    DiskCache().folder.write_bytes(b"a file in the folder's place, which stops even root")
    assert pack.build() == (first, (PICTURES, ARCHIVES))


def test_the_workers_encode_as_this_process_does(pack, first, monkeypatch):
    shutil.rmtree(DiskCache().folder)
    monkeypatch.setattr(encoder, "MIN_FOR_WORKERS", ARCHIVES)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    assert pack.build() == (first, (0, 0))


def test_a_progress_bar_shows_on_a_terminal_while_there_is_work(pack):
    def shown():
        ours, theirs = os.openpty()
        support.run("stty", "rows", "24", "cols", "80", stdin=theirs)
        support.gdfs("status", pack.game, "--mod", pack.mod, capture_output=False, stderr=theirs)
        os.write(theirs, b"end")
        text = os.read(ours, 1 << 16)
        os.close(ours)
        os.close(theirs)
        return text

    assert b"%d/%d" % (PICTURES, PICTURES) in shown()
    assert shown() == b"end"
