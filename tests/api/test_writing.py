"""Writing through the Python API, one at a time and in batches."""

import io
import os
from pathlib import PurePosixPath

import numpy as np
import pytest

import gdfs
from gdfs.edit.snapshot import SnapshotMaker
from gdfs.formats.godhand.dat import TaggedDat
from gdfs.formats.ps2.afs import Afs
from tests.api.support import image, inverted, report, writing
from tests.formats.specimens.textures import several
from tests.support import PLAYER, files_in, pixels_of, png_of, read, write_files

MOTION = f"{PLAYER}/003.mot"


@pytest.fixture
def disc(god_hand, mod):
    with writing(god_hand, mod) as disc:
        yield disc


def test_a_write_is_a_plain_file_of_the_last_mod(god_hand, disc, mod, tmp_path):
    assert (disc / "SYSTEM.CNF").write_text("é") == 1
    assert files_in(mod) == {"SYSTEM.CNF": "é".encode()}
    disc.build(tmp_path / "out.iso")
    assert read((tmp_path / "out.iso").read_bytes(), "SYSTEM.CNF") == "é".encode()
    assert gdfs.open(god_hand / "SYSTEM.CNF", mods=[mod]).read_text() == "é"


@pytest.mark.parametrize("has_mod", [False, True])
def test_nothing_is_written_unless_it_is_writable(god_hand, mod, has_mod):
    mod.mkdir()
    file = gdfs.open(god_hand, mods=[mod] * has_mod) / "SYSTEM.CNF"
    for action in (
        *(file.unlink, file.rmdir, file.mkdir, file.batch().__enter__),
        *(lambda: file.write_bytes(b""), lambda: file.open("w"), lambda: file.rename("A")),
    ):
        with pytest.raises(io.UnsupportedOperation):
            action()
    assert os.listdir(mod) == []


def test_it_raises_what_pathlib_would(disc, wind_waker, mod):
    for action, error in [
        (lambda: (disc / "NO/FILE").write_bytes(b""), FileNotFoundError),
        (lambda: (disc / "SYSTEM.CNF/FILE").write_bytes(b""), NotADirectoryError),
        (lambda: (disc / "MODULES").write_bytes(b""), IsADirectoryError),
        (lambda: (disc / "SYSTEM.CNF").open("x"), FileExistsError),
        (lambda: (disc / "SYSTEM.CNF").rename("GODHAND.FST"), FileExistsError),
        (lambda: (disc / "SYSTEM.CNF").rename(gdfs.open(wind_waker) / "A"), OSError),
        ((disc / "NO").unlink, FileNotFoundError),
        ((disc / "MODULES").unlink, IsADirectoryError),
        ((disc / "MODULES").rmdir, OSError),
        ((disc / "SYSTEM.CNF").rmdir, NotADirectoryError),
        ((disc / "MODULES").mkdir, FileExistsError),
        ((disc / "NO/FOLDER").mkdir, FileNotFoundError),
    ]:
        with pytest.raises(error):
            action()
    (disc / "NO").unlink(missing_ok=True)
    (disc / "MODULES").mkdir(exist_ok=True)
    assert files_in(mod) == {}


def test_files_that_are_opened_for_writing(disc):
    file = disc / "NOTES.TXT"
    with file.open("w") as text:
        text.write("one")
    with file.open("ab") as binary:
        binary.write(b" two")
    with file.open("r+b") as binary:
        binary.write(b"ONE")
    with pytest.raises(KeyError), file.open("w") as text:
        text.write("half")
        raise KeyError
    assert file.read_text() == "ONE two"
    assert file.relative_to(disc) == PurePosixPath("NOTES.TXT")


def test_a_reader_keeps_the_bytes_that_it_opened(disc):
    (disc / "SYSTEM.CNF").write_bytes(b"first")
    with (disc / "SYSTEM.CNF").open() as reader:
        for content in b"second", b"third":
            (disc / "SYSTEM.CNF").write_bytes(content)
        assert reader.read() == b"first"


@pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")
def test_a_file_that_only_shares_an_entrys_stem_stays_in_the_mod(god_hand, mod):
    write_files(mod, own := {"SYSTEM.notes": b"mine", "README.md": b"mine"})
    with pytest.warns(gdfs.GdfsWarning, match="match no entry"):
        disc = writing(god_hand, mod)
    for content in b"one", b"two":
        (disc / "SYSTEM.CNF").write_bytes(content)
    assert files_in(mod) == own | {"SYSTEM.CNF": b"two"}


def test_close_ends_every_path(disc):
    file = disc / "SYSTEM.CNF"
    disc.close()
    for action in file.read_bytes, file.unlink:
        with pytest.raises(ValueError, match="closed"):
            action()


