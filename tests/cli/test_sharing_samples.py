"""`diff` and `import` on files that other tools made."""

import pytest

from tests.support import SHARED, contents, edited, files_in

SAMPLES = SHARED / "samples"
CONTAINERS = [
    *sorted(SAMPLES.glob("god-hand/*")),
    SAMPLES / "gamecube/Room0.arc",
    SAMPLES / "gamecube/tiny_gclib.iso",
]


@pytest.mark.parametrize(("one", "other"), [("gc.gcz", "gc.lzma.wia"), ("ps2.dvd.chd", "ps2.zso")])
def test_two_packings_of_one_disc_do_not_differ(cli, one, other):
    assert cli.diff(SAMPLES / "images" / one, SAMPLES / "images" / other) == {}


@pytest.mark.parametrize("source", CONTAINERS, ids=lambda path: path.name)
def test_a_grown_entry_comes_back_alone(cli, source, mod, tmp_path):
    data = source.read_bytes()
    path = next(path for path in contents(data) if not path.startswith("sys/") and ".dzr/" not in path)
    (thing := tmp_path / "thing").write_bytes(edited(data, {path: b"new!" * 4000}))
    assert cli("import", source, thing, "--mod", mod).err == ""
    assert list(files_in(mod)) == [path]
    cli("build", source, tmp_path / "built", "--mod", mod, "--allow-broken")
    assert (tmp_path / "built").read_bytes() == thing.read_bytes()
