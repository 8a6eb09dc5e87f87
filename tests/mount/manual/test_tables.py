"""The recipes of docs/tables.md, run as they stand."""

import json
from struct import pack

from tests.mount.manual.support import GOD_HAND, WIND_WAKER, YARD, changes
from tests.support import DROPS, PLAYER, read

PAGE = "docs/tables.md"


def test_hearts_become_rupees(shell, wind_waker_disc):
    shell.mount(WIND_WAKER)
    shell.follow(PAGE, "Tables")
    old, new = (read(disc, f"{DROPS}/table.csv") for disc in (wind_waker_disc, shell.built(WIND_WAKER)))
    assert new == old.replace(b",Heart,", b",Red Rupee,") != old


def test_move_an_enemy(shell, god_hand_disc):
    shell.mount(GOD_HAND)
    shell.follow(PAGE, "Move an enemy")
    moved = god_hand_disc.replace(
        pack("<4sI4x3f", b"EMS", 3, 2, 0, 1.5), pack("<4sI4x3f", b"EMS", 3, 4, 0, -2.5)
    )
    assert list(changes(god_hand_disc, moved)) == [f"{YARD}/004.ems"]
    assert shell.built(GOD_HAND) == moved


def test_change_the_speed_of_a_move_that_has_no_speed_row(shell, god_hand_disc):
    shell.mount(GOD_HAND)
    shell.follow(PAGE, "Change a move's speed")
    discs = god_hand_disc, shell.built(GOD_HAND)
    assert list(changes(*discs)) == [f"{PLAYER}/004.seq"]
    old, new = (json.loads(read(disc, f"{PLAYER}/004.seq.json")) for disc in discs)
    assert old["speed"] == []
    assert new == old | {"speed": [{"first": 0, "end": 25, "factor": 1.5}]}
