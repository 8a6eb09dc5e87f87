"""The commands for other people's mods, and for passing on one's own."""

from argparse import Namespace
from pathlib import Path

from gdfs.cli.arguments import game_of
from gdfs.cli.output import progress_bar, say, say_json, warn
from gdfs.core.errors import GdfsError
from gdfs.jobs.changes import changes
from gdfs.jobs.diff import as_built
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree
from gdfs.tree.node import Node


def diff(arguments: Namespace) -> bool:
    if arguments.new is not None:
        if arguments.mods:
            raise GdfsError("diff compares two games, or one with its mods; give NEW or --mod, not both")
        old, new = (locate(path, Tree()).node for path in (arguments.source, arguments.new))
        return _say_changes(old, new, arguments.json)
    from gdfs.jobs import status

    with game_of(arguments) as game:
        (snapshot := game.snapshot).check()
        for line in status.warnings(snapshot):
            warn(line)
        return _say_changes(snapshot.source, as_built(snapshot.root, snapshot.others), arguments.json)


def _say_changes(old: Node, new: Node, as_json: bool) -> bool:
    found = list(changes(old, new))
    if as_json:
        say_json([change.as_json() for change in found])
    for line in () if as_json else (line for change in found for line in change.lines()):
        say(line)
    return bool(found)


def import_(arguments: Namespace) -> None:
    from gdfs.jobs.importer.inputs import import_of
    from gdfs.jobs.lines import without_repeats

    with (
        game_of(arguments, writable=True, may_create=True) as game,
        import_of(arguments.thing, game, arguments.complete) as job,
    ):
        change = job.take(game)
        for line in job.lines():
            say(line)
        for source, target in change.set_aside:
            say(f"set aside {'/'.join(source)}; the edit is kept at {game.last_mod.disk.path(target)}")
    for line in *job.warnings, *without_repeats(change.warnings):
        warn(line)


def zip_(arguments: Namespace) -> None:
    from gdfs.jobs.mod_zip import Zipping

    with game_of(arguments) as game:
        job = Zipping(game, Path(arguments.out))
        with progress_bar(lambda: job.size) as progress:
            job.write(progress)
    for line in job.warnings:
        warn(line)
