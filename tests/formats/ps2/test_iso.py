"""ISO 9660 and UDF, against images that genisoimage makes, and as 7z, xorriso and pycdlib read ours."""

import io
from random import Random

import pytest
from pycdlib import PyCdlib

from tests.formats.specimens import payload
from tests.support import contents, edited, faults, files_in, node_at, read, run, write_files

FILES = {
    "SYSTEM.CNF": b"BOOT2\r\n",
    "SLUS_215.03": payload(5000),
    "EMPTY": b"",
    "MODULES/A.IRX": payload(2048),
    "MODULES/DEEP/B.IRX": payload(70_000),
    "ZLAST.BIN": payload(100),
}
FLAVOURS = {"plain": [], "udf": ["-udf"], "joliet and rock ridge": ["-J", "-R"], "all": ["-udf", "-J", "-R"]}


def make(tmp_path, options, files=FILES):
    return run(
        "genisoimage", "-quiet", *options, write_files(tmp_path / "in", files), text=False, errors=None
    ).stdout


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_it_matches_the_files_put_into_it(tmp_path, flavour):
    image = make(tmp_path, FLAVOURS[flavour])
    assert contents(image) == FILES
    assert faults(image) == {}


def test_long_names(tmp_path):
    files = {"A long name.tar.gz": b"x", "日本語/b": b"y"}
    assert contents(make(tmp_path, ["-J", "-input-charset", "utf-8"], files)) == files


def test_many_files_in_one_folder(tmp_path):
    files = {f"F{n}.BIN": b"%d" % n for n in range(300)}
    image = make(tmp_path, ["-udf"], files)
    assert contents(edited(image, {"F299.BIN": payload(5000)[:4] * 999})) == files | {
        "F299.BIN": b"mtb3" * 999
    }


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("seed", range(3))
def test_other_tools_read_what_was_edited(tmp_path, flavour, seed):
    random = Random(seed)
    image = make(tmp_path, FLAVOURS[flavour])
    changes = {
        path: payload(random.choice([0, 9, 2049, 400_000]), random)
        for path in random.sample(sorted(FILES), 4)
    }
    (modded := tmp_path / "modded.iso").write_bytes(edited(image, changes))

    for kind in ["iso", "udf"] if "-udf" in FLAVOURS[flavour] else ["iso"]:
        run("7z", "x", f"-t{kind}", f"-o{tmp_path / kind}", modded)
        assert files_in(tmp_path / kind) == FILES | changes
    run("xorriso", "-osirrox", "on", "-indev", modded, "-extract", "/", tmp_path / "xorriso")
    assert files_in(tmp_path / "xorriso") == FILES | changes
    run("chmod", "-R", "u+w", tmp_path / "xorriso")

    if "-udf" in FLAVOURS[flavour]:
        reader = PyCdlib()
        reader.open(str(modded))  # which checks every tag, and the anchor in the last sector
        for path in filter(changes.get, changes):
            reader.get_file_from_iso_fp(out := io.BytesIO(), udf_path=f"/{path}")
            assert out.getvalue() == changes[path]
        reader.close()


def test_a_grown_file_uses_its_slack_or_else_goes_to_the_end(tmp_path):
    image = make(tmp_path, ["-udf"])

    def offsets(data):
        return {path: node_at(data, path).stored.offset for path in FILES}

    in_place = edited(image, {"SLUS_215.03": payload(6144)})
    assert (offsets(in_place), len(in_place)) == (offsets(image), len(image))
    moved = offsets(edited(image, {"SLUS_215.03": payload(6145)}))
    assert moved.pop("SLUS_215.03") >= len(image)
    assert moved.items() < offsets(image).items()


def test_a_cut_off_image(tmp_path):
    image = make(tmp_path, ["-udf"])
    cut = image[: node_at(image, "MODULES/DEEP/B.IRX").stored.offset + 5000]
    assert read(cut, "SYSTEM.CNF") == FILES["SYSTEM.CNF"]
    assert node_at(cut, "MODULES/DEEP/B.IRX").data.size == 70_000
    with pytest.raises(OSError, match="cut off"):
        read(cut, "MODULES/DEEP/B.IRX")
    assert faults(cut).keys() == {"", "MODULES/DEEP/B.IRX"}


def test_a_folder_table_that_loops(tmp_path):
    image = bytearray(make(tmp_path, []))
    root = image[16 * 2048 + 156 + 2 :][:8]
    record = image.rindex(b"\x04DEEP") - 32
    image[record + 2 : record + 10] = root
    assert "damaged ISO 9660" in faults(bytes(image))[""]
