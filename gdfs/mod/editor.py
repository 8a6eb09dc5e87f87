"""Saving into the last mod folder, and keeping the modded tree up to date."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count

from gdfs import names
from gdfs.errors import GdfsError, PackError, describe
from gdfs.host import Parts
from gdfs.mod import manifest
from gdfs.mod.disk import NOT_EDITS, REFUSED, WORK, ModFile, Move
from gdfs.mod.draft import Draft
from gdfs.mod.edit import Caution, Edit, Overridden, Unmatched
from gdfs.mod.folder import file_of, stamp
from gdfs.mod.notes import Notes, Refusal, reserve_room
from gdfs.mod.overlay import Overlay
from gdfs.mod.stack import Stack
from gdfs.nodes import File

log = logging.getLogger(__name__)


class Editor:
    """`overlay` and `notes` are replaced, never changed, so a reader needs no lock."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._folder = stack.folders[-1]
        self.disk = self._folder.disk
        self.lock = threading.RLock()  # held for the whole of a change
        self._serials = count(1)
        self.disk.become_the_writer()
        reserve_room(self.disk)
        self._stamp = manifest.stamp(self.disk)
        self._folder.scan()
        self.notes = Notes.read(self.disk)
        stack.check_release()
        self.overlay = Overlay(stack.place.root, [])
        self._show(stack.apply())

    def catch_up(self) -> None:
        """Cheap enough for every request."""
        if manifest.stamp(self.disk) != self._stamp:
            self.refresh()

    def refresh(self, has_source_changed: bool = False) -> None:
        """Take in what others did. If that cannot be packed, the last good state stays."""
        with self.lock:
            seen = manifest.stamp(self.disk)
            try:
                has_changed = [folder.scan() for folder in self._stack.folders]
                if seen != self._stamp:
                    self.notes = Notes.read(self.disk)
                if has_source_changed:
                    self._stack.check_release()
                if has_source_changed or any(has_changed):
                    self._show(self._stack.apply(self.overlay))
            except (GdfsError, OSError) as error:
                log.error("%s", describe(error))
            self._stamp = seen

    def save(self, path: Parts, draft: Draft) -> ModFile:
        """Make the draft the edit at `path`, or raise and change nothing."""
        if path[0].lower() in NOT_EDITS:
            raise PackError(f"{'/'.join(path)}: a mod folder keeps the name {path[0]} for itself")
        with self.lock:
            self.catch_up()
            kept_in_place = self._table_as_it_is(path)
            try:
                drafts = {path: draft} | kept_in_place
                return self._commit(path, drafts)
            finally:
                for extra in kept_in_place.values():
                    extra.discard()

    def _table_as_it_is(self, path: Parts) -> dict[Parts, Draft]:
        """Saving one row of a table sets its edited CSV aside. The other rows must not go back with it."""
        folder = self._stack.place.tree.find(self.overlay.root, path[:-1])
        views = {view.name for view in folder.views_inside()}
        if not views or path[-1] not in folder.entries() or not isinstance(folder, File):
            return {}
        if not any(edit.path[:-1] == path[:-1] and edit.path[-1] in views for edit in self._stack.edits):
            return {}
        return {(*path[:-1], names.RAW, folder.name): Draft(self.disk, folder.stored)}

    def _commit(self, path: Parts, drafts: dict[Parts, Draft]) -> ModFile:
        serial = next(self._serials)
        files = {target: draft.as_file() for target, draft in drafts.items()}
        new = {
            target: Edit(target, f.data, f.mtime, self._folder.layer, serial) for target, f in files.items()
        }
        old = self._folder.edits
        lower = [edit for edit in self._stack.edits if edit.layer != self._folder.layer]
        edits = old | new
        overlay = Overlay(self._stack.place.root, [*lower, *edits.values()], self.overlay)
        if Unmatched(new[path]) in overlay.remarks:
            raise PackError(f"{'/'.join(path)}: the game has no such entry any more")

        superseded = [p for p in old if p not in new and self._is_superseded(old[p], path, serial, overlay)]
        moves = self._folder.moves_aside(superseded)
        arrivals = {target: draft.path for target, draft in drafts.items()}
        for above in (path[:depth] for depth in range(1, len(path))):
            if above in old and above not in superseded:  # a file there would be in the way of a folder
                inside = (*above, names.RAW, above[-1])
                arrivals[inside] = (*WORK, stamp())
                moves.append((above, arrivals[inside]))
                edits[inside] = edits.pop(above)._replace(path=inside)
                files[inside] = file_of(edits[inside])
        moves += [(source, target) for target, source in arrivals.items()]
        edits = {target: edit for target, edit in edits.items() if target not in superseded}
        if len(moves) > 1:
            overlay = Overlay(self._stack.place.root, [*lower, *edits.values()], overlay)

        for draft in drafts.values():
            draft.sync()
        for leaving in old.keys() & {*new, *(source for source, _ in moves)}:
            file_of(old[leaving]).keep_open()
        self._write(moves, list(arrivals), list(edits))
        for target, file in files.items():
            file.path = self.disk.path(target)
        self._folder.edits = edits
        self._show(overlay)
        log.info("saved %s (%d bytes)", "/".join(path), new[path].data.size)
        for source, target in moves[: len(superseded)]:
            log.info("set aside %s, to %s", "/".join(source), self.disk.path(target))
        with suppress(OSError):  # the save stands
            self._note(self.notes.without(path))
        return files[path]

    @staticmethod
    def _is_superseded(edit: Edit, path: Parts, serial: int, overlay: Overlay) -> bool:
        is_in_the_way = edit.path[: len(path)] == path
        return is_in_the_way or any(
            isinstance(remark, Overridden) and remark.edit is edit and remark.by.serial == serial
            for remark in overlay.remarks
        )

    def _write(self, moves: list[Move], arriving: list[Parts], staying: list[Parts]) -> None:
        """The manifest goes first: a hash for an edit that never arrives does no harm."""
        root, checked = self._stack.place.root, () if self._stack.force else self._folder.edits
        hashes = {
            "/".join(path): manifest.hash_of_original(root, path)
            for path in arriving
            if path not in checked or "/".join(path) not in self._folder.replaced
        }
        with self._alone():
            known = self._folder.replaced
            if not hashes.items() <= known.items():
                wanted = {*map("/".join, staying), *("/".join(source) for source, _ in moves)}
                replaced = {path: old for path, old in known.items() if path in wanted} | hashes
                manifest.write(self.disk, replaced)
                self._folder.replaced = replaced
            self.disk.move_together(moves)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Our own change to the manifest is no news, but a revert that came just before it is."""
        with self.disk.locked():
            is_current = manifest.stamp(self.disk) == self._stamp
            try:
                yield
            finally:
                self._stamp = manifest.stamp(self.disk) if is_current else object()

    def refuse(self, path: Parts, cause: str, draft: Draft | None) -> ModFile | None:
        """Record why a save failed, and keep its bytes. The name shows the last good state again."""
        kept, file = "", None
        with self.lock:
            if draft:
                target, file = (*REFUSED, f"{stamp()}-{path[-1][-60:]}"), draft.as_file()
                file.keep_open()
                with suppress(OSError, GdfsError):
                    self.disk.move_together([(draft.path, target)])
                    kept = "/".join(target)
            log.error("refused: %s%s", cause, kept and f"; its bytes are in {self.disk.path((kept,))}")
            with suppress(OSError):
                self._note(
                    Notes(self.notes.removed - {path}, self.notes.refused | {path: Refusal(cause, kept)})
                )
        return file

    def set_removed(self, top: Parts, removed: Iterable[Parts]) -> None:
        """Say which names are hidden at `top` and under it. Their slots keep their last content."""
        with self.lock:
            self._note(replace(self.notes, removed=self.notes.without(top).removed.union(removed)))

    def _note(self, notes: Notes) -> None:
        if notes != self.notes:
            self.notes = notes
            with self.disk.locked():
                notes.write(self.disk)

    def _show(self, overlay: Overlay) -> None:
        known = set(self.overlay.remarks)
        for remark in overlay.remarks:
            if isinstance(remark, Caution) and remark not in known:
                log.warning("%s", remark.text)
        self.overlay = overlay
