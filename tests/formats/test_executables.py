"""Merging DOL, REL and ELF executables, and the sizes of God Hand's buffers."""

import json
from itertools import permutations
from struct import pack, unpack_from

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Context
from gdfs.formats.godhand.executable import buffer_sizes
from tests.formats.specimens.executables import ALLOCATIONS, ALLOCATIONS_AT, CODE, DATA, dol, elf, rel
from tests.formats.test_plain import patched
from tests.support import edited, edited_with_warnings, opened, read

TEXT, NUMBERS = bytes(range(64)), bytes(range(100, 132))
SECTIONS = {0: (CODE, TEXT), 7: (DATA, NUMBERS)}
DOL, REL, ELF = dol(SECTIONS), rel(TEXT, NUMBERS), elf(TEXT[:32] + ALLOCATIONS + TEXT)
FREE = 0x803FCFA0


def merged(original, *versions):
    packed = opened(original).identity.format.merge(list(map(Blob.of, versions)), Context("file"))
    return packed and (packed.data.read(), packed.warnings)


def loaded(data):
    """What the console's loader makes of a DOL: each section's kind and bytes, by its address."""
    offsets, addresses, sizes = (unpack_from(">18I", data, at) for at in (0, 0x48, 0x90))
    assert not any(offset % 32 for offset in offsets)
    return {
        addresses[slot]: ("code" if slot < 7 else "data", data[offsets[slot] :][: sizes[slot]])
        for slot in range(18)
        if sizes[slot]
    }


@pytest.mark.parametrize(
    ("original", "at"), [(DOL, 0x108), (REL, 0x74), (ELF, 0x108)], ids=["DOL", "REL", "ELF"]
)
def test_instructions_combine_and_parts_of_one_clash(original, at):
    first, neighbour, same = (patched(original, {at + n: b"\xee"}) for n in (3, 4, 0))
    assert merged(original, first, neighbour) == (patched(original, {at + 3: b"\xee\xee"}), [])
    data, (warning,) = merged(original, patched(first, {at + 8: b"\xee"}), same)
    assert data == same
    assert f"offset 0x{at:X}" in warning


def test_a_dol_merges_by_address_wherever_each_mod_keeps_its_sections():
    mods = [
        dol({0: (CODE, patched(TEXT, {0: b"hook"})), 1: (FREE, b"a" * 40), 7: (DATA, NUMBERS)}),
        dol({7: (DATA, patched(NUMBERS, {4: b"nine"})), 1: (FREE + 64, b"b" * 32), 0: (CODE, TEXT)}),
        dol({0: (CODE, TEXT + b"c" * 32), 7: (DATA, NUMBERS), 8: (DATA + 64, b"d" * 4)}, entry=CODE + 64),
    ]
    ((data, warnings),) = {
        (data, tuple(texts)) for data, texts in (merged(DOL, *o) for o in permutations(mods))
    }
    assert loaded(data) == {
        CODE: ("code", patched(TEXT, {0: b"hook"}) + b"c" * 32),
        FREE: ("code", b"a" * 40),
        FREE + 64: ("code", b"b" * 32),
        DATA: ("data", patched(NUMBERS, {4: b"nine"})),
        DATA + 64: ("data", b"d" * 4),
    }
    assert (unpack_from(">I", data, 0xE0), warnings) == ((CODE + 64,), ())


def test_a_clash_in_a_dol_names_the_address():
    _, (warning,) = merged(DOL, patched(DOL, {0x144: b"a"}), patched(DOL, {0x147: b"b"}))
    assert "offset 0x144 (address 0x80400004)" in warning


def test_added_sections_that_overlap_clash_and_equal_ones_do_not():
    hooked = SECTIONS | {0: (CODE, patched(TEXT, {0: b"hook"}))}
    earlier, later = dol(hooked | {1: (FREE, b"a" * 64)}), dol(SECTIONS | {1: (FREE + 32, b"b" * 64)})
    data, (warning,) = merged(DOL, earlier, later)
    assert loaded(data) == loaded(later)
    assert "address 0x803FCFC0" in warning
    data, warnings = merged(DOL, earlier, dol(SECTIONS | {2: (FREE, b"a" * 64)}))
    assert (loaded(data), warnings) == (loaded(earlier), [])


