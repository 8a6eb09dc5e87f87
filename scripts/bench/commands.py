"""`ls`, `build` and `extract`, against what the system takes for the like."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median

from scripts.bench import kept
from scripts.bench.source import FIRST_ENTRY
from scripts.bench.subjects import (
    Rows,
    check,
    gdfs,
    mounted,
    offset_of,
    on_one_core,
    output,
    remove,
    run,
    timed,
    warm,
)

STARTS = 11


def start(work: Path, binding: str) -> Rows:
    commands = [sys.executable, "-c", "pass"], ["gdfs", "ls", kept.disc(work)]
    check(b"_DATA.AFS" in output(*commands[1]), "`ls` lists nothing")
    with on_one_core():
        rounds = [[timed(partial(_run_bare, command)) for command in commands] for _ in range(STARTS)]
    python, ours = map(median, zip(*rounds, strict=True))
    return {"`gdfs ls` of the disc, in ms": 1000 * ours, "the same, against `python -c pass`": ours / python}


def _run_bare(command: list[str | Path]) -> None:
    """With no `timeout` around it, whose own start would flatter the ratio. Nothing is mounted here."""
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def save_and_build(work: Path, binding: str) -> Rows:
    disc, mod, out = kept.disc(work), work / "mod", work / "out"
    remove(mod)
    warm(disc)
    with on_one_core():
        with mounted(gdfs(binding, disc, "--mod", mod)) as (mount, _):
            grown = (mount.top / FIRST_ENTRY).read_bytes() + os.urandom(100_000)
            # The AFS is last on the disc, so it grows where it is.
            offset = offset_of(disc / FIRST_ENTRY)
            os.sync()

            def save_and_read() -> None:
                (mount.top / FIRST_ENTRY).write_bytes(grown)
                with open(mount.top / ".raw/disc.iso", "rb", buffering=0) as image:
                    check(os.pread(image.fileno(), len(grown), offset) == grown, "`.raw` lacks the save")

            save = timed(save_and_read)
        _timed_writing(out, "cp", disc, out)  # whoever first touches that much memory pays extra for it
        copy = _timed_writing(out, "cp", disc, out)
        build = _timed_writing(out, "gdfs", "build", disc, out, "--mod", mod)
    return {
        "save a grown entry and read it in `.raw`, in ms": 1000 * save,
        "`gdfs build`, against `cp` of the image": build / copy,
    }


def extract(work: Path, binding: str) -> Rows:
    out = work / "out"
    warm(kept.disc(work))
    warm(kept.plain(work))
    with on_one_core():
        _timed_writing(out, "cp", kept.disc(work), out)  # as above
        copy = _timed_writing(out, "cp", "-r", kept.plain(work), out)
        ours = _timed_writing(out, "gdfs", "extract", kept.disc(work), out)
    return {"`gdfs extract`, against `cp -r` of the plain folder": ours / copy}


def _timed_writing(out: Path, *command: str | Path) -> float:
    remove(out)
    os.sync()
    seconds = timed(lambda: run(*command))
    remove(out)
    return seconds
