"""The law of combining: mods whose changes do not overlap give all their changes, in any order and however
each is stored. Where they do overlap, `status` names both.
"""

import csv
import io
import json
import os
import zipfile
from functools import cache
from itertools import permutations
from random import Random
from struct import pack

import pytest

import gdfs
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.demo.figure import fighter
from tests.api.support import image
from tests.cli.discs import god_hand_with
from tests.released import vertices_in
from tests.small_games import loose
from tests.support import contents, node_at, pixels_of, png_of, write_files

pytestmark = pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")

SEEDS = range(int(os.environ.get("GDFS_SEEDS", "4")))
ROOM, PLAYER = "files/Room1.arc", "_DATA.AFS/pl/pl00.dat"
OF_THE_LAYOUT = "GODHAND.FST", "sys/fst.bin", "sys/boot.bin"


@cache
def wind_waker():
    actors = [cube.actor(name, number, (number, 0, 0)) for number, name in enumerate(["Bk", "keeth", "kuro"])]
    pictures = {f"{name}.bti": cube.blank_bti(8, 8, "RGBA32") for name in "ab"}
    room = {"room.dzr": cube.stage({"ACTR": actors}), "tex": pictures, "old.txt": b"old", "x.bin": bytes(64)}
    room["y.txt"] = b"to be moved"
    room["house.bdl"] = loose("lighthouse.bdl")
    files = {
        "Room1.arc": cube.compressed(cube.rarc(room)),
        "ActorDat.bin": cube.actor_table([(name, [0] * 26) for name in ("Bk", "Bb")]),
        "item_table.bin": cube.item_table([[row] * 16 for row in range(3)]),
    }
    return cube.disc(files, dol=pack(">I68xI68xI108x", 0x100, 0x80003100, 64) + bytes(range(64)))


@cache
def god_hand():
    pictures = {name: ps2.blank_tim(16, 16, 8, is_swizzled=False) for name in "abc"}
    timing = tunes.sequence(sound=[(frame, 1, 0, 0, 0) for frame in range(3)])
    moves = [("mot", fighter.walk()), ("mot", fighter.cheer()), ("seq", timing), None, ("sys", bytes(64))]
    player = ps2.dat([("tm3", ps2.bank(pictures)), *moves, ("txe", b"text")])
    return god_hand_with({"pl/pl00.dat": player, "em/a.bin": b"a" * 64, "em/b.bin": b"b" * 64})


# Each change is a function of the game's root and a value, 1 or 2, that sets it apart from a rival.


def cell(path, row, column, values=("", "7", "9")):
    def change(top, value):
        rows = list(csv.DictReader(io.StringIO((top / path).read_text("utf-8-sig"))))
        rows[row][column] = values[value]
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        (top / path).write_bytes(text.getvalue().encode())

    return change


def new_actor(top, value):
    table = top / ROOM / "room.dzr/ACTR.bin.csv"
    table.write_bytes(table.read_bytes() + b"pig,0,0,0,0,0,0,0,0\n")


def mesh(top, value):
    glb = bytearray((view := top / ROOM / "house.bdl.d/model.glb").read_bytes())
    for positions in vertices_in(glb):
        positions[:, 1] += value
    view.write_bytes(glb)


def sound(row):
    def change(top, value):
        timing = json.loads((view := top / PLAYER / "003.seq.json").read_bytes())
        timing["sound"][row]["sound"] = 10 + value
        view.write_text(json.dumps(timing))

    return change


def picture(path):
    def change(top, value):
        pixels = pixels_of((top / path).read_bytes()).copy()
        pixels[:] = 0, 0, 0, 255
        pixels[..., value] = 255
        (top / path).write_bytes(png_of(pixels))

    return change


def byte(path, at):
    def change(top, value):
        data = (top / path).read_bytes()
        (top / path).write_bytes(data[:at] + bytes([0xF0 + value]) + data[at + 1 :])

    return change


def whole(path):
    return lambda top, value: (top / path).write_bytes(bytes([value]) * 128)


