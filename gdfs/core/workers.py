"""Processes that spread work over every core.

multiprocessing will not serve: it runs a script's main module again, and leaves a process behind that holds
standard error open, so that whoever waits for `gdfs mount` to end would wait for the daemon.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any

from gdfs.core import launcher

Job = Callable[[], Callable[[], Any]]  # gives the call to make, which must pickle

FLAG = "--be-a-worker"  # to gdfs.exe, which has no Python to start

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def results_of(jobs: Sequence[Job], workers: int) -> Iterator[Any]:
    """Yield the result of each job in order, with None for one that failed in any way."""
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def run(job: Job) -> Any:
        worker = idle.get()
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(pickle.dumps(job()))
            worker.stdin.flush()
            return pickle.load(worker.stdout)
        except Exception:
            return None
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(workers):
            worker = subprocess.Popen(
                launcher.command(__name__, FLAG),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD,
            )
            stack.enter_context(suppress(OSError))
            idle.put(stack.enter_context(worker))
        threads = ThreadPoolExecutor(workers)
        stack.callback(threads.shutdown, cancel_futures=True)
        yield from threads.map(run, jobs)


def main() -> None:
    """Be a worker: make each call that comes on standard input, and write its result."""
    if hasattr(os, "nice"):
        os.nice(5)  # a mount's readers come first
    results, sys.stdout = sys.stdout.buffer, sys.stderr  # a plug-in may print
    with suppress(EOFError):
        while True:
            call = pickle.load(sys.stdin.buffer)
            try:
                result = call()
            except Exception:
                result = None
            results.write(pickle.dumps(result))
            results.flush()
