"""An invented island's dialogue and stage."""

from collections.abc import Sequence
from struct import pack

from gdfs.demo import gamecube_packers as cube
from gdfs.demo.ps2_packers import pad

_PLAYER = b"\x1a\x05\x00\x00\x00"
_A_BUTTON = b"\x1a\x05\x00\x00\x0a"
_TWO_CHOICES = b"\x1a\x05\x00\x00\x08"
_PAUSE = b"\x1a\x07\x00\x00\x07\x00\x14"
_WHITE, _RED = (b"\x1a\x06\xff\x00\x00" + bytes([colour]) for colour in (0, 1))
_SIGNPOST, _ITEM_BOX = 2, 9
_RED_RUPEE, _PIECE_OF_HEART = 0x04, 0x07


def files() -> dict[str, bytes]:
    return {"loose/island.bmg": _dialogue(), "loose/island.dzs": _stage()}


def bmg(messages: Sequence[tuple[bytes | None, bytes]], encoding: int = 1) -> bytes:
    """Each message is its text, or None if it is unused, and the rest of its record."""
    records, pool = [], bytearray(1)
    for text, fields in messages:
        records.append(pack(">I", 0 if text is None else len(pool)) + fields)
        pool += b"" if text is None else text + b"\0"
    index = pack(">HH4x", len(records), len(records[0])) + b"".join(records)
    sections = _section(b"INF1", index) + _section(b"DAT1", bytes(pool))
    return pack(">8sIIB15x", b"MESGbmg1", 1 + len(sections) // 32, 2, encoding) + sections


def message_fields(identifier: int, next_id: int = 0, box: int = 0, icon: int = 0xFF) -> bytes:
    return pack(">HhHH4B6xBx", identifier, 0, next_id, 0x60, box, 0, 3, icon, 4)


def _section(tag: bytes, body: bytes) -> bytes:
    body = pad(bytes(8) + body, 32)[8:]
    return pack(">4sI", tag, 8 + len(body)) + body


def _dialogue() -> bytes:
    return bmg(
        [
            (b"Ahoy, " + _PLAYER + b"!" + _PAUSE + b"\nThe kettle is on.", message_fields(101, next_id=102)),
            (b"Will you stay for tea?\n" + _TWO_CHOICES + b"Gladly\nNot today", message_fields(102)),
            (b"Caf\xe9 Barnacle\nPress " + _A_BUTTON + b" to knock.", message_fields(201, box=_SIGNPOST)),
            (
                b"You found " + _RED + b"20 Rupees" + _WHITE + b" in the teapot!",
                message_fields(301, box=_ITEM_BOX, icon=_RED_RUPEE),
            ),
        ]
    )


def _chest(position: tuple[float, float, float], item: int) -> bytes:
    return pack(">8sI3f2HBBH", b"takara", 0xFF000080, *position, 0, 0x4000, item, 0xFF, 0xFFFF)


def _stage() -> bytes:
    return cube.stage(
        {
            "STAG": [pack(">2fBBHII", 1, 160000, 0, 2, 0, 0x10000, 5000)],
            "SCLS": [pack(">8s4B", b"sea", 0, 1, 0, 0xFF), pack(">8s4B", b"Cafe", 1, 0, 1, 0xFF)],
            "PLYR": [cube.actor("Link", 0xFFFF0000, (0, 0, 400))],
            "ACTR": [cube.actor("kani", 0, (120, 0, -35.5), 0x2000)],
            "TRES": [_chest((250, 0, 80), _RED_RUPEE), _chest((-600, 150.5, 0), _PIECE_OF_HEART)],
            "RPAT": [pack(">2H4BI", 3, 0xFFFF, 0xFF, 1, 0xFF, 0xFF, 0)],
            "RPPN": [pack(">4B3f", *[0xFF] * 4, x, 0, z) for x, z in ((120, -35.5), (300, 0), (200, 180))],
            "LGHT": [pack(">6f4B", 0, 200, 0, 1.5, 1.5, 1.5, 255, 200, 120, 20)],
        }
    )
