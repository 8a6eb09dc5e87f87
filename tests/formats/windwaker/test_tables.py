"""Wind Waker's tables, against bytes that are laid out by hand, and as people save them."""

import csv
import io
import json
from random import Random
from struct import pack

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo.text import bmg, message_fields
from gdfs.formats.layout import big_words as words
from gdfs.formats.windwaker.stage import RECORD_SIZES
from gdfs.media.tables import csv_file
from tests.formats.specimens import tables
from tests.support import contents, edited, edited_with_warnings, faults, read, run, write_files

# The chunks are out of order, there is an extra one, and the strings come first.
ACTORS = b"".join(
    [
        words([4]) + b"ACDS" + words([9, 108]) + b"XTRA" + words([1, 120]),
        b"ACNA" + words([3, 96]) + b"ACFN" + words([3, 84]),
        b"ARG\0N_ITEM0\0percent\0Bk\0mo2\0".ljust(32, b"\0"),
        words([52, 56, 64, 72, 75, 75]),
        bytes([0, 0x00, 10, 0, 0xFF, 20, 1, 0x5A, 30, 0, 0, 0]),
        b"more",
    ]
)
ACTORS_CSV = "name,ARG,N_ITEM0,percent\nBk,0,Heart,10\nmo2,0,Nothing,20\nmo2,1,0x5A,30\n"
CHANGED_CSV = ACTORS_CSV.replace("Nothing", "Red Rupee")
CHANGED = ACTORS[:112] + b"\4" + ACTORS[113:]
ITEMS = b"ITEM_TABLE\0\2\0\0\0\0" + bytes(range(16)) + b"\xff" * 16 + b"end"
ROOM = words([2]) + b"ACTR" + words([1, 28]) + b"SCOB" + words([1, 60])
ROOM += b"Bk\0\0\0\0\0\0" + pack(">I3f4H", 0xFFFFFF00, 0.1, -0.0, 1e6, 0, 0x8000, 5, 0xFFFF)
ROOM += b"eightchr" + pack(">I3f4H4B", 1, 1.5, 2, 3, 0, 0, 0, 0, 10, 20, 30, 255)


def save(data, name, text):
    return edited(data, {name: text.encode()})


def test_actor_dat():
    files = contents(ACTORS, views=True)
    assert files.pop("table.csv").decode() == ACTORS_CSV
    assert json.loads(files.pop("table.json"))[2] == {"name": "mo2", "ARG": 1, "N_ITEM0": 0x5A, "percent": 30}
    assert files == {
        "ACDS.bin": ACTORS[108:117],
        "XTRA.bin": b"more",
        "ACNA.bin": ACTORS[96:108],
        "ACFN.bin": ACTORS[84:96],
    }


def test_the_item_table():
    files = contents(ITEMS, views=True)
    assert (files["000.bin"], files["001.bin"]) == (bytes(range(16)), b"\xff" * 16)
    header, first, second = files["table.csv"].decode().splitlines()
    assert header == "row," + ",".join(f"item{n}" for n in range(16))
    assert first.startswith("0,Heart,Green Rupee,Blue Rupee,")
    assert second == "1" + ",Nothing" * 16
    assert json.loads(files["table.json"]) == [list(range(16)), [255] * 16]


def test_another_games_item_table_has_no_names():
    assert read(cube.item_table([[1] * 16] * 33), "table.csv").splitlines()[1] == b"0" + b",0x01" * 16


def test_every_item_survives_the_round_trip():
    data = cube.item_table([range(at, at + 16) for at in range(0, 256, 16)])
    assert save(cube.item_table([[0] * 16]), "table.csv", read(data, "table.csv").decode().upper()) == data


def test_a_changed_cell_changes_only_its_byte():
    assert save(ACTORS, "table.csv", CHANGED_CSV) == CHANGED
    assert save(ACTORS, "table.json", read(CHANGED, "table.json").decode()) == CHANGED


