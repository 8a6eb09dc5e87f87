"""Mounts of compressed images."""

import pytest

from tests.boot import boot, bootable_disc, checksums
from tests.formats.images.test_commands import KINDS, compressed
from tests.formats.images.test_tools import DOLPHIN_TOOL, mixture
from tests.support import edited, files_in, gdfs, run, write_files


@pytest.mark.parametrize("name", KINDS)
def test_raw_is_the_modded_plain_image(mount, tmp_path, name):
    image, plain, mod = compressed(name, tmp_path)
    gdfs("build", plain, tmp_path / "expected.iso", "--mod", mod)
    top = mount.new_point()
    gdfs("mount", image, top, "--mod", mod)  # in the background, so that the reader goes through a fork
    assert (top / ".raw" / plain.name).read_bytes() == (tmp_path / "expected.iso").read_bytes()
    gdfs("unmount", top)


@pytest.mark.parametrize("has_mod", [False, True])
def test_the_images_in_a_folder_open(mount, small_games_master, tmp_path, mod, has_mod):
    plains = {
        name: small_games_master / f"{name.partition('.')[0]}.iso"
        for name in ("WindWaker.rvz", "GodHand.chd")
    }
    roms = write_files(tmp_path / "roms", {name: KINDS[name](plains[name].read_bytes()) for name in plains})
    top = mount(roms, *["--mod", mod] * has_mod)
    assert sorted(path.name for path in top.iterdir() if path.is_dir()) == sorted(plains)
    for name, plain in plains.items():
        assert (top / name / ".raw" / plain.name).read_bytes() == plain.read_bytes()
    assert files_in(top / ".raw/roms") == files_in(roms)
    if has_mod:
        (top / "GodHand.chd/SYSTEM.CNF").write_bytes(b"BOOT2 = another\n")
        assert files_in(top / ".raw/roms") == {
            "WindWaker.rvz": (roms / "WindWaker.rvz").read_bytes(),
            "GodHand.iso": edited(plains["GodHand.chd"].read_bytes(), {"SYSTEM.CNF": b"BOOT2 = another\n"}),
        }


@pytest.mark.heavy
def test_dolphin_boots_the_modded_raw_of_an_rvz(mount, tmp_path, mod):
    files = {"edited.txt": b"short", "large.bin": mixture() * 5}
    write_files(tmp_path, {"plain.iso": bootable_disc(files)})
    options = "-f", "rvz", "-b", "131072", "-c", "zstd", "-l", "5"
    run(DOLPHIN_TOOL, "convert", "-i", "plain.iso", "-o", "game.rvz", *options, cwd=tmp_path)
    top = mount(tmp_path / "game.rvz", "--mod", mod)
    files["edited.txt"] = b"a good deal longer\n" * 999
    (top / "files/edited.txt").write_bytes(files["edited.txt"])
    assert boot(top / ".raw/game.iso") == checksums(files)
