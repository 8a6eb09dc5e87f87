"""Changes to the last mod, which are all kept or none is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec

from gdfs.core.blob import Blob
from gdfs.core.names import RAW, Parts
from gdfs.edit import pending, save, structure
from gdfs.edit.revert import revert
from gdfs.edit.snapshot import Snapshot, SnapshotMaker
from gdfs.edit.staging import Staging
from gdfs.mod.files import Move
from gdfs.mod.folder import ModFolder
from gdfs.tree.lookup import is_slot
from gdfs.tree.node import File

P = ParamSpec("P")


def _step(take: Callable[Concatenate[Staging, P], None]) -> Callable[Concatenate[Transaction, P], None]:
    @wraps(take)
    def recorded(self: Transaction, /, *args: P.args, **kwargs: P.kwargs) -> None:
        with self.all_or_nothing():
            take(self, *args, **kwargs)
        self._taken.append(lambda: take(self, *args, **kwargs))

    return recorded


class Transaction(Staging):
    """The steps that can be taken. It remembers them, to take them again if another process commits first."""

    write = _step(save.write)

    add = _step(structure.add)
    mkdir = _step(structure.mkdir)
    make_folders = _step(structure.make_folders)
    delete = _step(structure.delete)
    move = _step(structure.move)
    take_shapes = _step(structure.take_shapes)

    revert = _step(revert)

    put_scratch = _step(pending.put_scratch)
    drop_scratch = _step(pending.drop_scratch)
    move_pending = _step(pending.move)
    forget_pending = _step(pending.forget)
    note = _step(pending.note)
    refuse = _step(pending.refuse)

    def __init__(self, maker: SnapshotMaker, mod: ModFolder, snapshot: Snapshot) -> None:
        super().__init__(maker, mod, snapshot)
        self._taken: list[Callable[[], None]] = []
        self.set_aside: Sequence[Move] = ()  # known once it is committed

    def replay(self, maker: SnapshotMaker, snapshot: Snapshot) -> None:
        self._maker = maker
        self._start(snapshot)
        for step in self._taken:
            step()

    def close(self) -> None:
        super().close()
        self._taken.clear()  # they refer to this, which would keep its snapshots until a collection

    def is_slot(self, path: Parts) -> bool:
        return bool(self.find(path)) or is_slot(self.root_to_list(path[:-1]), path)

    def save(self, path: Parts, content: Blob, *, may_add: bool) -> None:
        """Write as commands do. A container's path stands for its `.raw`, so the bytes must open."""
        if isinstance(node := self.find(path), File) and node.is_folder and node.has_raw:
            path = *path, RAW, node.raw_name
        (self.add if may_add and not node else self.write)(path, self.file_for(content))

    def container_of(self, path: Parts) -> Parts:
        return path[: structure.container_depth(self, path)]

    def is_plain_folder(self, path: Parts) -> bool:
        node = self.find(path)
        return bool(node and node.is_folder and not (path and isinstance(node, File)))
