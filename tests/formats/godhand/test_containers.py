"""DATs and effect containers, against bytes that are laid out by hand."""

import sys
from pathlib import Path
from random import Random
from struct import pack, unpack_from

import pytest
from PIL import Image

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.base import NEW, Context, Entry
from gdfs.formats.godhand.dat import TaggedDat
from gdfs.formats.layout import little_words as words
from tests.formats.shapes import Reshaping
from tests.formats.specimens import payload
from tests.support import contents, edited, faults, opened, png_of, read

A, B, C, D = (b"mtb3" + letter * 12 for letter in (b"a", b"b", b"c", b"d"))


def test_entries_run_to_the_next_larger_offset():
    data = words([5, 80, 0, 48, 48, 96]) + b"MD\0\0junkMOT\0SEQ\0TXE\0" + bytes(4) + A + B + C
    assert contents(data) == {"000.md": C, "002.mot": b"", "003.seq": A + B, "004.txe": b""}


@pytest.mark.parametrize("padding", [0, 4, 20, 2036])
def test_any_padding_after_the_table(padding):
    assert contents(words([1, 12 + padding]) + b"MD\0\0" + bytes(padding) + A) == {"000.md": A}


@pytest.mark.parametrize("tag", [b"../\0", b"a/b\0", b"\0\0\0\0", b"    ", b"\x1b[2J", b"\xff\xfe\0\0"])
def test_an_unusable_tag_is_bin(tag):
    assert list(contents(words([2, 32, 48]) + tag + b"MOT\0" + bytes(12) + A + B)) == ["000.bin", "001.mot"]


def test_slot_numbers_grow_past_three_digits():
    assert list(contents(ps2.dat([None] * 1000 + [("seq", A)]))) == ["1000.seq"]


def test_a_room_shows_every_slot():
    scenery = words([1, 16]) + b"SCR\0" + bytes(4) + A
    table = words([5, 64, 128, 192, 256, 288]) + b"TSC\0TRE\0TAT\0SCP\0EMS\0"
    stubs = dict.fromkeys(["000.tsc", "001.tre", "002.tat"], bytes(64))
    assert contents(table.ljust(256, b"\0") + scenery + B) == stubs | {"003.scp/000.scr": A, "004.ems": B}


@pytest.mark.parametrize("base", [0, 48])
def test_a_map_as_the_wiki_describes_it(base):
    header = words([9, 20, 24, 28, 48]).ljust(48, b"\0")
    data = header + (words([2, 80 - base, 96 - base]) + b"SCR\0MOT\0").ljust(32, b"\0") + A + B
    assert contents(data) == {"header.bin": header, "000.scr": A, "001.mot": B}


RETAIL_EVENT = b"".join(
    [
        (b"\1\1\1\0" + words([96, 112, 128, 160, 0, 208, 224])).ljust(96, b"\0"),
        words([176, 160, 0, 0]),  # the camera's first word is no pointer, though it looks like one
        b"el00\2\0\0\0" + bytes(8),
        words([200, 176, 192, 168, 176, 0, 184, 0]),  # nor are the flags, or the words at +12 and +24
        A + B + C + D,
        words([1, 16]) + b"EST\0" + bytes(4) + A,
    ]
)


def test_an_event_with_retail_records():
    assert contents(RETAIL_EVENT, views=True) == {
        "000_camera_cut00.mot": A,
        "001_el00_cut00.mot": B,
        "002_el00_cut00.seq": C,
        "003.seq": D,
        "004_misc.dat/000.est": A,
        "actors.txt": b"el00\n",
    }


def test_an_edit_of_an_event_moves_pointers_only():
    data = edited(RETAIL_EVENT, {"000_camera_cut00.mot": A + A})
    assert unpack_from("<3I", data, 20) == (0, 224, 240)
    assert unpack_from("<3I", data, 96) == (176, 160, 0)
    assert unpack_from("<7I", data, 128) == (200, 192, 208, 168, 192, 0, 184)
    assert data[160:] == A + RETAIL_EVENT[160:]


def test_an_event_entry_cannot_be_emptied():
    with pytest.raises(PackError, match=r"003\.seq: an event's entry cannot be empty"):
        edited(RETAIL_EVENT, {"003.seq": b""})


