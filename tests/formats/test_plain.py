"""Merging files by their bytes."""

import tracemalloc
from itertools import permutations
from random import Random

import pytest

from gdfs.core.blob import Blob
from gdfs.core.limits import MIB
from gdfs.formats import plain
from gdfs.formats.base import Context

ORIGINAL = bytes(range(1, 65))


def patched(data, changes):
    return Blob.of(data).overwrite(changes).read()


def merged(*versions, original=ORIGINAL, name="table.bin"):
    packed = plain.merge_plain(Blob.of(original), list(map(Blob.of, versions)), Context(name))
    return packed and (packed.data.read(), packed.warnings)


def test_changes_that_do_not_overlap_combine_in_any_order(monkeypatch):
    monkeypatch.setattr(plain, "CHUNK_SIZE", 24)
    random = Random(1)
    for _ in range(20):
        places = random.sample(range(64), 9)
        mods = [{at: random.randbytes(1) for at in places[first::3]} for first in range(3)]
        wanted = patched(ORIGINAL, mods[0] | mods[1] | mods[2])
        for order in permutations(mods):
            assert merged(*(patched(ORIGINAL, mod) for mod in order)) == (wanted, [])


def test_the_same_change_twice_is_no_clash():
    one, other = patched(ORIGINAL, {3: b"a", 9: b"b"}), patched(ORIGINAL, {3: b"a", 10: b"c"})
    assert merged(one, other) == (patched(ORIGINAL, {3: b"a", 9: b"bc"}), [])


def test_a_clash_names_its_offset_and_leaves_out_all_of_the_earlier_mod(monkeypatch):
    monkeypatch.setattr(plain, "CHUNK_SIZE", 16)
    bystander, loser, winner = {0: b"x"}, {5: b"y", 0x2A: b"y"}, {0x2A: b"z"}
    data, (warning,) = merged(*(patched(ORIGINAL, mod) for mod in (bystander, loser, winner)))
    assert data == patched(ORIGINAL, bystander | winner)
    assert "offset 0x2A" in warning


def test_another_length_is_not_merged():
    assert merged(patched(ORIGINAL, {0: b"x"}), ORIGINAL + b"y") is None


@pytest.mark.parametrize(
    ("name", "head"),
    [
        *((name, b"") for name in ("OP.SFD", "intro.thp", "n2i_link_0.aw", "icon.tpl", "004.mot", "a.bva")),
        *(("0003.bin", head) for head in (b"THP\0", b"\0\0\1\xba", b"J3D1", b"VAGp", b"\x89PNG", b"Yaz0")),
        ("0003.bin", b"\x80\0\0\x1c" + bytes(22) + b"(c)CRI"),
    ],
)
def test_media_are_never_mixed(name, head):
    original = patched(ORIGINAL, {0: head})
    assert (
        merged(patched(original, {50: b"x"}), patched(original, {60: b"y"}), original=original, name=name)
        is None
    )


def test_a_large_file_is_not_held_in_memory():
    original = Blob.zeros(64 * MIB)
    mods = [original.overwrite({at + mod: b"\1" for at in range(0, original.size, MIB)}) for mod in (0, 1)]
    merged(patched(ORIGINAL, {0: b"x"}), ORIGINAL)  # so that importing is not measured
    tracemalloc.start()
    packed = plain.merge_plain(original, mods, Context("big.bin"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert packed.data.read(63 * MIB - 1, 4) == b"\0\1\1\0"
    assert peak < 16 * MIB
