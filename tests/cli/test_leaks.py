"""What is shared holds a mod's difference from the game, and none of the game's own bytes."""

import json
import shutil
import zipfile
from random import Random

import pytest

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.jobs import delta_sources
from gdfs.overlay import encode_cache
from tests.cli import discs
from tests.cli.discs import ARCHIVE, ENEMY, MENU, PLAYER, loosely_compressed
from tests.cli.test_diff import flipped
from tests.released import vertices_in
from tests.support import contents, edited, files_in, node_at, pixels_of, png_of, read, run, write_files

SMALL = 5000


class Modder:
    """A game with a mod, and what comes of sharing it."""

    def __init__(self, cli, folder, disc):
        self.cli, self.folder, self.disc = cli, folder, disc
        self.game, self.mod = write_files(folder, {"game.iso": disc}) / "game.iso", folder / "mod"
        self.zip = folder / "mod.zip"

    def __call__(self, command, *arguments):
        return self.cli(command, self.game, *arguments, "--mod", self.mod, "--allow-broken")

    def save(self, path, data, command="put"):
        self(command, path, write_files(self.folder, {"new": bytes(data)}) / "new")

    def read(self, path):
        return read(self.disc, path)

    def stored(self, path):
        return node_at(self.disc, path).stored.read()

    def built(self, mod):
        self.cli("build", self.game, out := self.folder / "out.iso", "--mod", mod, "--allow-broken")
        return out.read_bytes()

    def shared(self, is_exact=True):
        """Check that the zip is small and gives the mod's disc, and return the entries that it holds."""
        self("zip", self.zip)
        assert self.zip.stat().st_size < SMALL
        ours, theirs = self.built(self.mod), self.built(self.zip)
        assert ours == theirs if is_exact else entries_of(ours) == entries_of(theirs)
        with zipfile.ZipFile(self.zip) as archive:
            return {name.removesuffix(".gdfs-delta") for name in archive.namelist() if name[:6] != ".gdfs/"}

    def patch_size(self):
        """Check that the patch gives the mod's entries, and return its size."""
        self("patch", patch := self.folder / "mod.xdelta")
        run("xdelta3", "-f", "-d", "-s", self.game, patch, out := self.folder / "patched.iso")
        assert entries_of(out.read_bytes()) == entries_of(self.built(self.mod))
        return patch.stat().st_size


def entries_of(disc):
    return contents(disc) | dict.fromkeys(["sys/fst.bin", "sys/boot.bin"])


@pytest.fixture
def ps2_modder(cli, tmp_path):
    return Modder(cli, tmp_path, discs.god_hand())


@pytest.fixture
def cube_modder(cli, tmp_path):
    return Modder(cli, tmp_path, discs.wind_waker())


def test_twenty_moved_vertices(ps2_modder):
    glb = bytearray(ps2_modder.read(view := f"{PLAYER}/001.md.d/model.glb"))
    max(vertices_in(glb), key=len)[:20] += 0.05
    ps2_modder.save(view, glb)
    assert ps2_modder.shared() == {f"{PLAYER}/001.md"}
    assert ps2_modder.patch_size() < SMALL


@pytest.mark.parametrize("other", [f"{PLAYER}/100.mot", f"{ENEMY}/010.mot"])
def test_two_swapped_moves(ps2_modder, other):
    one = f"{PLAYER}/002.mot"
    write_files(ps2_modder.mod, {one: ps2_modder.read(other), other: ps2_modder.read(one)})
    assert ps2_modder.shared() == {one, other}
    assert ps2_modder.patch_size() < SMALL


def test_one_sequence_in_a_whole_container(ps2_modder):
    timing = json.loads(ps2_modder.read(f"{PLAYER}/003.seq.json"))
    timing["sound"] = timing["sound"] * 3
    whole = edited(ps2_modder.stored(PLAYER), {"003.seq.json": json.dumps(timing).encode()})
    write_files(ps2_modder.mod, {PLAYER: whole})
    assert ps2_modder.shared() == {f"{PLAYER}/003.seq"}
    assert ps2_modder.patch_size() < SMALL


def test_four_bytes_of_an_executable(cube_modder):
    dol = cube_modder.read("sys/main.dol")
    cube_modder.save("sys/main.dol", dol[:0x4000] + b"\x60\0\0\0" + dol[0x4004:])
    assert cube_modder.shared() == {"sys/main.dol"}
    assert cube_modder.patch_size() < SMALL


@pytest.mark.parametrize("options", [[], ["--views"], ["--closed", "*"]])
def test_an_edited_extract(cli, cube_modder, options):
    cli("extract", cube_modder.game, cube_modder.mod, *options)
    write_files(cube_modder.mod, {"files/movie.bin": flipped(cube_modder.read("files/movie.bin"), 9)})
    assert cube_modder.shared() == {"files/movie.bin"}


def test_a_whole_disc_and_a_whole_archive(ps2_modder):
    new = edited(ps2_modder.disc, {f"{ENEMY}/000.mot": b"mtb3" + bytes(9000)})
    table = {"GODHAND.FST": read(new, "GODHAND.FST")}
    for files in {".raw/game.iso": new}, {"_DATA.AFS": node_at(new, "_DATA.AFS").stored.read()} | table:
        shutil.rmtree(ps2_modder.mod, ignore_errors=True)
        write_files(ps2_modder.mod, files)
        assert ps2_modder.shared() == {f"{ENEMY}/000.mot"}


