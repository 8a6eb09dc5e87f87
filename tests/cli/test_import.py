import re
import shutil
import zipfile
from random import Random

import pytest

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from tests.cli.discs import god_hand_with
from tests.cli.test_diff import PICTURE, flipped
from tests.support import (
    PLAYER,
    POTS,
    ROOM,
    contents,
    edited,
    files_in,
    node_at,
    pixels_of,
    png_of,
    read,
    run,
    write_files,
)

MOTION = f"{PLAYER}/003.mot"
FOLLOWERS = {"GODHAND.FST", "sys/fst.bin", "sys/boot.bin"}
noise = Random(1).randbytes


def entries_of(image):
    """Less their padding."""
    found = contents(image.read_bytes())
    return {path: data.rstrip(b"\0") for path, data in found.items() if path not in FOLLOWERS}


@pytest.fixture
def adopt(cli, mod, tmp_path):
    def adopt(source, thing, *options, name="thing.iso"):
        if isinstance(thing, bytes):
            thing = write_files(tmp_path, {name: thing}) / name
        elif isinstance(thing, dict):
            thing = write_files(tmp_path / "loose", thing)
        return cli("import", source, thing, "--mod", mod, *options)

    return adopt


@pytest.fixture
def built(cli, mod, tmp_path):
    def built(source):
        cli("build", source, tmp_path / "built", "--mod", mod, "--allow-broken")
        return (tmp_path / "built").read_bytes()

    return built


@pytest.fixture
def game(tmp_path):
    return lambda data: write_files(tmp_path, {"game.bin": data}) / "game.bin"


def test_an_image_gives_only_its_deepest_entries(adopt, built, god_hand, mod):
    disc = god_hand.read_bytes()
    changes = {PICTURE: flipped(read(disc, PICTURE)), MOTION: noise(6400), "SYSTEM.CNF": b"new"}
    result = adopt(god_hand, thing := edited(disc, changes))
    assert "left out GODHAND.FST" in result.out and not result.err
    assert files_in(mod).keys() == changes.keys()
    assert built(god_hand) == thing


@pytest.mark.parametrize("name", ["GodHand.iso", "WindWaker.iso"])
def test_changes_of_shape_come_back(cli, adopt, built, small_games, mod, tmp_path, name):
    source, theirs, new = (
        small_games / name,
        tmp_path / "theirs",
        write_files(tmp_path, {"n": noise(128)}) / "n",
    )
    adds, deleted, moved = {
        "GodHand.iso": (
            ["_DATA.AFS/x/z.bin", "_DATA.AFS/pl/a.bin", f"{PLAYER}/002.mot"],
            MOTION,
            "_DATA.AFS/em/em00.dat",
        ),
        "WindWaker.iso": (["files/x/y/z", f"{ROOM}/TRES.bin"], "files/res/Msg", "files/readme.txt"),
    }[name]
    for path in adds:
        cli("add", source, path, new, "--mod", theirs)
    cli("rm", source, deleted, "--mod", theirs)
    cli("mv", source, moved, moved + "2", "--mod", theirs)
    cli("build", source, thing := tmp_path / "thing.iso", "--mod", theirs, "--allow-broken")
    for _ in "once", "again":
        result = adopt(source, thing)
        assert f"moved {moved} -> {moved}2" in result.out and f"deleted {deleted}" in result.out
        assert files_in(mod).keys() == set(adds)
        ours, wanted = contents(built(source)), contents(thing.read_bytes())
        assert ours | dict.fromkeys(["sys/fst.bin"]) == wanted | dict.fromkeys(["sys/fst.bin"])


def test_a_disc_that_another_tool_laid_out(adopt, built, game, mod):
    files = {"a": noise(40), "b.arc": cube.compressed(cube.rarc({"m": b"old", "n": b"kept"})), "c": b"c"}
    source = game(cube.disc(files))
    files |= {"a": noise(900), "b.arc": cube.compressed(cube.rarc({"m": b"newer", "n": b"kept"}))}
    adopt(source, cube.disc(files))
    assert files_in(mod) == {"files/a": files["a"], "files/b.arc/m": b"newer"}
    assert read(built(source), "files/b.arc/m") == b"newer"


def test_a_header_keeps_its_new_title_but_not_its_layout(adopt, built, game, mod):
    source = game(cube.disc({"a": b"a"}))
    thing = bytearray(cube.disc({"a": b"a"}))
    dol = read(bytes(thing), "sys/main.dol")
    thing[0x20:0x26], thing[0x420:0x424] = b"Modded", len(thing).to_bytes(4, "big")
    assert "the part of it that its container takes" in adopt(source, bytes(thing) + dol).err
    assert files_in(mod).keys() == {"sys/boot.bin"}
    assert built(source) == source.read_bytes()[:0x20] + b"Modded" + source.read_bytes()[0x26:]


