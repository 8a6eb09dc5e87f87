"""Mounts of compressed images."""

import pytest

from tests.boot import boot, bootable_disc, checksums
from tests.formats.images.test_commands import KINDS, compressed
from tests.formats.images.test_tools import DOLPHIN_TOOL, mixture
from tests.support import gdfs, run, write_files


@pytest.mark.parametrize("name", KINDS)
def test_raw_is_the_modded_plain_image(mount, tmp_path, name):
    image, plain, mod = compressed(name, tmp_path)
    gdfs("build", plain, tmp_path / "expected.iso", "--mod", mod)
    top = mount.new_point()
    gdfs("mount", image, top, "--mod", mod)  # in the background, so that the reader goes through a fork
    assert (top / ".raw" / plain.name).read_bytes() == (tmp_path / "expected.iso").read_bytes()
    gdfs("unmount", top)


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
