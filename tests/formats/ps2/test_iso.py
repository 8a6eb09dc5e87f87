"""Reading and editing ISOs, against images that genisoimage makes, and as other programs read ours."""

import os
from random import Random
from struct import pack, unpack_from

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats import placement
from gdfs.formats.base import Context
from gdfs.formats.ps2.iso import image as iso_image
from tests.formats.ps2.iso_tools import (
    FILES,
    FLAVOURS,
    SECTOR,
    both,
    check_everywhere,
    disc,
    files_of,
    folders_of,
    items,
    make,
    opened,
    patched,
    record_at,
    repacked,
    reshaped,
    sealed,
    starts,
)
from tests.formats.specimens import payload
from tests.support import contents, edited, faults, files_in, read, run

DEEP = {"a/b/c/d/e/f/g/h/i/deep.txt": b"deep", "top.txt": b"top"}


def saved(image, changes):
    return repacked(image, changes).data.read()


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_it_matches_the_files_put_into_it(flavour):
    assert contents(disc(flavour)) == FILES
    assert faults(disc(flavour)) == {}
    check_everywhere(disc(flavour), FILES)


@pytest.mark.parametrize("options", [["-J"], ["-R"], ["-R", "-XA"]])
def test_long_names(options):
    files = {"A long name.tar.gz": b"x", "日本語/b": b"y"} | ({"n" * 190: b"z"} if "-R" in options else {})
    assert contents(make(options, files)) == files


def test_order_dates_and_links():
    def prepare(top):
        os.utime(top / "b", (0, 1_000_000_000))
        (top / "link").symlink_to("b")

    found = items(make(["-R"], {"_": b"1", "b": b"2", "a.z": b"3", "a/x": b"4"}, prepare))
    assert list(found) == ["a", "a/x", "a.z", "b", "_"]
    assert found["b"].mtime == 10**18


def test_names_that_clash_keep_their_numbers_and_every_slot_is_unique():
    image = make(["-R"], {"0/x": b"0", "0/y/z": b"1", "D/f": b"2", "d/F": b"3", "d/f": b"4"})
    assert contents(image).keys() == {"0/x", "0/y/z", "D/f", "d~2/f", "d~2/F~4"}
    assert len({item.slot for item in items(image).values()}) == len(items(image))


def test_many_files_in_one_folder():
    files = {f"F{n}.BIN": b"%d" % n for n in range(300)}
    changes = {"F299.BIN": payload(5000)}
    assert contents(edited(make(["-udf"], files), changes)) == files | changes


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("seed", range(2))
def test_other_tools_read_what_was_edited(flavour, seed):
    random = Random(f"{flavour}{seed}")
    changes = {
        path: payload(random.choice([0, 9, 2049, 400_000]), random)
        for path in random.sample(sorted(FILES), 4)
    }
    # genisoimage pads with anchors, and udfinfo remarks on one that ends up inside the partition.
    remark = "udfinfo: Warning: Partition Space overlaps with other blocks\n"
    check_everywhere(edited(disc(flavour), changes), FILES | changes, udf_remark=remark)


def test_a_grown_file_uses_its_slack_or_else_goes_to_the_end():
    image = disc("udf")
    in_place = saved(image, {"SLUS_215.03": payload(6144)})
    assert (starts(in_place), len(in_place)) == (starts(image), len(image))
    moved = starts(saved(image, {"SLUS_215.03": payload(6145)}))
    assert moved.pop("SLUS_215.03") == len(image)
    assert moved.items() < starts(image).items()


@pytest.mark.parametrize("sector", [b"", b"read by its sector"])
def test_a_file_grows_only_into_blank_sectors(sector):
    image = make([], {"A": b"a"})
    after = starts(image)["A"] + SECTOR
    image = patched(image, after + 5, sector)
    new = saved(image, {"A": payload(3000)})
    assert starts(new)["A"] == (len(image) if sector else after - SECTOR)
    assert new[after + 5 :].startswith(sector)


@pytest.mark.parametrize("flavour", ["udf", "demo"])
@pytest.mark.parametrize("growth", [1, 3, 200])
def test_the_last_file_grows_over_the_anchors(flavour, growth):
    image = disc(flavour)
    last = max(FILES, key=lambda path: starts(image).get(path, 0))
    changes = {last: payload(len(FILES[last]) + growth * SECTOR)}
    new = saved(image, changes)
    assert starts(new) == starts(image)
    check_everywhere(new, FILES | changes)


def test_a_file_of_over_a_gibibyte_has_several_extents_in_udf():
    image, size = make(["-udf"], {"A": b"a"}), (1 << 30) + 5
    entry = repacked(image, {"A": Blob.zeros(size)}).data.read(261 * SECTOR, SECTOR)
    block = starts(image)["A"] // SECTOR - 257
    assert unpack_from("<QQ", entry, 56) == (size, (1 << 19) + 1)
    assert unpack_from("<5I", entry, 172) == (
        16,
        (1 << 30) - SECTOR,
        block,
        SECTOR + 5,
        block + (1 << 19) - 1,
    )


