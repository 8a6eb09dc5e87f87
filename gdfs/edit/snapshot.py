"""The modded game at one moment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.edit import release
from gdfs.edit.stack import Stacked
from gdfs.mod.state import State
from gdfs.overlay.diagnostics import Diagnostic, Failed
from gdfs.tree.location import Location
from gdfs.tree.node import Node, SingleFileRoot


@dataclass(eq=False)
class Snapshot:
    """Reading it takes no lock. While it is kept, so are the mods' files that it is made of."""

    location: Location
    source: Node  # the root without edits
    root: Node
    diagnostics: Sequence[Diagnostic]
    others: Mapping[str, Blob]  # the files beside the source that must change with it
    mods: Sequence[Path]
    states: Sequence[State]
    stacked: Stacked
    release_mismatches: Sequence[list[Parts]]  # for each mod, where it was made for another release
    force: bool
    as_of: int = 0

    @property
    def state(self) -> State:
        """Of the last mod, which takes the writes."""
        return self.states[-1] if self.states else State()

    @property
    def original(self) -> Node:
        """What the source's path names. Unless that is a folder or a container, the root stands around it."""
        return self.source if self.is_folder else next(iter(self.source.entries().values()))

    @property
    def node(self) -> Node:
        """The same, with its edits."""
        return self.root if self.is_folder else next(iter(self.root.entries().values()))

    @property
    def is_folder(self) -> bool:
        return not isinstance(self.source, SingleFileRoot)

    def check(self) -> None:
        """Raises unless every edit is applied."""
        if causes := [self.refusal] if self.refusal else self.failures:
            more = f" (and {len(causes) - 1} more; gdfs status lists them)" if len(causes) > 1 else ""
            raise GdfsError(causes[0] + more)

    @property
    def refusal(self) -> str | None:
        """Why a mod is not applied at all."""
        found = zip(self.mods, self.release_mismatches, strict=True) if not self.force else ()
        return next((release.refusal(top, paths) for top, paths in found if paths), None)

    @property
    def failures(self) -> list[str]:
        return list(
            dict.fromkeys(
                diagnostic.text for diagnostic in self.diagnostics if isinstance(diagnostic, Failed)
            )
        )
