"""gdfs against other ways to serve the same tree."""

from collections import defaultdict
from pathlib import Path
from statistics import median

from scripts.bench import kept
from scripts.bench.source import LARGE_ENTRY
from scripts.bench.subjects import (
    BINDINGS,
    Subject,
    check,
    gdfs,
    mounted,
    on_one_core,
    run,
    shell,
    timed,
    warm,
)

MOUNT, FIND, FIRST, SECOND, LARGE, MEMORY = ROWS = (
    "mount, to the first listing",
    "first `find -ls` of everything",
    "first read of every entry",
    "second read of every entry",
    "first read of the largest entry",
    "the daemon's peak memory",
)
PEERS = "ratarmount", "squashfuse", "plain folder"
READ_ALL = "xargs -0 cat < ../files"
NAMES = *BINDINGS, *PEERS


def subjects_named(names: list[str], work: Path) -> list[Subject]:
    makers = {
        **{binding: lambda name: gdfs(name, kept.disc(work), "--no-views") for binding in BINDINGS},
        "ratarmount": lambda name: Subject(name, kept.tar(work), ["ratarmount", kept.tar(work)]),
        "squashfuse": lambda name: Subject(name, kept.squash(work), ["squashfuse", kept.squash(work)]),
        "plain folder": lambda name: Subject(name, kept.plain(work)),
    }
    return [makers[name](name) for name in names]


def check_same_bytes(subjects: list[Subject], work: Path) -> None:
    """This also has ratarmount write its index."""
    kept.files(work)
    digests = set()
    for subject in subjects:
        with mounted(subject) as (mount, _):
            shell(f"(find . -type f -printf '%p %s\\n' | sort; {READ_ALL}) | sha1sum > ../digest", mount.top)
        digests.add((work / "digest").read_text())
    check(len(digests) == 1, "the subjects do not serve the same bytes")


def one_round(subject: Subject) -> dict[str, float]:
    warm(subject.backing)
    with on_one_core():
        with mounted(subject) as (mount, seconds):
            figures = {
                FIND: timed(lambda: run("find", mount.top, "-ls")),
                FIRST: timed(lambda: shell(READ_ALL, mount.top)),
                SECOND: timed(lambda: shell(READ_ALL, mount.top)),
            }
            if mount.pid:
                figures |= {MOUNT: seconds, MEMORY: mount.peak_mib()}
        with mounted(subject) as (mount, _):
            figures[LARGE] = timed(lambda: run("cat", mount.top / LARGE_ENTRY))
    return figures


def compare(work: Path, names: list[str], rounds: int) -> None:
    subjects = subjects_named(names, work)
    check_same_bytes(subjects, work)
    print(f"\n{len(kept.paths(work)):,} entries in {kept.disc(work).stat().st_size:,} bytes.")
    samples = defaultdict(list)
    for number in range(rounds):
        first = number % len(subjects)
        for subject in subjects[first:] + subjects[:first]:
            for row, figure in one_round(subject).items():
                samples[row, subject.name].append(figure)
    medians = {key: median(figures) for key, figures in samples.items()}

    def cell(row: str, name: str) -> str:
        if (figure := medians.get((row, name))) is None:
            return ""
        own = f"{figure:.0f} MiB" if row == MEMORY else f"{figure:.3g} s"
        return f"{medians[row, names[0]] / figure:.2f} ({own})" if name in PEERS and name != names[0] else own

    print(f"\n| work | {' | '.join(names)} |\n|---|{'---|' * len(names)}")
    for row in ROWS:
        print(f"| {row} | {' | '.join(cell(row, name) for name in names)} |")
