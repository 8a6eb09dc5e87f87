"""Several mods' versions of one table or stage."""

import pytest

from gdfs.core.blob import Blob
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.base import Context
from tests.formats.windwaker.test_stage import (
    CHEST,
    EXITS,
    ROOM_LISTS,
    STAGE,
    reshaped,
    room_lists,
    save,
)
from tests.formats.windwaker.test_tables import ACTORS, ACTORS_CSV, CHANGED, CHANGED_CSV, ITEMS
from tests.support import contents, edited, node_at, opened, read

CRAB, BAT, PIG = (cube.actor(name, n, (n, n, n)) for n, name in enumerate(["kani", "keeth", "Pig"], 1))
ROOM = cube.stage({"SCLS": EXITS, "ACTR": [CRAB]})


def merged(data, *versions, path=None):
    node = node_at(data, path) if path else opened(data)
    packed = node.identity.format.merge([Blob.of(version) for version in versions], Context())
    return packed and (packed.data.read(), list(packed.warnings))


def test_actor_dat():
    added = save(ACTORS, "table.csv", ACTORS_CSV + "Tn,0,Heart,5\n")
    renamed = save(ACTORS, "table.csv", ACTORS_CSV.replace("mo2,0", "Fmaster,0"))
    data, warnings = merged(ACTORS, added + bytes(100), CHANGED, renamed)
    assert read(data, "table.csv").decode() == CHANGED_CSV.replace("mo2,0", "Fmaster,0") + "Tn,0,Heart,5\n"
    assert warnings == []
    rival = save(ACTORS, "table.csv", ACTORS_CSV.replace("Nothing", "Fairy"))
    assert merged(ACTORS, rival, CHANGED) == (
        CHANGED,
        ["row 3, column N_ITEM0: two mods give it different values, and the later wins"],
    )


def test_the_item_table():
    first, second = (
        edited(ITEMS, {"001.bin": b"\1" + b"\xff" * 15}),
        edited(ITEMS, {"001.bin": b"\xff" * 15 + b"\2"}),
    )
    assert merged(ITEMS, first, second + bytes(13)) == (
        edited(ITEMS, {"001.bin": b"\1" + b"\xff" * 14 + b"\2"}),
        [],
    )


@pytest.mark.parametrize(
    ("data", "other"),
    [
        (ACTORS, ACTORS.replace(b"percent", b"chances")),
        (ACTORS, ACTORS.replace(b"more", b"less")),
        (ACTORS, ITEMS),
        (ITEMS, ITEMS.replace(b"end", b"fin")),
        (ITEMS, ITEMS[:20]),
        (ROOM, b"not a room"),
        (ROOM, cube.stage({"SCLS": EXITS, "XTRA": [b"more"]})),
    ],
)
def test_what_differs_in_more_than_rows_is_not_merged(data, other):
    assert merged(data, data, other) is None


def test_a_chunk():
    assert merged(ROOM, CRAB + BAT, CRAB + PIG + bytes(5), path="ACTR.bin") == (CRAB + BAT + PIG, [])
    assert merged(ROOM, CRAB + BAT, CRAB + b"odd", path="ACTR.bin") is None


def test_a_chests_item_is_a_cell_of_its_own():
    room = cube.stage({"TRES": [CHEST]})
    item, angle, both, rival = (
        CHEST.replace(b"\7\xfe", new) for new in (b"\1\xfe", b"\7\2", b"\1\2", b"\3\xfe")
    )
    assert merged(room, item, angle, path="TRES.bin") == (both, [])
    assert merged(room, item, rival, path="TRES.bin")[1][0].startswith("row 2, column item:")


def test_what_a_spreadsheet_cannot_carry_is_no_change():
    odd, resaved, moved = (
        cube.actor(*given)
        for given in [("a\0junk", 0, (-0.0, 0, 0)), ("a", 0, (0, 0, 0)), ("b", 0, (5, 0, 0))]
    )
    assert merged(cube.stage({"ACTR": [odd]}), moved, resaved, path="ACTR.bin") == (moved, [])


def test_a_stage_chunk_by_chunk():
    other_chest = CHEST.replace(b"takara", b"takarb")
    first = cube.stage({"TRES": [CHEST], "SCLS": EXITS[:2], "ACTR": [CRAB, BAT]}) + bytes(64)
    second = cube.stage({"SCLS": EXITS, "LBNK": [b"\1"], "ACTR": [CRAB, PIG], "TRES": [other_chest]}) + bytes(
        64
    )
    data, warnings = merged(ROOM, first, second)
    assert warnings == []
    assert contents(data) == {
        "SCLS.bin": b"".join(EXITS[:2]),
        "ACTR.bin": CRAB + BAT + PIG,
        "TRES.bin": CHEST + other_chest,
        "LBNK.bin": b"\1",
    }
    assert merged(ROOM, ROOM, ROOM + bytes(64)) == (ROOM, [])


def test_a_chunk_that_one_mod_deletes():
    deleted, changed = cube.stage({"SCLS": EXITS}), cube.stage({"SCLS": EXITS, "ACTR": [BAT]})
    for versions, winner, warnings in [
        ((deleted, ROOM), deleted, []),
        ((changed, deleted), deleted, ["ACTR.bin: one mod changes it, and a later one deletes it"]),
        (
            (deleted, changed),
            changed,
            ["ACTR.bin: one mod deletes it, and a later one changes it, so it stays"],
        ),
    ]:
        data, found = merged(ROOM, *versions)
        assert (contents(data), found) == (contents(winner), warnings)


def test_two_mods_that_each_add_an_exit_are_warned():
    first, second = (cube.stage({"SCLS": [*EXITS, bytes([n]) * 12], "ACTR": [CRAB]}) for n in (1, 2))
    (warning,) = merged(ROOM, first, second)[1]
    assert warning.startswith("SCLS.bin: the row that a mod added as number 3 (from 0) is now number 4")


def test_rtbl_is_compared_by_what_it_points_at():
    with_chest = edited(reshaped(STAGE, add=["TRES.bin"]).data.read(), {"TRES.bin": CHEST})
    other_rooms = reshaped(STAGE.replace(b"\x85\6", b"\x85\7"), delete=["SCLS.bin"]).data.read()
    data, warnings = merged(STAGE, other_rooms, with_chest)
    assert (room_lists(data), warnings) == ([(ROOM_LISTS[0][0], b"\x85\7"), ROOM_LISTS[1]], [])
    assert sorted(contents(data)) == ["RTBL.bin", "STAG.bin", "TRES.bin", "XTRA.bin"]
    data, warnings = merged(STAGE, STAGE.replace(b"\x81", b"\x82"), other_rooms)
    assert room_lists(data) == room_lists(other_rooms)
    assert warnings == ["RTBL.bin: two mods change it, and as it has no rows to merge, the later wins"]


def test_a_long_stag_and_an_unknown_chunk():
    first = STAGE.replace(b"\3\x09", b"\4\x09").replace(b"more", b"less")
    second = STAGE.replace(b"\3\x09", b"\3\x0a") + bytes(32)
    assert merged(STAGE, first, second) == (first.replace(b"\4\x09", b"\4\x0a"), [])
