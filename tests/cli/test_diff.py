import gzip
import json
import zlib
from random import Random
from struct import pack

import pytest

from gdfs.core.blob import Blob, Source
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.jobs.diff import differences
from tests.support import PLAYER, POTS, ROOM, edited, opened, read, write_files

PICTURE = f"{PLAYER}/000.tm3.d/001_sunset.tim3"
noise = Random(0).randbytes


def between(old, new):
    return {"/".join(one.path): one.change for one in differences(opened(old), opened(new))}


def flipped(data, at=-1):
    data = bytearray(data)
    data[at] ^= 1
    return bytes(data)


def test_equal_games(cli, god_hand, small_games_master):
    assert cli("diff", god_hand, small_games_master / "GodHand.iso") == (0, "", "")


def test_it_goes_down_to_one_picture(cli, god_hand, tmp_path):
    disc = god_hand.read_bytes()
    (new := tmp_path / "new.iso").write_bytes(edited(disc, {PICTURE: flipped(read(disc, PICTURE))}))
    assert cli("diff", god_hand, new, status=1).out == f"changed {PICTURE}\n"
    bank = f"{PLAYER}/000.tm3"
    assert cli.diff(god_hand / bank, new / bank) == {"000.tm3.d/001_sunset.tim3": "changed"}


def test_a_mod_differs_as_its_build_does(cli, wind_waker, mod, tmp_path):
    write_files(mod, {f"{ROOM}/ACTR.bin": cube.actor("kuro", 1, (0, 0, 0)), "files/readme.txt": b"new"})
    cli("add", wind_waker, "files/a/b.txt", mod / "files/readme.txt", "--mod", mod)
    cli("rm", wind_waker, "files/res/Msg/menu.arc/timg/map.bti", "--mod", mod)
    cli("build", wind_waker, tmp_path / "out.iso", "--mod", mod)
    expected = dict.fromkeys(
        [f"{ROOM}/ACTR.bin", "files/readme.txt", "sys/boot.bin", "sys/fst.bin"], "changed"
    )
    expected |= {"files/a/b.txt": "added", "files/res/Msg/menu.arc/timg/map.bti": "removed"}
    assert cli.diff(wind_waker, "--mod", mod) == cli.diff(wind_waker, tmp_path / "out.iso") == expected


def test_it_names_rows_and_cells(cli, wind_waker, mod):
    disc, tables = wind_waker.read_bytes(), {}
    for view, old, new in [
        (f"{ROOM}/ACTR.bin.csv", b"keeth,0x00000001", b"keeth,0x00000002"),
        (f"{POTS}/table.csv", b"\n1,Green Rupee", b"\n1,Heart"),
    ]:
        tables[view] = read(disc, view).replace(old, new)
    assert cli("diff", wind_waker, "--mod", write_files(mod, tables), status=1).out.splitlines() == [
        f"changed {POTS}/001.bin",
        '          table.csv: row 3 changed: item0 "Green Rupee" -> Heart',
        f"changed {ROOM}/ACTR.bin",
        "          row 3 changed: params 0x00000001 -> 0x00000002",
    ]
    assert json.loads(cli("diff", wind_waker, "--json", "--mod", mod, status=1).out)[1]["rows"] == [
        {
            "view": "ACTR.bin.csv",
            "row": "row 3",
            "change": "changed",
            "cells": [{"column": "params", "old": "0x00000001", "new": "0x00000002"}],
        }
    ]


def test_two_loose_tables_under_other_names(cli, tmp_path):
    tables = {f"{n}.seq": tunes.sequence(sound=[(4, n, 0, 0, 0)]) for n in (1, 2)}
    said = cli("diff", *(write_files(tmp_path, tables) / name for name in tables), status=1).out
    assert said == "changed 1.seq\n          sound, row 1 changed: sound 1 -> 2\n"


@pytest.mark.parametrize("views", [[], ["--views"]])
def test_an_extract_is_its_game(cli, wind_waker, tmp_path, views):
    cli("extract", wind_waker, out := tmp_path / "out", *views)
    assert cli.diff(wind_waker, out) == cli.diff(out, wind_waker) == {}
    (out / "files/readme.txt").unlink()
    assert cli.diff(wind_waker, out) == {"files/readme.txt": "removed"}


def test_a_compressed_image_is_its_plain_one(cli, god_hand, tmp_path):
    disc = edited(god_hand.read_bytes(), {"SYSTEM.CNF": b"new"})
    blocks = [zlib.compress(disc[at : at + 2048])[2:-4] for at in range(0, len(disc), 2048)]
    index = [24 + 4 * (len(blocks) + 1)]
    for block in blocks:
        index.append(index[-1] + len(block))
    header = pack(f"<4sIQIBB2x{len(index)}I", b"CISO", 24, len(disc), 2048, 1, 0, *index)
    (cso := tmp_path / "game.cso").write_bytes(header + b"".join(blocks))
    assert cli.diff(god_hand, cso) == {"SYSTEM.CNF": "changed"}


def test_padding_compression_and_layout_are_no_difference():
    slots = [("mot", b"first"), ("seq", b"second")]
    assert between(ps2.dat(slots, 16), ps2.dat(slots, 64)) == {}
    archive = cube.rarc({"a": b"text"})
    assert between(archive, cube.compressed(archive)) == {}
    assert between(archive, cube.rarc({"a": b"text\0"})) == {"a": "changed"}
    assert between(ps2.dat(slots), ps2.dat([("mot", b"first" + bytes(200)), slots[1]])) == {
        "000.mot": "changed"
    }


def test_a_container_is_named_where_only_it_differs():
    inner = cube.rarc({"a": b"1", "b": b"2"})
    for other in flipped(inner), cube.rarc({"b": b"2", "a": b"1"}), gzip.compress(inner):
        assert between(cube.rarc({"x.arc": inner}), cube.rarc({"x.arc": other})) == {"x.arc": "changed"}


def test_what_is_cut_off_differs():
    disc = cube.disc({"a": noise(5000), "b": noise(5000)})
    assert between(disc, disc[: disc.index(read(disc, "files/b")) + 10]) == {"files/b": "changed"}


def test_equal_bytes_are_read_once_and_not_parsed():
    class Counted(Source):
        def __init__(self, data):
            super().__init__()
            self.data, self.count = data, 0

        def read(self, offset, size):
            self.count += size
            return self.data[offset : offset + size]

    def game(last):
        inner = cube.rarc({"same.arc": cube.rarc({"big": bytes(8 << 20)}), "last": last})
        return Counted(cube.rarc({"outer.arc": cube.rarc({"inner.arc": inner})}))

    sources = game(b"old"), game(b"new")
    old, new = (opened(Blob(source, 0, len(source.data))) for source in sources)
    assert [one.path for one in differences(old, new)] == [("outer.arc", "inner.arc", "last")]
    assert sources[0].count < 1.1 * len(sources[0].data)
    assert old.entries()["outer.arc"].entries()["inner.arc"].entries()["same.arc"]._listing is None


def test_refusals(cli, god_hand, mod):
    write_files(mod, {PICTURE: b""})
    assert "not both" in cli.refusal("diff", god_hand, god_hand, "--mod", mod)
    assert "cannot be empty" in cli.refusal("diff", god_hand, "--mod", mod)
    assert "No such file" in cli.refusal("diff", god_hand, mod / "nothing")
