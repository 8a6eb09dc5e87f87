"""Copying what a mount would show to a real folder."""

import errno
import os
from collections.abc import Callable
from pathlib import Path

from gdfs.core.errors import GdfsError, cause_of
from gdfs.core.export import Progress, create_file
from gdfs.core.names import Parts
from gdfs.tree.location import Location
from gdfs.tree.node import Node

_OUT_IS_UNUSABLE = errno.ENOSPC, errno.EDQUOT, errno.EROFS


def extract(
    location: Location,
    root: Node,
    out: Path,
    overwrite: bool,
    progress: Progress,
    report: Callable[[str], None],
) -> None:
    """Copy all under `root` to `out`. An unreadable entry is reported, and the rest still come out."""
    if location.overlaps(out):
        raise GdfsError(f"{out}: it is the source or lies inside it; extract to another folder")
    out.mkdir(parents=True, exist_ok=True)
    for occupied in _in_the_way(location, root, out, overwrite):
        occupied.unlink()

    def skip(path: Parts, error: OSError) -> None:
        if error.errno in _OUT_IS_UNUSABLE:
            raise error
        report(f"{'/'.join(path)}: {cause_of(error)}")

    top = str(out)
    for path, node in location.tree.walk(root, on_error=skip):
        target = os.sep.join((top, *path))
        if node.is_folder:
            os.makedirs(target, exist_ok=True)
            continue
        try:
            create_file(target, node.data, progress, node.mtime)
        except OSError as error:
            skip(path, error)


def _in_the_way(location: Location, root: Node, out: Path, overwrite: bool) -> list[Path]:
    """Return the files and links to remove. All are found first, so that a refusal has changed nothing."""
    if not any(out.iterdir()):
        return []
    found = []
    folders: set[Parts] = {()}  # that are there already
    for path, node in location.tree.walk(root, on_error=lambda path, error: None):
        if path[:-1] not in folders or not os.path.lexists(target := out.joinpath(*path)):
            continue
        is_folder = target.is_dir() and not target.is_symlink()
        if location.overlaps(target) and (
            not target.is_symlink() or target.absolute() == location.source.path
        ):
            raise GdfsError(f"{target}: it is part of the source; extract to another folder")
        if is_folder and node.is_folder:
            folders.add(path)
        elif is_folder:
            raise GdfsError(f"{target}: a folder is in the way of this file")
        elif overwrite:
            found.append(target)
        else:
            raise GdfsError(f"{target}: it exists already; add --overwrite to replace it")
    return found