def test_a_warning_points_at_the_callers_line(disc):
    picture = disc / PLAYER / "000.tm3.d/000_bricks.png"
    noise = np.random.default_rng(0).integers(256, size=pixels_of(picture.read_bytes()).shape, dtype=np.uint8)
    with pytest.warns(gdfs.GdfsWarning, match="colours") as caught:
        picture.write_bytes(png_of(noise))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("failure", [KeyError, gdfs.GdfsError])
def test_a_batch_is_all_or_nothing(god_hand, disc, mod, failure):
    with pytest.raises(failure), disc.batch():
        (disc / MOTION).write_bytes(b"new")
        (disc / "SYSTEM.CNF").unlink()
        if failure is KeyError:
            raise KeyError
        (disc / PLAYER / "000.tm3.d/000_bricks.png").write_bytes(b"no picture")
    assert (disc / "SYSTEM.CNF").exists()
    assert (files_in(mod), image(god_hand, mod)) == ({}, god_hand.read_bytes())
    assert list(mod.glob(".gdfs/local/work/*")) == []


def test_reads_in_a_batch_see_its_writes(god_hand, disc, mod):
    with disc.batch():
        (disc / "MODULES/NEW.TM2").write_bytes((disc / "_DATA.AFS/id/title.idd/000.tm2").read_bytes())
        assert (disc / "MODULES/NEW.TM2.png").is_file()
        (disc / "MODULES/README.TXT").unlink()
        assert [path.name for path in (disc / "MODULES").iterdir()] == ["NEW.TM2", "NEW.TM2.png"]
        (disc / MOTION).write_bytes(b"changed" * 1000)
        assert b"changed" in (disc / PLAYER / ".raw/pl00.dat").read_bytes()
        (disc / MOTION).write_bytes(b"changed" * 2000)
        table = (disc / "GODHAND.FST").read_bytes()
        assert report(god_hand, mod) == {}
    assert table == (disc / "GODHAND.FST").read_bytes()


def test_a_model_shows_its_banks_edits(small_games, mod):
    enemy = writing(small_games / "loose/em01.dat", mod)
    model, picture = enemy / "001.md.d/model.glb", enemy / "000.tm3.d/000_head.png"
    before = model.read_bytes()
    with enemy.batch():
        picture.write_bytes(inverted(picture.read_bytes()))
        during = model.read_bytes()
    assert before != during == model.read_bytes()
    model.write_bytes(during)
    assert list(files_in(mod)) == ["000.tm3.d/000_head.png"]


def counted(monkeypatch, kind):
    calls, repack = [], kind.repack
    monkeypatch.setattr(kind, "repack", lambda self, *rest: calls.append(self) or repack(self, *rest))
    return calls


def test_a_batch_packs_each_container_once_and_only_when_it_must(god_hand, disc, mod, monkeypatch):
    archives, dats = counted(monkeypatch, Afs), counted(monkeypatch, TaggedDat)
    with disc.batch():
        for picture in disc.rglob("*.png"):
            picture.write_bytes(inverted(picture.read_bytes()))
    assert len(dats) == len({dat.data.identity for dat in dats}) > 5
    assert not archives
    for _ in range(2):
        (disc / ".raw/GodHand.iso").stat()
    assert len(archives) == 1
    assert len(files_in(mod)) == 13


def test_the_textures_of_one_model_combine(small_games, mod, monkeypatch):
    model, trials, trial = small_games / "loose/lighthouse.bdl", [], SnapshotMaker.with_last
    monkeypatch.setattr(SnapshotMaker, "with_last", lambda *given: trials.append(0) or trial(*given))
    loose = writing(model, mod).parent
    with loose.batch():
        wanted = {path.name: inverted(path.read_bytes()) for path in loose.rglob("*.png")}
        for path in loose.rglob("*.png"):
            path.write_bytes(inverted(path.read_bytes()))
    assert (len(wanted), len(trials)) == (2, 1)
    for name, png in wanted.items():
        packed = pixels_of(read(image(model, mod), f"file.d/{name}")).astype(int)
        assert abs(packed - pixels_of(png)).mean() < 4


@pytest.mark.parametrize("is_two_mods", [False, True])
def test_the_pictures_of_one_file_combine(god_hand, tmp_path, is_two_mods):
    title = read(god_hand.read_bytes(), "_DATA.AFS/id/title.idd/000.tm2")
    source, mods = write_files(tmp_path / "game", {"m.tm2": several(title, title, title)}), []
    for view in "m.tm2.png", "m.tm2.d/002.png":
        mods.append(tmp_path / f"mod{len(mods) * is_two_mods}")
        picture = writing(source, mods[-1]) / view
        picture.write_bytes(inverted(own := picture.read_bytes()))
    stored = (gdfs.open(source, mods=list(dict.fromkeys(mods))) / "m.tm2").read_bytes()
    shown = [pixels_of(read(stored, f"file.d/00{number}.png")).tolist() for number in range(3)]
    assert shown == [pixels_of(png).tolist() for png in (inverted(own), own, inverted(own))]
