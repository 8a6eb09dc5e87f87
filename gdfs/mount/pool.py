"""A fixed pool of threads for libfuse 2.

Its own loop starts a thread whenever none is idle, with no limit. On a busy core that comes to a thread for
every few requests, a thousand at once, and half the speed. libfuse 3 stops at ten by itself.
"""

import ctypes
import signal
from queue import SimpleQueue
from threading import Thread
from typing import Any

THREADS = 10


def main_with_pool(library: ctypes.CDLL, argc: int, argv: Any, operations: Any, size: int, data: None) -> int:
    """Stands in for `fuse_main_real`. It frees nothing, as a thread may still be at work: exit after it."""
    endings: SimpleQueue[int] = SimpleQueue()  # a signal, an error, or 0 once someone else has unmounted it
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:  # libfuse leaves ours alone
            signal.signal(number, lambda caught, _: endings.put(caught))

    mountpoint, is_threaded = ctypes.c_char_p(), ctypes.c_int()
    results = ctypes.byref(mountpoint), ctypes.byref(is_threaded)
    library.fuse_setup.restype = ctypes.c_void_p
    fuse = ctypes.c_void_p(library.fuse_setup(argc, argv, operations, ctypes.c_size_t(size), *results, data))
    if not fuse:
        return 1

    def work(callbacks_to_keep_alive: Any) -> None:
        endings.put(library.fuse_loop(fuse))

    for _ in range(THREADS):
        Thread(target=work, args=[operations], daemon=True).start()
    if endings.get():
        library.fuse_unmount(mountpoint, None)
    return 0
