"""What a lookup costs."""

import pytest

import gdfs
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.media.tables import csv_file
from gdfs.tree.lookup import Tree
from tests.counting import calls_in, spy
from tests.support import opened, write_files

PICTURE = ps2.blank_tim(8, 8, 4, is_swizzled=False)


@pytest.mark.parametrize(
    "pack",
    [
        lambda count: ps2.dat([("tm2", PICTURE)] * count),
        lambda count: ps2.dat([("tm3", ps2.bank({f"p{n}": PICTURE for n in range(count)}))]),
    ],
    ids=["of many files", "of one file"],
)
@pytest.mark.parametrize("spell", [str, str.upper], ids=["as listed", "in another case"])
def test_looking_up_a_view_costs_the_same_among_many(pack, spell):
    def calls_for_each(count):
        data, tree = pack(count), Tree()
        paths = [path for path, _ in tree.walk(opened(data)) if path[-1].endswith(".png")]
        assert len(paths) == count
        root = opened(data)

        def look_up_each():
            for *above, name in paths:
                assert tree.child(
                    root, tree.find(root, tuple(above)), (), spell(name), any_case=True
                ).data.size

        return calls_in(look_up_each) / count

    assert calls_for_each(400) < 1.2 * calls_for_each(50)


def test_a_large_table_is_rendered_once_and_not_for_a_listing(tmp_path, monkeypatch):
    renders = spy(monkeypatch, csv_file, "render")
    room = cube.stage({"ACTR": [cube.actor("Bk", n, (n, 0, 0)) for n in range(2000)], "SCLS": [bytes(12)]})
    game = write_files(tmp_path / "game", {"a.arc": cube.rarc({"room.dzr": room})})
    with gdfs.open(game, mods=[tmp_path / "mod"], writable=True) as top:
        table = top / "a.arc/room.dzr/ACTR.bin.csv"
        assert table in list(table.parent.iterdir())
        assert len(renders) == 0
        for number in range(5):
            assert table.stat().st_size == len(table.read_bytes()) > 2000 * 20
            (table.parent / "SCLS.bin").write_bytes(b"exit %7d" % number)  # which gives its folder new nodes
        assert len(renders) == 1
