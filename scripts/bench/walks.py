"""A walk of the disc with all its views."""

from collections import Counter
from pathlib import Path

from scripts.bench import kept
from scripts.bench.subjects import (
    Rows,
    check,
    gdfs,
    mounted,
    on_one_core,
    run,
    timed,
    warm,
)


def full_walk(work: Path, binding: str) -> Rows:
    disc, found = kept.disc(work), work / "found"
    warm(disc)
    with on_one_core(), mounted(gdfs(binding, disc)) as (mount, _):
        seconds, memory = timed(lambda: run("find", ".", "-fls", found, cwd=mount.top)), mount.peak_mib()
    names = [line.split()[-1] for line in found.read_text().splitlines()]
    folders = sum(name.endswith((".md.d", ".scr.d")) for name in names)
    counts = Counter(name.rpartition("/")[2] for name in names)
    check(counts["model.glb"] == folders, "not every model has its view")
    check(counts["animated.glb"] and counts["room.glb"], "no motion, or no room, has its view")
    return {
        "first `find -ls` with views, entering everything, in s": seconds,
        "names in that walk": len(names),
        "peak memory after that walk, in MiB": memory,
    }
