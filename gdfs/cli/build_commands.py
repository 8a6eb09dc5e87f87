"""The commands that write the modded game: build and patch."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from gdfs.cli.arguments import game_of
from gdfs.cli.output import progress_bar, warn
from gdfs.core.export import Progress
from gdfs.jobs.build import Build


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
