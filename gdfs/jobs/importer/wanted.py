"""What an import wants the game to have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.jobs.diff import Difference, stored
from gdfs.jobs.lines import first_few
from gdfs.tree.lookup import lookup, spelled, without_raw
from gdfs.tree.node import Node
from gdfs.tree.views import ViewFile


@dataclass
class Wanted:
    """Entries and views, by their paths in the game."""

    entries: dict[Parts, Node] = field(default_factory=dict)  # to compare with the game's; () is all of it
    views: dict[Parts, Blob] = field(default_factory=dict)
    reshaping: list[Difference] = field(default_factory=list)  # what a complete folder adds or lacks
    warnings: list[str] = field(default_factory=list)

    def offer(self, source: Node, path: Parts, node: Node) -> None:
        """Note that `node` belongs at `path`."""
        path = spelled(source, without_raw(path))
        if path in self.entries or path in self.views:
            raise GdfsError(f"{'/'.join(path)}: two of the files belong there; import one of them")
        if isinstance(lookup(source, path), ViewFile):
            self.views[path] = stored(node)
        else:
            self.entries[path] = node


def listed(paths: Sequence[Parts]) -> str:
    """Return the first few paths, and a count of the rest, for a message."""
    return first_few(["/".join(path) or "." for path in paths])
