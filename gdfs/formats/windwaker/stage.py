"""DZR (a room) and DZS (a stage): chunks of records whose sizes the file does not store."""

from collections.abc import Sequence
from functools import cached_property, partial

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, PackError
from gdfs.formats.base import HEAD_SIZE, Context, Entry, Listing, Packed
from gdfs.formats.table_views import opened_versions
from gdfs.formats.windwaker import room_lists, stage_merge, stage_shape
from gdfs.formats.windwaker.chunks import FILLER, Chunk, ChunkFile
from gdfs.formats.windwaker.layouts import RECORD_SIZES
from gdfs.formats.windwaker.records import Records

__all__ = ["RECORD_SIZES", "Stage"]


class Stage(ChunkFile):
    label = "DZR/DZS stage"

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self.locate_chunks()

    def is_known(self, tags: set[bytes]) -> bool:
        return bool(tags & RECORD_SIZES.keys())

    def record_size(self, chunk: Chunk) -> int | None:
        return RECORD_SIZES.get(chunk.tag)

    def measure(self, chunk: Chunk, room: int) -> int:
        """Old stages and other games use other record sizes. Such a chunk runs to the next one."""
        if chunk.tag not in RECORD_SIZES:
            return room
        usual = chunk.records * RECORD_SIZES[chunk.tag]
        is_last = chunk.start + room == self.data.size
        divides_evenly = room % (4 * chunk.records) == 0
        if usual > room:
            return usual if is_last else room  # at the end, that is a file that is cut off
        if room - usual < (32 if is_last else 4) or not divides_evenly or chunk.tag == room_lists.TAG:
            return usual
        rest = self.data.read(chunk.start + usual, min(room - usual, 256))
        return room if rest.strip(FILLER) and rest.strip(b"\0") else usual

    def entries(self, context: Context) -> list[Entry]:
        return [
            entry
            if (spare := self._spare_bytes(entry.slot)) is None
            else entry._replace(opener=partial(Records, self.chunks[entry.slot].tag.decode(), spare))
            for entry in super().entries(context)
        ]

    def _spare_bytes(self, slot: int) -> int | None:
        """How many follow the chunk's records, or None if those are not the records that we know."""
        (tag, records, _), (start, end) = self.chunks[slot], self.extents[slot]
        if tag not in RECORD_SIZES or (spare := end - start - records * RECORD_SIZES[tag]) < 0:
            return None
        if not spare or (tag, records) == (b"STAG", 1):  # whose record is longer in some stages
            return spare
        return spare if any(one.overlaps(end - spare, end) for one in self._room_lists) else None

    @cached_property
    def _room_lists(self) -> list[room_lists.RoomLists]:
        """They are in no chunk, so the one before them can seem to run on."""
        try:
            return room_lists.of(self)
        except Damaged:
            return []

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        try:
            packed = stage_shape.reshape(self, wanted)
            Stage(packed.data)
        except FormatError as error:
            raise PackError(f"its chunks cannot be moved: {error}") from None
        if not self.sniff(packed.data.read(0, HEAD_SIZE), packed.data.size):
            raise PackError("its first chunk would have a tag that is not text")
        return packed

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        stages = opened_versions(Stage, versions)
        try:
            return stage_merge.merge(self, stages) if stages else None
        except (FormatError, PackError):
            return None