def test_more_sections_than_slots_clash():
    mods = [dol(SECTIONS | {1: (FREE + 32 * n, bytes([n]) * 32)}) for n in range(7)]
    data, (warning,) = merged(DOL, *mods)
    assert loaded(data).keys() == {CODE, DATA, *(FREE + 32 * n for n in range(1, 7))}
    assert "more sections" in warning


@pytest.mark.parametrize(
    ("original", "version"),
    [
        (DOL, dol({0: (CODE, TEXT)})),
        (DOL, dol(SECTIONS | {0: (CODE, TEXT[:32])})),
        (DOL, b"no executable"),
        (REL, rel(TEXT + bytes(4), NUMBERS[4:])),
        (REL, patched(REL, {len(REL) - 9: b"\x0c"})),
        (ELF, elf(ELF[0x100:], address=0x200000)),
        (ELF, ELF + bytes(4)),
    ],
    ids=["removed", "shortened", "other bytes", "sizes", "relocations", "moved", "longer"],
)
def test_what_moves_the_code_is_not_merged(original, version):
    assert merged(original, patched(original, {len(original) // 2 + 20: b"x"}), version) is None


def with_buffers(**sizes):
    return edited(ELF, {"file.json": json.dumps(sizes).encode()})


def test_the_buffers_are_read_and_raised():
    assert json.loads(read(ELF, "file.json")) == {"player_buffer": 1_992_704, "second_buffer": 104_448}
    saved = b'\xef\xbb\xbf{"Second Buffer": "0x1A000", "player_buffer": 2058240.0}'
    data, (warning,) = edited_with_warnings(ELF, {"file.json": saved})
    words = {ALLOCATIONS_AT: pack("<I", 0x3C04001F), ALLOCATIONS_AT + 36: pack("<I", 0x3484A000)}
    assert data == patched(ELF, words)
    assert buffer_sizes(Blob.of(data)) == (2_058_240, 106_496)
    assert "never tried in the game" in warning


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ('{"player_buffer": 2000000}', "multiple of 2048 from 1992704 to 2058240; the next is 2000896"),
        ('{"player_buffer": 2060288}', "to 2058240$"),
        ('{"second_buffer": 102400}', "from 104448 to 169984$"),
        ('{"second_buffer": null}', "second_buffer"),
        ('{"player_bufer": 1994752}', "its keys are player_buffer and second_buffer"),
        ('{"player_buffer": 1994752, "player_buffer": 1992704}', "once each"),
        ("[1994752]", "must be an object"),
    ],
)
def test_sizes_that_are_refused(saved, cause):
    with pytest.raises(PackError, match=cause):
        edited(ELF, {"file.json": saved.encode()})


@pytest.mark.parametrize(
    "data",
    [elf(TEXT), elf(ALLOCATIONS * 2), elf(b"\0" + ALLOCATIONS), patched(ELF, {ALLOCATIONS_AT + 30: b"\5"})],
    ids=["absent", "twice", "unaligned", "another register"],
)
def test_without_the_known_instructions_there_is_no_view(data):
    assert (buffer_sizes(Blob.of(data)), opened(data).identity.format.views(Context("file"))) == (None, ())


def test_two_mods_that_raise_a_buffer_get_the_larger_size():
    low_half = patched(with_buffers(player_buffer=0x1E7000, second_buffer=0x1A000), {0x100: b"code"})
    high_half = with_buffers(player_buffer=0x1F6800)
    wanted = patched(with_buffers(player_buffer=0x1F6800, second_buffer=0x1A000), {0x100: b"code"})
    assert merged(ELF, low_half, high_half) == merged(ELF, high_half, low_half) == (wanted, [])
