"""The loop that answers the kernel's requests on Linux, in place of libfuse's own.

libfuse 2 starts a thread whenever none is idle, with no limit. On a busy core that comes to a thread for
every few requests, and half the speed. And a mount with mods needs three things that libfuse's callbacks do
not give: the kernel's numbers for folders, the order of its requests, and a word before a rename takes a
name away.
"""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import select
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from queue import SimpleQueue
from struct import Struct
from typing import Any

THREADS = 10
LOOKUP, GETATTR = 1, 3
ALIAS_PREFIX = ".fuse_hidden"  # libfuse itself renames a file to such a name when it is removed while open

_RENAME, _RELEASE, _RENAME2 = 12, 18, 45
_HEADER = Struct("=IIQQ16x")  # length, operation, the request's number, and the node that it is about
_NUMBER = Struct("=Q")  # after the header: a rename's new folder, or a release's handle
_FLAGS = Struct("=8xI4x")
_UNASKED = 1 << 62  # no request has this number, so the kernel drops the answer
_BUFFER_SIZE = (1 << 20) + 4096  # libfuse's own


class _Buffer(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("flags", ctypes.c_int),
        ("memory", ctypes.c_void_p),
        ("rest", ctypes.c_char * 64),
    )


class _Arguments(ctypes.Structure):
    _fields_ = (("count", ctypes.c_int), ("values", ctypes.c_void_p), ("is_allocated", ctypes.c_int))


class Request(threading.local):
    """The request that this thread is answering. Where libfuse runs the loop, all of it stays zero."""

    operation = node = 0
    is_own = False  # the kernel did not send it
    has_failed = False


request = Request()


