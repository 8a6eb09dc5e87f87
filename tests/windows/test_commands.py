"""What only Windows asks of the commands and the API."""

import subprocess
from pathlib import PureWindowsPath

import pytest

import gdfs as api
from gdfs.core import win32
from tests.support import GDFS, PLAYER, edited, files_in, gdfs, read, refusal, status, write_files

MODEL = f"{PLAYER}/001.md"
TYPED = str(PureWindowsPath(MODEL.swapcase()))
NEW = b"scr\0 a new model" * 16


@pytest.fixture
def mod(tmp_path):
    return write_files(tmp_path / "改造 mod", {MODEL: NEW})


def cat(*arguments):
    return gdfs("cat", *arguments, text=False, errors=None).stdout


def test_commands_take_backslashes_and_any_letter_case(god_hand, mod, tmp_path):
    assert cat(rf"\\?\{god_hand}\{TYPED}") == read(god_hand.read_bytes(), MODEL)
    assert cat(god_hand / TYPED, "--mod", mod) == NEW
    (tmp_path / "new").write_bytes(NEW * 2)
    gdfs("put", god_hand, TYPED, tmp_path / "new", "--mod", mod)
    assert files_in(mod) == {MODEL: NEW * 2}
    gdfs("revert", god_hand, TYPED, "--mod", mod)
    assert files_in(mod) == {}


def test_so_does_the_api(god_hand, mod):
    with api.open(god_hand, mods=[mod], writable=True) as disc:
        assert (disc / TYPED).read_bytes() == NEW
        (disc / TYPED).write_bytes(NEW * 2)
        assert [path.name for path in disc.glob(TYPED.replace("001", "??1"))] == ["001.md"]
    assert files_in(mod) == {MODEL: NEW * 2}
    with api.open(god_hand, closed=[str(PureWindowsPath(PLAYER))]) as disc:
        assert (disc / PLAYER).is_file()


def test_saves_and_a_revert_while_another_reads_the_mod(god_hand, mod):
    with api.open(god_hand, mods=[mod], writable=True) as disc, (disc / MODEL).open() as reader:
        assert reader.raw.read(4) == NEW[:4]
        for data in NEW * 2, NEW * 3:
            (disc / MODEL).write_bytes(data)
            assert (disc / MODEL).read_bytes() == data
        gdfs("revert", god_hand, ".", "--mod", mod)
        assert reader.raw.readall() == NEW[4:]
    assert files_in(mod) == {}


def test_a_closed_game_is_not_kept_locked(god_hand):
    with api.open(god_hand) as disc:
        (disc / MODEL).read_bytes()
    assert not win32.is_in_use(str(god_hand))


def test_a_drive_that_does_not_exist():
    assert r"Q:\game.iso" in refusal("ls", r"Q:\game.iso")


def test_build_into_an_empty_folder(small_games, tmp_path):
    (tmp_path / "out").mkdir()
    gdfs("build", small_games / "loose", tmp_path / "out", "--mod", write_files(tmp_path / "mod", {}))
    assert files_in(tmp_path / "out") == files_in(small_games / "loose") != {}


def test_build_over_an_image_that_an_emulator_has_open(god_hand, mod, tmp_path):
    (out := tmp_path / "out.iso").write_bytes(b"old")
    with out.open("rb"):
        assert "out.iso: another program has it open" in refusal("build", god_hand, out, "--mod", mod)
    gdfs("build", god_hand, out, "--mod", mod)
    assert out.read_bytes() == edited(god_hand.read_bytes(), {MODEL: NEW})


def test_redirected_output_is_utf_8(tmp_path):
    write_files(tmp_path, {"神の手.bin": b""})
    assert gdfs("ls", tmp_path).stdout == "神の手.bin\n"
    assert "風.iso" in refusal("ls", tmp_path / "風.iso")


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    write_files(tmp_path, {"big": bytes(8 << 20)})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*GDFS, "cat", tmp_path / "big"], **pipes) as cat:
        cat.stdout.read(1)
        cat.stdout.close()
        assert (cat.stderr.read(), cat.wait()) == (b"", 0)


def test_explorer_s_litter_is_no_edit(god_hand, mod):
    before = status(god_hand, mod)
    write_files(mod, {"desktop.ini": b"x", f"{PLAYER}/Thumbs.db": b"x"})
    assert gdfs("cat", god_hand / MODEL, "--mod", mod).stderr == ""
    assert status(god_hand, mod)["edits"] == before["edits"]
