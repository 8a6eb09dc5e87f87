"""The commands of MDL3 that load a material's colours. The game draws a BDL with these, not with MAT3."""

from collections import Counter
from collections.abc import Mapping
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d.commands import LIST, LISTS_AT, LOAD
from gdfs.formats.gamecube.j3d.sections import ALIGNMENT, WORD, Section

TRANSFER, TRANSFER_HEADER = 0x10, Struct(">xHH")  # the number of words less one, and the first's address
_SIZES = {0: 1, 0x08: 6, LOAD: 5}  # of the other commands
_ADDRESSES = {
    0x100A: ("ambient", 0),
    0x100B: ("ambient", 1),
    0x100C: ("material", 0),
    0x100D: ("material", 1),
}
_REGISTERS = range(0xE0, 0xE8)  # red with alpha, then blue with green, for each of four colours
_IS_KONST, _CHANNEL = 1 << 23, 0x7FF
MAX_LIST = 1 << 14  # bytes; the longest material takes under 2,000

Changes = Mapping[tuple[str, int], tuple[int, ...]]  # a material's new colours, by kind and slot


def with_colours(section: Section, changes: Mapping[int, Changes]) -> Blob:
    """Return the section with new colours for these materials. One that shares its list gets a copy."""
    pairs_at = section.offset(LISTS_AT)
    lists = [
        (pairs_at + LIST.size * material + offset, length)
        for material, (offset, length) in enumerate(section.records(LISTS_AT, LIST, section.count()))
    ]
    users, data = Counter(start for start, _ in lists), bytearray(section.data.read())
    for material, (start, length) in enumerate(lists):
        if material in changes:
            if length > MAX_LIST:
                raise Damaged(f"a list of MDL3 has {length} bytes, and the limit is {MAX_LIST}")
            commands = _recoloured(bytearray(section.read(start, length)), changes[material])
            if users[start] > 1:
                start, pair_at = len(data), pairs_at + LIST.size * material
                LIST.pack_into(data, pair_at, start - pair_at, length)
                commands += bytes(-length % ALIGNMENT)
            data[start : start + length] = commands
    return Blob.of(data)


def _recoloured(commands: bytearray, changes: Changes) -> bytearray:
    at = 0
    while at + TRANSFER_HEADER.size <= len(commands):
        if (operation := commands[at]) == TRANSFER:
            more, first = TRANSFER_HEADER.unpack_from(commands, at)
            at += TRANSFER_HEADER.size
            for address, key in _ADDRESSES.items():
                start = at + WORD.size * (address - first)
                if key in changes and first <= address <= first + more and start + WORD.size <= len(commands):
                    commands[start : start + WORD.size] = bytes(changes[key])
            at += WORD.size * (more + 1)
            continue
        if operation not in _SIZES:
            raise Damaged(f"a list of MDL3 holds command 0x{operation:02X}, which is unknown")
        if operation == LOAD and commands[at + 1] in _REGISTERS:
            WORD.pack_into(commands, at + 1, _register(WORD.unpack_from(commands, at + 1)[0], changes))
        at += _SIZES[operation]
    return commands


def _register(word: int, changes: Changes) -> int:
    """Return the word that loads half of a register's or a konst's colour, with any change to it."""
    number, is_second = divmod(_REGISTERS.index(word >> 24), 2)
    if not (colour := changes.get(("konst", number) if word & _IS_KONST else ("register", number - 1))):
        return word
    red, green, blue, alpha = (channel & _CHANNEL for channel in colour)
    return word & ~(_CHANNEL << 12 | _CHANNEL) | (green << 12 | blue if is_second else alpha << 12 | red)
