"""The context in which edits are packed."""

from collections.abc import Hashable, Mapping, Sequence

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.formats.base import Context, Packed


class Surroundings(Context):
    """Notes the siblings that were read, so that a result is kept only while it holds, and those written."""

    def __init__(self, context: Context) -> None:
        self.name, self._context = context.name, context
        self.inputs: dict[str, Hashable] = {}
        self.written: dict[str, Blob] = {}
        self._is_listed = False

    @property
    def is_unread(self) -> bool:
        return not (self.inputs or self._is_listed)

    def names(self, folder: str = "") -> Sequence[str]:
        self._is_listed = True
        return self._context.names(folder)

    def read(self, name: str) -> Blob | None:
        for other, data in self.written.items():
            if names.fold(other) == names.fold(name):
                return data
        found = self._context.read(name)
        self.inputs[name] = found and found.identity
        return found

    def still_has(self, inputs: Mapping[str, Hashable]) -> bool:
        return all(((found := self.read(name)) and found.identity) == seen for name, seen in inputs.items())

    def taking(self, packed: Packed) -> Packed:
        self.written.update(packed.others)
        return packed
