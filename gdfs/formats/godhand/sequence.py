"""SEQ, a motion's timed events: a header, then four tables with no gaps."""

from collections.abc import Iterator, Sequence
from functools import partial
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.base import Context, Facts, Format, Packed, View
from gdfs.formats.godhand.motion import HEADER as MOTION_HEADER
from gdfs.formats.godhand.motion import is_motion
from gdfs.formats.godhand.padding import padded_like
from gdfs.formats.godhand.sequences import record_lists, speed
from gdfs.formats.godhand.sequences.keys import Real, Truth, Unknown, Whole
from gdfs.formats.godhand.sequences.likeness import Event, is_another_move
from gdfs.formats.godhand.sequences.record_lists import RecordList
from gdfs.formats.table_views import opened_versions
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
_EMPTY_SIZE = len(record_lists.render(LISTS, [b""] * len(LISTS)))
_FRAME_KEYS = ("first", "end", "last", "frame")


class Mention(NamedTuple):
    """A frame or a bone that a sequence names."""

    place: str  # in its JSON
    number: int


def motion_of(context: Context) -> Blob | None:
    """Return the motion that a sequence belongs to: the entry before its run of sequences, if that is one."""
    names = list(context.names())
    before = names[: names.index(context.name)] if context.name in names else []
    name = next((name for name in reversed(before) if not name.lower().endswith(".seq")), None)
    return data if name and (data := context.read(name)) and is_motion(data) else None


class EventSequence(Format):
    label = "SEQ sequence"
    version = 2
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
        return [View(f"{context.name}.json", self._json, partial(self._apply, context))]

    def speeds(self) -> list[float]:
        return [factor for _, _, factor in speed.ROW.iter_unpack(self.tables[0])]

    def frames(self) -> list[Mention]:
        """Return the frames that it names. A speed's `end` is exclusive, so the frame before it is given."""
        return [
            Mention(place, int.from_bytes(stored, "little") - (title == "end"))
            for place, title, stored in self._values()
            if title in _FRAME_KEYS
        ]

    def bones(self) -> list[Mention]:
        """Return the bones that its effects start on. A negative one, the whole object, is left out."""
        return [
            Mention(place, stored[0])
            for place, title, stored in self._values()
            if title == "bone" and stored[0] < 128
        ]

    def _values(self) -> Iterator[tuple[str, str, bytes]]:
        for one, records in zip(LISTS, self.tables, strict=True):
            for number, row in enumerate(one.rows(records), 1):
                for key, stored in zip(one.keys, row, strict=True):
                    yield f"{one.title}, row {number}, key {key.title}", key.title, stored

    def _json(self) -> Blob:
        size = _EMPTY_SIZE
        for one, records in zip(LISTS, self.tables, strict=False):
            if records:
                size += one.growth(records)
        return computed(("seq", *self.tables), partial(record_lists.render, LISTS, self.tables), size)

    def _apply(self, context: Context, saved: Blob) -> Packed:
        tables, tempo, warnings = record_lists.parse(LISTS, speed.TEMPO, saved)
        if tempo:
            if not (motion := motion_of(context)):
                raise PackError(
                    "tempo needs the length of the motion before it in a DAT; add a speed row instead"
                )
            tables[0] = speed.scaled(tables[0], tempo, frames=motion.unpack(MOTION_HEADER)[1])
        return Packed(self._holding(tables), warnings)

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        others = opened_versions(EventSequence, versions)
        if not others or any(other._rest() != self._rest() for other in others):
            return None  # merging rows would lose that change
        if any(is_another_move(self._events(), other._events()) for other in others):
            return None  # a speed that suits one move does not suit another
        tables, warnings = [], []
        for index, one in enumerate(LISTS):
            original, *edited = (one.rows(each.tables[index]) for each in (self, *others))
            merged = merge_rows(original, edited, [key.title for key in one.keys], first_row=1)
            tables.append(b"".join(map(one.record, merged.rows)))
            warnings += [f"{one.title}, {warning}" for warning in merged.warnings]
        return Packed(self._holding(tables), warnings)

    def _events(self) -> set[Event]:
        """Return the rows of all lists but the speeds, each with its list's title in front."""
        lists = zip(LISTS[1:], self.tables[1:], strict=True)
        return {(one.title.encode(), *row) for one, records in lists for row in one.rows(records)}

    def _rest(self) -> tuple[bytes, bytes, bytes]:
        """Return what comes before the places, after them, and after the tables."""
        header = self.data.read(0, HEADER_SIZE)
        trailer = self.data.read(HEADER_SIZE + sum(map(len, self.tables))).rstrip(b"\0")
        return header[:PLACES_AT], header[PLACES_AT + PLACES.size :], trailer

    def _holding(self, tables: Sequence[bytes]) -> Blob:
        """Return the file with these records in its four lists."""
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
        return padded_like(self.data, b"".join([before, PLACES.pack(*places), after, *tables, trailer]))
