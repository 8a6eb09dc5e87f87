"""Adding, deleting, renaming and moving in an ISO, as other programs read the result."""

import os
import re
from contextlib import suppress
from random import Random

import pytest

from gdfs.core.errors import FormatError, PackError
from gdfs.formats.base import Context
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
    starts,
)
from tests.formats.ps2.test_iso import DEEP, in_two_extents
from tests.formats.specimens import payload
from tests.support import run

PATH_TABLES_AND_ROOT = slice(16 * SECTOR + 140, 16 * SECTOR + 166)


def changed(image, add=None, **others):
    """A folder is added with None for its bytes."""
    add = add or {}
    image = reshaped(image, [path + "/" * (new is None) for path, new in add.items()], **others).data.read()
    return repacked(image, {path: new for path, new in add.items() if new}).data.read()


def listed(tmp_path, image, *options):
    (tmp_path / "image.iso").write_bytes(image)
    return run("isoinfo", *options, "-i", tmp_path / "image.iso").stdout


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_everything_at_once(flavour):
    image = disc(flavour)
    assert reshaped(image).data.read() == image
    added = {"NEW.BIN": payload(3000), "NONE": b"", "MODS/X/ONE.DAT": b"1", "MODS/X/TWO.DAT": b"22"}
    new = changed(
        image,
        {"MODS": None, "MODS/X": None, "MODULES/VACANT": None} | added,
        delete=["ZLAST.BIN"],
        move={"MODULES/DEEP": "MODS/DEEPER", "SYSTEM.CNF": "MODULES/SYSTEM.CNF", "EMPTY": "VOID"},
    )
    kept = {
        "SLUS_215.03": "SLUS_215.03",
        "MODULES/SYSTEM.CNF": "SYSTEM.CNF",
        "MODULES/A.IRX": "MODULES/A.IRX",
        "MODS/DEEPER/B.IRX": "MODULES/DEEP/B.IRX",
    }
    check_everywhere(
        new, {now: FILES[was] for now, was in kept.items()} | added | {"VOID": b""}, ["MODULES/VACANT"]
    )
    assert {now: starts(image)[was] for now, was in kept.items()}.items() < starts(new).items()
    assert new[PATH_TABLES_AND_ROOT] == image[PATH_TABLES_AND_ROOT]


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_deleting_and_renaming_leave_the_size_alone(flavour):
    new = changed(disc(flavour), delete=["MODULES"], move={"SLUS_215.03": "MODULES"})
    assert len(new) == len(disc(flavour))
    kept = {path: FILES[path] for path in ("SYSTEM.CNF", "EMPTY", "ZLAST.BIN")}
    check_everywhere(new, kept | {"MODULES": FILES["SLUS_215.03"]})


def test_deleted_bytes_are_blanked_unless_another_name_has_them():
    files = {"A": b"only A's", "B": b"B's and C's"}
    new = changed(make(["-R", "-udf"], files, lambda top: os.link(top / "B", top / "C")), delete=["A", "B"])
    assert files["A"] not in new
    check_everywhere(new, {"C": files["B"]})


def test_a_rename_that_moves_only_a_directory():
    names = [f"f{n}" for n in range(14)]
    image = make(["-R", "-udf"], dict.fromkeys(names, b"x"))
    longer = {name: name + "n" * 40 for name in names}
    new = changed(image, move=longer)
    assert new[PATH_TABLES_AND_ROOT] != image[PATH_TABLES_AND_ROOT]
    check_everywhere(new, dict.fromkeys(longer.values(), b"x"))


@pytest.mark.parametrize("flavour", ["all", "demo"])
def test_tables_that_outgrow_their_sectors_move(flavour):
    folders = [f"A_FOLDER_WITH_A_LONG_NAME_{n}" for n in range(70)]
    added = {f"MODULES/FILE_{n}.BIN": b"%d" % n for n in range(70)}
    new = changed(disc(flavour), dict.fromkeys(folders) | added)
    check_everywhere(new, FILES | added, folders)
    assert starts(disc(flavour)).items() < starts(new).items()
    check_everywhere(changed(new, delete=[*folders, *added]), FILES)


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_one_change_after_another(flavour):
    random, image = Random(flavour), disc(flavour)
    files, folders = dict(FILES), folders_of(image)
    for step in range(25):
        old = random.choice(sorted({*files, *folders} - {"SYSTEM.CNF"}) or ["NONE"])
        homes = [
            f"{path}/" for path in sorted(folders) if not f"{path}/".startswith(f"{old}/") and "/" not in path
        ]
        new = f"{random.choice(['', *homes])}LONG_NAME_{step}"
        kind = random.choice(["file", "file", "folder", "move", "move", "delete"])

        def moved(path, old=old, new=new):
            return new + path[len(old) :] if f"{path}/".startswith(f"{old}/") else path

        if kind == "file":
            files[new] = payload(random.choice([0, 0, 9, 3000]), random)
            image = changed(image, {new: files[new]})
        elif kind == "folder":
            folders.add(new)
            image = changed(image, {new: None})
        elif kind == "move":
            files, folders = {moved(path): data for path, data in files.items()}, set(map(moved, folders))
            image = changed(image, move={old: new})
        else:
            files = {path: data for path, data in files.items() if moved(path) == path}
            folders = {path for path in folders if moved(path) == path}
            image = changed(image, delete=[old])
    check_everywhere(image, files, folders)


