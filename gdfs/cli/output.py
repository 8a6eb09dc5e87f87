"""All text goes out through here, so that none from a game file can steer the terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from io import TextIOWrapper
from typing import cast

from gdfs.core.names import printable


def use_utf_8() -> None:
    """Write UTF-8 on every system, since a game's names may be in any script."""
    for stream in sys.stdout, sys.stderr:
        cast(TextIOWrapper, stream).reconfigure(encoding="utf-8", errors="backslashreplace")


def say(line: str) -> None:
    print(printable(line))


def say_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2))


def complain(line: str) -> None:
    print(f"gdfs: {printable(line)}", file=sys.stderr)


def warn(line: str) -> None:
    complain(f"warning: {line}")


def meter(jobs: int) -> AbstractContextManager[Callable[[int], object]]:
    """Return a progress bar for the views that are being encoded."""
    return progress_bar(lambda: jobs, " files")


@contextmanager
def progress_bar(total: Callable[[], int], unit: str = "B") -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar. Off a terminal there is none, and `total` is not called."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total(), unit=unit, unit_scale=unit == "B") as bar:
        yield bar.update
