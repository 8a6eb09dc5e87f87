"""A writable mount while the world goes wrong around it."""

import errno
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.mod.test_ledger import commit, git
from tests.mount.conftest import on_both_bindings
from tests.mount.test_saving import MODEL, NEW, image
from tests.support import (
    PLAYER,
    TIMEOUT,
    contents,
    eventually,
    files_in,
    gdfs,
    read,
    refusal,
    run,
    status,
    write_files,
)

MOTION = f"{PLAYER}/003.mot"


@pytest.fixture
def top(mount, god_hand, mod):
    return mount(god_hand, "--mod", mod)


def test_the_source_becomes_another_release(mount, tmp_path, mod):
    def release(text):
        write_files(tmp_path, {"new": ps2.dat([("md", b"scr\0" + text), ("mot", payload(64))])})
        return (tmp_path / "new").replace(tmp_path / "a.dat")

    top = mount(source := release(b"NTSC"), "--mod", mod)
    (top / "000.md").write_bytes(NEW)
    release(b"PAL")
    eventually(lambda: (top / "000.md").read_bytes().startswith(b"scr\0PAL"))
    with pytest.raises(OSError, match="Bad message"):
        (top / "001.mot").write_bytes(NEW)
    assert ((top / ".raw/a.dat").read_bytes(), files_in(mod)) == (source.read_bytes(), {"000.md": NEW})
    release(b"NTSC")
    eventually(lambda: (top / "000.md").read_bytes() == NEW)


def test_an_open_container_cannot_undo_a_later_save(top, god_hand, mod):
    descriptor = os.open(top / PLAYER / ".raw/pl00.dat", os.O_RDWR)
    os.pwrite(descriptor, b"x", os.fstat(descriptor).st_size - 1)
    (top / MOTION).write_bytes(NEW)
    with pytest.raises(OSError, match="Bad message"):
        os.close(descriptor)
    assert ((top / MOTION).read_bytes(), files_in(mod)) == (NEW, {MOTION: NEW})
    assert "another save changed it" in status(god_hand, mod)["refused"][0]


def test_bad_pictures_placed_by_hand_stop_no_other_save(mount, god_hand, mod, log):
    top = mount(god_hand, "--mod", mod, "--allow-broken")
    bad = sorted(str(path.relative_to(top)) for path in (top / PLAYER / "000.tm3.d").glob("*.png"))[:2]
    write_files(mod, dict.fromkeys(bad, b"junk"))
    eventually(lambda: bad[0] in log() or bad[1] in log())
    for path in MODEL, "SYSTEM.CNF":
        (top / path).write_bytes(NEW)
        assert read(image(top), path).startswith(NEW)
    assert [line.partition(": ")[0] for line in status(god_hand, mod)["errors"]] == bad


@contextmanager
def meanwhile(*tasks):
    """Each is called again and again, and may raise."""
    is_over = threading.Event()

    def repeat(task):
        while not is_over.is_set():
            task()

    with ThreadPoolExecutor(len(tasks)) as pool:
        futures = [pool.submit(repeat, task) for task in tasks]
        try:
            yield
        finally:
            is_over.set()
    for future in futures:
        future.result()


def version(number):
    return b"mtb3" + b"%04d" % number * 15


def save_by_rename(path, data):
    Path(f"{path}.tmp").write_bytes(data)
    Path(f"{path}.tmp").replace(path)


@on_both_bindings
def test_a_name_that_is_renamed_over_is_always_there(top):
    versions, seen = [version(number) for number in range(40)], set()
    (top / MOTION).write_bytes(versions[0])

    def look():
        assert os.stat(top / MOTION).st_size == len(versions[0])
        assert "003.mot" in os.listdir(top / PLAYER)

    with meanwhile(look, *[lambda: seen.add((top / MOTION).read_bytes())] * 2):
        for data in versions:
            save_by_rename(top / MOTION, data)
            assert (top / MOTION).read_bytes() == data
    assert seen <= set(versions)
    assert len(seen) > 4


def test_a_build_beside_saves_is_of_one_moment(top, god_hand, mod, tmp_path):
    numbers, built = count(), []

    def save_both():
        data = version(next(numbers))
        save_by_rename(top / MODEL, data)
        (top / MOTION).write_bytes(data)

    save_both()
    with meanwhile(save_both):
        for attempt in range(6):
            gdfs("build", god_hand, out := tmp_path / f"{attempt}.iso", "--mod", mod)
            built.append([int(contents(out.read_bytes())[path][4:8]) for path in (MODEL, MOTION)])
    assert all(first - second in (0, 1) for first, second in built), built
    assert built[0] < built[-1]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "small").mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk)
    yield disk
    run("umount", "--lazy", disk)


def free_space(disk):
    return os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize


@pytest.mark.parametrize("name", ["001.md", "scratch"])
def test_a_save_that_fills_the_disk_gives_its_room_back(small_disk, mount, god_hand, name):
    top = mount(god_hand, "--mod", mod := small_disk / "mod")
    (top / MODEL).write_bytes(NEW)
    before = free_space(small_disk)
    with pytest.raises(OSError) as error:
        (top / PLAYER / name).write_bytes(payload(2 << 20))
    assert error.value.errno == errno.ENOSPC
    assert free_space(small_disk) > before - 20_000
    assert (top / MODEL).read_bytes() == NEW
    assert "No space left" in status(god_hand, mod)["refused"][0]
    (top / MOTION).write_bytes(NEW * 20)
    assert files_in(mod) == {MODEL: NEW, MOTION: NEW * 20}


def test_revert_works_on_a_disk_that_is_full(small_disk, mount, god_hand):
    top = mount(god_hand, "--mod", mod := small_disk / "mod")
    (top / MODEL).write_bytes(NEW)
    (top / MOTION).write_bytes(NEW)
    for path in MODEL, MOTION:
        with pytest.raises(OSError, match="No space"), open(small_disk / "filler", "ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        with pytest.raises(OSError, match="No space"):
            (top / path).write_bytes(b"no room")
        gdfs("revert", god_hand, path, "--mod", mod)
        assert (top / path).read_bytes() == read(god_hand.read_bytes(), path)
    assert (files_in(mod), image(top)) == ({}, god_hand.read_bytes())


@pytest.mark.parametrize("is_committed", [True, False])
def test_git_clean_in_a_mounted_mod(mount, top, god_hand, mod, is_committed):
    git(mod, "init")
    (top / MODEL).write_bytes(NEW)
    (top / "scratch").write_bytes(b"pending")
    if is_committed:
        commit(mod)
    # It starts first, because a child closes its copy of a descriptor, and that is a save.
    cleaner = subprocess.Popen(["sh", "-c", "read line; git clean -xdfq"], stdin=subprocess.PIPE, cwd=mod)
    with open(top / MOTION, "wb", buffering=0) as file:
        file.write(NEW[:100])
        cleaner.communicate(b"\n", TIMEOUT)
        assert not (mod / ".gdfs/local/writer.lock").exists()
        file.write(NEW[100:])
    assert "another gdfs mount" in refusal("mount", god_hand, mount.new_point(), "--mod", mod)
    (top / "SYSTEM.CNF").write_bytes(NEW)
    edits = [MOTION, "SYSTEM.CNF", *[MODEL] * is_committed]
    assert status(god_hand, mod) == {"edits": sorted(edits)}
    assert [path for path, data in contents(image(top)).items() if data.startswith(NEW)] == sorted(edits)
    assert not (top / "scratch").exists()
    assert ".gdfs/local" not in git(mod, "status", "--porcelain", "--untracked-files")
