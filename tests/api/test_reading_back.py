"""A save always reads back, and changes nothing else, whatever mods lie under it."""

import random

import pytest

from gdfs.demo import gamecube_packers as cube
from tests.api.support import image, report, writing
from tests.support import contents, write_files

pytestmark = pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")

ARCHIVES = "files/a.arc", "files/a.arc/inner.arc"
FILES = "files/a.arc/x.txt", "files/a.arc/y.txt", "files/a.arc/inner.arc/z.txt", "files/w.txt"


def packed(archive, files):
    inner = cube.rarc({"z.txt": files[FILES[2]]})
    outer = {"x.txt": files[FILES[0]], "y.txt": files[FILES[1]], "inner.arc": inner}
    return cube.compressed(cube.rarc(outer)) if archive == ARCHIVES[0] else inner


def shown(source, *mods):
    return {path: data for path, data in contents(image(source, *mods)).items() if path in FILES}


def save_something(rng, disc, own, files):
    """Changes a byte, or the length, or puts the game's own bytes back; as an entry or in a whole archive."""
    path = rng.choice(FILES)
    old, at = files[path], rng.randrange(32)
    changed = old[:at] + bytes([rng.randrange(65, 91)]) + old[at + 1 :]
    files[path] = rng.choice([changed, changed, own[path], old[:32] + b"more" * rng.randrange(3)])
    if archive := rng.choice([None, *(name for name in ARCHIVES if path.startswith(name))]):
        (disc / archive).write_bytes(packed(archive, files))
    else:
        (disc / path).write_bytes(files[path])


@pytest.mark.parametrize("seed", range(10))
def test_random_saves_on_other_mods(seed, tmp_path):
    rng, own = random.Random(seed), {path: path[-5].encode() * 32 for path in FILES}
    tree = {"a.arc": packed(ARCHIVES[0], own), "w.txt": own[FILES[3]]}
    source, mods = write_files(tmp_path, {"game.iso": cube.disc(tree)}) / "game.iso", []
    for number in range(3):
        under = mods if number == 2 else rng.choice([[], mods])
        files, mod = shown(source, *under), tmp_path / f"mod{number}"
        with writing(source, *under, mod) as disc:
            for _ in range(rng.randrange(1, 6)):
                save_something(rng, disc, own, files)
                assert {path: (disc / path).read_bytes() for path in FILES} == files
        assert shown(source, *under, mod) == files
        assert "errors" not in report(source, *under, mod)
        mods = [*mods, mod]
