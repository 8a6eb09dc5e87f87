"""The ways to serve one tree, and how each is made ready and mounted."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from scripts.bench.source import write_disc

TIMEOUT = 900
BINDINGS = "mfusepy", "fusepy"


class Subject(NamedTuple):
    name: str
    backing: Path
    command: Sequence[str | Path] = ()  # less the mount point; none for the plain folder


class Mount(NamedTuple):
    top: Path
    pid: int | None

    def peak_mib(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def run(*command: str | Path, cwd: Path | None = None) -> None:
    """Given a timeout of its own, subprocess would poll, and round each time up by as much as 50 ms."""
    subprocess.run(["timeout", str(TIMEOUT), *command], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def shell(script: str, cwd: Path) -> None:
    run("bash", "-o", "pipefail", "-c", script, cwd=cwd)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def gdfs(binding: str, source: Path, *options: str | Path) -> Subject:
    return Subject(binding, source, ["env", f"GDFS_BINDING={binding}", "gdfs", "mount", *options, source])


def prepare(work: Path) -> list[Subject]:
    """What is in `work` already is used again."""
    disc, plain, tar, squash = (work / name for name in ("disc.iso", "plain", "tree.tar", "tree.squashfs"))
    uncompressed = "-noI", "-noD", "-noF", "-noX", "-no-duplicates", "-no-sparse", "-quiet", "-no-progress"
    recipes: dict[Path, Callable[[Path], None]] = {
        disc: write_disc,
        work / "disc10.iso": lambda out: write_disc(out, scale=10),
        plain: lambda out: run("gdfs", "extract", disc, out),
        tar: lambda out: run("tar", "-cf", out, "-C", plain, "."),
        squash: lambda out: run("mksquashfs", plain, out, *uncompressed, "-noappend"),
    }
    for path, make in recipes.items():
        if not path.exists():
            remove(partial := work / "partial")
            make(partial)
            partial.rename(path)
    shell("find . -type f -print0 | sort -z > ../files", plain)
    return [
        *(gdfs(binding, disc, "--no-views") for binding in BINDINGS),
        Subject("ratarmount", tar, ["ratarmount", tar]),
        Subject("squashfuse", squash, ["squashfuse", squash]),
        Subject("plain folder", plain),
    ]


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)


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
    try:
        while not os.listdir(top):
            time.sleep(0.001)
        then(top)
        seconds = time.perf_counter() - started
        yield Mount(top, _daemon_of(top)), seconds
    finally:
        run("fusermount3", "-u", top)
        while _daemon_of(top):
            time.sleep(0.02)


def _daemon_of(top: Path) -> int | None:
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
