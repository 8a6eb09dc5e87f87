"""What each command does with a broken game, with warnings, and with a mod that does nothing."""

import json
import re
import shlex
import sys

import pytest

import gdfs
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.jobs import breakage
from tests.api.support import writing
from tests.formats.specimens.executables import ALLOCATIONS, elf
from tests.fs.calls import Program
from tests.mount.conftest import binding, log, mount  # noqa: F401
from tests.support import DROPS, PLAYER, files_in, read, refusal, write_files
from tests.support import gdfs as command

EFFECTS, LARGE = f"{PLAYER}/006.eff/000.est", bytes(2_000_000)
CAUSE = "past the game's buffer of 1,992,704"
WRITERS = {"build": "out.iso", "patch": "out.xdelta", "zip": "out.zip"}


@pytest.fixture
def broken(mod):
    return "--mod", write_files(mod, {EFFECTS: LARGE})


@pytest.mark.parametrize(("name", "out"), WRITERS.items())
def test_a_broken_game_is_written_only_when_that_is_allowed(cli, god_hand, broken, tmp_path, name, out):
    said = cli.refusal(name, god_hand, tmp_path / out, *broken)
    assert said.startswith(f"gdfs: {PLAYER}: ") and all(
        part in said for part in (CAUSE, "006.eff grew by", "--allow-broken")
    )
    assert not (tmp_path / out).exists()
    said = cli(name, god_hand, tmp_path / out, *broken, "--allow-broken").err
    assert said.startswith(f"gdfs: warning: {PLAYER}: ") and (tmp_path / out).exists()


def test_status_and_check(cli, god_hand, broken, tmp_path):
    lines = cli("status", god_hand, *broken, status=1).out.splitlines()
    assert (lines[0], lines[2:]) == ("Errors:", ["Edits:", f"  {EFFECTS}"]) and CAUSE in lines[1]
    assert cli("status", god_hand, *broken, "--allow-broken").out.startswith("Warnings:")
    assert CAUSE in cli("check", god_hand, *broken, status=1).out
    assert CAUSE in cli("check", god_hand, *broken, "--allow-broken").err

    cli("build", god_hand, theirs := tmp_path / "theirs.iso", *broken, "--allow-broken")
    (found,) = json.loads(cli("check", "--json", theirs, status=1).out)
    assert found["path"] == str(theirs / PLAYER) and CAUSE in found["cause"]
    loose = write_files(tmp_path, {"pl00.dat": read(theirs.read_bytes(), PLAYER)}) / "pl00.dat"
    assert CAUSE in cli("check", loose, status=1).out
    other = write_files(tmp_path / "other", {"MODULES/README.TXT": b"new"})
    assert cli("build", theirs, tmp_path / "more.iso", "--mod", other).err == ""


@pytest.mark.parametrize(
    ("path", "new"),
    [
        ("em01.dat/000.tm3.d/000_head.tim3", b"junk" * 16),
        ("em01.dat/001.md", b"glTF" + bytes(60)),
        ("em01.dat", b"junk" * 16),
        ("island.bmg", b"junk" * 16),
        ("island.dzs/.raw/island.dzs", cube.stage({"FILI": [bytes(8)]})),
    ],
    ids=["a bank's picture", "a model", "a container", "a plain file", "a chunk"],
)
def test_a_file_placed_by_hand_is_judged_at_every_depth(cli, small_games, mod, path, new):
    options = small_games / "loose", "--mod", write_files(mod, {path: new})
    (error,) = json.loads(cli("status", "--json", *options, status=1).out)["errors"]
    assert error.startswith(f"{path.partition('/.raw')[0]}: ")


def test_the_refusals_advice_raises_the_buffer(cli, tmp_path, mod):
    files = {"SLUS_215.03": elf(ALLOCATIONS), PLAYER: ps2.dat([("est", b"a")])}
    source, out = write_files(tmp_path / "game", files), tmp_path / "out"
    write_files(mod, {f"{PLAYER}/000.est": LARGE})
    said = cli.refusal("build", source, out, "--mod", mod)
    key, size, view = re.search(r"set (\w+) to (\d+) in (\S+)", said).groups()
    settings = json.loads(cli("cat", source / view).out) | {key: int(size)}
    write_files(mod, {view: json.dumps(settings).encode()})
    assert CAUSE not in cli("build", source, out, "--mod", mod).err
    assert (
        0
        <= json.loads(cli("info", "--json", source / PLAYER, "--source", source, "--mod", mod).out)[
            "room_left"
        ]
        < 2048
    )


