"""How a subject is mounted, and how work on it is run, timed and checked."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

TIMEOUT = 900
BINDINGS = "mfusepy", "fusepy"

Rows = dict[str, float]  # what one round of a measure gives: figures by label


class Subject(NamedTuple):
    name: str
    backing: Path
    command: Sequence[str | Path] = ()  # less the mount point; none for the plain folder


class Mount(NamedTuple):
    top: Path
    pid: int | None

    def peak_mib(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))


class WrongResult(Exception):
    pass


def check(is_right: object, otherwise: str) -> None:
    if not is_right:
        raise WrongResult(otherwise)


def run(*command: str | Path, cwd: Path | None = None) -> None:
    """Given a timeout of its own, subprocess would poll, and round each time up by as much as 50 ms."""
    subprocess.run(["timeout", str(TIMEOUT), *command], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def output(*command: str | Path, cwd: Path | None = None, status: int = 0) -> bytes:
    ended = subprocess.run(["timeout", str(TIMEOUT), *command], cwd=cwd, stdout=subprocess.PIPE)
    if ended.returncode != status:
        raise subprocess.CalledProcessError(ended.returncode, command)
    return ended.stdout


def shell(script: str, cwd: Path) -> None:
    run("bash", "-o", "pipefail", "-c", script, cwd=cwd)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def wait_until(is_done: Callable[[], object], what: str, seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not is_done():
        check(time.monotonic() < deadline, f"waited {seconds} s for {what}")
        time.sleep(0.02)


def gdfs(binding: str, source: Path, *options: str | Path) -> Subject:
    return Subject(binding, source, ["env", f"GDFS_BINDING={binding}", "gdfs", "mount", *options, source])


def offset_of(entry: Path) -> int:
    return json.loads(output("gdfs", "info", "--json", entry))["offset"]


def as_packed(container: Path, view: str, work: Path) -> bytes:
    """A view, made afresh from a copy of a mount's file. The mount itself would give back what was saved."""
    copy = emptied(work / "packed")
    shutil.copyfile(container, copy / container.name)
    return output("gdfs", "cat", copy / view)


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)


def emptied(folder: Path) -> Path:
    remove(folder)
    folder.mkdir(parents=True)
    return folder


def forget_cache(work: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = str(emptied(work / "cache"))


def write_files(top: Path, files: Mapping[str, bytes]) -> Path:
    for path, data in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_bytes(data)
    return top


def warm(path: Path) -> None:
    run("find", path, "-type", "f", "-exec", "cat", "{}", "+")


@contextmanager
def mounted(subject: Subject, then: Callable[[Path], object] = os.listdir) -> Iterator[tuple[Mount, float]]:
    """The mount, and the time from its command to the end of `then`."""
    if not subject.command:
        yield Mount(subject.backing, None), 0
        return
    top = subject.backing.with_name("mount")
    top.mkdir(exist_ok=True)
    started = time.perf_counter()
    run(*subject.command, top)
    watchdog = threading.Timer(TIMEOUT, _kill_daemon_of, [top])  # nothing else frees a call that hangs
    try:
        watchdog.start()
        while not os.listdir(top):
            check(watchdog.is_alive(), "nothing was mounted")
            time.sleep(0.001)
        then(top)
        seconds = time.perf_counter() - started
        yield Mount(top, _daemon_of(top)), seconds
    finally:
        watchdog.cancel()
        run("fusermount3", "-uz", top)
        wait_until(lambda: not _daemon_of(top), "the daemon to end")


def _kill_daemon_of(top: Path) -> None:
    if pid := _daemon_of(top):
        os.kill(pid, signal.SIGKILL)


def _daemon_of(top: Path) -> int | None:
    """The oldest process that names `top`."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if bytes(top) in (process / "cmdline").read_bytes().split(b"\0"):
                return int(process.name)
    return None


@contextmanager
def on_one_core() -> Iterator[None]:
    """Children inherit it. With a client and its daemon on two cores, timings swing twofold."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
