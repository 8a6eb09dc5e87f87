"""Messages as rows: with The Wind Waker's fields and control codes, or in hex for another game's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from struct import Struct

from gdfs.formats.gamecube.bmg_file import Message
from gdfs.formats.gamecube.bmg_text import CodeNames
from gdfs.media.tables.columns import Bytes, Column, Integer, Prose, RowNumber, Signed
from gdfs.media.tables.table import Row, SavedRows, in_row_order

TEXT = Prose("text")


class Dialect(ABC):
    """One game's columns and control codes. A row's second cell is its text, as it is stored."""

    columns: Sequence[Column]
    code_names = CodeNames({}, {})
    key: int | None = None  # the column that the game finds a message by; if none, it goes by number

    @abstractmethod
    def row(self, number: int | None, message: Message) -> Row: ...

    @abstractmethod
    def fields(self, row: Row) -> bytes: ...

    def in_order(self, saved: SavedRows) -> SavedRows:
        return saved

    def own_encoding(self, fields: bytes) -> str | None:
        """Return a message's encoding, if it is not that of its file."""
        return None


class OtherGame(Dialect):
    """The dialect of an unknown game, whose fields and control codes are shown in hex."""

    def __init__(self, size: int) -> None:
        self.columns = [RowNumber("row"), TEXT, *[Bytes("fields", size)] * bool(size)]

    def row(self, number: int | None, message: Message) -> Row:
        return (number, *message)[: len(self.columns)]

    def fields(self, row: Row) -> bytes:
        return b"".join(cell for cell in row[2:] if isinstance(cell, bytes))

    def in_order(self, saved: SavedRows) -> SavedRows:
        return in_row_order(saved)


_BYTE_FIELDS = (
    "box_type draw_type box_position item_icon alignment sound camera animation "
    "unknown_14 unknown_15 lines unknown_17"
)
_GROUP_0 = {  # names for the codes from each number up
    0x00: "player, instant, end instant",
    0x08: "two choices, three choices, A, B, C stick, L, R, X, Y, Z, D pad, stick",
    0x14: "left arrow, right arrow, up arrow, down arrow",
    0x18: "stick up, stick down, stick left, stick right, stick up down, stick left right",
    0x1E: "left choice, right choice",
    0x39: "heart, note",
}
_COLOURS = "white red green blue yellow cyan magenta grey orange"
_HYLIAN_BOX = 12
_BOX_AT = 8  # in a message's fields


class WindWaker(Dialect):
    FIELDS = Struct(">4H12B")

    columns = (
        Integer("id", 16),
        TEXT,
        Signed("price", 16),
        Integer("next_id", 16),
        Integer("unknown_0a", 16),
        *map(Integer, _BYTE_FIELDS.split()),
    )
    code_names = CodeNames(
        {
            name: bytes([0, 0, number])
            for first, names in _GROUP_0.items()
            for number, name in enumerate(names.split(", "), first)
        }
        | {colour: bytes([0xFF, 0, 0, number]) for number, colour in enumerate(_COLOURS.split())},
        {
            "prompt after": (b"\0\0\3", 2),
            "close after": (b"\0\0\4", 2),
            "wait": (b"\0\0\7", 2),
            "sound": (b"\1", 2),
            "camera": (b"\2", 2),
            "animation": (b"\3", 2),
            "size": (b"\xff\0\1", 2),
        },
    )
    key = 0

    def row(self, number: int | None, message: Message) -> Row:
        identifier, *others = self.FIELDS.unpack(message.fields)
        return identifier, message.text, *others

    def fields(self, row: Row) -> bytes:
        return self.FIELDS.pack(row[0], *row[2:])

    def own_encoding(self, fields: bytes) -> str | None:
        return "cp932" if fields[_BOX_AT] == _HYLIAN_BOX else None

    def ids_of(self, fields: bytes) -> tuple[int, int]:
        """Return a message's id, and that of the next message."""
        own, _, following, *_ = self.FIELDS.unpack(fields)
        return own, following
