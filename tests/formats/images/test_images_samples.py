"""Images that dolphin-tool, nod-rs, wit, chdman and maxcso wrote."""

import random

import pytest

from gdfs.core.blob import Blob
from gdfs.formats.images.compressed import plain_image
from tests.support import SHARED, sha256

FOLDER = SHARED / "samples/images"
ROWS = [line.split(" | ") for line in (FOLDER / "MANIFEST.txt").read_text().splitlines() if " | " in line][1:]
END_OF_THE_CISOS_LAST_FILE = 298_304


def test_every_sample_is_listed():
    assert {row[0] for row in ROWS} == {path.name for path in FOLDER.iterdir()} - {"MANIFEST.txt"}


@pytest.mark.parametrize(("name", "size", "digest"), [(row[0], int(row[2]), row[3]) for row in ROWS])
def test_a_sample_gives_its_plain_image(name, size, digest):
    stored = Blob.of((FOLDER / name).read_bytes())
    image = plain_image(stored)
    assert image.label == name.rpartition(".")[2].upper()
    plain = image.data.read()
    assert sha256(plain.ljust(size, b"\0")) == digest
    assert len(plain) == (END_OF_THE_CISOS_LAST_FILE if image.label == "CISO" else size)
    assert image.faults() == []

    fresh, chance = plain_image(stored).data, random.Random(name)
    for _ in range(100):
        offset, count = chance.randrange(size), chance.choice([1, 100, 5000, 70_000])
        assert fresh.read(offset, count) == plain[offset : offset + count]
