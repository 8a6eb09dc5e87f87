"""Saving into the last mod folder, and keeping the modded tree up to date."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count

from gdfs.core import names
from gdfs.core.errors import GdfsError, PackError, describe
from gdfs.host import Parts
from gdfs.mod import manifest
from gdfs.mod.disk import NOT_EDITS, REFUSED, ModFile
from gdfs.mod.draft import Draft
from gdfs.mod.edit import Caution
from gdfs.mod.folder import file_of, stamp
from gdfs.mod.notes import Notes, Refusal, reserve_room
from gdfs.mod.overlay import Overlay
from gdfs.mod.plan import Plan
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
        self._has_source_changed = self._have_edits_changed = False
        self._trouble: str | None = None  # so that one that lasts is logged once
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
            seen, trouble = manifest.stamp(self.disk), None
            self._has_source_changed |= has_source_changed
            try:
                for folder in self._stack.folders:
                    self._have_edits_changed |= folder.scan()
                if seen != self._stamp:
                    self.notes = Notes.read(self.disk)
                self._apply_again()
            except (GdfsError, OSError) as error:
                if (trouble := describe(error)) != self._trouble:
                    log.error("%s", trouble)
            self._stamp, self._trouble = seen, trouble

    def _apply_again(self) -> None:
        source, edits = self._has_source_changed, self._have_edits_changed
        self._has_source_changed = self._have_edits_changed = False
        if source:
            self._stack.check_release()
        if source or edits:
            self._show(self._stack.apply(self.overlay))

    def save(self, path: Parts, draft: Draft) -> ModFile:
        """Make the draft the edit at `path`, or raise and change nothing."""
        if path[0].lower() in NOT_EDITS:
            raise PackError(f"{'/'.join(path)}: a mod folder keeps the name {path[0]} for itself")
        if link := next((link for link in self._folder.links if link[: len(path)] == path != link), None):
            raise PackError(f"{'/'.join(path)}: a link is in its way in the mod folder: {'/'.join(link)}")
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
        plan = Plan(self._stack, path, drafts, next(self._serials), self.overlay)
        for draft in drafts.values():
            draft.sync()
        for file in plan.leaving:
            file.keep_open()
        self._write(plan)
        for target in plan.arriving:
            file_of(plan.edits[target]).path = self.disk.path(target)
        self._folder.edits = plan.edits
        self._show(plan.overlay)
        log.info("saved %s (%d bytes)", "/".join(path), plan.edits[path].data.size)
        for source, target in plan.set_aside:
            log.info("set aside %s, to %s", "/".join(source), self.disk.path(target))
        with suppress(OSError):  # the save stands
            self._note(self.notes.without(path))
        return file_of(plan.edits[path])

    def _write(self, plan: Plan) -> None:
        """The manifest goes first: a hash for an edit that never arrives does no harm."""
        root, checked = self._stack.place.root, () if self._stack.force else self._folder.edits
        hashes = {
            "/".join(path): manifest.hash_of_original(root, path)
            for path in plan.arriving
            if path not in checked or "/".join(path) not in self._folder.replaced
        }
        with self._alone():
            known = self._folder.replaced
            if not hashes.items() <= known.items():
                wanted = set(
                    map("/".join, self._folder.edits)
                )  # until the moves are done, all are still there
                replaced = {path: old for path, old in known.items() if path in wanted} | hashes
                manifest.write(self.disk, replaced)
                self._folder.replaced = replaced
            self.disk.move_together(plan.moves)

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
