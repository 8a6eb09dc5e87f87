"""A stage's chunks as tables, and adding, deleting and renaming them."""

from contextlib import suppress
from random import Random
from struct import pack, unpack_from

import pytest

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.base import NEW, Branch, Context, Entry
from gdfs.formats.layout import big_words as words
from gdfs.formats.windwaker.stage import RECORD_SIZES, Stage
from tests.formats.test_laws import corrupt
from tests.support import contents, edited, edited_with_warnings, faults, opened, read

CHEST = b"takara\0\0" + pack(">I3f4H", 0xFF000080, 1, 2, 3, 0, 0x4000, 0x07FE, 0xFFFF)
CHESTS_CSV = (
    "name,params,x_pos,y_pos,z_pos,x_rot,y_rot,item,z_rot,enemy_number\n"
    "takara,0xFF000080,1,2,3,0,16384,Piece of Heart,254,65535\n"
)
EXITS = [name.ljust(8, b"\0") + bytes([n, 0, 0, 255]) for n, name in enumerate([b"sea", b"Cafe", b"Cave"])]
STAG = pack(">2fBBHII", 1, 9000, 3, 9, 24, 0x10C00, 4000)
# A long STAG, RTBL with what it points at, and a chunk that the game does not load.
STAGE = b"".join(
    [
        words([4]) + b"STAG" + words([1, 52]) + b"RTBL" + words([2, 84]),
        b"SCLS" + words([1, 112]) + b"XTRA" + words([1, 124]),
        STAG + b"twelve bytes",
        words([92, 100]) + b"\2\x0c\1\0" + words([108]) + b"\1\0\0\0" + words([110]) + b"\x85\6\x81\xff",
        EXITS[0] + b"more",
    ]
)
ROOM_LISTS = [(b"\x0c\1\0", b"\x85\6"), (b"\0\0\0", b"\x81")]


def room_lists(data):
    """As the game follows them."""
    count, start = unpack_from(">II", data, data.index(b"RTBL") + 4)
    heads = (unpack_from(">B3sI", data, at) for at in unpack_from(f">{count}I", data, start))
    return [(settings, data[at : at + size]) for size, settings, at in heads]


def save(data, name, text):
    return edited(data, {name: text.encode()})


@pytest.mark.parametrize(
    ("tag", "record", "row"),
    [
        ("SCLS", EXITS[1], "Cafe,1,0,0,255"),
        ("STAG", STAG, "1,9000,3,0x09,0x0018,0x00010C00,0x00000FA0"),
        ("MULT", pack(">2fhBB", 0.5, -2, -16384, 5, 30), "0.5,-2,-16384,5,30"),
        ("EVNT", b"\xfftea_time".ljust(16, b"\0") + b"\1\2\3\4\5\0\1\xff", "255,tea_time,1,2,3,4,5,0x0001FF"),
        ("FLOR", pack(">fB14bB", -1.5, 128, 3, *[-1] * 13, 255), "-1.5,128,3" + ",-1" * 13 + ",255"),
        ("LBNK", b"\0", "0"),
    ],
)
def test_a_record(tag, record, row):
    text = read(cube.stage({tag: [record]}), f"{tag}.bin.csv").decode()
    assert text.splitlines()[1:] == [row]
    assert read(save(cube.stage({tag: []}), f"{tag}.bin.csv", text), f"{tag}.bin") == record


def test_any_record_of_any_chunk_survives_the_round_trip():
    random = Random(1)
    for tag, size in RECORD_SIZES.items():
        name = f"{tag.decode()}.bin"
        records = [random.randbytes(size).replace(b"\0", b"=") for _ in range(4)]
        full, empty = cube.stage({name[:4]: records}), cube.stage({name[:4]: []})
        views = contents(full, views=True)
        assert views.pop(name) == b"".join(records)
        assert len(views) == (2 if tag.startswith(b"TRE") else 1)
        for view, text in views.items():
            assert read(edited(empty, {view: text}), name) == b"".join(records)


@pytest.mark.parametrize("tag", ["TRES", "TREb"])
def test_a_chest_has_its_item_by_name(tag):
    room = cube.stage({tag: [CHEST]})
    assert read(room, f"{tag}.bin.chests.csv").decode() == CHESTS_CSV
    assert b",16384,2046,65535" in read(room, f"{tag}.bin.csv")
    result = save(room, f"{tag}.bin.chests.csv", CHESTS_CSV.replace("Piece of Heart", "hookshot"))
    assert result == room.replace(b"\x07\xfe", b"\x2f\xfe")


