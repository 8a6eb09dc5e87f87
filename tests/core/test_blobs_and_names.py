"""Blobs and names."""

from random import Random

import pytest

from gdfs.core.blob import Blob
from gdfs.core.names import printable, safe_names


def test_blobs_behave_as_bytes_do():
    random = Random(0)
    pairs = [(Blob.of(data), data) for data in (b"", b"abc", random.randbytes(99))] + [
        (Blob.zeros(7), bytes(7))
    ]
    for _ in range(2000):
        (blob, data), (other, more) = random.choices(pairs, k=2)
        start, end = sorted(random.choices(range(len(data) + 1), k=2))
        blob, data = random.choice(
            [
                (blob.slice(start, end), data[start:end]),
                (Blob.join([blob, other]), data + more),
                (blob.overwrite({start: other}), data[:start] + more + data[start + len(more) :]),
            ]
        )
        buffer = bytearray(end)
        count = blob.read_into(memoryview(buffer), start)
        assert (blob.read(), blob.read(start, end), buffer[:count]) == (
            data,
            *[data[start : start + end]] * 2,
        )
        if len(data) < 5000:
            pairs.append((blob, data))


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("..\\gra\\a", ".._gra_a"),
        ("a:b", "a_b"),
        ("a|b\n", "a_b_"),
        ("..", ".._"),
        ("name.", "name._"),
        ("name ", "name _"),
        ("CON.txt", "CON_.txt"),
        ("", "0007.bin"),
        ("a.bin", "a~7.bin"),
        (".raw", ".raw~7"),
    ],
)
def test_stored_names(stored, shown):
    assert safe_names([(0, "A.bin"), (7, stored)]) == ["A.bin", shown]


def test_names_are_always_distinct_and_safe():
    random = Random(0)
    stored = ["".join(random.choices("aA./~1 表", k=random.choice([0, 1, 2, 3, 300]))) for _ in range(3000)]
    names = safe_names(enumerate(stored))
    assert len({name.lower() for name in names}) == len(stored)
    assert not any("/" in name or name in (".", "..") or len(name.encode()) > 255 for name in names)


def test_text_cannot_steer_a_terminal():
    assert printable("表\x1b[2J\n\u202e") == r"表\x1b[2J\n\u202e"
