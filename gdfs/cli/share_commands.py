"""The commands for other people's mods, and for passing on one's own."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from gdfs.cli.arguments import game_of
from gdfs.cli.output import progress_bar, say, say_json, warn
from gdfs.core.errors import GdfsError
from gdfs.jobs.diff import Difference, as_built, differences
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree


def diff(arguments: Namespace) -> bool:
    if arguments.new is not None:
        if arguments.mods:
            raise GdfsError("diff compares two games, or one with its mods; give NEW or --mod, not both")
        old, new = (locate(path, Tree()).node for path in (arguments.source, arguments.new))
        return _list(differences(old, new), arguments.json)
    from gdfs.jobs import status

    with game_of(arguments) as game:
        (snapshot := game.snapshot).check()
        for line in status.warnings(snapshot):
            warn(line)
        return _list(differences(snapshot.source, as_built(snapshot.root, snapshot.others)), arguments.json)


def _list(found: Iterable[Difference], as_json: bool) -> bool:
    deepest = (one for difference in found for one in difference.spelled_out())
    records = [{"path": "/".join(one.path) or ".", "change": one.change} for one in deepest]
    if as_json:
        say_json(records)
    for record in () if as_json else records:
        say(f"{record['change']:<8}{record['path']}")
    return bool(records)


def import_(arguments: Namespace) -> None:
    from gdfs.jobs.importer.inputs import wanted_by
    from gdfs.jobs.importer.plan import Plan

    with (
        game_of(arguments, writable=True, may_create=True) as game,
        wanted_by(arguments.thing, game.snapshot, arguments.complete) as wanted,
    ):
        plan = Plan(game.snapshot.source, wanted, game.encoder)
        with game.edit() as change:
            for step in plan.steps:
                step.take(change)
        for line in sorted(map(str, plan.steps)) or ["Nothing differs from the game."]:
            say(line)
        for path in plan.followers:
            say(f"left out {'/'.join(path)}, which follows from the other entries")
        for source, target in change.set_aside:
            say(f"set aside {'/'.join(source)}; the edit is kept at {game.last_mod.disk.path(target)}")
    for line in *plan.warnings, *change.warnings:
        warn(line)


def zip_(arguments: Namespace) -> None:
    from gdfs.jobs.mod_zip import Zipping

    with game_of(arguments) as game:
        job = Zipping(game.snapshot, Path(arguments.out))
        with progress_bar(lambda: job.size) as progress:
            job.write(progress)
    for line in job.warnings:
        warn(line)
