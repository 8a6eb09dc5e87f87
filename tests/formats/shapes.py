"""Adding, deleting and moving a container's entries by path, as the contract of `reshape` has it."""

from itertools import count

from gdfs.core.blob import EMPTY, Blob
from gdfs.formats.base import NEW, Branch, Context, Entry
from tests.support import opened


class Beside(Context):
    def __init__(self, name="", siblings=()):
        super().__init__(name)
        self.siblings = dict(siblings)

    def read(self, name):
        return self.siblings.get(name)


def by_path(listing, above=""):
    """An entry with no name has its number, as in the tree."""
    found = {}
    for item in listing:
        found[path := above + (item.name or f"{item.slot:04}.bin")] = item
        if isinstance(item, Branch):
            found |= by_path(item.children, path + "/")
    return found


def _editable(listing):
    return [
        item._replace(children=_editable(item.children)) if isinstance(item, Branch) else item
        for item in listing
    ]


class Reshaping:
    """Collects changes, and `done` makes them."""

    def __init__(self, data, name="", siblings=None):
        self.context = Beside(name, {name: Blob.of(data) for name, data in (siblings or {}).items()})
        self._open(opened(data).identity.format)
        self.warnings = []

    def _open(self, container):
        self.container = container
        self.wanted = _editable(container.entries(self.context))
        self._slots = count(NEW)
        self.added = {}

    def _folder_of(self, path):
        above, _, name = path.rpartition("/")
        return by_path(self.wanted)[above].children if above else self.wanted, name

    def add(self, path, content=None):
        """With no content, a folder."""
        folder, name = self._folder_of(path)
        slot = next(self._slots)
        folder.append(Branch(slot, name, []) if content is None else Entry(slot, name, EMPTY))
        self.added[slot] = content
        return self

    def delete(self, path):
        self._folder_of(path)[0].remove(by_path(self.wanted)[path])
        return self

    def move(self, old, new):
        item, (source, _), (target, name) = by_path(self.wanted)[old], *map(self._folder_of, (old, new))
        if source is target:
            source[source.index(item)] = item._replace(name=name)
        else:
            source.remove(item)
            target.append(item._replace(name=name))
        return self

    def done(self):
        kind = type(self.container)
        fills = {
            path.lower(): content
            for path, item in by_path(self.wanted).items()
            if (content := self.added.get(item.slot))
        }
        data = self._noting(self.container.reshape(self.wanted, self.context))
        reshaped = kind(data)
        items = {path.lower(): item for path, item in by_path(reshaped.entries(self.context)).items()}
        if changes := {items[path].slot: Blob.of(content) for path, content in fills.items()}:
            data = self._noting(reshaped.repack(changes, self.context))
        for name, derive in reshaped.derived(self.context).items():
            self.context.siblings[name] = self._noting(derive(data, self.context.read(name)))
        self._open(kind(data))
        return self

    def _noting(self, packed):
        self.warnings += packed.warnings
        self.context.siblings |= packed.others
        return packed.data

    @property
    def data(self):
        return self.container.data.read()

    def tree(self):
        """Each path's bytes, or None for a folder, as of the last `done`."""
        items = by_path(self.container.entries(self.context))
        return {path: item.data.read() if isinstance(item, Entry) else None for path, item in items.items()}
