"""Each tool's way of saving, as the calls that it makes. There is no mount, so these run on any system."""

from pathlib import Path

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.fs.calls import Program, at, read_all
from tests.support import PLAYER, contents, files_in, is_padded, node_at, pixels_of, png_of, read

MODEL, MOTION, WHOLE = (f"{PLAYER}/{name}" for name in ("001.md", "003.mot", ".raw/pl00.dat"))
NEW = b"scr\0 a new model\n" * 500


def cp(disc, path, data):
    disc.write(path, data)


def redirect(disc, path, data):
    with disc.open(path, "w") as file:
        for offset in 0, 100:  # each child closes its copy, and the shell one before them
            file.flush()
            file.write(offset, memoryview(data[offset:] if offset else data[:100]))


def vim(disc, path, data):
    folder, _, name = path.rpartition("/")
    with disc.open(f"{folder}/.{name}.swp", "w") as swap:
        swap.write(0, memoryview(b"b0VIM"))
        swap.sync()
        disc.write(f"{folder}/4913", b"")
        disc.remove(f"{folder}/4913")
        disc.rename(path, f"{path}~")
        with disc.open(path, "w") as file:
            file.write(0, memoryview(data))
            file.sync()
        disc.remove(f"{path}~")
    disc.remove(f"{folder}/.{name}.swp")


def sed(disc, path, data):
    temporary = f"{path.rpartition('/')[0]}/sedAb12Cd"
    with disc.open(path):
        disc.write(temporary, data)
    disc.rename(temporary, path)


def libreoffice(disc, path, data):
    folder, _, name = path.rpartition("/")
    disc.write(f"{folder}/.~lock.{name}#", b"someone")
    with disc.open(path, "r+"):
        disc.write(f"{folder}/lu1234.tmp", data)
        disc.rename(f"{folder}/lu1234.tmp", path)
    disc.remove(f"{folder}/.~lock.{name}#")


def gio(disc, path, data):
    temporary = f"{path.rpartition('/')[0]}/.goutputstream-AB12CD"
    with disc.open(path, "r+"), disc.open(temporary, "w") as file:
        file.write(0, memoryview(data))
        file.sync()
        disc.rename(temporary, path)


def rename_while_unwritten(disc, path, data):
    with disc.open(f"{path}.tmp", "w") as file:
        file.write(0, memoryview(data))
        disc.rename(f"{path}.tmp", path)


def exporter(disc, path, data):
    disc.remove(path)
    assert not disc.exists(path)
    disc.write(path, data)


def replace_file_of_windows(disc, path, data):
    disc.write(f"{path}.new", data)
    disc.write(f"{path}~RF1a.TMP", b"")
    disc.rename(path, f"{path}~RF1a.TMP")
    disc.rename(f"{path}.new", path)
    disc.remove(f"{path}~RF1a.TMP")


def hex_editor(disc, path, data):
    with disc.open(path, "r+") as file:
        file.truncate(len(data))
        for offset in reversed(range(0, len(data), 4096)):
            file.write(offset, memoryview(data[offset : offset + 4096]))


def truncate_by_name_first(disc, path, data):
    with disc.open(path, "r+") as file:
        disc.fs.truncate(at(path), 0)
        file.write(0, memoryview(data))


TOOLS = [cp, vim, sed, libreoffice, gio, rename_while_unwritten, exporter, replace_file_of_windows]
TOOLS += [hex_editor, truncate_by_name_first]


@pytest.mark.parametrize("tool", [*TOOLS, redirect])
def test_a_tool_saves_an_entry(disc, god_hand, mod, tool):
    before, names = contents(god_hand.read_bytes()), disc.names(PLAYER)
    for saved in NEW, NEW[:200]:
        tool(disc, MODEL, saved)
        after = contents(disc.image())
        assert is_padded(after[MODEL], saved)
        assert after == before | {MODEL: after[MODEL], "GODHAND.FST": disc.read("GODHAND.FST")}
        assert (disc.read(MODEL), disc.fs.stat(at(MODEL)).data.size) == (saved, len(saved))
        assert disc.read(WHOLE) == node_at(disc.image(), PLAYER).stored.read()
        assert (files_in(mod), disc.names(PLAYER)) == ({MODEL: saved}, names)
        assert disc.status() == {"edits": [MODEL]}


