"""The commands that report on mods, and write the modded game."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from gdfs.cli.arguments import game_of
from gdfs.cli.output import progress_bar, say, say_json, warn
from gdfs.core.export import Progress
from gdfs.jobs.breakage import findings
from gdfs.jobs.build import Build
from gdfs.jobs.status import errors, report, summary


def status(arguments: Namespace) -> bool:
    with game_of(arguments) as game:
        snapshot = game.snapshot
        found = findings(snapshot, game.allow_broken)
        if arguments.json:
            say_json(report(snapshot, found))
        else:
            for line in summary(snapshot, found):
                say(line)
        return bool(errors(snapshot)) or any(finding.is_error for finding in found)


def build(arguments: Namespace) -> None:
    _write(arguments, Build.write_game)


def patch(arguments: Namespace) -> None:
    _write(arguments, Build.write_patch)


def _write(arguments: Namespace, write: Callable[[Build, Progress], None]) -> None:
    with game_of(arguments) as game:
        job = Build(game.snapshot, Path(arguments.out), game.allow_broken)
        with progress_bar(lambda: job.size) as progress:
            write(job, progress)
    for warning in job.warnings:
        warn(warning)
