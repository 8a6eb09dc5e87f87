"""Running a mount on Windows. It stays in its console, which is the only place to show a refused save."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from gdfs.core.errors import GdfsError
from gdfs.game import Game
from gdfs.mod import watch
from gdfs.mount import drive
from gdfs.mount.adapter import Options, Pointer, serve, way_out
from gdfs.mount.logs import log, logging_to
from gdfs.mount.volume import Volume

assert sys.platform == "win32"

_TICK = 0.1  # in seconds
_MAX_LABEL = 32


def run(make: Callable[[], Game], mountpoint: Path, options: Options) -> None:
    """Returns once it is unmounted, by Ctrl-C or by `gdfs unmount`."""
    with ExitStack() as stack:
        request = stack.enter_context(drive.claiming(mountpoint))
        stack.enter_context(logging_to(mountpoint, [logging.StreamHandler()]))
        volume = stack.enter_context(closing(Volume(game := stack.enter_context(make()))))
        is_up, is_over = threading.Event(), threading.Event()
        threads: list[threading.Thread] = []

        def attend(end: Callable[[], None]) -> None:
            try:
                while not os.path.isdir(mountpoint):  # WinFsp makes it only after `init`
                    if is_over.wait(_TICK):
                        return
                with drive.announcing(mountpoint):
                    is_up.set()
                    log.info("mounted")
                    while not (request.wait(_TICK) or is_over.is_set()):
                        pass
            finally:
                if not is_over.is_set():
                    end()

        def on_start(_: Pointer) -> None:
            threads.append(threading.Thread(target=attend, args=[way_out()]))
            threads.append(threading.Thread(target=_watch, args=[volume, is_over]))
            for thread in threads:
                thread.start()

        callbacks = {**volume.callbacks(), "destroy": lambda _: is_over.set()}
        where = mountpoint.drive if drive.is_letter(mountpoint) else str(mountpoint)
        try:
            serve(callbacks, where, _options(game, mountpoint, options), on_start, wants=volume.capabilities)
        finally:
            is_over.set()
            for thread in threads:
                thread.join()
        if not is_up.is_set():
            raise GdfsError(f"{mountpoint}: WinFsp could not mount it")
        log.info("unmounted")


def _options(game: Game, mountpoint: Path, given: Options) -> Options:
    label = "".join(c for c in game.location.path.stem if c not in ",\\")[:_MAX_LABEL]
    # The user owns all files. Windows caches nothing, so a save shows everywhere at once.
    options: Options = {"uid": "-1", "gid": "-1", "volname": label or "gdfs", "FileInfoTimeout": "0"}
    options["LegacyUnlinkRename"] = True
    if drive.is_letter(mountpoint):  # only on a network drive can a program ask for a file's final path
        options["VolumePrefix"] = f"/gdfs/{mountpoint.drive[0]}"
    return {key: value for key, value in (options | given).items() if value and key != "ro"}


def _watch(volume: Volume, is_over: threading.Event) -> None:
    for paths in watch.changes(volume.game.mods):
        if is_over.is_set():
            return
        try:
            volume.poll(paths)
        except Exception:
            log.exception("could not look for changes")
