"""gdfs.exe, which people also start from Explorer: by dropping a disc image on it, or by a double click."""

import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gdfs import cli
from gdfs.cli.output import complain
from gdfs.core import win32
from gdfs.core.errors import GdfsError
from gdfs.mount import windows

assert sys.platform == "win32"

_WHAT_TO_DO = """\
Drop a disc image on gdfs.exe. It opens as a drive in Explorer, and what you save there goes to a mod
folder beside the image. The image itself is never changed.

The drive needs WinFsp, which is free: https://winfsp.dev/rel/
With no disc at hand, `gdfs demo my-demo` in a terminal writes an invented game.
`gdfs --help` lists the commands. All but mount, unmount and run work without WinFsp."""


def main(argv: Sequence[str]) -> int:
    if not argv:
        print(_WHAT_TO_DO)
        status = 0
    elif len(argv) == 1 and os.path.isabs(argv[0]):  # as Explorer gives it, and as no command is
        status = _open_as_a_drive(Path(argv[0]))
        if not status:
            return 0
    else:
        return cli.main(argv)
    if win32.has_own_console():
        with suppress(EOFError, KeyboardInterrupt):
            input("\nPress Enter to close this window.")
    return status


def _open_as_a_drive(image: Path) -> int:
    try:
        letter = windows.resolve(windows.ANY)
    except GdfsError as error:
        complain(str(error))
        return 1
    threading.Thread(target=_explore, args=[letter], daemon=True).start()
    mod = image.parent / f"{image.stem}-mod"
    return cli.main(["mount", str(image), str(letter), "--mod", str(mod), "--list-raw"])


def _explore(letter: Path) -> None:
    while not windows.is_gdfs_mount(letter):
        time.sleep(0.1)
    with suppress(OSError):  # the console has said where it is
        os.startfile(letter)