def test_only_what_cannot_be_edited_is_stored_whole(adopt, built, god_hand, mod):
    disc, bank = god_hand.read_bytes(), f"{PLAYER}/000.tm3"
    picture = read(disc, PICTURE)
    thing = edited(disc, {bank: ps2.bank({"other": picture}), MOTION: noise(64)})
    assert f"{bank} is stored whole" in adopt(god_hand, thing).out
    assert files_in(mod).keys() == {bank, MOTION}
    assert contents(built(god_hand)) == contents(thing)


def test_a_banks_header_is_not_lost_beside_its_picture(adopt, built, god_hand):
    disc, bank = god_hand.read_bytes(), f"{PLAYER}/000.tm3"
    thing = edited(disc, {bank: flipped(flipped(read(disc, bank), 12), -200)})
    adopt(god_hand, thing)
    assert built(god_hand) == thing


def test_bytes_outside_all_entries(adopt, built, game, mod):
    inner = cube.rarc({"a": b"1"})
    source = game(cube.rarc({"x.arc": inner, "y": b"y"}))
    for thing in cube.rarc({"x.arc": flipped(inner), "y": b"y"}), flipped(source.read_bytes()):
        assert adopt(source, thing).err == ""
        assert built(source) == thing


def test_a_pack_whose_empty_slots_have_other_junk(adopt, game, mod):
    """An empty slot's tag may hold anything, and each packer writes its own."""
    source = game(ps2.dat([("mot", noise(64)), None, ("seq", last := noise(64))]))
    thing = bytearray(ps2.dat([("mot", new := noise(640)), None, ("seq", last)]))
    thing[20:24] = b"junk"
    assert adopt(source, bytes(thing)).err == ""
    assert files_in(mod) == {"000.mot": new}


def test_entries_in_another_order(adopt, built, game):
    source = game(cube.disc({"x.arc": cube.rarc({"a": b"1", "b": b"2"}), "y": b"y"}))
    result = adopt(source, cube.disc({"x.arc": (new := cube.rarc({"b": b"3", "a": b"1"})), "y": b"y"}))
    assert "x.arc is stored whole (its entries are in another order)" in result.out and result.err == ""
    assert node_at(built(source), "files/x.arc").stored.read() == new


def test_a_disc_in_another_order_is_warned_of(adopt, game, mod):
    source = game(ps2.afs([b"1", b"2"], [b"a", b"b"]))
    assert "not their new order" in adopt(source, ps2.afs([b"3", b"1"], [b"b", b"a"])).err
    assert files_in(mod) == {"b": b"3"}


ARCHIVED = {"pl/a.bin": b"a" * 64, "pl/b.bin": b"b" * 64, "em/c.bin": b"c" * 64}


@pytest.mark.parametrize("given", ["disc", "table", "folder", "both"])
@pytest.mark.parametrize(
    "names",
    [
        ["pl/a.bin", "pl/z.bin", "em/c.bin"],
        ["pl/b.bin", "pl/a.bin", "em/c.bin"],
        ["pl/b.bin", "pl/c.bin", "foes/c.bin"],
    ],
)
def test_a_rename_in_the_table_of_names_is_a_move(cli, adopt, built, game, mod, names, given):
    source, files = game(god_hand_with(ARCHIVED)), dict(zip(names, ARCHIVED.values(), strict=True))
    thing = god_hand_with(files)
    halves = {name: node_at(thing, name).stored.read() for name in ("GODHAND.FST", "_DATA.AFS")}
    if given == "table":
        result = adopt(source, halves["GODHAND.FST"], name="GODHAND.FST")
    else:
        result = adopt(source, {"disc": thing, "folder": dict([*halves.items()][:1]), "both": halves}[given])
    assert "moved" in result.out and result.err == "" and files_in(mod) == {}
    for slot, (name, data) in enumerate(files.items()):
        assert cli("cat", source / "_DATA.AFS" / name, "--mod", mod).out.encode() == data
        entry = node_at(built(source), f"_DATA.AFS/{name}")
        assert (entry.slot, entry.data.read()) == (slot, data)


def test_a_renamed_entry_that_changes_keeps_its_index(adopt, built, game):
    source = game(god_hand_with(ARCHIVED))
    adopt(source, god_hand_with({"pl/z.bin": b"new", "pl/b.bin": b"b" * 64, "em/c.bin": b"c" * 64}))
    entry = node_at(built(source), "_DATA.AFS/pl/z.bin")
    assert (entry.slot, entry.data.read()) == (0, b"new")


