"""Mods that were made apart, and are then used together."""

import csv
import io
import json

import pytest

import gdfs
from gdfs.demo.ps2_packers import dat
from gdfs.demo.tunes import sequence
from scripts.bench.assets import grown
from tests.api.support import image, inverted, report, writing
from tests.support import (
    DROPS,
    PLAYER,
    POTS,
    ROOM,
    contents,
    files_in,
    node_at,
    pixels_of,
    png_of,
    read,
    write_files,
)

pytestmark = pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")

MENU = "files/res/Msg/menu.arc"
LOGO = f"{MENU}/timg/logo.bti"
ACTORS = f"{ROOM}/ACTR.bin"
both_orders = pytest.mark.parametrize("order", [1, -1])


@pytest.fixture
def made(wind_waker, tmp_path):
    def made(name, change, *under):
        with writing(wind_waker, *under, tmp_path / name) as disc:
            change(disc)
        return tmp_path / name

    return made


def paint(disc, path=LOGO):
    (disc / f"{path}.png").write_bytes(inverted((disc / f"{path}.png").read_bytes()))


@both_orders
@pytest.mark.parametrize(
    ("old", "new", "logo"),
    [
        (LOGO, f"{MENU}/sign.bti", f"{MENU}/sign.bti"),
        (f"{MENU}/timg", f"{MENU}/art", f"{MENU}/art/logo.bti"),
        (MENU, "files/m.arc", "files/m.arc/timg/logo.bti"),
    ],
)
def test_an_edit_follows_a_moved_entry(wind_waker, made, order, old, new, logo):
    painter, mover = made("painter", paint), made("mover", lambda disc: (disc / old).rename(disc / new))
    mods = [painter, mover][::order]
    assert read(image(wind_waker, *mods), logo) == read(image(wind_waker, painter), LOGO)
    assert report(wind_waker, *mods).keys() <= {"edits", "moved", "warnings"}


@both_orders
@pytest.mark.parametrize("gone", [LOGO, MENU])
def test_an_edit_clashes_with_a_delete_and_the_later_wins(wind_waker, made, order, gone):
    mods = [made("painter", paint), made("deleter", lambda disc: (disc / gone).unlink())][::order]
    assert contents(image(wind_waker, *mods)).get(LOGO) == contents(image(wind_waker, mods[-1])).get(LOGO)
    (clash,) = report(wind_waker, *mods)["clashes"]
    assert f"{mods[0]} loses to" in clash


@both_orders
def test_a_change_of_shape_follows_a_moved_container(wind_waker, made, order):
    adder = made("adder", lambda disc: (disc / MENU / "timg/new.bin").write_bytes(b"new"))
    mover = made("mover", lambda disc: (disc / "files/res/Msg").rename("Text"))
    assert read(image(wind_waker, *[adder, mover][::order]), "files/res/Text/menu.arc/timg/new.bin") == b"new"


@both_orders
def test_an_added_file_clashes_with_a_deleted_folder(wind_waker, made, order):
    def remove(disc):
        (disc / MENU).unlink()
        (disc / MENU).parent.rmdir()

    mods = [
        made("adder", lambda disc: (disc / "files/res/Msg/a").write_bytes(b"a")),
        made("deleter", remove),
    ][::order]
    assert ("files/res/Msg/a" in contents(image(wind_waker, *mods))) == (order == -1)
    assert report(wind_waker, *mods).keys() & {"clashes", "unmatched"} == {"clashes"}


@both_orders
def test_two_moves_of_one_entry_clash(wind_waker, made, order):
    mods = [made(name, lambda disc, name=name: (disc / "files/readme.txt").rename(name)) for name in "ab"][
        ::order
    ]
    assert {"files/a", "files/b"} & contents(image(wind_waker, *mods)).keys() == {f"files/{mods[-1].name}"}
    assert len(report(wind_waker, *mods)["clashes"]) == 1


def test_a_mod_made_on_top_of_a_move_uses_the_new_names(wind_waker, made):
    def swap(disc):
        for old, new in ("logo.bti", "t"), ("map.bti", "logo.bti"), ("t", "map.bti"):
            (disc / MENU / "timg" / old).rename(new)

    swapper = made("swapper", swap)
    top = made("top", lambda disc: (disc / f"{MENU}/timg/map.bti").write_bytes(b"top"), swapper)
    assert read(image(wind_waker, swapper, top), f"{MENU}/timg/map.bti") == b"top"
    assert report(wind_waker, swapper, top).keys() <= {"edits", "moved", "warnings"}


@pytest.mark.parametrize("then", ["write", "unlink", "rename"])
def test_an_edit_that_has_followed_a_move_can_be_changed_there(wind_waker, made, then):
    mover = made("mover", lambda disc: (disc / "files/readme.txt").rename("a.txt"))
    own = made("own", lambda disc: (disc / "files/readme.txt").write_bytes(b"one"))
    file = writing(wind_waker, mover, own) / "files/a.txt"
    {
        "write": lambda: file.write_bytes(b"two"),
        "unlink": file.unlink,
        "rename": lambda: file.rename("b.txt"),
    }[then]()
    wanted = {"write": {"files/a.txt": b"two"}, "rename": {"files/b.txt": b"one"}}.get(then, {})
    assert {p: data for p, data in contents(image(wind_waker, mover, own)).items() if ".txt" in p} == wanted
    assert files_in(own) == wanted


