"""Mount points: making one ready, and unmounting."""

import errno
import os
import sys
from pathlib import Path

from gdfs.core.errors import GdfsError, cause_of
from gdfs.core.mount_table import mounts

if sys.platform == "win32":
    from gdfs.mount import windows

DEVICE = "/dev/fuse"


def resolve(given: str) -> Path:
    """Return the real path of a mount point, even of one whose daemon has died."""
    if sys.platform == "win32":
        return windows.resolve(given)
    return Path(os.path.realpath(given))


def check_device() -> None:
    """Raise, with advice, unless this user may use FUSE."""
    if sys.platform != "linux":
        return
    try:
        os.close(os.open(DEVICE, os.O_RDWR))
    except OSError as error:
        advice = (
            "let this user read and write it" if error.errno == errno.EACCES else "try `sudo modprobe fuse`"
        )
        raise GdfsError(
            f"{DEVICE}: {cause_of(error)}; {advice} (in a container, pass `--device {DEVICE}`)"
        ) from None


def prepare(path: Path, may_hide_files: bool) -> None:
    """Make `path` a folder that can be mounted on, clearing a dead mount from it, or raise."""
    if is_gdfs_mount(path) and _is_dead(path):
        unmount(path)
    if _kind(path):
        raise GdfsError(f"{path}: it is busy, because something is mounted there already")
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise GdfsError(f"{path}: it is not a folder") from None
    except PermissionError:
        raise GdfsError(f"{path}: it cannot be made; run: {_install_line(path)}") from None
    if not os.access(path, os.W_OK):
        raise GdfsError(f"{path}: only its owner may mount there; run: {_install_line(path)}")
    if not may_hide_files and any(path.iterdir()):
        raise GdfsError(f"{path}: it is not empty; choose an empty folder, or add `-o nonempty`")


def _install_line(path: Path) -> str:
    import shlex

    return f"sudo install -d -o {os.getuid()} -g {os.getgid()} {shlex.quote(str(path))}"


def unmount(path: Path) -> None:
    if sys.platform == "win32":
        windows.unmount(path)
        return
    import shutil
    import subprocess

    if not is_gdfs_mount(path):
        raise GdfsError(f"{path}: no gdfs mount is there")
    helper = shutil.which("fusermount3") or shutil.which("fusermount")
    command = [helper, "-u"] if helper else ["umount"]
    if _is_dead(path) and sys.platform == "linux":  # a shell may still sit in it, to no purpose
        command.append("-z" if helper else "-l")
    result = subprocess.run([*command, path], capture_output=True, text=True, errors="replace")
    if "busy" in result.stderr:
        raise GdfsError(f"{path}: it is busy; close the programs that use it, and leave it in every shell")
    if result.returncode:
        raise GdfsError(f"{path}: {' '.join(result.stderr.split())}")


def is_gdfs_mount(path: Path) -> bool:
    if sys.platform == "win32":
        return windows.is_gdfs_mount(path)
    return _kind(path) == "fuse.gdfs"


def _is_dead(path: Path) -> bool:
    try:
        os.statvfs(path)  # the kernel may answer a stat from its cache
    except OSError as error:
        return error.errno in (errno.ENOTCONN, errno.ECONNABORTED, errno.ENXIO)
    return False


def _kind(path: Path) -> str | None:
    """Return the type of the filesystem that is mounted at `path`, if one is."""
    if (table := mounts()) is None:
        return "fuse.gdfs" if os.path.ismount(path) or _is_dead(path) else None
    return table.get(str(path))
