"""Saving, reading and idling with a large mod, against a small one or none."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from random import Random
from statistics import median

from scripts.bench import kept
from scripts.bench.kept import COPIES, EDITS, MARK_SIZE
from scripts.bench.peers import READ_ALL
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
    warm,
    write_files,
)

RAW = ".raw/disc.iso"
SAVES = 48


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
        "the same, against one in an empty mod": large[0] / empty[0],
        "the same, each with a `stat` of the disc's `.raw` after it": large[1] / empty[1],
    }


def copy_in(work: Path, binding: str) -> Rows:
    copies, disc, tar, mod = kept.copies(work), kept.disc(work), kept.tar(work), work / "mod"
    everything = {name: (copies / name).read_bytes() for name in kept.names_in(copies)}
    half = dict(list(everything.items())[::2])

    def measure(subject: Subject, changes: dict[str, bytes]) -> float:
        source = write_files(emptied(work / "to-copy"), changes)
        emptied(mod)
        warm(subject.backing)
        with on_one_core(), mounted(subject) as (mount, _):
            os.sync()
            seconds = timed(lambda: run("cp", "-rT", source, mount.top))
            is_whole = all((mount.top / path).read_bytes() == data for path, data in changes.items())
            check(is_whole, f"{subject.name} lost some of what was copied")
            if subject.name == binding:
                _check_packed(mount.top, list(changes.items())[::50])
        return seconds

    ours = gdfs(binding, disc, "--mod", mod)
    overlay = Subject("ratarmount", tar, ["ratarmount", "--write-overlay", mod, tar])
    originals = write_files(
        emptied(work / "bound"), {name: (kept.plain(work) / name).read_bytes() for name in half}
    )
    bound = Subject("bindfs", originals, ["bindfs", "--no-allow-other", originals])
    few, many = measure(ours, half), measure(ours, everything)
    return {
        f"`cp -r` of {len(half):,} edited entries into a mount, in s": few,
        "the same, against bindfs": few / measure(bound, half),
        f"the same for {COPIES:,}, against ratarmount's write overlay": many / measure(overlay, everything),
    }


def stacked_mods(work: Path, binding: str) -> Rows:
    def measure(*mods: Path) -> tuple[float, bytes]:
        subject = gdfs(binding, kept.disc(work), *(f"--mod={mod}" for mod in mods), "-o", "ro")
        with on_one_core(), mounted(subject, lambda top: (top / RAW).stat()) as (mount, seconds):
            return seconds, output("cksum", RAW, cwd=mount.top)

    for folder in kept.disc(work), kept.edits(work), kept.stacked(work):
        warm(folder)
    one, many = measure(kept.edits(work)), measure(*sorted(kept.stacked(work).iterdir()))
    check(one[1] == many[1], "the stacked mods give another disc")
    return {
        f"mount a mod of {EDITS:,} edits, up to the size of `.raw`, in s": one[0],
        f"the same edits in {kept.STACKED_MODS} stacked mods, against that": many[0] / one[0],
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
        f"second `find -ls`, with a mod of {EDITS:,} edits against read-only": writable[0] / read_only[0],
        "second read of everything, likewise": writable[1] / read_only[1],
    }


def large_mod_memory(work: Path, binding: str) -> Rows:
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
        f"{EDITS:,} edits, with `.raw` open and read under `ulimit -n 1024`: memory, in MiB": memory,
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
