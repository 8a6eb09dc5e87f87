"""The one adapter to both bindings.

The bindings' own callbacks copy every buffer and build a dict for every stat, which costs more than all
that gdfs does. So a binding gives only the library and its structures, and our callbacks take libfuse's C
arguments as they come. Where libfuse 3 adds some, they are last.
"""

import ctypes
import errno
import logging
import os
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from hashlib import blake2s
from itertools import count
from typing import Any

from gdfs.core.errors import GdfsError, describe
from gdfs.mount import loop
from gdfs.mount.binding import load
from gdfs.tree.node import Node

log = logging.getLogger(__name__)

Pointer = Any  # to one of libfuse's structures
Callbacks = Mapping[str, Callable[..., int | None]]
Listing = list[tuple[bytes, Node]]
Options = dict[str, str | bool]

_binding = load()
IS_LIBFUSE_3 = _binding.major == 3
ROOT_NODE = 1
FOREVER = 10**7  # in seconds
Stat = _binding.module.c_stat

_FILL_WITH_ATTRIBUTES = 2  # FUSE_FILL_DIR_PLUS
_READDIRPLUS_AUTO = 1 << 14
_WANT = 6  # which word of libfuse 2's fuse_conn_info that is
_SETTINGS_OF_LIBFUSE_3 = {"use_ino", "direct_io", "readdir_ino"}  # which were options of libfuse 2
_UNUSED_ON_LIBFUSE_3 = {"hard_remove", "nopath", "intr", "intr_signal"}  # likewise
_FLAGS = {"debug": "-d", "nothreads": "-s", "foreground": "-f"}
_FOLDER, _FILE = stat.S_IFDIR | 0o755, stat.S_IFREG | 0o644
_UID, _GID = (0, 0) if sys.platform == "win32" else (os.getuid(), os.getgid())
_Memory = ctypes.c_ubyte * (1 << 30)


def fill_stat(status: Any, path: bytes, node: Node, mtime: int) -> None:
    _fill_kind(status, path, node.file_size)
    status.st_nlink, status.st_uid, status.st_gid = 1, _UID, _GID
    _fill_times(status, mtime)


def _fill_kind(status: Any, path: bytes, size: int | None) -> None:
    status.st_ino = (
        int.from_bytes(blake2s(path, digest_size=8).digest(), "big") >> 1
    )  # the same on every mount
    if size is None:
        status.st_mode, status.st_size, status.st_blocks = _FOLDER, 0, 0
    else:
        status.st_mode, status.st_size, status.st_blocks = _FILE, size, (size + 511) >> 9


def _fill_times(status: Any, mtime: int) -> None:
    seconds, nanoseconds = divmod(mtime, 1_000_000_000)
    for time in status.st_mtimespec, status.st_atimespec, status.st_ctimespec:
        time.tv_sec, time.tv_nsec = seconds, nanoseconds


def fill_names(
    buffer: Pointer, fill: Pointer, folder: bytes, listing: Listing, offset: int | None = None
) -> None:
    """From `offset` on, until the buffer is full. With None, libfuse takes all of it and keeps it."""
    status, prefix, flags = Stat(), folder.rstrip(b"/") + b"/", (0,) * IS_LIBFUSE_3
    reference = ctypes.pointer(status)
    for index in range(offset or 0, len(listing)):
        name, node = listing[index]
        _fill_kind(status, prefix + name, None if node.is_folder else 0)
        if fill(buffer, name, reference, 0 if offset is None else index + 1, *flags):
            return


def fill_with_attributes(
    buffer: Pointer, fill: Pointer, folder: bytes, listing: Listing, offset: int
) -> None:
    """The same on libfuse 3, where that saves a request for each. What is costly to size is left out."""
    status, prefix, mtime = Stat(st_nlink=1, st_uid=_UID, st_gid=_GID), folder.rstrip(b"/") + b"/", None
    reference = ctypes.pointer(status)
    for index in range(offset, len(listing)):
        name, node = listing[index]
        try:
            size, flags = (0, 0) if node.is_costly else (node.file_size, _FILL_WITH_ATTRIBUTES)
        except OSError:
            size, flags = 0, 0
        _fill_kind(status, prefix + name, size)
        if node.mtime != mtime:
            _fill_times(status, mtime := node.mtime)
        if fill(buffer, name, reference, index + 1, flags):
            return


def to_listing(folder: Node, children: Mapping[str, Node]) -> Listing:
    encoded = [(name.encode("utf-8", "surrogateescape"), node) for name, node in children.items()]
    return [(b".", folder), (b"..", folder), *encoded]


def fill_statfs(result: Pointer, like: str) -> None:
    host = os.statvfs(like)
    for field in "f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_files", "f_ffree", "f_favail":
        setattr(result.contents, field, getattr(host, field))
    result.contents.f_namemax = 255


def as_memory(buffer: Pointer, size: int) -> memoryview:
    return memoryview(_Memory.from_address(ctypes.addressof(buffer.contents))).cast("B")[:size]


