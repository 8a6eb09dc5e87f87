"""All text goes out through here, so that none from a game file can steer the terminal."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from gdfs.core.names import printable


def use_utf_8() -> None:
    """Windows gives redirected output a code page that has no Japanese."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def say(line: str) -> None:
    encoding = sys.stdout.encoding
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding))


def say_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2))


def complain(line: str) -> None:
    print(f"gdfs: {printable(line)}", file=sys.stderr)


def warn(line: str) -> None:
    complain(f"warning: {line}")


def meter(jobs: int) -> AbstractContextManager[Callable[[int], object]]:
    """For views that are being encoded."""
    return progress_bar(lambda: jobs, " files")


@contextmanager
def progress_bar(total: Callable[[], int], unit: str = "B") -> Iterator[Callable[[int], object]]:
    """Off a terminal there is no bar, and the total is not worked out."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total(), unit=unit, unit_scale=unit == "B") as bar:
        yield bar.update
