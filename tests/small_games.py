"""Two small discs, whose models and motions are stubs, and a sound file of most formats beside them.

They are quick to copy and to walk, so most tests use them. The manual's recipes run on the demo instead.
"""

import io
from functools import cache
from struct import pack

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import lighthouse, text, tunes
from gdfs.demo import ps2_packers as ps2
from gdfs.demo.art import DRAWINGS, paint
from gdfs.demo.figure import fighter, yard
from gdfs.demo.wind_waker import drops, pots
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.ps2.tim import Tim


def files():
    discs = {"GodHand.iso": _god_hand_disc(), "WindWaker.iso": _wind_waker_disc()}
    return discs | {f"loose/{name}": loose(name) for name in _LOOSE}


@cache
def loose(name):
    return _LOOSE[name]()


def _model(what):
    return b"scr\0" + f"an invented model: {what}\n".encode() * 8


def _motion(what):
    return b"mtb3" + f"an invented motion: {what}\n".encode() * 4


def _sequence(what):
    return b"SEQ\0" + f"an invented sequence: {what}\n".encode()


def _textures(*drawings, side=128, bits=8):
    return ps2.bank(
        {name: paint(Tim, ps2.blank_tim(side, side, bits, is_swizzled=True), name) for name in drawings}
    )


def _effects():
    spark = ps2.efm(
        _model("spark"), _textures("star", side=32), ps2.effect_list(b"EMM\0", [_motion("flash")])
    )
    return ps2.dat([("est", b"effect settings\n"), ("emd", ps2.effect_list(b"EMD\0", [spark, None]))])


def _player():
    hat = ps2.dat([("tm3", _textures("plaid", bits=4)), ("md", _model("hat"))])
    return ps2.dat(
        [
            ("tm3", _textures(*DRAWINGS)),
            ("md", _model("hero")),
            None,
            ("mot", _motion("punch")),
            ("seq", _sequence("punch")),
            ("dat", hat),
            ("eff", _effects()),
        ]
    )


def _cutscene():
    cast = {
        name: [(_motion(f"{name} {cut}"), _sequence(f"{name} {cut}")) for cut in (0, 1)]
        for name in ("pl00", "el01")
    }
    return ps2.event([_motion("wide shot"), _motion("close-up")], cast, _effects())


def _god_hand_disc():
    scenery = ps2.dat([("tm3", _textures("bricks", "sunset")), ("scr", _model("saloon"))])
    title = paint(Tim, ps2.blank_tim(128, 64, 8, is_swizzled=False, magic=b"TIM2"), "sunset")
    files = {
        "pl/pl00.dat": _player(),
        "em/em00.dat": ps2.dat(
            [("tm3", _textures("target")), ("md", _model("thug")), ("mot", _motion("taunt"))]
        ),
        "ev/ev00.dat": _cutscene(),
        "st1/r100.dat": ps2.dat(
            [*((tag, bytes(64)) for tag in ("tsc", "tre", "tat")), ("scp", scenery), ("ems", b"enemies\n")]
        ),
        "id/title.idd": ps2.dat([("tm2", title)], multiple=16),
        "bgm/bgm00.afs": ps2.afs([b"no music\n", b"no jingle\n"], [b"theme.adx", b"jingle.adx"]),
    }
    image = io.BytesIO()
    ps2.write_iso(
        image,
        {
            "SYSTEM.CNF": b"BOOT2 = cdrom0:\\GDFS_000.00;1\r\nVER = 1.00\r\nVMODE = NTSC\r\n",
            "GODHAND.FST": ps2.fst({path: len(data) for path, data in files.items()}),
            "_DATA.AFS": ps2.afs(list(files.values())),
            "MODULES/README.TXT": b"This disc is invented, and holds no program.\n",
        },
    )
    return image.getvalue()


