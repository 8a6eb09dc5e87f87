"""A mount's log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from platformdirs import user_log_path

from gdfs.core import names
from gdfs.core.limits import MIB

log = logging.getLogger("gdfs")

_MAX_LOG = 4 * MIB


def log_path() -> Path:
    return user_log_path("gdfs", appauthor=False) / "gdfs.log"


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return names.printable(super().formatMessage(record))


def start_log(mountpoint: Path, handlers: list[logging.Handler]) -> list[logging.Handler]:
    """To these and to the log's file. Gives all that it now goes to."""
    with suppress(OSError):  # a mount is worth more than its log
        path = log_path()
        path.parent.mkdir(parents=True, exist_ok=True)
        handlers = [*handlers, RotatingFileHandler(path, maxBytes=_MAX_LOG, backupCount=1, encoding="utf-8")]
    for handler in handlers:
        layout = "%(asctime)s %(levelname)s %(mount)s: %(message)s"
        handler.setFormatter(_Formatter(layout, defaults={"mount": mountpoint}))
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False
    return handlers


@contextmanager
def logging_to(mountpoint: Path, handlers: list[logging.Handler]) -> Iterator[None]:
    handlers = start_log(mountpoint, handlers)
    try:
        yield
    finally:
        for handler in handlers:
            log.removeHandler(handler)
            handler.close()
