"""AFS and GODHAND.FST, against bytes that are laid out by hand."""

from calendar import timegm
from struct import pack, unpack_from

import pytest

from gdfs.core.blob import Blob
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.base import Context
from gdfs.formats.layout import little_words as words
from gdfs.nodes import File, Site
from tests.formats.specimens import iso
from tests.support import contents, edited, faults, node_at, opened, read

BODY = b"first".ljust(2048, b"\0") + b"second".ljust(2048, b"\0")
TABLE = b"AFS\0" + words([2, 2048, 5, 4096, 6])
NUMBERED = {"0000.bin": b"first", "0001.bin": b"second"}


def record(name, date=(2006, 9, 14, 1, 2, 3), size=0):
    return pack("<32s6HI", name, *date, size)


def with_names(*records):
    return (TABLE + words([6144, 96])).ljust(2048, b"\0") + BODY + b"".join(records)


def test_a_name_table_after_the_entry_table():
    data = with_names(record(b"a.adx"), record(b"b.adx"))
    assert contents(data) == {"a.adx": b"first", "b.adx": b"second"}
    assert node_at(data, "a.adx").mtime == timegm((2006, 9, 14, 1, 2, 3)) * 10**9


def test_a_name_table_just_before_the_first_entry():
    data = TABLE.ljust(2040, b"\0") + words([6144, 96]) + BODY + record(b"a") + record(b"b")
    assert list(contents(data)) == ["a", "b"]


@pytest.mark.parametrize(
    "pointer", [(0, 0), (0xDEADBEEF, 0xCAFEF00D), (6144, 96), (2048, 96), (8, 96), (6000, 5)]
)
def test_junk_where_the_name_tables_pointer_would_be(pointer):
    data = (TABLE + words(pointer)).ljust(2048, b"\0") + BODY
    assert contents(data) == NUMBERED
    assert faults(data) == {}


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (rb"..\gra\a", ".._gra_a"),
        (b"/x", "_x"),
        (b"", "0001.bin"),
        (b"CON", "CON_"),
        (b"n" * 32, "n" * 32),
        (b"..", ".._"),
    ],
)
def test_odd_names(stored, shown):
    assert contents(with_names(record(b"ok"), record(stored))) == {"ok": b"first", shown: b"second"}


def test_hundreds_of_entries_with_one_name():
    data = ps2.afs([b"%d" % n for n in range(300)], [b"same.bin"] * 300)
    assert contents(data) == {"same.bin": b"0"} | {f"same~{n}.bin": b"%d" % n for n in range(1, 300)}


@pytest.mark.parametrize("date", [(0,) * 6, (2006, 13, 1, 0, 0, 0)])
def test_a_bad_date_gives_the_parents_mtime(date):
    archive = File("a", 12345, Blob.of(with_names(record(b"a", date), record(b"b"))), Site())
    assert archive.entries()["a"].mtime == 12345


def test_an_empty_entry_beside_a_null_one():
    data = (b"AFS\0" + words([3, 2048, 0, 0, 0, 2048, 5])).ljust(2048, b"\0") + BODY
    assert contents(data) == {"0000.bin": b"", "0002.bin": b"first"}


def test_a_cut_off_archive():
    data = (TABLE.ljust(2048, b"\0") + BODY)[:4099]
    assert read(data, "0000.bin") == b"first"
    cut = node_at(data, "0001.bin").data
    assert cut.size == 6
    with pytest.raises(OSError, match="cut off"):
        cut.read(0, 1)
    assert list(faults(data)) == ["0001.bin"]


def test_later_entries_shift_and_no_gap_opens():
    data = with_names(record(b"a", size=5), record(b"b", size=77))
    grown = edited(data, {"a": b"x" * 2049})
    assert unpack_from("<6I", grown, 8) == (2048, 2049, 6144, 6, 8192, 96)
    assert grown[8192:] == record(b"a", size=2049) + record(b"b", size=77)
    assert unpack_from("<4I", edited(grown, {"a": b""}), 8) == (2048, 0, 2048, 6)


FST = b"".join(
    [
        b"FST\0" + pack("<f", 1) + words([16, 32]),
        b"pl\0pl00.dat\0e\0\0\0",
        pack("<BBHII", 1, 0, 0, 0, 36),
        pack("<BBHII", 1, 0, 0, 12, 0),
        pack("<BBHII", 3, 0, 0, 0, 0),
        pack("<BBHII", 2, 0, 1, 3, 1),
        pack("<BBHII", 3, 0, 0, 0, 0),
    ]
)


def disc(fst):
    return iso({"GODHAND.FST": fst, "_DATA.AFS": TABLE.ljust(2048, b"\0") + BODY})


def test_the_fst_gives_paths():
    archive = node_at(disc(FST), "_DATA.AFS")
    assert list(archive.entries()) == ["pl", "e", "0000.bin"]
    assert read(disc(FST), "_DATA.AFS/pl/pl00.dat") == b"second"


@pytest.mark.parametrize(
    "fst", [FST[:50], b"junk" * 30, FST[:40] + words([12]) + FST[44:52] + words([12]) + FST[56:], b""]
)
def test_a_damaged_fst_leaves_the_numbers(fst):
    assert {
        name: node.data.read() for name, node in node_at(disc(fst), "_DATA.AFS").entries().items()
    } == NUMBERED
    assert "GODHAND.FST is damaged" in faults(disc(fst))["_DATA.AFS"]


def test_the_size_in_the_fst_follows():
    image = edited(disc(FST), {"_DATA.AFS/pl/pl00.dat": b"x" * (16 * 0x10203 - 15)})
    assert read(image, "GODHAND.FST") == FST[:68] + pack("<BBH", 2, 1, 0x203) + FST[72:]


def test_a_size_too_large_for_the_fst_keeps_its_record():
    archive = opened(TABLE.ljust(2048, b"\0") + BODY).container
    context = Context("_DATA.AFS")
    context.sibling = lambda name: Blob.of(FST)
    grown = archive.repack({1: Blob.zeros(451 << 20)}, context).data
    assert archive.consequences(grown, context).siblings["GODHAND.FST"].read() == FST
