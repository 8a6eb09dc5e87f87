"""SEQ, a motion's timed events: a header, then four tables with no gaps."""

from collections.abc import Sequence
from functools import partial
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged, FormatError, NotThisFormat, PackError
from gdfs.formats.base import Context, Facts, Format, Packed, View
from gdfs.formats.godhand import sequence_json
from gdfs.formats.godhand.sequence_json import RecordList
from gdfs.formats.godhand.sequence_keys import Real, Truth, Unknown, Whole
from gdfs.formats.layout import align, common_alignment
from gdfs.media.tables.merge import merge_rows

HEADER_SIZE = 32
PLACES, PLACES_AT = Struct("<8H"), 8  # each table's offset and count
MAX_PLACE = 0xFFFF
LISTS = (
    RecordList("speed", Whole("first", 0, 2), Whole("end", 2, 2), Real("factor", 4)),
    RecordList(
        "sound",
        Whole("frame", 0, 2),
        Whole("sound", 2, 2),
        Whole("variants", 4, 2),
        Whole("flags", 6, 2),
        Whole("bank", 8, 1),
        Unknown(9, 3),
    ),
    RecordList("flags", Whole("first", 0, 2), Whole("last", 2, 2), Whole("mask", 4, 2), Unknown(6, 2)),
    RecordList(
        "effect",
        Whole("frame", 4, 4),
        Whole("effect", 8, 1),
        Whole("bone", 9, 1, signed=True),
        Whole("count", 10, 2),
        Truth("outlives", 0),
    ),
)

_USUAL_SIZE = 1024  # one read gets nearly any sequence
_EMPTY_SIZE = len(sequence_json.render(LISTS, [b""] * len(LISTS)))


class EventSequence(Format):
    label = "SEQ sequence"
    magic = (b"SEQ\0",)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        stored = data.read(0, _USUAL_SIZE)
        if len(stored) < HEADER_SIZE:
            raise NotThisFormat
        places = iter(PLACES.unpack_from(stored, PLACES_AT))
        self.tables: list[bytes] = []
        end = HEADER_SIZE
        for one, offset, count in zip(LISTS, places, places, strict=False):
            if count and offset != end:
                raise NotThisFormat
            start, end = end, end + count * one.record_size
            if end > data.size:
                raise Damaged(f"its {count} rows of {one.title} do not fit in its {data.size} bytes")
            self.tables.append(stored[start:end] if end <= _USUAL_SIZE else data.read(start, end - start))

    def facts(self) -> Facts:
        return {one.title: len(one.rows(records)) for one, records in zip(LISTS, self.tables, strict=True)}

    def views(self, context: Context) -> list[View]:
        return [View(f"{context.name}.json", self._json, self._apply)]

    def _json(self) -> Blob:
        size = _EMPTY_SIZE
        for one, records in zip(LISTS, self.tables, strict=False):
            if records:
                size += one.growth(records)
        return computed(("seq", *self.tables), partial(sequence_json.render, LISTS, self.tables), size)

    def _apply(self, saved: Blob) -> Packed:
        tables, warnings = sequence_json.parse(LISTS, saved)
        return Packed(self._holding(tables), warnings)

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        try:
            others = [EventSequence(version) for version in versions]
        except FormatError:
            return None
        if any(other._rest() != self._rest() for other in others):
            return None  # merging rows would lose that change
        tables, warnings = [], []
        for index, one in enumerate(LISTS):
            original, *edited = (one.rows(each.tables[index]) for each in (self, *others))
            merged = merge_rows(original, edited, [key.title for key in one.keys], first_row=1)
            tables.append(b"".join(map(one.record, merged.rows)))
            warnings += [f"{one.title}, {warning}" for warning in merged.warnings]
        return Packed(self._holding(tables), warnings)

    def _rest(self) -> tuple[bytes, bytes, bytes]:
        """What comes before the places, after them, and after the tables."""
        header = self.data.read(0, HEADER_SIZE)
        trailer = self.data.read(HEADER_SIZE + sum(map(len, self.tables))).rstrip(b"\0")
        return header[:PLACES_AT], header[PLACES_AT + PLACES.size :], trailer

    def _holding(self, tables: Sequence[bytes]) -> Blob:
        """It never shrinks, so that what follows it in a DAT need not move."""
        if tables == self.tables:
            return self.data
        old_offsets = self.data.unpack(PLACES, PLACES_AT)[::2]
        places = []
        offset = HEADER_SIZE
        for one, records, old_offset in zip(LISTS, tables, old_offsets, strict=True):
            if (count := len(records) // one.record_size) > MAX_PLACE:
                raise PackError(f"{one.title} has {count} rows, and the limit is {MAX_PLACE}")
            if offset > MAX_PLACE:
                raise PackError(
                    f"the lists before {one.title} would end at byte {offset}, and the limit is {MAX_PLACE}"
                )
            places += [offset if count or old_offset else 0, count]
            offset += len(records)
        before, after, trailer = self._rest()
        stored = b"".join([before, PLACES.pack(*places), after, *tables, trailer])
        size = max(self.data.size, align(len(stored), common_alignment([self.data.size], at_most=64)))
        return Blob.of(stored.ljust(size, b"\0"))
