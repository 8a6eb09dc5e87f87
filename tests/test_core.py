"""Blobs, names and the Python API."""

import io
from random import Random

import pytest

import gdfs
from gdfs.core.blob import Blob
from gdfs.core.names import printable, safe_names
from tests.support import PLAYER, read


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


def test_the_api(god_hand):
    player = gdfs.open(god_hand) / PLAYER
    model = player / "001.md"
    assert model == gdfs.open(god_hand / PLAYER / "001.md")
    assert (model.name, model.stem, model.suffix, model.parent) == ("001.md", "001", ".md", player)
    assert (player.is_dir(), model.is_file(), (player / "002.md").exists()) == (True, True, False)
    assert model.read_bytes() == read(god_hand.read_bytes(), f"{PLAYER}/001.md")
    assert model.stat().st_size == 256
    assert [path.name for path in player.iterdir()][:3] == ["000.tm3", "001.md", "003.mot"]
    assert [str(path) for path in player.glob("*/001.md")] == [f"{god_hand}/{PLAYER}/005.dat/001.md"]
    assert len(list(player.rglob("*.png"))) == 8
    assert list(gdfs.open(god_hand, views=False).rglob("*.png")) == []
    assert (gdfs.open(god_hand, closed=["pl*"]) / PLAYER).is_file()
    with model.open() as file:
        file.seek(-252, io.SEEK_END)
        assert file.readline() == b"an invented model: hero\n"


def test_the_api_raises_what_pathlib_would(god_hand):
    disc = gdfs.open(god_hand)
    for action, error in [
        ((disc / "missing").read_bytes, FileNotFoundError),
        ((disc / PLAYER).read_bytes, IsADirectoryError),
        ((disc / "SYSTEM.CNF").iterdir, NotADirectoryError),
        (lambda: gdfs.open(god_hand / "missing"), FileNotFoundError),
    ]:
        with pytest.raises(error, match=r"GodHand\.iso"):
            action()
