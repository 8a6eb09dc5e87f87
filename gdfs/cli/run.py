"""`gdfs run`: a command on the modded game, in a mount that lasts as long as it does."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from gdfs.cli.arguments import game_of
from gdfs.cli.output import complain, warn
from gdfs.core import launcher
from gdfs.core.errors import GdfsError, cause_of
from gdfs.core.names import RAW, Parts
from gdfs.edit.snapshot import Snapshot
from gdfs.jobs import status
from gdfs.mount import mountpoint
from gdfs.tree.lookup import lookup, spelled
from gdfs.tree.node import File

_NOT_RUNNABLE, _NOT_FOUND, _SIGNALLED = 126, 127, 128  # as shells have them
_DOLPHINS_EXECUTABLE = "sys", "main.dol"  # by which Dolphin boots a disc that it has extracted
_PATIENCE = 5  # in seconds, for the mount's process to end
_ENDINGS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]


def run(arguments: Namespace) -> int:
    with game_of(arguments) as game:
        snapshot = game.snapshot
        for line in status.before_handing_over(snapshot, game.allow_broken):
            warn(line)
        options = [f"--mod={top}" for top in snapshot.mods]
        options += ["--force"] * game.force + ["--allow-broken"] * game.allow_broken
        options.append("--merge" if game.merge else "--no-merge")
        source, image = snapshot.location.path, _image_in(snapshot)
    relay = _Relay()
    for number in _ENDINGS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, relay)
    with _mounted(source, options) as point:
        try:
            return relay.run([*arguments.command, str(point.joinpath(*image))])
        finally:
            relay.is_ending = True


def _image_in(snapshot: Snapshot) -> Parts:
    """Return the path in the mount that an emulator boots: an image, a packed folder, or its executable."""
    root = snapshot.root
    if not snapshot.is_folder:
        return (snapshot.node.name,)
    is_extracted_disc = not isinstance(root, File) and lookup(root, _DOLPHINS_EXECUTABLE)
    return RAW, root.name, *(spelled(root, _DOLPHINS_EXECUTABLE) if is_extracted_disc else ())


class _Relay:
    """A signal handler that passes signals on to the command, so that the mount outlasts it."""

    def __init__(self) -> None:
        self._command: subprocess.Popen[bytes] | None = None
        self._held: list[int] | None = None  # those that come while the command is being started
        self.is_ending = False

    def __call__(self, number: int, frame: object) -> None:
        if self.is_ending:
            return
        if self._held is None:
            self.is_ending = True
            sys.exit(_SIGNALLED + number)
        if not self._command:
            self._held.append(number)
        elif not (number == signal.SIGINT and _is_in_the_foreground()):  # a second one may mean "kill"
            self._command.send_signal(number)

    def run(self, command: Sequence[str]) -> int:
        self._held = []
        try:
            self._command = subprocess.Popen(command)
        except OSError as error:
            complain(f"{command[0]}: {cause_of(error)}")
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
        for number in self._held:
            self(number, None)
        code = self._command.wait()
        return _SIGNALLED - code if code < 0 else code


def _is_in_the_foreground() -> bool:
    """Return whether the terminal sends Ctrl-C to the command by itself."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), open(os.ctermid(), "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


@contextmanager
def _mounted(source: Path, options: Sequence[str]) -> Iterator[Path]:
    """Yield a new, read-only mount of the game. If its process dies, raise with the cause."""
    point = mountpoint.resolve(tempfile.mkdtemp(prefix="gdfs-run-")) / "game"
    arguments = "mount", "--foreground", "-o", "ro", *options, str(source), str(point)
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        daemon = subprocess.Popen(
            launcher.command("gdfs.cli", *arguments),
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=said,
            start_new_session=True,  # out of Ctrl-C's reach
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            while not mountpoint.is_gdfs_mount(point):
                if daemon.poll() is not None:
                    raise GdfsError(_cause_of_death(daemon, said))
                time.sleep(0.01)
            yield point
            if daemon.poll():
                raise GdfsError(f"the game went away while it was in use: {_cause_of_death(daemon, said)}")
        finally:
            _end(daemon, point)


def _cause_of_death(daemon: subprocess.Popen[bytes], said: IO[str]) -> str:
    if daemon.returncode < 0:
        return f"the mount was ended by a signal ({signal.strsignal(-daemon.returncode)})"
    said.seek(0)
    *_, last = f"the mount ended with status {daemon.returncode}", *said.read().splitlines()
    return last.removeprefix("gdfs: ")


def _end(daemon: subprocess.Popen[bytes], point: Path) -> None:
    try:
        if mountpoint.is_gdfs_mount(point):
            mountpoint.unmount(point)
            daemon.wait(_PATIENCE)
    except GdfsError:
        warn("a program still had the game open, and has lost it; run one that stays in the foreground")
    except subprocess.TimeoutExpired:
        pass
    for stop in daemon.terminate, daemon.kill:
        stop()
        with suppress(subprocess.TimeoutExpired):
            daemon.wait(_PATIENCE)
    if mountpoint.is_gdfs_mount(point):  # it is dead by now, so nothing can keep it
        mountpoint.unmount(point)
    for folder in point, point.parent:
        with suppress(OSError):
            folder.rmdir()
