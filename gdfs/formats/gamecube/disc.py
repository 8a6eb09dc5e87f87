"""A GameCube disc: boot code at fixed places, and a file table that lists folders depth first."""

from struct import Struct

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, PackError
from gdfs.formats.base import (
    Branch,
    Changes,
    Container,
    Context,
    Entry,
    Listing,
    Packed,
    check_count,
    check_depth,
)
from gdfs.formats.layout import big_words, check_offset, check_whole, common_alignment
from gdfs.formats.placement import relocate

MAGIC, MAGIC_AT = bytes.fromhex("C2339F3D"), 0x1C
LAYOUT, LAYOUT_AT = Struct(">III"), 0x420  # offset of main.dol, offset and size of the file table
BI2_AT, APPLOADER_AT = 0x440, 0x2440
APPLOADER = Struct(">20xII4x")  # sizes of its code and of its trailer
DOL_SECTIONS = 18
RECORD = Struct(">III")  # kind and name offset; a file's offset and size, or a folder's parent and end
STREAM_ALIGNMENT = 0x8000

BOOT, BI2, LOADER, DOL, TABLE = range(-5, 0)  # a file's slot is its index in the table
SYSTEM_FILES = {BOOT: "boot.bin", BI2: "bi2.bin", LOADER: "apploader.img", DOL: "main.dol", TABLE: "fst.bin"}


class GameCubeDisc(Container):
    label = "GameCube disc"
    opens_when_cut_off = True

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return head.startswith(MAGIC, MAGIC_AT) and size > BI2_AT  # boot.bin alone is no disc

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        dol_at, self._table_at, table_size = data.unpack(LAYOUT, LAYOUT_AT)
        self._table = data.slice(self._table_at, self._table_at + table_size)
        self._extents = {
            BOOT: (0, BI2_AT),
            BI2: (BI2_AT, APPLOADER_AT),
            LOADER: (APPLOADER_AT, APPLOADER_AT + _apploader_size(data.slice(APPLOADER_AT))),
            TABLE: (self._table_at, self._table_at + table_size),
        }
        try:
            self._extents[DOL] = dol_at, dol_at + _dol_size(data.slice(dol_at))
        except (Damaged, OSError):  # it lay in the part that is cut off, and its size with it
            self._extents[DOL] = dol_at, dol_at + 0x100
        _, _, count = self._table.unpack(RECORD)
        check_count(count, RECORD.size * count, self._table)
        self._records = list(RECORD.iter_unpack(self._table.read(0, RECORD.size * count)))
        self._names = self._table.read(RECORD.size * count, 1 << 24)
        self._files = self._read_folder(1, count, depth=0)
        self.claimed_bytes = sum(max(0, min(end, data.size) - start) for start, end in self._extents.values())

    def _read_folder(self, index: int, end: int, depth: int) -> Listing:
        check_depth(depth)
        items: list[Entry | Branch] = []
        while index < end:
            kind_and_name, start, size = self._records[index]
            is_folder, name_at = divmod(kind_and_name, 1 << 24)
            name = names.decode(self._names[name_at : name_at + 256])
            if not is_folder:
                self._extents[index] = start, start + size
                items.append(self._entry(index, name))
                index += 1
            elif index < size <= end:
                items.append(Branch(index, name, self._read_folder(index + 1, size, depth + 1)))
                index = size
            else:
                raise Damaged(f"its folder table loops or overruns at entry {index}")
        return items

    def _entry(self, slot: int, name: str) -> Entry:
        return Entry(slot, name, self.data.slice_or_missing(*self._extents[slot]))

    def entries(self, context: Context) -> Listing:
        system = [self._entry(slot, name) for slot, name in SYSTEM_FILES.items()]
        return [Branch(0, "sys", system), Branch(1, "files", self._files)]

    def repack(self, changes: Changes, context: Context) -> Packed:
        check_whole(self.data, self._extents)
        for slot in changes.keys() & SYSTEM_FILES.keys():
            self._check_system_file(slot, changes[slot])
        data, starts = relocate(self.data, self._extents, changes, self._alignment)
        patches = {}
        for slot, start in starts.items():
            check_offset(start + changes[slot].size)
            if slot == DOL:
                patches[LAYOUT_AT] = big_words([start])
            elif slot >= 0:
                patches[self._table_at + RECORD.size * slot + 4] = big_words([start, changes[slot].size])
            elif start != self._extents[slot][0]:
                raise PackError(f"{SYSTEM_FILES[slot]} cannot move, and there is no room for it to grow")
        data = data.overwrite(patches)
        return Packed(data.padded(2048) if data.size > self.data.size else data)

    def _alignment(self, slot: int) -> int:
        """Streamed audio freezes without its 32 KiB, and only its old place tells which files those are."""
        return max(32, common_alignment([self._extents[slot][0]], STREAM_ALIGNMENT))

    def _check_system_file(self, slot: int, new: Blob) -> None:
        old, name = self.data.slice(*self._extents[slot]), SYSTEM_FILES[slot]
        if slot == TABLE and not new.has_same_bytes(old):
            raise PackError("fst.bin follows the files by itself; edit those")
        if slot in (BOOT, BI2) and new.size != old.size:
            raise PackError(f"{name} must stay {old.size} bytes long")
        if slot == BOOT and any(new.read(*part) != old.read(*part) for part in [(0x18, 8), (LAYOUT_AT, 12)]):
            raise PackError("boot.bin must keep its magic, and the places of main.dol and the file table")
        if slot in (LOADER, DOL):
            try:
                new.slice(0, _dol_size(new) if slot == DOL else _apploader_size(new))
            except FormatError:
                raise PackError(f"{name} is shorter than its own header says") from None


def _apploader_size(apploader: Blob) -> int:
    return APPLOADER.size + int(sum(apploader.unpack(APPLOADER)))


def _dol_size(dol: Blob) -> int:
    sections = zip(dol.words(0, DOL_SECTIONS, "big"), dol.words(0x90, DOL_SECTIONS, "big"), strict=True)
    return max([0x100, *(offset + size for offset, size in sections if size)])
