"""Where `relocate` puts a changed entry, and what it moves to make room."""

from itertools import pairwise
from random import Random

import pytest

from gdfs.core.blob import Blob
from gdfs.formats import placement
from gdfs.formats.placement import COSTLY_MOVE, relocate

BIG = COSTLY_MOVE + 32


def placed(size, extents, new_sizes, alignment=lambda slot: 32, **options):
    """The starts, and the image's size."""
    changes = {slot: Blob.zeros(new_size) for slot, new_size in new_sizes.items()}
    data, starts = relocate(Blob.zeros(size), dict(enumerate(extents)), changes, alignment, **options)
    return starts, data.size


def any_slot(slot):
    return True


def test_without_a_medium_a_grown_entry_goes_to_the_end():
    assert placed(1000, [(0, 30), (32, 64)], {0: 32}) == ({0: 0}, 1000)
    assert placed(1000, [(0, 30), (32, 64)], {0: 33}) == ({0: 1024}, 1057)


def test_it_takes_the_tightest_gap_that_its_alignment_allows():
    extents = [(0, 32), (32, 64), (512, 520), (640, 1024)]
    assert placed(1024, extents, {0: 96}, medium_size=1024) == ({0: 544}, 1024)
    assert placed(1024, extents, {0: 97}, medium_size=1024) == ({0: 64}, 1024)
    assert placed(1024, extents, {0: 96}, lambda slot: 256, medium_size=1024) == ({0: 256}, 1024)


def test_one_gap_holds_several_entries():
    extents = [(0, 0), (0, 0), (0, 32), (160, 1024)]
    assert placed(1024, extents, {0: 40, 1: 64}, medium_size=1024) == ({1: 32, 0: 96}, 1024)


def test_a_gap_that_is_not_free_is_passed_over():
    extents = [(0, 32), (32, 64), (128, 256), (512, 1024)]
    options = {"medium_size": 1024, "is_free": lambda start, end: start >= 256}
    assert placed(1024, extents, {0: 40}, **options) == ({0: 256}, 1024)


def test_the_place_that_one_entry_leaves_is_a_gap_for_another():
    extents = [(0, 32), (32, 64), (64, 256), (256, 512)]
    assert placed(768, extents, {0: 100, 2: 256}, medium_size=768) == ({0: 64, 2: 512}, 768)


def test_the_last_entry_does_not_grow_off_the_medium_while_there_is_a_gap():
    assert placed(1024, [(0, 32), (900, 992), (992, 1024)], {2: 33}, medium_size=1024) == ({2: 32}, 1024)
    assert placed(1024, [(0, 32), (32, 1024)], {1: 1000}, medium_size=1024) == ({1: 32}, 1032)


def test_a_costly_entry_moves_only_what_is_in_its_way():
    extents = [(0, BIG), (BIG, BIG + 32), (BIG + 32, BIG + 64)]
    assert placed(BIG + 64, extents, {0: BIG + 32}, can_displace=any_slot) == ({0: 0, 1: BIG + 64}, BIG + 96)


@pytest.mark.parametrize(
    ("size", "next_size", "options"),
    [
        (COSTLY_MOVE - 64, 32, {}),
        (BIG, BIG + 64, {}),
        (BIG, 32, {"can_displace": lambda slot: slot != 1}),
        (BIG, 32, {"is_free": lambda start, end: start != BIG}),
        (BIG, 32, {"is_free": lambda start, end: start != BIG + 48}),
    ],
    ids=["cheap", "the other costs more", "the other is fixed", "hidden bytes before", "hidden bytes after"],
)
def test_it_moves_itself_otherwise(size, next_size, options):
    extents = [(0, size), (size + 16, size + 16 + next_size)]
    options = {"can_displace": any_slot} | options
    assert placed(3 * BIG, extents, {0: size + 64}, **options)[0] == {0: 3 * BIG}


def test_a_gap_is_better_than_displacing():
    extents, options = [(0, BIG), (BIG, BIG + 32)], {"medium_size": 3 * BIG, "can_displace": any_slot}
    assert placed(3 * BIG, extents, {0: BIG + 1}, **options) == ({0: BIG + 32}, 3 * BIG)


def test_displaced_entries_that_shared_their_bytes_still_do():
    extents = [(0, BIG), (BIG, BIG + 32), (BIG, BIG + 32)]
    starts, _ = placed(BIG + 32, extents, {0: BIG + 1}, can_displace=any_slot)
    assert starts == {0: 0, 1: BIG + 32, 2: BIG + 32}


def test_nothing_of_a_shrunk_or_displaced_entry_is_left_behind(monkeypatch):
    monkeypatch.setattr(placement, "COSTLY_MOVE", 4)
    extents, changes = {0: (0, 4), 1: (4, 8), 2: (8, 12)}, {0: Blob.of(b"AAAAA"), 2: Blob.of(b"C")}
    data, _ = relocate(Blob.of(b"aaaabbbbcccc"), extents, changes, lambda slot: 4, can_displace=any_slot)
    assert data.read() == b"AAAAA\0\0\0C\0\0\0bbbb"


def test_every_entry_reads_back_whatever_moves(monkeypatch):
    monkeypatch.setattr(placement, "COSTLY_MOVE", 40)
    for seed in range(2000):
        random = Random(seed)
        old = random.randbytes(300)
        cuts = sorted(random.choices(range(0, 301, 4), k=12))
        spans = [span for span in pairwise(cuts) if random.random() < 0.7] or [(0, 0)]
        extents = dict(enumerate([*spans, random.choice(spans), random.choice(spans)]))
        before = {slot: old[start:end] for slot, (start, end) in extents.items()}
        changes = {
            slot: random.choice([before[slot], b"", random.randbytes(random.randrange(120))])
            for slot in random.sample(sorted(extents), 3)
        }
        data, starts = relocate(
            Blob.of(old),
            extents,
            {slot: Blob.of(new) for slot, new in changes.items()},
            lambda slot: 4 << slot % 3,
            medium_size=random.choice([0, 200, 300, 500]),
            can_displace=lambda slot: slot != 2,
        )
        assert 2 in changes or 2 not in starts, seed
        for slot, wanted in (before | changes).items():
            start = starts.get(slot, extents[slot][0])
            assert data.read(start, len(wanted)) == wanted, seed
            assert start == extents[slot][0] or start % (4 << slot % 3) == 0, seed