def test_extended_udf_entries_with_long_extents(tmp_path):
    image = make(["-udf"], {"A": b"a"})
    for at in 259 * SECTOR, 261 * SECTOR:  # the root's entry, and the file's
        old = image[at : at + 184]
        head = patched(patched(old[:64], 0, pack("<H", 266)), 34, bytes([old[34] | 1]))
        body = old[56:96] + old[84:112] + bytes(36) + old[128:172] + pack("<I", 16) + old[176:] + bytes(8)
        image = patched(image, at, sealed(head + body))
    new = saved(reshaped(image, ["B"]).data, {"A": payload(5000)[:4] * 1250, "B": b"b"})
    assert unpack_from("<3Q", new, 261 * SECTOR + 56) == (5000, 5000, 3)
    assert new[261 * SECTOR + 34] & 7 == 0
    (tmp_path / "new.iso").write_bytes(new)
    run("7z", "x", "-tudf", f"-o{tmp_path / 'out'}", tmp_path / "new.iso")
    assert files_in(tmp_path / "out") == {"A": b"mtb3" * 1250, "B": b"b"}


def test_a_volume_that_is_shorter_than_its_image_grows_with_its_last_file():
    image = make([], {"A": b"a"})
    image = patched(image, 16 * SECTOR + 80, both(starts(image)["A"] // SECTOR + 1))
    changes = {"A": payload(3000)}
    check_everywhere(saved(image, changes), changes)


def test_a_file_of_four_gibibytes_is_refused():
    with pytest.raises(PackError, match="under 4 GiB"):
        repacked(disc("plain"), {"EMPTY": Blob.zeros(1 << 32)})


def test_a_large_archive_moves_the_small_file_after_it():
    size = 92_000_000
    large = repacked(make(["-udf"], {"_DATA.AFS": b"a", "SMALL": b""}), {"_DATA.AFS": Blob.zeros(size)}).data
    large = repacked(large, {"SMALL": b"small"}).data
    grown = repacked(large, {"_DATA.AFS": Blob.zeros(size + 6000)}).data
    assert grown.size - large.size == 2 * SECTOR
    assert items(grown)["_DATA.AFS"].data.size == size + 6000
    assert items(grown)["SMALL"].data.read() == b"small"


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_every_tree_follows_a_file_that_was_in_the_way(flavour, monkeypatch):
    monkeypatch.setattr(placement, "COSTLY_MOVE", 5000)
    changes = {"SLUS_215.03": payload(8000)}
    new = saved(disc(flavour), changes)
    moved = {path for path, start in starts(new).items() if start != starts(disc(flavour))[path]}
    assert moved == {"SYSTEM.CNF"}
    check_everywhere(new, FILES | changes)


@pytest.mark.parametrize("options", [["-b", "B", "-no-emul-boot"], ["-R", "-J", "-hide", "C"]])
def test_a_file_that_something_else_points_at_is_not_displaced(options, monkeypatch):
    monkeypatch.setattr(placement, "COSTLY_MOVE", 5000)
    image = make(options, {"A": b"a", "B": payload(2048)}, lambda top: os.link(top / "B", top / "C"))
    image = image if starts(image)["A"] < starts(image)["B"] else _swapped(image, b"A.;1", b"B.;1")
    assert starts(saved(image, {"A": payload(9000)}))["B"] == starts(image)["B"]


def _swapped(image, *identifiers):
    first, second = (record_at(image, name) + 2 for name in identifiers)
    return patched(patched(image, first, image[second:][:8]), second, image[first:][:8])


@pytest.mark.parametrize("flavour", ["plain", "udf"])
def test_a_full_image_uses_its_blank_sectors_before_it_outgrows_the_medium(flavour, monkeypatch):
    image = disc(flavour)
    monkeypatch.setattr(iso_image, "MEDIA", {len(image): "a DVD"})
    changes = {"SYSTEM.CNF": payload(3000)}
    data, warnings, _ = repacked(image, changes)
    assert (data.size, warnings) == (len(image), ())
    assert starts(data.read())["SYSTEM.CNF"] > max(starts(image).values())
    check_everywhere(data.read(), FILES | changes)


@pytest.mark.parametrize("options", [["-J"], ["-J", "-R", "-udf"]])
def test_empty_and_linked_files_are_told_apart(options):
    files = dict.fromkeys(["long name 1.txt", "long name 2.txt", "e", "d/e", "other/e"], b"") | {"x": b"x"}
    image = make(options, files, lambda top: os.link(top / "x", top / "y"))
    changes = {"long name 2.txt": b"two", "d/e": b"inner", "y": b"why"}
    check_everywhere(saved(image, changes), files | changes)


def test_a_file_that_cannot_be_told_from_another_is_refused():
    image = make(["-J"], {"a": b"", "b": b"", "c": b"c"})
    for name, other in (b"A.;1", b"X"), (b"B.;1", b"Y"):
        image = patched(image, record_at(image, name) + 33, other)
    with pytest.raises(PackError, match="a cannot be told from"):
        saved(image, {"a": b"new"})


def test_names_that_share_a_udf_entry():
    image = make(["-udf"], {"A": b"a"}, lambda top: os.link(top / "A", top / "B"))
    rows, links = 260 * SECTOR + 40, 261 * SECTOR + 48
    image = patched(patched(image, rows + 40 + 24, image[rows + 24 :][:4]), links, b"\2")
    assert reshaped(image, delete=["B"]).data.read(links, 2) == b"\1\0"
    with pytest.raises(PackError, match="one with another file"):
        saved(image, {"A": b"new"})


def test_a_second_descriptor_of_the_same_tree_grows_too():
    new = saved(make(["-iso-level", "4"]), {"EMPTY": b"new"})
    assert new[17 * SECTOR :].startswith(b"\2CD001\2")
    assert new[17 * SECTOR + 80 :][:8] == both(len(new) // SECTOR)


def test_a_cut_off_image():
    image = disc("udf")
    cut = image[: starts(image)["MODULES/DEEP/B.IRX"] + 5000]
    assert read(cut, "SYSTEM.CNF") == FILES["SYSTEM.CNF"]
    assert items(cut)["MODULES/DEEP/B.IRX"].data.size == 70_000
    with pytest.raises(OSError, match="cut off"):
        read(cut, "MODULES/DEEP/B.IRX")
    assert faults(cut).keys() == {"", "MODULES/DEEP/B.IRX"}
    with pytest.raises(PackError, match="cut off"):
        saved(cut, {"SYSTEM.CNF": b"new"})


def test_a_folder_table_that_loops():
    image = disc("plain")
    looped = patched(image, record_at(image, b"DEEP") + 2, image[16 * SECTOR + 158 :][:8])
    assert "damaged ISO 9660: its folder table loops" in faults(looped)[""]


def test_a_broken_record_before_others_is_damage():
    image = disc("plain")
    with pytest.raises(Damaged, match="broken record"):
        opened(patched(image, record_at(image, b"MODULES"), b"\5"))


def test_a_broken_joliet_tree_leaves_the_other():
    image = patched(disc("joliet"), 17 * SECTOR + 158, both(1 << 20))
    assert contents(image) == FILES
    assert "second set of names" in faults(image)[""]
    with pytest.raises(PackError, match="cannot be kept true"):
        saved(image, {"EMPTY": b"new"})


ODDITIES = {
    "SYSTEM.CNF has a wrong big-endian": lambda image: (record_at(image, b"SYSTEM.CNF;1") + 6, b"\1"),
    "MODULES has a wrong big-endian": lambda image: (record_at(image, b"MODULES") + 14, bytes(4)),
    "of / has a wrong big-endian": lambda image: (record_at(image, b"EMPTY.;1") - 34 + 30, b"\7"),
    "copy of its size": lambda image: (16 * SECTOR + 84, bytes(4)),
    "copy of its path table's size": lambda image: (16 * SECTOR + 136, b"\1"),
    "path table differ": lambda image: (21 * SECTOR + 2, b"\1"),
    "of / has stray bytes": lambda image: (record_at(image, b"ZLAST.BIN;1") + 44, b"\xff" * 300),
    "of /MODULES has stray bytes": lambda image: (record_at(image, b"DEEP") + 900, b"junk"),
}


@pytest.mark.parametrize("caution", ODDITIES)
def test_an_oddity_is_a_caution_and_no_fault(caution):
    image = patched(disc("plain"), *ODDITIES[caution](disc("plain")))
    assert contents(image) == FILES
    assert opened(image).faults(Context()) == []
    (found,) = opened(image).cautions(Context())
    assert caution in found
    changes = {"SYSTEM.CNF": payload(3000)}
    assert files_of(saved(image, changes)) == FILES | changes


def test_relocated_folders_are_shown_where_they_belong():
    image = make(["-R", "-J", "-udf"], DEEP)
    assert b"RR_MOVED" in image
    assert "rr_moved" not in folders_of(image)
    changes = {"a/b/c/d/e/f/g/h/i/deep.txt": payload(5000)}
    check_everywhere(saved(image, changes), DEEP | changes)


def in_two_extents(is_scattered):
    """A and B become one file, and so do their bytes; or A and C do, with B's between them."""
    parts = {"A": payload(4096), "B": payload(2048), "C": payload(100), "D": b"last"}
    image = make([], parts)
    first, second, third = (record_at(image, name + b".;1") for name in (b"A", b"B", b"C"))
    if is_scattered:
        image = _swapped(image, b"B.;1", b"C.;1")
        image = patched(patched(image, second + 10, both(100)), third + 10, both(2048))
        parts["B"], parts["C"] = parts["C"], parts["B"]
    parts["A"] += parts.pop("B")
    return patched(patched(image, first + 25, b"\x80"), second + 33, b"A"), parts


@pytest.mark.parametrize("is_scattered", [False, True])
def test_a_file_in_several_extents(is_scattered):
    image, files = in_two_extents(is_scattered)
    assert contents(image) == files
    assert saved(image, files) == image
    for size in len(files["A"]), 2049, 50_001:
        changes = {"A": payload(size)}
        check_everywhere(saved(image, changes), files | changes)
    with pytest.raises(PackError, match="A is stored in 2 extents, so it needs over 2048 bytes"):
        saved(image, {"A": b"short"})
