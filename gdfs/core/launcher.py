"""The command line with which gdfs starts another process of its own."""

import os
import sys
from contextlib import suppress
from pathlib import Path

_HOME = str(Path(__file__).parents[2])  # the folder that this gdfs is imported from


def command(module: str, *arguments: str) -> list[str]:
    """Return the command that runs `module.main()`. gdfs.exe has no Python to start, and goes by `arguments`.

    The new process imports from where this one does, but never from the current folder, which may be a
    stranger's mod.
    """
    if getattr(sys, "frozen", False):
        return [sys.executable, *arguments]
    folders = [folder for folder in sys.path if not _is_current(folder)]
    if _HOME not in folders:
        folders.insert(0, _HOME)
    set_path = f"sys.path[:] = [*{folders!a}, *filter(None, sys.path)]"  # -c adds the current folder as ""
    return [
        sys.executable,
        "-c",
        f"import sys; {set_path}; from {module} import main; sys.exit(main())",
        *arguments,
    ]


def _is_current(folder: str) -> bool:
    with suppress(OSError):
        return os.path.samefile(folder, os.curdir)
    return not folder
