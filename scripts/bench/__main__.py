import argparse
import os
import platform
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from scripts.bench import peers
from scripts.bench.plan import TABLES, Measure
from scripts.bench.subjects import BINDINGS, forget_cache

GROUPS = {"peers": peers.NAMES} | {name: [measure.name for measure in TABLES[name]] for name in TABLES}


def main() -> None:
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description="Measure gdfs against its peers, and print Markdown. It needs 2 GB of disk.",
        epilog="\n".join(f"{group}: {', '.join(names)}" for group, names in GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--rounds", type=int, default=3, help="a slow measure gets one (default: 3)")
    parser.add_argument("--work", type=Path, help="a folder in which to keep the sources for the next run")
    parser.add_argument("--only", metavar="NAME", nargs="+", action="extend", help="of those below")
    parser.add_argument("--full", action="store_true", help="every measure, on a disc of full size")
    arguments = parser.parse_args()
    measures = (measure for table in TABLES.values() for measure in table)
    usual = ["peers", *(measure.name for measure in measures if measure.is_headline or arguments.full)]
    names = {name for given in arguments.only or usual for name in GROUPS.get(given, [given])}
    if unknown := names.difference(*GROUPS.values()):
        parser.error(f"--help lists the names, and not {', '.join(sorted(unknown))}")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).resolve() / ("full" if arguments.full else "quarter")
        work.mkdir(parents=True, exist_ok=True)
        run = Run(work, arguments.rounds)
        run.report(names)
    if run.failed:
        sys.exit(f"Failed: {', '.join(run.failed)}")


class Run:
    def __init__(self, work: Path, rounds: int) -> None:
        self._work, self._rounds = work, rounds
        self.failed: list[str] = []

    def report(self, names: set[str]) -> None:
        print(f"{os.cpu_count()} cores, Linux {platform.release()}, Python {platform.python_version()}.")
        print(f"Medians of {self._rounds} rounds, or one round where a row is marked †.")
        if subjects := [name for name in peers.NAMES if name in names]:
            with self._step("peers"):
                forget_cache(self._work)
                peers.compare(self._work, subjects, self._rounds)
        for title, measures in TABLES.items():
            if chosen := [measure for measure in measures if measure.name in names]:
                lines = [line for measure in chosen for line in self._lines(measure)]
                print(f"\n| {title} | figure |\n|---|---|")
                print(*lines, sep="\n")

    def _lines(self, measure: Measure) -> list[str]:
        samples: dict[str, list[float]] = defaultdict(list)
        with self._step(measure.name):
            for _ in range(1 if measure.is_slow else self._rounds):
                forget_cache(self._work)
                for row, figure in measure.one_round(self._work, BINDINGS[0]).items():
                    samples[row + " †" * measure.is_slow].append(figure)
        if measure.name in self.failed:
            return [f"| `{measure.name}` | **failed** |"]
        return [f"| {row} | {_cell(figures)} |" for row, figures in samples.items()]

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except Exception:
            traceback.print_exc()
            self.failed.append(name)
        print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)


def _cell(figures: list[float]) -> str:
    figure = median(figures)
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


main()
