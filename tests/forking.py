"""gdfs processes that are forked from one that has imported it, which is ten times as quick as starting one.

Each is still a process of its own, with the test's environment. To start a real one, pass `subprocess` an
option that is not known here, or change PYTHONPATH.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import pytest

from tests import support
from tests.support import GDFS, PROJECT, TIMEOUT

# These are for Windows, or run when they are imported, or choose a binding by the environment.
_NOT_PRELOADED = "gdfs.core.win32", "gdfs.cli.desktop", "gdfs.__main__", "gdfs.mount."
_LIBRARIES = "pytest", "numpy", "PIL.PngImagePlugin", "watchfiles", "logging.handlers", "ctypes.util"


@cache
def _context():
    files = (path.relative_to(PROJECT).with_suffix("") for path in PROJECT.glob("gdfs/**/*.py"))
    modules = [".".join(path.parts) for path in files if path.name != "__init__"]
    wanted = [name for name in sorted(modules) if not name.startswith(_NOT_PRELOADED)]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *_LIBRARIES, *wanted])
    return context


def _main(arguments, environment, cwd, streams):
    from gdfs.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    for descriptor, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), descriptor)
    sys.stdin, sys.stdout = open(0, closefd=False), open(1, "w", closefd=False)  # noqa: SIM115
    sys.exit(main(arguments))


class Forked:
    """A gdfs command that is running, with those methods of `Popen` that the tests use."""

    def __init__(self, arguments, cwd=".", streams=(os.devnull,) * 3):
        self.args = list(map(os.fspath, arguments))
        self._process = _context().Process(
            target=_main, args=[self.args, dict(os.environ), os.path.abspath(cwd), streams]
        )
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):  # it has ended just now
                os.kill(self.pid, number)


def _run(for_real, *command, **options):
    is_plain = options.keys() <= {"check", "cwd"} and os.environ.get("PYTHONPATH") == str(PROJECT)
    if list(command[: len(GDFS)]) != GDFS or not is_plain:
        return for_real(*command, **options)
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        process = Forked(command[len(GDFS) :], options.get("cwd") or ".", (os.devnull, out.name, err.name))
        try:
            code = process.wait(TIMEOUT)
        finally:
            process.kill()
        said = [Path(file.name).read_text("utf-8", "surrogateescape") for file in (out, err)]
    assert code == 0 or not options.get("check", True), said
    return subprocess.CompletedProcess(command, code, *said)


@pytest.fixture(autouse=True)
def forked_commands(monkeypatch):
    """Make `support.gdfs` fork."""
    if sys.platform == "linux":
        monkeypatch.setattr(support, "run", partial(_run, support.run))
