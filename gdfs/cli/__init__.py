"""The `gdfs` command."""

import errno
import gc
import os
import stat
import sys
from collections.abc import Sequence
from importlib import import_module

from gdfs.cli.output import complain, use_utf_8
from gdfs.cli.parser import build_parser
from gdfs.core.errors import GdfsError, describe

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    use_utf_8()
    gc.set_threshold(20_000)  # a walk makes many objects and few cycles, so collecting as usual is waste
    arguments = build_parser().parse_args(argv)
    module, function = arguments.handler.split(".")  # each command imports only what it needs
    try:
        status = getattr(import_module(f"gdfs.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except (GdfsError, OSError) as error:
        if not (has_all := _is_closed_pipe(error)):  # otherwise the reader has all that it wants
            complain(describe(error))
        _drop_pending_output()
        return 0 if has_all else 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return int(status or 0)


def _is_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


def _drop_pending_output() -> None:
    """Discard output that cannot be written, or Python would try again at exit and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
