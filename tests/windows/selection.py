"""The plugin of scripts/test-windows. It leaves out what needs_linux.txt lists, and lets nothing skip."""

from fnmatch import fnmatchcase
from pathlib import Path

import pytest

_LINES = Path(__file__).with_name("needs_linux.txt").read_text().splitlines()
LEFT_OUT = tuple(start for line in _LINES if (start := line.partition("#")[0].strip()))


def pytest_ignore_collect(collection_path, config):
    """So that a whole file or folder is not even imported."""
    path = collection_path.relative_to(config.rootpath).as_posix()
    return any(fnmatchcase(path, start.rstrip("/")) for start in LEFT_OUT) or None


def pytest_collection_modifyitems(config, items):
    left_out = {
        item for item in items if item.nodeid.startswith(LEFT_OUT) or item.get_closest_marker("heavy")
    }
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", "it skipped; mend it, or list it in needs_linux.txt"
    return report
