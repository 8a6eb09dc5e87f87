"""The calls into libfuse and the structures that it passes, for either binding.

The bindings' own callbacks copy every buffer and build a dict for every stat, which costs more than all
that gdfs does. So a binding gives only the library and its structures, and our callbacks take libfuse's C
arguments as they come. Where libfuse 3 adds some, they are last.
"""

import ctypes
import errno
import logging
import os
import shutil
import signal
import stat
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from hashlib import blake2s
from itertools import count
from pathlib import Path
from typing import Any

from gdfs.core.errors import GdfsError, describe
from gdfs.core.names import Parts
from gdfs.mount import loop
from gdfs.mount.binding import load
from gdfs.tree.node import Node
from gdfs.tree.views import ViewFile

log = logging.getLogger(__name__)

Pointer = Any  # to one of libfuse's structures
Callbacks = Mapping[str, Callable[..., int | None]]
Listing = list[tuple[bytes, Node]]
Options = dict[str, str | bool]

_binding = load()
library = _binding.library
IS_LIBFUSE_3, IS_WINFSP = _binding.major == 3, sys.platform == "win32"
FOREVER = 10**7  # in seconds

_Stat = _binding.module.c_stat
_BARE, _PLUS = ((0,), (2,)) if IS_LIBFUSE_3 else ((), ())  # whether a listed name has its attributes
_READDIRPLUS_AUTO = 1 << 14
_FOLDER, _FILE, _READ_ONLY_FILE = stat.S_IFDIR | 0o755, stat.S_IFREG | 0o644, stat.S_IFREG | 0o444
_UID, _GID = (0, 0) if sys.platform == "win32" else (os.getuid(), os.getgid())
_BLOCK = 4096
_tables: list[object] = []  # kept for good, as a thread may use a callback even after the mount has ended
_Memory = ctypes.c_ubyte * (1 << 30)


def fill_stat(status: Any, path: bytes, node: Node, mtime: int) -> None:
    _fill_kind(status, path, node, node.file_size)
    status.st_nlink, status.st_uid, status.st_gid = 1, _UID, _GID
    _fill_times(status, mtime)


def _fill_kind(status: Any, path: bytes, node: Node, size: int | None) -> None:
    # A hash, so that it is the same on every mount.
    status.st_ino = int.from_bytes(blake2s(path, digest_size=8).digest(), "big") >> 1
    if size is None:
        status.st_mode, status.st_size, status.st_blocks = _FOLDER, 0, 0
    else:
        mode = _READ_ONLY_FILE if type(node) is ViewFile and not node.view.apply else _FILE
        status.st_mode, status.st_size, status.st_blocks = mode, size, (size + 511) >> 9


def _fill_times(status: Any, mtime: int) -> None:
    time = status.st_mtimespec
    time.tv_sec, time.tv_nsec = divmod(mtime, 1_000_000_000)
    status.st_atimespec = status.st_ctimespec = time
    if IS_WINFSP:
        status.st_birthtimespec = time


def fill_listing(
    buffer: Pointer, fill: Pointer, folder: bytes, listing: Listing, offset: int | None, with_sizes: bool
) -> None:
    """List names from `offset` on, until the buffer is full. With None, libfuse takes and keeps them all.

    Windows needs them `with_sizes`, and on libfuse 3 that saves a request for each.
    """
    status, prefix, mtime = _Stat(st_nlink=1, st_uid=_UID, st_gid=_GID), folder.rstrip(b"/") + b"/", None
    reference = ctypes.pointer(status)
    for index in range(offset or 0, len(listing)):
        name, node = listing[index]
        try:
            is_sized = with_sizes and not (node.is_costly and IS_LIBFUSE_3)
            size, flags = (node.file_size, _PLUS) if is_sized else (None if node.is_folder else 0, _BARE)
        except OSError:
            size, flags = 0, _BARE
        _fill_kind(status, prefix + name, node, size)
        if node.mtime != mtime and with_sizes:
            _fill_times(status, mtime := node.mtime)
        if fill(buffer, name, reference, 0 if offset is None else index + 1, *flags):
            return


