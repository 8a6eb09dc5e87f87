"""Random changes to a DAT's numbered slots, in up to three stacked mods, against a dictionary."""

import itertools
import random
from contextlib import nullcontext

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.api.support import image, report, writing
from tests.support import contents
from tests.support import gdfs as command

pytestmark = pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")

TAGS = "mot", "seq", "md"
SLOTS = 8


def content(number):
    return (b"%-16d" % number) * 4 * (1 + number % 3)


def dat_of(top, tags):
    """Gives the file, and its entries by name."""
    slots = [tag and (tag, content(slot)) for slot, tag in enumerate(tags)]
    (top / "x.dat").write_bytes(ps2.dat(slots))
    return top / "x.dat", {f"{slot:03}.{held[0]}": held[1] for slot, held in enumerate(slots) if held}


def test_a_move_through_a_freed_slot(tmp_path, mod):
    source, entries = dat_of(tmp_path, ["md", "md", None, "mot", "seq"])
    with writing(source, mod) as dat:
        (dat / "004.seq").unlink()
        (dat / "003.mot").rename("004.mot")
        (dat / "004.mot").rename("002.mot")
    entries["002.mot"] = entries.pop("003.mot")
    del entries["004.seq"]
    assert contents(image(source, mod)) == entries


def test_a_later_mod_moves_what_an_earlier_one_added(tmp_path):
    source, entries = dat_of(tmp_path, ["mot", None])
    mods = tmp_path / "first", tmp_path / "second"
    with writing(source, mods[0]) as dat:
        (dat / "002.seq").write_bytes(content(2))
        (dat / "003.seq").write_bytes(content(3))
    with writing(source, *mods) as dat:
        (dat / "002.seq").rename("001.seq")
    assert contents(image(source, *mods)) == entries | {"001.seq": content(2), "003.seq": content(3)}


def test_a_slot_outlives_the_entry_that_made_room_for_it(tmp_path):
    source, entries = dat_of(tmp_path, ["mot", "seq"])
    mods = tmp_path / "first", tmp_path / "second"
    with writing(source, mods[0]) as dat:
        (dat / "004.mot").write_bytes(content(4))
        (dat / "003.mot").write_bytes(content(3))
    with writing(source, *mods) as dat:
        (dat / "004.mot").unlink()
    assert contents(image(source, *mods)) == entries | {"003.mot": content(3)}


class Player:
    def __init__(self, seed, top):
        self.random, self.numbers, self.top = random.Random(seed), itertools.count(SLOTS), top
        self.source, self.model = dat_of(top, ["mot", "seq", None, "mot", "md"])
        self.originals, self.mods = list(self.model.values()), [top / "mod0"]
        self.dat = writing(self.source, *self.mods)

    def any(self):
        return self.random.choice(sorted(self.model))

    def free_name(self):
        free = sorted(set(range(SLOTS)) - {int(name[:3]) for name in self.model})
        return free and f"{self.random.choice(free):03}.{self.random.choice(TAGS)}"

    def write(self):
        name = self.random.choice([self.free_name(), None]) or self.any()
        self.model[name] = self.random.choice(
            [self.random.choice(self.originals), content(next(self.numbers))]
        )
        (self.dat / name).write_bytes(self.model[name])

    def delete(self):
        if len(self.model) > 2:
            del self.model[name := self.any()]
            (self.dat / name).unlink()

    def move(self):
        old, new = self.any(), self.free_name()
        if new:
            (self.dat / old).rename(new)
            self.model[new] = self.model.pop(old)

    def play(self):
        with self.dat.batch() if self.random.random() < 0.4 else nullcontext():
            for _ in range(self.random.randrange(1, 5)):
                self.random.choice([self.write, self.delete, self.move, self.move])()
        assert {path.name: path.read_bytes() for path in self.dat.iterdir()} == self.model
        self.dat.close()
        assert contents(image(self.source, *self.mods)) == self.model
        assert not report(self.source, *self.mods).keys() & {"errors", "unmatched"}
        if len(self.mods) < 3 and self.random.random() < 0.5:
            self.mods.append(self.top / f"mod{len(self.mods)}")
        self.dat = writing(self.source, *self.mods)


def played(seed, top):
    player = Player(seed, top)
    for _ in range(6):
        player.play()
    player.dat.close()
    return player


@pytest.mark.parametrize("seed", range(12))
def test_random_changes(seed, tmp_path):
    played(seed, tmp_path)


@pytest.mark.parametrize("seed", range(20, 23))
def test_random_changes_are_built_zipped_and_imported(seed, tmp_path):
    player = played(seed, tmp_path)
    source, options = player.source, [f"--mod={mod}" for mod in player.mods]
    command("build", source, built := tmp_path / "built.dat", *options)
    zips = [mod.with_suffix(".zip") for mod in player.mods]
    for count, zipped in enumerate(zips, 1):
        command("zip", source, zipped, *options[:count])
    assert contents(built.read_bytes()) == contents(image(source, *zips)) == player.model
    command("import", source, built, "--mod", tmp_path / "imported")
    assert contents(image(source, tmp_path / "imported")) == player.model
    command("import", source, zips[0], "--mod", tmp_path / "unzipped")
    assert contents(image(source, tmp_path / "unzipped", *player.mods[1:])) == player.model
