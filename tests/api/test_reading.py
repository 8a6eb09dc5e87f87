"""Reading through the Python API."""

import io

import pytest

import gdfs
from tests.support import PLAYER, read


def test_the_api(god_hand):
    player = gdfs.open(god_hand) / PLAYER
    model = player / "001.md"
    assert model == gdfs.open(god_hand / PLAYER / "001.md")
    assert (model.name, model.stem, model.suffix, model.parent) == ("001.md", "001", ".md", player)
    assert (player.is_dir(), model.is_file(), (player / "002.md").exists()) == (True, True, False)
    assert model.read_bytes() == read(god_hand.read_bytes(), f"{PLAYER}/001.md")
    assert model.stat().st_size == 256
    assert [path.name for path in player.iterdir()][:3] == ["000.tm3", "001.md", "003.mot"]
    assert [str(path) for path in player.glob("*/001.md")] == [str(god_hand / PLAYER / "005.dat/001.md")]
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
