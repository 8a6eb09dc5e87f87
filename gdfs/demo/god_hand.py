"""What is on the demo's God Hand disc."""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from struct import pack

from gdfs.demo import ps2_packers as ps2
from gdfs.demo import room_packers as tables
from gdfs.demo import tunes
from gdfs.demo.art import paint
from gdfs.demo.figure import fighter, packers, robot, yard
from gdfs.demo.figure.packers import Piece, Strip
from gdfs.demo.figure.shapes import lathe, on, sheet
from gdfs.demo.ps2_packers import Slot
from gdfs.demo.room_packers import Place
from gdfs.formats.layout import little_words
from gdfs.formats.ps2.tim import Tim

_Move = tuple[bytes, bytes]  # a motion and its sequence

_THUD, _CHIME = 0, 1
_BARREL = 0x11
_ROBOT = 0x00, 0x00  # its family and member
_GATE, _INSIDE_THE_GATE = Place(yard.GATE_AT, yard.WALL_AT, 180), Place(yard.GATE_AT, -1)
_TARGET = Place(3.1, -2.1)


def god_hand_disc() -> bytes:
    files, image = archives(), io.BytesIO()
    ps2.write_iso(
        image,
        {
            "SYSTEM.CNF": b"BOOT2 = cdrom0:\\SLUS_215.03;1\r\nVER = 1.00\r\nVMODE = NTSC\r\n",
            "SLUS_215.03": _executable(),
            "GODHAND.FST": ps2.fst({path: len(data) for path, data in files.items()}),
            "_DATA.AFS": ps2.afs(list(files.values())),
            "MODULES/README.TXT": b"This disc is invented, and its program does nothing.\n",
        },
    )
    return image.getvalue()


@cache
def archives() -> Mapping[str, bytes]:
    """Return the files of `_DATA.AFS`, by path."""
    cheer, walk, punch = _moves()
    barrel_bank, barrel = yard.loose_barrel()
    title = paint(Tim, ps2.blank_tim(128, 64, 8, is_swizzled=False, magic=b"TIM2"), "sunset")
    music = {b"theme.adx": tunes.theme(), b"jingle.adx": tunes.adx(tunes.jingle(), tunes.RATE)}
    return {
        "pl/pl00.dat": _player([cheer, walk, punch]),
        "em/em00.dat": ps2.dat([("tm3", robot.bank()), ("md", robot.model()), *_slots([walk, punch])]),
        "om/om11.dat": ps2.dat([("tm3", barrel_bank), ("md", barrel)]),
        **_rooms(),
        "ev/ev00.dat": _cutscene({"pl00": [punch, cheer], "em00": [punch, walk]}),
        "id/title.idd": ps2.dat([("tm2", title)], multiple=16),
        "bgm/bgm00.afs": ps2.afs(list(music.values()), list(music)),
        "se/pl00.ses": tunes.effects(),
    }


def _executable() -> bytes:
    """Return an endless loop, then the instructions that size the buffers, at their real address."""
    loop = [0x1000FFFF, 0]
    player_buffer, second_buffer = (
        [0x3C04001E, 0x26314200, 0x34846800, 0x24050040],
        [0x3C040001, 0, 0x34849800],
    )
    return ps2.elf(little_words([*loop, 0, 0, 0, 0, *player_buffer, 0, 0, 0, *second_buffer]), 0x30D780)


def _moves() -> list[_Move]:
    """Return the cheer, the walk and the punch. As with many of the game's, two have no speed row."""
    strike = tunes.sequence(
        speed=[(4, 10, 1.5)],
        sound=[(10, _THUD, 0, 0, 0)],
        flags=[(8, 12, 1)],
        effect=[(10, 0, fighter.ARMS[-1] + 2, 1, True)],
    )
    return [
        (fighter.cheer(), tunes.sequence(sound=[(16, _CHIME, 0, 0, 0)])),
        (fighter.walk(), tunes.sequence(sound=[(0, _THUD, 0, 0, 0), (16, _THUD, 0, 0, 0)])),
        (fighter.punch(), strike),
    ]


def _slots(moves: Sequence[_Move]) -> list[Slot]:
    return [slot for motion, sequence in moves for slot in (("mot", motion), ("seq", sequence))]