def test_what_follows_a_long_stag_is_kept():
    text = read(STAGE, "STAG.bin.csv").decode()
    assert save(STAGE, "STAG.bin.csv", text.replace("9000", "2")) == STAGE.replace(
        pack(">f", 9000), pack(">f", 2)
    )
    with pytest.raises(PackError, match="12 bytes of unknown use follow"):
        save(STAGE, "STAG.bin.csv", text.splitlines()[0])


def test_records_of_another_size_have_no_view():
    data = words([2]) + b"SCLS" + words([2, 28]) + b"LBNK" + words([1, 60]) + b"a" * 33
    assert sorted(contents(data, views=True)) == ["LBNK.bin", "LBNK.bin.csv", "SCLS.bin"]


def test_a_chunk_that_seems_to_run_on_into_the_room_lists_has_its_view():
    data = words([2]) + b"RTBL" + words([1, 52]) + b"SCLS" + words([1, 28])
    data += EXITS[0] + b"\1\0\0\0" + words([48]) + b"\x81\xff\xff\xff" + words([40])
    assert len(read(data, "SCLS.bin")) == 24
    text = read(data, "SCLS.bin.csv").decode()
    assert save(data, "SCLS.bin.csv", text.replace("sea", "bay")) == data.replace(b"sea", b"bay")


POINTS = [pack(">4B3f", 0, 0, 0, 0, n, 0, 0) for n in range(4)]
SKIES = [bytes([n]) * 36 for n in range(3)]
LINKED = cube.stage(
    {
        "SCLS": EXITS,
        "ACTR": [CHEST, bytes(32)],
        "RPAT": [pack(">2H4xI", 1, 0xFFFF, 0), pack(">2H4xI", 2, 0xFFFF, 16)],
        "RPPN": POINTS,
        "Pale": [bytes(33) + b"\1" + bytes(10)],
        "Virt": SKIES,
    }
)


@pytest.mark.parametrize(
    ("name", "records", "warning"),
    [
        (
            "SCLS.bin",
            EXITS[::2],
            "from number 1 (row 3 of its CSV) 2 are renumbered or gone; check the actors",
        ),
        ("SCLS.bin", [bytes(12), *EXITS], "from number 0"),
        ("SCLS.bin", [EXITS[0], bytes(12), EXITS[2], EXITS[0]], None),
        ("RPAT.bin", [pack(">2H4xI", 2, 0xFFFF, 16)], "check next_path, the path column of SOND"),
        ("ACTR.bin", [CHEST], None),
        ("RPPN.bin", POINTS[1:], None),
        ("Virt.bin", SKIES[1:], None),
    ],
)
def test_renumbering_rows_whose_references_cannot_follow_is_a_warning(name, records, warning):
    text = read(cube.stage({name[:4]: records}), f"{name}.csv")
    found = edited_with_warnings(LINKED, {f"{name}.csv": text})[1]
    assert [warning in line for line in found] == [True] if warning else found == []


def test_a_new_offset_in_rtbl_is_a_warning():
    (warning,) = edited_with_warnings(STAGE, {"RTBL.bin.csv": b"offset\n92\n96\n"})[1]
    assert "offsets count from the start of the stage" in warning


def reshaped(data, add=(), delete=(), rename=None):
    stage = Stage(Blob.of(data))
    kept = [entry for entry in stage.entries(Context()) if entry.name not in delete]
    wanted = [entry._replace(name=(rename or {}).get(entry.name, entry.name)) for entry in kept]
    return stage.reshape(
        [*wanted, *(Entry(slot, name, EMPTY) for slot, name in enumerate(add, NEW))], Context()
    )


def test_a_room_gets_its_first_chest():
    data = reshaped(STAGE, add=["TRES.bin"]).data.read()
    assert read(data, "TRES.bin.chests.csv").decode() == CHESTS_CSV.splitlines(keepends=True)[0]
    data = save(data, "TRES.bin.chests.csv", CHESTS_CSV)
    assert contents(data) == contents(STAGE) | {"TRES.bin": CHEST, "RTBL.bin": words([124, 132])}
    assert room_lists(data) == ROOM_LISTS == room_lists(STAGE)


