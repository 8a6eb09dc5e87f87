"""The game, the mods and the paths that a command's arguments name."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from gdfs.cli.output import meter, warn
from gdfs.core.errors import GdfsError, os_error
from gdfs.core.names import RAW, Parts
from gdfs.mount.mountpoint import is_gdfs_mount, resolve
from gdfs.tree.location import Location, host_of, locate
from gdfs.tree.lookup import Tree, lookup
from gdfs.tree.node import Node, SingleFileRoot

if TYPE_CHECKING:
    from gdfs.edit.snapshot import Snapshot
    from gdfs.game import Game


def default_mod(location: Location) -> Path:
    """Return the mod folder that `--writable` uses. Each source has its own."""
    import hashlib

    from platformdirs import user_data_path

    real = os.path.realpath(location.path)
    digest = hashlib.sha256(os.fsencode(real)).hexdigest()[:8]
    return user_data_path("gdfs", appauthor=False) / "mods" / f"{os.path.basename(real)[:60]}-{digest}"


def game_of(arguments: Namespace, writable: bool = False, may_create: bool = False) -> Game:
    """Open the game of a command that needs a mod. A mount point stands for its source, mods and options."""
    given = resolve(arguments.source)
    if not arguments.mods and (point := _mount_above(given)):
        arguments = through_a_mount(arguments, point)
        if not arguments.mods and given == point:
            raise GdfsError(
                f"{arguments.source}: you have mounted no mod there; give the game, and --mod DIR"
            )
        if arguments.mods and given != point and given != Path.cwd():  # it may be meant as that part alone
            raise GdfsError(f"{given}: it is only a part of a mount; give {point}")
    source, mods = arguments.source, arguments.mods
    location = locate(source, Tree())
    if not mods and not default_mod(location).exists():
        raise GdfsError(f"{source}: it was never mounted with --writable, so name a mod with --mod DIR")
    if mods and not may_create and not os.path.exists(mods[-1]):
        raise GdfsError(f"{os.path.realpath(mods[-1])}: there is no such mod folder")
    return _open(location, mods or [default_mod(location)], arguments, writable)


def _mount_above(path: Path) -> Path | None:
    """Return the gdfs mount that an absolute path is, or lies in."""
    return next(filter(is_gdfs_mount, (path, *path.parents)), None)


def through_a_mount(arguments: Namespace, point: Path) -> Namespace:
    """Return the arguments with a mount's source, mods and options, if `point` is a mount that has mods."""
    if arguments.mods or not is_gdfs_mount(point):
        return arguments
    from gdfs.mod import readers

    if not (mount := readers.mounted_at(point)):
        return arguments
    mounted = {
        "source": mount.source,
        "mods": list(map(Path, mount.mods)),
        "force": arguments.force or mount.force,
        "merge": arguments.merge and mount.merge,
        "allow_broken": arguments.allow_broken or mount.allow_broken,
    }
    return Namespace(**vars(arguments) | mounted)


def _open(location: Location, mods: Sequence[Path], arguments: Namespace, writable: bool = False) -> Game:
    from gdfs.game import Game

    return Game(
        location,
        mods,
        writable=writable,
        force=arguments.force,
        merge=arguments.merge,
        allow_broken=arguments.allow_broken,
        meter=meter,
    )


def path_in(game: Game, given: str) -> Parts:
    """Return a path inside the game. It may also be typed through the mount, the mod folder or the source."""
    whole = Path(os.path.abspath(given))
    mounts = [above for above in (whole, *whole.parents[:-1]) if is_gdfs_mount(above)]
    for top in *mounts, game.mods[-1].top, game.location.path:
        if whole.is_relative_to(top):
            return whole.relative_to(top).parts
    path = PurePath(given)
    return path.parts[1:] if path.anchor else path.parts


class Target(NamedTuple):
    """What a path names, with any mods applied."""

    location: Location  # of the source
    root: Node
    path: Parts  # from the root
    node: Node
    snapshot: Snapshot | None = None  # if there are mods


@contextmanager
def reading(
    path: str, arguments: Namespace, tree: Tree | None = None, warns: bool = True
) -> Iterator[Target]:
    """Yield what a reading command's path names, after any warnings about its mods."""
    tree = tree or Tree()
    if not arguments.mods:
        location = locate(path, tree)
        yield Target(location, location.source.root, location.parts, location.node)
        return
    from gdfs.jobs import status

    whole = Path(os.path.abspath(path))
    location = locate(arguments.above or host_of(whole), tree)
    top = location.path if location.node.is_folder else location.path.parent
    if not whole.is_relative_to(top):
        raise GdfsError(f"{path}: it is not inside {arguments.above}")
    with _open(location, arguments.mods, arguments) as game:
        snapshot, parts = game.snapshot, whole.relative_to(top).parts
        status.refuse_unfit(snapshot)
        for line in status.warnings(snapshot) if warns else ():
            warn(line)
        try:
            node = tree.find(snapshot.root, parts)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise os_error(error.errno or 0, path) from None
        yield Target(location, snapshot.root, parts, node, snapshot)


@contextmanager
def behind_a_mount(path: str, arguments: Namespace) -> Iterator[Target]:
    """Yield what `reading` does, but for a folder of a mount, the container that it shows."""
    whole = resolve(path)
    if not arguments.mods and whole.is_dir() and (point := _mount_above(whole)):
        parts = whole.relative_to(point).parts
        mounted = through_a_mount(arguments, point)
        if mounted.mods:  # its `.raw` cannot be opened while they break the game
            with game_of(mounted) as game:
                if node := lookup(game.snapshot.root, parts):
                    yield Target(game.location, game.snapshot.root, parts, node, game.snapshot)
                    return
        elif (whole / RAW).is_dir() and (image := next((point / RAW).glob("*"), None)):
            path = str(image.joinpath(*parts))
    with reading(path, arguments) as target:
        yield target


def root_of(node: Node) -> Node:
    """Return what a mount of a node would show: a folder as it is, and a file with its views."""
    return node if node.is_folder else SingleFileRoot(node)
