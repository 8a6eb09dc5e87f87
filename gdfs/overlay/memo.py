"""What the overlay last worked out at each place, so that a save costs only the containers above it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from gdfs.core.blob import Blob
from gdfs.formats.base import Packed
from gdfs.overlay.diagnostics import Diagnostic, Diagnostics
from gdfs.overlay.edits import Edit
from gdfs.tree.node import File, Node

_NONE: Mapping[str, Any] = {}


class Applied(NamedTuple):
    node: Node
    diagnostics: Sequence[Diagnostic] = ()
    siblings: Mapping[str, Blob] = {}  # the files beside it that must change too
    changes: Mapping[int, Blob] = {}  # what its container is to hold, by slot


class Memo:
    """A large mod has one for each edit, so most of this is left to the class's own values."""

    key: object = None
    applied: Applied | None = None
    inputs: Mapping[str, Hashable] = _NONE  # the siblings that it was made from
    below: Mapping[str, Memo] = _NONE
    whole: tuple[Edit, File] | None = None  # a container that is replaced
    _basis: Hashable = None
    _steps: Mapping[str, tuple[Hashable, Node, Packed | None, Diagnostics]] = _NONE

    def take_over(self, other: Memo) -> None:
        """Go on from the same work, which was done elsewhere."""
        vars(self).update(vars(other))

    def rebase(self, basis: Hashable) -> None:
        """What was worked out for a folder's entries holds only while they are the same bytes."""
        if self._basis != basis:
            self._basis, self.below = basis, {}

    def step(
        self,
        name: str,
        key: Hashable,
        make: Callable[[Diagnostics], tuple[Node, Packed | None]],
        diagnostics: Diagnostics,
    ) -> tuple[Node, Packed | None]:
        """One that comes before the entries' edits, and so outlasts a change of those."""
        if name not in self._steps or self._steps[name][0] != key:
            own = Diagnostics()
            self._steps = {**self._steps, name: (key, *make(own), own)}
        _, node, packed, own = self._steps[name]
        diagnostics += own
        return node, packed
