"""REL, a module of code that a GameCube game loads at any address: sections, and their relocations."""

from collections.abc import Sequence
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed
from gdfs.formats.gamecube.dol import INSTRUCTION_SIZE
from gdfs.formats.plain import merge_bytes

# The module's number; two links that are zero until it is loaded; number and offset of the sections; version.
HEADER = Struct(">I8sII8xI")
HEADER_SIZES = {1: 0x40, 2: 0x48, 3: 0x4C}  # by version
SECTION = Struct(">II")  # offset, which is 0 for the BSS, and size
IS_CODE = 1  # in a section's offset
MAX_SECTIONS = 255  # a relocation names one with a byte


class Rel(Format):
    label = "REL module"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        if size < HEADER_SIZES[1] or head[4:12] != bytes(8):
            return False
        _, _, count, table_at, version = HEADER.unpack_from(head)
        return bool(0 < count <= MAX_SECTIONS and table_at == HEADER_SIZES.get(version))

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._number, _, count, table_at, _ = data.unpack(HEADER)
        table_end = table_at + count * SECTION.size
        table = SECTION.iter_unpack(data.slice(table_at, table_end).read())
        self._extents = sorted((at & ~IS_CODE, (at & ~IS_CODE) + size) for at, size in table if at and size)
        if any(start < table_end or end > data.size for start, end in self._extents):
            raise NotThisFormat

    def facts(self) -> Facts:
        return {"module": self._number, "sections": len(self._extents)}

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        """Merge by instruction, provided that no version changes the sections' sizes or the relocations."""
        if all(version.size == self.data.size and self._keeps_tables(version) for version in versions):
            return merge_bytes(self.data, versions, INSTRUCTION_SIZE)
        return None

    def _keeps_tables(self, version: Blob) -> bool:
        starts = [0, *(end for _, end in self._extents)]
        ends = [*(start for start, _ in self._extents), self.data.size]
        gaps = ((start, end) for start, end in zip(starts, ends, strict=True) if start < end)
        return all(version.slice(*gap).has_same_bytes(self.data.slice(*gap)) for gap in gaps)
