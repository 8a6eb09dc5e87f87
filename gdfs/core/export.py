"""Writing blobs and trees out to the host's disk."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from gdfs.core.blob import Blob
from gdfs.core.hostfile import HostFile
from gdfs.core.limits import MIB

if sys.platform == "win32":
    from gdfs.core import win32

Progress = Callable[[int], object]  # is told of each run of bytes that was written

_STEP = 32 * MIB
_WORTH_A_KERNEL_COPY = 16 * 1024
_PAUSES = 0.01, 0.05, 0.2, 0.5, 1  # in seconds


def no_progress(count: int) -> None:
    pass


def write_all(file: FileIO, chunks: Iterable[bytes], progress: Progress = no_progress) -> None:
    for chunk in chunks:
        done = 0
        while done < len(chunk):
            done += file.write(chunk[done:])
        progress(done)


def write_blob(file: FileIO, data: Blob, progress: Progress = no_progress) -> None:
    if data.size < _WORTH_A_KERNEL_COPY:  # as most entries are
        write_all(file, (data.read(),), progress)
        return
    for piece in data.each_piece():
        done = 0
        if piece.size >= _WORTH_A_KERNEL_COPY and isinstance(piece.source, HostFile):
            while done < piece.size and (
                count := piece.source.copy_to(
                    file.fileno(), piece.offset + done, min(_STEP, piece.size - done)
                )
            ):
                done += count
                progress(count)
        write_all(file, piece.slice(done).chunks(), progress)


def create_file(path: str, data: Blob, progress: Progress = no_progress, mtime: int | None = None) -> None:
    """Write a new file, whole or not at all, and never through a link."""
    with FileIO(path, "x") as file:
        try:
            write_blob(file, data, progress)
        except BaseException as error:
            file.close()
            os.unlink(path)
            if isinstance(error, OSError) and error.filename is None:
                error.filename = path
            raise
        if mtime is not None:
            os.utime(file.fileno() if os.utime in os.supports_fd else path, ns=(mtime, mtime))


if sys.platform == "win32":

    def replace(source: str, target: str) -> None:
        """Over an empty folder too. A virus scanner opens each new file for a moment, so this waits."""
        if os.path.isdir(source) and os.path.isdir(target):
            os.rmdir(target)
        for pause in _PAUSES:
            with suppress(PermissionError):
                return os.replace(source, target)
            time.sleep(pause)
        return os.replace(source, target)

    def _check_replaceable(path: Path) -> None:
        """Raise if another program has the file open, before gigabytes are written in vain."""
        for pause in _PAUSES:
            if not win32.is_in_use(str(path)):
                return
            HostFile.let_all_close()
            time.sleep(pause)
        raise OSError(errno.EBUSY, "another program has it open; close it there, or write elsewhere", path)

else:
    replace = os.replace

    def _check_replaceable(path: Path) -> None:
        pass


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name at which to make a file or folder, which then replaces `path` in one step."""
    temporary = path.with_name(f".gdfs-{os.getpid()}-{path.name[:100]}.part")
    try:
        _check_replaceable(path)
        yield temporary
        replace(str(temporary), str(path))
    except OSError as error:
        error.filename = str(error.filename or path).replace(str(temporary), str(path))
        raise
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        with suppress(OSError):
            temporary.unlink()