def test_info_gives_the_room_that_is_left(cli, god_hand, broken):
    for options in (), broken:
        facts = json.loads(cli("info", "--json", god_hand / PLAYER, *options).out)
        assert facts["room_left"] == 1_992_704 - facts["size"]
        assert (facts["room_left"] < 0) == bool(options)


def test_cat_refuses_the_disc_but_not_what_it_holds(cli, god_hand, broken):
    for path in god_hand, god_hand / ".raw/GodHand.iso":
        assert CAUSE in cli.refusal("cat", path, *broken)
    assert len(command("cat", god_hand / PLAYER, *broken, text=False, errors=None).stdout) > len(LARGE)


def test_run(god_hand, broken):
    size = "--", sys.executable, "-c", "import sys; print(len(open(sys.argv[1], 'rb').read()))"
    assert CAUSE in refusal("run", god_hand, *broken, *size)
    assert int(command("run", god_hand, *broken, "--allow-broken", *size).stdout) > len(LARGE)


def test_the_api(god_hand, mod, tmp_path):
    with writing(god_hand, mod) as disc:
        old = (disc / EFFECTS).read_bytes()
        (disc / EFFECTS).write_bytes(LARGE)
        for attempt in (disc / ".raw/GodHand.iso").open, lambda: disc.build(tmp_path / "out.iso"):
            with pytest.raises(gdfs.GdfsError, match=CAUSE):
                attempt()
        with gdfs.open(god_hand, mods=[mod], allow_broken=True) as allowed:
            with pytest.warns(gdfs.GdfsWarning, match=CAUSE):
                allowed.build(tmp_path / "out.iso")
            assert (allowed / ".raw/GodHand.iso").read_bytes() == (tmp_path / "out.iso").read_bytes()
        (disc / EFFECTS).write_bytes(old)
        assert (disc / ".raw/GodHand.iso").read_bytes() == god_hand.read_bytes()


def test_a_mount_keeps_the_save_and_withholds_the_disc(mount, log, god_hand, mod):  # noqa: F811
    point = mount(god_hand, "--mod", mod)
    (point / EFFECTS).write_bytes(LARGE)
    assert files_in(mod) == {EFFECTS: LARGE}
    with pytest.raises(OSError):
        (point / ".raw/GodHand.iso").open("rb")
    assert CAUSE in log() and len((point / PLAYER / ".raw/pl00.dat").read_bytes()) > len(LARGE)
    for name in "status", "check":
        result = command(name, point, check=False)
        assert result.returncode == 1 and CAUSE in result.stdout
    (point / EFFECTS).write_bytes(b"small")
    assert read((point / ".raw/GodHand.iso").read_bytes(), EFFECTS).startswith(b"small")


def test_a_save_runs_no_rule(god_hand, mod, monkeypatch):
    seen = []
    monkeypatch.setattr(breakage, "RULES", [lambda file: seen.append("/".join(file.path)) or ()])
    with Program(god_hand, mod) as disc:
        disc.write(EFFECTS, b"new" * 99)
        assert seen == []
        breakage.findings(disc.game.snapshot)
    assert [path for path in seen if not EFFECTS.startswith(path)] == ["GODHAND.FST"] and EFFECTS in seen


def test_only_what_a_save_has_changed_is_judged_again(god_hand, mod, monkeypatch):
    seen = []
    monkeypatch.setattr(breakage, "RULES", [lambda file: seen.append(file.name) or ()])
    with Program(god_hand, mod) as disc:
        disc.write(EFFECTS, b"new")
        breakage.findings(disc.game.snapshot)
        assert "pl00.dat" in seen
        seen.clear()
        disc.write("MODULES/README.TXT", b"new")
        breakage.findings(disc.game.snapshot)
    assert "README.TXT" in seen and not {"_DATA.AFS", "pl00.dat"} & set(seen)


def test_a_file_is_judged_again_when_what_it_depends_on_changes(tmp_path, mod):
    files = {"SLUS_215.03": elf(ALLOCATIONS), PLAYER: ps2.dat([("est", b"a")])}
    with Program(write_files(tmp_path / "game", files), mod) as game:
        game.write(f"{PLAYER}/000.est", LARGE)
        assert breakage.findings(game.game.snapshot)
        game.write("SLUS_215.03.json", game.read("SLUS_215.03.json").replace(b"1992704", b"2002944"))
        assert not breakage.findings(game.game.snapshot)


