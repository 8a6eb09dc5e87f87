"""A container whose edits an earlier run has packed is packed again only when its bytes are wanted.

What is recalled goes by files' times, and so is only its size, time and warnings: never its bytes.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from gdfs.core.blob import Blob
from gdfs.core.errors import Unreadable
from gdfs.formats.registry import Identity
from gdfs.overlay.diagnostics import Caution
from gdfs.overlay.edits import Edit, Edits
from gdfs.overlay.findings import Finding
from gdfs.overlay.memo import Applied, Memo
from gdfs.overlay.nodes import EditedFile
from gdfs.tree.node import Children, File


def packing_of(file: File, edits: Edits, *settings: object) -> Finding | None:
    """None if an edit could not be known again."""
    items: list[object] = []
    for item in edits:
        if not isinstance(item, Edit):
            items.append(item)
        elif fingerprint := item.data.fingerprint:
            items.append((item.path, item.label, item.rank, fingerprint))
        else:
            return None
    return Finding(file, "packing", file.mtime, settings, items)


def summary(applied: Applied) -> list[Any] | None:
    """None if there is more to it than a summary can tell."""
    node = applied.node
    warnings = [
        [list(diagnostic.path), diagnostic.cause, list(diagnostic.layers)]
        for diagnostic in applied.diagnostics
        if isinstance(diagnostic, Caution)
    ]
    if applied.siblings or len(warnings) < len(applied.diagnostics) or not isinstance(node, EditedFile):
        return None
    return [node.stored.size, node.mtime, warnings] if node.is_folder and node.stored.is_whole else None


def recalled(file: File, edits: Edits, finding: Finding, pack: Callable[[Memo], Applied]) -> Applied | None:
    if not (known := finding.recall()):
        return None
    size, mtime, warnings = known
    node = Recalled(file, edits, size, mtime, _Packing(finding, known, pack))
    return Applied(
        node,
        [Caution(tuple(path), cause, tuple(layers)) for path, cause, layers in warnings],
        {},
        {file.slot: node.stored},
    )


class _Packing:
    """For any thread."""

    def __init__(self, finding: Finding, known: list[Any], pack: Callable[[Memo], Applied]) -> None:
        self._finding, self._known, self._pack = finding, known, pack
        self._lock = threading.Lock()
        self.done: tuple[EditedFile, Memo] | None = None

    def node(self) -> EditedFile:
        with self._lock:
            if not self.done:
                applied = self._pack(memo := Memo())
                if (found := summary(applied)) != self._known:
                    self._finding.forget()
                if not (found and found[0] == self._known[0] and isinstance(applied.node, EditedFile)):
                    raise Unreadable("its edits changed while it was in use")
                self.done = applied.node, memo
            return self.done[0]


class Recalled(EditedFile):
    __slots__ = ("_packing",)

    def __init__(self, base: File, edits: Edits, size: int, mtime: int, packing: _Packing) -> None:
        stored = Blob.lazy(size, lambda: packing.node().stored)
        File.__init__(self, base.name, mtime, stored, base.site, base.slot, base.opener)
        self._packing, self.causes, self.has_raw = packing, (edits,), True

    def __getattr__(self, name: str) -> Any:
        """For the slots that are left unset."""
        return getattr(self._packing.node(), name)

    @property
    def identity(self) -> Identity:
        return self._packing.node().identity

    @property
    def is_folder(self) -> bool:
        return True

    def entries(self) -> Children:
        return self._packing.node().entries()

    @property
    def is_packed(self) -> bool:
        return bool(self._packing.done)

    def memo(self) -> Memo:
        """From which its next edit can start."""
        return self._packing.done[1] if self._packing.done else Memo()