def test_an_event_by_the_wikis_rule():
    data = (
        words([0, 32, 40, 48, 64, 80, 0, 112, 64, 0])
        + b"em05\0\0\0\0"
        + words([96, 0, 64, 0])
        + A
        + B
        + C
        + D
    )
    expected = {"000.mot": A, "001.seq": B, "002.mot": C, "003_misc.dat": D, "actors.txt": b"em05\n"}
    assert contents(data, views=True) == expected


def test_effect_containers():
    emm = b"EMM\0" + words([2, 0, 0, 0, 32, 0, 0]) + C
    efm = b"EFM\0" + words([16, 32, 48]) + A + B + emm
    data = b"EMD\0" + words([2, 0, 0, 0, 32, 0, 0]) + efm
    assert contents(data) == {"001.efm/000.md": A, "001.efm/001.tm3": B, "001.efm/002.emm/001.mot": C}


def test_an_edit_keeps_the_files_own_alignment():
    data = edited(ps2.dat([("md", A * 4), None, ("mot", B * 4), ("seq", C * 4)]), {"000.md": b"x" * 65})
    assert data[:36] == words([4, 64, 0, 192, 256]) + b"MD\0\0\0\0\0\0MOT\0SEQ\0"
    retail_like = edited(ps2.dat([("md", A * 4), ("mot", B * 4), ("seq", C * 4)]), {"000.md": b"x"})
    assert unpack_from("<3I", retail_like, 4) == (32, 96, 160)


@pytest.mark.parametrize("name", ["001.seq", "003.tm3"])
def test_adding_an_entry(name):
    data = ps2.dat([("md", A), None, ("mot", B)], multiple=16)
    assert contents(edited(data, {name: C})) == {"000.md": A, "002.mot": B, name: C}


def test_adding_many_entries_grows_the_table():
    new = {f"{slot:03}.seq": payload(16 * slot, Random(slot)) for slot in range(1, 40)}
    assert contents(edited(ps2.dat([("md", A)], multiple=16), new)) == {"000.md": A} | new


@pytest.mark.parametrize("name", ["001.bak", "004.md", "000.mot", "1.md"])
def test_other_names_add_nothing(name):
    assert opened(ps2.dat([("md", A), None, ("mot", B)])).container.vacancies([name]) == {}


