"""The plugin of scripts/test-windows. It leaves out what needs_linux.txt lists, and lets nothing skip."""

import io
import os
import subprocess
import sys
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import pytest

from gdfs.cli import main
from gdfs.core.hostfile import HostFile
from tests import support
from tests.support import GDFS, PROJECT

_LINES = Path(__file__).with_name("needs_linux.txt").read_text().splitlines()
LEFT_OUT = tuple(start for line in _LINES if (start := line.partition("#")[0].strip()))


def pytest_ignore_collect(collection_path, config):
    """So that a whole file or folder is not even imported."""
    path = collection_path.relative_to(config.rootpath).as_posix()
    return any(fnmatchcase(path, start.rstrip("/")) for start in LEFT_OUT) or None


def _needs_linux(item):
    return (
        item.nodeid.startswith(LEFT_OUT) or item.get_closest_marker("heavy") or "mount" in item.fixturenames
    )


def pytest_collection_modifyitems(config, items):
    left_out = set(filter(_needs_linux, items))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", "it skipped; mend it, or list it in needs_linux.txt"
    return report


@pytest.fixture(autouse=True)
def commands_in_process(request, monkeypatch):
    """Wine takes seconds to start Python, so only the tests in this folder start one for each command."""
    if request.path.parent != Path(__file__).parent:
        monkeypatch.setattr(support, "run", partial(_run, support.run))


def _run(in_a_process, *command, **options):
    is_plain = options.keys() <= {"check", "cwd", "input", "text", "errors"}
    if list(command[: len(GDFS)]) != GDFS or not is_plain or os.environ["PYTHONPATH"] != str(PROJECT):
        return in_a_process(*command, **options)
    given = options.get("input") or b""
    data = given.encode() if isinstance(given, str) else given, b"", b""
    streams = [io.TextIOWrapper(io.BytesIO(own), "utf-8", "backslashreplace") for own in data]
    with pytest.MonkeyPatch.context() as patch:
        for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
            patch.setattr(sys, name, stream)
        patch.chdir(options.get("cwd") or ".")
        try:
            code = main([os.fspath(part) for part in command[len(GDFS) :]])
        except SystemExit as end:
            code = end.code
    HostFile.let_all_close()  # as the end of a process would
    for stream in streams:
        stream.seek(0)
    said = [(stream if options.get("text", True) else stream.buffer).read() for stream in streams[1:]]
    assert code == 0 or not options.get("check", True), said
    return subprocess.CompletedProcess(command, code, *said)
