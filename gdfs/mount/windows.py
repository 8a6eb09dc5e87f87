"""A mount on Windows, at a drive letter or a folder.

It stays in its console, which is the only place to show a refused save. WinFsp has no tool to unmount, so
named events stand in.
"""

from __future__ import annotations

import ctypes
import os
import re
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gdfs.core import win32
from gdfs.core.errors import GdfsError

if TYPE_CHECKING:
    from gdfs.game import Game
    from gdfs.mount.libfuse import Options, Pointer

assert sys.platform == "win32"

ANY = "*"
_LETTERS = "GHIJKLMNOPQRSTUVWXYZDEF"
_PATIENCE = 60  # in seconds, for a mount to finish its saves and go
_TICK = 0.1  # in seconds
_MAX_LABEL = 32
_WANT = 6  # which word of `fuse_conn_info` that is
_READDIR_PLUS, _READ_ONLY, _CASE_INSENSITIVE = 1 << 21, 1 << 22, 1 << 29


def run(make: Callable[[], Game], mountpoint: Path, options: Options) -> None:
    """Mount, and return once it is unmounted by Ctrl-C or by `gdfs unmount`."""
    from logging import StreamHandler  # every command imports this module, and few need a log

    from gdfs.mount import daemon, libfuse  # these need WinFsp, as the rest of this module does not
    from gdfs.mount.operations import Operations

    with ExitStack() as stack:
        request = stack.enter_context(_claiming(mountpoint))
        stack.enter_context(daemon.logging_to(mountpoint, StreamHandler()))
        operations = stack.enter_context(closing(Operations(game := make())))
        watcher, is_over = daemon.Watcher(operations), threading.Event()

        def attend(mount: ctypes.c_void_p) -> None:
            try:
                while not os.path.isdir(mountpoint):  # WinFsp makes it only after `init`
                    if is_over.wait(_TICK):
                        return
                watcher.start()
                with win32.Event(_name(mountpoint, "up"), is_new=True):
                    while not (request.wait(_TICK) or is_over.is_set()):
                        pass
            finally:
                watcher.stop()
                if not is_over.is_set():
                    libfuse.library.fuse_exit(mount)

        def on_start(connection: Pointer, _: Pointer) -> None:
            wants = _CASE_INSENSITIVE | _READDIR_PLUS | (0 if game.is_writable else _READ_ONLY)
            ctypes.cast(connection, ctypes.POINTER(ctypes.c_uint))[_WANT] |= wants
            (attendant := threading.Thread(target=attend, args=[libfuse.current_mount()])).start()
            stack.callback(attendant.join)

        callbacks = {**operations.callbacks(), "destroy": lambda _: is_over.set()}
        where = mountpoint.drive if _is_letter(mountpoint) else str(mountpoint)
        try:
            libfuse.serve(callbacks, where, _options(game, mountpoint) | options | {"ro": False}, on_start)
        finally:
            is_over.set()
        if not watcher.ident:
            raise GdfsError(f"{mountpoint}: WinFsp could not mount it")
        daemon.log.info("unmounted")


def _options(game: Game, mountpoint: Path) -> Options:
    label = "".join(c for c in game.location.path.stem if c not in ",\\")[:_MAX_LABEL]
    # The user owns all files. Windows caches nothing, so a save shows everywhere at once.
    options: Options = {"uid": "-1", "gid": "-1", "volname": label or "gdfs", "FileInfoTimeout": "0"}
    options["LegacyUnlinkRename"] = "1"  # WinFsp ignores the bare word that its help shows
    if _is_letter(mountpoint):  # only on a network drive can a program ask for a file's final path
        options["VolumePrefix"] = f"/gdfs/{mountpoint.drive[0]}"
    return options


def resolve(given: str) -> Path:
    """Return the mount point's full path. Its last name is not followed: once mounted on, it is a link."""
    if given == ANY:
        taken = win32.drive_letters()
        if not (free := [letter for letter in _LETTERS if letter not in taken]):
            raise GdfsError("every drive letter is in use; mount on a folder")
        given = f"{free[0]}:"
    if re.fullmatch(r"[A-Za-z]:[\\/]?", given):
        return Path(f"{given[0].upper()}:\\")
    path = Path(os.path.abspath(given))
    try:
        return Path(os.path.realpath(path.parent), path.name)
    except OSError:  # it is inside a WinFsp volume, which may not tell its own name
        return path


def _is_letter(path: Path) -> bool:
    return len(path.drive) == 2 and not path.name


def _name(path: Path, role: str) -> str:
    return f"Local\\gdfs-{role}-{zlib.crc32(os.fsencode(os.path.normcase(path))):x}"


@contextmanager
def _claiming(path: Path) -> Iterator[win32.Event]:
    """Make the mount point ready, and yield the event by which `unmount` asks the mount to end."""
    with ExitStack() as stack:
        try:
            request = stack.enter_context(win32.Event(_name(path, "end"), is_new=True))
        except FileExistsError:
            raise GdfsError(f"{path}: it is busy, because something is mounted there already") from None
        if _is_letter(path):
            if path.drive[0] in win32.drive_letters():
                raise GdfsError(f"{path.drive} is in use; choose another letter, or {ANY} for a free one")
        elif not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.is_dir():
            raise GdfsError(f"{path}: it is not a folder")
        elif any(path.iterdir()):
            raise GdfsError(f"{path}: it is not empty; choose an empty folder, or a drive letter")
        else:  # WinFsp makes the folder itself, and takes it away
            path.rmdir()
            stack.callback(path.mkdir, exist_ok=True)
        yield request


def _exists(name: str) -> bool:
    try:
        with win32.Event(name, is_new=False):
            return True
    except FileNotFoundError:
        return False


def is_gdfs_mount(path: Path) -> bool:
    return _exists(_name(path, "up"))


def unmount(path: Path) -> None:
    try:
        with win32.Event(_name(path, "end"), is_new=False) as request:
            request.set()
    except FileNotFoundError:
        raise GdfsError(f"{path}: no gdfs mount is there") from None
    deadline = time.monotonic() + _PATIENCE
    while _exists(_name(path, "end")):
        if time.monotonic() > deadline:
            raise GdfsError(f"{path}: the mount has not ended yet; look at its window")
        time.sleep(0.05)
