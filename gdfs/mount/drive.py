"""Mount points on Windows: a drive letter or a folder. WinFsp has no tool to unmount, so events stand in."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

from gdfs.core import win32
from gdfs.core.errors import GdfsError

assert sys.platform == "win32"

ANY = "*"
_LETTERS = "GHIJKLMNOPQRSTUVWXYZDEF"
_PATIENCE = 60  # in seconds, for a mount to finish its saves and go


def resolve(given: str) -> Path:
    """The last name is not followed, because a folder that is mounted on is a link to the volume."""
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


def is_letter(path: Path) -> bool:
    return len(path.drive) == 2 and not path.name


def _name(path: Path, role: str) -> str:
    return f"Local\\gdfs-{role}-{sha256(os.fsencode(os.path.normcase(path))).hexdigest()}"


@contextmanager
def claiming(path: Path) -> Iterator[win32.Event]:
    """Makes the place ready, and gives the event by which `unmount` asks the mount to end."""
    with ExitStack() as stack:
        try:
            request = stack.enter_context(win32.Event(_name(path, "end"), is_new=True))
        except FileExistsError:
            raise GdfsError(f"{path}: it is busy, because something is mounted there already") from None
        if is_letter(path):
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


def announcing(path: Path) -> win32.Event:
    """While the result is open, `path` is a gdfs mount to every process."""
    return win32.Event(_name(path, "up"), is_new=True)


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
