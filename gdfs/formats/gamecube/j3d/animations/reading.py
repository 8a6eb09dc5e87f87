"""An animation's bytes, as its content."""

import math
from struct import Struct, calcsize, unpack

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.formats.gamecube.j3d.animations.layout import (
    BCK,
    CENTRE,
    CURVE,
    INDEX,
    KINDS,
    LOOP_AT,
    MAGIC,
    MAX_NUMBERS,
    MAX_SHIFT,
    NO_SOUNDS,
    SECTION_AT,
    SOUND,
    SOUNDS,
    SOUNDS_AT,
    STEPS,
    TARGET,
    Content,
    Entry,
    Group,
    Pool,
    Sound,
    Track,
)
from gdfs.formats.gamecube.j3d.sections import MAX_NAME, MAX_RECORDS, NAME, OPENING, SHORT, WORD, Section


class Stored:
    """An animation file. Making one reads only its headers."""

    def __init__(self, data: Blob) -> None:
        head = data.read(0, SECTION_AT + 0x10)
        if head[:4] != MAGIC or head[4:8] not in KINDS:
            raise NotThisFormat
        self.data, self.kind = data, KINDS[head[4:8]]
        if data.size < SECTION_AT + self.kind.header_size or not head.startswith(self.kind.tag, SECTION_AT):
            raise Damaged(f"it has no {self.kind.tag.decode()} section")
        # Some of the game's BTKs claim a little more than they have.
        end = min(data.size, SECTION_AT + OPENING.unpack_from(head, SECTION_AT)[1])
        self.section = Section(self.kind.tag.decode(), SECTION_AT, data.slice(SECTION_AT, end))
        self.frames = self._short(self.kind.frames_at)

    def count(self, group: Group) -> int:
        if (count := self._short(group.count_at) // group.count_factor) > MAX_RECORDS:
            raise Damaged(f"it has {count} entries, and the limit is {MAX_RECORDS}")
        return count

    def content(self) -> Content:
        kind, reader = self.kind, _Reader(self.section)
        loop, shift = self.section.read(0, kind.header_size)[LOOP_AT : LOOP_AT + 2]
        if kind.has_shift and shift > MAX_SHIFT:
            raise Damaged(f"its angles are shifted by {shift} bits, and have only 16")
        groups = tuple(reader.entries(group, self.count(group)) for group in kind.groups)
        maya = self.section.offset(kind.maya_at) if kind.maya_at else 0
        return Content(loop, self.frames, groups, shift * kind.has_shift, maya, self._sounds())

    def sounds_at(self) -> int | None:
        (at,) = self.data.unpack(WORD, SOUNDS_AT)
        return int(at) if self.kind is BCK and at not in (0, NO_SOUNDS) else None

    def _sounds(self) -> tuple[Sound, ...] | None:
        if (at := self.sounds_at()) is None:
            return None
        first = at + SOUNDS.size
        records = self.data.slice(first, first + SOUND.size * self.data.unpack(SOUNDS, at)[0]).read()
        sounds = tuple(map(Sound._make, SOUND.iter_unpack(records)))
        _finite(tuple(frame for sound in sounds for frame in (sound.start, sound.end)))
        return sounds

    def _short(self, at: int) -> int:
        return int(self.section.unpack(SHORT, at)[0])


class _Reader:
    def __init__(self, section: Section) -> None:
        self._section = Section(section.tag, section.start, Blob.of(section.data.read()))
        self._numbers = 0

    def entries(self, group: Group, count: int) -> tuple[Entry, ...]:
        section, track = self._section, STEPS if group.pools[0].code == INDEX else CURVE
        layout = Struct(f"{track.size * len(group.tracks)}s{TARGET.size * group.has_target_in_record}s")
        entries = []
        for n, (tracks, target) in enumerate(section.records(group.records_at, layout, count)):
            entry = Entry(
                tuple(self._track(group.pool(k), *row) for k, row in enumerate(track.iter_unpack(tracks)))
            )
            if group.names_at:
                entry = entry._replace(
                    material=self._name(group, n), material_id=section.shorts(group.ids_at, 1, n)[0]
                )
            if group.target:
                entry = entry._replace(target=(target or section.table(group.targets_at, 1, n))[0])
            if group.centres_at:
                entry = entry._replace(centre=_finite(section.record(group.centres_at, CENTRE, n)))
            entries.append(entry)
        return tuple(entries)

    def _track(self, pool: Pool, keys: int, first: int, has_two_slopes: int = 0) -> Track:
        width = 1 if pool.code == INDEX or keys == 1 else 3 + bool(has_two_slopes)
        self._numbers += keys * width
        if self._numbers > MAX_NUMBERS:
            raise Damaged(f"its tracks hold more numbers than the limit of {MAX_NUMBERS:,}")
        size = calcsize(pool.code)
        stored = self._section.table(pool.offset_at, size * keys * width, size * first)
        numbers = _finite(unpack(f">{keys * width}{pool.code}", stored))
        if keys > 1 or pool.code == INDEX:
            return tuple(numbers[at : at + width] for at in range(0, len(numbers), width))
        return numbers[0] if keys else pool.absent

    def _name(self, group: Group, index: int) -> bytes:
        start = (
            self._section.offset(group.names_at) + self._section.record(group.names_at, NAME, 1 + index)[0]
        )
        return self._section.data.read(start, MAX_NAME).partition(b"\0")[0]


def _finite(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if not all(map(math.isfinite, numbers)):
        raise Damaged("it holds a value that is not a number")
    return numbers
