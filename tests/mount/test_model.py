"""Random work on a writable mount, against a plain dictionary; and kills in the midst of saves."""

import os
import threading
import time
from contextlib import suppress
from itertools import count
from random import Random

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.mount.conftest import on_both_bindings
from tests.support import contents, files_in, gdfs, is_padded, write_files


def small_game():
    nested = ps2.dat([("md", payload(64)), ("seq", payload(64))])
    archive = cube.compressed(cube.rarc({"d": {"x": payload(50)}, "y": cube.compressed(payload(90))}))
    return ps2.afs(
        [ps2.dat([("md", payload(128)), ("dat", nested), ("mot", payload(64))]), payload(10), archive]
    )


@on_both_bindings
def test_against_a_dictionary(mount, binding, tmp_path, mod):
    random = Random(binding)
    source = write_files(tmp_path, {"game.afs": small_game()}) / "game.afs"
    original = contents(source.read_bytes())
    packed, shown = dict(original), dict(original)
    names = [*original, "0000.bin/a.tmp", "0000.bin/001.dat/b~", "c"]
    origins = {}  # of the scratch files that entries were renamed to
    top = mount(source, *(options := ["--mod", mod, "--allow-broken"]))

    def put(name, data):
        shown[name] = data
        if name in packed:
            packed[name] = data

    for _ in range(100):
        name, other = random.sample(names, 2)
        data = payload(random.choice([4, 64, 3000, 140_000]), random)
        action = random.choices(
            ["save", "append", "cut", "rename", "remove", "revert", "remount"], [8, 3, 2, 6, 3, 2, 1]
        )[0]
        if action == "save":
            (top / name).write_bytes(data)
            put(name, data)
        elif action == "remount":
            random.choice([mount.unmount, mount.kill])(top)
            mount(source, *options, at=top)
        elif action == "revert" and name in packed and shown.get(name) != original[name]:
            gdfs("revert", source, name, "--mod", mod)
            for renamed in [own for own, origin in origins.items() if origin == name and name not in shown]:
                del shown[renamed], origins[renamed]
            put(name, original[name])
        elif action == "append" and name in shown:
            with open(top / name, "ab") as file:
                file.write(data)
            put(name, shown[name] + data)
        elif action == "cut" and name in shown:
            os.truncate(top / name, 4)
            put(name, shown[name][:4])
        elif action == "rename" and name in shown:
            (top / name).replace(top / other)
            put(other, shown.pop(name))
            origin = origins.pop(name, name if name in packed else None)
            if other not in packed:
                origins[other] = origin
        elif action == "remove" and name in shown:
            (top / name).unlink()
            del shown[name]
            origins.pop(name, None)

        assert files_in(top) == shown
        rebuilt = contents((top / ".raw/game.afs").read_bytes())
        assert rebuilt.keys() == packed.keys()
        assert all(is_padded(rebuilt[name], data) for name, data in packed.items())


def unpadded(files):
    return {name: data.rstrip(b"\0") for name, data in files.items()}


def test_kills_during_saves_lose_nothing_that_was_acknowledged(mount, tmp_path, mod):
    """Replacing the container moves several files of the mod at once."""
    random = Random(0)
    source = write_files(tmp_path, {"game.afs": small_game()}) / "game.afs"
    acknowledged = in_flight = unpadded(contents(source.read_bytes()))
    top, saves = mount.new_point(), 0

    def save_once():
        nonlocal acknowledged, in_flight, saves
        name, data = random.choice(sorted(acknowledged)), payload(64 * random.choice([1, 40, 3000]), random)
        in_flight = acknowledged | {name: data}
        way = random.choice(["in place", "by rename", "whole"])
        if way == "whole":
            name, data = "0000.bin/001.dat/.raw/001.dat", ps2.dat([("md", data), ("seq", data)])
            in_flight = acknowledged | {
                f"0000.bin/001.dat/{entry}": part for entry, part in contents(data).items()
            }
        (top / (f"{name}.tmp" if way == "by rename" else name)).write_bytes(data)
        if way == "by rename":
            (top / f"{name}.tmp").replace(top / name)
        acknowledged, saves = in_flight, saves + 1

    def keep_saving():
        with suppress(OSError):
            while True:
                save_once()

    kills = count()
    while next(kills) < 30 or saves < 30:
        mount(source, "--mod", mod, "--allow-broken", at=top)
        found = unpadded(contents((top / ".raw/game.afs").read_bytes()))
        assert found in (acknowledged, in_flight)
        assert unpadded({name: (top / name).read_bytes() for name in found}) == found
        acknowledged = in_flight = found
        saver = threading.Thread(target=keep_saving)
        saver.start()
        time.sleep(random.uniform(0.005, 0.08))
        assert saver.is_alive()
        mount.kill(top)
        saver.join()
