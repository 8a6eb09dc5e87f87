"""Dialogue, against bytes that are laid out here, and as translators save it."""

import csv
import io
from codecs import BOM_UTF8
from random import Random
from struct import pack

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable
from gdfs.demo.text import bmg, message_fields
from gdfs.formats.base import Context
from gdfs.formats.gamecube.bmg_lines import Line
from gdfs.formats.gamecube.bmg_text import MAX_MESSAGE
from tests.formats.windwaker.test_tables import AS_SAVED
from tests.small_games import loose
from tests.support import edited, edited_with_warnings, opened, read

HEADER = (
    "id,text,price,next_id,unknown_0a,box_type,draw_type,box_position,item_icon,alignment,sound,camera,"
    "animation,unknown_14,unknown_15,lines,unknown_17\n"
)
REST = ",0,0,96,0,0,3,255,0,0,0,0,0,0,4,0\n"
# Padded to 16 with text, with the second message first in the pool, and a section of another kind.
LITERAL = b"".join(
    [
        b"MESGbmg1" + pack(">IIB15x", 160, 3, 1),
        b"INF1" + pack(">IHHH2x", 96, 3, 24, 5),
        pack(">IHhHH", 3, 7, -2, 8, 9) + bytes([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]),
        pack(">I", 2) + message_fields(8) + bytes(24) + b"padding!",
        b"DAT1" + pack(">I", 24) + b"\0\0\0Hi\x1a\x07\0\0\x07\0\x1a\n\xe9\0p",
        b"XTRA" + pack(">I", 8),
    ]
)
LITERAL_CSV = (
    f'{HEADER}7,"Hi{{wait 26}}\né",-2,8,9,1,2,3,4,5,6,7,8,9,10,11,12\n8,{REST}0,{{unused}}{",0" * 15}\n'
)


def of_texts(*texts, encoding=1, **fields):
    return bmg([(text, message_fields(n, **fields)) for n, text in enumerate(texts, 1)], encoding)


def table(*texts):
    csv.writer(out := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(
        [n, text, *REST.strip(",\n").split(",")] for n, text in enumerate(texts, 1)
    )
    return HEADER + out.getvalue()


def shown(data):
    return [
        row["text"]
        for row in csv.DictReader(io.StringIO(read(data, "file.csv").decode("utf-8-sig"), newline=""))
    ]


def save(data, text):
    return edited(data, {"file.csv": text.encode()})


def test_every_field():
    assert read(LITERAL, "file.csv") == BOM_UTF8 + LITERAL_CSV.encode()
    assert save(LITERAL, LITERAL_CSV) == LITERAL


def test_a_changed_field_changes_only_its_bytes():
    assert save(LITERAL, LITERAL_CSV.replace(",-2,", ",300,")) == LITERAL.replace(b"\xff\xfe", b"\1\x2c")


def test_a_changed_text_makes_a_new_pool():
    result = save(LITERAL, LITERAL_CSV.replace("Hi{wait 26}", "Ho"))
    assert result[128:] == b"DAT1" + pack(">I", 32) + b"\0Ho\n\xe9\0\0".ljust(24, b"\0") + LITERAL[-8:]
    assert [result[at + 3] for at in (8, 48, 72, 96)] == [168, 1, 6, 0]
    assert result[120:128] == b"padding!"


def test_rows_are_added_and_removed():
    assert save(of_texts(b"a"), table("a", "b", "c" * 50)) == of_texts(b"a", b"b", b"c" * 50)
    assert shown(save(of_texts(b"a", b"b"), table("b"))) == ["b"]
    emptied = save(of_texts(b"a"), HEADER)
    assert shown(emptied) == []
    assert save(emptied, table("b")) == of_texts(b"b")


def test_a_stale_size_is_left():
    assert save(LITERAL[:8] + b"\0\0\0\3" + LITERAL[12:], table("a" * 99))[8:12] == b"\0\0\0\3"


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (b"\x1a\5\0\0\0\x1a\5\0\0\x0a\x1a\5\0\0\x1f", "{player}{A}{right choice}"),
        (b"\x1a\6\xff\0\0\1a\x1a\6\xff\0\0\0", "{red}a{white}"),
        (b"\x1a\5\1\1\0\x1a\7\xff\0\1\0\x96", "{sound 256}{size 150}"),
        (b"\x1a\5\0\0\x20\x1a\6\xff\0\0\x09\x1a\6\0\0\7\0", "{00:0020}{FF:0000:09}{00:0007:00}"),
        (b"{unused} a\\n}", r"\{unused} a\\n}"),
        (b"a\r\t\x81\x1a\2", r"a\x0D\x09\x81\x1A\x02"),
        (b"=1+1", "'=1+1"),
        (b"'=1", "''=1"),
        (b"'Tis", "'Tis"),
        (b"\xbfQu\xe9?", "¿Qué?"),
        (b" a \n b \n", "' a \n b \n"),
    ],
)
def test_text(stored, text):
    assert shown(of_texts(stored)) == [text]
    assert save(of_texts(b""), table(text)) == of_texts(stored)


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("a\\nb\r\nc\rd", b"a\nb\nc\nd"),
        ("{00:0007:001a}{ PLAYER }{c  Stick}", b"\x1a\7\0\0\7\0\x1a\x1a\5\0\0\0\x1a\5\0\0\x0c"),
        ("=1", b"=1"),
        ("e\N{COMBINING ACUTE ACCENT}", b"\xe9"),
    ],
)
def test_other_ways_to_type_it(text, stored):
    assert save(of_texts(b""), table(text)) == of_texts(stored)


