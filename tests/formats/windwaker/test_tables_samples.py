"""Dialogue and stages that other tools wrote, and the published layouts."""

import csv
import io
import json
from itertools import accumulate, groupby

import pytest

from gdfs.formats.windwaker.layouts import RECORD_SIZES, layout_of
from gdfs.media.tables.columns import Bytes, Float, Name, Signed
from tests.formats.windwaker.test_stage import CHEST, reshaped, room_lists
from tests.support import SHARED, contents, edited, read

SAMPLES = SHARED / "samples/wind-waker-assets"


def sample(name):
    return (SAMPLES / name).read_bytes(), json.loads((SAMPLES / f"{name}.expected.json").read_bytes())


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.decode("utf-8-sig"), newline="")))


def test_the_layouts():
    fields = csv.DictReader((SHARED / "formats/dzr-chunks.tsv").read_text().splitlines(), delimiter="\t")
    tags = {tag: list(rows) for tag, rows in groupby(fields, lambda row: row["tag"])}
    assert {tag.encode(): int(rows[0]["record_size"], 16) for tag, rows in tags.items()} == RECORD_SIZES
    for tag, rows in tags.items():
        layout = layout_of(tag)
        sizes = [
            len(value) if isinstance(value, bytes) else (value.bit_length() // 8)
            for value in layout.record.unpack(b"\xff" * layout.record.size)
        ]
        assert layout.titles == [row["field"] for row in rows]
        assert list(accumulate(sizes[:-1], initial=0)) == [int(row["offset"], 16) for row in rows]
        is_actor = "enemy_number" in layout.titles  # whose angles are shown unsigned
        for column, row in zip(layout.columns, rows, strict=True):
            kind = row["type"]
            assert [isinstance(column, each) for each in (Name, Bytes, Float, Signed)] == [
                kind.startswith("char"),
                kind.startswith("u8["),
                kind == "f32",
                kind.startswith("s") and not is_actor,
            ]


def test_every_chunk():
    data, expected = sample("chunks.dzs")
    views = {name: text for name, text in contents(data, views=True).items() if name.endswith(".csv")}
    assert sorted(name[:4] for name in views) == sorted(
        tag for tag in expected if len(tag) == 4 and tag != "what"
    )
    for name, text in views.items():
        for row, wanted in zip(rows_of(text), expected[name[:4]], strict=True):
            for field, value in wanted.items():
                cell = row[field]
                assert (
                    cell if isinstance(value, str) else int(cell, 16) if "x" in cell else float(cell)
                ) == value
    assert edited(data, views) == data


def test_a_first_chest_keeps_the_room_lists():
    data, expected = sample("chunks.dzs")
    result = edited(reshaped(data, add=["TRES.bin"]).data.read(), {"TRES.bin": CHEST})
    target = expected["rtbl_target"]
    assert room_lists(result) == [
        (bytes([target["reverb"], target["time_passes"], 0]), bytes(target["rooms"]))
    ]
    assert read(result, "RTBL.bin") != read(data, "RTBL.bin")
    assert contents(result) == contents(data) | {"TRES.bin": CHEST, "RTBL.bin": read(result, "RTBL.bin")}


TEXTS = {
    "english.bmg": [
        "Hello, {player}!\nMind the {red}teapot{white}.",
        'Café \\{open} a\\\\b, "30"?{wait 26}\n{two choices}Yes\nNo',
        "",
        "'=1+1 {size 150}{sound 10}big  ",
    ],
    "japanese.bmg": ["こんにちは、{player}。\n表のソファ", "ボートは\u3000ここ"],
}


@pytest.mark.parametrize("name", TEXTS)
def test_dialogue(name):
    data, expected = sample(name)
    shown = read(data, "file.csv")
    stored = [bytes.fromhex(row.pop("bytes")) for row in expected["rows"]]
    assert rows_of(shown) == [
        {field: str(value) for field, value in row.items()} | {"text": text}
        for row, text in zip(expected["rows"], TEXTS[name], strict=True)
    ]
    assert edited(data, {"file.csv": shown}) == data

    def in_hex(rows):
        writer = csv.DictWriter(out := io.StringIO(), rows[0])
        writer.writeheader()
        writer.writerows(rows)
        return {"file.csv": out.getvalue().encode()}

    assert edited(data, in_hex(expected["rows"])) == data
    grown = edited(data, in_hex([*expected["rows"], expected["rows"][0] | {"id": 999, "text": "new"}]))
    assert b"\0".join([b"", *stored, b"new", b""]) in grown
