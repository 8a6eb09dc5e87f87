"""The commands that read a source with no mount."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from gdfs import survey
from gdfs.cli.output import complain, progress_bar, say, say_json
from gdfs.core.errors import GdfsError, cause_of
from gdfs.core.limits import MIB
from gdfs.extract import extract as extract_tree
from gdfs.host import Parts
from gdfs.nodes import File, Node
from gdfs.place import locate
from gdfs.tree import Tree


class _Failures(list[str]):
    """Errors that do not stop a command, but do set its exit status."""

    def report(self, line: str) -> None:
        complain(line)
        self.append(line)


def ls(arguments: Namespace) -> bool:
    place = locate(arguments.path, Tree(arguments.views, arguments.closed))
    tree, root, failures = place.tree, place.root, _Failures()
    found: Iterable[tuple[Parts, Node]]
    if arguments.recursive:
        found = tree.walk(
            root, on_error=lambda path, error: failures.report(f"{'/'.join(path)}: {cause_of(error)}")
        )
    else:
        found = (((name,), node) for name, node in tree.listing(root, ()).items())
    if arguments.json:
        say_json([_record(path, node) for path, node in found])
    else:
        for path, node in found:
            say((_details(node) if arguments.long else "") + "/".join(path) + ("/" if node.is_folder else ""))
    return bool(failures)


def _record(path: Parts, node: Node) -> dict[str, object]:
    return {
        "path": "/".join(path),
        "name": path[-1],
        "type": "folder" if node.is_folder else "file",
        "size": node.data.size,
        "mtime": node.mtime // 10**9,
    }


def _details(node: Node) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(max(0, node.mtime // 10**9)))
    return f"{'d' if node.is_folder else '-'} {node.data.size:>11} {when} "


def cat(arguments: Namespace) -> None:
    for path in arguments.paths:
        node = locate(path, Tree()).node
        if node.is_folder and not isinstance(node, File):
            raise GdfsError(f"{path}: it is a folder")
        for offset in range(0, node.data.size, MIB):
            try:
                chunk = node.data.read(offset, MIB)
            except OSError as error:
                raise GdfsError(f"{path}: {cause_of(error)}") from None
            sys.stdout.buffer.write(chunk)


def extract(arguments: Namespace) -> bool:
    place = locate(arguments.source, Tree(arguments.views, arguments.closed))
    failures = _Failures()

    def total() -> int:
        found = place.tree.walk(place.root, on_error=lambda path, error: None)
        return sum(node.data.size for _, node in found if not node.is_folder)

    with progress_bar(total) as progress:
        extract_tree(place, Path(arguments.out), arguments.overwrite, progress, failures.report)
    return bool(failures)


def info(arguments: Namespace) -> None:
    facts = {"path": arguments.path} | survey.facts(locate(arguments.path, Tree()).node)
    if arguments.json:
        say_json(facts)
        return
    for key, value in facts.items():
        if key == "offset" and isinstance(value, int):
            say(f"offset: {value} ({value:#x})")
        elif value is not None or key == "format":
            say(f"{key.replace('_', ' ')}: {'none' if value is None else value}")


def check(arguments: Namespace) -> bool:
    faults = [
        {"path": str(Path(arguments.source, *path)), "cause": cause}
        for path, cause in survey.faults(locate(arguments.source, Tree()).node)
    ]
    if arguments.json:
        say_json(faults)
    else:
        for fault in faults:
            say(f"{fault['path']}: {fault['cause']}")
    return bool(faults)


def where(arguments: Namespace) -> None:
    say("/".join(survey.holder(locate(arguments.image, Tree()), arguments.offset)))
