"""A source with mod folders laid over it, later ones on top."""

import os
from collections.abc import Sequence
from pathlib import Path

from gdfs.core.errors import GdfsError
from gdfs.mod.edit import Edit
from gdfs.mod.folder import ModFolder
from gdfs.mod.overlay import Overlay
from gdfs.place import Place


class Stack:
    def __init__(self, place: Place, folders: Sequence[Path], force: bool = False) -> None:
        """With `force`, a mod that was made for another release of the game is applied all the same."""
        self.place = place
        self.force = force
        tops = [Path(os.path.realpath(folder)) for folder in folders]
        for layer, top in enumerate(tops):
            check_apart(place, top)
            if any(top.is_relative_to(other) or other.is_relative_to(top) for other in tops[:layer]):
                raise GdfsError(f"{top}: it is given twice, or one mod folder lies inside another")
        self.folders = [ModFolder(top, layer) for layer, top in enumerate(tops)]

    @property
    def edits(self) -> list[Edit]:
        return [edit for folder in self.folders for edit in folder.edits.values()]

    def apply(self, previous: Overlay | None = None) -> Overlay:
        return Overlay(self.place.root, self.edits, previous)

    def check_release(self) -> None:
        for folder in () if self.force else self.folders:
            if strangers := folder.for_another_release(self.place.root):
                more = f" and {len(strangers) - 1} more" if len(strangers) > 1 else ""
                raise GdfsError(
                    f"{folder.disk.top}: this mod was made for another release of the game, which differs at "
                    f"{strangers[0].label}{more}; add --force to apply it anyway"
                )


def check_apart(place: Place, folder: Path) -> None:
    if place.overlaps(folder) or Path(os.path.realpath(place.source.path)).is_relative_to(
        os.path.realpath(folder)
    ):
        raise GdfsError(f"{folder}: a mod folder cannot hold the source, or lie inside it")