def a_picture(disc):
    return next(path for path in disc.files(PLAYER) if path.endswith(".png"))


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_saves_a_view(disc, mod, tool):
    path = a_picture(disc)
    flipped = pixels_of(disc.read(path))[::-1]
    tool(disc, path, png_of(flipped))
    assert (pixels_of(read(disc.image(), path)) == flipped).all()
    assert (files_in(mod), disc.status()) == ({path: png_of(flipped)}, {"edits": [path]})


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_saves_a_whole_container(disc, mod, tool):
    whole = ps2.dat([("md", payload(64)), ("seq", payload(64))])
    tool(disc, WHOLE, whole)
    assert disc.names(PLAYER) == ["000.md", "001.seq"]
    assert (files_in(mod), disc.status()) == ({WHOLE: whole}, {"edits": [WHOLE]})


@pytest.mark.parametrize("tool", TOOLS)
def test_saving_the_games_own_bytes_makes_no_edit(disc, god_hand, mod, tool):
    path, original = a_picture(disc), disc.read(MODEL)
    rendering = disc.read(path)
    tool(disc, path, png_of(pixels_of(rendering), compress_level=9))
    tool(disc, MODEL, original)
    assert (disc.read(path), files_in(mod), disc.status()) == (rendering, {}, {})

    disc.write(MODEL, NEW)
    tool(disc, MODEL, original)
    assert (disc.image(), files_in(mod)) == (god_hand.read_bytes(), {})
    assert [Path(kept).read_bytes() for kept in disc.status()["set_aside"]] == [NEW]


def test_a_truncation_is_no_save_until_the_last_close(disc, mod):
    disc.write(MODEL, NEW)
    with disc.open(MODEL, "w") as file:
        file.flush()
        assert (disc.read(MODEL), files_in(mod)) == (b"", {MODEL: NEW})
    assert files_in(mod) == {MODEL: b""}


def test_all_who_open_one_name_share_it(disc, mod):
    old = disc.read(MODEL)
    with disc.open(MODEL) as reader, disc.open(MODEL, "r+") as one, disc.open(MODEL, "r+") as other:
        one.write(4, memoryview(b"A"))
        other.write(len(old), memoryview(b"B"))
        assert read_all(reader) == old[:4] + b"A" + old[5:] + b"B"
        assert disc.fs.list(at(PLAYER))["001.md"].data.size == len(old) + 1
    assert files_in(mod) == {MODEL: old[:4] + b"A" + old[5:] + b"B"}


def test_a_file_becomes_a_folder_only_once_it_is_closed(disc, mod):
    nested = ps2.dat([("seq", payload(64))])
    with disc.open(MODEL, "w") as file:
        file.write(0, memoryview(nested))
        file.sync()
        assert disc.read(MODEL) == nested
    disc.write(f"{MODEL}/000.seq", b"inner")
    assert files_in(mod) == {f"{MODEL}/.raw/001.md": nested, f"{MODEL}/000.seq": b"inner"}
    disc.revert(MODEL)
    assert disc.read(MODEL).startswith(b"scr\0")


def test_vacant_slots_are_filled_by_name(disc):
    added = {"002.mot": payload(64), "007.seq": payload(128), "008.md": b""}
    for name, data in (added | {"010.seq": b"too far"}).items():
        disc.write(f"{PLAYER}/{name}", data)
    assert contents(disc.read(WHOLE)).items() >= added.items()
    assert disc.status()["scratch"] == [f"{PLAYER}/010.seq"]


def test_a_save_outlasts_its_process(disc, god_hand, mod):
    disc.write(MODEL, NEW)
    with Program(god_hand, mod, writable=False) as other:
        assert other.image() == disc.image() != god_hand.read_bytes()
