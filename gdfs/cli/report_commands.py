"""The commands that say what is wrong, and exit with 1 if it is an error: status and check."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from gdfs.cli.arguments import Target, game_of, reading, through_a_mount
from gdfs.cli.output import say, say_json, warn
from gdfs.jobs import breakage, survey
from gdfs.jobs.game_files import NodeFile
from gdfs.jobs.lines import Line, counted, format_warning, line_of
from gdfs.jobs.status import errors as edit_errors
from gdfs.jobs.status import report, summary
from gdfs.jobs.status import warnings as edit_warnings
from gdfs.mount.mountpoint import resolve


def status(arguments: Namespace) -> bool:
    with game_of(arguments) as game:
        snapshot = game.snapshot
        found = breakage.findings(snapshot, game.allow_broken)
        if arguments.json:
            say_json(report(snapshot, found))
        else:
            for line in summary(snapshot, found):
                say(line)
        return bool(edit_errors(snapshot)) or any(finding.is_error for finding in found)


def check(arguments: Namespace) -> bool:
    arguments = through_a_mount(arguments, resolve(arguments.source))
    errors: list[Line] = []
    warnings: list[Line] = []
    with reading(arguments.source, arguments, warns=False) as target:
        if snapshot := target.snapshot:
            errors += (Line(line.subject or arguments.source, line.cause) for line in edit_errors(snapshot))
            warnings += map(Line, edit_warnings(snapshot, with_errors=False))
        for line, is_error in _faults(target, arguments):
            (errors if is_error else warnings).append(line)
    for text in counted(warnings):
        warn(text)
    if arguments.json:
        say_json([{"path": line.subject, "cause": line.cause} for line in errors])
    else:
        for text in counted(errors):
            say(text)
    return bool(errors)


def _faults(target: Target, arguments: Namespace) -> Iterator[tuple[Line, bool]]:
    """Yield the damage, and then what breaks the games' rules, each with whether it is an error."""
    source = Path(arguments.source)
    if (image := target.location.source.image) and source.exists():
        yield from ((Line(str(source), cause), True) for cause in image.faults())
    for path, cause, is_damage in survey.faults(target.node):
        yield (Line if is_damage else format_warning)(str(source.joinpath(*path)), cause), is_damage
    top = target.path
    snapshot = target.snapshot  # with mods, the rules blame only those, as in every other command
    found = breakage.findings(snapshot) if snapshot else breakage.new_findings(NodeFile.at(target.root, top))
    for finding in found:
        if finding.path[: len(top)] == top:
            line = line_of(finding, str(source.joinpath(*finding.path[len(top) :])))
            yield line, finding.is_error and not arguments.allow_broken
