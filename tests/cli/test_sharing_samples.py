"""`diff`, `import` and `zip` on files that other tools made."""

import pytest

from tests.api.support import image
from tests.cli.test_diff import flipped
from tests.released import vertices_in
from tests.support import SHARED, contents, edited, files_in, read, write_files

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


def zipped(cli, source, mod):
    """Return the size of a mod's zip, once that has given the same bytes as the folder."""
    cli("zip", source, out := mod.with_suffix(".zip"), "--mod", mod, "--allow-broken")
    assert image(source, out) == image(source, mod) != source.read_bytes()
    return out.stat().st_size


@pytest.mark.parametrize("source", CONTAINERS, ids=lambda path: path.name)
def test_a_whole_container_is_zipped_as_its_difference(cli, source, mod):
    entries = contents(data := source.read_bytes())
    path = max((path for path in entries if not path.startswith("sys/")), key=lambda path: len(entries[path]))
    write_files(mod, {f".raw/{source.name}": edited(data, {path: flipped(entries[path])})})
    assert zipped(cli, source, mod) < 1200


def test_twenty_vertices_of_another_tools_model(cli, mod):
    source, view = SAMPLES / "god-hand-assets/figure.dat", "001.md.d/model.glb"
    max(vertices_in(glb := bytearray(read(source.read_bytes(), view))), key=len)[:20] += 0.05
    assert zipped(cli, source, write_files(mod, {view: glb})) < 1500