@pytest.mark.parametrize("flavour", ["plain", "udf"])
def test_iso_9660_alone_stores_upper_case_in_order(tmp_path, flavour):
    new = changed(disc(flavour), {"empty.1": b"1", "empty0": b"0", "a" * 27 + ".bin": b"a"})
    check_everywhere(new, FILES | {"EMPTY.1": b"1", "EMPTY0": b"0", "A" * 27 + ".BIN": b"a"})
    first = ["/" + "A" * 27 + ".BIN;1", "/EMPTY.;1", "/EMPTY.1;1", "/EMPTY0.;1", "/MODULES"]
    assert listed(tmp_path, new, "-f").split()[:5] == first


@pytest.mark.parametrize("flavour", ["joliet", "rock ridge", "joliet and udf", "all"])
def test_long_names_that_are_alike_in_iso_9660(tmp_path, flavour):
    names = [
        "a-b.txt",
        "a+b.txt",
        "a_b.txt",
        "日本.txt",
        "中国.txt",
        "é" * 64,
        "é" * 63,
        "x.y/v1.2.tar.gz",
        "x y/z",
    ]
    added = {name: name.encode() for name in names}
    new = changed(disc(flavour), {"x.y": None, "x y": None} | added, move={"EMPTY": "Was empty"})
    check_everywhere(new, {path.replace("EMPTY", "Was empty"): data for path, data in FILES.items()} | added)
    plain = listed(tmp_path, new, "-f").split()
    assert all(re.fullmatch(r"(/\w{1,31})*(/(?=.{3,33}$)\w*\.\w*;1)?", path, re.ASCII) for path in plain)
    assert run("isoinfo", "-i", tmp_path / "image.iso", "-x", "/A_B.TXT;1").stdout == "a-b.txt"


@pytest.mark.parametrize("options", [["-R"], ["-R", "-XA"]])
def test_rock_ridge_names_too_long_for_a_record(tmp_path, options):
    image = make(options, {"o" * 190: b"old", "d" * 190 + "/f": b"f"})
    added = {"n" * 200: b"new", "m" * 130: b"mid", "d" * 190 + "/sub": None}
    new = changed(image, added, move={"o" * 190: "p" * 199})
    files = {"n" * 200: b"new", "m" * 130: b"mid", "p" * 199: b"old", "d" * 190 + "/f": b"f"}
    assert files_of(new) == files
    found = set(re.findall(r"\]  (\w+)", listed(tmp_path, new, "-l", "-R")))
    assert found == {"n" * 200, "m" * 130, "p" * 199, "d" * 190, "f", "sub"}


def test_new_records_on_a_cd_xa_say_whether_they_are_folders():
    new = changed(make(["-XA"]), {"NEW": b"n", "NEWS": None})
    for added, old in (b"NEW.;1", b"SYSTEM.CNF;1"), (b"NEWS", b"DEEP"):
        tails = [new[record_at(new, name) + 34 + len(name) :][:14] for name in (added, old)]
        assert tails[0][6:8] == b"XA"
        assert tails[0][4] & 0x80 == tails[1][4] & 0x80


def test_rock_ridge_keeps_modes_and_counts_links(tmp_path):
    def prepare(top):
        top.chmod(0o755)
        (top / "run").chmod(0o750)

    image = make(["-R"], {"run": b"r"}, prepare)
    new = changed(image, {"new": b"n", "d": None, "d/e": None}, move={"run": "ran"})
    rows = re.findall(r"(?m)^(\S{10}) +(\d+) .*\]  (\S+)", listed(tmp_path, new, "-l", "-R"))
    assert rows[2:5] == [("drwxr-xr-x", "3", "d"), ("-rw-r--r--", "1", "new"), ("-rwxr-x---", "1", "ran")]


