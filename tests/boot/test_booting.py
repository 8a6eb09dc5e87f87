"""Discs that gdfs made, as a GameCube emulator reads them."""

import os
from random import Random

import pytest
from crunch64 import yaz0

from gdfs.demo import gamecube_packers as cube
from gdfs.formats.layout import big_words
from tests.boot import BootFailure, boot, bootable_disc, checksums, dolphin_command, logged_by, main_dol
from tests.formats.shapes import Reshaping
from tests.mount.conftest import binding, log, mount  # noqa: F401
from tests.support import GDFS, contents, edited, gdfs, node_at, write_files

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


def test_run_boots_a_folder_that_dolphin_extracted(image, tmp_path):
    gdfs("extract", "--closed", "*.arc", image, folder := tmp_path / "game")
    mod = write_files(tmp_path / "mod", SAVES)
    gdfs("build", folder, tmp_path / "built", "--mod", mod)
    archive = (tmp_path / "built/files/Room.arc").read_bytes()
    assert contents(archive)["dzr/room.bin"] == MEMBER
    found = logged_by([*GDFS, "run", folder, "--mod", mod, "--", *dolphin_command(tmp_path / "user")])
    assert found == checksums(FILES) | checksums(EDITS | {"Room.arc": archive})


def test_a_compressed_build(image, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/games", prepend=os.pathsep)
    gdfs(
        "build",
        image,
        tmp_path / "out.rvz",
        "--mod",
        write_files(tmp_path / "mod", {"files/last.bin": b"new"}),
    )
    assert boot(tmp_path / "out.rvz") == checksums(FILES | {"last.bin": b"new"})


def test_a_table_that_has_outgrown_its_place(image):
    new = {f"res/new/file {n}.bin": noise(n) for n in range(200)}
    job = Reshaping(image.read_bytes()).add("files/res/new").add("files/empty").delete("files/emptied.bin")
    for path, data in new.items():
        job.add(f"files/{path}", data)
    data = job.move("files/res/deep", "files/res/new/Deeper").done().data
    assert data[0x424:0x428] != image.read_bytes()[0x424:0x428]
    image.write_bytes(data)
    expected = checksums(FILES) | checksums(new)
    expected["res/new/Deeper/表.bin"] = expected.pop("res/deep/表.bin")
    del expected["emptied.bin"]
    assert boot(image) == expected


def test_a_last_file_that_starts_off_a_multiple_of_32(image):
    data = bytearray(bootable_disc({"a": b"1234last"}))
    table_at = int.from_bytes(data[0x424:0x428], "big")
    start = data.index(b"1234last") + 4
    data[table_at + 16 : table_at + 24] = big_words([start, 4])
    new = noise(len(data) - start)  # up to the image's last byte
    image.write_bytes(edited(bytes(data), {"files/a": new}))
    assert boot(image) == checksums({"a": new})


def test_a_full_size_image(image, mount, tmp_path):  # noqa: F811
    os.truncate(image, 1_459_978_240)
    point = mount(image, "--mod", write_files(tmp_path / "mod", SAVES))
    assert (point / ".raw/game.iso").stat().st_size == 1_459_978_240
    check_edited(point / ".raw/game.iso", (point / "files/Room.arc/.raw/Room.arc").read_bytes())
