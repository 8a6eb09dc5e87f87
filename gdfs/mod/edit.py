"""An edit, and what can be said of one once it has been tried."""

from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.host import Parts


class Edit(NamedTuple):
    path: Parts  # in its mod folder, which is its path in the mount
    data: Blob
    mtime: int
    layer: int  # which of the mod folders it is in
    serial: int = 0  # rises with each save; it only tells a save from what that save supersedes

    @property
    def rank(self) -> tuple[int, int]:
        return self.layer, self.serial

    @property
    def label(self) -> str:
        return "/".join(self.path)


class Overridden(NamedTuple):
    edit: Edit
    by: Edit


class Unmatched(NamedTuple):
    edit: Edit


class Caution(NamedTuple):
    text: str


Remark = Overridden | Unmatched | Caution
