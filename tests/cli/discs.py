"""Invented discs whose entries are as large as real ones, and so noisy that no leak could hide in a zip."""

import io
from functools import cache
from random import Random
from struct import pack

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.demo.figure import fighter

PLAYER, ENEMY = "_DATA.AFS/pl/pl00.dat", "_DATA.AFS/em/em00.dat"
ARCHIVE, MENU = "files/res/Room1.arc", "files/res/menu.arc"


def words(seed, size):
    """Return bytes that Yaz0 shrinks a little, so that its stream has both literals and links."""
    random = Random(seed)
    vocabulary = [random.randbytes(random.randrange(2, 9)) for _ in range(2000)]
    return b"".join(random.choices(vocabulary, k=size))[:size]


def loosely_compressed(data):
    """Return a Yaz0 stream as a lazier program writes it: all literals."""
    groups = b"".join(b"\xff" + data[at : at + 8] for at in range(0, len(data), 8))
    return b"Yaz0" + pack(">I8x", len(data)) + groups


def moves(seed, count):
    random = Random(seed)
    for _ in range(count):
        yield "mot", b"mtb3" + random.randbytes(random.randrange(3000, 9000))
        yield "seq", tunes.sequence(sound=[(frame, random.randrange(999), 0, 0, 0) for frame in range(9)])


def god_hand_with(files):
    table = ps2.fst({path: len(data) for path, data in files.items()})
    ps2.write_iso(image := io.BytesIO(), {"GODHAND.FST": table, "_DATA.AFS": ps2.afs(list(files.values()))})
    return image.getvalue()


@cache
def god_hand():
    figure = [("tm3", fighter.bank()), ("md", fighter.model())]
    player, enemy = ps2.dat([*figure, *moves(1, 190)]), ps2.dat(list(moves(2, 20)))
    return god_hand_with({"pl/pl00.dat": player, "em/em00.dat": enemy})


@cache
def wind_waker():
    code = Random(3).randbytes(400_000)
    dol = pack(">I68xI68xI108x", 0x100, 0x80003100, len(code)) + code
    room = {name: words(name, 30_000) for name in ("a.bin", "b.bin", "c.bin")}
    menu = {"packed.bin": cube.compressed(words("packed", 30_000)), "plain.bin": words("plain", 30_000)}
    archives = {"Room1.arc": cube.compressed(cube.rarc(room)), "menu.arc": cube.rarc(menu)}
    return cube.disc({"res": archives, "movie.bin": Random(4).randbytes(200_000)}, dol=dol)
