"""Starting and ending a mount."""

import os
import signal
import subprocess
import sys

import pytest

from gdfs.core.errors import GdfsError
from gdfs.mount import mountpoint
from gdfs.mount.loop import THREADS
from gdfs.mount.mountpoint import is_gdfs_mount
from tests.mount.conftest import on_both_bindings, on_every_libfuse
from tests.support import eventually, gdfs, refusal, run, write_files


@on_every_libfuse
def test_it_returns_once_the_mount_answers(mount, god_hand, log):
    point = mount.new_point() / "made/for/us"
    mount.used.add(point)
    assert (
        gdfs("mount", god_hand.name, os.path.relpath(point, god_hand.parent), cwd=god_hand.parent).stdout
        == ""
    )
    assert (point / "SYSTEM.CNF").read_bytes().startswith(b"BOOT2")
    gdfs("unmount", point)
    assert os.listdir(point) == []
    eventually(lambda: "unmounted" in log())


@on_both_bindings
@pytest.mark.parametrize("way", ["fusermount", signal.SIGINT, signal.SIGTERM])
def test_ways_to_end_it(mount, god_hand, way):
    point = mount(god_hand)
    assert (point / "_DATA.AFS").is_dir()
    if way == "fusermount":
        run("fusermount3", "-u", point)
    else:
        mount.daemons[point].send_signal(way)
    assert mount.daemons[point].wait(10) == 0
    assert not is_gdfs_mount(point)


@on_both_bindings
def test_a_signal_ends_it_while_it_is_being_read(mount, god_hand, mod):
    point = mount(god_hand, "--mod", mod)
    with pytest.raises(OSError), open(point / ".raw" / god_hand.name, "rb", buffering=0) as image:
        mount.daemons[point].terminate()
        while image.read(4096) or image.seek(0) == 0:
            pass
    assert mount.daemons[point].wait(10) == 0
    assert not is_gdfs_mount(point)