class _Threads:
    """The threads that answer requests. More are started when too many of them wait."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._free = self._spare = 0

    def start(self, work: Callable[[], None], how_many: int) -> None:
        self._work, self._free, self._spare = work, how_many, (how_many + 1) // 2
        for _ in range(how_many):
            threading.Thread(target=work, daemon=True).start()

    @contextmanager
    def blocking(self) -> Iterator[None]:
        """Wrap a wait that only another request can end, so that there is a thread for that one."""
        with self._lock:
            if self._spare and self._free <= self._spare:
                threading.Thread(target=self._work, daemon=True).start()
            else:
                self._free -= 1
        try:
            yield
        finally:
            with self._lock:
                self._free += 1


_threads = _Threads()
blocking = _threads.blocking


def argv(*words: str) -> Any:
    return (ctypes.c_char_p * (len(words) + 1))(b"gdfs", *map(os.fsencode, words))


def pointer_from(function: Any, *arguments: Any) -> ctypes.c_void_p:
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


class Session2:
    """A mount made with libfuse 2. If that failed, `fuse` is null."""

    def __init__(self, library: Any, options: str, mountpoint: str, table: Any) -> None:
        self.library, self._mountpoint = library, ctypes.c_char_p()
        words, operations = argv("-f", "-o", options, mountpoint), _with_size(table)
        results = ctypes.byref(self._mountpoint), ctypes.byref(ctypes.c_int())
        self.fuse = pointer_from(library.fuse_setup, len(words), words, *operations, *results, None)
        if self.fuse:
            self._session = pointer_from(library.fuse_get_session, self.fuse)
            self._channel = pointer_from(library.fuse_session_next_chan, self._session, None)
            self.descriptor = library.fuse_chan_fd(self._channel)

    def process(self, buffer: Any) -> None:
        self.library.fuse_session_process_buf(self._session, buffer, self._channel)

    def unmount(self) -> None:
        self.library.fuse_unmount(self._mountpoint, None)


class Session3(Session2):
    """A mount made with libfuse 3."""

    def __init__(self, library: Any, options: str, mountpoint: str, table: Any) -> None:
        self.library, self._channel, words = library, ctypes.c_void_p(), argv("-o", options)
        # The first name came with 3.13, and the second went with 3.17.
        new = getattr(library, "fuse_new_31", None) or library.fuse_new
        arguments = _Arguments(len(words), ctypes.addressof(words), 0)
        self.fuse = pointer_from(new, ctypes.byref(arguments), *_with_size(table), None)
        if self.fuse and library.fuse_mount(self.fuse, os.fsencode(mountpoint)):
            self.fuse = ctypes.c_void_p()
        if self.fuse:
            self._session = pointer_from(library.fuse_get_session, self.fuse)
            self.descriptor = library.fuse_session_fd(self._session)

    def unmount(self) -> None:
        self.library.fuse_unmount(self.fuse)


def _with_size(table: Any) -> tuple[Any, ctypes.c_size_t]:
    return ctypes.byref(table), ctypes.c_size_t(ctypes.sizeof(table))


def run(mount: Callable[[], Session2], threads: int, on_release: Callable[[int], None] | None) -> None:
    """Mount, and answer requests until it ends. Threads may still be at work then, so exit afterwards.

    `on_release` is told the number of each handle that is released, before any later request is read.
    Without it, we do not look at the requests at all.
    """
    endings: SimpleQueue[int] = SimpleQueue()  # a signal, an error, or 0 once someone else has unmounted it
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:  # libfuse leaves ours alone
            signal.signal(number, lambda caught, _: endings.put(caught))
    if not (session := mount()).fuse:
        return
    answer = partial(session.library.fuse_loop, session.fuse)
    if on_release:
        answer = partial(_answer, session, threading.Lock(), on_release)
    _threads.start(lambda: endings.put(answer()), threads)
    if endings.get():
        session.unmount()


def _answer(session: Session2, turn: threading.Lock, on_release: Callable[[int], None]) -> int:
    """Answer requests until the mount ends. Threads take turns to read them, which keeps their order."""
    memory = mmap.mmap(-1, _BUFFER_SIZE, mmap.MAP_PRIVATE)
    buffer = _Buffer(memory=ctypes.addressof(ctypes.c_char.from_buffer(memory)))
    reference, into, descriptor, process = ctypes.byref(buffer), [memory], session.descriptor, session.process
    # To wait in the read itself would hold the turn, and every request would then wake a second thread.
    os.set_blocking(descriptor, False)
    (requests := select.epoll()).register(descriptor, select.EPOLLIN | select.EPOLLEXCLUSIVE)
    while True:
        requests.poll(None, 1)
        with turn:
            try:
                buffer.size = os.readv(descriptor, into)
            except OSError as error:
                if error.errno in (errno.ENOENT, errno.EAGAIN):  # it was taken back, or by another thread
                    continue
                return 0 if error.errno == errno.ENODEV else 1
            _, operation, _, request.node = _HEADER.unpack_from(memory)
            if operation == _RELEASE:
                on_release(*_NUMBER.unpack_from(memory, _HEADER.size))
        request.operation = operation
        if operation in (_RENAME, _RENAME2):
            _rename(session, memory[: buffer.size])
        else:
            process(reference)


_aliases = count()


def _rename(session: Session2, message: bytes) -> None:
    """Process a rename, first giving an alias to the file that it replaces, as libfuse does for an open one.

    libfuse would otherwise forget that file, and fail a program that was just about to open it.
    """
    (folder,) = _NUMBER.unpack_from(message, _HEADER.size)
    names_at = _HEADER.size + (_FLAGS.size if request.operation == _RENAME2 else _NUMBER.size)
    target, alias = message[names_at:].split(b"\0")[1], f"{ALIAS_PREFIX}-{next(_aliases)}".encode()

    def succeeds(whole: bytes, is_own: bool) -> bool:
        memory = ctypes.create_string_buffer(whole)
        request.is_own, request.has_failed = is_own, True
        session.process(ctypes.byref(_Buffer(len(whole), 0, ctypes.addressof(memory))))
        request.is_own = False
        return not request.has_failed

    def own(old: bytes, new: bytes) -> bytes:
        body = _NUMBER.pack(folder) + old + b"\0" + new + b"\0"
        return _HEADER.pack(_HEADER.size + len(body), _RENAME, _UNASKED, folder) + body

    has_flags = request.operation == _RENAME2 and _FLAGS.unpack_from(message, _HEADER.size)[0]
    has_alias = not has_flags and succeeds(own(target, alias), True)
    if not succeeds(message, False) and has_alias:
        succeeds(own(alias, target), True)
