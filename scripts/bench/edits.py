"""Saving, reading and idling with a large mod, against a small one or none."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from statistics import median, quantiles

from scripts.bench import kept
from scripts.bench.kept import COPIES, EDITS, MARK_SIZE
from scripts.bench.peers import READ_ALL
from scripts.bench.source import shrunk
from scripts.bench.subjects import (
    Rows,
    Subject,
    check,
    emptied,
    gdfs,
    mounted,
    on_one_core,
    output,
    remove,
    run,
    shell,
    timed,
    wait_until,
    warm,
    write_files,
)

RAW = ".raw/disc.iso"
SAVES = 48
SAVES_WHILE_READING = 300
RAW_READ_SIZE = 2048
IDLE_SECONDS = max(2, shrunk(15))


def one_save(work: Path, binding: str) -> Rows:
    def measure(mod: Path) -> tuple[float, float]:
        saves, to_raw = [], []
        with on_one_core(), mounted(gdfs(binding, kept.disc(work), "--mod", mod)) as (mount, _):
            os.sync()
            for path, data in changes.items():
                (mount.top / path).read_bytes()  # as an editor would have
                saves.append(timed(lambda path=path, data=data: (mount.top / path).write_bytes(data)))
                to_raw.append(saves[-1] + timed((mount.top / RAW).stat))
            _check_packed(mount.top, changes.items())
        return median(saves), median(to_raw)

    changes = _further_edits(work, SAVES)
    warm(kept.disc(work))
    empty, large = measure(emptied(work / "mod")), measure(_large_mod(work, binding))
    return {
        f"one save in a mod of {EDITS:,} edits, in ms": 1000 * large[0],
        "the same, against one in an empty mod (1.5)": large[0] / empty[0],
        "the same, each with a `stat` of the disc's `.raw` after it": large[1] / empty[1],
    }


def copy_in(work: Path, binding: str) -> Rows:
    copies, disc, tar, mod = kept.copies(work), kept.disc(work), kept.tar(work), work / "mod"
    changes = {name: (copies / name).read_bytes() for name in kept.names_in(copies)}

    def measure(subject: Subject) -> float:
        emptied(mod)
        warm(subject.backing)
        with on_one_core(), mounted(subject) as (mount, _):
            os.sync()
            seconds = timed(lambda: run("cp", "-rT", copies, mount.top))
            for top in mount.top, mod:
                is_whole = all((top / path).read_bytes() == data for path, data in changes.items())
                check(is_whole, f"{subject.name} lost some of what was copied")
            if subject.name == binding:
                _check_packed(mount.top, list(changes.items())[::50])
        return seconds

    ours = measure(gdfs(binding, disc, "--mod", mod))
    theirs = measure(Subject("ratarmount", tar, ["ratarmount", "--write-overlay", mod, tar]))
    return {
        f"copying {COPIES:,} entries into a mount, in s": ours,
        "the same, against ratarmount with `--write-overlay` (2)": ours / theirs,
    }


def second_time(work: Path, binding: str) -> Rows:
    def measure(*options: str | Path) -> tuple[float, float, int]:
        with on_one_core(), mounted(gdfs(binding, kept.disc(work), "--no-views", *options)) as (mount, _):
            found = output("find", mount.top, "-type", "f", "-ls").count(b"\n")
            check(found == len(kept.paths(work)), f"`find` saw {found} entries")
            walk = timed(lambda: run("find", mount.top, "-ls"))
            size = int(output("bash", "-o", "pipefail", "-c", f"{READ_ALL} | wc -c", cwd=mount.top))
            return walk, timed(lambda: shell(READ_ALL, mount.top)), size

    mod = _large_mod(work, binding)
    warm(kept.disc(work))
    read_only, writable = measure(), measure("--mod", mod)
    check(writable[2] == read_only[2] + EDITS * MARK_SIZE, "the edits did not all show")
    return {
        f"second `find -ls`, with a mod of {EDITS:,} edits against read-only (1.5)": writable[0]
        / read_only[0],
        "second read of everything, likewise (3.5)": writable[1] / read_only[1],
    }


def raw_during_saves(work: Path, binding: str) -> Rows:
    disc, random = kept.disc(work), Random(0)
    changes = _further_edits(work, SAVES_WHILE_READING)
    warm(disc)
    with (
        mounted(gdfs(binding, disc, "--mod", emptied(work / "mod"))) as (mount, _),
        ProcessPoolExecutor(1) as saver,  # a thread would hold up our own reads
        open(mount.top / RAW, "rb", buffering=0) as raw,
        open(disc, "rb", buffering=0) as original,
    ):

        def reads(is_done: Callable[[int], bool]) -> list[float]:
            times: list[float] = []
            while len(times) < 2 or not is_done(len(times)):
                offset = random.randrange(disc.stat().st_size // RAW_READ_SIZE) * RAW_READ_SIZE
                started = time.perf_counter()
                data = os.pread(raw.fileno(), RAW_READ_SIZE, offset)
                times.append(time.perf_counter() - started)
                check(data == os.pread(original.fileno(), RAW_READ_SIZE, offset), "an open `.raw` changed")
                time.sleep(0.001)  # or nearly all the reads would fall in the gaps between saves
            return times

        idle = reads(lambda count: count == 1000)
        saver.submit(os.getpid).result()  # which starts it
        saving = saver.submit(write_files, mount.top, changes)
        busy = reads(lambda _: saving.done())
        saving.result()
        _check_packed(mount.top, list(changes.items())[::20])
    slow = quantiles(busy, n=10, method="inclusive")[-1]
    return {
        "median random 2 KB read of `.raw` during saves, against idle (10)": median(busy) / median(idle),
        "the same median, in ms": 1000 * median(busy),
        "the ninth decile of those reads, in ms": 1000 * slow,
    }


def idle(work: Path, binding: str) -> Rows:
    mod = _large_mod(work, binding)
    [(path, data)] = _further_edits(work, 1).items()
    with mounted(gdfs(binding, kept.disc(work), "--mod", mod)) as (mount, _):
        entry = mount.top / path
        entry.read_bytes()
        time.sleep(2)
        before = mount.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        used = mount.cpu_seconds() - before
        write_files(mod, {path: data})
        notice = timed(lambda: wait_until(lambda: entry.read_bytes() == data, "a file placed by hand", 60))
    return {
        f"idle CPU with {EDITS:,} edits, in % of a core (0.5)": 100 * used / IDLE_SECONDS,
        "a file then placed in the mod by hand shows after, in s": notice,
    }


def few_descriptors(work: Path, binding: str) -> Rows:
    disc, mod, built = kept.disc(work), _large_mod(work, binding), work / "out"
    remove(built)
    run("gdfs", "build", disc, built, "--mod", mod)
    for path in kept.names_in(mod)[:: EDITS // 4]:
        check(output("gdfs", "cat", built / path) == (mod / path).read_bytes(), f"the build lacks {path}")
    subject = gdfs(binding, disc, "--mod", mod)
    limited = subject._replace(command=["prlimit", "--nofile=1024", *subject.command])
    with mounted(limited) as (mount, _), open(mount.top / RAW, "rb"):
        run("cmp", mount.top / RAW, built)
        descriptors, memory = mount.descriptors(), mount.peak_mib()
    remove(built)
    return {
        f"{EDITS:,} edits, with `.raw` open and read under `ulimit -n 1024`: memory, in MiB (120)": memory,
        "the daemon's open descriptors then": descriptors,
    }


def _large_mod(work: Path, binding: str) -> Path:
    """A copy that has been saved to, so that it is in the form in which gdfs leaves a mod."""
    disc, mod = kept.disc(work), work / "large-mod"
    remove(mod)
    shutil.copytree(kept.edits(work), mod)
    with mounted(gdfs(binding, disc, "--mod", mod)) as (mount, _):
        entry = mount.top / kept.names_in(mod)[0]
        entry.write_bytes(kept.marked(entry.read_bytes()[:-MARK_SIZE], Random(0)))
    count = len(json.loads(output("gdfs", "status", disc, "--mod", mod, "--json"))["edits"])
    check(count == EDITS, f"`status` lists {count} edits")
    return mod


def _further_edits(work: Path, count: int) -> dict[str, bytes]:
    """Of entries that the large mod leaves alone."""
    random, taken = Random(5), set(kept.names_in(kept.edits(work)))
    chosen = random.sample([path for path in kept.in_dats(work) if path not in taken], count)
    return {path: kept.marked((kept.plain(work) / path).read_bytes(), random) for path in chosen}


def _check_packed(top: Path, changes: Iterable[tuple[str, bytes]]) -> None:
    for path, data in changes:
        check((top / path).read_bytes() == data, f"{path} does not read back")
        check(data in (top / kept.raw_dat_above(path)).read_bytes(), f"{path} is not in its DAT")
