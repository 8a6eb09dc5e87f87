import argparse
import os
import platform
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from scripts.bench import others, peers
from scripts.bench.subjects import BINDINGS, prepare


def main() -> None:
    parser = argparse.ArgumentParser(
        "scripts/benchmark", description="Needs 12 GB of disk and 8 GB of memory."
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--work", type=Path, help="a folder in which to keep the sources for the next run")
    parser.add_argument(
        "--only", action="append", help="a subject, such as fusepy, or a function of others.py"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        report(work, arguments.rounds, arguments.only)


def report(work: Path, rounds: int, only: list[str] | None) -> None:
    subjects = [subject for subject in prepare(work) if not only or subject.name in only]
    files = (work / "files").read_bytes().count(b"\0")
    print(f"{files:,} entries in {(work / 'disc.iso').stat().st_size:,} bytes; medians of {rounds} rounds.")
    print(f"{os.cpu_count()} cores, Linux {platform.release()}, Python {platform.python_version()}.")
    if subjects:
        peers.check_same_bytes(subjects, work)
        peers.compare(subjects, rounds)

    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for measure in others.MEASURES:
        bindings = BINDINGS[:1] if measure is others.extract else BINDINGS  # which mounts nothing
        for binding in bindings * rounds if not only or measure.__name__ in only else ():
            for row, figure in measure(work, binding).items():
                samples[row][binding].append(figure)
    print(f"\n| figure (target) | {' | '.join(BINDINGS)} |\n|---|---|---|")
    for row, by_binding in samples.items():
        cells = (
            f"{median(by_binding[binding]):.3g}" if binding in by_binding else "" for binding in BINDINGS
        )
        print(f"| {row} | {' | '.join(cells)} |")


main()
