"""The plug-in of docs/plugins.md, installed from that page."""

import zipfile

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.plugins import PAGE, install, install_the_manuals, look_in, re4_dat
from tests.support import eventually, files_in, gdfs, write_files

# With so many entries, it would pass for a DAT of God Hand.
ENTRIES = [(tag, tag.ljust(32, b".")) for tag in (b"BIN", b"TPL", b"FCV", b"SEQ", b"EFF")]
NEW = b"a longer texture" * 3


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install_the_manuals(tmp_path_factory.mktemp("gdfs-re4"), tmp_path_factory.mktemp("site"))


@pytest.fixture
def game(site, tmp_path, monkeypatch):
    look_in(monkeypatch, site)
    return write_files(tmp_path / "game", {"pl00.dat": re4_dat(*ENTRIES)})


def with_entries(changes):
    return re4_dat(*((tag, changes.get(tag, data)) for tag, data in ENTRIES))


def test_it_is_short_and_imports_only_the_public_face():
    lines = PAGE["python"].splitlines()
    assert len(lines) < 50
    assert [line.split()[1] for line in lines if "gdfs" in line] == ["gdfs.plugin"]


def test_the_pages_commands_and_then_a_merge(game, mount, shell, tmp_path):
    (tmp_path / "new.tpl").write_bytes(NEW)
    pip, commands = PAGE["sh"].split("\n", 1)
    assert pip.startswith("pip install")
    said = shell.run(commands, tmp_path)
    assert "plug-in: re4-dat (gdfs-re4 1.0)" in said
    assert "pl00.dat/001.tpl" in said
    assert files_in(tmp_path / "my-mod")["pl00.dat/001.tpl"] == NEW
    assert any("pl00.dat/001.tpl" in name for name in zipfile.ZipFile(tmp_path / "my-mod.zip").namelist())

    theirs = write_files(tmp_path / "theirs", {"pl00.dat": with_entries({b"SEQ": b"short".ljust(16)})})
    gdfs("mount", game, point := mount.new_point(), "--mod", tmp_path / "my-mod.zip", "--mod", theirs)
    merged = with_entries({b"TPL": NEW, b"SEQ": b"short".ljust(16)})
    assert (point / "pl00.dat/.raw/pl00.dat").read_bytes() == merged


def test_it_leaves_god_hands_dats_alone(game, small_games_master, monkeypatch):
    sparse = ps2.dat([None, None, None, ("mot", b"x" * 32), ("seq", b"y" * 32)])
    write_files(game, {"pl00.dat": sparse, "disc.iso": (small_games_master / "GodHand.iso").read_bytes()})
    with_it = gdfs("ls", "-R", game).stdout
    look_in(monkeypatch)
    assert "pl00.dat/003.mot" in with_it
    assert gdfs("ls", "-R", game).stdout == with_it


def test_a_daemon_logs_one_that_fails(mount, log, tmp_path, monkeypatch):
    install(tmp_path / "site", "broken", "import absent")
    look_in(monkeypatch, tmp_path / "site")
    game = write_files(tmp_path / "game", {"a": b"one", "b": b"another"})
    gdfs("mount", game, point := mount.new_point())
    assert files_in(point) == files_in(game)
    eventually(lambda: "mounted" in log())
    assert log().count("the plug-in kind (broken 1.0) failed to load") == 1
