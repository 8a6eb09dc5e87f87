"""A mod that is changed under its mount, in ways that leave names, sizes or dates as they were."""

import os
import zipfile

from tests.api.support import inverted
from tests.mount.conftest import on_both_bindings
from tests.support import PLAYER, edited, eventually, files_in, pixels_of, png_of, read, run, write_files

MODEL, MOTION = f"{PLAYER}/001.md", f"{PLAYER}/003.mot"
PICTURE = f"{PLAYER}/000.tm3.d/000_bricks.png"
UNZIPPED = 315_532_800  # 1980, the date of every file of an unzipped mod


def image(top):
    return (top / ".raw/GodHand.iso").read_bytes()


def swap(mod, files):
    new = write_files(mod.with_name("new"), files)
    mod.rename(old := mod.with_name("old"))
    new.rename(mod)
    return old


@on_both_bindings
def test_an_append_right_after_the_folder_is_swapped(mount, god_hand, mod):
    top = mount(god_hand, "--mod", mod)
    (top / MODEL).write_bytes(b"old")
    assert (top / MODEL).read_bytes() == b"old"
    old = swap(mod, {MODEL: b"the new one"})
    with open(top / MODEL, "ab") as file:
        file.write(b", and more")
    assert (top / MODEL).read_bytes() == b"the new one, and more"
    assert (files_in(mod), files_in(old)) == ({MODEL: b"the new one, and more"}, {MODEL: b"old"})


def test_the_folder_that_is_swapped_in_is_shown_and_watched(mount, god_hand, mod):
    top = mount(god_hand, "--mod", write_files(mod, {MODEL: b"old"}))
    write_files(mod, {MODEL: b"seen"})
    eventually(lambda: (top / MODEL).read_bytes() == b"seen")
    swap(mod, {MOTION: b"new"})
    eventually(lambda: image(top) == edited(god_hand.read_bytes(), {MOTION: b"new"}))
    write_files(mod, {MOTION: b"newer"})
    eventually(lambda: (top / MOTION).read_bytes() == b"newer")


@on_both_bindings
def test_a_view_of_the_same_size_and_date_is_copied_over(mount, god_hand, mod, tmp_path):
    own = read(god_hand.read_bytes(), PICTURE)
    first, second = (
        png_of(pixels, compress_level=0) for pixels in (pixels_of(inverted(own)), pixels_of(own)[::-1])
    )
    assert len(first) == len(second)
    for folder, data in (mod, first), (tmp_path / "update", second):
        os.utime(write_files(folder, {PICTURE: data}) / PICTURE, (UNZIPPED, UNZIPPED))
    top = mount(god_hand, "--mod", mod)
    assert ((top / PICTURE).read_bytes(), image(top)) == (
        first,
        edited(god_hand.read_bytes(), {PICTURE: first}),
    )
    run("cp", "-a", f"{tmp_path}/update/.", mod)
    wanted = second, edited(god_hand.read_bytes(), {PICTURE: second})
    eventually(lambda: ((top / PICTURE).read_bytes(), image(top)) == wanted)


@on_both_bindings
def test_a_zip_is_rewritten_with_the_same_size_and_date(mount, god_hand, tmp_path):
    def write(data):
        with zipfile.ZipFile(tmp_path / "mod.zip", "w") as archive:
            archive.writestr(zipfile.ZipInfo(MODEL), data)
        os.utime(tmp_path / "mod.zip", (UNZIPPED, UNZIPPED))

    write(b"first")
    top = mount(god_hand, "--mod", tmp_path / "mod.zip")
    assert (top / MODEL).read_bytes() == b"first"
    write(b"later")
    wanted = b"later", edited(god_hand.read_bytes(), {MODEL: b"later"})
    eventually(lambda: ((top / MODEL).read_bytes(), image(top)) == wanted)