def test_a_deleted_chunk_leaves_nothing():
    table = words([2]) + b"SCLS" + words([1, 48]) + b"XTRA" + words([1, 60])
    result = reshaped(STAGE, delete=["STAG.bin", "RTBL.bin"]).data.read()
    assert result == table + b"\xff" * 20 + EXITS[0] + b"more"
    assert reshaped(reshaped(STAGE, add=["TRES.bin"]).data.read(), delete=["TRES.bin"]).data.read() == STAGE


def test_a_chunk_moves_to_a_layer():
    assert reshaped(LINKED, rename={"ACTR.bin": "act3.bin"}).data.read() == LINKED.replace(b"ACTR", b"ACT3")


def test_tags_that_differ_only_in_case():
    data = reshaped(cube.stage({"SCOB": [bytes(36)]}), add=["SCOb~1.bin"]).data.read()
    assert contents(data) == {"SCOB.bin": bytes(36), "SCOb~1.bin": b""}


def test_any_run_of_changes_keeps_the_other_chunks():
    random = Random(2)
    names = [f"{tag}.bin" for tag in ["TRES", "ACT0", "LBNK", "MECO", "Pale", "SCLS"]]
    for _ in range(30):
        data, wanted = STAGE, contents(STAGE)
        for _ in range(8):
            name = random.choice([*names, "STAG.bin"] if "STAG.bin" in wanted else names)
            if name in wanted:
                data = reshaped(data, delete=[name]).data.read()
                del wanted[name]
            else:
                wanted[name] = random.randbytes(RECORD_SIZES[name[:4].encode()] * random.randrange(4))
                data = edited(reshaped(data, add=[name]).data.read(), {name: wanted[name]})
            found = contents(data)
            assert found.pop("XTRA.bin").rstrip(b"\xff") == b"more"  # whose size is unknown
            assert found | {"XTRA.bin": b"more", "RTBL.bin": wanted["RTBL.bin"]} == wanted
            assert (room_lists(data), faults(data), len(data) % 32) == (ROOM_LISTS, {}, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"add": ["notes.txt"]}, "not TAG.bin for a chunk that the game loads"),
        ({"add": ["ABCD.bin"]}, "not TAG.bin for a chunk that the game loads"),
        ({"add": ["scob.bin"]}, "could be SCOB.bin or SCOb.bin"),
        ({"add": ["SCLS~4.bin"]}, "has a SCLS chunk already"),
        ({"rename": {"SCLS.bin": "MULT.bin"}}, "other fields"),
        ({"rename": {"XTRA.bin": "MEMA.bin"}}, "other fields"),
        ({"delete": ["STAG.bin", "RTBL.bin", "SCLS.bin"]}, "must keep one chunk"),
    ],
)
def test_what_cannot_be_done_is_refused(change, message):
    with pytest.raises(PackError, match=message):
        reshaped(STAGE, **change)


def test_a_folder_a_full_table_and_a_stray_offset_are_refused():
    with pytest.raises(PackError, match="no folders"):
        Stage(Blob.of(STAGE)).reshape([Branch(NEW, "new", [])], Context())
    with pytest.raises(PackError, match="the limit is 255"):
        reshaped(cube.stage({"SCLS": []} | {f"{n:04}": [] for n in range(254)}), add=["TRES.bin"])
    with pytest.raises(PackError, match="RTBL points outside"):
        reshaped(STAGE.replace(words([108]), words([999])), add=["TRES.bin"])


def test_a_corrupt_stage_is_reshaped_and_merged_or_refused():
    random = Random(3)
    done = 0
    for _ in range(400):
        data = corrupt(STAGE, random)
        Stage(Blob.of(STAGE)).merge([Blob.of(LINKED), Blob.of(data)], Context())
        if isinstance(stage := opened(data).identity.format, Stage):
            stage.merge([Blob.of(STAGE), Blob.of(LINKED)], Context())
            with suppress(PackError):
                result = reshaped(data, add=["TRES.bin"], delete=["SCLS.bin"]).data.read()
                assert read(result, "TRES.bin") == b""
                done += 1
    assert done > 50
