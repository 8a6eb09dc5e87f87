"""`gdfs mount` and `gdfs unmount`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from gdfs.cli.output import complain, meter, say, warn
from gdfs.core.errors import GdfsError
from gdfs.core.names import RAW
from gdfs.mount import binding, mountpoint
from gdfs.tree.location import Location, locate
from gdfs.tree.lookup import Tree, raw_folder
from gdfs.tree.node import Node

if TYPE_CHECKING:
    from gdfs.game import Game
    from gdfs.mount.daemon import Handler
    from gdfs.mount.libfuse import Options


def mount(arguments: Namespace) -> None:
    target = mountpoint.resolve(arguments.mountpoint)
    location = locate(
        arguments.source, Tree(arguments.views, arguments.closed, arguments.list_raw), fence=target
    )
    mods = _mod_folders(arguments, location)
    _check_apart(target, "the source", location.source.path)
    for folder in mods:
        _check_apart(target, "a mod folder", folder)
    binding.load()
    pairs = (option.partition("=") for text in arguments.options for option in text.split(",") if option)
    options: Options = {key: value if equals else True for key, equals, value in pairs}
    if not mods or mods[-1].is_file():
        options["ro"] = True
    if arguments.writable:
        say(f"Edits go to {mods[-1]}")

    def make_game() -> Game:
        return _game(location, mods, target, "ro" not in options, arguments)

    if sys.platform == "win32":
        from gdfs.mount import windows

        complain("mounting on Windows is experimental: it has not yet run on real Windows")
        complain(f"keep this window open, since only it can show a refused save; Ctrl-C unmounts {target}")
        windows.run(make_game, target, options)
        return

    from gdfs.mount import daemon

    mountpoint.check_device()
    mountpoint.prepare(target, may_hide_files="nonempty" in options)
    if binding.load().major == 3:  # which leaves that check to us
        options.pop("nonempty", None)
    run = daemon.run_in_foreground if arguments.foreground else daemon.run_in_background
    run(lambda: _handler(location, make_game if mods else None), target, options)


def _check_apart(target: Path, role: str, other: Path) -> None:
    """Raise if one of the two is inside the other, where the daemon would wait for itself."""
    other = mountpoint.resolve(str(other))
    if target.is_relative_to(other):
        raise GdfsError(f"{target}: the mount point is inside {role}, {other}; choose another")
    if other.is_relative_to(target):
        raise GdfsError(f"{target}: a mount there would hide {role}, {other}; choose another")


def _mod_folders(arguments: Namespace, location: Location) -> list[Path]:
    folders = [Path(os.path.abspath(folder)) for folder in arguments.mods]
    if arguments.writable:
        from gdfs.cli.arguments import default_mod

        folders.append(default_mod(location))
    return folders


def _handler(location: Location, make_game: Callable[[], Game] | None) -> Handler:
    if not make_game:
        from gdfs.mount.read_only import read_only

        return read_only(location)
    from gdfs.mount.operations import Operations

    return Operations(make_game())


def _game(
    location: Location, mods: list[Path], target: Path, is_writable: bool, arguments: Namespace
) -> Game:
    from gdfs.game import Game
    from gdfs.jobs import status

    if not mods:
        return Game(location)
    game = Game(
        location,
        mods,
        writable=is_writable,
        force=arguments.force,
        merge=arguments.merge,
        allow_broken=arguments.allow_broken,
        mountpoint=target,
        meter=meter,
    )
    try:
        status.refuse_unfit(game.snapshot, is_writable)
    except GdfsError:
        game.close()
        raise
    for line in status.warnings(game.snapshot):
        warn(line)
    _say_where_the_image_is(game.snapshot.root, target)
    return game


def _say_where_the_image_is(root: Node, target: Path) -> None:
    if raw_folder(root):
        complain(f"the modded image is {target / RAW / root.name}")
        return
    first_few = islice(root.entries().values(), 20)
    name = next((node.name for node in first_few if raw_folder(node)), "NAME")
    complain(f"a modded image or container is in its own {RAW}, as in {target / name / RAW / name}")


def unmount(arguments: Namespace) -> None:
    mountpoint.unmount(mountpoint.resolve(arguments.mountpoint))
