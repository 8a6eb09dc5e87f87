"""What a save does to the last mod folder, worked out in full before any of it is done."""

from gdfs.core import names
from gdfs.core.errors import PackError
from gdfs.host import Parts
from gdfs.mod.disk import WORK
from gdfs.mod.draft import Draft
from gdfs.mod.edit import Edit, Overridden, Unmatched
from gdfs.mod.folder import file_of, stamp
from gdfs.mod.overlay import Overlay
from gdfs.mod.stack import Stack


class Plan:
    """`drafts` are the one for `path`, and any that are saved along with it. Raises PackError."""

    def __init__(
        self, stack: Stack, path: Parts, drafts: dict[Parts, Draft], serial: int, now: Overlay
    ) -> None:
        self._stack = stack
        folder = stack.folders[-1]
        files = {target: draft.as_file() for target, draft in drafts.items()}
        new = {target: Edit(target, f.data, f.mtime, folder.layer, serial) for target, f in files.items()}
        self.edits = folder.edits | new  # all that the folder will hold
        self.overlay = self._apply(now)
        if Unmatched(new[path]) in self.overlay.remarks:
            raise PackError(f"{'/'.join(path)}: the game has no such entry any more")

        lost = {r.edit for r in self.overlay.remarks if isinstance(r, Overridden) and r.by.serial == serial}
        self.set_aside = folder.moves_aside(
            old for old, edit in self.edits.items() if edit in lost or (old[: len(path)] == path != old)
        )
        for old, _ in self.set_aside:
            del self.edits[old]
        self.moves = list(self.set_aside)
        self.arriving = {target: draft.path for target, draft in drafts.items()}
        self._make_way_for(path)
        self.moves += [(source, target) for target, source in self.arriving.items()]
        self.leaving = [
            file_of(edit) for old, edit in folder.edits.items() if self.edits.get(old) is not edit
        ]
        if len(self.moves) > 1:
            self.overlay = self._apply(self.overlay)

    def _make_way_for(self, path: Parts) -> None:
        """A container that is a plain file in the mod goes to its `.raw`, so that it can be a folder."""
        for above in (path[:depth] for depth in range(1, len(path))):
            if edit := self.edits.pop(above, None):
                inside = (*above, names.RAW, above[-1])
                self.edits[inside] = edit._replace(path=inside)
                self.arriving[inside] = (*WORK, stamp())
                self.moves.append((above, self.arriving[inside]))

    def _apply(self, previous: Overlay) -> Overlay:
        lower = [edit for folder in self._stack.folders[:-1] for edit in folder.edits.values()]
        return Overlay(self._stack.place.root, [*lower, *self.edits.values()], previous)
