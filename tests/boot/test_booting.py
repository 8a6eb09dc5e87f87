"""Discs that gdfs made, as a GameCube emulator reads them."""

from random import Random

import pytest
from crunch64 import yaz0

from gdfs.demo import gamecube_packers as cube
from tests.boot import BootFailure, boot, bootable_disc, checksums, main_dol
from tests.mount.conftest import binding, log, mount  # noqa: F401
from tests.support import contents, gdfs, node_at, write_files

pytestmark = pytest.mark.heavy

noise = Random(9).randbytes
MEMBERS = {"dzr": {"room.bin": noise(100)}, "note.bin": b"note"}
FILES = {
    "kept.bin": noise(1_100_001),
    "res": {"same.bin": noise(70), "grown.bin": noise(40), "deep": {"表.bin": noise(5000)}},
    "emptied.bin": noise(33),
    "filled.bin": b"",
    "Room.arc": cube.compressed(cube.rarc(MEMBERS)),
    "last.bin": noise(7),
}
EDITS = {
    "res/same.bin": noise(70),
    "res/grown.bin": noise(70_001),
    "res/deep/表.bin": noise(9),
    "emptied.bin": b"",
    "filled.bin": noise(65),
    "last.bin": noise(3001),
}
MEMBER = noise(9000)
SAVES = {f"files/{path}": data for path, data in EDITS.items()} | {"files/Room.arc/dzr/room.bin": MEMBER}


@pytest.fixture
def image(tmp_path):
    return write_files(tmp_path, {"game.iso": bootable_disc(FILES)}) / "game.iso"


def check_edited(path, archive):
    assert contents(yaz0.decompress(archive)) == {"dzr/room.bin": MEMBER, "note.bin": b"note"}
    assert boot(path) == checksums(FILES) | checksums(EDITS | {"Room.arc": archive})


def test_the_disc_boots_unedited(image):
    assert boot(image) == checksums(FILES)


def test_a_disc_that_the_drive_cannot_read_fails(image):
    whole = image.read_bytes()
    image.write_bytes(whole[: whole.rindex(FILES["last.bin"]) + 28])
    with pytest.raises(BootFailure, match="could not"):
        boot(image)


def test_raw_of_a_live_mount(image, mount, tmp_path):  # noqa: F811
    point = mount(image, "--mod", tmp_path / "mod")
    assert boot(point / ".raw/game.iso") == checksums(FILES)
    for path, data in (SAVES | {"sys/main.dol": main_dol(padding=4096)}).items():
        (point / path).write_bytes(data)
    check_edited(point / ".raw/game.iso", (point / "files/Room.arc/.raw/Room.arc").read_bytes())


def test_the_output_of_build(image, tmp_path):
    mod, out = write_files(tmp_path / "mod", SAVES), tmp_path / "out.iso"
    gdfs("build", image, out, "--mod", mod)
    check_edited(out, node_at(out.read_bytes(), "files/Room.arc").stored.read())
