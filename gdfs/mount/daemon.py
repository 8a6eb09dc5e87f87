"""The process that runs a mount: in the background or not, with its log, and its watch for changes."""

from __future__ import annotations

import ctypes
import gc
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gdfs.core import names
from gdfs.core.errors import GdfsError, cause_of, describe
from gdfs.core.limits import MIB
from gdfs.mount.libfuse import Options, Pointer, serve

if TYPE_CHECKING:
    from gdfs.mount.operations import Operations
    from gdfs.mount.read_only import ReadOnly

    Handler = Operations | ReadOnly  # what answers the requests of a mount

log = logging.getLogger("gdfs")

_READY = b"\0"
_MAX_LOG = 4 * MIB
_HEAD_START = 0.5  # in seconds, for the first requests, before the log and the watch import what they need


def run_in_foreground(make: Callable[[], Handler], mountpoint: Path, options: Options) -> None:
    with logging_to(mountpoint, logging.StreamHandler(os.fdopen(os.dup(2), "w"))):
        _run(make(), mountpoint, options, lambda: None)
    sys.stderr.flush()
    os._exit(0)  # threads that wait for libfuse, or for the system's notices, cannot be ended


def run_in_background(make: Callable[[], Handler], mountpoint: Path, options: Options) -> None:
    """Fork a daemon, and return once its mount answers. libfuse's own fork reports success too early."""
    from_child, to_parent = os.pipe()
    sys.stdout.flush()
    gc.freeze()  # so that the parent's exit does not copy every page that it shares with the daemon
    if os.fork():
        os.close(to_parent)
        with open(from_child, "rb") as report:
            answer = report.read()
        if answer != _READY:
            raise GdfsError(os.fsdecode(answer) or f"{mountpoint}: the daemon died; see {_log_path()}")
        os.stat(mountpoint)
        return

    def report_ready() -> None:
        os.write(to_parent, _READY)
        os.close(to_parent)

    with logging_to(mountpoint):
        try:
            os.close(from_child)
            os.setsid()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in 0, 1:
                os.dup2(nowhere, descriptor)
            handler = make()  # which may have progress to show, and warnings
            sys.stderr.flush()
            os.dup2(nowhere, 2)
            _run(handler, mountpoint, options, report_ready)
        except (GdfsError, OSError) as error:
            os.write(to_parent, os.fsencode(describe(error)))
        except BaseException:
            log.exception("the daemon failed")
        finally:
            os._exit(0)


def _run(handler: Handler, mountpoint: Path, options: Options, on_ready: Callable[[], None]) -> None:
    import resource  # which Windows lacks

    with suppress(ValueError, OSError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    gc.freeze()  # what is loaded by now stays, and need not be looked through again
    warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
    complaints, watcher = _Complaints(), Watcher(handler)
    failures: list[str] = []

    def on_start(connection: Pointer, config: Pointer) -> None:
        complaints.stop()
        try:
            handler.start(connection, config)
            watcher.start()  # from one of libfuse's threads, so it too leaves the signals to the main one
        except Exception as error:  # libfuse would go on, and whoever waits for the mount would wait for ever
            failures.append(f"it could not start: {cause_of(error)}")
            os.kill(os.getpid(), signal.SIGTERM)
            return
        on_ready()

    callbacks = {**handler.callbacks(), "destroy": lambda _: watcher.stop()}
    options = {"default_permissions": True, **handler.options, **options}
    try:
        with closing(handler):
            serve(callbacks, str(mountpoint), options, on_start, handler.on_release)
    finally:
        failures.append(complaints.stop())
    if not watcher.ident:
        raise GdfsError(f"{mountpoint}: {failures[0] or 'libfuse could not mount it'}")
    log.info("unmounted")


class Watcher(threading.Thread):
    """The thread that takes in changes to the source and the mods. Start it once the mount is up."""

    def __init__(self, handler: Handler) -> None:
        super().__init__(daemon=True)
        self._handler, self._polling, self._is_over = handler, threading.Lock(), threading.Event()

    def run(self) -> None:
        if self._is_over.wait(_HEAD_START):
            return
        log.info("mounted")
        # glibc keeps a heap for each thread, and by itself gives little of it back.
        trim_heaps = sys.platform == "linux" and getattr(ctypes.CDLL(None), "malloc_trim", None)
        for poll in self._handler.polls():
            with self._polling:
                if self._is_over.is_set():
                    return
                try:
                    poll()
                except Exception:
                    log.exception("could not look for changes")
            if trim_heaps:
                trim_heaps(0)

    def stop(self) -> None:
        """Let a poll that is under way finish, before libfuse frees what it may use, and start no other."""
        self._is_over.set()
        if self._polling.acquire(timeout=1):
            self._polling.release()


class _Complaints:
    """A trap for standard error, which is the only place where libfuse says why it cannot mount."""

    def __init__(self) -> None:
        self._original = os.dup(2)
        self._heard, teller = os.pipe()
        os.set_blocking(self._heard, False)
        os.dup2(teller, 2)
        os.close(teller)

    def stop(self) -> str:
        """Give standard error back, and return what was written to it."""
        os.dup2(self._original, 2)
        with suppress(BlockingIOError):
            return " ".join(os.fsdecode(os.read(self._heard, 4096)).split())
        return ""


@contextmanager
def logging_to(mountpoint: Path, *handlers: logging.Handler) -> Iterator[None]:
    """Send the log to its file, and to `handlers` too."""
    handlers = *handlers, _LogFile()
    layout = "%(asctime)s %(levelname)s %(mount)s: %(message)s"
    for handler in handlers:
        handler.setFormatter(_Formatter(layout, defaults={"mount": mountpoint}))
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False
    try:
        yield
    finally:
        for handler in handlers:
            log.removeHandler(handler)
            handler.close()


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return names.printable(super().formatMessage(record))


class _LogFile(logging.Handler):
    """The log's file, which is opened for the first line, because that takes slow imports."""

    @cached_property
    def _file(self) -> logging.Handler:
        from logging.handlers import RotatingFileHandler

        (path := _log_path()).parent.mkdir(parents=True, exist_ok=True)
        file = RotatingFileHandler(path, maxBytes=_MAX_LOG, backupCount=1, encoding="utf-8")
        file.setFormatter(self.formatter)
        return file

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a mount is worth more than its log
            self._file.emit(record)

    def close(self) -> None:
        if "_file" in vars(self):
            self._file.close()


def _log_path() -> Path:
    from platformdirs import user_log_path

    return user_log_path("gdfs", appauthor=False) / "gdfs.log"