def test_an_archive_in_a_folder_is_named_by_the_games_table(adopt, game, mod):
    source = game(god_hand_with(ARCHIVED))
    adopt(source, {"_DATA.AFS": ps2.afs([b"new", b"b" * 64, b"c" * 64])})
    assert files_in(mod) == {"_DATA.AFS/pl/a.bin": b"new"}


def test_a_table_of_another_archive_is_refused(cli, game, mod, tmp_path):
    table = write_files(tmp_path, {"GODHAND.FST": ps2.fst(dict.fromkeys("abcdef", 1))}) / "GODHAND.FST"
    assert "import the two together" in cli.refusal(
        "import", game(god_hand_with(ARCHIVED)), table, "--mod", mod
    )


def test_namesakes_are_told_apart_by_their_entries(adopt, game, mod):
    rooms = {stage: {name: noise(40) for name in "abc"} for stage in ("sea", "cave")}
    source = game(cube.disc({stage: {"Room1.arc": cube.rarc(room)} for stage, room in rooms.items()}))
    adopt(source, {"Room1.arc": cube.rarc(rooms["cave"] | {"b": b"new"})})
    assert files_in(mod) == {"files/cave/Room1.arc/b": b"new"}


def test_a_container_none_of_whose_entries_stays(adopt, built, game):
    source = game(ps2.dat([("mot", noise(64))]))
    adopt(source, thing := ps2.dat([("seq", noise(64))]))
    assert built(source) == thing


def test_one_container_finds_its_place(adopt, god_hand, mod):
    player = node_at(god_hand.read_bytes(), PLAYER).stored.read()
    adopt(god_hand, edited(player, {"003.mot": b"m" * 64}), name="PL00.DAT")
    assert files_in(mod) == {MOTION: b"m" * 64}


def test_an_archive_is_named_by_the_games_table(adopt, god_hand, mod):
    disc = edited(god_hand.read_bytes(), {MOTION: b"m" * 6400})
    adopt(god_hand, node_at(disc, "_DATA.AFS").stored.read(), name="_DATA.AFS")
    assert files_in(mod) == {MOTION: b"m" * 6400}


def test_an_image_into_a_game_that_is_a_folder(adopt, god_hand, mod, tmp_path):
    disc = god_hand.read_bytes()
    kept = "_DATA.AFS", "GODHAND.FST", "SYSTEM.CNF", "MODULES/README.TXT"
    source = write_files(tmp_path / "game", {path: node_at(disc, path).stored.read() for path in kept})
    adopt(source, edited(disc, {MOTION: b"m" * 6400}))
    assert files_in(mod) == {MOTION: b"m" * 6400}


@pytest.mark.parametrize("folder", ["pl00.dat", "My Mod/pl/pl00.dat", f"My Mod/{PLAYER}", PLAYER])
def test_loose_files_are_placed_by_their_tails(adopt, god_hand, mod, folder):
    result = adopt(god_hand, {f"{folder}/001.md": b"model", f"{folder}/002.mot": b"new", "notes.txt": b"hi"})
    assert files_in(mod) == {f"{PLAYER}/001.md": b"model"}
    assert "002.mot" in result.err and "notes.txt" in result.err


def test_a_mods_readme_is_not_the_games(adopt, god_hand, mod):
    adopt(god_hand, {MOTION: b"m", "README.TXT": b"about the mod"})
    assert files_in(mod) == {MOTION: b"m"}


def test_a_zip_of_loose_files(adopt, god_hand, mod, tmp_path):
    with zipfile.ZipFile(thing := tmp_path / "theirs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Mod\\003.mot", b"m")
        archive.writestr("Mod\\em00.dat\\001.md", b"e")
    adopt(god_hand, thing)
    assert files_in(mod) == {MOTION: b"m", "_DATA.AFS/em/em00.dat/001.md": b"e"}


def test_an_entry_less_its_padding_is_the_same(adopt, game, mod):
    source = game(ps2.dat([("mot", b"first"), ("seq", b"second")]))
    assert adopt(source, {"000.mot": b"first"}).out == "Nothing differs from the game.\n"
    assert files_in(mod) == {}


