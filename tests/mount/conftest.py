import os
import signal
import subprocess
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from gdfs.mount.mountpoint import is_gdfs_mount
from tests.forking import Forked, forked_commands  # noqa: F401
from tests.mount.shell import shell  # noqa: F401
from tests.support import GDFS, PROJECT, eventually, gdfs, run

# A test runs on the system's libfuse 3, unless it has one of these.
on_both_bindings = pytest.mark.parametrize("binding", ["fusepy", "mfusepy"], indirect=True)
on_every_libfuse = pytest.mark.parametrize(
    "binding",
    ["fusepy", "mfusepy", *(pytest.param(age, marks=pytest.mark.heavy) for age in ("oldest", "newest"))],
    indirect=True,
)


@pytest.fixture
def binding(request, monkeypatch, own_home):
    name = getattr(request, "param", "mfusepy")
    if name in ("oldest", "newest"):  # which scripts/test --all installs
        monkeypatch.setenv("FUSE_LIBRARY_PATH", str(PROJECT / f".venv/libfuse-{name}/lib/libfuse3.so"))
        name = "mfusepy"
    monkeypatch.setenv("GDFS_BINDING", name)
    return name


class Mounts:
    """Each daemon runs in the foreground as our child, so that it can be killed and waited for."""

    def __init__(self, folder):
        self._folder = folder
        self._numbers = count()
        self.daemons = {}
        self.used = set()

    def new_point(self):
        point = self._folder / f"mnt{next(self._numbers)}"
        self.used.add(point)
        return point

    def __call__(self, source, *options, at=None, under=(), program=GDFS):
        self.used.add(point := at or self.new_point())
        arguments = ["mount", "--foreground", source, point, *options]
        if under or program != GDFS:
            daemon = subprocess.Popen([*under, *program, *arguments], stderr=subprocess.DEVNULL)
        else:
            daemon = Forked(arguments)
        self.daemons[point] = daemon
        deadline = time.monotonic() + 30
        while daemon.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                if os.statvfs(point) and is_gdfs_mount(point):  # in this order, as a dead one may go between
                    return point
            time.sleep(0.01)
        raise AssertionError(
            f"it did not mount: {gdfs('mount', source, point, *options, check=False).stderr}"
        )

    def unmount(self, point):
        gdfs("unmount", point)
        assert self.daemons.pop(point).wait(10) == 0

    def kill(self, point):
        daemon = self.daemons.pop(point)
        daemon.send_signal(signal.SIGKILL)
        daemon.wait(10)

    def clean_up(self):
        for point in self.used:
            if is_gdfs_mount(point):
                run("fusermount3", "-uz", point)
        for point in list(self.daemons):
            self.kill(point)
        eventually(lambda: not any(map(is_gdfs_mount, self.used)))


@pytest.fixture
def log(own_home):
    path = Path(own_home, "gdfs/log/gdfs.log")
    return lambda: path.read_text() if path.exists() else ""


@pytest.fixture
def mount(binding, tmp_path, log):
    mounts = Mounts(tmp_path)
    yield mounts
    mounts.clean_up()
    assert "Traceback" not in log()


@pytest.fixture
def mod(tmp_path):
    return tmp_path / "mod"
