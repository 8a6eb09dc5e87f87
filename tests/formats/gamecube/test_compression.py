"""Yaz0 and Yay0: odd but sound streams, corrupt ones, and padding."""

import os
import subprocess
import sys
from pathlib import Path
from random import Random
from struct import unpack_from

import pytest
from crunch64 import yay0, yaz0

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, Unreadable
from gdfs.formats.gamecube import lz
from gdfs.formats.gamecube.compression import CODECS
from gdfs.formats.gamecube.crunch import MAX_IN_PROCESS
from gdfs.formats.layout import big_words as words

BOTH = pytest.mark.parametrize("library", [yaz0, yay0], ids=["Yaz0", "Yay0"])


def unpacked(stored):
    return CODECS[stored[:4]].unpack(Blob.of(stored)).read()


def packed(content, like):
    return CODECS[like[:4]].pack(Blob.of(content), Blob.of(like)).read()


def repetitive(random, pieces):
    return b"".join(random.randbytes(random.randrange(9)) * random.randrange(60) for _ in range(pieces))


def test_yay0_with_tables_at_odd_offsets():
    stored = b"Yay0" + words([29, 17, 21]) + b"\xe0" + b"\x40\x02\x00\x00" + b"abc\x02"
    assert unpacked(stored) == b"abcabcabc" + b"c" * 20


def test_yay0_that_ends_inside_its_first_word_of_flags():
    assert unpacked(b"Yay0" + words([2, 17, 17]) + b"\xc0ab") == b"ab"


@pytest.mark.heavy
def test_dolphins_font():
    font = unpacked(Path("/usr/share/games/dolphin-emu/sys/GC/font_western.bin").read_bytes())
    sheet_at, sheet_size = unpack_from(">II", font, 0x24)  # at two bits a pixel, it ends the file
    assert len(font) == sheet_at + sheet_size // 2 == 65_808


@BOTH
def test_what_was_padded_stays_padded(library):
    old, new = library.compress(b"old" * 50), library.compress(b"newer" * 50)
    assert len(old) % 32 and len(new) % 32
    assert packed(b"newer" * 50, like=old.ljust(64, b"\0")) == new + bytes(-len(new) % 32)
    assert packed(b"newer" * 50, like=old) == new


@BOTH
def test_a_stream_that_ends_at_a_multiple_of_32_by_chance_was_not_padded(library):
    old = next(old for size in range(99) if len(old := library.compress(bytes(range(size)))) == 64)
    assert packed(b"new" * 50, like=old) == library.compress(b"new" * 50)


@BOTH
def test_packing_gives_crunch64s_bytes(library):
    random = Random(2)
    for pieces in range(70):
        plain = repetitive(random, pieces) + random.randbytes(pieces)
        assert packed(plain, like=library.compress(b"old")) == library.compress(plain)


def test_yay0_of_more_items_than_crunch64_can_pack(capfd):
    plain = Random(1).randbytes(530_000)
    assert yay0.decompress(packed(plain, like=yay0.compress(b"old"))) == plain
    assert capfd.readouterr() == ("", "")


@BOTH
@pytest.mark.parametrize(("limit", "streams"), [(MAX_IN_PROCESS, 300), (0, 5)], ids=["here", "apart"])
def test_a_corrupt_stream_is_unpacked_or_refused_in_silence(library, limit, streams, capfd, monkeypatch):
    monkeypatch.setattr("gdfs.formats.gamecube.crunch.MAX_IN_PROCESS", limit)
    random = Random(7)
    outcomes = set()
    for _ in range(streams):
        stored = bytearray(library.compress(repetitive(random, random.choice([3, 40, 150])) + b"end" * 9))
        at = random.choice([6, 7, 11, 15, 16, 17, *(random.randrange(16, len(stored)) for _ in range(6))])
        stored[at] = random.randrange(256)
        stored = bytes(stored[: len(stored) - random.choice([0, 0, 0, 1, 2])])
        size = int.from_bytes(stored[4:8], "big")
        try:
            expected = lz.decode(CODECS[stored[:4]].skim(stored, 0)[1], size)
        except ValueError:
            expected = None
        outcomes.add(is_sound := expected is not None and len(expected) == size)
        if is_sound:
            assert unpacked(stored) == expected
        else:
            with pytest.raises((Unreadable, Damaged)):
                unpacked(stored)
    assert outcomes == {True, False}
    assert capfd.readouterr() == ("", "")


def test_other_threads_keep_their_standard_error(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(os, "dup2")
        assert unpacked(packed(b"new" * 50, like=yaz0.compress(b"old"))) == b"new" * 50


def test_a_link_to_before_the_start_is_corrupt():
    stored = b"Yaz0" + words([4 + 6 * 273 + 800 * 273, 0, 0]) + b"\x80a\x10\x01" + b"\0\0\xff" * 6
    stored += (b"\0" + b"\0\0\xff" * 8) * 100
    assert unpacked(stored.replace(b"\x10\x01", b"\x10\x00")) == b"a" * (4 + 806 * 273)
    with pytest.raises(Unreadable):
        unpacked(stored)


def test_a_frozen_program_starts_no_process(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.delattr(subprocess, "run")
    plain = bytes(MAX_IN_PROCESS + 1)
    assert unpacked(packed(plain, like=yaz0.compress(b"old"))) == plain


def test_a_long_stream_is_checked_in_python_only_if_it_ends_in_a_zero(monkeypatch):
    stored = yaz0.compress(plain := bytes(MAX_IN_PROCESS) + b"end")
    with pytest.raises(Unreadable):
        unpacked(stored[:-1])
    monkeypatch.delattr(lz, "is_sound")
    assert unpacked(stored) == plain


def test_a_python_that_cannot_be_started_costs_only_time(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert unpacked(yaz0.compress(bytes(MAX_IN_PROCESS + 1))) == bytes(MAX_IN_PROCESS + 1)


def test_a_yay0_that_lacks_a_literal_and_ends_in_links(capfd):
    stored = b"Yay0" + words([7720, 661, 981]) + b"\xff" * 625 + bytes(20) + b"\xf0\0" * 160 + b"a" * 5000
    assert unpacked(stored) == b"a" * 7720
    with pytest.raises(Unreadable):
        unpacked(stored[:-1])
    assert capfd.readouterr() == ("", "")
