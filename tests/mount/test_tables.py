"""Tables through a mount: the recipes of docs/tables.md, and references that follow their rows."""

import json
import re
from struct import pack

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from tests.formats.godhand.test_sequence import MOTION
from tests.formats.specimens.tables import ENEMIES
from tests.formats.windwaker.test_references import named, naming, records, walked, with_paths
from tests.support import PLAYER, PROJECT, contents, gdfs, read, sh, write_files

MANUAL = (PROJECT / "docs/tables.md").read_text("utf-8")


def follow(title, path, data, mount, top):
    """Run the first shell block under a heading, and return the DAT at `path` as the game gets it."""
    recipe = re.search(rf"(?ms)^#+ {title}$.*?^```sh\n(.*?)^```", MANUAL)[1]
    mount.used.add(point := top / "mnt")
    mount(write_files(top / "game", {path: data}), "--mod", top / "mod", at=point)
    sh(recipe, cwd=top)
    return (point / path / ".raw" / path.rpartition("/")[2]).read_bytes()


def test_move_an_enemy(mount, tmp_path):
    room = ps2.dat([*[("tre", bytes(64))] * 4, ("ems", ENEMIES), ("txe", b"after")])
    moved = follow("Move an enemy", "_DATA.AFS/st1/r100.dat", room, mount, tmp_path)
    assert moved == room.replace(pack("<3f", 1.5, 0, -4), pack("<3f", 4, 0, -2.5)) != room


def test_change_the_speed_of_a_move_that_has_no_speed_row(mount, tmp_path):
    sequence = tunes.sequence(sound=[(5, 20, 0, 0, 1)])
    player = ps2.dat([*[("txe", b"other")] * 3, MOTION, ("seq", sequence)])
    faster = follow("Change a move's speed", PLAYER, player, mount, tmp_path)
    old, new = (json.loads(read(data, "004.seq.json")) for data in (player, faster))
    assert old["speed"] == []
    assert new == old | {"speed": [{"first": 0, "end": 40, "factor": 1.5}]}
    assert contents(faster) | {"004.seq": b""} == contents(player) | {"004.seq": b""}


def test_references_follow_their_rows(mount, mod, tmp_path):
    stage = with_paths("abc de", Pale=naming("Pale", [0, 2]), Virt=records("Virt", "abc"))
    game = write_files(tmp_path / "game", {"Stage.arc": cube.rarc({"stage.dzs": stage})})
    top = mount(game, "--mod", mod) / "Stage.arc/stage.dzs"

    def shown():
        data = (top / ".raw/stage.dzs").read_bytes()
        return walked(data), named(data, "Pale")

    paths = (top / "RPAT.bin.csv").read_text()
    sh("sed -i 3d RPPN.bin.csv Virt.bin.csv", cwd=top)
    assert shown() == ("ac de", "ac")
    assert (top / "RPAT.bin.csv").read_text() == paths.replace("\n3,", "\n2,").replace(",48\n", ",32\n")
    sh(f"cp Virt.bin.csv {tmp_path}/kept.csv; sed -i 2d Virt.bin.csv", cwd=top)
    broken = gdfs("status", game, "--mod", mod, check=False)
    assert broken.returncode == 1
    assert "the row of Virt.bin that it named was removed" in broken.stdout + broken.stderr
    sh(f"cp {tmp_path}/kept.csv Virt.bin.csv", cwd=top)
    assert shown() == ("ac de", "ac")
    gdfs("status", game, "--mod", mod)


def test_two_mods_add_paths(mount, tmp_path):
    game = write_files(tmp_path / "game", {"room.dzr": with_paths("abc")})
    for word in "XY", "PQR":
        point = mount(game, "--mod", tmp_path / word)
        for name in "RPPN.bin.csv", "RPAT.bin.csv":
            (point / "room.dzr" / name).write_bytes(read(with_paths(f"abc {word}"), name))
        mount.unmount(point)
    both = mount(game, "--mod", tmp_path / "XY", "--mod", tmp_path / "PQR")
    assert walked((both / "room.dzr/.raw/room.dzr").read_bytes()) == "abc XY PQR"
