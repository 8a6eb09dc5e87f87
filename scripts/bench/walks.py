"""Read-only walks: of loose DATs, and of the disc with its views."""

from collections import Counter
from pathlib import Path

from scripts.bench import kept
from scripts.bench.kept import DATS
from scripts.bench.subjects import (
    Rows,
    Subject,
    check,
    gdfs,
    mounted,
    on_one_core,
    output,
    run,
    shell,
    timed,
    warm,
)

_NOT_INTO_MODELS = "(", "-name", "*.md.d", "-o", "-name", "*.scr.d", ")", "-prune", ","
_VIEWS = {".seq": ".seq.json", ".adx": ".adx.wav", ".md": ".md.d", ".scr": ".scr.d"}


def loose_dats(work: Path, binding: str) -> Rows:
    read_all = f"xargs -0 cat < ../{kept.files_of_dats(work).name}"

    def measure(subject: Subject) -> tuple[float, float, bytes]:
        warm(subject.backing)
        with on_one_core(), mounted(subject) as (mount, _):
            walk = timed(lambda: run("find", mount.top, "-ls"))
            read = timed(lambda: shell(read_all, mount.top))
            return walk, read, output("bash", "-c", f"{read_all} | sha1sum", cwd=mount.top)

    squashed = kept.squashed_dats(work)
    ours = measure(gdfs(binding, kept.dats(work), "--no-views"))
    theirs = measure(Subject("squashfuse", squashed, ["squashfuse", squashed]))
    check(ours[2] == theirs[2], "gdfs and squashfuse do not serve the same bytes")
    return {
        f"{DATS} loose DATs: first `find -ls`, against squashfuse (1.0)": ours[0] / theirs[0],
        f"{DATS} loose DATs: first read of every entry, against squashfuse (0.75)": ours[1] / theirs[1],
    }


def walk_with_views(work: Path, binding: str) -> Rows:
    bare_seconds, bare_names, _ = _walk(work, binding, ["--no-views"], *_NOT_INTO_MODELS)
    seconds, names, memory = _walk(work, binding, [], *_NOT_INTO_MODELS)
    shown = set(names)
    for suffix, view in _VIEWS.items():
        entries = [name.removesuffix(suffix) for name in bare_names if name.endswith(suffix)]
        check(entries and all(stem + view in shown for stem in entries), f"not every {suffix} has its view")
    ratio = (seconds / len(names)) / (bare_seconds / len(bare_names))
    return {
        "first `find -ls` with views, not entering models' `.d` folders, in s": seconds,
        "the same for each name, against one without views (2)": ratio,
        "peak memory after it, in MiB (150)": memory,
    }


def full_walk(work: Path, binding: str) -> Rows:
    seconds, names, memory = _walk(work, binding, [])
    folders = sum(name.endswith((".md.d", ".scr.d")) for name in names)
    counts = Counter(name.rpartition("/")[2] for name in names)
    check(counts["model.glb"] == folders, "not every model has its view")
    check(counts["animated.glb"] and counts["room.glb"], "no motion, or no room, has its view")
    return {
        "first `find -ls` with views, entering everything, in s": seconds,
        "names in that walk": len(names),
        "peak memory after that walk, in MiB": memory,
    }


def _walk(work: Path, binding: str, options: list[str], *tests: str) -> tuple[float, list[str], float]:
    """Its seconds, the paths that it found, and the daemon's memory."""
    disc, found = kept.disc(work), work / "found"
    warm(disc)
    with on_one_core(), mounted(gdfs(binding, disc, *options)) as (mount, _):
        seconds = timed(lambda: run("find", ".", *tests, "-fls", found, cwd=mount.top))
        return seconds, [line.split()[-1] for line in found.read_text().splitlines()], mount.peak_mib()
