"""Running the rules on bytes in memory."""

from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.formats.base import Branch, Entry
from gdfs.jobs import breakage
from gdfs.jobs.game_files import NodeFile
from gdfs.tree.node import Folder, folder_of


class Found(NamedTuple):
    errors: list[str]
    warnings: list[str]


NOTHING = Found([], [])


def tree(files):
    """`files` is {name: bytes, a Blob, or a folder like itself}."""

    def listing(folder):
        return [
            Branch(slot, name, listing(data))
            if isinstance(data, dict)
            else Entry(slot, name, data if isinstance(data, Blob) else Blob.of(data))
            for slot, (name, data) in enumerate(folder.items())
        ]

    return folder_of(Folder("", 0), listing(files))


def _as_text(findings):
    lines = [(f"{'/'.join(one.path)}: {one.cause}", one.is_error) for one in findings]
    return Found(*([line for line, is_error in lines if is_error == wanted] for wanted in (True, False)))


def brought_about(old, new):
    return _as_text(breakage.new_findings(NodeFile.at(tree(new), source=tree(old))))


def checked(files):
    return _as_text(breakage.new_findings(NodeFile.at(tree(files))))


def only_error(found):
    assert (len(found.errors), found.warnings) == (1, []), found
    return found.errors[0]


def only_warning(found):
    assert (found.errors, len(found.warnings)) == ([], 1), found
    return found.warnings[0]
