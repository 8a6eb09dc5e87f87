"""The paths that a transaction's steps have changed since the overlay last ran."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from gdfs.core.names import Parts, fold, folded
from gdfs.overlay.nodes import EditedFile
from gdfs.tree.lookup import home_of, lookup, trail
from gdfs.tree.node import File, Folder, Node
from gdfs.tree.views import ViewFile


class StalePaths:
    """Any other path can still be read from `root`. No question costs more as the steps grow in number."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._parts: dict[Parts, set[Hashable]] = defaultdict(set)  # of each changed file; None is all of it
        self._holders: set[Parts] = set()  # all that those files lie in, and the files derived from those
        self._reshaped: set[Parts] = set()
        self._new_folders: dict[Parts, Parts] = {}  # as each is spelt

    def add(self, path: Parts) -> None:
        """Note that `path` has new bytes."""
        home = folded(home_of(self._root, path))
        if home in self._holders or home in self._new_folders or not home:
            self._new_folders.clear()
        self._parts[home].add(self._part(path))
        for depth, node in enumerate(trail(self._root, home)):
            file = node.base if isinstance(node, EditedFile) else node  # which need not be packed and parsed
            if home[:depth] not in self._holders and isinstance(file, File) and file.container:
                self._holders.update(
                    (*home[: depth - 1], fold(name)) for name in file.container.derived(file.context)
                )
        self._holders.update(home[:depth] for depth in range(len(home)))

    def add_name(self, path: Parts, is_new_folder: bool = False) -> None:
        """Note that `path` has come or gone."""
        self.add(path)
        self._reshaped.add(folded(path[:-1]))
        if is_new_folder:
            self._new_folders[folded(path)] = path

    def trail_in_new_folders(self, path: Parts) -> list[Node] | None:
        """Return the nodes as far as `path` leads, if that is to a new folder. It is shown as empty."""
        depths = [d for d in range(len(path) + 1) if self._new_folders.get(folded(path[:d])) == path[:d]]
        if not depths or depths[-1] - depths[0] >= len(depths):
            return None
        beyond = folded(path[: depths[-1] + 1])
        if depths[-1] < len(path) and any(name in self._parts for name in (beyond, *_sources(beyond))):
            return None
        return [*trail(self._root, path[: depths[0] - 1]), *(Folder(path[depth - 1], 0) for depth in depths)]

    def has_kind_of(self, path: Parts) -> bool:
        """Return whether `path` may have come, gone, or become another kind of thing."""
        if not self._parts:
            return False
        home = folded(home_of(self._root, path))
        if parts := self._parts.get(home):
            if (own := self._part(path)) is None or own in parts or None in parts:
                return True
        elif not lookup(self._root, path) and any(source in self._parts for source in _sources(home)):
            return True
        return any(home[:depth] in self._parts for depth in range(len(home)))

    def has_names_in(self, folder: Parts) -> bool:
        return self.has_kind_of(folder) or folded(folder) in self._reshaped

    def has_bytes_of(self, path: Parts) -> bool:
        if not self._parts:
            return False
        if (node := lookup(self._root, path)) and node.is_costly:  # such a view may draw on any other entry
            return True
        return folded(home_of(self._root, path)) in self._holders or self.has_kind_of(path)

    def _part(self, path: Parts) -> Hashable:
        return node.view.part if isinstance(node := lookup(self._root, path), ViewFile) else None


def _sources(path: Parts) -> Iterator[Parts]:
    """Yield what each name on the way to `path` could be a view of."""
    for depth, name in enumerate(path):
        while name := name.rpartition(".")[0]:
            yield *path[:depth], name