def test_rows_are_added_removed_and_renamed():
    for text in (
        ACTORS_CSV + "Tn,0,Heart,5\n",
        ACTORS_CSV.replace("Bk,0,Heart,10\n", ""),
        ACTORS_CSV.replace("mo2,1", "ボコ,1"),
    ):
        result = save(ACTORS, "table.csv", text)
        assert read(result, "table.csv") == text.encode("utf-8" if text.isascii() else "utf-8-sig")
        assert read(result, "XTRA.bin").startswith(b"more")
        assert faults(result) == {}
    assert (
        save(ITEMS, "table.json", json.dumps([[7] * 16] * 3))
        == b"ITEM_TABLE\0\3\0\0\0\0" + b"\7" * 48 + b"end"
    )


def test_an_item_table_that_a_spreadsheet_sorted():
    header, first, second = read(ITEMS, "table.csv").decode().splitlines()
    assert save(ITEMS, "table.csv", "\n".join([header, second, first])) == ITEMS


def rewritten(text, reorder=lambda row: row, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(map(reorder, csv.reader(io.StringIO(text))))
    return out.getvalue()


AS_SAVED = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": rewritten,
    "CR": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: rewritten(text, delimiter=";"),
    "tabs": lambda text: rewritten(text, delimiter="\t"),
    "quotes": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "spaces": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,,\n\n"),
    "a title": lambda text: "Drops, second try\n\n" + text,
    "Excel's separator line": lambda text: "sep=;\n" + rewritten(text, delimiter=";"),
    "columns reversed": lambda text: rewritten(text, lambda row: row[::-1]),
    "an empty column": lambda text: rewritten(text, lambda row: ["", *row, ""]),
    "a column of notes": lambda text: (
        rewritten(text, lambda row: [*row, "why"])
        + "," * len(text.partition("\n")[0].split(","))
        + "a last note\n"
    ),
    "letter case": lambda text: text.replace("name,ARG", "NAME,arg").replace("Red Rupee", "rED  rupee"),
    "decimal": lambda text: text.replace("Red Rupee", "4"),
    "hex": lambda text: text.replace("Red Rupee", "0X04").replace(",20", ",0x14"),
    "whole numbers with decimals": lambda text: text.replace(",20", ",20.00"),
    "no last newline": str.strip,
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_csv_as_people_save_it(form):
    assert save(ACTORS, "table.csv", AS_SAVED[form](CHANGED_CSV)) == CHANGED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Nothing", "Red Rupe", 'row 3, column N_ITEM0, "Red Rupe": .* nearest is "Red Rupee"'),
        (",20", ",256", "row 3, column percent.* from 0 to 255"),
        (",20", ",2.5", "row 3, column percent.* whole number"),
        (",20", "", "row 3, column percent.* empty"),
        (",20", ",20,extra", "row 3.* no title"),
        ("percent", "percent,arg", 'the column "arg" twice'),
        ("percent\nBk,0,", "percent,notes\nBk,0,5,Heart,10,\nBk,0,", "row 2 has 6 cells"),
        ("percent", "chance", 'lacks the column "percent"'),
        ("Bk", "\N{SNOWMAN}", "row 2, column name.* Shift-JIS"),
        ("Bk", "B\tk", r'row 2, column name, "B\\tk": it has a tab'),
        ("Bk", " ", "row 2, column name.* cannot be blank"),
        (ACTORS_CSV, "", "no header row"),
    ],
)
def test_a_bad_cell_is_named(old, new, message):
    with pytest.raises(PackError, match=message):
        save(ACTORS, "table.csv", ACTORS_CSV.replace(old, new))


@pytest.mark.parametrize(
    "text", ["", "{}", "[[1]]", "[" * 100_000, '[{"name": 5}]', "[[null" + ",1" * 15 + "]]"]
)
def test_bad_json_is_refused(text):
    with pytest.raises(PackError, match=r"table\.json"):
        save(ITEMS, "table.json", text)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[[1],]", "remove the comma"),
        ("// mine\n[]", "no comments"),
        (f"[[{'1' * 5000}]]", "too many digits"),
    ],
    ids=["comma", "comment", "digits"],
)
def test_a_slip_in_json_is_named(text, advice):
    with pytest.raises(PackError, match=advice):
        save(ITEMS, "table.json", text)