def test_a_new_entry_that_has_followed_a_move_can_be_deleted_there(wind_waker, made):
    mover = made("mover", lambda disc: (disc / "files/res").rename("data"))
    own = made("own", lambda disc: (disc / "files/res/new").write_bytes(b"new"))
    made("own", lambda disc: (disc / "files/data/new").unlink(), mover)
    assert report(wind_waker, own) == {}


def test_an_earlier_mods_new_entry_can_be_deleted_and_moved(wind_waker, made):
    adder = made("adder", lambda disc: [(disc / "files" / name).write_text(name) for name in "ab"])
    top = made("top", lambda disc: [(disc / "files/a").unlink(), (disc / "files/b").rename("c")], adder)
    built = contents(image(wind_waker, adder, top))
    assert [built.get(f"files/{name}") for name in "abc"] == [None, None, b"b"]


def test_a_save_of_the_earlier_mods_bytes_makes_no_edit(wind_waker, made):
    base = made("base", lambda disc: (disc / "files/readme.txt").write_bytes(b"base"))
    own = made(
        "own", lambda disc: [(disc / "files/readme.txt").write_bytes(b) for b in (b"own", b"base")], base
    )
    assert files_in(own) == {}
    original = read(wind_waker.read_bytes(), "files/readme.txt")
    made("own", lambda disc: (disc / "files/readme.txt").write_bytes(original), base)
    assert files_in(own) == {"files/readme.txt": original}


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))


def rewrite(path, change):
    rows, out = rows_of(path.read_bytes()), io.StringIO()
    change(rows)
    csv.writer(out).writerows(rows)
    path.write_text(out.getvalue())


def cell(table, row, value):
    return lambda disc: rewrite(disc / table / "table.csv", lambda rows: rows[row].__setitem__(-9, value))


@pytest.fixture
def held_as(wind_waker, made):
    """The mod that `change` makes, holding another form of the same table."""

    def held_as(form, name, change, path):
        packed = gdfs.open(wind_waker, mods=[made(f"{name}-draft", change)]) / path
        return made(name, lambda disc: (disc / path / form).write_bytes((packed / form).read_bytes()))

    return held_as


FORMS = ["table.csv", "table.json", ".raw/{}"]


@pytest.mark.parametrize("table", [POTS, DROPS])
@pytest.mark.parametrize(
    ("first", "second"), [*zip(FORMS, FORMS[1:] + FORMS[:1], strict=True), (FORMS[0], FORMS[0])]
)
def test_merge_applies_every_mods_cells(wind_waker, held_as, table, first, second):
    mods = [
        held_as(form.format(table.rpartition("/")[2]), f"mod{row}", cell(table, row, "77"), table)
        for row, form in ((1, first), (2, second))
    ]
    alone = [rows_of(read(image(wind_waker, mod), f"{table}/table.csv")) for mod in mods]
    merged = rows_of(read(image(wind_waker, *mods), f"{table}/table.csv"))
    assert alone[0] != merged == [*alone[0][:2], *alone[1][2:]] != alone[1]
    assert report(wind_waker, *mods).keys() == {"edits"}
    assert contents(image(wind_waker, *mods, merge=False)) == contents(image(wind_waker, mods[1]))
    with pytest.warns(gdfs.GdfsWarning, match="mod1"):
        gdfs.open(wind_waker, mods=mods, merge=False)


def test_the_same_cell_is_a_clash(wind_waker, made):
    mods = made("a", cell(POTS, 1, "77")), made("b", cell(POTS, 1, "78"))
    assert image(wind_waker, *mods) == image(wind_waker, mods[1])
    assert len(report(wind_waker, *mods)["clashes"]) == 1


def add_actor(name):
    return lambda disc: rewrite(
        disc / f"{ACTORS}.csv", lambda rows: rows.append([c.replace("keeth", name) for c in rows[2]])
    )


@both_orders
@pytest.mark.parametrize("whole", [f"{ACTORS}.csv", ACTORS, f"{ROOM}/.raw/room.dzr"])
def test_two_mods_each_add_an_actor(wind_waker, made, order, whole):
    draft = gdfs.open(wind_waker, mods=[made("draft", add_actor("two"))])
    two = made("two", lambda disc: (disc / whole).write_bytes((draft / whole).read_bytes()))
    mods = [made("one", add_actor("one")), two][::order]
    header, *rows = rows_of(read(image(wind_waker, *mods), f"{ACTORS}.csv"))
    assert [row[header.index("name")] for row in rows] == ["Bk", "keeth", *(mod.name for mod in mods)]


def test_a_save_under_merge_does_not_repeat_the_earlier_mods_rows(wind_waker, made, mod):
    one = made("one", add_actor("one"))
    add_actor("two")(writing(wind_waker, one, mod, merge=True))
    header, *rows = rows_of(read(image(wind_waker, one, mod), f"{ACTORS}.csv"))
    assert [row[header.index("name")] for row in rows] == ["Bk", "keeth", "one", "two"]