def _player(moves: Sequence[_Move]) -> bytes:
    swaps = pack("<4sHH8sB2B", b"TXE", 1, 1, b"head", 1, 0, 0)
    cone = lathe((0, 0, 0), [(0.16, 0.001), (0, 0.4), (0.02, 0.001)], weigh=on(0))
    hat = ps2.dat([("tm3", _bank("plaid", 128, bits=4)), ("md", _prop("hat", cone))])
    body = [("tm3", fighter.bank()), ("md", fighter.model()), ("txe", swaps)]
    return ps2.dat([*body, *_slots(moves), ("dat", hat), ("eff", _effects())])


def _bank(drawing: str, side: int, bits: int = 8) -> bytes:
    return ps2.bank({drawing: paint(Tim, ps2.blank_tim(side, side, bits, is_swizzled=True), drawing)})


def _prop(name: str, strips: Sequence[Strip]) -> bytes:
    return packers.md([((0, 0, 0), -1)], [Piece(name, [packers.figure_buffer(strips, 0)])])


@cache
def _effects() -> bytes:
    """Return the spark that a punch strikes: a star that spins."""
    square = sheet((-0.2, 0.2, 0), (0.4, 0, 0), (0, -0.4, 0))
    star = [corner._replace(normal=(0, 0, 1), weights={0: 100}) for corner in square]
    spin = packers.mot(9, [packers.curve(0, fighter.TURN + 2, [0.3 * frame for frame in range(9)])])
    spark = ps2.efm(_prop("spark", [star]), _bank("star", 32), ps2.effect_list(b"EMM\0", [spin]))
    return ps2.dat([("emd", ps2.effect_list(b"EMD\0", [spark, None]))])


def _rooms() -> dict[str, bytes]:
    """Return the yard, and the bare one behind its gate."""
    scenery = [("tm3", yard.bank()), ("scr", yard.walls()), ("scr", yard.props()), ("scr", yard.gate())]
    return {
        "st1/r100.dat": _room(
            scenery,
            enemies=[Place(2, 1.5, -90), Place(-3, 2, 90), Place(0, 4, 180)],
            barrels=[Place(-5, -1.5), Place(4.5, 3, 45)],
            texts=["Hit the target three times.\nThen try the robots.", "The gate is open!"],
            next_room=0x101,
        ),
        "st1/r101.dat": _room(
            [scenery[0], scenery[1], scenery[3]],
            enemies=[Place(0, 1, 90)],
            barrels=[],
            texts=["The last robot is waiting."],
            next_room=0x100,
        ),
    }


def _room(
    scenery: Sequence[Slot],
    enemies: Sequence[Place],
    barrels: Sequence[Place],
    texts: Sequence[str],
    next_room: int,
) -> bytes:
    return ps2.dat(
        [
            *((tag, bytes(64)) for tag in ("tsc", "tre", "tat")),
            ("scp", ps2.dat(scenery)),
            ("ems", tables.ems([(*_ROBOT, place) for place in enemies])),
            ("oms", tables.oms([(_BARREL, f"barrel{n}", place) for n, place in enumerate(barrels)])),
            ("sca", tables.areas(b"SCA", [tables.exit_area(_GATE, 0), tables.message_area(_TARGET, 0)])),
            ("jmp", tables.jmp([(_GATE, next_room, _INSIDE_THE_GATE)])),
            *((tag, tables.areas(tag.upper().encode())) for tag in ("meh", "sci", "scl")),
            ("rht", bytes(64)),
            ("msd", tables.msd(texts)),
        ]
    )


def _cutscene(cast: Mapping[str, Sequence[_Move]]) -> bytes:
    """Return a wide shot and a close-up, in each of which the camera moves in."""

    def camera(distance: float, frames: int = 21) -> bytes:
        # The eye, the target, the roll and the field of view.
        poses = [(0, 1.4, distance * (1 - n / 100), 0, 1, 0, 0, 40) for n in range(frames)]
        tracks = zip(*poses, strict=True)
        return packers.mot(frames, [packers.curve(*divmod(n, 3), values) for n, values in enumerate(tracks)])

    return ps2.event([camera(6), camera(2.5)], cast, _effects())
