"""What a PS2's driver can find, on discs that genisoimage made."""

from struct import unpack_from

import pytest

from gdfs.core.blob import Blob
from tests.formats.ps2.iso_tools import (
    FILES,
    SECTOR,
    both,
    check_everywhere,
    disc,
    make,
    patched,
    repacked,
    reshaped,
    starts,
)
from tests.formats.specimens import payload
from tests.rules.support import NOTHING, brought_about, checked, only_error, only_warning

VOLUME = 16 * SECTOR
DVD = 1 << 30
TUNES = [f"BGM{number:02}.ADX" for number in range(50)]


def console_finds(image, name):
    """Look for a file of the root as the driver does: in one sector, by 12 characters. Return its sector."""
    (root,) = unpack_from("<I", image, VOLUME + 158)
    sector, at = image[root * SECTOR :][:SECTOR], 0
    while at < SECTOR and sector[at]:
        if sector[at + 33 :][: sector[at + 32]][:12] == f"{name};1".encode()[:12]:
            return unpack_from("<I", sector, at + 2)[0]
        at += sector[at]
    return None


def change(old, new):
    return brought_about({"game.iso": old}, {"game.iso": new})


def test_new_files_do_not_push_the_games_own_out_of_reach():
    old = disc("udf")
    new = reshaped(old, TUNES).data.read()
    assert all(console_finds(new, name) == console_finds(old, name) for name in FILES)
    check_everywhere(new, FILES | dict.fromkeys(TUNES, b""))
    found, lost = change(old, new), [name for name in TUNES if console_finds(new, name) is None]
    assert not found.errors and lost
    assert [line.partition(":")[0] for line in found.warnings] == [f"game.iso/{name}" for name in lost]


def test_a_file_that_another_tool_pushed_out():
    old, new = disc("plain"), make([], FILES | dict.fromkeys(TUNES, b"x"))
    assert console_finds(new, "ZLAST.BIN") is None
    for found in change(old, new), checked({"game.iso": new}):
        assert any(
            line.startswith("game.iso/ZLAST.BIN: the console reads one sector") for line in found.errors
        )
    assert checked({"data.iso": make([], {"A": b"a"} | dict.fromkeys(TUNES, b"x"))}) == NOTHING


def test_names_that_the_console_cannot_tell_apart():
    files = FILES | {"SOUNDTRACK_2B.BIN": b"old"}
    old = make(["-l"], files)
    new = reshaped(old, ["SOUNDTRACK_2A.BIN"]).data.read()
    assert console_finds(new, "SOUNDTRACK_2B.BIN") == console_finds(old, "SOUNDTRACK_2B.BIN")
    assert only_warning(change(old, new)).startswith("game.iso/SOUNDTRACK_2A.BIN: the console compares 12")
    sorted_by_name = make(["-l"], files | {"SOUNDTRACK_2A.BIN": b"new"})
    assert "2B.BIN: the console compares 12" in only_error(change(old, sorted_by_name))


def path_table_of(image):
    return unpack_from("<I", image, VOLUME + 140)[0]


def as_mastered():
    """Return a disc whose path table is at sector 257, as Sony's tools put it."""
    image = disc("plain")
    table = image[path_table_of(image) * SECTOR :][:SECTOR]
    image = image.ljust(257 * SECTOR, b"\0") + table
    return patched(patched(image, VOLUME + 80, both(258)), VOLUME + 140, both(257)[:4])


def test_the_path_table_stays_until_it_outgrows_its_sector():
    old = as_mastered()
    fits, outgrows = (
        reshaped(old, [f"FOLDER{n:03}/" for n in range(count)]).data.read() for count in (30, 120)
    )
    assert path_table_of(old) == path_table_of(fits) == 257
    assert change(old, fits) == NOTHING
    assert "the console reads 2,048; use fewer folders" in only_error(change(old, outgrows))


def test_a_path_table_that_another_tool_moved():
    remade = disc("plain")
    assert "reads it from sector 257" in only_error(change(as_mastered(), remade))
    assert checked({"cd.iso": remade}) == NOTHING
    assert "sector 257" in only_error(checked({"dvd.iso": Blob.of(remade).padded(DVD)}))


def two_layers():
    """The second layer's descriptor lies at the sector that the first's size names."""
    first, second = disc("plain"), make([], {"LAYER1.BIN": bytes(9000), "Z": b"z"})
    return patched(first, VOLUME + 80, both(len(first) // SECTOR + 16)) + second, len(first)


@pytest.mark.parametrize("name", ["ZLAST.BIN", "SLUS_215.03"])
def test_a_second_layer_is_kept(name):
    old, layer = two_layers()
    new = repacked(reshaped(old, ["NEW/"]).data.read(), {name: payload(700_000)}).data.read()
    assert new[VOLUME + 80 :][:8] == old[VOLUME + 80 :][:8] and new[layer : len(old)] == old[layer:]
    assert starts(new)[name] >= len(old)
    assert change(old, new) == NOTHING


def test_a_second_layer_that_another_tool_lost():
    old, _ = two_layers()
    assert "second layer is lost" in only_error(
        change(old, patched(old, VOLUME + 80, both(len(old) // SECTOR)))
    )


@pytest.mark.parametrize(("medium", "name"), [(4_700_372_992, "a DVD"), (8_543_666_176, "a dual-layer DVD")])
def test_outgrowing_a_dvd_is_a_warning(medium, name):
    old = Blob.of(make([], {"EMPTY": b"", "A": b"a"}) + b"hidden").padded(medium - 2 * SECTOR)
    fits, outgrows = (repacked(old, {"EMPTY": payload(size)}).data for size in (2 * SECTOR, 400_000))
    assert change(old, fits) == NOTHING
    assert f"and {name} holds {medium:,}" in only_warning(change(old, outgrows))
