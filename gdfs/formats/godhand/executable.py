"""God Hand's executable, and the sizes of the two buffers that it loads the player's files into.

Each size is the argument of an allocation, put together from the low halves of two instructions.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import cached_property
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.limits import MIB
from gdfs.formats.base import Context, Facts, Packed, View, Views
from gdfs.formats.ps2.elf import INSTRUCTION_SIZE, Elf
from gdfs.media.tables import json_file
from gdfs.media.tables.columns import Integer
from gdfs.media.tables.table import excerpt, title_key


class Buffers(NamedTuple):
    """The sizes, in bytes."""

    player_buffer: int
    second_buffer: int


RETAIL = Buffers(1_992_704, 104_448)
STEP = 2048  # files are read in whole sectors
MAX_GROWTH = 64 * 1024  # of each; about 145 KB of the heap is said to be free
MAX_SIZE = 32 * MIB  # of an executable: the console's memory

# The words 3C04xxxx 26314200 3484xxxx 24050040, three of any kind, and 3C04xxxx, any, 3484xxxx.
_INSTRUCTIONS = re.compile(
    rb"\x00\x42\x31\x26(?<=..\x04\x3c....)..\x84\x34\x40\x00\x05\x24.{12}..\x04\x3c.{4}..\x84\x34", re.DOTALL
)
_SIZE, _SIZES_AT = Struct("<H6xH"), (0, 28)  # a size's high and low half; where each is, from the first word
_LOW_HALF_AT = 8


def buffer_sizes(executable: Blob) -> Buffers | None:
    """Return the sizes that an executable allocates, or None if it lacks the known instructions."""
    return None if (at := _find_instructions(executable)) is None else _read(executable, at)


class Executable(Elf):
    """Any PS2 executable. Only one that has the known instructions has a view."""

    @cached_property
    def _at(self) -> int | None:
        """The instructions' offset, or None if they are missing or hold sizes that gdfs would not set."""
        if (at := _find_instructions(self.data)) is None:
            return None
        return at if all(map(_is_allowed, _read(self.data, at), RETAIL)) else None

    def facts(self) -> Facts:
        return {**super().facts(), **(_read(self.data, self._at)._asdict() if self._at else {})}

    def views(self, context: Context) -> Views:
        return [View(f"{context.name}.json", self._render, self._apply)] if self._at else ()

    def _render(self) -> Blob:
        assert self._at
        return Blob.of(f"{json.dumps(_read(self.data, self._at)._asdict(), indent=2)}\n".encode())

    def _apply(self, saved: Blob) -> Packed:
        assert self._at
        old = _read(self.data, self._at)
        if (new := old._replace(**_parse(saved))) == old:
            return Packed(self.data)
        warning = "a buffer of another size was never tried in the game; test each stage for a hang"
        return Packed(_write(self.data, self._at, new), [warning] * (new != RETAIL))

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        """Merge the code by instruction, and give each buffer the largest size that a mod asks for."""
        at = self._at
        if not at or any(_find_instructions(version) != at for version in versions):
            return super().merge(versions, context)
        original = _read(self.data, at)
        if not (merged := super().merge([_write(version, at, original) for version in versions], context)):
            return None
        asked = zip(original, *(_read(version, at) for version in versions), strict=True)
        largest = Buffers(*(max(set(sizes) - {old}, default=old) for old, *sizes in asked))
        return merged._replace(data=_write(merged.data, at, largest))


def _find_instructions(executable: Blob) -> int | None:
    if executable.size > MAX_SIZE:
        return None
    places = [match.start() - INSTRUCTION_SIZE for match in _INSTRUCTIONS.finditer(executable.read())]
    return places[0] if len(places) == 1 and places[0] % INSTRUCTION_SIZE == 0 else None


def _read(executable: Blob, at: int) -> Buffers:
    halves = (executable.unpack(_SIZE, at + offset) for offset in _SIZES_AT)
    return Buffers(*(high << 16 | low for high, low in halves))


def _write(executable: Blob, at: int, sizes: Buffers) -> Blob:
    patches: dict[int, bytes] = {}
    for offset, size in zip(_SIZES_AT, sizes, strict=True):
        stored = size.to_bytes(4, "little")
        patches |= {at + offset: stored[2:], at + offset + _LOW_HALF_AT: stored[:2]}
    return executable.overwrite(patches)


def _is_allowed(size: int, retail: int) -> bool:
    return size in range(retail, retail + MAX_GROWTH + 1, STEP)


def _parse(saved: Blob) -> dict[str, int]:
    """Return the sizes that a saved view gives. It may leave one out."""
    pairs = json_file.load(saved, read_number=str)
    keys = " and ".join(Buffers._fields)
    if not isinstance(pairs, json_file.Pairs):
        raise PackError(f"it must be an object with the keys {keys}")
    sizes: dict[str, int] = {}
    for typed, value in pairs:
        if (key := title_key(typed)) not in Buffers._fields or key in sizes:
            raise PackError(f'it has the key "{excerpt(typed)}"; its keys are {keys}, once each')
        sizes[key] = _size(key, str(value).strip())
    return sizes


def _size(key: str, typed: str) -> int:
    retail = getattr(RETAIL, key)
    rule = f"it must be a multiple of {STEP} from {retail} to {retail + MAX_GROWTH}"
    try:
        size = Integer(key, 32).parse(typed) or 0
    except ValueError:
        size = 0
    if _is_allowed(size, retail):
        return size
    if _is_allowed(rounded := size + -size % STEP, retail):
        rule += f"; the next is {rounded}"
    raise PackError(f'{key}, "{excerpt(typed)}": {rule}')
