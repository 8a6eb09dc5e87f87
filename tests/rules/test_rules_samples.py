"""The rules, on archives that other tools wrote."""

import pytest

import gdfs
from gdfs.demo import gamecube_packers as cube
from tests.formats.gamecube.test_rarc import tables
from tests.rules.test_indexes import loaded
from tests.support import SHARED, contents, opened, write_files

ARCHIVES = [
    *sorted((SHARED / "samples/wind-waker-assets").glob("*.arc")),
    SHARED / "wind-waker-samples/tombstone.arc",
]
pytestmark = pytest.mark.filterwarnings("ignore:.*it is deleted")


@pytest.mark.parametrize("sample", ARCHIVES, ids=lambda path: path.name)
def test_an_add_and_a_delete_keep_the_other_indexes(sample, tmp_path, mod):
    game = write_files(tmp_path / "game", {"res/Object/A.arc": sample.read_bytes()})
    archive = opened(sample.read_bytes())
    before = loaded(archive.data.read())
    first = min(before)
    path = next(path for path in contents(sample.read_bytes()) if before[first][0] in path.split("/"))
    path = path[: path.index(before[first][0])] + before[first][0]
    with gdfs.open(game, mods=[mod], writable=True) as top:
        (top / "res/Object/A.arc" / path / "../added.bin").write_bytes(b"new")
        (top / "res/Object/A.arc" / path).unlink()
        top.build(tmp_path / "out")
    after = loaded(opened((tmp_path / "out/res/Object/A.arc").read_bytes()).data.read())
    del before[first]
    assert after.items() > before.items() and first not in after and len(after) == len(before) + 1


def test_the_tables_match_a_sample_that_gclib_saved(tmp_path, mod):
    files = {"tex": {"a.bin": b"a", "b.bin": b"b.binb.bin"}, "dat": {"c.bin": b"c.binc.bin"}}
    game = write_files(tmp_path / "game", {"Object/A.arc": cube.rarc(files)})
    with gdfs.open(game, mods=[mod], writable=True) as top:
        (top / "Object/A.arc/tex/a.bin").unlink()
        (top / "Object/A.arc/tex/new.bin").write_bytes(b"new.binnew.bin")
        ours = (top / "Object/A.arc/.raw/A.arc").read_bytes()
    found, expected = (tables(data) for data in (ours, ARCHIVES[-1].read_bytes()))
    for entry in *found["entries"], *expected["entries"]:
        entry.pop("offset", None)
    assert found == expected