def test_spaces_count_without_quotes_too():
    assert save(of_texts(b""), f"{HEADER.replace(',', ' , ')}1, a {REST}") == of_texts(b" a ")
    assert save(of_texts(b""), f"{HEADER}1,  a {REST}2, {REST}") == of_texts(b"  a ", b" ")
    assert save(of_texts(b""), f"{HEADER}1,a {REST}2,' b{REST}".replace(",", ", ")) == of_texts(b"a ", b" b")


@pytest.mark.parametrize("encoding", [0, 3])
def test_shift_jis(encoding):
    data = of_texts(b"\x95\x5c\x83\x7b\x82\xcc", b"\x87\x90\x81\x7b\x82", encoding=encoding)
    assert shown(data) == ["表ボの", r"\x87\x90＋\x82"]  # noqa: RUF001
    assert save(data, table("ソ")) == of_texts(b"\x83\x5c", encoding=encoding)


def test_hylian_is_in_shift_jis_whatever_the_file_is_in():
    data = bmg([(b"\x83\x5c" * 9, message_fields(1, box=12)), (b"\xe9t\xe9", message_fields(2))], encoding=0)
    assert shown(data) == ["ソ" * 9, "été"]
    assert save(data, read(data, "file.csv").decode()) == data


@pytest.mark.parametrize("encoding", [0, 1, 3, 4])
def test_any_message_survives_the_round_trip(encoding):
    random = Random(encoding)

    def piece():
        code = bytes(random.choices([0, 0, 1, 7, 26, 255], k=random.randrange(3, 7)))
        characters = bytes(random.choices([*b"'\"=\\{}nx1 \n,", *range(1, 26), *range(127, 256)], k=3))
        return random.choice([characters, b"\x1a" + bytes([len(code) + 2]) + code, "é表".encode()])

    data = of_texts(
        *(b"".join(piece() for _ in range(random.randrange(5))) for _ in range(500)), encoding=encoding
    )
    text = read(data, "file.csv").decode()
    assert save(data, text) == data
    assert not encoding or save(of_texts(b"", encoding=encoding), text) == data


FORMS = [form for form in AS_SAVED if form not in ("spaces", "empty rows", "letter case")]


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_as_people_save_it(form):
    data = of_texts(b' a, "b"; c\n\nd ', b"", b"e|f")
    assert save(of_texts(b""), AS_SAVED[form](read(data, "file.csv").decode("utf-8-sig"))) == data


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nł", r'row 3, column text, "a\\nł": the game cannot hold "ł" \(U\+0142\).*Windows-1252'),
        ("{playr}", "row 3.* the nearest is {player}"),
        ("{wait}", "row 3.* the nearest is {wait 1}"),
        ("{wait 65536}", "row 3.* from 0 to 65535"),
        ("{red", "row 3.* not closed"),
        ("a\\b", "row 3.* no escape"),
        ("a\\", "row 3.* no escape"),
        ("a\\x00", "row 3.* NUL"),
        ("\\x1Aab", "row 3.* no whole control code"),
        pytest.param("a" * (MAX_MESSAGE + 1), "row 3.* the limit is 16384", id="long"),
    ],
)
def test_a_bad_text_is_refused_with_its_row(text, message):
    with pytest.raises(PackError, match=message):
        save(of_texts(b""), table("two\nlines", text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{HEADER}1,"a{REST}2,"b"{REST}', "row 2 is not CSV"),
        (f'{HEADER}1,"Hi" she said{REST}', "row 2 is not CSV"),
        (f"{HEADER}1,a, b{REST}", "row 2.* no title"),
        (f"{HEADER}1,a{REST}".replace(",", " ,"), "spaces before its separators"),
    ],
)
def test_a_csv_that_could_be_misread_is_refused(text, message):
    with pytest.raises(PackError, match=message):
        save(of_texts(b""), text)


