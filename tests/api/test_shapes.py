"""Adding, deleting and moving in each kind of container, and taking that back."""

import itertools
from contextlib import nullcontext

import pytest

import gdfs
from gdfs.demo.ps2_packers import dat
from tests.api.support import image, inverted, report, revert, writing
from tests.support import PLAYER, ROOM, contents, faults, files_in, is_padded, read

pytestmark = pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")

MENU = "files/res/Msg/menu.arc"


def differences(old, new):
    """A path that is gone has None."""
    before, after = contents(old), contents(new)
    assert faults(new) == {}
    changed = {path: after.get(path) for path in {*before, *after} if before.get(path) != after.get(path)}
    # Where no sizes are stored, the last entry takes the padding that its container needs.
    return {
        path: data for path, data in changed.items() if not (data and is_padded(data, before.get(path, b"?")))
    }


@pytest.mark.parametrize("view", ["TRES.bin.csv", "TRES.bin.chests.csv"])
@pytest.mark.parametrize("is_begun_empty", [False, True])
def test_a_room_gets_its_first_chest_from_a_table(small_games, wind_waker, mod, view, is_begun_empty):
    island, room = gdfs.open(small_games / "loose/island.dzs"), writing(wind_waker, mod) / ROOM
    if is_begun_empty:
        (room / "TRES.bin").write_bytes(b"")
    (room / view).write_bytes((island / view).read_bytes())
    changed = differences(wind_waker.read_bytes(), image(wind_waker, mod))
    changed.pop("sys/fst.bin", None)
    assert changed == {f"{ROOM}/TRES.bin": (island / "TRES.bin").read_bytes()}
    revert(wind_waker, mod, f"{ROOM}/TRES.bin")
    assert report(wind_waker, mod) == {}


@pytest.mark.parametrize(
    "nested", [f"{PLAYER}/005.dat", f"{PLAYER}/006.eff", "_DATA.AFS/st1/r100.dat/003.scp"]
)
@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_a_nested_table_grows_and_nothing_else_changes(god_hand, mod, nested, count):
    disc, new = writing(god_hand, mod), [f"{nested}/{slot:03}.mot" for slot in range(2, 2 + count)]
    for path in new:
        (disc / path).write_bytes(b"motion")
    changed = differences(god_hand.read_bytes(), image(god_hand, mod))
    assert changed.keys() - {"GODHAND.FST"} == set(new)
    assert all(is_padded(changed[path], b"motion") for path in new)


@pytest.mark.parametrize("size", [16, 48])
def test_a_nested_table_shrinks_and_nothing_else_changes(mod, tmp_path, size):
    inner = dat([("mot", b"a" * 16), ("mot", b"b" * size), ("mot", b"c" * 16)], multiple=16)
    (source := tmp_path / "x.dat").write_bytes(dat([("dat", inner), ("md", b"d" * 64)]))
    (writing(source, mod) / "000.dat/001.mot").unlink()
    assert differences(source.read_bytes(), image(source, mod)) == {"000.dat/001.mot": None}


@pytest.mark.parametrize("is_batched", [False, True])
@pytest.mark.parametrize("how", ["unlink", "rename", "revert"])
def test_later_slots_outlive_an_earlier_one(god_hand, mod, how, is_batched):
    player = writing(god_hand, mod) / PLAYER
    with player.batch() if is_batched else nullcontext():
        for slot in 7, 8, 9:
            (player / f"00{slot}.mot").write_bytes(bytes([slot]) * 64)
    if how == "revert":
        revert(god_hand, mod, f"{PLAYER}/007.mot")
    else:
        (player / "007.mot").unlink() if how == "unlink" else (player / "007.mot").rename("012.mot")
    changed = differences(god_hand.read_bytes(), image(god_hand, mod))
    slots = {path[-7:-4]: data[0] for path, data in changed.items() if path != "GODHAND.FST"}
    assert slots == {"008": 8, "009": 9} | ({"012": 7} if how == "rename" else {})


def test_two_names_cannot_take_one_slot(god_hand, mod):
    player = writing(god_hand, mod) / PLAYER
    with pytest.raises(gdfs.GdfsError, match="002"), player.batch():
        (player / "002.mot").write_bytes(b"one")
        (player / "002.seq").write_bytes(b"two")


def test_a_slot_is_emptied_and_filled_again(god_hand, mod):
    motion = writing(god_hand, mod) / PLAYER / "003.mot"
    own = motion.read_bytes()
    motion.unlink()
    for _ in range(2):
        motion.write_bytes(own)
        assert read(image(god_hand, mod), f"{PLAYER}/003.mot") == own


