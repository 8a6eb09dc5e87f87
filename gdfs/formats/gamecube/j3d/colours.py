"""The colours of a model's materials. MAT3 has them in shared tables, and a BDL's MDL3 has them again."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d import colour_commands
from gdfs.formats.gamecube.j3d.materials import NAMES_AT, RECORD, RECORDS_AT
from gdfs.formats.gamecube.j3d.sections import ALIGNMENT, NONE, SHORT, Section, Sections, shorts
from gdfs.formats.layout import big_words

REMAP_AT = 0x10
TABLE_FIELDS = range(RECORDS_AT, 0x84, 4)
_BYTES, _SHORTS = Struct("4B"), Struct(">4h")

Rgba = tuple[int, ...]


class Kind(NamedTuple):
    name: str
    slots: int  # in each material
    indexes_at: int  # in a material's record
    field: int  # of its table
    layout: Struct = _BYTES
    values: range = range(256)


KINDS = (
    Kind("material", 2, 0x08, 0x20),
    Kind("ambient", 2, 0x14, 0x2C),
    Kind("register", 4, 0xDC, 0x50, _SHORTS, range(-1024, 1024)),
    Kind("konst", 4, 0x94, 0x54),
)


class Place(NamedTuple):
    """One colour of one material."""

    material: int
    kind: Kind
    slot: int

    @property
    def colour_name(self) -> str:
        return f"{self.kind.name}{self.slot}"

    @property
    def index_at(self) -> int:
        return self.kind.indexes_at + SHORT.size * self.slot


class Colours:
    """The colours in a MAT3. `values` has each one that a material uses, in the order of the materials."""

    def __init__(self, section: Section) -> None:
        self._section = section
        self._remap = section.remapping(RECORDS_AT)
        self._records = [section.table(RECORDS_AT, RECORD.size, RECORD.size * n) for n in self._remap]
        self._indexes = dict(self._stored_indexes())
        self.values: dict[Place, Rgba] = {
            place: section.record(place.kind.field, place.kind.layout, index)
            for place, index in self._indexes.items()
        }

    def _stored_indexes(self) -> Iterator[tuple[Place, int]]:
        kinds = [kind for kind in KINDS if self._section.offset(kind.field)]
        for material, record in enumerate(self._records):
            for place in (Place(material, kind, slot) for kind in kinds for slot in range(kind.slots)):
                if (index := SHORT.unpack_from(record, place.index_at)[0]) != NONE:
                    yield place, index

    def material_names(self) -> list[str]:
        """Return a different name for each material: its own, or else that with its number before it."""
        names = [name.strip() for name in self._section.names(NAMES_AT)]
        counts = Counter(name.casefold() for name in names)
        return [
            name if name and counts[name.casefold()] == 1 else f"{n:03}_{name or 'material'}"
            for n, name in enumerate(names)
        ]

    def all_but_colours(self) -> object:
        """Return a value that is equal for two sections that differ only in their colours."""
        records = list(map(bytearray, self._records))
        for place in self._indexes:
            SHORT.pack_into(records[place.material], place.index_at, 0)
        section, rewritten = (
            self._section,
            {RECORDS_AT, REMAP_AT, *(place.kind.field for place in self._indexes)},
        )
        starts = {*map(section.offset, TABLE_FIELDS), section.data.size}
        ends = dict(pairwise(sorted(starts - {0})))
        ends |= {start: start for start in map(section.offset, rewritten)}
        tables = [
            section.data.read(start, ends.get(start, start) - start).rstrip(b"\0")
            for start in map(section.offset, TABLE_FIELDS)
        ]
        return records, list(self._indexes), tables

    def replaced(self, changes: Mapping[Place, Rgba]) -> Blob:
        """Return the section with these colours changed, and no others, whatever the materials shared."""
        section, records = self._section, list(map(bytearray, self._records))
        spliced: list[tuple[int, int, bytes]] = []  # where bytes are taken out, how many, and what goes in
        for kind in dict.fromkeys(place.kind for place in changes):
            indexes = {place: index for place, index in self._indexes.items() if place.kind == kind}
            table = section.records(kind.field, kind.layout, max(indexes.values()) + 1)
            old_size = kind.layout.size * len(table)
            for place, index in _put(table, indexes, changes):
                SHORT.pack_into(records[place.material], place.index_at, index)
            spliced.append(
                (section.offset(kind.field), old_size, b"".join(kind.layout.pack(*c) for c in table))
            )

        records_at, stored = section.offset(RECORDS_AT), dict(zip(self._remap, records, strict=True))
        if all(stored[number] == record for number, record in zip(self._remap, records, strict=True)):
            spliced += [(records_at + RECORD.size * n, RECORD.size, bytes(own)) for n, own in stored.items()]
        else:  # the loader miscounts unless, once one is split, every material has its own record
            spliced.append((records_at, RECORD.size * (max(self._remap) + 1), b"".join(records)))
            spliced.append((section.offset(REMAP_AT), SHORT.size * len(records), shorts(range(len(records)))))
        return _spliced(section, spliced)


def with_colours(sections: Sections, changes: Mapping[Place, Rgba]) -> Blob:
    """Return the model with these colours, in MAT3 and in MDL3 alike."""
    if not changes:
        return sections.data
    replaced = {"MAT3": Colours(sections["MAT3"]).replaced(changes)}
    if commands := sections.get("MDL3"):
        by_material: dict[int, dict[tuple[str, int], Rgba]] = {}
        for (material, kind, slot), colour in changes.items():
            by_material.setdefault(material, {})[kind.name, slot] = colour
        replaced["MDL3"] = colour_commands.with_colours(commands, by_material)
    return sections.replaced(replaced)


def _put(
    table: list[Rgba], indexes: Mapping[Place, int], changes: Mapping[Place, Rgba]
) -> Iterator[tuple[Place, int]]:
    """Put the changes in a table, and yield each one's index. An entry that others still use stays."""
    in_use = {index for place, index in indexes.items() if place not in changes}
    known = {table[index]: index for index in sorted(in_use)}
    for place, index in indexes.items():
        if (colour := changes.get(place)) is None:
            continue
        if colour not in known:
            known[colour] = index = len(table) if index in in_use else index
            table[index : index + 1] = [colour]
            in_use.add(index)
        if known[colour] >= NONE:
            raise Damaged(f"its table of {place.kind.name} colours is full")
        yield place, known[colour]


def _spliced(section: Section, splices: list[tuple[int, int, bytes]]) -> Blob:
    """Return the section with ranges replaced, and with the offsets of the later tables moved."""
    parts, done = [section.data.slice(0, TABLE_FIELDS.stop)], TABLE_FIELDS.stop
    for at, size, new in sorted(splices):
        if at < done:
            raise Damaged("the tables of MAT3 overlap")
        parts += [section.data.slice(done, at), Blob.of(new)]
        done = at + size
    growths = [(at + size, len(new) - size) for at, size, new in splices if len(new) != size]
    offsets = [
        offset + sum(growth for end, growth in growths if end <= offset)
        for offset in map(section.offset, TABLE_FIELDS)
    ]
    if max(offsets) >> 32:
        raise Damaged("a table of MAT3 lies outside it")
    data = Blob.join([*parts, section.data.slice(done)]).overwrite({RECORDS_AT: big_words(offsets)})
    return data.padded(ALIGNMENT) if growths else data
