"""Running a mount: in the background or not, with its log, and a watch on the source."""

import ctypes
import gc
import logging
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from gdfs.core.errors import GdfsError, cause_of, describe
from gdfs.mount.adapter import Callbacks, Options, Pointer, serve
from gdfs.mount.logs import log, log_path, start_log

_READY = b"\0"


class Filesystem(Protocol):
    options: Options
    sees_requests: bool

    def callbacks(self) -> Callbacks: ...

    def start(self, config: Pointer) -> None: ...

    def polls(self) -> Iterator[Callable[[], None]]:
        """Gives what to call each time that it is time to look for changes."""

    def close(self) -> None: ...


def run_in_foreground(make: Callable[[], Filesystem], mountpoint: Path, options: Options) -> None:
    start_log(mountpoint, [logging.StreamHandler(os.fdopen(os.dup(2), "w"))])
    _run(make(), mountpoint, options, lambda: None)
    sys.stderr.flush()
    os._exit(0)  # threads that wait for libfuse, or for the system's notices, cannot be ended


def run_in_background(make: Callable[[], Filesystem], mountpoint: Path, options: Options) -> None:
    """Returns once the mount answers. libfuse's own fork would report success before it knows."""
    from_child, to_parent = os.pipe()
    sys.stdout.flush()
    if os.fork():
        os.close(to_parent)
        with open(from_child, "rb") as report:
            answer = report.read()
        if answer != _READY:
            raise GdfsError(os.fsdecode(answer) or f"{mountpoint}: the daemon died; see {log_path()}")
        os.stat(mountpoint)
        return

    def report_ready() -> None:
        os.write(to_parent, _READY)
        os.close(to_parent)

    try:
        os.close(from_child)
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in 0, 1:
            os.dup2(nowhere, descriptor)
        start_log(mountpoint, [])
        filesystem = make()  # which may have progress to show, and warnings
        sys.stderr.flush()
        os.dup2(nowhere, 2)
        _run(filesystem, mountpoint, options, report_ready)
    except (GdfsError, OSError) as error:
        os.write(to_parent, os.fsencode(describe(error)))
    except BaseException:
        log.exception("the daemon failed")
    finally:
        os._exit(0)


def _run(filesystem: Filesystem, mountpoint: Path, options: Options, on_ready: Callable[[], None]) -> None:
    with suppress(ValueError, OSError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    gc.freeze()  # what is loaded by now stays, and need not be looked through again
    complaints = _Complaints()
    is_up = threading.Event()
    polling = threading.Lock()
    failures: list[str] = []

    def on_start(config: Pointer) -> None:
        complaints.stop()
        try:
            filesystem.start(config)
            # Started from one of libfuse's threads, it too leaves the signals to the main one.
            threading.Thread(target=_watch, args=[filesystem, polling], daemon=True).start()
        except Exception as error:  # libfuse would go on, and whoever waits for the mount would wait for ever
            failures.append(f"it could not start: {cause_of(error)}")
            os.kill(os.getpid(), signal.SIGTERM)
            return
        log.info("mounted")
        is_up.set()
        on_ready()

    callbacks = {**filesystem.callbacks(), "destroy": lambda _: polling.acquire(timeout=1) and None}
    options = {"default_permissions": True, **filesystem.options, **options}
    serve(callbacks, str(mountpoint), options, on_start, filesystem.sees_requests)
    filesystem.close()
    if not is_up.is_set():
        cause = "".join(failures) or complaints.stop() or "libfuse could not mount it"
        raise GdfsError(f"{mountpoint}: {cause}")
    log.info("unmounted")


def _watch(filesystem: Filesystem, polling: threading.Lock) -> None:
    # glibc keeps a heap for each of libfuse's threads, and by itself gives little of it back.
    trim_heaps = getattr(ctypes.CDLL(None), "malloc_trim", lambda keep: None)
    for poll in filesystem.polls():
        try:
            with polling:  # taken for good at the end, before libfuse frees what a poll may use
                poll()
        except Exception:
            log.exception("could not look for changes")
        trim_heaps(0)


class _Complaints:
    """libfuse gives its reasons only on standard error."""

    def __init__(self) -> None:
        self._original = os.dup(2)
        self._heard, teller = os.pipe()
        os.set_blocking(self._heard, False)
        os.dup2(teller, 2)
        os.close(teller)

    def stop(self) -> str:
        os.dup2(self._original, 2)
        with suppress(BlockingIOError):
            return " ".join(os.fsdecode(os.read(self._heard, 4096)).split())
        return ""
