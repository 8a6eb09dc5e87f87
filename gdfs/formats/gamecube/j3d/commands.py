"""MDL3, in a BDL: each material as commands for the graphics chip, which repeat its textures' sizes.

The game writes them afresh for nearly every model that it loads, but not for the sea's distant islands.
"""

from collections.abc import Container, Iterator
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.formats.gamecube.j3d.sections import Section

LIST = Struct(">II")  # offset from this record, length
PARTS = Struct(">6xH8x")  # where in a list the texture commands start
COMMAND = Struct(">BB3s")  # LOAD, register, value
LISTS_AT, PARTS_AT = 0x0C, 0x10
LOAD = 0x61
MAX_COMMANDS = 256  # eight textures with palettes and sixteen stages take 144

# Registers. The first two kinds come one for each of a material's eight texture slots.
TEXTURE = (*range(0x94, 0x98), *range(0xB4, 0xB8))  # its index in TEX1
IMAGE = (*range(0x88, 0x8C), *range(0xA8, 0xAC))  # width - 1 and height - 1 in 10 bits each, then the format
ORDER = range(0x28, 0x30)  # two stages
SCALE = range(0x30, 0x40)  # width - 1 and then height - 1 in 16 bits, for each set of coordinates
SHADING = range(0xC0, 0xFE)  # these come after all of the above


class Stage(NamedTuple):
    slot: int | None  # None if it uses no texture
    coordinates: int

    @staticmethod
    def of(bits: int) -> "Stage":
        return Stage(bits & 7 if bits & 0x40 else None, bits >> 3 & 7)


def with_size(section: Section, textures: Container[int], width: int, height: int) -> Blob:
    """The section with a new size for these textures. No command is added, moved or removed."""
    patches = {}
    lists = section.records(LISTS_AT, LIST, section.count())
    for index, (offset, length) in enumerate(lists):
        start = section.offset(LISTS_AT) + LIST.size * index + offset
        (skip,) = section.record(PARTS_AT, PARTS, index)
        count = min(max(0, length - skip) // COMMAND.size, MAX_COMMANDS)
        commands = section.read(start + skip, count * COMMAND.size)
        for number, value in _resized(commands, textures, width - 1, height - 1):
            patches[start + skip + COMMAND.size * number + 2] = value.to_bytes(3, "big")
    return section.data.overwrite(patches)


def _resized(commands: bytes, textures: Container[int], *sides: int) -> Iterator[tuple[int, int]]:
    """The number and the new value of each command that holds the size."""
    slots: set[int] = set()
    stages: list[Stage] = []
    scales = 0  # since the last order, which is followed by a width and a height for each of its two stages
    for number, (operation, register, stored) in enumerate(COMMAND.iter_unpack(commands)):
        value = int.from_bytes(stored, "big")
        if operation != LOAD or register in SHADING:
            return
        if register in TEXTURE and value in textures:
            slots.add(TEXTURE.index(register))
        elif register in IMAGE and IMAGE.index(register) in slots:
            yield number, value & 0xF00000 | sides[1] << 10 | sides[0]
        elif register in ORDER:
            stages += [Stage.of(value), Stage.of(value >> 12)]
            scales = 0
        elif register in SCALE:
            coordinates, axis = divmod(SCALE.index(register), 2)
            likeliest = [*stages[-2:][scales // 2 :][:1], *(s for s in stages[::-1] if s.slot is not None)]
            if next((s.slot for s in likeliest if s.coordinates == coordinates), None) in slots:
                yield number, value & 0xFF0000 | sides[axis]
            scales += 1
