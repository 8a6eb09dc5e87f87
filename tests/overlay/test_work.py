"""What a save costs."""

import pytest

import gdfs
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.godhand.dat import TaggedDat
from gdfs.formats.ps2.afs import Afs
from tests.counting import spy
from tests.support import write_files

DATS = 20


@pytest.fixture
def top(tmp_path):
    """Two archives of DATs, with an edit in every DAT."""
    archive = ps2.afs([ps2.dat([("txt", b"old" * 32), ("txt", b"old" * 32)])] * DATS)
    game = write_files(tmp_path / "game", {"a.afs": archive, "b.afs": archive})
    with gdfs.open(game) as plain:
        paths = [str(path.relative_to(plain)) for path in plain.rglob("000.txt")]
    assert len(paths) == 2 * DATS
    mod = write_files(tmp_path / "mod", dict.fromkeys(paths, b"new" * 32))
    with gdfs.open(game, mods=[mod], writable=True) as top:
        assert (top / paths[0]).read_bytes() == b"new" * 32
        for name in "a.afs", "b.afs":
            assert (top / name / ".raw" / name).read_bytes().count(b"new" * 32) == DATS
        yield top


@pytest.fixture
def repacked(top, monkeypatch):
    """How many DATs and how many archives, once the images have been read."""
    calls = [spy(monkeypatch, kind, "repack") for kind in (TaggedDat, Afs)]

    def counts():
        for name in "a.afs", "b.afs":
            (top / name / ".raw" / name).read_bytes()
        return tuple(map(len, calls))

    return counts


@pytest.mark.parametrize("name", ["000.txt", "001.txt"], ids=["edited before", "not yet edited"])
def test_one_save_repacks_only_the_containers_on_its_path(top, repacked, name):
    next(top.rglob(name)).write_bytes(b"longer" * 64)
    assert repacked() == (1, 1)


def test_a_batch_repacks_each_container_once(top, repacked):
    paths = list((top / "a.afs").rglob("*.txt"))
    with top.batch():
        for path in paths:
            path.write_bytes(b"longer" * 64)
    assert repacked() == (DATS, 1)


def test_reading_repacks_nothing(top, repacked):
    assert len([path.read_bytes() for path in top.rglob("*.txt")]) == 4 * DATS
    assert repacked() == (0, 0)
