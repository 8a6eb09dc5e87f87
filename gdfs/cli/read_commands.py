"""The commands that list and copy entries with no mount."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from gdfs.cli.arguments import reading, root_of
from gdfs.cli.output import complain, progress_bar, say, say_json
from gdfs.core.errors import GdfsError, cause_of
from gdfs.core.names import RAW, Parts
from gdfs.jobs.extract import extract as extract_tree
from gdfs.tree.lookup import Tree
from gdfs.tree.node import File, Node
from gdfs.tree.views import ViewGroup, as_packed


class _Failures(list[str]):
    """Errors that do not stop a command, but do set its exit status."""

    def report(self, line: str) -> None:
        complain(line)
        self.append(line)


def ls(arguments: Namespace) -> bool:
    tree, failures = Tree(arguments.views, arguments.closed), _Failures()

    def report(path: Parts, error: OSError) -> None:
        failures.report(f"{'/'.join(path)}: {cause_of(error)}")

    def size_of(path: Parts, node: Node) -> int:
        try:
            return node.data.size
        except OSError as error:
            report(path, error)
            return 0

    with reading(arguments.path, arguments, tree) as target:
        top = target.node
        found: Iterable[tuple[Parts, Node]]
        if arguments.recursive:
            found = tree.walk(root_of(top), on_error=report)
        else:
            found = (((name,), node) for name, node in tree.listing(root_of(top), root_of(top), ()).items())
        if arguments.json:
            say_json([_record(path, node, size_of(path, node)) for path, node in found])
        for path, node in () if arguments.json else found:
            details = _details(node, size_of(path, node)) if arguments.long else ""
            say(details + "/".join(path) + ("/" if node.is_folder else ""))
    return bool(failures)


def _record(path: Parts, node: Node, size: int) -> dict[str, object]:
    return {
        "path": "/".join(path),
        "name": path[-1],
        "type": "folder" if node.is_folder else "file",
        "size": size,
        "mtime": node.mtime // 10**9,
    }


def _details(node: Node, size: int) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(max(0, node.mtime // 10**9)))
    return f"{'d' if node.is_folder else '-'} {size:>11} {when} "


def cat(arguments: Namespace) -> None:
    for path in arguments.paths:
        with reading(path, arguments) as target:
            node = target.node
            if node.is_folder and not isinstance(node, File):
                raise GdfsError(f"{path}: it is a folder")
            if target.snapshot and (node.is_folder or RAW in target.path):
                from gdfs.jobs.breakage import refuse_reading

                refuse_reading(target.snapshot, target.path, arguments.allow_broken)
            for chunk in _chunks(path, as_packed(node) if arguments.as_packed else node):
                sys.stdout.buffer.write(chunk)


def _chunks(path: str, node: Node) -> Iterator[bytes]:
    try:
        yield from node.data.chunks()
    except OSError as error:
        raise GdfsError(f"{path}: {cause_of(error)}") from None


def extract(arguments: Namespace) -> bool:
    failures = _Failures()
    with reading(arguments.source, arguments, Tree(True, arguments.closed)) as (location, _, _, node, _):
        location, root = location._replace(tree=Tree(arguments.views, arguments.closed)), root_of(node)
        out = Path(os.path.abspath(arguments.out))
        if mod := next((mod for mod in arguments.mods if out.resolve().is_relative_to(mod.resolve())), None):
            raise GdfsError(f"{out}: it lies inside the mod {mod}; extract to another folder")
        if isinstance(node, ViewGroup) or (isinstance(node, File) and not node.has_raw):
            # A folder of views was asked for by name.
            location = location._replace(tree=Tree(True, arguments.closed))

        def total() -> int:
            found = location.tree.walk(root, on_error=lambda path, error: None)
            return sum(node.data.size for _, node in found if not (node.is_folder or node.is_costly))

        with progress_bar(total) as progress:
            extract_tree(location, root, Path(arguments.out), arguments.overwrite, progress, failures.report)
    return bool(failures)
