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
from gdfs.media.tables.table import Rows

__all__ = ["RECORD_SIZES", "Stage"]


class Stage(ChunkFile):
    has_empty_tables = True
    label = "DZR/DZS stage"

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self.locate_chunks()

    def is_known(self, tags: set[bytes]) -> bool:
        return bool(tags & RECORD_SIZES.keys())

    def record_size(self, chunk: Chunk) -> int | None:
        return RECORD_SIZES.get(chunk.tag)

    def measure(self, chunk: Chunk, room: int) -> int:
        """Return a chunk's size. One with records of another size, as in other games, runs to the next."""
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
        return room if rest.strip(FILLER + b"\0") else usual

    def entries(self, context: Context) -> list[Entry]:
        spares = [self._spare_bytes(slot) for slot in range(len(self.chunks))]
        tags = [chunk.tag.decode("latin-1") for chunk in self.chunks]
        unusual = {tag: spare for tag, spare in zip(tags, spares, strict=True) if spare != 0}
        return [
            entry
            if spare is None
            else entry._replace(opener=partial(Records, tag, spare, other_spares=unusual))
            for entry, tag, spare in zip(super().entries(context), tags, spares, strict=True)
        ]

    def rows(self, tag: str) -> Rows | None:
        """Return a chunk's rows: none if there is no such chunk, and None if its records are unknown."""
        slot = next((slot for slot, chunk in enumerate(self.chunks) if chunk.tag == tag.encode()), None)
        if slot is None:
            return []
        spare = self._spare_bytes(slot)
        return None if spare is None else Records(tag, spare, self.chunk_data(slot)).rows()

    def _spare_bytes(self, slot: int) -> int | None:
        """Return how many bytes follow a chunk's records, or None if its records are unknown."""
        (tag, records, _), (start, end) = self.chunks[slot], self.extents[slot]
        if tag not in RECORD_SIZES or (spare := end - start - records * RECORD_SIZES[tag]) < 0:
            return None
        if not spare or (tag, records) == (b"STAG", 1):  # whose record is longer in some stages
            return spare
        return spare if any(one.overlaps(end - spare, end) for one in self._room_lists) else None

    @cached_property
    def _room_lists(self) -> list[room_lists.RoomLists]:
        """The lists that RTBL points at. They are in no chunk, so the one before can seem to run on."""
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
