"""A GameCube disc: boot code at fixed places, and a file table that lists folders depth first."""

from heapq import merge
from struct import Struct

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, PackError
from gdfs.core.limits import MIB
from gdfs.formats.base import (
    NEW,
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
from gdfs.formats.layout import Extents, Layout, align, big_words, check_offset, check_whole, common_alignment
from gdfs.formats.listings import Place, Shape, encoded_name, name_at, reopened
from gdfs.formats.placement import relocate

MAGIC, MAGIC_AT = bytes.fromhex("C2339F3D"), 0x1C
LAYOUT, LAYOUT_AT = Struct(">III"), 0x420  # offset of main.dol, offset and size of the file table
BI2_AT, APPLOADER_AT = 0x440, 0x2440
APPLOADER = Struct(">20xII4x")  # sizes of its code and of its trailer
DOL_SECTIONS = 18
RECORD = Struct(">III")  # kind and name offset; a file's offset and size, or a folder's parent and end
TABLE_PLACE, TABLE_PLACE_AT = Struct(">III"), 0x424  # its offset, its size, and the RAM kept for it
FOLDER = 1 << 24
DISC_SIZE = 1_459_978_240
MAX_TABLE = MIB  # Nintendo's apploader halts at more
READ_UNIT = 32  # the drive reads no less, and fails a read that passes the image's end
STREAM_ALIGNMENT = 0x8000

BOOT, BI2, LOADER, DOL, TABLE = range(-5, 0)  # a file's slot is its index in the table
SYSTEM_FILES = {BOOT: "boot.bin", BI2: "bi2.bin", LOADER: "apploader.img", DOL: "main.dol", TABLE: "fst.bin"}
SYS, FILES = -1, 0  # a folder's slot is its index too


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
        count = max(1, self._table.unpack(RECORD)[2])  # the root is there, even if it does not count itself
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
            name = names.decode(self._stored_name(index))
            if kind_and_name < FOLDER:
                self._extents[index] = start, start + size
                items.append(self._entry(index, name))
                index += 1
            elif index < size <= end:
                items.append(Branch(index, name, self._read_folder(index + 1, size, depth + 1)))
                index = size
            else:
                raise Damaged(f"its folder table loops or overruns at entry {index}")
        return items

    def _stored_name(self, index: int) -> bytes:
        return name_at(self._names, self._records[index][0] % FOLDER)

    def _entry(self, slot: int, name: str) -> Entry:
        return Entry(slot, name, self.data.slice_or_missing(*self._extents[slot]))

    def entries(self, context: Context) -> Listing:
        system = [self._entry(slot, name) for slot, name in SYSTEM_FILES.items()]
        return [Branch(SYS, "sys", system), Branch(FILES, "files", self._files)]

    def repack(self, changes: Changes, context: Context) -> Packed:
        check_whole(self.data, self._extents)
        for slot in changes.keys() & SYSTEM_FILES.keys():
            self._check_system_file(slot, changes[slot])
        data, starts = self._placed(self._extents, changes)
        patches = {}
        for slot, start in starts.items():
            old_start, old_end = self._extents[slot]
            size = changes[slot].size if slot in changes else old_end - old_start
            if slot == DOL:
                patches[LAYOUT_AT] = big_words([start])
            elif slot >= 0:
                patches[self._table_at + RECORD.size * slot + 4] = big_words([start, size])
            elif start != old_start:
                raise PackError(f"{SYSTEM_FILES[slot]} cannot move, and there is no room for it to grow")
        # It may have been saved before files were added.
        if BOOT in changes and changes[BOOT].read(TABLE_PLACE_AT, 8) != self.data.read(TABLE_PLACE_AT, 8):
            patches[TABLE_PLACE_AT] = _table_place(changes[BOOT], self._table_at, self._table.size)
        return Packed(data.overwrite(patches))

    def _placed(self, extents: Extents, changes: Changes) -> Layout:
        """Lay out the changes. What does not fit goes to the end or, if the disc is full, to free space."""
        for medium_size in 0, DISC_SIZE - READ_UNIT:
            data, starts = relocate(
                self.data,
                extents,
                changes,
                self._alignment,
                medium_size=medium_size,
                can_displace=lambda slot: slot >= 0 or slot == DOL,
            )
            reach = data.size
            for slot, new in changes.items():
                if new.size and (starts[slot], starts[slot] + new.size) != extents[slot]:
                    reach = max(reach, starts[slot] + align(new.size, READ_UNIT))
            if reach <= max(DISC_SIZE, self.data.size):
                break
        check_offset(reach)
        size = align(reach, 2048) if reach > self.data.size else reach
        return Layout(Blob.join([data, Blob.zeros(size - data.size)]), starts)

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        before, after = Shape.of(self.entries(context)), Shape.of(wanted)
        if after == before:
            return Packed(self.data)
        if _outside_files(after) != _outside_files(before):
            raise PackError("only what is under files/ can be added, deleted or renamed")
        check_whole(self.data, self._extents)
        table = self._table_of(
            next(item for item in wanted if isinstance(item, Branch) and item.slot == FILES), before
        )
        if len(table) > max(MAX_TABLE, self._table.size):
            raise PackError(
                f"its file table would take {len(table):,} bytes, and a console loads {MAX_TABLE:,}"
            )
        kept = {slot: extent for slot, extent in self._extents.items() if slot in after.files}
        data, starts = self._placed(kept, {TABLE: Blob.of(table)})
        data = data.overwrite({TABLE_PLACE_AT: _table_place(self.data, starts[TABLE], len(table))})
        return Packed(reopened(GameCubeDisc, data).data)

    def _table_of(self, files: Branch, before: Shape) -> bytes:
        records = [[self._records[0][0], 0, 0]]
        strings = bytearray()

        def add(folder: Branch, index: int) -> None:
            stayed = [item for item in folder.children if before.has_in(folder.slot, item)]
            came = [item for item in folder.children if not before.has_in(folder.slot, item)]
            for item in merge(stayed, sorted(came, key=_in_capitals), key=_in_capitals):
                offset = len(strings) % FOLDER  # a table that long is refused
                strings.extend(
                    self._stored_name(item.slot) if before.has_name_of(item) else encoded_name(item.name)
                )
                strings.append(0)
                if isinstance(item, Branch):
                    records.append([FOLDER | offset, index, 0])
                    add(item, len(records) - 1)
                elif item.slot < NEW:
                    records.append([offset, *self._records[item.slot][1:]])
                else:
                    records.append([offset, _start_of_empty(item.name), 0])
            records[index][2] = len(records)

        add(files, 0)
        return b"".join(map(big_words, records)) + strings

    def _alignment(self, slot: int) -> int:
        """Return the alignment of a file's old place, which alone shows that a stream needs 32 KiB."""
        return max(32, common_alignment([self._extents[slot][0]], STREAM_ALIGNMENT))

    def _check_system_file(self, slot: int, new: Blob) -> None:
        old, name = self.data.slice(*self._extents[slot]), SYSTEM_FILES[slot]
        if slot == TABLE and not new.has_same_bytes(old):
            raise PackError("fst.bin follows the files by itself; edit those")
        if slot in (BOOT, BI2) and new.size != old.size:
            raise PackError(f"{name} must stay {old.size} bytes long")
        if slot == BOOT and any(new.read(*part) != old.read(*part) for part in [(0x18, 8), (LAYOUT_AT, 4)]):
            raise PackError("boot.bin must keep its magic, and the place of main.dol")
        if slot in (LOADER, DOL):
            try:
                new.slice(0, _dol_size(new) if slot == DOL else _apploader_size(new))
            except FormatError:
                raise PackError(f"{name} is shorter than its own header says") from None


def _outside_files(shape: Shape) -> list[dict[int, Place]]:
    """Return the places of what the root and sys/ hold, and of the system files wherever they are."""
    return [
        {slot: place for slot, place in places.items() if slot < 0 or place.folder in (None, SYS)}
        for places in shape
    ]


def _in_capitals(item: Entry | Branch) -> str:
    return item.name.upper()


def _start_of_empty(name: str) -> int:
    """Return an offset for a new, empty file that shows the alignment it will need once it is filled."""
    return 0 if name.lower().endswith(".adp") else APPLOADER_AT + READ_UNIT


def _table_place(boot: Blob, start: int, size: int) -> bytes:
    """Return the header's fields for the file table. The RAM kept for it grows no more than it must."""
    return TABLE_PLACE.pack(start, size, max(size, boot.unpack(TABLE_PLACE, TABLE_PLACE_AT)[2]))


def _apploader_size(apploader: Blob) -> int:
    return APPLOADER.size + int(sum(apploader.unpack(APPLOADER)))


def _dol_size(dol: Blob) -> int:
    sections = zip(dol.words(0, DOL_SECTIONS, "big"), dol.words(0x90, DOL_SECTIONS, "big"), strict=True)
    return max([0x100, *(offset + size for offset, size in sections if size)])
