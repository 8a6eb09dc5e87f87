"""DAT type 0: a count, an offset and a four-byte tag for each slot, then the entries."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.core.limits import MAX_ENTRIES
from gdfs.formats.base import NEW, Context, Entry, Opener, Views, check_count
from gdfs.formats.godhand.slots import OpenSlotTable
from gdfs.formats.layout import little_words

COUNT = Struct("<I")
TAG = Struct("4s")

_GAME_TAGS = """
    acd akt cmp da dat ear eff efm emd emm ems env est far fi2 i ico id idd jmp lar li3 md mdb meh mot mpd msa
    msd mst oms pfd pvs rht sca sci scl scp scr seh seq sld ssd sys t32 tat tbl tm2 tm3 tre ts tsc txe
"""
GAME_TAGS = frozenset(_GAME_TAGS.split())

_OPENER_TAG = re.compile(rb"jmp|msd", re.IGNORECASE)  # these have no magic
_USABLE_TAG = re.compile(rb"([A-Za-z0-9_]{1,4}) *(\0.*)?", re.DOTALL)
_WORD_TAG = re.compile(rb"(I|[A-Za-z][A-Za-z0-9]{1,3})[\0 ]*")  # what a number is unlikely to spell


class TaggedDat(OpenSlotTable):
    label = "tagged DAT"
    usual_suffix = ".dat"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return size >= 8 and head[3] == 0 and head[:3] != b"\0\0\0"

    def __init__(self, data: Blob, at: int = 0) -> None:
        super().__init__(data)
        (count,) = data.unpack(COUNT, at)
        self.offsets_at = at + COUNT.size
        self.table_end = self.offsets_at + 8 * count
        if self.table_end > data.size or count > MAX_ENTRIES:
            (first,) = data.unpack(COUNT, self.offsets_at)
            if first % 16 or not 0 <= first - self.table_end < 64:
                raise NotThisFormat
            check_count(count, self.table_end, data)
        if count > 64 and not self._starts_like_offsets():
            raise NotThisFormat  # before a stray number makes us read far into an ordinary file
        self.offsets = data.words(self.offsets_at, count)
        self._tags = data.read(self.offsets_at + 4 * count, 4 * count)
        self._check()

    def _check(self) -> None:
        """Raise NotThisFormat or Damaged. A DAT has no magic, so its tags and layout must show what it is."""
        tags = [tag for (tag,) in compress(TAG.iter_unpack(self._tags), self.offsets)]
        try:
            self.check_offsets()
        except Damaged:
            if any(map(_WORD_TAG.fullmatch, tags)) and self._was_once_sound(tags):
                raise
            raise NotThisFormat from None
        if not any(map(_WORD_TAG.fullmatch, tags)) and not self._is_laid_out_by_a_packer():
            raise NotThisFormat

    def _starts_like_offsets(self) -> bool:
        table_size = self.table_end - self.offsets_at
        reach = max(self.data.size, 1 << 28)  # it may be cut off
        return sum(not at or table_size < at <= reach for at in self.data.words(self.offsets_at, 16)) >= 8

    def _was_once_sound(self, tags: list[bytes]) -> bool:
        if 2 * sum(_suffix(tag) in GAME_TAGS - {"i"} for tag in tags) > len(tags):
            return True
        is_tagged = 2 * sum(bool(_WORD_TAG.fullmatch(tag)) for tag in tags) > len(tags)
        return is_tagged and any(0 <= self.base + offset - self.table_end < 64 for offset in self.offsets)

    def _is_laid_out_by_a_packer(self) -> bool:
        first = self.first_start()
        if first - self.table_end >= 64 or any(self.data.slice(self.table_end, first).read()):
            return False
        sample = self.data.read(first, 32)
        return any(sample[2::4] + sample[3::4])  # and not just more small numbers

    def tag(self, slot: int) -> bytes:
        return self._tags[4 * slot : 4 * slot + 4]

    def is_tagged(self, slot: int) -> bool:
        return slot < len(self.offsets) and self.offsets[slot] > 0 and _suffix(self.tag(slot)) != "bin"

    def entries(self, context: Context) -> list[Entry]:
        entries = super().entries(context)
        if not _OPENER_TAG.search(self._tags):  # as in most DATs, which are listed faster for it
            return entries
        from gdfs.formats.godhand.rooms.messages import Messages
        from gdfs.formats.godhand.rooms.tables import Doors

        openers: dict[str, Opener] = {"jmp": Doors, "msd": Messages}
        found = (openers.get(entry.name.partition(".")[2]) for entry in entries)
        return [e._replace(opener=opener) if opener else e for e, opener in zip(entries, found, strict=True)]

    def entry_name(self, slot: int) -> str:
        return _entry_name(slot, self._tags[4 * slot : 4 * slot + 4])

    def may_name(self, slot: int, name: str) -> bool:
        return name.partition(".")[2] in GAME_TAGS

    def may_move(self, entry: Entry, suffix: str) -> bool:
        return entry.slot < NEW and _suffix(self.tag(entry.slot)) == suffix

    def naming_rule(self) -> str:
        return "a DAT's entry is named for its slot and a tag that the game uses, such as 007.mot"

    def table_patches(self, offsets: Sequence[int], arrivals: Mapping[int, Entry]) -> dict[int, bytes]:
        tags = [self.tag(slot).ljust(4, b"\0") for slot in range(len(offsets))]
        for slot, (old, new) in enumerate(zip(self.offsets, offsets, strict=False)):
            if old and not new:
                tags[slot] = bytes(4)  # the game also finds entries by their tags
        for slot, entry in arrivals.items():
            suffix = entry.name.partition(".")[2].lower()
            tags[slot] = (
                self.tag(entry.slot) if self.may_move(entry, suffix) else TAG.pack(suffix.upper().encode())
            )
        return {self.offsets_at - COUNT.size: little_words([len(offsets), *offsets]) + b"".join(tags)}

    def views(self, context: Context) -> Views:
        if b"SCR" not in self._tags:
            return ()
        from gdfs.formats.godhand.rooms.scenery import scenery_views

        return scenery_views(self, context)


def _suffix(tag: bytes) -> str:
    match = _USABLE_TAG.fullmatch(tag)
    return match[1].decode().lower() if match else "bin"


@lru_cache(maxsize=8192)  # a disc repeats a few thousand names 70,000 times
def _entry_name(slot: int, tag: bytes) -> str:
    return f"{slot:03}.{_suffix(tag)}"
