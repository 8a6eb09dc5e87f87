"""An animation's content, as bytes."""

from collections.abc import Sequence
from itertools import accumulate
from struct import pack

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.gamecube.j3d.animations.layout import (
    BCK,
    CENTRE,
    CURVE,
    INDEX,
    KINDS,
    LOOP_AT,
    MAGIC,
    MAX_NUMBERS,
    NO_SOUNDS,
    SECTION_AT,
    SHIFT_AT,
    SOUND,
    SOUNDS,
    SOUNDS_AT,
    STEPS,
    TARGET,
    Content,
    Entry,
    Group,
    Pool,
    Track,
)
from gdfs.formats.gamecube.j3d.animations.reading import Stored
from gdfs.formats.gamecube.j3d.sections import ALIGNMENT, FILE_SIZE_AT, NONE, SECTION_SIZE_AT, SHORT, WORD
from gdfs.formats.gamecube.rarc_tables import name_hash

_MOST = 0xFFFF  # of anything that a header or a record counts


def write(stored: Stored, content: Content) -> Blob:
    """Return the file with other content. What gdfs does not understand of its headers stays."""
    kind = stored.kind
    section = _SectionWriter(stored.section.read(0, kind.header_size))
    section.put(LOOP_AT, bytes([content.loop]))
    section.put(kind.frames_at, SHORT.pack(content.frames))
    if kind.has_shift:
        section.put(SHIFT_AT, bytes([content.shift]))
    if kind.maya_at:
        section.put(kind.maya_at, WORD.pack(content.maya))
    for group, entries in zip(kind.groups, content.groups, strict=True):
        section.add_group(group, entries)

    file = Blob.join([stored.data.slice(0, SECTION_AT), section.finished()])
    if content.sounds is not None:
        at = stored.sounds_at()
        opening = SOUNDS.pack(len(content.sounds), stored.data.unpack(SOUNDS, at)[1] if at else b"")
        block = opening + b"".join(SOUND.pack(*sound) for sound in content.sounds)
        file = file.overwrite({SOUNDS_AT: WORD.pack(file.size), file.size: block}).padded(ALIGNMENT)
    elif kind is BCK:
        file = file.overwrite({SOUNDS_AT: WORD.pack(NO_SOUNDS)})
    return file.overwrite({FILE_SIZE_AT: WORD.pack(file.size)})


def blank(word: bytes) -> Blob:
    """Return an animation with no entries, of the kind whose file has this second word."""
    kind = KINDS[word]
    section = _SectionWriter(kind.tag.ljust(kind.header_size, b"\0")).finished()
    header = MAGIC + word + pack(">II", SECTION_AT + section.size, 1)
    return Blob.join([Blob.of(header.ljust(SECTION_AT, b"\xff")), section])


class _SectionWriter:
    def __init__(self, header: bytes) -> None:
        self._data = bytearray(header)
        self._numbers = 0

    def put(self, at: int, data: bytes) -> None:
        self._data[at : at + len(data)] = data

    def finished(self) -> Blob:
        data = Blob.of(self._data).padded(ALIGNMENT)
        return data.overwrite({SECTION_SIZE_AT: WORD.pack(data.size)})

    def add_group(self, group: Group, entries: Sequence[Entry]) -> None:
        pools = {pool: _PoolWriter(pool) for pool in group.pools}
        records = bytearray()
        for entry in entries:
            records += b"".join(pools[group.pool(n)].add(track) for n, track in enumerate(entry.tracks))
            records += TARGET.pack(entry.target, b"\xff" * 3) * group.has_target_in_record
        self._numbers += sum(writer.numbers for writer in pools.values())
        if self._numbers > MAX_NUMBERS:
            raise PackError(f"its tracks hold more numbers than the limit of {MAX_NUMBERS:,}")

        self.put(group.count_at, SHORT.pack(len(entries) * group.count_factor))
        self._add_table(group.records_at, bytes(records))
        for pool, writer in pools.items():
            self.put(pool.length_at, SHORT.pack(writer.length))
            self._add_table(pool.offset_at, b"".join(writer.runs))
        if group.names_at:
            self._add_table(group.ids_at, b"".join(SHORT.pack(entry.material_id) for entry in entries))
            self._add_table(group.names_at, _name_table([entry.material for entry in entries]))
        if group.targets_at:
            self._add_table(group.targets_at, bytes(entry.target for entry in entries))
        if group.centres_at:
            self._add_table(group.centres_at, b"".join(CENTRE.pack(*entry.centre) for entry in entries))

    def _add_table(self, field: int, table: bytes) -> None:
        self.put(field, WORD.pack(len(self._data) if table else 0))
        self._data += table + bytes(-len(table) % 4)


class _PoolWriter:
    """The numbers of many tracks. Equal tracks share theirs."""

    def __init__(self, pool: Pool) -> None:
        self._code = pool.code
        self.runs: dict[bytes, int] = {}  # in order, each with the index of its first number
        self.length = self.numbers = 0  # as stored, and before any are shared

    def add(self, track: Track) -> bytes:
        """Return the track's part of its record."""
        keys = track if isinstance(track, tuple) else ((track,),)
        numbers = [number for key in keys for number in key]
        run = pack(f">{len(numbers)}{self._code}", *numbers)
        self.numbers += len(numbers)
        if run not in self.runs:
            self.runs[run], self.length = self.length, self.length + len(numbers)
        if self.length > _MOST:
            raise PackError(f"its keys need more than the {_MOST:,} numbers of one kind that it can hold")
        if self._code == INDEX:
            return STEPS.pack(len(keys), self.runs[run])
        return CURVE.pack(len(keys), self.runs[run], len(keys[0]) == 4)


def _name_table(names: Sequence[bytes]) -> bytes:
    *starts, end = accumulate((len(name) + 1 for name in names), initial=4 + 4 * len(names))
    if end > _MOST:
        raise PackError(f"its materials' names take {end:,} bytes, and it can hold {_MOST:,}")
    rows = [pack(">HH", name_hash(name), start) for name, start in zip(names, starts, strict=True)]
    return pack(">HH", len(names), NONE) + b"".join(rows) + b"".join(name + b"\0" for name in names)
