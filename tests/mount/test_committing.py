"""Changing a game's shape with the shell's own commands, and copying a whole extract over it."""

import numpy as np
import pytest

from gdfs.demo import gamecube_packers as cube
from tests.api.support import image, inverted
from tests.formats.specimens.animations import arm, stretch, wave
from tests.formats.specimens.sounds import tone
from tests.media.pictures.scenes import gradient
from tests.media.sound.waves import decibels_over_noise, heard, wav_of
from tests.support import (
    PLAYER,
    ROOM,
    contents,
    faults,
    files_in,
    gdfs,
    pixels_of,
    png_of,
    read,
    refusal,
    sh,
    status,
    write_files,
)

MENU = "files/res/Msg/menu.arc"


def test_names_stay_pending_until_they_are_committed(mount, wind_waker, mod, tmp_path):
    point, before = mount(wind_waker, "--mod", mod), contents(wind_waker.read_bytes())
    sh(
        f"""
        mkdir -p files/new/empty; echo hello > files/new/a.txt; echo litter > files/new/a.txt~
        mv files/readme.txt files/new/b.txt; echo more >> files/new/b.txt
        mv {MENU}/timg/logo.bti {MENU}/sign.bti; mv {MENU}/timg/map.bti files/map.bti
        rm {ROOM}/SCOB.bin; rm -r files/res/ItemTable
        """,
        cwd=point,
    )
    assert "gdfs commit" in gdfs("status", point).stdout
    warnings = gdfs("build", point, tmp_path / "out.iso").stderr
    assert all(word in warnings for word in ("created", "removed", "renamed", "gdfs commit"))
    assert (tmp_path / "out.iso").read_bytes() == wind_waker.read_bytes()

    assert "litter: files/new/a.txt~" in gdfs("commit", point).stderr
    after = contents(built := (point / ".raw/WindWaker.iso").read_bytes())
    assert faults(built) == {}
    assert after.keys() - before.keys() == {
        "files/new/a.txt",
        "files/new/b.txt",
        "files/map.bti",
        f"{MENU}/sign.bti",
    }
    assert {path for path in before.keys() - after.keys() if "ItemTable" not in path} == {
        *("files/readme.txt", f"{MENU}/timg/logo.bti", f"{MENU}/timg/map.bti", f"{ROOM}/SCOB.bin")
    }
    assert after["files/new/b.txt"] == before["files/readme.txt"] + b"more\n"
    assert sorted(files_in(mod)) == ["files/map.bti", "files/new/a.txt", "files/new/b.txt"]
    assert (point / MENU / "sign.bti.png").is_file() and (point / "files/new/empty").is_dir()
    assert not (point / "files/res/ItemTable").exists()
    assert status(point).keys() & {"scratch", "removed", "renamed", "unmatched"} == {"scratch"}
    assert built == image(wind_waker, mod)

    gdfs("revert", point, point / "files")
    assert (point / ".raw/WindWaker.iso").read_bytes() == wind_waker.read_bytes()


def test_only_what_is_named_is_committed(mount, god_hand, mod):
    point = mount(god_hand, "--mod", mod)
    sh(f"echo a > A.BAK; echo b > B; mv SYSTEM.CNF C; cd {PLAYER}; mv 004.seq 4.old; rm 003.mot", cwd=point)
    assert gdfs("commit", point, point / "A.BAK", "SYSTEM.CNF", f"{PLAYER}/003.mot").stdout.splitlines() == [
        *("moved SYSTEM.CNF -> C", f"deleted {PLAYER}/003.mot", "added A.BAK")
    ]
    assert "4.old" in gdfs("commit", point, check=False).stderr
    gdfs("revert", point, f"{PLAYER}/4.old")
    assert gdfs("commit", point).stdout == "added B\n"
    assert (point / PLAYER / "004.seq").exists()


def test_a_copied_folder_is_committed_without_its_views(mount, small_games, wind_waker, mod):
    point, loose = mount(wind_waker, "--mod", mod), mount(small_games / "loose")
    sh(
        f"""
        cp -r {MENU}/timg files/art; cp -r {loose}/lighthouse.bdl* files/art
        cp {loose}/island.dzs/TRES.bin.chests.csv {ROOM}
        """,
        cwd=point,
    )
    assert "sway.bck.glb: left out" in gdfs("commit", point).stderr  # its animation was not copied
    (point / "files/art/lighthouse.bdl.d/sway.bck.glb").unlink()
    assert sorted(files_in(mod)) == [
        *(f"files/art/{name}" for name in ("lighthouse.bdl", "logo.bti", "map.bti")),
        f"{ROOM}/TRES.bin.chests.csv",
    ]
    assert (point / ROOM / "TRES.bin").read_bytes() == (loose / "island.dzs/TRES.bin").read_bytes()
    assert status(point).keys() <= {"edits", "added", "warnings"}


