"""`import` of gdfs's own mods, and the command that the error for a mod that does nothing gives."""

import shlex
import shutil

import pytest

import gdfs
from gdfs.demo import ps2_packers as ps2
from tests.api.support import image, inverted
from tests.cli.discs import god_hand_with
from tests.support import PLAYER, ROOM, contents, edited, files_in, node_at, read, write_files

PICTURE = "000.tm3.d/001_sunset.png"


@pytest.fixture
def as_advised(cli, tmp_path):
    def run(source, mod, *options):
        """Run the command that a refused build gives, and return the disc that its mod builds."""
        said = cli.refusal("build", source, tmp_path / "out.iso", "--mod", mod, *options)
        assert "another release" not in said
        program, *arguments = shlex.split(said.partition("; run: ")[2].replace("\\", "/"))
        assert program == "gdfs" and not (tmp_path / "out.iso").exists()
        cli(*arguments)
        return image(source, arguments[-1])

    return run


def edit_the_player(player):
    (player / PICTURE).write_bytes(inverted((player / PICTURE).read_bytes()))
    (player / "003.mot").rename(player / "002.mot")
    (player / "004.seq").unlink()
    (player / "007.mot").write_bytes(b"mtb3" * 16)


def test_a_zip_of_loose_files(as_advised, wind_waker, tmp_path):
    disc = edited(wind_waker.read_bytes(), {f"{ROOM}/SCLS.bin": b"cave".ljust(12, b"\0")})
    archive = node_at(disc, ROOM.partition("/dzr")[0])
    write_files(tmp_path / "my mod", {archive.name: archive.stored.read(), "README.txt": b"about"})
    zipped = shutil.make_archive(tmp_path / "my mod", "zip", tmp_path / "my mod")
    assert as_advised(wind_waker, zipped) == disc


@pytest.mark.parametrize("is_zipped_by_gdfs", [False, True])
def test_a_mod_unzipped_into_one_more_folder(cli, as_advised, god_hand, mod, tmp_path, is_zipped_by_gdfs):
    with gdfs.open(god_hand, mods=[mod], writable=True) as disc:
        edit_the_player(disc / PLAYER)
    if is_zipped_by_gdfs:
        cli("zip", god_hand, tmp_path / "m.zip", "--mod", mod, "--allow-broken")
        shutil.unpack_archive(tmp_path / "m.zip", tmp_path / "outer/inner")
    else:
        shutil.copytree(mod, tmp_path / "outer/inner")
    assert image(god_hand, tmp_path / "outer") == image(god_hand, mod)
    cli("import", god_hand, tmp_path / "outer", "--mod", tmp_path / "imported")
    assert image(god_hand, tmp_path / "imported") == image(god_hand, mod)


def test_files_in_one_of_several_folders(as_advised, god_hand, mod):
    write_files(mod, {f"Mod/{PLAYER}/003.mot": (new := b"mtb3" * 16), "Screenshots/a.jpg": b""})
    assert as_advised(god_hand, mod) == edited(god_hand.read_bytes(), {f"{PLAYER}/003.mot": new})


@pytest.mark.parametrize("options", [[], ["--force"]])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_mod_that_was_made_on_a_loose_container(
    cli, as_advised, god_hand, mod, tmp_path, options, is_zipped
):
    loose = write_files(tmp_path, {"x.dat": node_at(god_hand.read_bytes(), PLAYER).stored.read()}) / "x.dat"
    with gdfs.open(loose, mods=[mod], writable=True) as player:
        edit_the_player(player)
    expected = image(loose, mod)
    if is_zipped:
        cli("zip", loose, tmp_path / "m.zip", "--mod", mod, "--allow-broken")
    built = as_advised(god_hand, tmp_path / "m.zip" if is_zipped else mod, *options)
    assert node_at(built, PLAYER).stored.read() == expected


def test_a_mod_of_the_disc_onto_a_loose_container(as_advised, god_hand, mod, tmp_path):
    loose = write_files(tmp_path, {"x.dat": node_at(god_hand.read_bytes(), PLAYER).stored.read()}) / "x.dat"
    with gdfs.open(god_hand, mods=[mod], writable=True) as disc:
        edit_the_player(disc / PLAYER)
    assert as_advised(loose, mod) == node_at(image(god_hand, mod), PLAYER).stored.read()


def test_a_mod_that_fits_two_containers_goes_by_its_name(cli, mod, tmp_path):
    twin = ps2.dat([("sys", b"same")])
    write_files(tmp_path, {"game.iso": god_hand_with({"a.dat": twin, "b.dat": twin}), "x.dat": twin})
    with gdfs.open(tmp_path / "x.dat", mods=[mod], writable=True) as top:
        (top / "000.sys").write_bytes(b"new")
    command = "import", tmp_path / "game.iso", "--mod", tmp_path / "imported"
    assert "_DATA.AFS/a.dat, _DATA.AFS/b.dat" in cli.refusal(*command, mod)
    cli(*command, mod.rename(tmp_path / "b.dat"))
    assert files_in(tmp_path / "imported") == {"_DATA.AFS/b.dat/000.sys": b"new"}


def test_a_zip_becomes_plain_files(cli, god_hand, mod, tmp_path):
    with gdfs.open(god_hand, mods=[mod], writable=True) as disc:
        edit_the_player(disc / PLAYER)
    cli("zip", god_hand, zipped := tmp_path / "m.zip", "--mod", mod, "--allow-broken")
    for _ in "once", "again":
        cli("import", god_hand, zipped, "--mod", imported := tmp_path / "imported")
        assert (built := image(god_hand, imported)) == image(god_hand, mod)
    paths = f"{PLAYER}/000.tm3.d/001_sunset.tim3", f"{PLAYER}/007.mot"
    assert files_in(imported) == {path: read(built, path) for path in paths}


def test_a_mod_of_another_game(cli, god_hand, wind_waker, mod, tmp_path):
    with gdfs.open(god_hand, mods=[mod], writable=True) as disc:
        (disc / "SYSTEM.CNF").write_bytes(b"new")
    said = cli.refusal("import", wind_waker, mod, "--mod", tmp_path / "imported")
    assert "has SYSTEM.CNF, and this source does not; give the game" in said


def test_a_mod_of_another_release(cli, god_hand, mod, tmp_path):
    with gdfs.open(god_hand, mods=[mod], writable=True) as disc:
        (disc / "SYSTEM.CNF").write_bytes(b"new")
    (other := tmp_path / "other.iso").write_bytes(edited(god_hand.read_bytes(), {"SYSTEM.CNF": b"other"}))
    command = "import", other, mod, "--mod", tmp_path / "imported"
    assert "another release" in cli.refusal(*command)
    cli(*command, "--force")
    assert contents(image(other, tmp_path / "imported"))["SYSTEM.CNF"] == b"new"
