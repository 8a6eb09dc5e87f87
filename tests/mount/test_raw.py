"""`.raw`, from which an emulator reads the modded game."""

import errno
import os

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.mount.conftest import on_both_bindings
from tests.support import PLAYER, edited, eventually, files_in, read, write_files

MODEL = f"{PLAYER}/001.md"
TOO_LARGE = payload(1_900_000)  # for the player's buffer
DAT = ps2.dat([("md", payload(64)), ("mot", payload(64))])


def error_of(call, *arguments):
    with pytest.raises(OSError) as error:
        call(*arguments)
    return error.value.errno


def test_a_reader_keeps_only_the_version_that_it_reads(mount, tmp_path, mod):
    top = mount(write_files(tmp_path, {"a.dat": DAT}) / "a.dat", "--mod", mod)
    versions = [b"%04d" % number * 25_600 for number in range(301)]
    (top / "000.md").write_bytes(versions[0])

    def kept():
        return [path.read_bytes() for path in mod.glob(".gdfs/local/old/*")]

    with open(top / ".raw/a.dat", "rb", buffering=0) as raw:
        for data in versions[1:]:
            (top / "000.md").write_bytes(data)
        assert len(os.listdir(mod / ".gdfs/local/old")) <= 3
        eventually(lambda: kept() == versions[:1])
        assert raw.readall() == edited(DAT, {"000.md": versions[0]})
    eventually(lambda: kept() == [])


@on_both_bindings
@pytest.mark.parametrize("has_mod", [False, True])
def test_a_folder_has_its_packed_form(mount, tmp_path, mod, has_mod):
    game = write_files(tmp_path / "game", files := {"pl/a.dat": DAT, "b.dat": DAT, "c.txt": b"c"})
    top = mount(game, *["--mod", mod] * has_mod)
    packed = top / ".raw/game"
    assert ".raw" not in os.listdir(top) and files_in(packed) == files
    assert error_of((packed / "c.txt").write_bytes, b"no") in (errno.EROFS, errno.EACCES)
    assert error_of((packed / "new").write_bytes, b"no") in (errno.EROFS, errno.EACCES)
    if has_mod:
        (top / "pl/a.dat/000.md").write_bytes(new := payload(6400))
        files["pl/a.dat"] = edited(DAT, {"000.md": new})
        assert (packed / "pl/a.dat").stat().st_size == len(files["pl/a.dat"])
        assert files_in(packed) == files
    write_files(game, changed := {"c.txt": b"longer", "pl/d.txt": b"d"})
    eventually(lambda: files_in(packed) == files | changed)


def test_a_broken_disc_does_not_open_until_it_is_mended(mount, god_hand, mod, log):
    top = mount(god_hand, "--mod", mod)
    image, model = top / ".raw/GodHand.iso", (top / MODEL).read_bytes()
    with open(image, "rb") as earlier:
        (top / MODEL).write_bytes(TOO_LARGE)
        assert earlier.read() == god_hand.read_bytes()
    assert error_of(open, image) == errno.EIO
    assert all(words in log() for words in (PLAYER, "1,992,704", "--allow-broken"))
    assert image.stat().st_size > len(TOO_LARGE)
    assert TOO_LARGE in (top / PLAYER / ".raw/pl00.dat").read_bytes()
    (top / MODEL).write_bytes(model)
    assert image.read_bytes() == god_hand.read_bytes()


def test_allow_broken_opens_it(mount, god_hand, mod):
    top = mount(god_hand, "--mod", write_files(mod, {MODEL: TOO_LARGE}), "--allow-broken")
    assert read((top / ".raw/GodHand.iso").read_bytes(), MODEL).startswith(TOO_LARGE)


def test_a_broken_disc_in_a_folder_leaves_the_other_alone(mount, small_games, mod):
    top = mount(small_games, "--mod", write_files(mod, {f"GodHand.iso/{MODEL}": TOO_LARGE}))
    for path in "GodHand.iso/.raw/GodHand.iso", ".raw/small_games/GodHand.iso":
        assert error_of(open, top / path) == errno.EIO
    assert (top / "WindWaker.iso/.raw/WindWaker.iso").read_bytes() == (
        small_games / "WindWaker.iso"
    ).read_bytes()
