"""How a RARC changes shape."""

from struct import iter_unpack, pack, unpack_from

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.base import Context
from gdfs.formats.gamecube.rarc import Rarc
from gdfs.formats.layout import big_words as words
from tests.formats.gamecube.test_containers import RARC, YAZ0
from tests.formats.shapes import Reshaping

SYNCED = cube.rarc({"dat": {"a.bin": b"a", "b.bin": b"b"}, "tex": {"c.bti": b"c"}})


def tables(data):
    """Read as the game does, with no help from gdfs."""
    size, _, data_at, total, main, aram = unpack_from(">6I", data, 4)
    nodes, nodes_at, count, members_at, _, names_at, next_id, sync = unpack_from(">6IHB", data, 32)
    assert size == len(data) == 32 + data_at + total
    assert not (nodes_at | members_at | names_at | data_at) % 32

    def name(at):
        return data[32 + names_at + at :].partition(b"\0")[0].decode()

    found = {"sync": sync, "next_id": next_id, "mram": main, "aram": aram, "total": total}
    found["nodes"] = [
        {"type": kind.decode(), "name": name(at), "hash": hashed, "count": length, "first": first}
        for kind, at, hashed, length, first in iter_unpack(">4sIHHI", data[32 + nodes_at :][: 16 * nodes])
    ]
    found["entries"] = [
        {"name": name(word & 0xFFFFFF), "id": number, "hash": hashed, "flags": word >> 24}
        | ({"node": at} if word >> 24 & 2 else {"offset": at, "data": data[32 + data_at + at :][:length]})
        for number, hashed, word, at, length in iter_unpack(">HHIII4x", data[32 + members_at :][: 20 * count])
    ]
    return found


def column(found, key):
    return [entry.get(key) for entry in found["entries"]]


def ids(found):
    return {entry["name"]: entry["id"] for entry in found["entries"] if "data" in entry}


def test_new_files_go_to_their_part_of_the_data_and_take_free_ids():
    job = Reshaping(RARC).add("sub/NEW.Bin", b"n" * 33).add("code.rel", b"rel").add("sub/z", YAZ0).done()
    found = tables(job.data)
    assert column(found, "name") == ["a", "sub", "d", "code.rel", ".", "..", "m", "new.bin", "z", ".", ".."]
    assert ids(found) == {"a": 9, "d": 7, "m": 3, "new.bin": 10, "code.rel": 11, "z": 12}
    assert column(found, "flags") == [0x21, 2, 0x41, 0x21, 2, 2, 0x11, 0x11, 0x95, 2, 2]
    assert column(found, "offset") == [0x80, None, 0xC0, 0xA0, None, None, 0, 0x20, 0x60, None, None]
    assert (found["next_id"], found["mram"], found["aram"], found["total"]) == (13, 0x80, 0x40, 0xE0)
    assert found["entries"][8]["hash"] == ord("z")


def test_a_deleted_file_takes_its_bytes_along_and_its_id_is_not_used_again():
    found = tables(Reshaping(RARC).delete("a").done().add("b", b"").done().data)
    assert ids(found) == {"d": 7, "b": 10, "m": 3}
    assert (found["mram"], found["aram"], found["total"]) == (0x20, 0, 0x40)


def test_ids_stay_indexes_while_no_index_shifts():
    job = Reshaping(SYNCED).add("tex/d.bti", b"d").move("dat/a.bin", "dat/z.bin").done()
    found = tables(job.data)
    assert ids(found) == {"z.bin": 4, "b.bin": 5, "c.bti": 8, "d.bti": 9}
    assert (found["sync"], found["next_id"], job.warnings) == (1, 12, [])


def test_ids_are_kept_when_indexes_shift():
    job = Reshaping(SYNCED).move("dat/a.bin", "tex/a.bin").add("dat/e.bin", b"e").add("top", b"").done()
    found = tables(job.data)
    assert ids(found) == {"top": 12, "b.bin": 5, "e.bin": 11, "c.bti": 8, "a.bin": 4}
    assert column(found, "name")[:3] == ["top", "dat", "tex"]
    assert (found["sync"], found["next_id"]) == (0, 13)


def test_folders_are_renumbered_and_their_dots_follow():
    job = Reshaping(SYNCED).delete("dat").add("Models").move("tex", "Models/tim").done()
    found = tables(job.data)
    assert [(node["type"], node["name"], node["first"]) for node in found["nodes"]] == [
        ("ROOT", "archive", 0),
        ("TIM ", "tim", 3),
        ("MODE", "models", 6),
    ]
    assert column(found, "node") == [2, 0, 0xFFFFFFFF, None, 1, 2, 1, 2, 0]
    assert found["nodes"][1]["hash"] == found["entries"][6]["hash"] == (116 * 3 + 105) * 3 + 109


def test_a_folder_that_is_not_renamed_keeps_its_type():
    data = Reshaping(SYNCED.replace(b"TEX ", b"BMDC")).move("tex", "dat/tex").done().data
    assert tables(data)["nodes"][2]["type"] == "BMDC"


@pytest.mark.parametrize(
    ("data", "change", "reason"),
    [
        (RARC, lambda job: job.add("表", b""), "ASCII"),
        (RARC, lambda job: job.add("..", b""), "cannot be the name"),
        (RARC, lambda job: job.delete("a").delete("d").delete("sub"), "no entries"),
        (RARC[:0x38] + pack(">H", 0xFFFF) + RARC[0x3A:], lambda job: job.add("b", b""), "no id left"),
        (RARC[:0x58] + words([2]) + RARC[0x5C:], lambda job: job.delete("a"), "in no folder"),
    ],
)
def test_what_a_rarc_cannot_do(data, change, reason):
    with pytest.raises(PackError, match=reason):
        change(Reshaping(data)).done()


@pytest.mark.parametrize(
    ("old", "old_flags", "new", "flags"),
    [(YAZ0, 0x95, b"plain", 0x11), (YAZ0, 0x95, b"Yay0...", 0x15), (YAZ0, 0x11, YAZ0 + b"\0", 0x11)],
)
def test_the_compression_flags_change_only_with_the_kind_of_compression(old, old_flags, new, flags):
    data = bytearray(cube.rarc({"a": old}))
    data[0x64] = old_flags
    packed = Rarc(Blob.of(data)).repack({0: Blob.of(new)}, Context())
    assert tables(packed.data.read())["entries"][0]["flags"] == flags


def test_no_index_shifts_where_the_folders_runs_are_not_in_their_order():
    data = bytearray(SYNCED)
    data[0x50:0x70] = data[0x60:0x70] + data[0x50:0x60]
    for member, node in (0, 2), (1, 1), (6, 2), (9, 1):
        data[0x80 + 20 * member + 11] = node
    job = Reshaping(bytes(data)).move("dat/a.bin", "dat/z.bin").done()
    assert (job.warnings, job.tree()["tex/c.bti"]) == ([], b"c")


def test_a_stale_next_id_gives_no_id_twice():
    data = RARC[:0x38] + pack(">H", 3) + RARC[0x3A:]
    assert ids(tables(Reshaping(data).add("b", b"").done().data))["b"] == 10