def _wind_waker_disc():
    def texture(encoding, drawing, levels=1):
        return paint(Bti, cube.blank_bti(128, 128, encoding, levels), drawing)

    room = cube.stage(
        {
            "ACTR": [
                cube.actor("Bk", 0xFFFFFF00, (100.5, 0, -250.25), 0x8000),
                cube.actor("keeth", 1, (0.1, 300, 42)),
            ],
            "SCOB": [cube.actor("kusax1", 0x20, (-80, 0, 15)) + bytes([10, 10, 10, 0xFF])],
            "SCLS": [b"sea\0\0\0\0\0\0\1\0\xff"],
        }
    )
    island = cube.rarc({"dzr": {"room.dzr": room}, "tex": {"sea.bti": texture("CMPR", "waves", levels=3)}})
    menu = {"logo.bti": texture("RGB5A3", "star"), "map.bti": cube.compressed(texture("C8", "sunset"))}
    return cube.disc(
        {
            "res": {
                "ActorDat": {"ActorDat.bin": drops()},
                "ItemTable": {"item_table.bin": pots()},
                "Msg": {"menu.arc": cube.rarc({"timg": menu})},
                "Stage": {"sea": {"Room1.arc": cube.compressed(island)}},
            },
            "readme.txt": b"This disc is invented, and holds no program.\n",
        }
    )


def _stage():
    return cube.stage(
        {
            "STAG": [pack(">2fBBHII", 1, 160000, 0, 2, 0, 0x10000, 5000)],
            "SCLS": [pack(">8s4B", b"sea", 0, 1, 0, 0xFF), pack(">8s4B", b"Cafe", 1, 0, 1, 0xFF)],
            "PLYR": [cube.actor("Link", 0xFFFF0000, (0, 0, 400))],
            "ACTR": [cube.actor("kani", 0, (120, 0, -35.5), 0x2000)],
            "TRES": [cube.chest((250, 0, 80), 0x04), cube.chest((-600, 150.5, 0), 0x07)],
            "RPAT": [pack(">2H4BI", 3, 0xFFFF, 0xFF, 1, 0xFF, 0xFF, 0)],
            "RPPN": [pack(">4B3f", *[0xFF] * 4, x, 0, z) for x, z in ((120, -35.5), (300, 0), (200, 180))],
            "LGHT": [pack(">6f4B", 0, 200, 0, 1.5, 1.5, 1.5, 255, 200, 120, 20)],
        }
    )


def _fighter(has_steps):
    cheer = [
        ("mot", fighter.cheer()),
        ("seq", tunes.sequence(speed=[(0, 16, 1.0)], sound=[(16, 1, 0, 0, 0)])),
    ]
    steps = [("seq", tunes.sequence(sound=[(0, 2, 0, 0, 0), (16, 2, 0, 0, 0)]))] * has_steps
    return ps2.dat(
        [("tm3", fighter.bank()), ("md", fighter.model()), ("mot", fighter.walk()), *steps, *cheer]
    )


def _yard():
    scenery = ps2.dat([("tm3", yard.bank()), ("scr", yard.walls()), ("scr", yard.props())])
    return ps2.dat([*((tag, bytes(64)) for tag in ("tsc", "tre", "tat")), ("scp", scenery)])


_LOOSE = {
    "pl00.dat": _player,
    "ev00.dat": _cutscene,
    "ActorDat.bin": drops,
    "ItemTable.bin": pots,
    "em01.dat": lambda: _fighter(has_steps=False),
    "em02.dat": lambda: _fighter(has_steps=True),
    "r101.dat": _yard,
    "theme.adx": tunes.theme,
    "pl00.ses": tunes.effects,
    "jingle.afc": lambda: tunes.afc(tunes.jingle(), tunes.RATE),
    "lighthouse.bdl": lighthouse.model,
    "lighthouse.bmt": lighthouse.other_paint,
    "island.dzb": lighthouse.ground,
    "sway.bck": lighthouse.sway,
    "island.bmg": text.dialogue,
    "island.dzs": _stage,
}
