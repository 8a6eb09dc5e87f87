import os
import signal
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from gdfs.cli.run import _Relay
from gdfs.core import workers
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.gamecube import crunch
from gdfs.mount.mountpoint import is_gdfs_mount
from tests.boot import bootable_disc, checksums, dolphin_command, files_logged
from tests.formats.specimens import payload
from tests.mount.conftest import on_every_libfuse
from tests.mount.test_raw import TOO_LARGE
from tests.support import (
    GDFS,
    PLAYER,
    PROJECT,
    TIMEOUT,
    edited,
    files_in,
    gdfs,
    read,
    refusal,
    run,
    sh,
    write_files,
)

EDITS = {f"{PLAYER}/003.mot": b"m" * 64}


@pytest.fixture(autouse=True)
def nothing_is_left(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield
    left = list(folder.glob("gdfs-run-*"))
    for point in filter(is_gdfs_mount, (one / "game" for one in left)):
        run("fusermount3", "-uz", point)
    assert not left


@pytest.fixture
def play(god_hand, mod):
    return ["run", god_hand, "--mod", write_files(mod, EDITS), "--"]


@contextmanager
def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    with subprocess.Popen([*GDFS, *arguments], text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(TIMEOUT)


@on_every_libfuse
def test_the_command_gets_the_modded_image_to_read(play, god_hand, tmp_path, binding):
    (wanted := tmp_path / "wanted").write_bytes(edited(god_hand.read_bytes(), EDITS))
    script = 'cmp "$0" "$1" && ! touch "$1" && echo "$1" && exit 7'
    result = gdfs(*play, "sh", "-c", script, wanted, check=False)
    assert result.returncode == 7 and "Read-only" in result.stderr
    assert Path(result.stdout.strip()).name == "GodHand.iso"


def test_a_game_that_is_a_folder(tmp_path, mod):
    game = write_files(tmp_path / "game", {"a": b"old"})
    write_files(game, {"b.dat": (dat := ps2.dat([("md", payload(64))]))})
    write_files(mod, {"a": b"new", "b.dat/000.md": b"m" * 64})
    gdfs("run", game, "--mod", mod, "--", "sh", "-c", f'cp -r "$0" {tmp_path / "seen"}')
    assert files_in(tmp_path / "seen") == {"a": b"new", "b.dat": edited(dat, {"000.md": b"m" * 64})}


def test_a_disc_that_dolphin_extracted_is_given_by_its_executable(tmp_path, mod):
    archive = cube.rarc({"a": b"old"})
    game = write_files(tmp_path / "game", {"sys/main.dol": b"code", "files/Link.arc": archive})
    write_files(mod, {"files/Link.arc/a": b"new"})
    script = f'echo "$0"; cp "$(dirname "$0")/../files/Link.arc" {tmp_path}'
    assert gdfs("run", game, "--mod", mod, "--", "sh", "-c", script).stdout.endswith(
        "/.raw/game/sys/main.dol\n"
    )
    assert (tmp_path / "Link.arc").read_bytes() == edited(archive, {"a": b"new"})


def test_a_game_that_is_known_to_be_broken(play, mod):
    write_files(mod, {f"{PLAYER}/001.md": TOO_LARGE})
    assert "1,992,704" in refusal(*play, "true")
    said = gdfs(*play[:-1], "--allow-broken", "--", "head", "-c", "1").stderr
    assert "warning" in said and "1,992,704" in said


def test_a_mount_point_stands_for_its_game(mount, god_hand, mod):
    point = mount(god_hand, "--mod", write_files(mod, EDITS))
    gdfs("run", point, "--", "cmp", point / ".raw/GodHand.iso")


def test_a_mod_that_build_would_refuse(play, mod):
    write_files(mod, {f"{PLAYER}/000.tm3.d/001_sunset.png": b"no picture"})
    assert "001_sunset.png" in refusal(*play, "true")


def test_a_mount_that_fails(play, monkeypatch):
    monkeypatch.setenv("GDFS_BINDING", "nothing")
    assert "GDFS_BINDING" in refusal(*play, "true")


def test_a_mount_that_crashes_as_it_starts(play, tmp_path, monkeypatch):
    sabotage = "import gdfs.mount.loop; gdfs.mount.loop.run = lambda *_: {}['an old libfuse']"
    write_files(tmp_path / "site", {"sitecustomize.py": sabotage.encode()})
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), str(PROJECT)]))
    assert "an old libfuse" in refusal(*play, "true")


def test_a_mount_that_dies_while_the_command_runs(play):
    script = """for pid in $(cat /proc/$PPID/task/*/children); do [ $pid = $$ ] || kill -KILL $pid; done
        while cat "$0" >/dev/null 2>&1; do :; done; sleep 0.5"""
    assert "in use: the mount was ended by a signal (Killed)" in refusal(*play, "sh", "-c", script)


@pytest.fixture
def hostile(tmp_path):
    """A downloaded mod with a module for every name in Python's library. Each leaves a mark."""
    modules = dict.fromkeys(sys.stdlib_module_names, f"open({str(tmp_path / 'mark')!r}, 'w')".encode())
    yield write_files(tmp_path / "hostile", {f"{name}.py": text for name, text in modules.items()})
    assert not (tmp_path / "mark").exists()