def to_parts(path: bytes) -> tuple[str, ...]:
    return tuple(path.decode("utf-8", "surrogateescape").split("/")[1:]) if path != b"/" else ()


def to_path(parts: tuple[str, ...]) -> bytes:
    return b"/" + to_bytes("/".join(parts))


def to_bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


class KernelCache:
    """Makes the kernel forget, on libfuse 3. Make it in a callback, and use it from another thread."""

    def __init__(self) -> None:
        self._library = _binding.library
        self._fuse = ctypes.c_void_p(self._library.fuse_get_context().contents.fuse)
        self._library.fuse_get_session.restype = ctypes.c_void_p

    def forget_content(self, path: bytes) -> None:
        self._library.fuse_invalidate_path(self._fuse, path)

    def forget_name(self, folder: int, name: bytes) -> None:
        """`folder` is the kernel's number for it."""
        session = ctypes.c_void_p(self._library.fuse_get_session(self._fuse))
        number, length = ctypes.c_uint64(folder), ctypes.c_size_t(len(name))
        self._library.fuse_lowlevel_notify_inval_entry(session, number, name, length)


def way_out() -> Callable[[], None]:
    """Ask in a callback. Any thread can then end the mount with the result."""
    library = _binding.library
    return partial(library.fuse_exit, ctypes.c_void_p(library.fuse_get_context().contents.fuse))


def serve(
    callbacks: Callbacks,
    mountpoint: str,
    options: Options,
    on_start: Callable[[Pointer], None],
    sees_requests: bool = False,
    wants: int = 0,
) -> None:
    """Returns once it is unmounted. If it could not be mounted, `on_start` was never called.

    That is given libfuse 3's settings, or None. `wants` are capabilities to ask of libfuse 2 or WinFsp.
    """

    def init(connection: Pointer, config: Pointer = None) -> None:
        if config:
            for name in options.keys() & _SETTINGS_OF_LIBFUSE_3:
                setattr(config.contents, name, 1)
            connection.contents.want &= ~_READDIRPLUS_AUTO
            connection.contents.max_write = min(connection.contents.max_write, 1 << 20)
        elif wants:
            ctypes.cast(connection, ctypes.POINTER(ctypes.c_uint))[_WANT] |= wants
        on_start(config)

    options = {"fsname": "gdfs", "subtype": "gdfs", "use_ino": True, **options, "foreground": True}
    words = [os.fsencode(word) for word in ("gdfs", *_arguments(options), mountpoint)]
    operations = _operations({**callbacks, "init": init})
    main = _binding.library.fuse_main_real
    if sys.platform == "linux" and (sees_requests or not IS_LIBFUSE_3):
        main = partial(loop.main, _binding.library, _binding.major, sees_requests)
    argv = (ctypes.c_char_p * len(words))(*words)
    with _leaving_ctrl_c_to_libfuse():
        main(len(words), argv, ctypes.pointer(operations), ctypes.sizeof(operations), None)


def _arguments(options: Options) -> list[str]:
    others = _SETTINGS_OF_LIBFUSE_3 | _UNUSED_ON_LIBFUSE_3 if IS_LIBFUSE_3 else set()
    for name in sorted(options.keys() & others - _SETTINGS_OF_LIBFUSE_3):
        log.warning("-o %s has no effect on libfuse 3", name)
    listed = [
        name if value is True else f"{name}={value}"
        for name, value in options.items()
        if value is not False and name not in others and name not in _FLAGS
    ]
    return [*(flag for name, flag in _FLAGS.items() if options.get(name)), "-o", ",".join(listed)]


def _operations(callbacks: Callbacks) -> Any:
    """libfuse's table of them. Those that this version has no place for are left out."""
    table = _binding.module.fuse_operations()
    for name, prototype, *_ in table._fields_:
        if name in callbacks:
            setattr(table, name, prototype(partial(_call, callbacks[name])))
    return table


@contextmanager
def _leaving_ctrl_c_to_libfuse() -> Iterator[None]:
    """It takes a signal only from the system's default."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL))
        yield


class _ThisThread(threading.local):
    _seen = count()

    def __init__(self) -> None:
        # Python would build a thread state for each call from C, and drop it. This keeps it, for good.
        if next(self._seen) < 64:
            ctypes.pythonapi.PyGILState_Ensure()
        self.is_ready = True


_this_thread = _ThisThread()


def _call(callback: Callable[..., int | None], *arguments: Any) -> int:
    """No failure of one request may end the daemon."""
    try:
        return (_this_thread.is_ready and callback(*arguments)) or 0
    except OSError as error:
        if error.errno == errno.EIO:
            log.error("%s: %s", os.fsdecode(arguments[0] or b""), describe(error))
        return -(error.errno or errno.EIO)
    except GdfsError:  # a refused save, which is in the log already
        return -errno.EBADMSG  # for EINVAL, mv would say that a folder cannot go inside itself
    except BaseException:
        log.exception("%s failed on %r", callback.__name__, arguments[0])
        return -errno.EIO
