"""A mod whose edit needs a plug-in, on a machine that lacks it."""

import pytest

from tests.plugins import SHOUT, install, install_the_manuals, look_in, re4_dat
from tests.support import files_in, gdfs, refusal, status, write_files

# The first is no container without the plug-in, and the second passes for another.
FILES = {f"{count}.dat": re4_dat(*[(b"BIN", b"." * 16)] * count) for count in (2, 5)} | {"loud": b"SHT\0HI"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = install_the_manuals(tmp_path_factory.mktemp("gdfs-re4"), tmp_path_factory.mktemp("site"))
    install(site, "shout", SHOUT)
    return site


@pytest.fixture
def game(site, tmp_path, monkeypatch):
    monkeypatch.setenv("MARKS", str(tmp_path / "marks"))
    look_in(monkeypatch, site)
    return write_files(tmp_path / "game", FILES)


@pytest.mark.parametrize(
    ("source", "path", "package"),
    [("", "5.dat/003.bin", "gdfs-re4"), ("2.dat", "001.bin", "gdfs-re4"), ("", "loud.txt", "shout")],
    ids=["an entry", "an entry of the source itself", "a view"],
)
def test_it_is_refused_by_the_plug_ins_name(game, tmp_path, monkeypatch, source, path, package):
    gdfs("put", game / source, path, "-", "--mod", mod := tmp_path / "mod", input="new")
    look_in(monkeypatch)
    line = refusal("build", game / source, tmp_path / "out", "--mod", mod)
    assert f"its edit of {path} needs the plug-in {package}, which is not installed" in line
    assert f"needs the plug-in {package}" in str(status(game / source, mod)["errors"])


def test_a_zip_names_it_too_and_forcing_builds_nothing(game, tmp_path, monkeypatch):
    gdfs("put", game, "2.dat/001.bin", "-", "--mod", tmp_path / "mod", input="new")
    gdfs("zip", game, zipped := tmp_path / "mod.zip", "--mod", tmp_path / "mod")
    look_in(monkeypatch)
    assert "needs the plug-in gdfs-re4" in refusal("build", game, tmp_path / "out", "--mod", zipped)
    refusal("build", game, tmp_path / "out", "--mod", zipped, "--force")
    assert not (tmp_path / "out").exists()


def test_a_whole_file_needs_none(game, tmp_path, monkeypatch):
    gdfs("put", game, "loud", "-", "--mod", tmp_path / "mod", input="SHT\0NEW")
    look_in(monkeypatch)
    gdfs("build", game, tmp_path / "out", "--mod", tmp_path / "mod")
    assert files_in(tmp_path / "out") == FILES | {"loud": b"SHT\0NEW"}