def test_a_room():
    assert read(ROOM, "ACTR.bin.csv").decode().splitlines() == [
        "name,params,x_pos,y_pos,z_pos,x_rot,y_rot,z_rot,enemy_number",
        "Bk,0xFFFFFF00,0.1,-0,1000000,0,32768,5,65535",
    ]
    assert (
        read(ROOM, "SCOB.bin.csv").decode().splitlines()[1]
        == "eightchr,0x00000001,1.5,2,3,0,0,0,0,10,20,30,255"
    )


def test_a_grown_chunk_moves_and_the_others_stay():
    result = save(ROOM, "ACTR.bin.csv", read(ROOM, "ACTR.bin.csv").decode() + "Tn,0x10,1,2,3,0,-1,0,0\n")
    assert read(result, "ACTR.bin") == ROOM[28:60] + b"Tn\0\0\0\0\0\0" + pack(
        ">I3f4H", 16, 1, 2, 3, 0, 0xFFFF, 0, 0
    )
    assert result[60:96] == ROOM[60:96]


def test_any_record_survives_the_round_trip():
    random = Random(4)
    records = [
        random.randbytes(random.randint(1, 8)).replace(b"\0", b"=").ljust(8, b"\0") + random.randbytes(24)
        for _ in range(400)
    ]
    text = read(cube.stage({"ACTR": records}), "ACTR.bin.csv").decode()
    assert read(save(ROOM, "ACTR.bin.csv", text), "ACTR.bin") == b"".join(records)


def test_decimal_commas():
    text = rewritten(read(ROOM, "ACTR.bin.csv").decode(), delimiter=";").replace("0.1", "-12,25")
    assert read(save(ROOM, "ACTR.bin.csv", text), "ACTR.bin")[12:16] == pack(">f", -12.25)


def with_cell(title, cell, separator):
    """The room's one actor, in a file where no other number shows what a mark means."""
    (row,) = csv.DictReader(read(ROOM, "ACTR.bin.csv").decode().splitlines())
    row |= {"x_pos": 0, title: cell}
    csv.writer(out := io.StringIO(), delimiter=separator).writerows([row, row.values()])
    return read(save(ROOM, "ACTR.bin.csv", out.getvalue()), "ACTR.bin")


@pytest.mark.parametrize("title", ["z_pos", "y_rot"])
@pytest.mark.parametrize(("cell", "separator"), [("1,000", ","), ("1.000", ";")])
def test_a_mark_that_could_be_thousands_is_refused(title, cell, separator):
    with pytest.raises(PackError, match=f"row 2, column {title}.* thousands.*; write 1000 or {cell}0"):
        with_cell(title, cell, separator)


@pytest.mark.parametrize(("cell", "separator"), [("16,384", ","), ("16.384", ";")])
def test_a_mark_in_a_whole_number_can_only_be_thousands(cell, separator):
    assert with_cell("y_rot", cell, separator)[26:28] == b"\x40\0"


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        (["1,250.5", "-1.250,5", "1.125"], ",", [1250.5, -1250.5, 1.125]),
        (["1,250.5", "2,000", "1,000,000"], ",", [1250.5, 2000, 1e6]),
        (["1.250,5", "2.000", "1,125"], ";", [1250.5, 2000, 1.125]),
        (["1 250,5", "1\N{NARROW NO-BREAK SPACE}250", "1'250.5"], ";", [1250.5, 1250, 1250.5]),
        (["1.000.000", "0.125", "1.125"], ",", [1e6, 0.125, 1.125]),
        (["1,250", "1.125", "\uff11\uff12"], ";", [1.25, 1.125, 12]),
    ],
)
def test_thousands_marks(cells, separator, numbers):
    header, row = csv.reader(read(ROOM, "ACTR.bin.csv").decode().splitlines())
    csv.writer(out := io.StringIO(), delimiter=separator).writerows([header, [*row[:2], *cells, *row[5:]]])
    assert read(save(ROOM, "ACTR.bin.csv", out.getvalue()), "ACTR.bin")[12:24] == pack(">3f", *numbers)