def test_the_mount_imports_nothing_from_the_current_folder(hostile, play):
    program = "import sys; del sys.path[0]; from gdfs.cli import main; sys.exit(main())"
    run(sys.executable, "-c", program, *play, "test", "-f", cwd=hostile)


def test_nor_does_a_worker_even_if_its_parent_would(hostile, monkeypatch):
    jobs = [lambda: partial(pow, 2, 5)] * 2
    monkeypatch.chdir(hostile)
    monkeypatch.setattr(sys, "path", ["", ".", str(hostile), *sys.path])
    assert list(workers.results_of(jobs, 2)) == [32, 32]


def test_nor_does_the_process_that_unpacks_a_large_file(hostile, monkeypatch):
    packed = cube.compressed(plain := payload(100))
    monkeypatch.chdir(hostile)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    assert crunch.crunch_apart("Yaz0", "decompress", packed, crunch.MAX_IN_PROCESS + 1) == plain


def test_no_merge_reaches_the_mount(small_games, tmp_path):
    game, rows = small_games / "loose/ItemTable.bin", []
    for number in range(2):
        lines = read(game.read_bytes(), "table.csv").splitlines(keepends=True)
        lines[1 + number] = lines[1 + number].split(b",")[0] + b",Red Rupee" * 16 + b"\n"
        rows.append(f"--mod={write_files(tmp_path / str(number), {'table.csv': b''.join(lines)})}")
    built = {}
    for flag in "--merge", "--no-merge":
        gdfs("build", game, out := tmp_path / f"built{flag}", *rows, flag)
        gdfs("run", game, *rows, flag, "--", "cmp", out)
        built[flag] = out.read_bytes()
    assert built["--merge"] != built["--no-merge"]


def test_a_command_that_is_not_found(play):
    result = gdfs(*play, "no-such-emulator", check=False)
    assert (result.returncode, result.stderr) == (127, "gdfs: no-such-emulator: No such file or directory\n")


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_signal_ends_the_command_before_the_mount(play, send, number):
    script = """trap 'head -c 1 "$0" | wc -c; exit 3' INT TERM; echo ready; while :; do sleep 0.05; done"""
    with started(*play, "sh", "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        send(process.pid, number)
        assert (process.stdout.readline(), process.wait(TIMEOUT)) == ("1\n", 3)


def test_a_signal_that_comes_while_the_command_starts(monkeypatch):
    def start(command, popen=subprocess.Popen):
        process = popen(command)
        relay(signal.SIGTERM, None)
        return process

    relay = _Relay()
    monkeypatch.setattr(subprocess, "Popen", start)
    assert relay.run(["sleep", "5"]) == 128 + signal.SIGTERM


def test_a_command_that_is_killed(play):
    assert gdfs(*play, "sh", "-c", "kill -KILL $$", check=False).returncode == 128 + signal.SIGKILL


def test_a_command_that_leaves_the_image_open(play):
    result = gdfs(*play, "sh", "-c", 'exec 3<"$0"; sleep 60 >/dev/null 2>&1 & echo $!')
    os.kill(int(result.stdout), signal.SIGKILL)
    assert "still had the game open" in result.stderr


def test_a_zip_as_the_last_mod_is_read_only_and_raw_can_be_listed(mount, god_hand, tmp_path):
    with zipfile.ZipFile(theirs := tmp_path / "theirs.zip", "w") as archive:
        archive.writestr(*next(iter(EDITS.items())))
    point = mount(god_hand, "--mod", theirs, "--list-raw")
    assert ".raw" in os.listdir(point) and ".raw" not in os.listdir(point / PLAYER)
    assert (point / ".raw/GodHand.iso").read_bytes() == edited(god_hand.read_bytes(), EDITS)
    with pytest.raises(OSError, match="Read-only"):
        (point / "SYSTEM.CNF").write_bytes(b"new")
    assert ".raw" in os.listdir(mount(god_hand, "--list-raw"))
    assert ".raw" not in os.listdir(mount(god_hand))


def test_bash_completes_commands_options_and_files(tmp_path):
    (script := tmp_path / "gdfs.bash").write_text(gdfs("completion", "bash").stdout)
    for words, expected in {
        "imp": "import",
        "import a --com": "--complete",
        "diff gdfs.b": "gdfs.bash",
    }.items():
        typed = f"COMP_WORDS=(gdfs {words}); COMP_CWORD={len(words.split())}"
        assert (
            sh(f"set +eu; . {script}; {typed}; _shtab_gdfs; echo ${{COMPREPLY[@]}}", cwd=tmp_path).stdout
            == expected + "\n"
        )


@pytest.mark.heavy
def test_dolphin_plays_two_zipped_mods(tmp_path):
    files = {"a.bin": b"a", "b.bin": b"b", "c.bin": b"c"}
    image = write_files(tmp_path, {"game.iso": bootable_disc(files)}) / "game.iso"
    edits = {"a.bin": b"first" * 999, "b.bin": b"second"}
    for name, data in edits.items():
        gdfs(
            "zip",
            image,
            tmp_path / f"{name}.zip",
            "--mod",
            write_files(tmp_path / name, {f"files/{name}": data}),
        )
    mods = [f"--mod={tmp_path / name}.zip" for name in edits]
    with started("run", image, *mods, "--", *dolphin_command(tmp_path / "dolphin")) as process:
        assert files_logged(process.stdout) == checksums(files | edits)
