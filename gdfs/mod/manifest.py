"""`.gdfs/manifest.json`: the format's version, and the hash of what each edit replaced."""

import hashlib
import os
from collections.abc import Hashable

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.formats import registry as formats
from gdfs.host import Parts
from gdfs.mod.disk import Disk
from gdfs.nodes import Node, ViewFile

VERSION = 1
PATH = names.STATE, "manifest.json"

Replaced = dict[str, str | None]  # an edit's path: a SHA-256, or None where the game had nothing


def read(disk: Disk) -> Replaced:
    where = disk.path(PATH)
    if not os.path.exists(where):
        return {}
    manifest = disk.read_json(PATH)
    version = manifest.get("version") if isinstance(manifest, dict) else None
    if type(version) is not int or version < 1:
        raise GdfsError(f'{where}: "version" must be a whole number; a mod also works with no manifest')
    if version > VERSION:
        raise GdfsError(f"{where}: its format version is {version}, which needs a newer gdfs")
    replaced = manifest.get("replaced", {})
    if not isinstance(replaced, dict) or not all(
        isinstance(value, str | None) for value in replaced.values()
    ):
        raise GdfsError(f'{where}: "replaced" must give a hash for each path')
    return replaced


def write(disk: Disk, replaced: Replaced) -> None:
    disk.write_json(PATH, {"version": VERSION, "replaced": replaced})


def stamp(disk: Disk) -> Hashable:
    """Changes whenever the manifest is written, which is how a live mount hears of a revert at once."""
    try:
        status = os.stat(disk.path(PATH))
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def hash_of_original(source: Node, path: Parts) -> str | None:
    """For a view, that is the hash of its source: how gdfs draws a view may change, and the game will not."""
    node: Node | None = source
    for name in path[: path.index(names.RAW)] if names.RAW in path else path:
        node = node and _child(node, name)
    if node is None:
        return None
    digest = hashlib.sha256()
    for chunk in (node.source if isinstance(node, ViewFile) else node).data.chunks():
        digest.update(chunk)
    return digest.hexdigest()


def _child(folder: Node, name: str) -> Node | None:
    """As a mod names it: in any letter case."""
    entries = folder.entries()
    if found := names.find(name, entries):
        return entries[found]
    sources = filter(None, (names.find(source, entries) for source in formats.view_sources(name)))
    views = [*folder.views_inside(), *(view for source in sources for view in entries[source].views_beside())]
    return next((view for view in views if names.fold(view.name) == names.fold(name)), None)
