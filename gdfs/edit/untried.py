"""Which paths read the same as they did before some steps, so that reading them repacks nothing."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress

from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts, fold, folded
from gdfs.overlay.surroundings import Surroundings
from gdfs.tree.lookup import home_of, lookup, trail
from gdfs.tree.node import File, Folder, Node
from gdfs.tree.views import ViewFile, ViewGroup


class Untried:
    """What steps have changed since the game was `root`. Its cost does not grow with their number."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._parts: dict[Parts, set[Hashable]] = defaultdict(set)  # of each file; None is all of it
        self._holders: set[Parts] = set()  # all that those files lie in
        self._reshaped: set[Parts] = set()
        self._new_folders: dict[Parts, Parts] = {}  # as each is spelt
        self._unasked: dict[Parts, list[Parts]] = defaultdict(list)  # what has changed, by its folder
        self._followers: set[Parts] = set()
        self.free_named: set[Parts] = set()  # containers that have been seen to take a name with two dots
        self.slots: dict[Parts, set[int]] = defaultdict(set)  # the vacancies filled, by container

    def note_save(self, path: Parts) -> None:
        home = folded(home_of(self._root, path))
        if home in self._holders or home in self._new_folders:
            self._new_folders.clear()
        self._parts[home].add(self._part(path))
        for above in {home[:depth] for depth in range(len(home) + 1)} - self._holders:
            self._unasked[above[:-1]].append(above)
        self._holders.update(home[:depth] for depth in range(len(home)))

    def note_name(self, path: Parts) -> None:
        """It has come or gone."""
        self.note_save(path)
        self._reshaped.add(folded(path[:-1]))

    def note_folder(self, path: Parts) -> None:
        self.note_name(path)
        self._new_folders[folded(path)] = path

    def trail_in_new_folders(self, path: Parts) -> list[Node] | None:
        """As far as `path` leads, if that is to a folder that a step has made. It is shown as empty."""
        depths = [d for d in range(len(path) + 1) if self._new_folders.get(folded(path[:d])) == path[:d]]
        if not depths or depths[-1] - depths[0] >= len(depths):
            return None
        beyond = folded(path[: depths[-1] + 1])
        if depths[-1] < len(path) and any(name in self._parts for name in (beyond, *_sources(beyond))):
            return None
        return [*trail(self._root, path[: depths[0] - 1]), *(Folder(path[depth - 1], 0) for depth in depths)]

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
        return home in self._holders or self.affects_kind(path) or self._follows_a_holder(home)

    def _follows_a_holder(self, home: Parts) -> bool:
        """What a container reads beside itself, it may also rewrite."""
        for holder in self._unasked.pop(home[:-1], ()):
            if isinstance(file := lookup(self._root, holder), File) and file.container:
                with suppress(GdfsError, OSError):
                    file.container.entries(asked := Surroundings(file.context))
                    self._followers.update((*holder[:-1], fold(name)) for name in asked.inputs)
        return home in self._followers

    def _part(self, path: Parts) -> Hashable:
        return node.view.part if isinstance(node := lookup(self._root, path), ViewFile) else None


def _sources(path: Parts) -> Iterator[Parts]:
    """What a name on the way could be a view of."""
    for depth, name in enumerate(path):
        while name := name.rpartition(".")[0]:
            yield *path[:depth], name
