from struct import pack

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import text
from gdfs.formats.windwaker.stage import RECORD_SIZES
from tests.small_games import loose

ENEMIES = b"".join(
    [
        b"EMS\0" + pack("<I", 2) + b"head",
        pack("<3f8sf8xII4B20x", 1.5, 0, -4, b"unknown!", 3, 0x80000001, 1, 5, 0x50, 3, 255),
        pack("<3f28x4B20x", 8, 0, 0, 0, 0x0A, 2, 1),
    ]
)
_TWO_OBJECTS = b"".join(
    [
        pack("<3f4x3f8xB9xBx8s8s", 1, 2, 3, 0, 0.5, 0, 0x1C, 0x81, b"gate0001", b"wall"),
        pack("<3f24xB11x8s8x", 4, 5, 6, 0x11, b"box"),
    ]
)
OBJECTS = b"OMS\0" + pack("<II4x", 2, 2) + _TWO_OBJECTS
OLD_OBJECTS = b"OMS\0" + pack("<II", 2, 1) + _TWO_OBJECTS
AREAS = b"".join(
    [
        b"SCA\0" + pack("<HH8x", 0x100, 2),
        pack("<5xB2x11fBBH65xB34x", 1, 0.5, 3, 0, *range(1, 9), 3, 1, 300, 1),
        pack("<5xB2x11fBBH100x", 2, 0, 2, 1.25, 9, *[0] * 7, 1, 4, 0),
    ]
)
DOORS = (
    pack("<I", 2) + pack("<4hH2x4h", 150, 0, -200, -45, 0x101, -32768, 5, 1000, 90) + pack("<8xH10x", 0x102)
)
_TWO_MESSAGES = pack("<11H", 0x47, 0x62, 0x35, 0x95, 0x8001, 3, 0xA001, 0xB602, 14, 14, 0x8001)
MESSAGES = pack("<5I", 2, 20, 0, 30, 0) + _TWO_MESSAGES
MESSAGES_WITH_MORE = pack("<5I", 2, 20, 0, 30, 42) + _TWO_MESSAGES + b"more"
IN_A_ROOM = [
    ("ems", ENEMIES),
    ("oms", OBJECTS),
    ("sca", AREAS),
    ("jmp", DOORS),
    ("msd", MESSAGES),
    ("msd", MESSAGES_WITH_MORE),
]
LINKED_STAGE = cube.stage(
    {
        "MECO": [b"\0\1", b"\1\0"],
        "MEMA": [pack(">I", 4096), pack(">I", 8192)],
        "RPAT": [pack(">2H4xI", 2, 1, 0), pack(">2H4xI", 1, 0xFFFF, 32)],
        "RPPN": [pack(">4x3f", x, 0, 0) for x in range(3)],
    }
)


def documents():
    kinds = "TRES SCLS EVNT Pale FLOR LBNK MECO"
    return {
        "EMS": ENEMIES,
        "OMS": OBJECTS,
        "OMS, version 1": OLD_OBJECTS,
        "SCA": AREAS,
        "JMP": ps2.dat([("jmp", DOORS)]),
        "MSD": ps2.dat([("msd", MESSAGES), ("msd", MESSAGES_WITH_MORE)]),
        "stage, with references": LINKED_STAGE,
        "dialogue": loose("island.bmg"),
        "dialogue, Japanese": text.bmg(
            [("表のソファ".encode("cp932"), text.message_fields(1)), (None, text.message_fields(0))],
            encoding=0,
        ),
        "dialogue, another game's": text.bmg([(b"Hi\x1a\x05\0\0\0", pack(">I", 7)), (b"", bytes(4))]),
        "stage, many kinds": cube.stage(
            {tag: [bytes(range(65, 65 + RECORD_SIZES[tag.encode()]))] * 2 for tag in kinds.split()}
        ),
    }
