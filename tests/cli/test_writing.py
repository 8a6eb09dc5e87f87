"""What `build` and `patch` write, and that no command harms the game or leaves half a file."""

import os
import signal
import subprocess
import zipfile

import pytest

import gdfs
from tests.formats.images import specimens
from tests.support import GDFS, contents, eventually, files_in, refusal, run, write_files

README = "files/readme.txt"


@pytest.fixture
def edit(mod):
    return "--mod", write_files(mod, {README: b"modded"})


@pytest.mark.heavy
@pytest.mark.parametrize("suffix", ["rvz", "wia", "gcz"])
def test_dolphin_tool_writes_a_compressed_image(cli, wind_waker, edit, tmp_path, monkeypatch, suffix):
    monkeypatch.setenv("PATH", "/usr/games", prepend=os.pathsep)
    out = write_files(tmp_path / "out", {}) / f"game.{suffix}"
    for target in out, tmp_path / "plain.iso":
        cli("build", wind_waker, target, *edit)
    assert os.listdir(out.parent) == [out.name]
    assert out.read_bytes()[:4] == {"rvz": b"RVZ\1", "wia": b"WIA\1", "gcz": b"\x01\xc0\x0b\xb1"}[suffix]
    with gdfs.open(out) as image:
        assert (image / ".raw/game.iso").read_bytes() == (tmp_path / "plain.iso").read_bytes()


@pytest.mark.heavy
def test_chdman_writes_a_chd(cli, god_hand, mod, tmp_path):
    write_files(mod, {"MODULES/README.TXT": b"modded"})
    for name in "game.chd", "plain.iso":
        cli("build", god_hand, tmp_path / name, "--mod", mod)
    run("chdman", "verify", "-i", tmp_path / "game.chd")
    with gdfs.open(tmp_path / "game.chd") as image:
        assert (image / ".raw/game.iso").read_bytes() == (tmp_path / "plain.iso").read_bytes()


def test_a_name_that_cannot_be_honoured_is_refused(
    cli, small_games, wind_waker, god_hand, tmp_path, monkeypatch
):
    out, empty = write_files(tmp_path / "out", {}), ("--mod", write_files(tmp_path / "empty", {}))
    monkeypatch.setenv("PATH", str(out))
    for command, source, name, words in [
        ("build", wind_waker, "a.rvz", "needs dolphin-tool"),
        ("build", god_hand, "a.CHD", "needs chdman"),
        ("build", god_hand, "a.rvz", "a PS2 disc as .chd"),
        ("build", god_hand, "a.cso", "a PS2 disc as .chd"),
        ("build", wind_waker, "a.wbfs", "a GameCube disc as .rvz"),
        ("build", god_hand, "a.zip", "gdfs zip"),
        ("build", god_hand, "a.xdelta", "gdfs patch"),
        ("build", small_games / "loose", "a.iso", "the source is a folder"),
        *(("patch", god_hand, f"a.{suffix}", "call it a.xdelta") for suffix in ("bps", "IPS", "ppf", "iso")),
    ]:
        assert words in cli.refusal(command, source, out / name, *empty)
    assert os.listdir(out) == []


def test_a_converter_that_fails_leaves_the_last_build(cli, wind_waker, edit, tmp_path, monkeypatch):
    tools = write_files(tmp_path / "bin", {"dolphin-tool": b"#!/bin/sh\necho 'no room' >&2; exit 1\n"})
    (tools / "dolphin-tool").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    out = write_files(tmp_path / "out", {"game.rvz": b"the last build"})
    assert "dolphin-tool failed: no room" in cli.refusal("build", wind_waker, out / "game.rvz", *edit)
    assert os.listdir(out) == ["game.rvz"] and files_in(out) == {"game.rvz": b"the last build"}


def test_a_folder_keeps_its_untouched_images_compressed(cli, wind_waker, mod, tmp_path):
    image = specimens.gcz(wind_waker.read_bytes())
    roms = write_files(tmp_path / "roms", {"kept.gcz": image, "sub/edited.gcz": image})
    write_files(mod, {f"sub/edited.gcz/{README}": b"modded"})
    cli("build", roms, tmp_path / "out", "--mod", mod)
    built = files_in(tmp_path / "out")
    assert built.keys() == {"kept.gcz", "sub/edited.iso"} and built["kept.gcz"] == image
    assert contents(built["sub/edited.iso"])[README] == b"modded"
    write_files(roms, {"sub/edited.iso": b"another"})
    assert "becomes edited.iso" in cli.refusal("build", roms, tmp_path / "again", "--mod", mod)


