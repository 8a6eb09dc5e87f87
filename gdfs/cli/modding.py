"""The commands that work on mod folders, with or without a mount."""

import hashlib
import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path, PurePath

from platformdirs import user_data_path

from gdfs.cli.output import complain, progress_bar, say, say_json
from gdfs.core.errors import GdfsError, PackError
from gdfs.core.export import Progress
from gdfs.host import Parts
from gdfs.mod.build import Build
from gdfs.mod.edit import Unmatched
from gdfs.mod.stack import Stack
from gdfs.mod.status import HEADINGS, report
from gdfs.mount.mountpoint import is_gdfs_mount
from gdfs.place import Place, locate
from gdfs.tree import Tree


def default_mod(place: Place) -> Path:
    """The folder that `--writable` uses: one for each source."""
    real = os.path.realpath(place.path)
    digest = hashlib.sha256(os.fsencode(real)).hexdigest()[:8]
    return user_data_path("gdfs", appauthor=False) / "mods" / f"{os.path.basename(real)[:60]}-{digest}"


def _stack(arguments: Namespace) -> Stack:
    place = locate(arguments.source, Tree())
    if not arguments.mods and not default_mod(place).exists():
        raise GdfsError(
            f"{arguments.source}: it was never mounted with --writable, so name a mod with --mod DIR"
        )
    return Stack(place, arguments.mods or [default_mod(place)], arguments.force)


def status(arguments: Namespace) -> bool:
    lines = report(_stack(arguments))
    if arguments.json:
        say_json(lines)
        return bool(lines["errors"])
    for key, heading in HEADINGS.items():
        if lines[key]:
            say(f"{heading}:")
        elif key == "edits":
            say("No edits.")
        for line in lines[key]:
            say(f"  {line}")
    return bool(lines["errors"])


def revert(arguments: Namespace) -> None:
    stack = _stack(arguments)
    folder = stack.folders[-1]
    unmatched = _unmatched(stack)
    moves = folder.revert(_path_in_the_tree(arguments.path, stack))
    for edit, kept in moves:
        say(f"reverted {'/'.join(edit)}; the edit is kept at {folder.disk.path(kept)}")
    if not moves:
        say(f"reverted {arguments.path}")
    folder.scan()
    for path in sorted(_unmatched(stack) - unmatched):  # such as an entry that was added after a reverted one
        complain(f"warning: {path} now matches no entry; it stays in the mod, but is not packed")


def _unmatched(stack: Stack) -> set[str]:
    try:
        return {remark.edit.label for remark in stack.apply().remarks if isinstance(remark, Unmatched)}
    except PackError:  # which may be the very reason for the revert
        return set()


def _path_in_the_tree(given: str, stack: Stack) -> Parts:
    """As the mount shows it; or as a shell completes it, through the mount, the mod folder or the source."""
    whole = Path(os.path.abspath(given))
    mounts = [above for above in (whole, *whole.parents[:-1]) if is_gdfs_mount(above)]
    for top in *mounts, stack.folders[-1].disk.top, stack.place.path:
        if whole.is_relative_to(top):
            return whole.relative_to(top).parts
    path = PurePath(given)
    return path.parts[1:] if path.anchor else path.parts


def build(arguments: Namespace) -> None:
    _write(arguments, Build.write_game)


def patch(arguments: Namespace) -> None:
    _write(arguments, Build.write_patch)


def _write(arguments: Namespace, write: Callable[[Build, Progress], None]) -> None:
    job = Build(_stack(arguments), Path(arguments.out))
    with progress_bar(lambda: job.size) as progress:
        write(job, progress)
    for warning in job.warnings:
        complain(f"warning: {warning}")
