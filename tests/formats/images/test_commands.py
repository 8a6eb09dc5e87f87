"""The commands and the API, given a compressed image."""

import json

import pytest

import gdfs as api
from tests.formats.images import specimens
from tests.released import hashes, unpack_mod
from tests.support import PLAYER, gdfs, refusal, run, write_files

KINDS = {
    "WindWaker.rvz": lambda plain: specimens.rvz(plain, "zstd"),
    "WindWaker.gcz": specimens.gcz,
    "GodHand.chd": lambda plain: specimens.chd(plain, [b"zlib", b"lzma"]),
    "GodHand.zso": lambda plain: specimens.cso(plain, b"ZISO"),
}


def compressed(name, folder):
    """The image, alone in its folder; its plain form; and a mod that was made on that."""
    plain, mod = unpack_mod(f"{name.partition('.')[0]}.iso", folder)
    return write_files(folder / "games", {name: KINDS[name](plain.read_bytes())}) / name, plain, mod


@pytest.mark.parametrize("name", KINDS)
def test_it_opens_as_the_plain_image(tmp_path, name):
    image, plain, _ = compressed(name, tmp_path)
    assert hashes(image) == hashes(plain)
    assert api.open(image / ".raw" / plain.name).read_bytes() == plain.read_bytes()
    assert gdfs("check", image).stdout == gdfs("check", plain).stdout


@pytest.mark.parametrize("name", KINDS)
def test_a_mod_of_the_iso_builds_and_patches_the_plain_image(tmp_path, name):
    image, plain, mod = compressed(name, tmp_path)
    gdfs("build", plain, tmp_path / "expected.iso", "--mod", mod)
    gdfs("build", image, tmp_path / "built.iso", "--mod", mod)
    gdfs("patch", image, tmp_path / "patch", "--mod", mod)
    run("xdelta3", "-d", "-s", plain, tmp_path / "patch", tmp_path / "patched.iso")
    expected = (tmp_path / "expected.iso").read_bytes()
    assert (tmp_path / "built.iso").read_bytes() == expected == (tmp_path / "patched.iso").read_bytes()
    assert (tmp_path / "patch").stat().st_size < len(expected) / 3


def test_it_opens_on_a_path_and_inside_a_folder(tmp_path):
    image, plain, _ = compressed("GodHand.chd", tmp_path)
    assert gdfs("cat", image / "SYSTEM.CNF").stdout.startswith("BOOT2")
    assert "GodHand.chd/SYSTEM.CNF" in gdfs("ls", "-R", image.parent).stdout.split()
    assert (api.open(image.parent) / image.name / ".raw" / plain.name).read_bytes() == plain.read_bytes()


def test_a_damaged_block_fails_alone(tmp_path):
    image, plain, _ = compressed("GodHand.chd", tmp_path)
    hunk = json.loads(gdfs("info", "--json", plain / PLAYER / "000.tm3").stdout)["offset"] // 8192 + 3
    stored, block = image.read_bytes(), specimens.deflate(plain.read_bytes()[8192 * hunk :][:4096])
    assert stored.count(block) == 1
    image.write_bytes(stored.replace(block, block[::-1]))

    for source in image, image.parent:
        check = gdfs("check", source, check=False)
        assert check.returncode == 1 and f"bytes {8192 * hunk} to {8192 * hunk + 4096} " in check.stdout
    assert "block" in refusal("cat", image / PLAYER / "000.tm3")
    assert "hero" in gdfs("cat", image / PLAYER / "001.md").stdout


def test_a_cut_off_image_is_refused_by_name(tmp_path):
    image, *_ = compressed("WindWaker.rvz", tmp_path)
    image.write_bytes(image.read_bytes()[:-100])
    message = refusal("ls", image)
    assert "WindWaker.rvz" in message and "cut off" in message
