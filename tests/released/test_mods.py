"""Stored mods open whole, and reading leaves them untouched."""

import io
import json
import re
import wave

import numpy as np
import pytest

import gdfs
from gdfs.cli import main
from tests.released import DISCS, hashes, pinned, unpack_mod, vertices_in
from tests.support import files_in, pixels_of

OF_THE_LAYOUT = "GODHAND.FST", "sys/fst.bin", "sys/boot.bin"
STORED = [(version, disc) for version in (1, 2) for disc in DISCS]


def samples_of(wav):
    with wave.open(io.BytesIO(wav)) as sound:
        return np.frombuffer(sound.readframes(sound.getnframes()), "<i2")


def extent_of(glb):
    positions = np.concatenate(vertices_in(glb))
    return np.concatenate([positions.min(axis=0), positions.max(axis=0)])


LOSSY = {".png": pixels_of, ".wav": samples_of, ".glb": extent_of}


def error_between(name, saved, packed):
    """Return how far a view is from the saved one, as a share of that one's magnitude."""
    one, other = (LOSSY[name[-4:]](data).astype(float) for data in (saved, packed))
    return np.abs(one - other).mean() / np.abs(one).mean()


def source_of(view):
    return re.sub(r"\.d/[^/]+$|\.\w+$", "", view)


def state_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def build(disc, *mods):
    out = disc.with_name("built.iso")
    assert main(["build", str(disc), str(out), *(f"--mod={mod}" for mod in mods)]) == 0
    return out


def status_of(disc, mod, capsys):
    capsys.readouterr()
    assert main(["status", "--json", str(disc), f"--mod={mod}"]) == 0
    return json.loads(capsys.readouterr().out)


def check_entries(built, pins, *folders):
    views = {
        path: data for folder in folders for path, data in files_in(folder).items() if path[-4:] in LOSSY
    }
    free = dict.fromkeys(path for path in (*OF_THE_LAYOUT, *map(source_of, views)) if path in pins)
    assert hashes(built, views=False) | free == pins | free
    assert views and free.keys() >= set(map(source_of, views))
    with gdfs.open(built) as top:
        for path, saved in views.items():
            assert error_between(path, saved, (top / path).read_bytes()) < 0.02, path


@pytest.mark.parametrize(("version", "name"), STORED)
def test_a_folder_opens_whole_and_is_left_untouched(version, name, tmp_path, capsys):
    disc, mod = unpack_mod(name, tmp_path, version)
    pins, before = pinned(f"{version}/{name}"), state_of(mod)
    check_entries(build(disc, mod), pins["entries"], mod)
    assert status_of(disc, mod, capsys).items() >= pins["status"].items()
    assert main(["zip", str(disc), str(tmp_path / "again.zip"), f"--mod={mod}"]) == 0
    assert state_of(mod) == before
    check_entries(build(disc, tmp_path / "again.zip"), pins["entries"], mod)
    assert main(["import", str(disc), str(mod), f"--mod={tmp_path / 'imported'}"]) == 0
    check_entries(build(disc, tmp_path / "imported"), pins["entries"], mod)
    assert state_of(mod) == before


@pytest.mark.parametrize(("version", "name"), STORED)
def test_a_saved_view_is_told_from_the_games_own(version, name, tmp_path):
    """Otherwise the check of the lossy views could not fail."""
    disc, mod = unpack_mod(name, tmp_path, version)
    with gdfs.open(disc) as top:
        for path, saved in files_in(mod).items():
            assert path[-4:] not in LOSSY or error_between(path, saved, (top / path).read_bytes()) > 0.02, (
                path
            )


@pytest.mark.parametrize("name", DISCS)
def test_a_zip_opens_whole(name, tmp_path, capsys):
    disc, mod = unpack_mod(name, tmp_path, 2)
    pins, zipped = pinned(f"2/{name}"), mod.with_suffix(".zip")
    before = zipped.read_bytes()
    check_entries(built := build(disc, zipped), pins["entries"], mod)
    assert list(hashes(built, views=False)) == list(pins["entries"])
    assert status_of(disc, zipped, capsys)["edits"] == pins["status"]["edits"]
    assert zipped.read_bytes() == before


@pytest.mark.parametrize("name", DISCS)
@pytest.mark.parametrize("suffix", ["", ".zip"])
def test_stacked_mods_open_whole(name, suffix, tmp_path):
    disc, mod = unpack_mod(name, tmp_path, 2)
    pins, later = pinned(f"2/{name}"), mod.with_name(f"{disc.stem}-later")
    entries = {path: digest for path, digest in (pins["entries"] | pins["later"]).items() if digest}
    before = state_of(mod), state_of(later)
    check_entries(build(disc, mod.with_suffix(suffix), later), entries, mod, later)
    assert (state_of(mod), state_of(later)) == before


@pytest.mark.parametrize("version", [1, 2])
def test_a_mount_shows_a_mod_and_changes_no_file_of_it(version, mount, tmp_path):
    disc, mod = unpack_mod("GodHand.iso", tmp_path, version)
    built, before = build(disc, mod), state_of(mod)
    top = mount(disc, "--mod", mod)
    assert (top / ".raw" / disc.name).read_bytes() == built.read_bytes()
    status = pinned(f"{version}/{disc.name}")["status"]
    for path in status["edits"]:
        if path.endswith((".png", ".json", ".glb", ".wav")):
            assert (top / path).read_bytes() == (mod / path).read_bytes()
    assert not any((top / path).exists() for path in status["removed"])
    assert all((top / path).read_bytes() == b"never packed\n" for path in status["scratch"])
    mount.unmount(top)
    after = state_of(mod)
    assert [path for path in before if after.get(path) != before[path] and path.suffix != ".lock"] == []
    assert all(path.is_relative_to(mod / ".gdfs/local") for path in after.keys() - before.keys())


@pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")
@pytest.mark.parametrize("version", [1, 2])
def test_a_save_leaves_an_earlier_mod_untouched(version, tmp_path):
    disc, mod = unpack_mod("GodHand.iso", tmp_path, version)
    before = state_of(mod)
    with gdfs.open(disc, mods=[mod, tmp_path / "later"], writable=True) as top:
        (top / "SYSTEM.CNF").write_bytes((top / "SYSTEM.CNF").read_bytes() + b"more")
        assert (top / "SYSTEM.CNF").read_bytes().endswith(b"PAL \r\nmore")
    assert state_of(mod) == before
