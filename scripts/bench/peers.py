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

MOUNT, FIND, FIRST, SECOND, LARGE, MEMORY, FOUR = (
    "mount, to the first listing",
    "first `find -ls` of everything",
    "first read of every entry",
    "second read of every entry",
    "first read of one 400 MB entry",
    "the daemon's peak memory",
    "first read, by four readers at once",
)
PEERS = "ratarmount", "squashfuse", "plain folder"
TARGETS: dict[str, tuple[float | None, ...]] = {
    MOUNT: (0.6, None, None),
    FIND: (0.4, 1.0, None),
    FIRST: (0.4, 0.75, 2.5),
    SECOND: (0.25, 0.7, 1.2),
    LARGE: (0.7, 1.0, None),
    MEMORY: (0.7, None, None),
    FOUR: (None, None, None),
}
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
    with mounted(subject) as (mount, _):
        run("find", mount.top, "-ls")
        figures[FOUR] = timed(lambda: shell("xargs -0 -P4 -n500 cat < ../files", mount.top))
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

    def ratio(row: str, binding: str, peer: str, target: float | None) -> str:
        if (row, binding) not in medians or (row, peer) not in medians:
            return ""
        value = medians[row, binding] / medians[row, peer]
        return f"{value:.2f}" + (
            f" ({target}, {'met' if value <= target else '**missed**'})" if target else ""
        )

    for binding in BINDINGS:
        print(f"\n| gdfs on {binding} | against {' | against '.join(PEERS)} |\n|---|---|---|---|")
        for row, targets in TARGETS.items():
            wanted = targets if binding == BINDINGS[0] else (1.0, None, None)
            ratios = (ratio(row, binding, *pair) for pair in zip(PEERS, wanted, strict=True))
            print(f"| {row} | {' | '.join(ratios)} |")
    print(
        f"\n| medians | {' | '.join(subject.name for subject in subjects)} |\n|---|{'---|' * len(subjects)}"
    )
    for row in TARGETS:
        figures = (medians.get((row, subject.name)) for subject in subjects)
        cells = ("" if f is None else f"{f:.0f} MiB" if row == MEMORY else f"{f:.3g} s" for f in figures)
        print(f"| {row} | {' | '.join(cells)} |")