def warnings(data, text):
    return edited_with_warnings(data, {"file.csv": text.encode()})[1]


def test_adding_a_message_beside_unknown_sections_is_a_warning():
    (found,) = warnings(LITERAL, f"{LITERAL_CSV}9,{REST}")
    assert "other sections are kept" in found


def lines(data):
    return opened(data).identity.format.lines()


def test_what_the_text_engine_makes_of_each_message():
    assert lines(LITERAL) == [Line(2, 7, 8, 4, (), "", ""), Line(3, 8, 0, 0, (), "", "")]
    two, sides, quoted = lines(
        save(
            of_texts(b""),
            table("Tea?\n{two choices}Yes\nNo", "{left choice}a{right choice}bc", "{sound 147}“é”"),
        )
    )
    assert (two.size, two.choice_sizes, sides.choice_sizes, quoted.european) == (5, (3, 2), (1, 2), "“”")
    (japanese,) = lines(of_texts("表凜ｱ".encode("cp932"), encoding=3))
    assert (japanese.misread, japanese.european) == ("凜", "")
    assert lines(bmg([(b"Hi", bytes(4))])) == []


def test_another_games_fields_are_hex():
    data = bmg([(b"Hi\x1a\5\0\0\0", b"\0\1\2\xab"), (b"", bytes(4))])
    header, first, second = read(data, "file.csv").decode("utf-8-sig").splitlines()
    assert (header, first, second) == ("row,text,fields", "0,Hi{00:0000},0x000102AB", "1,,0x00000000")
    assert save(data, "\n".join([header, second, first])) == data
    assert save(data, f"{header}\n,a,0x0000 00ff") == bmg([(b"a", b"\0\0\0\xff")])
    with pytest.raises(PackError, match=r"row 2, column fields.* 8 hex digits"):
        save(data, f"{header}\n0,a,0x01")
    with pytest.raises(PackError, match="MID1"):
        save(data + b"MID1\0\0\0\x08", f"{header}\n{first}")
    bare = bmg([(b"", b""), (b"a", b"")])
    assert read(bare, "file.csv") == BOM_UTF8 + b"row,text\n0,\n1,a\n"
    assert save(bare, "row,text\n0,\n1,a\n") == bare


def test_damage_is_named():
    data = LITERAL.replace(b"\xe9\0p", b"\xe9pp")
    assert opened(data).identity.format.faults(Context()) == [
        "message 0 has no end in DAT1, within the limit of 16384 bytes"
    ]
    with pytest.raises(Unreadable):
        read(data, "file.csv")
    assert "UTF-16" in str(opened(of_texts(b"", encoding=2)).identity.problem)


def test_records_that_share_one_long_text_meet_a_limit():
    data = bytearray(bmg([(b"a" * MAX_MESSAGE, b"")] + [(None, b"")] * 999))
    data[48 : 48 + 4000] = b"\0\0\0\1" * 1000
    with pytest.raises(Unreadable, match="limit of 4 MiB"):
        read(bytes(data), "file.csv")


def merged(data, *versions):
    return opened(data).identity.format.merge([Blob.of(version) for version in versions], Context())


def test_mods_merge_by_id():
    data = of_texts(b"a", b"b", b"c")
    translated = bmg([(text, message_fields(n)) for n, text in [(3, b"C"), (2, b"B"), (1, b"A"), (9, b"N")]])
    restyled = bmg(
        [(b"a", message_fields(1, box=2)), (b"mine", message_fields(2)), (b"c", message_fields(3))]
    )
    result = merged(data, translated + bytes(64), restyled)
    assert result.data.read() == bmg(
        [
            (b"C", message_fields(3)),
            (b"mine", message_fields(2)),
            (b"A", message_fields(1, box=2)),
            (b"N", message_fields(9)),
        ]
    )
    assert result.warnings == [
        "row 3 (id 2), column text: two mods give it different values, and the later wins"
    ]


def test_another_games_messages_merge_by_place():
    data, first, second = (
        bmg([(text, b"\1") for text in texts.split()]) for texts in (b"a b", b"A b", b"a b c")
    )
    assert shown(merged(data, first, second).data) == ["A", "b", "c"]


@pytest.mark.parametrize(
    "other",
    [b"", of_texts(b"a", encoding=3), bmg([(b"a", b"")]), of_texts(b"a") + b"XTRA", of_texts(b"a")[:-23]],
)
def test_what_differs_in_more_than_rows_is_not_merged(other):
    assert merged(of_texts(b"a"), of_texts(b"b"), other) is None


def test_the_small_games_files():
    assert shown(loose("island.bmg"))[0] == "Ahoy, {player}!{wait 20}\nThe kettle is on."
    assert b",Piece of Heart," in read(loose("island.dzs"), "TRES.bin.chests.csv")