@pytest.mark.parametrize("views", [[], ["--views"]])
def test_an_edited_extract(cli, adopt, god_hand, mod, tmp_path, views):
    cli("extract", god_hand, out := tmp_path / "out", *views)
    assert adopt(god_hand, out, "--complete") == (0, "Nothing differs from the game.\n", "")
    bank = out / PLAYER / "000.tm3"
    bank.write_bytes(
        edited(bank.read_bytes(), {"file.d/001_sunset.tim3": flipped(read(god_hand.read_bytes(), PICTURE))})
    )
    write_files(out, {MOTION: noise(5000), "MODULES/NEW.TXT": b"new", "MODULES/NEW.TXT~": b"litter"})
    shutil.rmtree(out / "_DATA.AFS/em")
    assert "MODULES/NEW.TXT" in adopt(god_hand, out).err
    changed = dict.fromkeys([PICTURE, MOTION, "GODHAND.FST"], "changed")
    assert cli.diff(god_hand, "--mod", mod) == changed
    adopt(god_hand, out, "--complete")
    assert cli.diff(god_hand, "--mod", mod) == changed | {
        "MODULES/NEW.TXT": "added",
        "_DATA.AFS/em/em00.dat": "removed",
    }
    assert files_in(mod).keys() == {PICTURE, MOTION, "MODULES/NEW.TXT"}


def test_edited_views_of_an_extract(cli, adopt, wind_waker, mod, tmp_path):
    cli("extract", wind_waker, out := tmp_path / "out", "--views")
    logo, other = (out / f"files/res/Msg/menu.arc/timg/{name}.bti.png" for name in ("logo", "map"))
    logo.write_bytes(png_of(pixels_of(logo.read_bytes())[::-1]))
    other.write_bytes(png_of(pixels_of(other.read_bytes()), compress_level=9))
    for suffix in "", ".png":
        shutil.copy(f"{str(other)[:-4]}{suffix}", other.with_name(f"new.bti{suffix}"))
    adopt(wind_waker, out, "--complete")
    assert files_in(mod).keys() == {
        f"files/res/Msg/menu.arc/timg/{name}" for name in ("logo.bti.png", "new.bti")
    }


def test_an_extract_of_a_modded_game_with_its_views(cli, adopt, wind_waker, mod, tmp_path):
    changes = {
        f"{POTS}/003.bin": flipped(read(wind_waker.read_bytes(), f"{POTS}/003.bin")),
        "files/readme.txt": b"r",
    }
    (thing := tmp_path / "thing.iso").write_bytes(edited(wind_waker.read_bytes(), changes))
    cli("extract", thing, out := tmp_path / "out", "--views")
    assert adopt(wind_waker, out, "--complete").err == ""
    assert files_in(mod) == changes


def test_a_complete_extract_of_one_container(cli, adopt, god_hand, mod, tmp_path):
    cli("extract", god_hand / PLAYER, out := tmp_path / "out")
    (out / "003.mot").unlink()
    assert adopt(god_hand, out, "--complete").out == f"deleted {MOTION}\n"


def test_a_source_that_is_one_plain_file(adopt, built, god_hand, game, mod):
    source = game(bank := read(god_hand.read_bytes(), f"{PLAYER}/000.tm3"))
    adopt(source, thing := flipped(bank, -200), name="theirs.tm3")
    assert files_in(mod).keys() == {"game.bin.d/005_target.tim3"}
    assert built(source) == thing


def test_a_patch(cli, adopt, god_hand, wind_waker, mod, tmp_path, monkeypatch):
    (thing := tmp_path / "thing.iso").write_bytes(edited(god_hand.read_bytes(), {MOTION: b"m" * 64}))
    run("xdelta3", "-e", "-s", god_hand, thing, patch := tmp_path / "theirs.xdelta")
    adopt(god_hand, patch)
    assert files_in(mod) == {MOTION: b"m" * 64}
    assert "another release" in cli.refusal("import", wind_waker, patch, "--mod", tmp_path / "other")
    monkeypatch.setenv("PATH", "")
    assert "needs the program xdelta3" in cli.refusal("import", god_hand, patch, "--mod", mod)


def test_two_imports_combine(adopt, god_hand, mod):
    for changes in {MOTION: b"m" * 64}, {"SYSTEM.CNF": b"s"}:
        adopt(god_hand, edited(god_hand.read_bytes(), changes))
    assert files_in(mod) == {MOTION: b"m" * 64, "SYSTEM.CNF": b"s"}


def test_an_import_does_not_undo_an_earlier_mod(cli, game, mod, tmp_path):
    source, first = game(cube.rarc({"a": b"1111"})), write_files(tmp_path / "first", {"a": b"2111"})
    cli("import", source, write_files(tmp_path / "loose", {"a": b"1113"}), "--mod", first, "--mod", mod)
    assert cli("cat", source / "a", "--mod", first, "--mod", mod).out == "2113"


