"""Opening a large mod for the second time."""

import os
import shutil
import warnings

import numpy as np
import pytest

import gdfs
from gdfs.core.cache import on_disk
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.godhand.dat import TaggedDat
from gdfs.overlay import findings
from tests import support
from tests.counting import spy
from tests.support import png_of, write_files

DATS = 12
SLOTS = findings.MIN_EDITS // DATS + 2
OLD, NEW, OTHER = b"o" * 64, b"n" * 128, b"x" * 128
FIRST = "0000.bin/000.txt"


def archive(entry, changes=None):
    """With `changes` by (DAT, slot)."""
    dats = [
        [("txt", (changes or {}).get((dat, slot), entry)) for slot in range(SLOTS)] for dat in range(DATS)
    ]
    return ps2.afs([ps2.dat(slots) for slots in dats])


def raw(top):
    return (top / ".raw/a.afs").read_bytes()


@pytest.fixture
def game(tmp_path):
    return write_files(tmp_path / "game", {"a.afs": archive(OLD)}) / "a.afs"


def large_mod(game, mod):
    """It edits every entry, and has been opened once."""
    with gdfs.open(game, mods=[mod], writable=True) as top, top.batch():
        for path in list(top.rglob("*.txt")):
            path.write_bytes(NEW)
    gdfs.open(game, mods=[mod]).close()
    return mod


@pytest.fixture
def mod(game, tmp_path):
    return large_mod(game, tmp_path / "mod")


@pytest.fixture
def work(mod, monkeypatch):
    """How many DATs have been listed, and how many repacked."""
    calls = [spy(monkeypatch, TaggedDat, name) for name in ("entries", "repack")]
    return lambda: tuple(map(len, calls))


def test_no_dat_is_entered_until_it_is_read(game, mod, work):
    with gdfs.open(game, mods=[mod]) as top:
        assert (top / ".raw/a.afs").stat().st_size == len(archive(NEW))
        assert len(list(top.iterdir())) == DATS
        assert work() == (0, 0)
        assert (top / FIRST).read_bytes() == NEW
        assert work() == (1, 1)
        assert raw(top) == archive(NEW)
        assert work() == (DATS, DATS)


@pytest.mark.parametrize("is_read_first", [False, True])
def test_a_save_repacks_its_own_dat_alone(game, mod, work, is_read_first):
    with gdfs.open(game, mods=[mod], writable=True) as top:
        if is_read_first:
            assert (top / FIRST).read_bytes() == NEW
        (top / FIRST).write_bytes(OTHER * 40)
        assert work() == (1, 2)
        assert raw(top) == archive(NEW, {(0, 0): OTHER * 40})


def test_a_changed_edit_costs_its_own_dat(game, mod, work):
    (mod / FIRST).write_bytes(OTHER * 40)
    with gdfs.open(game, mods=[mod]) as top:
        assert work()[1] == 1
        assert raw(top) == archive(NEW, {(0, 0): OTHER * 40})


def test_bytes_are_never_recalled(game, mod, monkeypatch):
    """Even where a file's times tell nothing."""
    monkeypatch.setattr("gdfs.core.hostfile.HostFile.fingerprint", "always the same")
    gdfs.open(game, mods=[mod]).close()
    (mod / FIRST).write_bytes(OTHER)
    with gdfs.open(game, mods=[mod]) as top:
        assert raw(top) == archive(NEW, {(0, 0): OTHER})


def test_an_edit_that_changes_before_it_is_packed_fails_its_own_dat_alone(game, mod):
    with gdfs.open(game, mods=[mod]) as top:
        (mod / FIRST).write_bytes(OTHER * 40)
        with pytest.raises(OSError, match="changed while it was in use"):
            raw(top)
        assert (top / "0001.bin/000.txt").read_bytes() == NEW
    with gdfs.open(game, mods=[mod]) as top:
        assert raw(top) == archive(NEW, {(0, 0): OTHER * 40})


def test_a_size_that_is_recalled_wrongly_is_an_error_once(game, mod, monkeypatch):
    monkeypatch.setattr("gdfs.core.blob.Blob.fingerprint", property(lambda blob: (blob.offset, "same")))
    gdfs.open(game, mods=[mod]).close()
    (mod / FIRST).write_bytes(OTHER * 40)
    with gdfs.open(game, mods=[mod]) as top, pytest.raises(OSError, match="changed while it was in use"):
        raw(top)
    with gdfs.open(game, mods=[mod]) as top:
        assert raw(top) == archive(NEW, {(0, 0): OTHER * 40})


def test_another_release_is_still_refused(game, mod):
    mtime = game.stat().st_mtime_ns + 10**9
    game.write_bytes(archive(OLD, {(3, 1): b"p" * 64}))
    os.utime(game, ns=(mtime, mtime))
    for _ in range(2):
        with pytest.raises(gdfs.GdfsError, match=r"another release .* 0003\.bin/001\.txt; add"):
            gdfs.open(game, mods=[mod])


def test_a_stray_file_is_reported_each_time(game, mod):
    write_files(mod, {"0002.bin/stray.txt": NEW})
    assert [support.status(game, mod)["unmatched"] for _ in range(2)] == [["0002.bin/stray.txt"]] * 2


def test_without_the_cache_it_costs_only_time(game, mod, work):
    on_disk.close()
    shutil.rmtree(on_disk.folder())
    with gdfs.open(game, mods=[mod]) as top:
        assert work()[1] == DATS
        assert raw(top) == archive(NEW)


def test_names_that_come_from_a_sibling_are_not_recalled(tmp_path):
    def table(folder):
        return ps2.fst({f"{folder}/{dat}.dat": len(ps2.dat([("txt", OLD)] * SLOTS)) for dat in range(DATS)})

    game = write_files(tmp_path / "game", {"_DATA.AFS": archive(OLD), "GODHAND.FST": table("pl")})
    paths = [f"_DATA.AFS/pl/{dat}.dat/{slot:03}.txt" for dat in range(DATS) for slot in range(SLOTS)]
    mod = write_files(tmp_path / "mod", dict.fromkeys(paths, OLD.upper()))
    assert support.status(game, mod) == {"edits": sorted(paths)}
    (game / "GODHAND.FST").write_bytes(table("em"))
    assert support.status(game, mod)["unmatched"] == sorted(paths)


def test_warnings_are_recalled_and_a_flood_of_one_kind_is_thinned(tmp_path, monkeypatch):
    monkeypatch.setattr(findings, "MIN_EDITS", 5)
    picture = ps2.dat([("tm2", ps2.blank_tim(8, 8, 4, is_swizzled=False, magic=b"TIM2"))])
    game = write_files(tmp_path / "game", {f"{n:02}.dat": picture for n in range(13)})
    write_files(game, {"pl00.dat": ps2.dat([("txt", OLD)])})
    noise = png_of(np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8))
    mod = write_files(tmp_path / "mod", {f"{n:02}.dat/000.tm2.png": noise for n in range(13)})
    write_files(mod, {"pl00.dat/000.txt": bytes(2_000_000)})

    def said():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            gdfs.open(game, mods=[mod]).close()
        return [str(warning.message) for warning in caught]

    first, repacks = said(), spy(monkeypatch, TaggedDat, "repack")
    assert (said(), repacks) == (first, [])
    assert sum("colours were lost" in line for line in first) == 10
    assert "and 3 more like 00.dat/000.tm2.png; gdfs status lists them" in first
    assert any("hangs the game" in line for line in first)
    assert len(support.status(game, mod)["warnings"]) == 14
