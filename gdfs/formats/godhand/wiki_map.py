"""DAT type 1 as the God-Hand-Tools wiki describes it: a header whose word at 16 points at a tagged table.

The rooms on the disc only look like this. They are tagged DATs, and are left to that format.
"""

from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, NotThisFormat, PackError
from gdfs.formats.base import Changes, Context, Entry, Packed
from gdfs.formats.godhand.dat import TaggedDat
from gdfs.formats.layout import little_words

HEADER = Struct("<4x4I")  # three pointers at zero words, then the table's offset
HEADER_SLOT = -1


class WikiMap(TaggedDat):
    label = "map DAT"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        if size < 32:
            return False
        a, b, c, table = HEADER.unpack_from(head)
        return bool(HEADER.size <= table < size - 12 and 0 < a < size and 0 < b < size and 0 < c < size)

    def __init__(self, data: Blob) -> None:
        *stubs, self._table_at = data.unpack(HEADER)
        if any(data.read(stub, 4) != bytes(4) for stub in stubs) or _is_room(data):
            raise NotThisFormat
        super().__init__(data, self._table_at)

    def check_offsets(self) -> None:
        # The wiki names no base, so take the one that puts the first entry closest after the table.
        first = min(filter(None, self.offsets), default=0)
        self.base = 0 if first >= self.table_end else self._table_at
        super().check_offsets()

    def entries(self, context: Context) -> list[Entry]:
        return [
            Entry(HEADER_SLOT, "header.bin", self.data.slice(0, self._table_at)),
            *super().entries(context),
        ]

    def repack(self, changes: Changes, context: Context) -> Packed:
        data = super().repack(changes, context).data
        header = changes.get(HEADER_SLOT, data.slice(0, self._table_at))
        if header.read(16, 4) != little_words([header.size]):
            raise PackError("the word at 16 of header.bin must be header.bin's size")
        if not self.base:
            growth = header.size - self._table_at
            offsets = data.words(self.offsets_at, len(self.offsets))
            data = data.overwrite({self.offsets_at: little_words(at and at + growth for at in offsets)})
        data = Blob.join([header, data.slice(self._table_at)])
        try:
            WikiMap(data)
        except FormatError:
            raise PackError("the words at 4, 8 and 12 of header.bin must point at zero words") from None
        return Packed(data)


def _is_room(data: Blob) -> bool:
    try:
        return TaggedDat(data).is_tagged(3)
    except FormatError as error:
        return isinstance(error, Damaged)