def test_a_repeated_warning_is_said_once(cli, tmp_path, mod):
    source = write_files(tmp_path, {"pl00.dat": ps2.dat([("est", b"a")] * 9)}) / "pl00.dat"
    with writing(source, mod) as player, player.batch():
        for slot in range(1, 8):
            (player / f"00{slot}.est").unlink()
    said = cli("build", source, tmp_path / "out.dat", "--mod", mod).err
    assert said.count("\n") == 1 and "001.est: it is deleted" in said and "(and 6 more like it)" in said
    assert cli("status", source, "--mod", mod).out.count("it is deleted") == 1
    assert len(json.loads(cli("status", "--json", source, "--mod", mod).out)["warnings"]) == 7


def test_status_counts_what_was_reverted(cli, god_hand, mod):
    write_files(mod, {EFFECTS: b"a", "MODULES/README.TXT": b"b"})
    cli("revert", god_hand, ".", "--mod", mod)
    lines = cli("status", god_hand, "--mod", mod).out.splitlines()
    assert len(lines) == 2 and lines[1].startswith(f"Edits that were set aside: 2, in {mod}")


def test_status_names_both_mods_of_an_overlap(cli, wind_waker, tmp_path):
    table = read(wind_waker.read_bytes(), f"{DROPS}/table.csv")
    options = []
    for name in "Bb", "wiz_r":
        files = {
            f"{DROPS}/table.csv": table.replace(b"keeth", name.encode()),
            "files/readme.txt": name.encode(),
        }
        options += "--mod", write_files(tmp_path / name, files)
    clashes = json.loads(cli("status", "--json", wind_waker, *options).out)["clashes"]
    assert len(clashes) == 2 and all(str(top) in line for line in clashes for top in options[1::2])


def test_build_counts_the_clashes_that_status_lists(cli, tmp_path):
    source, *mods = (
        write_files(tmp_path / top, dict.fromkeys("abcd", top.encode())) for top in ("g", "one", "other")
    )
    options = [f"--mod={top}" for top in mods]
    said = cli("build", source, tmp_path / "out", *options).err
    assert said.count("\n") == 1 and all(str(part) in said for part in (*mods, "(and 3 more like it)"))
    assert cli("status", source, *options).out.count(str(mods[0])) == 4


def test_status_shows_a_refusal_after_the_editor_has_put_its_backup_back(wind_waker, mod):
    path = f"{DROPS}/table.csv"
    with Program(wind_waker, mod) as disc:
        old = disc.read(path)
        with pytest.raises(gdfs.GdfsError):
            disc.write(path, old.replace(b"keeth", b"caf\xe9"))
        disc.write(path, old)
        assert "not UTF-8" in disc.status()["refused"][0]
        disc.write(path, old.replace(b"keeth", b"Bb"))
        assert disc.status() == {"edits": [path]}


@pytest.mark.parametrize("is_made_on_a_loose_file", [False, True])
def test_a_mod_that_does_nothing_is_an_error_in_every_command(
    cli, small_games, god_hand, mod, tmp_path, is_made_on_a_loose_file
):
    new = write_files(tmp_path, {"new": b"n" * 64}) / "new"
    cli("put", small_games / "loose/pl00.dat", "006.eff/000.est", new, "--mod", mod)
    if not is_made_on_a_loose_file:
        cli(
            "build",
            small_games / "loose/pl00.dat",
            (loose := write_files(tmp_path / "loose", {})) / "pl00.dat",
            "--mod",
            mod,
        )
        mod = loose
    mine = "--mod", write_files(tmp_path / "mine", {})
    commands = [
        *((name, god_hand) for name in ("ls", "info", "check", "diff")),
        *((name, god_hand, tmp_path / out) for name, out in (WRITERS | {"extract": "out"}).items()),
        ("cat", god_hand / "SYSTEM.CNF"),
    ]
    said = {cli.refusal(*words, "--mod", mod, "--force") for words in commands}
    said.add(cli.refusal("run", god_hand, "--mod", mod, "--", "true"))
    said.add(refusal("mount", "--foreground", god_hand, tmp_path / "mnt", "--mod", mod, *mine))
    said.add(cli.refusal("put", god_hand, "MODULES/README.TXT", new, "--mod", mod, *mine))
    said.add(cli.refusal("import", god_hand, small_games / "loose/pl00.dat", "--mod", mod, *mine))
    (advice,) = {line.partition("; run: ")[2].strip() for line in said}
    listed = cli("status", god_hand, "--mod", mod, status=1).out
    assert advice in listed and "another release" not in listed
    with pytest.raises(gdfs.GdfsError, match="gdfs import"):
        gdfs.open(god_hand, mods=[mod])

    cli(*(words := shlex.split(advice))[1:])
    assert cli.diff(god_hand, "--mod", words[-1]) == {EFFECTS: "changed"}