def test_a_container_that_another_tool_laid_out(ps2_modder):
    slots = [(name[-3:], data) for name, data in contents(ps2_modder.stored(ENEMY)).items()]
    write_files(ps2_modder.mod, {ENEMY: ps2.dat([("mot", b"mtb3"), *slots[1:]], multiple=256)})
    assert ps2_modder.shared() == {ENEMY}
    assert ps2_modder.patch_size() < SMALL


@pytest.mark.parametrize("small_container", [delta_sources.SMALL_CONTAINER, 20_000])
def test_a_copied_container_with_an_edit_in_it(ps2_modder, monkeypatch, small_container):
    monkeypatch.setattr(delta_sources, "SMALL_CONTAINER", small_container)
    ps2_modder.save(copy := "_DATA.AFS/em/em01.dat", ps2_modder.stored(ENEMY), "add")
    ps2_modder.save(f"{copy}/002.mot", ps2_modder.read(f"{PLAYER}/050.mot"))
    assert ps2_modder.shared() == {copy}
    assert ps2_modder.patch_size() < SMALL


def test_a_moved_entry_with_an_edit(cube_modder):
    cube_modder("mv", "files/movie.bin", "files/res/film.bin")
    cube_modder.save("files/res/film.bin", b"start" + cube_modder.read("files/movie.bin"))
    assert cube_modder.shared() == {"files/res/film.bin"}
    assert cube_modder.patch_size() < SMALL


@pytest.mark.parametrize("original", [f"{ARCHIVE}/b.bin", f"{MENU}/packed.bin"])
def test_a_copy_of_what_the_game_has_only_compressed(cube_modder, original):
    cube_modder.save("files/copy.bin", cube_modder.read(original), "add")
    assert cube_modder.shared() == {"files/copy.bin"}


@pytest.mark.parametrize(("original", "entry"), [(ARCHIVE, "a.bin"), (MENU, "packed.bin")])
def test_a_copy_of_a_compressed_archive(cube_modder, original, entry):
    cube_modder.save(copy := "files/res/copy.arc", cube_modder.stored(original), "add")
    assert cube_modder.shared() == {copy}
    assert cube_modder.patch_size() < SMALL
    cube_modder.save(f"{copy}/{entry}", b"start" + cube_modder.read(f"{original}/{entry}"))
    assert cube_modder.shared() >= {copy}
    assert cube_modder.patch_size() < SMALL


def test_an_entry_that_gdfs_compresses_again(cube_modder):
    for path in f"{ARCHIVE}/a.bin", f"{MENU}/packed.bin":
        cube_modder.save(path, b"start" + cube_modder.read(path))
    assert cube_modder.shared() == {f"{ARCHIVE}/a.bin", f"{MENU}/packed.bin"}
    assert cube_modder.patch_size() < SMALL


def test_what_another_program_compressed(cube_modder):
    room = contents(cube_modder.stored(ARCHIVE))
    menu = {"packed.bin": loosely_compressed(b"new" + cube_modder.read(f"{MENU}/packed.bin"))}
    menu["plain.bin"] = cube_modder.read(f"{MENU}/plain.bin")
    room = loosely_compressed(cube.rarc(room | {"b.bin": flipped(room["b.bin"])}))
    write_files(cube_modder.mod, {ARCHIVE: room, MENU: cube.rarc(menu)})
    assert f"{ARCHIVE}/b.bin" in cube_modder.shared(is_exact=False)
    assert cube_modder.patch_size() < SMALL


def test_a_new_file_keeps_its_own_compression(cube_modder):
    write_files(cube_modder.mod, {f"{MENU}/packed.bin": loosely_compressed(Random(9).randbytes(2000))})
    assert cube_modder.shared() == {f"{MENU}/packed.bin"}


def test_a_backup_in_the_mod_stays_out(ps2_modder):
    backup = ps2_modder.stored(ENEMY)
    litter = ["Thumbs.db", "_DATA.AFS/.DS_Store", f"{ENEMY}/000 (conflicted copy 2024).mot", "README.md~"]
    files = {f"{ENEMY}/000.mot": b"mtb3", "backup/em00.dat": backup, "README.md": b"about"}
    write_files(ps2_modder.mod, files | dict.fromkeys(litter, backup))
    assert ps2_modder.shared() == {f"{ENEMY}/000.mot", "README.md"}
    assert "leaves out what is no edit: backup/em00.dat\n" in ps2_modder("zip", ps2_modder.zip).err


def test_a_player_encodes_no_picture(ps2_modder, monkeypatch):
    name = next(name for name in node_at(ps2_modder.disc, f"{PLAYER}/000.tm3.d").entries())
    picture = f"{PLAYER}/000.tm3.d/{name}"
    pixels = pixels_of(ps2_modder.read(view := picture.replace("tim3", "png"))).copy()
    pixels[:8, :8] = pixels[-1, -1]
    ps2_modder.save(view, png_of(pixels))
    assert ps2_modder.shared() == {picture}
    expected = ps2_modder.built(ps2_modder.mod)
    monkeypatch.delattr(encode_cache.Encoder, "apply")
    assert ps2_modder.built(ps2_modder.zip) == expected != ps2_modder.disc


def test_a_file_of_several_windows(cli, tmp_path):
    movie = Random(5).randbytes(9 << 20)
    game = write_files(tmp_path / "game", {"movie.bin": movie})
    new = movie[: 1 << 20] + b"cut" + movie[2 << 20 :] + movie[:70_000]
    cli("zip", game, out := tmp_path / "m.zip", "--mod", write_files(tmp_path / "m", {"movie.bin": new}))
    cli("build", game, tmp_path / "built", "--mod", out)
    assert out.stat().st_size < SMALL and files_in(tmp_path / "built") == {"movie.bin": new}
