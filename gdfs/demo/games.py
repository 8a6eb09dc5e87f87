"""What is on the two demo discs. They have the real games' layout, and nothing else of them."""

import io

from gdfs.demo import figure, j3d_animations, lighthouse, text, tunes
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo.art import DRAWINGS, paint
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.ps2.tim import Tim

_NOTHING = 0xFF


def demo_files() -> dict[str, bytes]:
    return {
        "GodHand.iso": god_hand_disc(),
        "WindWaker.iso": wind_waker_disc(),
        "loose/pl00.dat": _player(),
        "loose/ev00.dat": _cutscene(),
        "loose/ActorDat.bin": _drops(),
        "loose/ItemTable.bin": _pots(),
        **figure.files(),
        **tunes.files(),
        **lighthouse.files(),
        **j3d_animations.files(),
        **text.files(),
    }


def _model(what: str) -> bytes:
    return b"scr\0" + f"an invented model: {what}\n".encode() * 8


def _motion(what: str) -> bytes:
    return b"mtb3" + f"an invented motion: {what}\n".encode() * 4


def _sequence(what: str) -> bytes:
    return b"SEQ\0" + f"an invented sequence: {what}\n".encode()


def _textures(*drawings: str, side: int = 128, bits: int = 8) -> bytes:
    return ps2.bank(
        {name: paint(Tim, ps2.blank_tim(side, side, bits, is_swizzled=True), name) for name in drawings}
    )


def _effects() -> bytes:
    spark = ps2.efm(
        _model("spark"), _textures("star", side=32), ps2.effect_list(b"EMM\0", [_motion("flash")])
    )
    return ps2.dat([("est", b"effect settings\n"), ("emd", ps2.effect_list(b"EMD\0", [spark, None]))])


def _player() -> bytes:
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


def _cutscene() -> bytes:
    cast = {
        name: [(_motion(f"{name} {cut}"), _sequence(f"{name} {cut}")) for cut in (0, 1)]
        for name in ("pl00", "el01")
    }
    return ps2.event([_motion("wide shot"), _motion("close-up")], cast, _effects())


def god_hand_disc() -> bytes:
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


def _drops() -> bytes:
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


def _pots() -> bytes:
    return cube.item_table([[(row + n) % 13 if n < 10 else _NOTHING for n in range(16)] for row in range(30)])


def wind_waker_disc() -> bytes:
    def texture(encoding: str, drawing: str, levels: int = 1) -> bytes:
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
                "ActorDat": {"ActorDat.bin": _drops()},
                "ItemTable": {"item_table.bin": _pots()},
                "Msg": {"menu.arc": cube.rarc({"timg": menu})},
                "Stage": {"sea": {"Room1.arc": cube.compressed(island)}},
            },
            "readme.txt": b"This disc is invented, and holds no program.\n",
        }
    )