@pytest.mark.parametrize("cells", ['"1.250,5",1.125', '"1,25,0.5",0', '"1.250.5",0', '"12,50.5",0'])
def test_marks_that_are_misplaced_or_at_odds_are_refused(cells):
    with pytest.raises(PackError, match=r"row 2, column [xy]_pos"):
        save(ROOM, "ACTR.bin.csv", read(ROOM, "ACTR.bin.csv").decode().replace("0.1,-0", cells))


@pytest.mark.parametrize("view", ["ACTR.bin.csv", "SCOB.bin.csv", "TRES.bin.csv", "TRES.bin.chests.csv"])
def test_a_blank_name_is_refused_unless_the_game_has_it(view):
    size = RECORD_SIZES[view[:4].encode()]
    room = cube.stage({view[:4]: [b"Bk".ljust(size - 1, b"\0") + b"\1", bytes(size)]})
    text = read(room, view).decode()
    assert save(room, view, text) == room
    with pytest.raises(PackError, match=r"row 2, column name.* cannot be blank"):
        save(room, view, text.replace("Bk", ""))


def test_renumbering_the_item_table_is_a_warning():
    (warning,) = edited_with_warnings(ITEMS, {"table.json": json.dumps([[255] * 16]).encode()})[1]
    assert warning.endswith("2 are renumbered or gone; check the pots and grass that name them")


TRICKY_NAMES = ["=1+1", "+x", "-x", "@x", "007", "1e5", "TRUE", "Mar1", "'q", " pad", 'a,"b', "\x1b[2J"]


TRICKY_TEXTS = [
    *(
        "=1+1",
        "+1",
        "- no",
        "@x",
        "007",
        "1e5",
        "50%",
        "$5",
        "(5)",
        "12:30",
        "1/2",
        "May 5",
        "true",
        "#N/A",
        "",
    ),
    *(" lead", "trail  ", "  ", "\nlead", "trail\n", "two\n\nbreaks \n in", "\t", "a\r\nb", "\xa0"),
    *("'Tis", "'=1", "''", '"Hi," she said; "bye"', "Caf\xe9\u2026", "http://a.b", "{a}\\n", "long " * 900),
]


@pytest.mark.heavy
def test_a_round_trip_through_libreoffice(tmp_path):
    drops = cube.actor_table([(name, [n] * 26) for n, name in enumerate(TRICKY_NAMES)])
    floats = cube.actor("Bk", 0x1E5, (0.1, -0.0, 123456.79)), cube.actor("=1+1", 0, (1e-7, 3e20, -1 / 3))
    random = Random(7)
    stage = cube.stage(
        {tag.decode(): [random.randbytes(size), bytes(size)] for tag, size in RECORD_SIZES.items()}
        | {"ACTR": floats}
    )
    english = [(line.encode("cp1252"), message_fields(n)) for n, line in enumerate(TRICKY_TEXTS)]
    japanese = [
        (line.encode("cp932"), message_fields(1)) for line in ("\u3000表\u3000", "\uff11\uff12", "「ソ」\n")
    ]
    views = [
        (drops, "table.csv"),
        (ITEMS, "table.csv"),
        (bmg([*english, (None, bytes(20))]), "file.csv"),
        (bmg(japanese, encoding=3), "file.csv"),
        (bmg([(b"", b"\0\0\x1e\5"), (b"x ", bytes(4))]), "file.csv"),
        *{read(stage, name).partition(b"\n")[0]: (stage, name) for name in csv_names(stage)}.values(),
        (stage, "ACTR.bin.csv"),
        *((table, "file.csv") for table in (tables.ENEMIES, tables.OBJECTS, tables.AREAS)),
        (ps2.dat([("jmp", tables.DOORS)]), "000.jmp.csv"),
        (ps2.dat([("msd", tables.MESSAGES)]), "000.msd.csv"),
    ]
    shown = write_files(tmp_path / "shown", {f"{n}.csv": read(*view) for n, view in enumerate(views)})
    # This filter takes all that it can for a date or a number.
    saved = in_libreoffice(tmp_path, list(shown.iterdir()), "--infilter=CSV:44,34,76,1,,0,false,true")
    assert len(views) > 25
    for n, (data, view) in enumerate(views):
        assert edited(data, {view: saved[str(n)]}) == data, (n, view)