@pytest.mark.parametrize("ending", [one for one in signal.Signals if one.name[3:] in ("TERM", "HUP", "INT")])
def test_a_build_that_is_ended_leaves_nothing(wind_waker, edit, tmp_path, monkeypatch, ending):
    """A converter that never finishes holds the build at its widest: a plain image, and half of OUT."""
    script = b'#!/bin/sh\nuntil [ "$1" = -o ]; do shift; done\necho half > "$2"\nexec sleep 60\n'
    (write_files(tmp_path / "bin", {"dolphin-tool": script}) / "dolphin-tool").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    out = write_files(tmp_path / "out", {})
    with subprocess.Popen(
        [*GDFS, "build", wind_waker, out / "game.rvz", *edit], stderr=subprocess.PIPE
    ) as build:
        eventually(lambda: b"half\n" in files_in(out).values(), 60)
        build.send_signal(ending)
        assert (build.wait(30), build.stderr.read()) == (128 + ending, b"")
    assert os.listdir(out) == []


@pytest.mark.parametrize("links", ["to files", "to a folder", "through another link"])
def test_no_command_writes_over_what_the_sources_links_lead_to(cli, wind_waker, tmp_path, links):
    files = {"game.iso": wind_waker.read_bytes(), "note.txt": b"the game's"}
    real, source = write_files(tmp_path / "real/sub", files), write_files(tmp_path / "src", {})
    if links == "to a folder":
        (source / "sub").symlink_to(real)
    else:
        (tmp_path / "between").symlink_to(real)
        for name in files:
            write_files(source / "sub", {})
            (source / "sub" / name).symlink_to((real if links == "to files" else tmp_path / "between") / name)
    mod = "--mod", write_files(tmp_path / "mod", {"sub/note.txt": b"modded"})
    new = write_files(tmp_path / "new", {"sub/note.txt": b"other"})

    for out in (folder / name for folder in (source / "sub", real) for name in files):
        for command in "build", "patch", "zip":
            assert "part of the source" in cli.refusal(command, source, out, *mod)
    for options in (), ("--closed", "*"), mod:
        assert "source" in cli.refusal("extract", "--overwrite", source, real.parent, *options)
    for words in [
        ("put", "sub/note.txt", new / "sub/note.txt"),
        ("add", "sub/more.txt", new / "sub/note.txt"),
        ("rm", "sub/note.txt"),
        ("mv", "sub/note.txt", "sub/other.txt"),
        ("revert", "."),
        ("commit",),
        ("import", new),
    ]:
        for folder in real, real.parent:
            assert "cannot hold the source" in cli.refusal(words[0], source, *words[1:], "--mod", folder)
    assert "cannot hold the source" in refusal(
        "mount", "--foreground", source, tmp_path / "mnt", "--mod", real
    )
    assert files_in(real) == files and sorted(os.listdir(real)) == sorted(files)
    assert os.listdir(real.parent) == ["sub"]


def test_force_does_not_overwrite(cli, wind_waker, tmp_path):
    out = write_files(tmp_path / "out", {README: b"mine"})
    assert "--overwrite" in cli.refusal("extract", "--force", wind_waker, out)
    assert files_in(out) == {README: b"mine"}


def test_a_zip_ships_no_litter(cli, wind_waker, edit, mod, tmp_path):
    litter = "Thumbs.db", "files/.DS_Store", "README (Jo's conflicted copy 2024-03-01).md", "README.md~"
    write_files(mod, dict.fromkeys([*litter, "README.md", "README.sync-conflict-20240301-1-A.md"], b"text"))
    cli("zip", wind_waker, tmp_path / "mod.zip", *edit)
    with zipfile.ZipFile(tmp_path / "mod.zip") as archive:
        assert [name for name in archive.namelist() if not name.startswith((".gdfs", README))] == [
            "README.md"
        ]
