"""What can go wrong, in words that a user can act on."""

import errno
import os


class GdfsError(Exception):
    """A failure whose message names the file and the cause."""


class GdfsWarning(UserWarning):
    """Something was dropped, approximated or overridden."""


class FormatError(GdfsError):
    """The bytes cannot be opened as the format that was tried."""


class NotThisFormat(FormatError):
    """The bytes are something else, and nothing is wrong with them."""


class Unsupported(NotThisFormat):
    """The bytes are a kind of disc image that must be converted first."""


class Damaged(FormatError):
    """The bytes are this format, but broken or past a limit."""


class PackError(GdfsError):
    """An edit cannot be stored in its container."""


class Unreadable(OSError):
    """Bytes that a table promises are missing or corrupt."""

    def __init__(self, cause: str) -> None:
        super().__init__(errno.EIO, cause)


def unreadable(error: Exception) -> OSError:
    """Whatever went wrong in working out a file, a reader of it gets an OSError."""
    return error if isinstance(error, OSError) else Unreadable(cause_of(error))


def os_error(code: int, path: str) -> OSError:
    """Return the error that the system would raise, such as FileNotFoundError for ENOENT."""
    return OSError(code, os.strerror(code), path)


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return str(error) if isinstance(error, GdfsError) else f"gdfs did not expect these bytes ({error!r})"


def describe(error: Exception) -> str:
    """Return an error as one line, with the file's name where it has one."""
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {cause_of(error)}"
    return cause_of(error)
