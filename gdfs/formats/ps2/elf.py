"""ELF, the PS2's executable: a header, a table of the segments to load, and 32-bit MIPS instructions."""

from collections.abc import Sequence
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed
from gdfs.formats.plain import merge_bytes

# Word size and byte order; machine; entry point; offset, record size and number of the segments.
HEADER = Struct("<4x2s12xH4xII10xHH")
LITTLE_ENDIAN_32, MIPS = b"\1\1", 8
INSTRUCTION_SIZE = 4


class Elf(Format):
    label = "PS2 executable"
    magic = (b"\x7fELF",)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        if data.size < HEADER.size:
            raise NotThisFormat
        kind, machine, self._entry, self._segments_at, record_size, count = data.unpack(HEADER)
        if (kind, machine) != (LITTLE_ENDIAN_32, MIPS):
            raise NotThisFormat
        self._segments = data.slice(self._segments_at, self._segments_at + record_size * count)

    def facts(self) -> Facts:
        return {"entry_point": f"0x{self._entry:08X}"}

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        """Merge by instruction, provided that every version loads the same offsets to the same addresses."""
        table = self._segments.read()
        if all(version.read(self._segments_at, len(table)) == table for version in versions):
            return merge_bytes(self.data, versions, INSTRUCTION_SIZE)
        return None
