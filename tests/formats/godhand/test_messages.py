"""MSD, against bytes laid out by hand."""

from random import Random
from struct import pack, unpack_from

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.base import Context
from gdfs.formats.godhand.rooms.messages import Messages
from tests.formats.godhand.test_room_tables import csv_of, rows_of
from tests.formats.specimens.tables import MESSAGES, MESSAGES_WITH_MORE
from tests.support import contents, edited_with_warnings, opened, read

END = 0x8001


def msd(*messages):
    offsets, pool = [], b""
    for codes in messages:
        offsets += [4 + 8 * len(messages) + len(pool), 0]
        pool += pack(f"<{len(codes)}H", *codes)
    return pack(f"<{len(offsets) + 1}I", len(messages), *offsets) + pool


def shown(data):
    return [row["text"] for row in rows_of(read(ps2.dat([("msd", data)]), "000.msd.csv"))]


def saved_with_warnings(data, *texts):
    table = csv_of([{"row": "", "text": text} for text in texts], ["row", "text"])
    result, warnings = edited_with_warnings(ps2.dat([("msd", data)]), {"000.msd.csv": table})
    return read(result, "000.msd").rstrip(b"\0"), warnings


def saved(data, *texts):
    return saved_with_warnings(data, *texts)[0]


def test_literal_bytes_as_text():
    text = "\N{ZERO WIDTH NO-BREAK SPACE}row,text\n0,Hi é{8001}\n1,{0003}{A001}{B602}{000E}+{8001}\n"
    assert read(ps2.dat([("msd", MESSAGES)]), "000.msd.csv").decode() == text


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Az", [0x40, 0x73]),
        ("A{8001}z", [0x40, 0x73]),
        ("A\r\nz{a001}{8001}", [0x40, 0xA001, 0x73, 0xA001]),
        ("e\N{COMBINING ACUTE ACCENT}", [0x95]),
        ("{x}", [0x2A, 0x71, 0x2B]),
        ("'=1", [0x20, 0x37]),
    ],
)
def test_ways_to_type_it(text, codes):
    assert saved(MESSAGES, text) == msd([*codes, END])


def test_a_space_after_each_separator_is_no_part_of_the_text():
    room = ps2.dat([("msd", MESSAGES)])
    spaced = read(room, "000.msd.csv").replace(b",", b", ")
    assert edited_with_warnings(room, {"000.msd.csv": spaced}) == (room, [])


def test_any_codes_survive_the_round_trip():
    random = Random(1)
    alphabet = [0x2A, 0x2A, 0x2B, 0x2B, 0x36, 0x36, 0x40, 0x27, 0x35, 0xB602, 0xD800, 0xDC00, 0x0A, 0, 0xFFFF]
    messages = [[*random.choices(alphabet, k=random.randrange(9)), END] for _ in range(500)]
    data = msd(*messages, [0x2A, *[0x36] * 4, 0x2B, END], [*range(256), END])
    assert saved(MESSAGES, *shown(data)) == data


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Straße", r'row 3, column text, "Straße": .* font has no "ß" \(U\+00DF\)'),
        ("It\N{RIGHT SINGLE QUOTATION MARK}s", "row 3.* type ' instead"),
        ("{b602}Red", "row 3.* a colour's number must follow"),
        ("{A01}", "row 3.* four hex"),
    ],
)
def test_a_bad_text_is_refused_with_its_row(text, message):
    with pytest.raises(PackError, match=message):
        saved(MESSAGES, "fine", text)


def test_a_second_offset_follows_its_row_and_what_it_points_at_is_kept():
    _, second = shown(MESSAGES_WITH_MORE)
    data = saved(MESSAGES_WITH_MORE, "New", "Newer", "Newest", second)
    assert shown(data) == ["New{8001}", "Newer{8001}", "Newest{8001}", second]
    *others, last = unpack_from("<8I", data, 4)[1::2]
    assert (others, data[last : last + 4]) == ([0, 0, 0], b"more")


def test_renumbering_is_a_warning():
    first, second = shown(MESSAGES)
    assert saved_with_warnings(MESSAGES, "Other", second, "New")[1] == []
    (warning,) = saved_with_warnings(MESSAGES, "New", first, second)[1]
    assert "from number 0 (row 2 of its CSV) 2 are renumbered" in warning


def test_versions_with_other_unknown_bytes_are_not_merged():
    for data, other in (
        (MESSAGES, MESSAGES + b"more"),
        (MESSAGES_WITH_MORE, MESSAGES),
        (MESSAGES, b"\xff" * 9),
    ):
        assert Messages(Blob.of(data)).merge([Blob.of(data), Blob.of(other)], Context()) is None


def test_only_its_tag_makes_a_file_text():
    assert not isinstance(opened(MESSAGES).identity.format, Messages)
    room = ps2.dat([("msa", MESSAGES), ("msd", b"\1\0\0\0\4\0\0\0" + bytes(9)), ("msd", bytes(4))])
    assert [name for name in contents(room, views=True) if name.endswith(".csv")] == ["002.msd.csv"]


def test_messages_that_share_one_long_text_meet_a_limit():
    with pytest.raises(Unreadable, match="limit of 1048576 codes"):
        shown(pack("<I", 2000) + pack("<II", 16004, 0) * 2000 + b"\x40\0" * 1000)
