"""Shifting entries, where a container is repacked again and again."""

from random import Random

from gdfs.core.blob import Blob
from gdfs.formats.layout import Shifter
from tests.counting import spy

ENTRIES, SIZE = 500, 16
DATA = Blob.of(Random(0).randbytes(SIZE * (ENTRIES + 1)))
EXTENTS = {slot: (SIZE * (slot + 1), SIZE * (slot + 2)) for slot in range(ENTRIES)}


def test_each_shift_is_of_its_own_changes_whatever_came_before():
    random, shifter, changes = Random(1), Shifter(DATA, EXTENTS, SIZE), {}
    for _ in range(100):
        for slot in random.sample(range(ENTRIES), 5):
            changes[slot] = Blob.of(random.randbytes(random.randrange(50)))
        del changes[random.choice(list(changes))]
        expected, starts = DATA.read(0, SIZE), {}
        for slot, extent in EXTENTS.items():
            starts[slot] = len(expected)
            expected += changes.get(slot, DATA.slice(*extent)).padded(SIZE).read()
        shifted = shifter.shift(changes)
        assert (shifted.patched({}).read(), shifted.starts, shifted.size) == (expected, starts, len(expected))


def test_one_more_change_does_not_cost_all_the_others(monkeypatch):
    shifter, changes = Shifter(DATA, EXTENTS, SIZE), dict.fromkeys(EXTENTS, Blob.zeros(40))
    shifter.shift(changes)
    cuts = spy(monkeypatch, Shifter, "_cut")
    assert shifter.shift(changes | {250: Blob.zeros(60)}).size == SIZE + 48 * ENTRIES + SIZE
    assert 0 < len(cuts) <= ENTRIES // 10
