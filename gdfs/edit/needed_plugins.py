"""The plug-ins without which an edit has no place. Its record names them, so that a player is told which."""

from pathlib import Path

from gdfs.formats import plugins
from gdfs.mod.ledger import Record
from gdfs.mod.state import State
from gdfs.tree.lookup import trail, without_raw
from gdfs.tree.node import File, Node
from gdfs.tree.views import EntriesView, ViewFile, ViewGroup


def noted(source: Node, record: Record) -> Record:
    """Return the record with the packages whose formats show its path: as a container's entry, or a view."""
    if not plugins.installed():
        return record
    path = without_raw(record.origin or record.path)
    nodes = trail(source, path)
    files = [node for node in nodes[: len(path)] if isinstance(node, File)]
    files += [node.source for node in nodes if isinstance(node, ViewFile | ViewGroup | EntriesView)]
    packages = {plugins.package_of(type(file.identity.format)) for file in files}
    return record._replace(plugins=" ".join(sorted(filter(None, packages))))


def lacking(record: Record) -> list[str]:
    """Return the packages that a record names, and that are not installed or do not load."""
    return [name for name in record.plugins.split() if not plugins.works(name)]


def refusal(top: Path, state: State) -> str | None:
    """Return the error for a mod with an edit that needs a missing plug-in."""
    for record in *state.hashes, *state.shapes:
        if names := lacking(record):
            return (
                f"{top}: its edit of {'/'.join(record.path)} needs the plug-in {' and '.join(names)}, "
                "which is not installed or failed to load"
            )
    return None
