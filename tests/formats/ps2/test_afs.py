"""AFS and GODHAND.FST, against bytes that are laid out by hand."""

from calendar import timegm
from struct import pack, unpack_from

import pytest

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.base import NEW, Context, Entry
from gdfs.formats.layout import little_words as words
from gdfs.tree.node import File, Site
from tests.formats.shapes import Reshaping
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
    context.read = lambda name: Blob.of(FST)
    grown = archive.repack({1: Blob.zeros(451 << 20)}, context).data
    assert archive.derived(context)["GODHAND.FST"](grown, Blob.of(FST)).data.read() == FST


def test_a_file_that_outgrows_the_fsts_field_is_a_warning():
    job = with_fst()
    grown = job.container.repack({1: Blob.zeros(1 << 28)}, job.context).data
    assert (
        "keeps its old size"
        in job.container.derived(job.context)["GODHAND.FST"](grown, job.context.read("GODHAND.FST")).warnings[
            0
        ]
    )


def with_fst(fst=FST):
    return Reshaping(TABLE.ljust(2048, b"\0") + BODY, "_DATA.AFS", {"GODHAND.FST": fst})


def fst_of(strings, *records):
    rows = b"".join(pack("<BBHII", *record) for record in records)
    return FST[:8] + words([16, 16 + len(strings)]) + strings + rows


END = 3, 0, 0, 0, 0


def test_a_new_entry_goes_last_and_into_the_fst():
    job = with_fst().add("e/new", b"n" * 33).add("pl/z", b"z").done()
    assert job.data[:48] == b"AFS\0" + words([4, 2048, 5, 4096, 6, 6144, 33, 8192, 1, 0, 0])
    assert job.data[2048:] == BODY + (b"n" * 33).ljust(2048, b"\0") + b"z".ljust(2048, b"\0")
    assert job.context.siblings["GODHAND.FST"].read() == fst_of(
        b"pl\0pl00.dat\0z\0e\0new\0".ljust(32, b"\0"),
        *[(1, 0, 0, 0, 36), (1, 0, 0, 14, 72), END],
        *[(2, 0, 1, 3, 1), (2, 0, 1, 12, 3), END],
        *[(2, 0, 3, 16, 2), END],
    )


def test_a_deleted_entry_keeps_its_index_and_leaves_no_gap():
    job = Reshaping(ps2.afs([b"a", b"b" * 3000, b"c"], [b"a", b"b", b"c"])).delete("b").done()
    assert job.data[:40] == b"AFS\0" + words([3, 2048, 1, 0, 0, 4096, 1, 6144, 144])
    assert job.data[6144 + 48 : 6144 + 96] == bytes(48)
    assert (job.tree(), job.warnings) == ({"a": b"a", "c": b"c"}, [])
    assert "first entry is now null" in job.delete("a").done().warnings[0]


def test_the_fst_forgets_a_deleted_entry_and_names_a_moved_one():
    job = with_fst().delete("pl/pl00.dat").move("0000.bin", "e/first").done()
    assert job.context.siblings["GODHAND.FST"].read() == fst_of(
        b"pl\0e\0first\0".ljust(16, b"\0"), (1, 0, 0, 0, 0), (1, 0, 0, 3, 36), END, (2, 0, 1, 5, 0), END
    )


def test_an_entrys_second_path_stays_until_it_is_deleted():
    twice = fst_of(b"a\0b\0".ljust(16, b"\0"), (2, 0, 1, 0, 1), (2, 0, 1, 2, 1), END)
    job = with_fst(twice).add("c", b"").done()
    assert job.context.siblings["GODHAND.FST"].read()[16:22] == b"a\0b\0c\0"
    assert job.delete("a").done().context.siblings["GODHAND.FST"].read()[16:22] == b"c\0\0\0\0\0"


@pytest.mark.parametrize("pointer_at", [24, 2040])
@pytest.mark.parametrize("count", [1, 252, 253, 600])
def test_the_table_and_the_name_table_grow(pointer_at, count):
    head = (TABLE.ljust(pointer_at, b"\0") + words([6144, 96])).ljust(2048, b"\0")
    job = Reshaping(head + BODY + record(b"a", size=5) + record(b"b", size=6)).move("b", "B2")
    new = {f"new{n}": b"%d" % n for n in range(count)}
    job.wanted += [Entry(NEW + n, name, EMPTY) for n, name in enumerate(new)]
    job.added |= {NEW + n: content for n, content in enumerate(new.values())}
    data = job.done().data
    assert job.tree() == {"a": b"first", "B2": b"second"} | new
    first = {1: 2048, 252: 2048, 253: 4096, 600: 6144}[count]
    assert list(unpack_from(f"<{2 * count + 4}I", data, 8)[::2]) == [
        first + 2048 * n for n in range(count + 2)
    ]
    start, size = unpack_from("<2I", data, 24 + 8 * count if pointer_at == 24 else first - 8)
    assert size == 48 * (count + 2)
    assert data[start + 48 : start + 144] == record(b"B2", size=6) + record(b"new0", (0,) * 6, 1)


def test_where_no_names_are_stored_a_new_entry_has_the_next_number():
    job = Reshaping(ps2.afs([b"a"])).add("0002.bin", b"c").add("0001.bin", b"b").done()
    assert job.tree() == {"0000.bin": b"a", "0001.bin": b"b", "0002.bin": b"c"}


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        (Reshaping(ps2.afs([b"a"])).add("b.adx", b""), "numbered on from 0001.bin"),
        (Reshaping(ps2.afs([b"a"])).move("0000.bin", "0001.bin"), "cannot be renamed"),
        (Reshaping(ps2.afs([b"a"])).delete("0000.bin"), "no entries"),
        (Reshaping(ps2.afs([b"a"], [b"a"])).add("folder"), "no folders"),
        (Reshaping(ps2.afs([b"a"], [b"a"])).add("n" * 32, b""), "the limit is 31"),
        (Reshaping(ps2.afs([b"a", b"b" * 99])[:4100]).delete("0000.bin"), "cut off"),
        (with_fst(FST[:50]).add("a", b""), "GODHAND.FST is damaged"),
    ],
)
def test_what_an_afs_cannot_do(job, reason):
    with pytest.raises(PackError, match=reason):
        job.done()


def test_a_repack_reads_no_changed_entry():
    archive = opened(ps2.afs([b"x"] * 50, [b"name"] * 50)).identity.format
    data = archive.repack({slot: Blob.missing(2049) for slot in range(0, 50, 2)}, Context()).data
    assert data.size == archive.data.size + 25 * 2048


def test_the_name_tables_pointer_is_found_when_the_first_entry_is_elsewhere():
    head = (b"AFS\0" + words([2, 2048, 5, 6144, 6])).ljust(2040, b"\0") + words([8192, 96])
    data = head + BODY[:2048] + bytes(2048) + BODY[2048:] + record(b"a") + record(b"b")
    job = Reshaping(data).delete("a").done()
    assert job.tree() == {"b": b"second"}
    assert job.data[24:2048] == words([6144, 96]).ljust(2024, b"\0")


def test_a_renamed_file_keeps_its_size_in_the_fst():
    odd = FST[:68] + pack("<BBH", 2, 7, 9) + FST[72:]
    job = with_fst(odd).move("pl/pl00.dat", "e/moved").done()
    assert job.context.siblings["GODHAND.FST"].read()[-24:-20] == pack("<BBH", 2, 7, 9)
