"""Commands, scripts, hands and other mounts, on a mod that is mounted."""

import sys

import pytest

import gdfs as api
from tests.mod.mishaps import everything_in
from tests.mount.conftest import on_both_bindings
from tests.mount.test_saving import MODEL, NEW, image
from tests.released import unpack_mod
from tests.support import PLAYER, eventually, files_in, gdfs, read, write_files

MOTION = f"{PLAYER}/003.mot"


@on_both_bindings
def test_a_command_or_a_script_shows_at_once(mount, god_hand, mod, tmp_path):
    top = mount(god_hand, "--mod", mod)
    assert image(top) == god_hand.read_bytes() and files_in(top / PLAYER)
    gdfs("put", top, MODEL, write_files(tmp_path, {"new": NEW}) / "new")
    assert (top / MODEL).read_bytes() == NEW
    with api.open(god_hand, mods=[mod], writable=True) as game:
        for number in range(30):
            data = b"scr\0" + b"%d" % (number % 10) * (100 + number // 2)
            (game / MODEL).write_bytes(data)
            assert ((top / MODEL).stat().st_size, (top / MODEL).read_bytes()) == (len(data), data)
            (top / MOTION).write_bytes(data)
            assert (game / MOTION).read_bytes() == data
    assert read(image(top), MODEL).startswith(data)
    assert files_in(mod) == {MODEL: data, MOTION: data}


def test_a_read_only_mount_follows_a_writer(mount, god_hand, mod):
    writer, follower = mount(god_hand, "--mod", mod), mount(god_hand, "--mod", mod, "-o", "ro")
    for number in range(20):
        data = b"scr\0" + b"%d" % (number % 10) * (100 + number // 2)
        (writer / "temporary").write_bytes(data)
        assert not (follower / "temporary").exists()
        (writer / "temporary").replace(writer / MODEL)
        assert (follower / MODEL).read_bytes() == data
    assert image(follower) == image(writer)
    with pytest.raises(OSError, match="Read-only"):
        (follower / MODEL).write_bytes(NEW)
    gdfs("revert", god_hand, MODEL, "--mod", mod)
    assert image(follower) == image(writer) == god_hand.read_bytes()


def test_a_read_only_mount_leaves_version_1_alone_and_follows_its_migration(mount, tmp_path):
    source, mod = unpack_mod("GodHand.iso", tmp_path)
    before = everything_in(mod)
    follower = mount(source, "--mod", mod, "-o", "ro")
    shown = files_in(follower / PLAYER)
    mount.unmount(follower)
    assert everything_in(mod) == before
    mount(source, "--mod", mod, "-o", "ro", at=follower)
    (mount(source, "--mod", mod) / MODEL).write_bytes(NEW)
    assert files_in(follower / PLAYER) == shown | {"001.md": NEW}


def test_replaced_files_go_once_no_mount_reads_them(mount, god_hand, mod):
    def kept():
        return [path.read_bytes() for path in mod.glob(".gdfs/local/old/*")]

    writer, follower = mount(god_hand, "--mod", mod), mount(god_hand, "--mod", mod, "-o", "ro")
    (writer / MODEL).write_bytes(NEW)
    version = image(writer)
    with open(follower / ".raw/GodHand.iso", "rb", buffering=0) as file:
        for number in range(5):
            (writer / MODEL).write_bytes(b"%d" % number)
        assert NEW in kept()
        assert file.readall() == version
    eventually(lambda: kept() == [])


DEAF = "from gdfs.mod import watch; watch.sends_notices = lambda _: False; import gdfs.__main__"


@pytest.mark.parametrize("options", [[], ["-o", "ro"]], ids=["writable", "ro"])
@pytest.mark.parametrize("has_notices", [True, False])
def test_files_placed_by_hand_show(mount, god_hand, mod, options, has_notices):
    program = [sys.executable, *(["-m", "gdfs"] if has_notices else ["-c", DEAF])]
    top = mount(god_hand, "--mod", write_files(mod, {MODEL: b"first"}), *options, program=program)
    assert (top / MODEL).read_bytes() == b"first"
    write_files(mod, {MODEL: b"other", "MODULES/README.TXT": b"by hand"})
    eventually(lambda: files_in(mod) == {path: (top / path).read_bytes() for path in files_in(mod)}, 6)
    (mod / "_DATA.AFS").rename(mod.with_name("taken out"))
    eventually(lambda: (top / MODEL).read_bytes() == read(god_hand.read_bytes(), MODEL), 6)
