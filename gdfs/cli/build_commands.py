"""The commands that report on mods, and write the modded game."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from gdfs.cli.arguments import game_of
from gdfs.cli.output import progress_bar, say, say_json, warn
from gdfs.core.export import Progress
from gdfs.jobs.build import Build
from gdfs.jobs.status import HEADINGS, report


def status(arguments: Namespace) -> bool:
    with game_of(arguments) as game:
        lines = report(game.snapshot)
    if arguments.json:
        say_json(lines)
        return bool(lines["errors"])
    for key, heading in HEADINGS.items():
        if lines[key]:
            say(f"{heading}:")
        elif key == "edits" and not (lines["added"] or lines["deleted"] or lines["moved"]):
            say("No edits.")
        for line in lines[key]:
            say(f"  {line}")
    return bool(lines["errors"])


def build(arguments: Namespace) -> None:
    _write(arguments, Build.write_game)


def patch(arguments: Namespace) -> None:
    _write(arguments, Build.write_patch)


def _write(arguments: Namespace, write: Callable[[Build, Progress], None]) -> None:
    with game_of(arguments) as game:
        job = Build(game.snapshot, Path(arguments.out))
        with progress_bar(lambda: job.size) as progress:
            write(job, progress)
    for warning in job.warnings:
        warn(warning)
