"""The `gdfs` command."""

import atexit
import errno
import gc
import os
import signal
import stat
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from gdfs.cli.output import complain, use_utf_8, warn
from gdfs.cli.parser import build_parser
from gdfs.core.errors import GdfsError, describe

_SIGNALLED = 128  # shells add a signal's number to this for the exit status


def main(argv: Sequence[str] | None = None) -> int:
    use_utf_8()
    atexit.register(gc.freeze)  # or Python would spend a tenth of a short command on collecting as it ends
    gc.set_threshold(20_000)  # a walk makes many objects and few cycles, so collecting as usual is waste
    warnings.showwarning = lambda message, *_, **__: warn(str(message))  # such as a plug-in that fails
    words = sys.argv[1:] if argv is None else argv
    arguments = build_parser(*words[:1]).parse_args(words)
    module, function = arguments.handler.split(".")  # each command imports only what it needs
    try:
        with nullcontext() if arguments.handles_signals else _unwinding_on_signals():
            status = getattr(import_module(f"gdfs.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except (GdfsError, OSError) as error:
        if not (has_all := _is_closed_pipe(error)):  # otherwise the reader has all that it wants
            complain(describe(error))
        _drop_pending_output()
        return 0 if has_all else 1
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    return int(status or 0)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Make `kill` and a closed terminal raise, as Ctrl-C does, so that half-written files are removed."""
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    endings = [number for number in known if signal.getsignal(number) is signal.SIG_DFL]  # nohup ignores one

    def end(number: int, frame: object) -> None:
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)  # a second must not cut the removing short
        sys.exit(_SIGNALLED + number)

    for number in endings:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in endings:
            signal.signal(number, signal.SIG_DFL)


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
