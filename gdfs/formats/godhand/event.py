"""DAT type 2, a cutscene: tables of pointers to motions and sequences, with no tags or sizes."""

import re
from collections.abc import Iterator
from struct import Struct

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.core.limits import MAX_ENTRIES
from gdfs.formats.base import Changes, Container, Context, Entry, Listing, Packed, View
from gdfs.formats.layout import align, little_words, shift_unsized, split_at, unsized_alignment

# Cuts, actors, then the offsets of the cameras, the actors, the actors' cuts and the data.
HEADER = Struct("<xBBx4I")
SECTIONS, EFFECTS = 20, 28
RETAIL_CAMERAS = 96
CAMERA_SIZE, ACTOR_SIZE, ACTOR_CUT_SIZE = 12, 8, 28
CAMERA_POINTERS = {4: "mot", 8: "mot"}
ACTOR_CUT_POINTERS = {4: "mot", 8: "seq", 16: "mot", 20: "seq"}

Pointers = Iterator[tuple[int, str]]  # where each is, and the name's ending for what it points at


class Event(Container):
    label = "event DAT"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        if size < 32:
            return False
        _, _, cameras, actors, actor_cuts, start = HEADER.unpack_from(head)
        return bool(32 <= cameras <= actors <= actor_cuts <= start <= 4 * MAX_ENTRIES)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._cuts, self._cast, self._cameras, self._actors, self._actor_cuts, self._start = data.unpack(
            HEADER
        )
        self._is_retail = (
            self._cuts > 0
            and self._cameras == RETAIL_CAMERAS
            and self._actors == align(self._cameras + CAMERA_SIZE * self._cuts, 16)
            and self._actor_cuts == align(self._actors + ACTOR_SIZE * self._cast, 16)
            and self._start == align(self._actor_cuts + ACTOR_CUT_SIZE * self._cast * self._cuts, 16)
        )
        refusal = Damaged if self._is_retail else NotThisFormat
        if self._start > data.size:
            raise refusal(f"its tables end at byte {self._start}, but it is cut off at {data.size}")
        self._words = data.words(0, self._start // 4)
        if not self._is_retail and not self._fits_the_wiki():
            raise NotThisFormat
        for at, _ in self._pointers():
            if not self._start <= self._words[at // 4] < data.size:
                raise refusal(f"the pointer at byte {at} leads outside its data, which ends at {data.size}")
        if self._start == data.size:
            raise NotThisFormat("an event with no entries")

    def _fits_the_wiki(self) -> bool:
        """Return whether it is an event as the God-Hand-Tools wiki describes one.

        The wiki's rule alone would take any table of rising numbers, so this asks for a little more.
        """
        if any(offset % 4 for offset in (self._cameras, self._actors, self._actor_cuts, self._start)):
            return False
        if any(self._name_table()):
            return bool(self._actor_names())
        return any(self._pointers()) and 0 in self._words[1:]

    def _pointers(self) -> Pointers:
        """Yield the pointers that are set, in file order. The one at 16, to the data's start, is left out."""
        for at in range(SECTIONS, self._cameras, 4):
            if self._words[at // 4]:
                yield at, "_misc.dat" if at == EFFECTS else ".seq"
        records = self._record_pointers() if self._is_retail else self._wiki_pointers()
        yield from ((at, ending) for at, ending in records if self._words[at // 4])

    def _record_pointers(self) -> Pointers:
        tracks = [("camera", self._cameras, CAMERA_SIZE, CAMERA_POINTERS)]
        for index, actor in enumerate(self._actor_names()):
            table = self._actor_cuts + ACTOR_CUT_SIZE * self._cuts * index
            tracks.append((actor, table, ACTOR_CUT_SIZE, ACTOR_CUT_POINTERS))
        for owner, table, record_size, fields in tracks:
            for cut in range(self._cuts):
                for field, tag in fields.items():
                    yield table + record_size * cut + field, f"_{owner}_cut{cut:02}.{tag}"

    def _wiki_pointers(self) -> Pointers:
        for start, end in (self._cameras, self._actors), (self._actor_cuts, self._start):
            yield from ((at, ".mot") for at in range(start, end, 4))

    def _name_table(self) -> bytes:
        return little_words(self._words[self._actors // 4 : self._actor_cuts // 4])

    def _actor_names(self) -> list[str]:
        table = self._name_table()
        if self._is_retail:
            return [names.decode(table[ACTOR_SIZE * index :][:4]) for index in range(self._cast)]
        return [name.decode() for name in re.findall(rb"[!-~]{3,}", table)]

    def _endings(self) -> dict[int, str]:
        """Return the ending of each entry's name, by the entry's offset, from the lowest up."""
        endings: dict[int, str] = {}
        for at, ending in self._pointers():
            endings.setdefault(self._words[at // 4], ending)
        endings.setdefault(self._start, ".seq")
        return dict(sorted(endings.items()))

    def _extents(self, endings: dict[int, str]) -> dict[int, tuple[int, int]]:
        return split_at(((start, slot) for slot, start in enumerate(endings)), self.data.size)

    def entries(self, context: Context) -> list[Entry]:
        endings = self._endings()
        return [
            Entry(slot, f"{slot:03}{endings[start]}", self.data.slice(start, end))
            for slot, (start, end) in self._extents(endings).items()
        ]

    def views(self, context: Context) -> list[View]:
        lines = "".join(f"{names.printable(name)}\n" for name in self._actor_names())
        return [View("actors.txt", lambda: Blob.of(lines.encode()))]

    def padding_multiple(self) -> int:
        return unsized_alignment(self._extents(self._endings()))

    def repack(self, changes: Changes, context: Context) -> Packed:
        if any(not new.size for new in changes.values()):
            raise PackError("an event's entry cannot be empty: its pointers would lead to the next entry")
        extents = self._extents(self._endings())
        data, starts = shift_unsized(self.data, extents, changes)
        moved = {extents[slot][0]: start for slot, start in starts.items()}
        words = list(self._words)
        for at, _ in self._pointers():
            words[at // 4] = moved[words[at // 4]]
        return Packed(data.overwrite({0: little_words(words)}))

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        raise PackError(
            "an event's entries cannot be added, deleted or renamed: its cuts and actors decide them"
        )