def test_refusals_leave_the_mod_empty(cli, god_hand, wind_waker, mod, tmp_path):
    def refusal(thing, *options):
        if isinstance(thing, dict):
            shutil.rmtree(tmp_path / "loose", ignore_errors=True)
            thing = write_files(tmp_path / "loose", thing)
        said = cli.refusal("import", god_hand, thing, "--mod", mod, *options)
        assert files_in(mod) == {}
        return said

    said = refusal({"001.md": b"m", "SYSTEM.CNF": b"s"})
    assert f"{PLAYER}/001.md" in said and "_DATA.AFS/em/em00.dat/001.md" in said
    assert "no copy of the game" in refusal(wind_waker)
    assert re.search("none of its files.* use gdfs add", refusal({"notes.txt": b""}))
    assert "--complete cannot" in refusal({"notes.txt": b""}, "--complete")
    assert "two of the files" in refusal({"a/003.mot": b"1", "b/003.mot": b"2"})
    assert "001_sunset.png" in refusal({MOTION: b"m", PICTURE.replace("tim3", "png"): b"no picture"})
    assert "inside one another" in refusal(tmp_path)
    (cut := tmp_path / "cut.iso").write_bytes(god_hand.read_bytes()[:-20_000])
    assert "cut off" in refusal(cut)


@pytest.mark.parametrize("seed", [*range(10), 16])
def test_any_mod_comes_back_from_its_build(cli, adopt, small_games, mod, tmp_path, seed):
    random, source, theirs = (
        Random(seed),
        small_games / ["GodHand.iso", "WindWaker.iso"][seed % 2],
        tmp_path / "theirs",
    )
    paths = [path for path in contents(source.read_bytes()) if not re.search(f"FST|boot.bin|{POTS}", path)]
    for path in random.sample(paths, 8):
        (new := tmp_path / "new").write_bytes(random.randbytes(random.choice([0, 5, 32, 3000])))
        other = f"{path.rpartition('/')[0]}/00{random.randrange(10)}.bin".lstrip("/")
        command, *rest = random.choice(
            [("put", path, new), ("add", other, new), ("rm", path), ("mv", path, other)]
        )
        cli(command, source, *rest, "--mod", theirs, status=None)
    cli("build", source, thing := tmp_path / "thing.iso", "--mod", theirs, "--allow-broken")
    assert "stored whole" not in adopt(source, thing).out
    cli("build", source, ours := tmp_path / "ours.iso", "--mod", mod, "--allow-broken")
    assert cli.diff(source, thing)
    assert entries_of(ours) == entries_of(thing)
    assert not FOLLOWERS & files_in(mod).keys()
    cli("zip", source, zipped := tmp_path / "theirs.zip", "--mod", theirs, "--allow-broken")
    cli("import", source, zipped, "--mod", again := tmp_path / "again")
    for one in zipped, again:
        cli("build", source, ours, "--mod", one, "--allow-broken")
        assert ours.read_bytes() == thing.read_bytes()


def test_a_table_that_their_tool_left_stale(adopt, built, god_hand, mod):
    disc = god_hand.read_bytes()
    thing = edited(disc, {MOTION: b"m" * 6400})
    adopt(god_hand, thing.replace(read(thing, "GODHAND.FST"), read(disc, "GODHAND.FST")))
    assert files_in(mod) == {MOTION: b"m" * 6400}
    assert built(god_hand) == thing


def test_entries_that_are_all_renamed_are_moved(adopt, built, game, mod):
    source = game(cube.rarc({"a": b"1", "b": b"2"}))
    assert adopt(source, cube.rarc({"c": b"1", "d": {"b": b"2"}})).out.count("stored whole") == 0
    assert files_in(mod) == {} and contents(built(source)) == {"c": b"1", "d/b": b"2"}


def test_a_file_that_becomes_a_folder_and_back(adopt, built, game):
    source = game(cube.rarc({"a": b"1", "b": {"c": b"2"}, "kept": b"3"}))
    adopt(source, thing := cube.rarc({"a": {"x": b"1"}, "b": b"2", "kept": b"3"}))
    assert contents(built(source)) == contents(thing)


def test_a_source_that_takes_no_edit_is_refused(cli, game, mod, tmp_path):
    disc = cube.disc({"a": b"old", "b": noise(5000)})
    source = game(disc[: disc.index(read(disc, "files/b")) + 10])
    assert "cut off" in cli.refusal(
        "import", source, write_files(tmp_path / "loose", {"files/a": b"new"}), "--mod", mod
    )
