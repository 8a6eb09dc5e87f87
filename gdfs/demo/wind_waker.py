"""What is on the demo's Wind Waker disc."""

from struct import pack

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import lighthouse, sailor, text, tunes
from gdfs.demo.art import SIDE, Drawing, Pen, paint
from gdfs.demo.figure.shapes import PINHOLE, lathe, sheet
from gdfs.demo.j3d_animations import btk
from gdfs.demo.j3d_models import Joint, Part, bdl
from gdfs.formats.gamecube.banner import Banner
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.layout import big_words

_RED_RUPEE, _NOTHING = 0x04, 0xFF
_SPAWNS = (0, 0, 160), (160, 0, 0), (0, 0, -160), (-160, 0, 0)


def wind_waker_disc() -> bytes:
    animations = {name: cube.compressed(data) for name, data in sailor.animations().items()}
    tower = {
        "bck": {"sway.bck": lighthouse.sway()},
        "bdl": {"tower.bdl": lighthouse.model()},
        "bmt": {"night.bmt": lighthouse.other_paint()},
    }
    menu = {"logo.bti": _texture("star", "RGB5A3"), "map.bti": cube.compressed(_texture("sunset", "C8"))}
    resources: cube.Files = {
        "ActorDat": {"ActorDat.bin": drops()},
        "ItemTable": {"item_table.bin": pots()},
        "Msg": {
            "bmgres.arc": cube.rarc({"zel_00.bmg": text.dialogue()}),
            "menures.arc": cube.rarc({"timg": menu}),
        },
        "Object": {
            "Link.arc": cube.rarc({"bdl": {"cl.bdl": sailor.model()}}),
            "LkAnm.arc": cube.rarc({"bcks": animations}),
            "Tower.arc": cube.compressed(cube.rarc(tower)),
        },
        "Stage": {"sea": {"Room1.arc": cube.compressed(_room()), "Stage.arc": _stage()}},
    }
    files: cube.Files = {
        "Audiores": {"Stream": {"jingle.afc": tunes.afc(tunes.jingle(), tunes.RATE)}},
        "opening.bnr": _banner(),
        "readme.txt": b"This disc is invented, and its program does nothing.\n",
        "res": resources,
    }
    return cube.disc(files, dol=_executable())


def _executable() -> bytes:
    """Return a DOL whose first section jumps to an endless loop in its second, with data and a BSS."""
    sections = {
        0: (0x80003100, big_words([0x48002500]).ljust(32, b"\0")),
        1: (0x80005600, big_words([0x60000000] * 7 + [0x4BFFFFE4])),
        7: (0x80005620, b"An invented sea".ljust(32, b"\0")),
    }
    return cube.dol(sections, entry=0x80003100, bss=(0x80005640, 0x100))


def _banner() -> bytes:
    title, maker = b"An invented sea", b"gdfs"
    blank = cube.banner([title, maker, title, maker, b"A penguin, a lighthouse\nand a pot of tea."])
    return paint(Banner, blank, "sunset")


def _texture(drawing: str | Drawing, encoding: str, side: int = 128, levels: int = 1) -> bytes:
    return paint(Bti, cube.blank_bti(side, side, encoding, levels), drawing)


def _draw_land(pen: Pen) -> None:
    """Draw grass along the top, which is the island's middle, and sand below."""
    pen.rectangle((0, 0, SIDE, SIDE), "#ecd9a0")
    pen.rectangle((0, 0, SIDE, 40), "#5fb548")
    for x in range(0, SIDE, 16):
        pen.ellipse((x, 16, x + 15, 72), "#5fb548")


def _scenery() -> bytes:
    """Return the island, in the shape of its collision, and the sea around it."""
    slope = [(0, PINHOLE), *((height / 100, radius / 100) for radius, height in lighthouse.SHORE)]
    land = lathe((0, 0, 0), slope, (0.05, 0.95), sides=lighthouse.SIDES)
    sea = sheet((-10, -0.45, -10), (20, 0, 0), (0, 0, 20), (6, 6))
    parts = [
        Part("land", _texture(_draw_land, "RGB565", 64), land),
        Part("sea", _texture("waves", "CMPR", levels=3), [sea]),
    ]
    return bdl([Joint("world_root", None, (0, 0, 0))], parts)


def _room() -> bytes:
    crabs_way = (120, 0, -35.5), (150, 0, 60), (90, 0, 120)
    tables = {
        "PLYR": [cube.actor("Link", 0xFFFF0001, place, spawn=n) for n, place in enumerate(_SPAWNS)],
        "SCLS": [pack(">8s4B", b"sea", spawn, 1, 0, 0xFF) for spawn in range(len(_SPAWNS))],
        "ACTR": [
            cube.actor("Tower", 0, (0, 0, 0)),
            cube.actor("Bk", 0xFFFFFF00, (100.5, 0, -125.25), 0x8000),
            cube.actor("keeth", 1, (0, 400, 42)),
            cube.actor("kani", 0, crabs_way[0], 0x2000),
        ],
        "SCOB": [cube.actor("kusax1", 0x20, (-110, 0, 90)) + bytes([10, 10, 10, 0xFF])],
        "TRES": [cube.chest((-120, 0, -80), _RED_RUPEE)],
        "RPAT": [pack(">2H4BI", len(crabs_way), 0xFFFF, 0xFF, 1, 0xFF, 0xFF, 0)],
        "RPPN": [pack(">4B3f", *[0xFF] * 4, *point) for point in crabs_way],
    }
    return cube.rarc(
        {
            "bdl": {"model.bdl": _scenery()},
            "btk": {"model.btk": btk(120, "sea", {"translation.x": [(0, 0, 1 / 120), (120, 1, 1 / 120)]})},
            "dzb": {"room.dzb": lighthouse.ground()},
            "dzr": {"room.dzr": cube.stage(tables)},
        }
    )


def _stage() -> bytes:
    tables = {
        "STAG": [pack(">2fBBHII", 1, 160000, 0xFF, 2, 0, 0x10000, 5000)],
        "MULT": [pack(">2fH2B", 0, 0, 0, 1, 0)],
        "LGHT": [pack(">6f4B", 0, 280, 0, 1.5, 1.5, 1.5, 255, 200, 120, 20)],
    }
    return cube.rarc({"dzs": {"stage.dzs": cube.stage(tables)}})


def drops() -> bytes:
    actors = ("Bk", 0), ("mo2", 0), ("mo2", 1), ("keeth", 0), ("Tn", 0)
    return cube.actor_table(
        [
            (
                name,
                [
                    argument,
                    *((row + n) % 5 for n in range(12)),
                    *[_NOTHING] * 4,
                    10 * row,
                    1,
                    2,
                    *[_NOTHING] * 6,
                ],
            )
            for row, (name, argument) in enumerate(actors)
        ]
    )


def pots() -> bytes:
    return cube.item_table([[(row + n) % 13 if n < 10 else _NOTHING for n in range(16)] for row in range(30)])
