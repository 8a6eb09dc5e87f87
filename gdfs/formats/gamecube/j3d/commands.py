"""MDL3, in a BDL: each material as commands for the graphics chip, which repeat its textures' headers.

The game writes these commands afresh, in place, when it loads a model, but not all of them for the sea's
distant islands.
"""

from collections.abc import Iterator, Mapping, Sequence
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.formats.gamecube.bti_header import Header
from gdfs.formats.gamecube.j3d.sections import Section

LIST = Struct(">II")  # offset from this record, length
PARTS = Struct(">6xH8x")  # where in a list the texture commands start
COMMAND, VALUE_AT = Struct(">BB3s"), 2  # LOAD, register, value
LISTS_AT, PARTS_AT = 0x0C, 0x10
LOAD = 0x61
MAX_COMMANDS = 256  # eight textures with palettes and sixteen stages take 144

# Registers. The first five kinds come one for each of a material's eight texture slots.
SAMPLER, MIPMAP_RANGE, IMAGE, TEXTURE, PALETTE = (
    (*range(first, first + 4), *range(first + 0x20, first + 0x24)) for first in (0x80, 0x84, 0x88, 0x94, 0x98)
)
PALETTE_LOAD = 0x65  # for the texture that was named last
ORDER = range(0x28, 0x30)  # two stages
SCALE = range(0x30, 0x40)  # width - 1 and then height - 1 in 16 bits, for each set of coordinates
SHADING = range(0xC0, 0xFE)  # these come after all of the above

_CHIPS_MIN_FILTERS = {0: 0, 1: 4, 2: 1, 3: 5, 4: 2, 5: 6}  # by the header's number


class Command(NamedTuple):
    at: int  # where its value is in the section
    register: int
    value: int

    def with_field(self, lowest_bit: int, bits: int, new: int) -> "Command":
        mask = (1 << bits) - 1 << lowest_bit
        return self._replace(value=self.value & ~mask | new << lowest_bit & mask)


class Stage(NamedTuple):
    slot: int | None  # None if it uses no texture
    coordinates: int

    @staticmethod
    def of(bits: int) -> "Stage":
        return Stage(bits & 7 if bits & 0x40 else None, bits >> 3 & 7)


def with_headers(section: Section, headers: Mapping[int, Header]) -> Blob:
    """Return the section with its commands matching these headers, by index in TEX1. No command moves."""
    changed = [
        command
        for commands in _texture_commands(section)
        for command in (*_textures_updated(commands, headers), *_scales_updated(commands, headers))
    ]
    return section.data.overwrite({at: value.to_bytes(3, "big") for at, _, value in changed})


def palette_loads(section: Section, texture: int) -> set[bool]:
    """Return, for each material that uses a texture, whether it has the commands that load a palette."""
    return {
        any(other.register == PALETTE[TEXTURE.index(register)] for other in commands)
        for commands in _texture_commands(section)
        for _, register, value in commands
        if register in TEXTURE and value == texture
    }


def _texture_commands(section: Section) -> Iterator[list[Command]]:
    """Yield the commands of each material that concern its textures."""
    for index, (offset, length) in enumerate(section.records(LISTS_AT, LIST, section.count())):
        (skip,) = section.record(PARTS_AT, PARTS, index)
        start = section.offset(LISTS_AT) + LIST.size * index + offset + skip
        count = min(max(0, length - skip) // COMMAND.size, MAX_COMMANDS)
        commands: list[Command] = []
        for operation, register, value in COMMAND.iter_unpack(section.read(start, count * COMMAND.size)):
            if operation != LOAD or register in SHADING:
                break
            at = start + COMMAND.size * len(commands) + VALUE_AT
            commands.append(Command(at, register, int.from_bytes(value, "big")))
        yield commands


def _textures_updated(commands: Sequence[Command], headers: Mapping[int, Header]) -> Iterator[Command]:
    """Yield the new commands for each texture. They follow the one that names it."""
    header = None
    for command in commands:
        if command.register in TEXTURE:
            header = headers.get(command.value)
        elif header is None:
            continue
        elif command.register in IMAGE:
            size = header.width - 1 | header.height - 1 << 10
            yield command.with_field(0, 20, size).with_field(20, 4, header.kind)
        elif command.register in SAMPLER:
            wrapped = command.with_field(0, 2, header.wrap_s).with_field(2, 2, header.wrap_t)
            min_filter = _CHIPS_MIN_FILTERS.get(header.min_filter, 0)
            yield wrapped.with_field(4, 1, header.mag_filter).with_field(5, 3, min_filter)
        elif command.register in MIPMAP_RANGE:  # in sixteenths, where a header has eighths
            yield command.with_field(0, 8, 2 * header.min_lod).with_field(8, 8, 2 * header.max_lod)
        elif command.register == PALETTE_LOAD:  # in rows of 16 colours
            yield command.with_field(10, 11, 16 if header.colours > 16 else 1)
        elif command.register in PALETTE:
            yield command.with_field(10, 2, header.palette_kind)


def _scales_updated(commands: Sequence[Command], headers: Mapping[int, Header]) -> Iterator[Command]:
    """Yield the new commands that scale each set of coordinates to the texture that a stage uses it with."""
    slots: dict[int | None, Header] = {}
    stages: list[Stage] = []
    scales = 0  # since the last order, which is followed by a width and a height for each of its two stages
    for command in commands:
        _, register, value = command
        if register in TEXTURE and value in headers:
            slots[TEXTURE.index(register)] = headers[value]
        elif register in ORDER:
            stages += [Stage.of(value), Stage.of(value >> 12)]
            scales = 0
        elif register in SCALE:
            coordinates, axis = divmod(SCALE.index(register), 2)
            likeliest = [*stages[-2:][scales // 2 :][:1], *(s for s in stages[::-1] if s.slot is not None)]
            if header := slots.get(next((s.slot for s in likeliest if s.coordinates == coordinates), None)):
                yield command.with_field(0, 16, (header.width, header.height)[axis] - 1)
            scales += 1