def test_a_copied_container_is_committed_as_one(mount, wind_waker, mod):
    point, old, new = mount(wind_waker, "--mod", mod), ROOM, ROOM.replace("Room1", "Room2")
    sh("cp -r Room1.arc Room2.arc", cwd=point / "files/res/Stage/sea")
    sh("sed -i s/keeth/wiz_r/ ACTR.bin.csv", cwd=point / new)
    gdfs("commit", point)
    built = (point / ".raw/WindWaker.iso").read_bytes()
    assert read(built, new) == read(built, old).replace(b"keeth", b"wiz_r") != read(built, old)
    assert not any(path.endswith(".csv") for path in contents(built))


def test_a_folder_of_the_game_is_moved(mount, wind_waker, mod):
    point = mount(wind_waker, "--mod", mod)
    gdfs("mv", point, "files/res/Msg", "files/Text")
    assert (point / "files/Text/menu.arc/timg/logo.bti.png").is_file()
    assert not (point / "files/res/Msg").exists()


COPIES = {
    "cp": "cp -r {out}/. {point}",
    "rsync": "rsync -r {out}/ {point}",
    "forwards": "cd {out}; find . -type f | sort | xargs cp --parents -t {point}",
    "backwards": "cd {out}; find . -type f | sort -r | xargs cp --parents -t {point}",
}


@pytest.mark.parametrize("copy", COPIES)
def test_an_edited_extract_is_copied_into_a_mount(mount, small_games, mod, tmp_path, copy):
    gdfs("extract", "--views", small_games, out := tmp_path / "out")
    picture, source = f"WindWaker.iso/{MENU}/timg/logo.bti.png", f"WindWaker.iso/{MENU}/timg/map.bti"
    bank, row = f"GodHand.iso/{PLAYER}/000.tm3", "loose/ItemTable.bin/003.bin"
    edits = {
        picture: inverted((out / picture).read_bytes()),
        source: (out / picture).with_suffix("").read_bytes(),
        bank: (out / bank).read_bytes()[:-64] + bytes(range(64)),
        row: bytes(16),
    }
    for path, data in edits.items():
        (out / path).write_bytes(data)
    point = mount(small_games, "--mod", mod)
    sh(COPIES[copy].format(out=out, point=point))
    assert files_in(mod) == edits
    assert status(point).keys() == {"edits"}
    if copy == "cp":
        for name, folder in ("as a mod", out), ("as saved", mod):
            assert gdfs("build", small_games, tmp_path / name, "--mod", folder).stderr == ""
        assert files_in(tmp_path / "as a mod") == files_in(tmp_path / "as saved") != files_in(small_games)


def test_a_png_or_a_wav_that_is_copied_in_and_committed_is_not_packed_itself(mount, wind_waker, mod):
    menu, mine = "files/res/Msg/menu.arc/timg", gradient(16, 16)
    point = mount(wind_waker, "--mod", mod)
    (point / menu / "sign.bti.png").write_bytes(png_of(mine))
    (point / "files/tune.adx.wav").write_bytes(wav_of(tone(500)))
    gdfs("commit", wind_waker, "--mod", mod)
    assert sorted(files_in(mod)) == [f"{menu}/sign.bti", "files/tune.adx"]
    disc = (point / ".raw/WindWaker.iso").read_bytes()
    assert np.array_equal(pixels_of(read(disc, f"{menu}/sign.bti.png")), mine)
    assert decibels_over_noise(tone(500), heard(read(disc, "files/tune.adx.wav"))[1]) > 40
    assert b"\x89PNG" not in disc and b"WAVE" not in disc


def test_commands_see_through_the_folders_of_a_mount(mount, god_hand, mod):
    point = mount(god_hand, "--mod", mod)
    (point / "SYSTEM.CNF").write_bytes(b"new")
    assert "SYSTEM.CNF" in gdfs("status", ".", cwd=point / PLAYER).stdout
    assert f"give {point}" in refusal("revert", point / PLAYER, ".")
    for shown in point, mount(god_hand):
        said = gdfs("info", shown / PLAYER).stdout
        assert "format: tagged DAT" in said and "room left" in said


def test_a_copy_of_link_and_a_stray_folder_of_views_change_no_other_file(mount, tmp_path, mod):
    archives = {
        "Link.arc": {"bdl": {"cl.bdl": arm()}},
        "LkAnm.arc": {"bcks": {"a.bck": wave(), "b.bck": wave()}},
    }
    point = mount(
        write_files(tmp_path / "game", {name: cube.rarc(one) for name, one in archives.items()}), "--mod", mod
    )
    sh("cp -r Link.arc Link2.arc; cp -r Link.arc/bdl/cl.bdl.d x.bdl.d", cwd=point)
    (point / "LkAnm.arc/bcks/a.bck").write_bytes(stretch())
    said = gdfs("commit", point).stderr
    assert "a.bck.glb: left out" in said and "x.bdl.d: left out" in said and "b.bck" not in said
    assert sorted(files_in(mod)) == ["Link2.arc", "LkAnm.arc/bcks/a.bck"]
    assert (point / "LkAnm.arc/bcks/a.bck").read_bytes() == stretch()
