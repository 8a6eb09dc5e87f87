"""Fuzz the parsers and the writers, two targets at a time. An input that breaks one is kept in build/fuzz.

To run such an input again: scripts/fuzz 0 TARGET --input FILE
"""

import argparse
import math
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from multiprocessing import get_context
from multiprocessing.connection import wait
from pathlib import Path

import atheris

with redirect_stderr(StringIO()), atheris.instrument_imports(include=["gdfs"], enable_loader_override=False):
    from scripts.fuzz_targets import TARGETS

from tests.support import write_files

FINDINGS = Path("build/fuzz")
AT_ONCE = 2


def fuzz(name: str, seconds: int) -> None:
    """It never returns, so each target needs a process."""
    run, seeds = TARGETS[name]
    corpus = write_files(FINDINGS / name, {f"seed{n}": seed for n, seed in enumerate(seeds)})
    with open(f"{corpus}.log", "wb") as log:
        for stream in sys.stdout, sys.stderr:
            os.dup2(log.fileno(), stream.fileno())
    limits = f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=1500"
    atheris.Setup([sys.argv[0], str(corpus), *limits, f"-artifact_prefix={corpus}-"], run)
    atheris.Fuzz()


def failures(names: list[str], seconds: int) -> Iterator[str]:
    """Each is forked, because instrumenting gdfs again would take longer than a short run."""
    waiting, running = names[::-1], {}
    while waiting or running:
        if waiting and len(running) < AT_ONCE:
            name = waiting.pop()
            process = get_context("fork").Process(target=fuzz, args=(name, seconds), name=name)
            process.start()
            running[process.sentinel] = process
            continue
        process = running.pop(wait(running)[0])
        process.join()
        lines = (FINDINGS / f"{process.name}.log").read_text(errors="replace").splitlines()
        print(f"{process.name}: " + "\n  ".join(lines[-40 if process.exitcode else -1 :]), flush=True)
        if process.exitcode:
            yield process.name


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("seconds", type=int, nargs="?", default=900, help="in all")
    parser.add_argument("targets", nargs="*", help=f"of: {', '.join(TARGETS)}")
    parser.add_argument("--input", type=Path)
    arguments = parser.parse_args()
    names = arguments.targets or list(TARGETS)
    if unknown := set(names) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    share = max(1, arguments.seconds // math.ceil(len(names) / AT_ONCE))
    if arguments.input:
        TARGETS[names[0]].run(arguments.input.read_bytes())
    elif failed := list(failures(names, share)):
        sys.exit(f"Crashes in {', '.join(failed)}; the inputs are in {FINDINGS}.")


if __name__ == "__main__":
    main()
