"""`gdfs.open`, GamePath, Stat and GdfsError."""

import pytest

import gdfs
from tests.support import PLAYER


def test_the_public_names():
    assert {"GamePath", "GdfsError", "Stat", "__version__", "open"} <= set(gdfs.__all__)


def test_paths(disc):
    top = gdfs.open(disc)
    model = top / PLAYER / "001.md"
    assert isinstance(model, gdfs.GamePath)
    assert (model.name, model.stem, model.suffix) == ("001.md", "001", ".md")
    assert str(model) == str(disc / PLAYER / "001.md")
    assert model == gdfs.open(str(model)) == model.parent / "005.dat/../001.md"
    assert len({model, top / PLAYER / "001.md"}) == 1 and model.parent < model
    assert top.parent == top
    assert (model.exists(), model.is_file(), model.is_dir()) == (True, True, False)
    assert model.parent.is_dir() and not (model / "nothing").exists()


def test_listing(disc):
    top = gdfs.open(disc)
    assert [path.name for path in top.iterdir()] == ["GODHAND.FST", "MODULES", "SYSTEM.CNF", "_DATA.AFS"]
    assert [path.name for path in top.glob("_DATA.AFS/e*/*.dat")] == ["em00.dat", "ev00.dat"]
    assert len(list(top.rglob("*.md"))) == 5
    assert next(top.rglob("*.png")).read_bytes().startswith(b"\x89PNG")
    assert list(gdfs.open(disc, views=False).rglob("*.png")) == []
    assert (gdfs.open(disc, closed=["*.afs"]) / "_DATA.AFS").is_file()


def test_reading(disc):
    config = gdfs.open(disc / "SYSTEM.CNF")
    assert config.read_text("ascii", "strict").endswith("VMODE = NTSC\r\n")
    with config.open() as file:
        file.seek(-6, 2)
        assert file.read() == b"NTSC\r\n"
    stat = config.stat()
    assert isinstance(stat, gdfs.Stat)
    assert stat[:2] == (57, stat.st_mtime_ns) == (stat.st_size, round(stat.st_mtime) * 10**9)
    assert config.parent.stat().st_size == 0


def test_errors(disc):
    top = gdfs.open(disc)
    with pytest.raises(FileNotFoundError):
        (top / "nothing").read_bytes()
    with pytest.raises(FileNotFoundError):
        gdfs.open(disc / "nothing")
    with pytest.raises(IsADirectoryError):
        top.read_bytes()
    with pytest.raises(NotADirectoryError):
        list((top / "SYSTEM.CNF").iterdir())
    with pytest.raises(ValueError):
        (top / "SYSTEM.CNF").open("wb")


def test_an_image_that_must_be_converted(tmp_path):
    (tmp_path / "wii.iso").write_bytes(bytes(0x18) + bytes.fromhex("5D1C9EA3") + bytes(4096))
    with pytest.raises(gdfs.GdfsError, match="Wii"):
        gdfs.open(tmp_path / "wii.iso")
