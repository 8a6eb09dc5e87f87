"""Changes to the last mod, which are all kept or none is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec

from gdfs.core.blob import Blob
from gdfs.core.names import RAW, Parts
from gdfs.edit import pending
from gdfs.edit import revert as reverting
from gdfs.edit import save as saving
from gdfs.edit import structure as shaping
from gdfs.edit.applier import Applier
from gdfs.edit.snapshot import Snapshot
from gdfs.edit.trial import Trial
from gdfs.mod.files import Move
from gdfs.mod.folder import ModFolder
from gdfs.tree.node import File

P = ParamSpec("P")


def _step(take: Callable[Concatenate[Trial, P], None]) -> Callable[Concatenate[Transaction, P], None]:
    @wraps(take)
    def recorded(self: Transaction, /, *args: P.args, **kwargs: P.kwargs) -> None:
        with self.all_or_nothing():
            take(self, *args, **kwargs)
        self._taken.append(lambda: take(self, *args, **kwargs))

    return recorded


class Transaction(Trial):
    """A trial that remembers its steps, to take them again if another process commits first."""

    write = _step(saving.write)

    add = _step(shaping.add)
    mkdir = _step(shaping.mkdir)
    make_folders = _step(shaping.make_folders)
    delete = _step(shaping.delete)
    move = _step(shaping.move)

    revert = _step(reverting.revert)

    put_scratch = _step(pending.put_scratch)
    drop_scratch = _step(pending.drop_scratch)
    move_pending = _step(pending.move)
    forget_pending = _step(pending.forget)
    note = _step(pending.note)
    refuse = _step(pending.refuse)

    def __init__(self, applier: Applier, mod: ModFolder, snapshot: Snapshot) -> None:
        super().__init__(applier, mod, snapshot)
        self._taken: list[Callable[[], None]] = []
        self.set_aside: Sequence[Move] = ()  # known once it is committed

    def replay(self, snapshot: Snapshot) -> None:
        self.start(snapshot)
        for step in self._taken:
            step()

    def close(self) -> None:
        super().close()
        self._taken.clear()  # they refer to this, which would keep its snapshots until a collection

    def save(self, path: Parts, content: Blob, *, may_add: bool) -> None:
        """As commands and scripts write. A container's path stands for its `.raw`, so the bytes must open."""
        if isinstance(node := self.find(path), File) and node.is_folder and node.has_raw:
            path = *path, RAW, node.name
        (self.add if may_add and not self.is_slot(path) else self.write)(path, self.file_for(content))

    def container_of(self, path: Parts) -> Parts:
        return path[: shaping.container_depth(self, path)]

    def is_slot(self, path: Parts) -> bool:
        return saving.is_slot(self, path)

    def is_plain_folder(self, path: Parts) -> bool:
        node = self.find(path)
        return bool(node and node.is_folder and not (path and isinstance(node, File)))