def in_libreoffice(top, names, *options):
    """Return each file as LibreOffice saves it: a UTF-8 CSV with semicolons, and cells as they are shown."""
    run(
        *("soffice", "--headless", f"-env:UserInstallation=file://{top}/profile", *options),
        *("--convert-to", "csv:Text - txt - csv (StarCalc):59,34,76", "--outdir", top / "saved", *names),
        timeout=200,
    )
    return {name.stem: (top / "saved" / f"{name.stem}.csv").read_bytes() for name in names}


SHEET = """<?xml version="1.0"?>
<office:document xmlns="{0}office:1.0" xmlns:office="{0}office:1.0"
 xmlns:t="{0}table:1.0" xmlns:x="{0}text:1.0" xmlns:s="{0}style:1.0" xmlns:n="{0}datastyle:1.0"
 office:mimetype="application/vnd.oasis.opendocument.spreadsheet">
<automatic-styles><n:number-style s:name="n" n:language="{1}" n:country="{2}">
<n:number n:decimal-places="3" n:min-integer-digits="1" n:grouping="true"/></n:number-style>
<s:style s:name="c" s:family="table-cell" s:data-style-name="n"/></automatic-styles>
<body><spreadsheet><t:table><t:table-row>{3}</t:table-row><t:table-row>{4}</t:table-row></t:table>
</spreadsheet></body></office:document>"""


@pytest.mark.heavy
def test_libreoffices_thousands_marks_in_each_language(tmp_path):
    titles, _ = csv.reader(read(ROOM, "ACTR.bin.csv").decode().splitlines())
    text = '<t:table-cell office:value-type="string"><x:p>{}</x:p></t:table-cell>'.format
    number = '<t:table-cell t:style-name="c" office:value-type="float" office:value="{}"/>'.format
    values = 2000, 1250.5, -1.125, 1e6, 0, 16384, 1, 65535
    rows = "".join(map(text, titles)), text("Bk") + "".join(map(number, values))
    shown = {"en-US": "1,250.500", "de-DE": "1.250,500", "fr-FR": "250,500", "de-CH": "250.500"}
    sheets = {
        f"{name}.fods": (SHEET.format("urn:oasis:names:tc:opendocument:xmlns:", *name.split("-"), *rows))
        for name in shown
    }
    folder = write_files(tmp_path / "sheets", {name: sheet.encode() for name, sheet in sheets.items()})
    for name, saved in in_libreoffice(tmp_path, list(folder.iterdir())).items():
        assert shown[name] in saved.decode()
        assert read(edited(ROOM, {"ACTR.bin.csv": saved}), "ACTR.bin") == pack(">8sI3f4H", b"Bk", *values)


@pytest.mark.heavy
def test_text_that_libreoffice_opened_in_a_code_page_is_refused(tmp_path):
    data = bmg([(b"Caf\xe9", message_fields(1))])
    names = list(write_files(tmp_path / "shown", {"text.csv": read(data, "file.csv")}).iterdir())
    (saved,) = in_libreoffice(tmp_path, names, "--infilter=CSV:44,34,1").values()
    assert "CafÃ©" in saved.decode()
    with pytest.raises(PackError, match="open it again as UTF-8"):
        edited(data, {"file.csv": saved})


def csv_names(data):
    return [name for name in contents(data, views=True) if name.endswith(".csv")]


def test_a_table_is_rendered_once(monkeypatch):
    renders = []
    monkeypatch.setattr(csv_file, "render", lambda columns, rows: renders.append(None) or b"csv")
    source = Blob.of(ROOM)
    assert [read(source, name) for name in ["ACTR.bin.csv", "SCOB.bin.csv"] * 3] == [b"csv"] * 6
    assert len(renders) == 2
