"""Random changes of shape through the API, against a dictionary."""

import itertools
import random
from contextlib import nullcontext

import pytest

import gdfs
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from tests.api.support import report, revert, writing
from tests.support import write_files

pytestmark = pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")

TREE = {"a": {"f": b"1", "g": b"2", "b": {"f": b"3"}}, "c": {"g": b"4"}, "h": b"5"}
NAMES = "a", "b", "c", "f", "g", "h"
ARCHIVE = "x.arc"


def flat(tree, above=()):
    """A folder is None."""
    found = {}
    for name, item in tree.items():
        is_folder = isinstance(item, dict)
        found[(*above, name)] = None if is_folder else item
        found |= flat(item, (*above, name)) if is_folder else {}
    return found


def make_source(kind, top):
    """With the folder of it that is played in, and what that holds."""
    files = {"/".join(path): data for path, data in flat(TREE).items() if data}
    nested, both = TREE | {ARCHIVE: cube.compressed(cube.rarc(TREE))}, flat(TREE | {ARCHIVE: TREE})
    if kind == "folder":
        return write_files(top / "game", files | {ARCHIVE: nested[ARCHIVE]}), "", both
    if kind == "disc":
        (top / "game").write_bytes(cube.disc(nested))
        return top / "game", "files", both
    with open(top / "game", "wb") as image:
        ps2.write_iso(image, {name.upper(): data for name, data in files.items()})
    return top / "game", "", flat(TREE)


def held(folder):
    found = {tuple(str(path.relative_to(folder)).lower().split("/")): path for path in folder.rglob("*")}
    return {name: None if path.is_dir() else path.read_bytes() for name, path in found.items()}


def container_of(path):
    return path[: path.index(ARCHIVE) + 1] if ARCHIVE in path[:-1] else ()


class Player:
    def __init__(self, seed, kind, top):
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.source, self.inside, self.original = make_source(kind, top)
        self.spell = str.upper if kind == "iso" else str
        self.model, self.mod, self.top = dict(self.original), top / "mod", top
        self.game = writing(self.source, self.mod)

    def at(self, path):
        return self.game / self.inside / self.spell("/".join(path))

    def any(self, is_wanted=lambda path: True):
        return self.random.choice(sorted(filter(is_wanted, self.model)) or [None])

    def free_name(self):
        folders = [(), *sorted(path for path, data in self.model.items() if data is None)]
        path = *self.random.choice(folders), self.random.choice(NAMES)
        return None if path in self.model or len(path) > 5 else path

    def under(self, top):
        return [path for path in self.model if path[: len(top)] == top]

    def write(self):
        if path := self.random.choice([self.free_name(), self.any(self.model.get)]):
            self.model[path] = self.random.choice([self.original.get(path), None]) or b"new %d" % next(
                self.numbers
            )
            self.at(path).write_bytes(self.model[path])

    def mkdir(self):
        if path := self.free_name():
            self.at(path).mkdir()
            self.model[path] = None

    def delete(self):
        top = self.any(lambda path: path[-1] != ARCHIVE)
        doomed = self.under(top) if top else []
        holders = {container_of(path) for path in doomed}
        if all(
            any(container_of(p) == h and self.model[p] and p not in doomed for p in self.model)
            for h in holders
        ):
            for path in sorted(doomed, reverse=True):
                is_file = self.model.pop(path) or path[-1] == ARCHIVE
                self.at(path).unlink() if is_file else self.at(path).rmdir()

    def move(self):
        old, new = self.any(), self.free_name()
        if new and old[-1] == ARCHIVE:
            new = *new[:-1], ARCHIVE
        if (
            new
            and new not in self.model
            and container_of(old) == container_of(new)
            and new[: len(old)] != old
        ):
            self.at(old).rename(self.at(new))
            self.model |= {(*new, *path[len(old) :]): self.model.pop(path) for path in self.under(old)}

    def step(self):
        self.random.choice([self.write, self.write, self.mkdir, self.delete, self.move, self.move])()
        if path := self.any(self.model.get):
            assert self.at(path).read_bytes() == self.model[path]

    def revert(self):
        """What it must bring back with it is not modelled, but it leaves the mod sound."""
        path = self.random.choice(sorted({*self.model, *self.original}))
        try:
            revert(self.source, self.mod, "/".join(filter(None, (self.inside, *path))))
        except gdfs.GdfsError as error:
            assert "has no edit there" in str(error) or "it went with" in str(error)
        self.model = held(self.game / self.inside)
        if len(path) == 1:
            own = {inner: self.model[inner] for inner in self.under(path)}
            assert own == {inner: data for inner, data in self.original.items() if inner[:1] == path}

    def built(self):
        self.game.build(out := self.top / f"out{next(self.numbers)}")
        assert held(gdfs.open(out, views=False) / self.inside) == self.model
        return out.read_bytes() if out.is_file() else {p.name: p.read_bytes() for p in out.rglob(ARCHIVE)}

    def reopen(self):
        before = self.built()
        self.game.close()
        self.game = writing(self.source, self.mod)
        assert self.built() == before
        assert report(self.source, self.mod).keys() <= {"edits", "added", "deleted", "moved", "warnings"}


@pytest.mark.parametrize("kind", ["folder", "disc", "iso"])
@pytest.mark.parametrize("seed", range(3))
def test_random_changes(kind, seed, tmp_path):
    player = Player(seed, kind, tmp_path)
    for _ in range(8):
        with player.game.batch() if player.random.random() < 0.6 else nullcontext():
            for _ in range(5):
                player.step()
        assert held(player.game / player.inside) == player.model
        player.random.choice([player.reopen, player.revert, player.revert])()
    player.reopen()
    revert(player.source, player.mod, "")
    assert report(player.source, player.mod) == {}
    assert held(player.game / player.inside) == player.original