def fill_statfs(result: Pointer, like: Path) -> None:
    """Report the room on the disk that holds `like`."""
    total, used, free = (size // _BLOCK for size in shutil.disk_usage(like if like.is_dir() else like.parent))
    fields = result.contents
    fields.f_bsize, fields.f_frsize, fields.f_namemax = _BLOCK, _BLOCK, 255
    fields.f_blocks, fields.f_bfree, fields.f_bavail = total, total - used, free


def as_memory(buffer: Pointer, size: int) -> memoryview:
    return memoryview(_Memory.from_address(ctypes.addressof(buffer.contents))).cast("B")[:size]


def to_listing(folder: Node, children: Mapping[str, Node]) -> Listing:
    encoded = [(name.encode("utf-8", "surrogateescape"), node) for name, node in children.items()]
    return [(b".", folder), (b"..", folder), *encoded]


def to_parts(path: bytes) -> Parts:
    return tuple(path.decode("utf-8", "surrogateescape").split("/")[1:]) if path != b"/" else ()


def to_path(parts: Parts) -> bytes:
    """Return the path as libfuse spells it, except that the root's is empty."""
    return "/".join(("", *parts)).encode("utf-8", "surrogateescape")


def current_mount() -> ctypes.c_void_p:
    """Return libfuse's `struct fuse`. Only a callback can ask, but any thread can use the result."""
    return ctypes.c_void_p(library.fuse_get_context().contents.fuse)


def serve(
    callbacks: Callbacks,
    mountpoint: str,
    options: Options,
    on_start: Callable[[Pointer, Pointer], None],
    on_release: Callable[[int], None] | None = None,
) -> None:
    """Mount, and answer requests until it is unmounted. If it cannot mount, `on_start` is never called.

    `on_start` is given the connection, and libfuse 3's settings or None. For `on_release`, see `loop.run`.
    """

    def init(connection: Pointer, config: Pointer = None) -> None:
        if config:
            config.contents.use_ino = 1
            connection.contents.want &= ~_READDIRPLUS_AUTO
            connection.contents.max_write = min(connection.contents.max_write, 1 << 20)
        on_start(connection, config)

    options = {"fsname": "gdfs", "subtype": "gdfs", "use_ino": not IS_LIBFUSE_3, **options}
    has_one_thread = bool(options.pop("nothreads", False))
    listed = ",".join(key if value is True else f"{key}={value}" for key, value in options.items() if value)
    table = _table({**callbacks, "init": init})
    if sys.platform == "linux" and (on_release or not IS_LIBFUSE_3):
        session = loop.Session3 if IS_LIBFUSE_3 else loop.Session2
        threads = 1 if has_one_thread else loop.THREADS
        loop.run(partial(session, library, listed, mountpoint, table), threads, on_release)
        return
    words = loop.argv("-f", *["-s"] * has_one_thread, "-o", listed, mountpoint)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # libfuse takes only a signal that is free
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL))
        library.fuse_main_real(len(words), words, ctypes.pointer(table), ctypes.sizeof(table), None)


def _table(callbacks: Callbacks) -> Any:
    """Return libfuse's table of callbacks, without those that this version has no place for."""
    _tables.append(table := _binding.module.fuse_operations())
    for name, prototype, *_ in table._fields_:
        if name in callbacks:
            setattr(table, name, prototype(partial(_call, callbacks[name])))
    return table


class _ThisThread(threading.local):
    _seen = count()

    def __init__(self) -> None:
        # Python would build a thread state for each call from C, and drop it. This keeps it, for good.
        if next(self._seen) < 64:
            ctypes.pythonapi.PyGILState_Ensure()
        self.is_ready = True


_this_thread = _ThisThread()


def _call(callback: Callable[..., int | None], *arguments: Any) -> int:
    """Run a callback and return any failure as an errno, so that no request can end the daemon."""
    try:
        return (_this_thread.is_ready and callback(*arguments)) or 0
    except OSError as error:
        if error.errno == errno.EIO:
            log.error("%s: %s", os.fsdecode(arguments[0] or b""), describe(error))
        return -(error.errno or errno.EIO)
    except GdfsError:  # a refusal, which is in the log already
        return -errno.EBADMSG  # for EINVAL, mv would say that a folder cannot go inside itself
    except BaseException:
        log.exception("%s failed on %r", callback.__name__, arguments[0])
        return -errno.EIO
