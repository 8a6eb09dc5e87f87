"""`gdfs check`: damage, and what breaks the games' rules."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from gdfs.cli.arguments import Target, reading
from gdfs.cli.output import say, say_json, warn
from gdfs.jobs import breakage, status, survey
from gdfs.jobs.game_files import NodeFile
from gdfs.jobs.status import Line
from gdfs.jobs.survey import Fault


def check(arguments: Namespace) -> bool:
    errors: list[Line] = []
    warnings: list[Line] = []
    with reading(arguments.source, arguments, warns=False) as target:
        if snapshot := target.snapshot:
            errors += (Line(line.subject or arguments.source, line.cause) for line in status.errors(snapshot))
            warnings += map(Line, status.warnings(snapshot, with_errors=False))
        for path, cause, is_error in _faults(target, arguments):
            (errors if is_error else warnings).append(Line(str(Path(arguments.source, *path)), cause))
    for text in status.counted(warnings):
        warn(text)
    if arguments.json:
        say_json([{"path": path, "cause": cause} for path, cause in errors])
    else:
        for line in errors:
            say(str(line))
    return bool(errors)


def _faults(target: Target, arguments: Namespace) -> Iterator[Fault]:
    """Yield the damage, and then what breaks the games' rules, with paths that start at the target."""
    if (image := target.location.source.image) and Path(arguments.source).exists():
        yield from (Fault((), cause) for cause in image.faults())
    yield from survey.faults(target.node)
    top = NodeFile.at(target.root, target.path, target.snapshot.source if target.snapshot else None)
    for path, cause, is_error, _ in breakage.all_findings(top):
        if path[: len(top.path)] == top.path:
            yield Fault(path[len(top.path) :], cause, is_error and not arguments.allow_broken)