def test_saving_one_form_of_a_table_sets_the_other_aside(wind_waker, made):
    def change(disc):
        cell(POTS, 1, "77")(disc)
        (disc / POTS / "table.json").write_text(
            json.dumps(json.loads((disc / POTS / "table.json").read_bytes()))
        )

    assert (
        rows_of(read(image(wind_waker, made("mod", change)), f"{POTS}/table.csv"))[1]
        != rows_of(read(wind_waker.read_bytes(), f"{POTS}/table.csv"))[1]
    )


def test_the_games_value_can_be_saved_over_an_earlier_mods(wind_waker, made):
    own = rows_of(read(wind_waker.read_bytes(), f"{POTS}/table.csv"))
    first = made("first", lambda disc: [cell(POTS, row, "77")(disc) for row in (1, 2)])

    def put_back(disc):
        rewrite(disc / POTS / "table.csv", lambda rows: rows.__setitem__(1, own[1]))

    second = made("second", put_back, first)
    rows = rows_of(read(image(wind_waker, first, second), f"{POTS}/table.csv"))
    assert rows[1] == own[1]
    assert rows[2] == rows_of(read(image(wind_waker, first), f"{POTS}/table.csv"))[2] != own[2]
    assert report(wind_waker, first, second).keys() == {"edits"}


def test_all_of_an_earlier_mods_table_can_be_undone(wind_waker, made):
    own = read(wind_waker.read_bytes(), f"{POTS}/table.csv")
    first = made("first", cell(POTS, 1, "77"))
    second = made("second", lambda disc: (disc / POTS / "table.csv").write_bytes(own), first)
    assert image(wind_waker, first, second) == wind_waker.read_bytes()


@both_orders
def test_a_whole_container_stacks_as_its_entries_that_differ(wind_waker, made, tmp_path, order):
    archive = ROOM.removesuffix("/dzr/room.dzr")
    draft = made("draft", add_actor("Bb"))
    packed = node_at(image(wind_waker, draft), archive).stored.read()
    mods = [write_files(tmp_path / "whole", {archive: packed}), made("row", add_actor("Bk"))][::order]
    names = [cell for row in rows_of(read(image(wind_waker, *mods), f"{ACTORS}.csv")) for cell in row]
    assert {"Bb", "Bk"} <= set(names)
    assert report(wind_waker, *mods).keys() == {"edits"}


def test_a_picture_painted_on_another_mods_different_file_is_a_clash(wind_waker, made):
    model = next(path for path in contents(wind_waker.read_bytes()) if path.endswith(".bti") and path != LOGO)
    other = read(wind_waker.read_bytes(), model)
    mods = made("swapper", lambda disc: (disc / LOGO).write_bytes(other)), made("painter", paint)
    (clash,) = report(wind_waker, *mods)["clashes"]
    assert all(str(mod) in clash for mod in mods)


def test_an_edit_that_was_made_on_a_mod_that_is_gone_is_a_clash(wind_waker, made):
    first = made("first", paint)

    def halve(disc):
        pixels = pixels_of((disc / f"{LOGO}.png").read_bytes()).copy()
        pixels[:4] = 255
        (disc / f"{LOGO}.png").write_bytes(png_of(pixels))

    second = made("second", halve, first)
    assert "clashes" not in report(wind_waker, first, second)
    (clash,) = report(wind_waker, second)["clashes"]
    assert LOGO in clash


def test_a_retimed_sequence_is_not_merged_into_the_one_that_a_swap_puts_there(tmp_path):
    one, other = (sequence([(0, 8, 1.0)], [(frame, 1, 0, 0, 1)], [], []) for frame in (3, 5))
    source = write_files(tmp_path, {"x.dat": dat([("seq", one), ("seq", other)])}) / "x.dat"
    swapper, timer = write_files(tmp_path / "swapper", {"000.seq": other, "001.seq": one}), tmp_path / "timer"
    with writing(source, timer) as game:
        view = game / "000.seq.json"
        view.write_bytes(view.read_bytes().replace(b'"factor": 1.0', b'"factor": 2.0'))
    retimed = read(image(source, timer), "000.seq")
    assert read(image(source, swapper, timer), "000.seq") == retimed != read(source.read_bytes(), "000.seq")
    (clash,) = report(source, swapper, timer)["clashes"]
    assert str(swapper) in clash and str(timer) in clash


@both_orders
def test_a_stored_model_combines_with_another_mods_bank(small_games, tmp_path, order):
    source, model = small_games / "loose/em01.dat", "001.md.d/model.glb"
    with writing(source, shaper := tmp_path / "shaper") as game:
        (game / model).write_bytes(grown((game / model).read_bytes()))
    bank = read((small_games / "GodHand.iso").read_bytes(), f"{PLAYER}/000.tm3")
    mods = [shaper, write_files(tmp_path / "painter", {"000.tm3": bank})][::order]
    assert list(files_in(shaper)) == [model]
    assert contents(image(source, *mods)) == contents(image(source, shaper)) | {"000.tm3": bank}