def test_the_archives_table_of_names_follows(god_hand, mod):
    archive = writing(god_hand, mod) / "_DATA.AFS"
    enemy = (archive / "em/em00.dat/.raw/em00.dat").read_bytes()
    (archive / "em/em01.dat").write_bytes(enemy)
    (archive / "em/em01.dat/002.mot").write_bytes(b"m" * 4096)
    (archive / "id/title.idd").rename("logo.idd")
    (archive / "em/em00.dat").unlink()
    (archive / "new").mkdir()
    (archive / "new/a.bin").write_bytes(b"a")
    built = contents(image(god_hand, mod))
    assert faults(image(god_hand, mod)) == {}
    assert built["_DATA.AFS/em/em01.dat/002.mot"] == b"m" * 4096
    assert {"_DATA.AFS/id/logo.idd/000.tm2", "_DATA.AFS/new/a.bin"} <= built.keys()
    assert not any("em00" in path or "title" in path for path in built)
    assert b"em01.dat" in built["GODHAND.FST"]


@pytest.mark.parametrize("then", ["write", "unlink", "rename", "revert"])
def test_a_name_that_is_stored_in_lower_case_is_still_the_mods(wind_waker, mod, then):
    menu = writing(wind_waker, mod) / MENU
    with pytest.warns(gdfs.GdfsWarning, match="stores that name as sub"):
        (menu / "Sub").mkdir()
    (menu / "Sub/New.BIN").write_bytes(b"one")
    new = menu / "sub/new.bin"
    assert new.read_bytes() == (menu / "Sub/New.BIN").read_bytes() == b"one"
    if then == "revert":
        revert(wind_waker, mod, f"{MENU}/sub/new.bin")
    else:
        {"write": lambda: new.write_bytes(b"two"), "unlink": new.unlink, "rename": lambda: new.rename("b")}[
            then
        ]()
    wanted = {"write": {"new.bin": b"two"}, "rename": {"b": b"one"}}.get(then, {})
    assert {path.name: path.read_bytes() for path in (menu / "sub").iterdir()} == wanted
    assert len(files_in(mod)) == len(wanted)
    (menu / "sub/new.bin").unlink(missing_ok=True)
    (menu / "sub/b").unlink(missing_ok=True)
    (menu / "sub").rmdir()
    assert report(wind_waker, mod) == {}


def test_a_move_carries_the_edits_of_views(wind_waker, mod):
    disc = writing(wind_waker, mod)
    picture = disc / MENU / "timg/logo.bti.png"
    picture.write_bytes(saved := inverted(picture.read_bytes()))
    stored = (disc / MENU / "timg/logo.bti").read_bytes()
    (disc / MENU / "timg/logo.bti").rename("../sign.bti")
    (disc / MENU).rename("/files/m.arc")
    assert files_in(mod) == {"files/m.arc/sign.bti.png": saved}
    assert read(image(wind_waker, mod), "files/m.arc/sign.bti") == stored
    (disc / "files/m.arc/sign.bti").unlink()
    assert files_in(mod) == {}


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (f"{PLAYER}/notes.txt", "named for its slot"),
        (f"{PLAYER}/000.tm3.d/009_new.png", "so name it 006_new.png"),
        (f"{PLAYER}/007.tm2.png", "cannot make 007.tm2 from it"),
        ("CON", "reserved"),
        (".git", "keeps the name"),
    ],
)
def test_what_cannot_be_stored_is_refused_with_the_reason(god_hand, mod, path, cause):
    with pytest.raises(gdfs.GdfsError, match=cause):
        (writing(god_hand, mod) / path).write_bytes(b"x")
    assert report(god_hand, mod) == {}


@pytest.mark.parametrize(
    "order",
    list(itertools.permutations(["files/new", "files/data", "files/data/Msg", "files/readme.txt"], 2)),
)
def test_reverting_in_any_order(wind_waker, mod, order):
    files = writing(wind_waker, mod) / "files"
    with files.batch():
        (files / "new").mkdir()
        (files / "readme.txt").rename("new/a.txt")
        (files / "readme.txt").write_bytes(b"another")
        (files / "res").rename("data")
        (files / "data/ItemTable/item_table.bin").rename("/files/new/pots.bin")
        (files / "data/ItemTable").rmdir()
        (files / "data/Msg/menu.arc/timg/map.bti").unlink()
    for path in *order, "files":
        try:
            revert(wind_waker, mod, path)
        except gdfs.GdfsError as error:
            assert "no edit" in str(error) or "it went with" in str(error)
        assert report(wind_waker, mod).keys() <= {"edits", "added", "deleted", "moved", "warnings"}
    assert report(wind_waker, mod) == {}


def test_revert_names_what_was_in_its_way(god_hand, mod):
    disc = writing(god_hand, mod)
    (disc / "SYSTEM.CNF").rename("OLD.CNF")
    (disc / "SYSTEM.CNF").write_bytes(b"new")
    assert revert(god_hand, mod, "OLD.CNF") == [
        "the adding of SYSTEM.CNF is undone too, as it was in the way"
    ]
    assert image(god_hand, mod) == god_hand.read_bytes()
    assert [path.read_bytes() for path in mod.glob(".gdfs/**/SYSTEM.CNF")] == [b"new"]
