"""The records of a room's tables. Every position is in metres."""

import re
from typing import cast

from gdfs.formats.record_layout import Layout, each
from gdfs.media.tables.columns import Column, Hundredths, Integer, Value
from gdfs.media.tables.table import Row, Rows

_POSITION = each("{}:f32", "xyz")
_OBJECT = f"{_POSITION} rotation_x:f32@16 rotation_y:f32 rotation_z:f32 model@36"
_DOOR_PLACES = each("{0} arrival_{0}", "xyz").split()


class _FileNumber(Integer):
    """The number in a file's name, shown in hex. It may be typed as that name, such as `em56`."""

    def __init__(self, title: str, bits: int, prefix: str) -> None:
        super().__init__(title, bits, in_hex=True)
        self._name = re.compile(rf"{prefix}([0-9a-f]+)(\.dat)?", re.IGNORECASE)

    def parse(self, cell: str) -> int | None:
        match = self._name.fullmatch(cell)
        return super().parse(f"0x{match[1]}" if match else cell)


class _ModelName(Column):
    """The name of an object's file, such as `om11`. Its value is the number, plus 256 for `ol`."""

    is_numeric = False

    def __init__(self, *folders: str) -> None:
        super().__init__("model")
        self._folders = folders

    def show(self, value: Value) -> str:
        folder, number = divmod(cast(int, value), 256)
        return f"{self._folders[folder]}{number:02x}"

    def parse(self, cell: str) -> int:
        match = re.fullmatch(r"([a-z]{2})([0-9a-f]{2})(\.dat)?", cell.lower())
        if not match or match[1] not in self._folders:
            raise ValueError(f"it must be {' or '.join(self._folders)} and two hex digits, such as om11")
        return 256 * self._folders.index(match[1]) + int(match[2], 16)


class _ObjectLayout(Layout):
    """An object from version 2 on. A bit that lies apart from the model's number gives its folder."""

    _FOLDER_AT, _FOLDER_BIT = 46, 0x80

    def __init__(self) -> None:
        super().__init__("<", f"{_OBJECT} name:t8@48 second_name:t8", columns=[_ModelName("om", "ol")])
        self._model = self.titles.index("model")

    def unpack(self, records: bytes) -> Rows:
        places = slice(self._FOLDER_AT, None, self.record.size)
        cleared = bytearray(records)
        cleared[places] = bytes(byte & ~self._FOLDER_BIT for byte in records[places])
        return [
            self._with_model(row, cast(int, row[self._model]) + 256 * bool(byte & self._FOLDER_BIT))
            for row, byte in zip(super().unpack(bytes(cleared)), records[places], strict=True)
        ]

    def pack(self, row: Row) -> bytes:
        folder, number = divmod(cast(int, row[self._model]), 256)
        record = bytearray(super().pack(self._with_model(row, number)))
        record[self._FOLDER_AT] = record[self._FOLDER_AT] & ~self._FOLDER_BIT | self._FOLDER_BIT * folder
        return bytes(record)

    def _with_model(self, row: Row, model: int) -> tuple[Value, ...]:
        return *row[: self._model], model, *row[self._model + 1 :]


ENEMY = Layout(
    "<",
    f"{_POSITION} heading:f32@20 flags:x32@32 variation:u32 entrance member:x8 family number",
    size=64,
    columns=[_FileNumber("family", 8, "em")],
)
OBJECT = _ObjectLayout()
OLD_OBJECT = Layout("<", _OBJECT, size=64, columns=[_ModelName("om")])
AREA = Layout(
    "<",
    f"shape@5 bottom:f32@8 height:f32 radius:f32 {each('corner{0}_x:f32 corner{0}_z:f32', range(4))} "
    "flags:x8 type id:u16 door@121",
    size=156,
)
DOOR = Layout(
    "<",
    "x:s16@12 y:s16 z:s16 degrees:s16 room:u16@8 "
    "arrival_x:s16@0 arrival_y:s16 arrival_z:s16 arrival_degrees:s16",
    columns=[_FileNumber("room", 16, "r"), *(Hundredths(title, 16) for title in _DOOR_PLACES)],
)
