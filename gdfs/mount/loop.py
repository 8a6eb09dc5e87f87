"""Our own threads in place of libfuse's loop, on Linux.

libfuse 2 starts a thread whenever none is idle, with no limit. On a busy core that comes to a thread for
every few requests, and half the speed. And a mount with mods needs two things that libfuse's paths do not
give: the kernel's numbers for folders, and a word before a rename takes a name away.
"""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from queue import SimpleQueue
from struct import Struct
from typing import Any

THREADS = 10
LOOKUP, GETATTR = 1, 3
ALIAS_PREFIX = ".fuse_hidden"  # libfuse itself renames a file to such a name when it is removed while open

_RENAME, _RENAME2 = 12, 45
_HEADER = Struct("=IIQQ16x")  # length, operation, the request's number, and the node that it is about
_NEW_FOLDER, _FLAGS = Struct("=Q"), Struct("=8xI4x")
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
    """The one that this thread is answering."""

    buffer: mmap.mmap | None = None
    is_own = False  # the kernel did not send it
    has_failed = False

    def about(self) -> tuple[int, int]:
        """Its operation and its node; zeros where libfuse runs the loop."""
        return _HEADER.unpack_from(self.buffer)[1::2] if self.buffer else (0, 0)


request = Request()
_blocked = 0
_spawn: Callable[[], None] | None = None
_started = count(1)
_threads = 0


@contextmanager
def blocking() -> Iterator[None]:
    """Around a wait that only another request can end, so that there is always a thread for that one."""
    global _blocked
    _blocked += 1
    if _spawn and _threads - _blocked < THREADS // 2:
        _spawn()
    try:
        yield
    finally:
        _blocked -= 1


def main(
    library: Any,
    major: int,
    sees_requests: bool,
    argc: int,
    argv: Any,
    operations: Any,
    size: int,
    data: None,
) -> int:
    """Stands in for `fuse_main_real`. It frees nothing, as a thread may still be at work: exit after it."""
    global _spawn
    endings: SimpleQueue[int] = SimpleQueue()  # a signal, an error, or 0 once someone else has unmounted it
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:  # libfuse leaves ours alone
            signal.signal(number, lambda caught, _: endings.put(caught))
    if not (session := (_Session3 if major == 3 else _Session2)(library, argc, argv, operations, size)).fuse:
        return 1

    def work() -> None:
        endings.put(_answer(session) if sees_requests else library.fuse_loop(session.fuse))

    def spawn() -> None:
        global _threads
        _threads = next(_started)
        threading.Thread(target=work, daemon=True).start()

    _spawn = spawn
    for _ in range(THREADS):
        spawn()
    if endings.get():
        session.unmount()
    return 0


def _pointer(function: Any, *arguments: Any) -> ctypes.c_void_p:
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


class _Session2:
    def __init__(self, library: Any, argc: int, argv: Any, operations: Any, size: int) -> None:
        self._library, self._operations, self._mountpoint = library, operations, ctypes.c_char_p()
        results = ctypes.byref(self._mountpoint), ctypes.byref(ctypes.c_int())
        self.fuse = _pointer(
            library.fuse_setup, argc, argv, operations, ctypes.c_size_t(size), *results, None
        )
        if self.fuse:
            self._session = _pointer(library.fuse_get_session, self.fuse)
            self._channel = _pointer(library.fuse_session_next_chan, self._session, None)
            self.descriptor = library.fuse_chan_fd(self._channel)

    def process(self, buffer: Any) -> None:
        self._library.fuse_session_process_buf(self._session, buffer, self._channel)

    def unmount(self) -> None:
        self._library.fuse_unmount(self._mountpoint, None)


class _Session3(_Session2):
    def __init__(self, library: Any, argc: int, argv: Any, operations: Any, size: int) -> None:
        self._library, self._operations, self._channel = library, operations, ctypes.c_void_p()
        words = [word for word in argv[: argc - 1] if word != b"-f"]
        values = (ctypes.c_char_p * (len(words) + 1))(*words)
        arguments = ctypes.byref(_Arguments(len(words), ctypes.addressof(values), 0))
        self.fuse = _pointer(library.fuse_new_31, arguments, operations, ctypes.c_size_t(size), None)
        if self.fuse and library.fuse_mount(self.fuse, argv[argc - 1]):
            self.fuse = ctypes.c_void_p()
        if self.fuse:
            self._session = _pointer(library.fuse_get_session, self.fuse)
            self.descriptor = library.fuse_session_fd(self._session)

    def unmount(self) -> None:
        self._library.fuse_unmount(self.fuse)


def _answer(session: _Session2) -> int:
    memory = request.buffer = mmap.mmap(-1, _BUFFER_SIZE, mmap.MAP_PRIVATE)
    buffer = _Buffer(memory=ctypes.addressof(ctypes.c_char.from_buffer(memory)))
    reference, into, descriptor, process = ctypes.byref(buffer), [memory], session.descriptor, session.process
    while True:
        try:
            buffer.size = os.readv(descriptor, into)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.EAGAIN):  # the request was taken back
                continue
            return 0 if error.errno == errno.ENODEV else 1
        if _HEADER.unpack_from(memory)[1] in (_RENAME, _RENAME2):
            _rename(session, memory[: buffer.size])
        else:
            process(reference)


_aliases = count()


def _rename(session: _Session2, message: bytes) -> None:
    """libfuse forgets a file that is renamed over unless it is open, and fails whoever was about to open it.

    So that file is first given an alias, as libfuse would do for an open one.
    """
    _, operation, _, _ = _HEADER.unpack_from(message)
    (folder,) = _NEW_FOLDER.unpack_from(message, _HEADER.size)
    names_at = _HEADER.size + (_FLAGS.size if operation == _RENAME2 else _NEW_FOLDER.size)
    target, alias = message[names_at:].split(b"\0")[1], f"{ALIAS_PREFIX}-{next(_aliases)}".encode()

    def succeeds(whole: bytes, is_own: bool) -> bool:
        memory = ctypes.create_string_buffer(whole)
        request.is_own, request.has_failed = is_own, True
        session.process(ctypes.byref(_Buffer(len(whole), 0, ctypes.addressof(memory))))
        request.is_own = False
        return not request.has_failed

    def own(old: bytes, new: bytes) -> bytes:
        body = _NEW_FOLDER.pack(folder) + old + b"\0" + new + b"\0"
        return _HEADER.pack(_HEADER.size + len(body), _RENAME, _UNASKED, folder) + body

    has_flags = operation == _RENAME2 and _FLAGS.unpack_from(message, _HEADER.size)[0]
    has_alias = not has_flags and succeeds(own(target, alias), True)
    if not succeeds(message, False) and has_alias:
        succeeds(own(alias, target), True)
