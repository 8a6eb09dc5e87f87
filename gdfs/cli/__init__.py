"""The `gdfs` command."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gdfs.cli.output import complain
from gdfs.cli.parser import build_parser
from gdfs.core.errors import GdfsError, describe

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    module, function = arguments.handler.split(".")  # each command imports only what it needs
    try:
        status = getattr(import_module(f"gdfs.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has all that it wants
        _drop_pending_output()
        return 0
    except (GdfsError, OSError) as error:
        complain(describe(error))
        _drop_pending_output()
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return int(status or 0)


def _drop_pending_output() -> None:
    """If it cannot be written, Python would try again at exit, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
