"""scripts/build-exe runs these on its zip, unpacked, with no Python on the PATH."""

import os
import pickle
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from PyInstaller.archive.readers import pkg_archive_contents

from gdfs.core import workers
from gdfs.demo.games import demo_files
from tests.formats.images import specimens
from tests.support import PROJECT, contents, edited, files_in, pixels_of, png_of, run


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    shutil.unpack_archive(PROJECT / "build/exe/gdfs-windows.zip", top := tmp_path_factory.mktemp("exe"))
    shutil.copy(Path(sys.prefix, "ucrtbase.dll"), top / "gdfs")  # Windows has it, and Wine's has gaps
    return top / "gdfs/gdfs.exe"


@pytest.fixture
def exe(program, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.join(os.environ["SYSTEMROOT"], "system32"))
    monkeypatch.delenv("PYTHONPATH")
    return partial(run, program, cwd=tmp_path, timeout=240)


def test_with_no_argument_it_says_what_to_do(exe):
    assert "Drop a disc image on gdfs.exe" in exe(input="\n").stdout


def test_a_dropped_image_asks_for_winfsp(exe, god_hand):
    assert "https://winfsp.dev" in exe(god_hand, input="\n", check=False).stderr


def test_it_holds_what_a_mount_imports(program):
    assert {"fuse", "gdfs.mount.operations"} <= set(pkg_archive_contents(str(program)))


def test_demo(exe, tmp_path):
    """An image has the time at which it was made, so what is in it is compared."""
    exe("demo", "made")
    made, expected = files_in(tmp_path / "made"), demo_files()
    assert contents(made.pop("GodHand.iso")) == contents(expected.pop("GodHand.iso"))
    assert made == expected


@pytest.mark.parametrize("name", ["GodHand.iso", "WindWaker.iso"])
def test_every_view_and_a_save(exe, small_games_master, tmp_path, name):
    image = small_games_master / name
    files = contents(image.read_bytes(), views=True)
    exe("extract", "--views", image, "out")
    assert files_in(tmp_path / "out") == files
    picture = next(path for path in files if path.endswith(".png"))
    (tmp_path / "new.png").write_bytes(new := png_of(pixels_of(files[picture])[::-1, ::-1].copy()))
    exe("put", image, picture, "new.png", "--mod", "mod")
    exe("build", image, "modded.iso", "--mod", "mod")
    assert (tmp_path / "modded.iso").read_bytes() == edited(image.read_bytes(), {picture: new})
    assert (tmp_path / "modded.iso").read_bytes() != image.read_bytes()


def test_compressed_images(exe, tmp_path):
    (tmp_path / "mod").mkdir()
    for name, (image, plain) in specimens.with_plain_images().items():
        (tmp_path / name).write_bytes(image)
        exe("build", name, "plain.iso", "--mod", "mod")
        assert (tmp_path / "plain.iso").read_bytes() == plain, name


def test_it_can_be_its_own_worker(exe):
    job = pickle.dumps(partial(pow, 2, 5))
    assert pickle.loads(exe(workers.FLAG, input=job, text=False, errors=None).stdout) == 32