ORDINARY = {
    "empty": b"",
    "count of 0": bytes(16),
    "zeros tagged DAT": bytes(32),
    "many zeros": bytes(100_000),
    "ASCII 0000": b"0000" + b"1234" * 100,
    "first word 0x61": words([0x61, *range(1, 400)]),
    "text": b"The quick brown fox.\n" * 500,
    "UTF-16": "a table\n".encode("utf-16-le") * 100,
    "program": Path(sys.executable).resolve().read_bytes()[:200_000],
    "PNG": png_of(Image.new("RGB", (9, 9))),
    "rising numbers": words(range(1, 200)),
    "rising offsets": words(range(32, 1600, 16)),
    "big-endian numbers": pack(">64I", *range(3, 67)),
    "floats": pack("<64f", *range(64)),
    "EMD with no entries": b"EMD\0" + words([2, 0, 0, 0, 0, 0, 0]),
    "AFS with no entries": b"AFS\0" + bytes(2044),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_is_no_container_and_no_damage(name):
    assert opened(ORDINARY[name]).identity.format is None
    assert faults(ORDINARY[name]) == {}


def test_tables_of_small_numbers_are_not_dats():
    random = Random(3)
    for _ in range(3000):
        top = random.choice([4, 20, 64, 256, 1000])
        data = words(random.randrange(top) for _ in range(random.randrange(4, 300)))
        assert not opened(data).is_folder
        assert faults(data) == {}


@pytest.mark.parametrize("size", [40, 100, 150])
def test_a_truncated_dat_is_a_plain_file_and_is_damage(size):
    cut = ps2.dat([("md", A * 4), ("mot", B * 4), ("seq", C * 4)])[:size]
    data = ps2.afs([cut])
    assert read(data, "0000.bin") == cut
    assert "cut off" in faults(data)["0000.bin"]


def test_a_count_that_the_file_cannot_hold():
    assert "4294967295 entries does not fit" in faults(b"EMD\0" + b"\xff" * 4 + bytes(100))[""]


THREE = ps2.dat([("md", A), None, ("mot", B), ("seq", C)], multiple=16)


def test_a_deleted_entry_leaves_an_empty_slot():
    assert Reshaping(THREE).delete("002.mot").done().data == ps2.dat([("md", A), None, None, ("seq", C)], 16)


def test_a_renamed_entrys_bytes_move_to_its_slots_place():
    data = Reshaping(THREE).move("003.seq", "001.TM3").move("000.md", "006.md").done().data
    assert data == ps2.dat([None, ("tm3", C), ("mot", B), None, None, None, ("md", A)], 16)


def test_two_entries_can_change_places():
    job = Reshaping(THREE).move("000.md", "002.md").move("002.mot", "000.mot")
    assert job.done().data == ps2.dat([("mot", B), None, ("md", A), ("seq", C)], 16)


def test_a_tag_that_the_game_does_not_use_moves_with_its_entry():
    data = THREE.replace(b"SEQ\0", b"x_1 ")
    assert Reshaping(data).move("003.x_1", "001.x_1").done().data[20:36] == b"MD\0\0x_1 MOT\0\0\0\0\0"


def test_an_unpadded_last_entry_is_padded_once_another_follows_it():
    job = Reshaping(THREE + b"odd").move("003.seq", "001.seq").done()
    assert job.tree() == {"000.md": A, "001.seq": (C + b"odd").ljust(32, b"\0"), "002.mot": B}


def test_a_table_that_outgrows_its_place_moves_the_entries_by_64():
    job = Reshaping(ps2.dat([("md", A * 4)]))
    for slot in range(1, 12):
        job.add(f"{slot:03}.seq", b"")
    assert job.done().data[:52] == words([12, 160, *[224] * 11])


def test_adding_many_entries_parses_the_table_once_more(monkeypatch):
    job, parses, parse = Reshaping(THREE), [], TaggedDat.__init__
    monkeypatch.setattr(TaggedDat, "__init__", lambda *args: parses.append(args) or parse(*args))
    job.wanted += [Entry(NEW + slot, f"{slot:03}.seq", EMPTY) for slot in range(4, 2000)]
    assert len(job.container.reshape(job.wanted, job.context).data.pieces()) < 5
    assert len(parses) == 1


def test_effect_containers_change_shape():
    job = Reshaping(ps2.effect_list(b"EMM\0", [A, None, B])).move("000.mot", "001.mot").add("003.mot", C)
    assert job.done().data == ps2.effect_list(b"EMM\0", [None, A, B, C])
    assert Reshaping(ps2.efm(A, B, C)).delete("002.emm").done().data == ps2.efm(A, B, None)


FROM_THE_TABLE = words([9, 20, 24, 28, 32, 0, 0, 0, 3, 32, 0, 0]) + b"SCR\0".ljust(16, b"\0") + A


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        (Reshaping(THREE).add("notes.txt", A), "named for its slot"),
        (Reshaping(THREE).add("001.bak", A), "a tag that the game uses"),
        (Reshaping(THREE).add("002.seq", A), "002.mot and 002.seq cannot both have slot 2"),
        (Reshaping(THREE).add("001.dat"), "no folders"),
        (Reshaping(THREE).add("300000.mot", A), "could not be opened again"),
        (Reshaping(THREE).delete("000.md").delete("002.mot").delete("003.seq"), "no entries"),
        (Reshaping(ps2.efm(A, B, None)).add("003.emm", A), "holds only"),
        (Reshaping(ps2.effect_list(b"EMD\0", [A])).add("001.mot", A), "such as 007.efm"),
        (Reshaping(RETAIL_EVENT).delete("003.seq"), "cuts and actors"),
        (Reshaping(FROM_THE_TABLE).delete("header.bin"), "header.bin cannot be deleted"),
        (Reshaping(FROM_THE_TABLE).add("003.mot", B), "where its offsets count from"),
    ],
)
def test_what_a_table_of_slots_cannot_do(job, reason):
    with pytest.raises(PackError, match=reason):
        job.done()


def test_a_repack_reads_no_changed_entry():
    table = opened(ps2.dat([("seq", A)] * 50, 16)).identity.format
    data = table.repack({slot: Blob.missing(17) for slot in range(0, 50, 2)}, Context()).data
    assert data.size == table.data.size + 25 * 16


def test_an_emptied_entry_does_not_take_the_bytes_of_an_earlier_slot():
    data = words([2, 48, 32]) + b"MD\0\0MOT\0" + bytes(12) + B + A
    assert contents(edited(data, {"001.mot": b""})) == {"000.md": A, "001.mot": b""}


def test_an_unpadded_last_entry_stays_unpadded():
    assert read(edited(THREE + b"odd", {"003.seq": C + b"other"}), "003.seq") == C + b"other"