CHANGES = {
    wind_waker: {
        "actor 0 x": cell(f"{ROOM}/room.dzr/ACTR.bin.csv", 0, "x_pos"),
        "actor 0 y": cell(f"{ROOM}/room.dzr/ACTR.bin.csv", 0, "y_pos"),
        "actor 2 x": cell(f"{ROOM}/room.dzr/ACTR.bin.csv", 2, "x_pos"),
        "drop 0": cell("files/ActorDat.bin/table.csv", 0, "percent"),
        "drop 1": cell("files/ActorDat.bin/table.csv", 1, "percent"),
        "pot 1 a": cell("files/item_table.bin/table.csv", 1, "item0", ("", "Red Rupee", "Nothing")),
        "pot 1 b": cell("files/item_table.bin/table.csv", 1, "item5", ("", "Red Rupee", "Nothing")),
        "picture a": picture(f"{ROOM}/tex/a.bti.png"),
        "picture b": picture(f"{ROOM}/tex/b.bti.png"),
        "wall": picture(f"{ROOM}/house.bdl.d/000_wall.png"),
        "roof": picture(f"{ROOM}/house.bdl.d/001_roof.png"),
        "mesh": mesh,
        "new actor": new_actor,
        "code 0": byte("sys/main.dol", 0x104),
        "code 1": byte("sys/main.dol", 0x108),
        "byte 0": byte(f"{ROOM}/x.bin", 5),
        "byte 1": byte(f"{ROOM}/x.bin", 6),
        "add c": whole(f"{ROOM}/tex/c.bin"),
        "add d": whole(f"{ROOM}/d.bin"),
        "delete": lambda top, value: (top / ROOM / "old.txt").unlink(),
        "move": lambda top, value: (top / ROOM / "y.txt").rename(top / ROOM / "tex/z.txt"),
    },
    god_hand: {
        **{f"picture {n}": picture(f"{PLAYER}/000.tm3.d/00{n}_{name}.png") for n, name in enumerate("abc")},
        **{f"sound {row}": sound(row) for row in range(3)},
        "byte 0": byte(f"{PLAYER}/005.sys", 5),
        "byte 1": byte(f"{PLAYER}/005.sys", 6),
        "fill a slot": whole(f"{PLAYER}/004.sys"),
        "add": whole("_DATA.AFS/em/c.bin"),
        "replace": whole("_DATA.AFS/em/a.bin"),
        "delete": lambda top, value: (top / PLAYER / "006.txe").unlink(),
        "move": lambda top, value: (top / "_DATA.AFS/em/b.bin").rename(top / "_DATA.AFS/em/z.bin"),
    },
}
CONTAINERS = {wind_waker: [ROOM, "files/ActorDat.bin", "files/item_table.bin"], god_hand: [PLAYER]}
WITHOUT_A_VALUE = "delete", "move", "new actor"
FORMS = ["views", "entries", "containers"]
WRAPPINGS = ["folder", "zip", "unzipped", "other zip"]


class Workshop:
    def __init__(self, cli, folder, disc):
        self._cli, self._folder, self._disc = cli, folder, disc
        self.game = write_files(folder, {"game.iso": disc()}) / "game.iso"

    def mod(self, name, changes, value=1, form="views", wrapping="folder"):
        top = self._folder / name
        with gdfs.open(self.game, mods=[top], writable=True) as game:
            for change in changes:
                CHANGES[self._disc][change](game, value)
        return self._wrapped(top if form == "views" else self._stored_as(form, top), wrapping)

    def _stored_as(self, form, saved):
        built, top = image(self.game, saved), saved.with_name(f"{saved.name}-{form}")
        self._cli("import", self.game, write_files(self._folder, {"x.iso": built}) / "x.iso", "--mod", top)
        for path in CONTAINERS[self._disc] if form == "containers" else ():
            if (data := node_at(built, path).stored.read()) != node_at(self._disc(), path).stored.read():
                self._cli("revert", self.game, path, "--mod", top)
                write_files(top, {path: data})
        return top

    def _wrapped(self, top, wrapping):
        zipped = top.with_suffix(".zip")
        if wrapping == "other zip":
            with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
                for path in top.rglob("*"):
                    archive.write(path, path.relative_to(top.parent))
        elif wrapping != "folder":
            self._cli("zip", self.game, zipped, "--mod", top, "--allow-broken")
            assert image(self.game, zipped) == image(self.game, top)
        if wrapping == "unzipped":
            with zipfile.ZipFile(zipped) as archive:
                archive.extractall(top := top.with_suffix(".unzipped"))
        return zipped if wrapping.endswith("zip") else top

    def entries(self, *mods):
        found = contents(image(self.game, *mods))
        return {path: data.rstrip(b"\0") for path, data in found.items() if path not in OF_THE_LAYOUT}

    def clashes(self, *mods):
        options = (f"--mod={mod}" for mod in mods)
        return json.loads(self._cli("status", self.game, "--json", *options, status=None).out)["clashes"]


@pytest.mark.parametrize("disc", CHANGES)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_order_gives_all_the_changes(cli, tmp_path, disc, seed):
    random, shop = Random(seed), Workshop(cli, tmp_path, disc)
    changes = random.sample(list(CHANGES[disc]), 9)
    mods = [
        shop.mod(f"mod{n}", changes[n::3], 1, random.choice(FORMS), random.choice(WRAPPINGS))
        for n in range(3)
    ]
    expected = shop.entries(shop.mod("all", changes))
    for order in permutations(mods):
        found = shop.entries(*order)
        assert [path for path in expected | found if expected.get(path) != found.get(path)] == [], order
    assert shop.clashes(*mods) == []


@pytest.mark.parametrize("disc", CHANGES)
@pytest.mark.parametrize("seed", SEEDS)
def test_an_overlap_names_both_mods(cli, tmp_path, disc, seed):
    random, shop = Random(seed), Workshop(cli, tmp_path, disc)
    shared = random.choice([name for name in CHANGES[disc] if name not in WITHOUT_A_VALUE])
    others = random.sample([name for name in CHANGES[disc] if name != shared], 2)
    mods = [
        shop.mod(f"mod{n}", [shared, others[n]], n + 1, random.choice(FORMS), random.choice(WRAPPINGS))
        for n in range(2)
    ]
    for order in permutations(mods):
        clashes = shop.clashes(*order)
        assert clashes and all("mod0" in line and "mod1" in line for line in clashes), (shared, order)
