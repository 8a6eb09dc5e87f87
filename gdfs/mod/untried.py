"""Which paths read the same as they did before some steps, so that reading them repacks nothing."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from gdfs.core.names import Parts, folded
from gdfs.tree.node import Node
from gdfs.tree.resolve import home_of, lookup
from gdfs.tree.views import ViewFile, ViewGroup


class Untried:
    """What steps have changed since the game was `root`. Its cost does not grow with their number."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._parts: dict[Parts, set[Hashable]] = defaultdict(set)  # of each file; None is all of it
        self._holders: set[Parts] = set()  # all that those files lie in
        self._reshaped: set[Parts] = set()
        self.slots: dict[Parts, set[int]] = defaultdict(set)  # the vacancies filled, by container

    def note_save(self, path: Parts) -> None:
        home = folded(home_of(self._root, path))
        self._parts[home].add(self._part(path))
        self._holders.update(home[:depth] for depth in range(len(home)))

    def note_name(self, path: Parts) -> None:
        """It has come or gone."""
        self.note_save(path)
        self._reshaped.add(folded(path[:-1]))

    def affects_kind(self, path: Parts) -> bool:
        """Whether it is there, and what it is."""
        if not self._parts:
            return False
        home = folded(home_of(self._root, path))
        if parts := self._parts.get(home):
            if (own := self._part(path)) is None or own in parts or None in parts:
                return True
        elif not lookup(self._root, path) and any(source in self._parts for source in _sources(home)):
            return True
        return any(home[:depth] in self._parts for depth in range(len(home)))

    def affects_names(self, folder: Parts) -> bool:
        return self.affects_kind(folder) or folded(folder) in self._reshaped

    def affects_bytes(self, path: Parts) -> bool:
        if not self._parts:
            return False
        home, node = folded(home_of(self._root, path)), lookup(self._root, path)
        if node and node.is_costly and isinstance(lookup(self._root, path[:-1]), ViewGroup):
            home = home[:-1]  # such a view may draw on the files beside its source
        return home in self._holders or self.affects_kind(path)

    def _part(self, path: Parts) -> Hashable:
        return node.view.part if isinstance(node := lookup(self._root, path), ViewFile) else None


def _sources(path: Parts) -> Iterator[Parts]:
    """What a name on the way could be a view of."""
    for depth, name in enumerate(path):
        while name := name.rpartition(".")[0]:
            yield *path[:depth], name
