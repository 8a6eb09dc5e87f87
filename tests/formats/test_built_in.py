"""The table of built-in formats agrees with the classes that it spares us from importing."""

import random
from collections import Counter
from itertools import product

import pytest

from gdfs.core.blob import Blob
from gdfs.formats import built_in, registry
from gdfs.formats.base import HEAD_SIZE, Container, Format
from gdfs.formats.gamecube.compression import CODECS
from tests.formats.images.specimens import images
from tests.formats.test_laws import EVERYTHING

BY_MAGIC = [row for row in built_in.FORMATS if isinstance(row, built_in.ByMagic)]
BY_SIGN = [row for row in built_in.FORMATS if isinstance(row, built_in.BySign)]


@pytest.mark.parametrize("row", BY_MAGIC, ids=lambda row: row.name)
def test_a_row_has_its_formats_magic(row):
    assert (row.magic, row.is_container) == (row.kind.magic, issubclass(row.kind, Container))


def test_the_rows_know_which_formats_make_a_file_from_its_view():
    able = [kind for kind in registry.formats() if kind.from_view.__func__ is not Format.from_view.__func__]
    assert list(registry.formats_with_from_view()) == able


def test_every_codec_has_its_magic():
    assert {magic: registry.codec_of(magic) for magic in built_in.COMPRESSED} == CODECS


def test_a_sign_is_true_of_whatever_its_format_sniffs():
    """An ISO is sniffed by its size alone, and its sign is the mark that its constructor looks for."""
    chance, rows, sniffed = random.Random(1), [row for row in BY_SIGN if row is not built_in.ISO], Counter()
    for data in [*EVERYTHING.values(), *images().values()]:
        blob = Blob.of(data)
        for changes in [0, *[1, 2, 4] * 30]:
            head = bytearray(data[:HEAD_SIZE])
            for _ in range(changes):
                head[chance.randrange(len(head))] = chance.choice([0, 1, 2, 32, 255, chance.randrange(256)])
            for row in rows:
                if row.kind.sniff(bytes(head), len(data)):
                    sniffed[row] += 1
                    assert row.sign(bytes(head), blob), (row.name, head.hex())
    assert set(sniffed) == set(rows)


def test_a_short_file_is_no_fault():
    for size, byte in product(range(HEAD_SIZE + 1), [b"\0", b"\1", b"\xff"]):
        assert registry.identify(Blob.of(byte * size)) == registry.PLAIN