@pytest.mark.parametrize(
    ("flavour", "path", "reason"),
    [
        ("plain", "MY-FILE.BIN", "allows only A-Z"),
        ("demo", "A.B.C", "one dot"),
        ("plain", "A" * 28 + ".BIN", "up to 30"),
        ("plain", "A.DIR/", "in a folder's name"),
        ("plain", "straße", "allows only A-Z"),
        ("joliet", "n" * 65, "Joliet allows 64"),
        ("all", "a;1", "Joliet allows"),
        ("rock ridge", "what?", "not every system"),
        ("rock ridge", "dot.", "not every system"),
        ("rock ridge", "\udcff", "not every system"),
    ],
)
def test_a_name_that_cannot_be_stored(flavour, path, reason):
    with pytest.raises(PackError, match=reason):
        reshaped(disc(flavour), [path])


def test_other_refusals():
    with pytest.raises(PackError, match="UDF allows"):
        reshaped(make(["-R", "-udf"]), ["Ω" + "n" * 127])
    nested = ["D/" * depth for depth in range(1, 9)]
    assert len(folders_of(reshaped(disc("plain"), nested[:-1]).data)) == 9
    with pytest.raises(PackError, match="8 levels"):
        reshaped(disc("plain"), nested)
    with pytest.raises(PackError, match="at least one"):
        reshaped(make([], {"A": b"a"}), delete=["A"])
    with pytest.raises(PackError, match="cut off"):
        reshaped(disc("plain")[: max(starts(disc("plain")).values())], ["NEW"])


def test_a_table_is_never_written_over_a_file():
    image = disc("plain")
    image = patched(image, record_at(image, b"ZLAST.BIN;1") + 2, image[16 * SECTOR + 158 :][:8])
    with pytest.raises(PackError, match="overlap a file"):
        reshaped(image, ["NEW"])


def test_a_path_table_that_is_not_one_is_written_elsewhere():
    image = patched(disc("plain"), 16 * SECTOR + 140, (17).to_bytes(4, "little"))
    check_everywhere(changed(image, {"NEW": None}), FILES, ["NEW"])


def test_symbolic_links_stay_and_are_named_when_they_go(tmp_path):
    image = make(["-R", "-J"], {"d/f": b"f", "e": b""}, lambda top: os.symlink("f", top / "d/link"))
    assert "link -> f" in listed(tmp_path, changed(image, {"d/new": b"n"}, delete=["d/f"]), "-l", "-R")
    assert reshaped(image, delete=["d"]).warnings == ["the symbolic link link went with its folder"]
    with pytest.raises(PackError, match="hidden entry"):
        reshaped(image, ["d/link"])


def test_relocated_folders():
    image, seventh = make(["-R", "-J", "-udf"], DEEP), "a/b/c/d/e/f/g"
    added = {f"{seventh}/{below}file {n}": b"%d" % n for n in range(30) for below in ("", "h/")}
    grown = changed(image, added)
    check_everywhere(grown, DEEP | added)
    parent = grown[record_at(grown, b"G") + 2 :][:8]
    assert parent != image[record_at(image, b"G") + 2 :][:8]
    assert b"PL\x0c\x01" + parent in grown[len(image) :]
    check_everywhere(
        changed(image, move={f"{seventh}/h": "a/up"}),
        {"a/up/i/deep.txt": b"deep", "top.txt": b"top"},
        [seventh],
    )
    check_everywhere(changed(image, delete=["a/b"]), {"top.txt": b"top"}, ["a"])


@pytest.mark.parametrize("is_scattered", [False, True])
def test_a_file_in_several_extents_moves_whole(is_scattered):
    image, files = in_two_extents(is_scattered)
    files["E/F"] = files.pop("A")
    check_everywhere(changed(image, {"E": None}, move={"A": "E/F"}), files)


def test_directories_of_an_exact_size_stay_so():
    image = make([], {"A": b"a"})
    size = 34 + 34 + 38
    for place in 16 * SECTOR + 156, record_at(image, b"A.;1") - 68, record_at(image, b"A.;1") - 34:
        image = patched(image, place + 10, both(size))
    new = changed(image, {"B": b"b"})
    assert new[16 * SECTOR + 166 :][:8] == both(size + 38)
    assert files_of(new) == {"A": b"a", "B": b"b"}


@pytest.mark.parametrize("flavour", ["all", "demo"])
def test_a_corrupt_image_is_reshaped_or_refused(flavour):
    image, random = disc(flavour), Random(flavour)
    in_use = [at for at in range(16 * SECTOR, min(starts(image).values())) if image[at]]
    done = 0
    for _ in range(60):
        corrupt = image
        for at in random.sample(in_use, 3):
            corrupt = patched(corrupt, at, random.choice([b"\0", b"\xff", random.randbytes(1)]))
        with suppress(FormatError, PackError):
            opened(corrupt).cautions(Context())
            first = next(iter(items(corrupt)))
            new = reshaped(corrupt, ["NEW/", "NEW/FILE"], move={first: "NEW/MOVED"}).data
            done += repacked(new, {"NEW/FILE": b"new"}).data.size > 0
    assert done > 20