@on_both_bindings
def test_an_ignored_hangup_stays_ignored(mount, god_hand):
    point = mount(god_hand, under=["env", "--ignore-signal=HUP"])
    mount.daemons[point].send_signal(signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        mount.daemons[point].wait(0.5)
    assert (point / "SYSTEM.CNF").read_bytes().startswith(b"BOOT2")


@pytest.mark.parametrize("binding", ["fusepy"], indirect=True)
def test_libfuse_2_keeps_its_threads_on_a_busy_core(mount, tmp_path):
    source = write_files(tmp_path / "many", {f"{number}.txt": b"text" for number in range(1000)})
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    point = mount(source, under=one_core)
    threads = f"/proc/{mount.daemons[point].pid}/task"
    eventually(lambda: len(os.listdir(threads)) == THREADS + 2)  # with the main one and the source's watcher
    before = os.listdir(threads)
    run(*one_core, "grep", "-r", "text", point)
    assert os.listdir(threads) == before


def test_a_dead_mount_can_be_unmounted_or_mounted_over(mount, god_hand):
    point = mount(god_hand)
    os.listdir(point)
    mount.kill(point)
    gdfs("mount", god_hand, point)
    assert "SYSTEM.CNF" in os.listdir(point)
    gdfs("unmount", point)
    mount.kill(mount(god_hand, at=point))
    gdfs("unmount", point)
    assert os.listdir(point) == []


@on_both_bindings
def test_fuse_options(mount, god_hand):
    assert (mount(god_hand, "-o", "uid=1234,umask=077") / "SYSTEM.CNF").stat().st_uid == 1234
    assert "no_such_option" in refusal("mount", god_hand, mount.new_point(), "-o", "no_such_option")


@pytest.mark.parametrize("option", ["intr", "direct_io"])
def test_an_option_that_libfuse_3_lacks_is_refused(mount, god_hand, option):
    assert option in refusal("mount", god_hand, mount.new_point(), "-o", option)


@on_every_libfuse
def test_nothreads(mount, god_hand, mod):
    assert "SYSTEM.CNF" in os.listdir(mount(god_hand, "-o", "nothreads"))
    top = mount(god_hand, "--mod", mod, "-o", "nothreads")
    assert (top / "SYSTEM.CNF").read_bytes().startswith(b"BOOT2")
    assert len(os.listdir(f"/proc/{mount.daemons[top].pid}/task")) < THREADS
    (top / "SYSTEM.CNF").write_bytes(b"saved")
    assert (mod / "SYSTEM.CNF").read_bytes() == (top / "SYSTEM.CNF").read_bytes() == b"saved"


FAILING_TO_START = """
import sys, threading, gdfs.cli
class Thread(threading.Thread):
    def start(self):
        if type(self).__name__ == "Watcher":
            raise RuntimeError("can't start new thread")
        super().start()
threading.Thread = Thread
sys.exit(gdfs.cli.main(sys.argv[1:]))
"""


@on_both_bindings
@pytest.mark.parametrize("has_mod", [False, True])
def test_a_daemon_that_fails_to_start_says_so_and_leaves_no_mount(mount, god_hand, mod, has_mod):
    mount.used.add(point := mount.new_point())
    command = [sys.executable, "-c", FAILING_TO_START, "mount", god_hand, point, *["--mod", mod] * has_mod]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert result.returncode == 1
    assert "can't start new thread" in result.stderr and "Traceback" not in result.stderr
    assert not is_gdfs_mount(point)


def test_refusals(mount, small_games, tmp_path):
    busy, full = mount(small_games), write_files(tmp_path / "full", {"a": b""})
    assert "missing: No such file" in refusal("mount", tmp_path / "missing", mount.new_point())
    assert "busy" in refusal("mount", small_games, busy)
    assert "not empty" in refusal("mount", small_games, full)
    assert "not a folder" in refusal("mount", small_games, full / "a")
    assert "inside the source" in refusal("mount", small_games, small_games / "loose/new")
    assert "would hide the source" in refusal("mount", small_games / "loose", small_games)
    assert "no gdfs mount" in refusal("unmount", full)
    assert "busy" in refusal("unmount", busy, cwd=busy)
    assert not (small_games / "loose/new").exists()


def test_a_missing_libfuse_says_what_to_install(small_games, tmp_path, monkeypatch):
    monkeypatch.setenv("FUSE_LIBRARY_PATH", "libnothing.so")
    assert "sudo apt install" in refusal("mount", small_games, tmp_path / "point")
    assert "cannot mount" in gdfs("--version").stdout


@on_both_bindings
def test_version_shows_the_binding(binding):
    assert f"({binding} on libfuse {3 if binding == 'mfusepy' else 2})" in gdfs("--version").stdout


def deny(*_, **__):
    raise PermissionError(13, "Permission denied")


def test_no_right_to_the_device(monkeypatch):
    with (
        monkeypatch.context() as patch,
        pytest.raises(GdfsError, match="/dev/fuse: Permission denied; let this user"),
    ):
        patch.setattr(os, "open", deny)
        mountpoint.check_device()


def test_no_right_to_make_the_mount_point(monkeypatch, tmp_path):
    with (
        monkeypatch.context() as patch,
        pytest.raises(GdfsError, match=r"sudo install -d -o \d+ -g \d+ '.*/my point'"),
    ):
        patch.setattr(type(tmp_path), "mkdir", deny)
        mountpoint.prepare(tmp_path / "my point", may_hide_files=False)


ON_MACOS = """
import sys, gdfs.cli, gdfs.mount.binding, mfusepy
sys.platform = "darwin"
print(gdfs.mount.binding.load(), flush=True)
sys.platform = "linux"
sys.exit(gdfs.cli.main(sys.argv[1:]))
"""


@pytest.mark.parametrize("binding", ["mfusepy"], indirect=True)
def test_mfusepy_works_on_libfuse_2_as_it_must_on_macos(mount, god_hand, mod, monkeypatch):
    monkeypatch.setenv("FUSE_LIBRARY_PATH", "libfuse.so.2")
    mount.used.add(point := mount.new_point())
    said = run(sys.executable, "-c", ON_MACOS, "mount", god_hand, point, "--mod", mod).stdout
    assert said == "mfusepy on libfuse 2, untested\n"
    (point / "SYSTEM.CNF").write_bytes(b"saved")
    assert (mod / "SYSTEM.CNF").read_bytes() == b"saved"
