"""An invented island's dialogue, and the packer of BMG."""

from collections.abc import Sequence
from struct import pack

from gdfs.demo.ps2_packers import pad

_PLAYER = b"\x1a\x05\x00\x00\x00"
_A_BUTTON = b"\x1a\x05\x00\x00\x0a"
_TWO_CHOICES = b"\x1a\x05\x00\x00\x08"
_PAUSE = b"\x1a\x07\x00\x00\x07\x00\x14"
_WHITE, _RED = (b"\x1a\x06\xff\x00\x00" + bytes([colour]) for colour in (0, 1))
_SIGNPOST, _ITEM_BOX = 2, 9
_RED_RUPEE = 0x04


def bmg(messages: Sequence[tuple[bytes | None, bytes]], encoding: int = 1) -> bytes:
    """Return a BMG. Each message is its text, or None if it is unused, and the rest of its record."""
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


def dialogue() -> bytes:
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
