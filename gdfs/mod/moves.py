"""Which files must move, and which lines be appended, to take a mod folder from one state to the next."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from gdfs.core.names import Parts, is_within
from gdfs.mod.files import OLD, SCRATCH, SET_ASIDE, WORK, Disk, ModFile, Move, stamp
from gdfs.mod.journal import Plan
from gdfs.mod.ledger import Record, lines_for
from gdfs.mod.scan import file_of
from gdfs.mod.state import State


class Moves:
    """Edits that go are set aside, but for those that a save `replaced`. Those stay only while they are read.

    `kept` are drafts and scratch files that become no edit, and where to keep them.
    """

    def __init__(
        self, disk: Disk, old: State, new: State, replaced: Collection[object], kept: Sequence[Move]
    ) -> None:
        self._disk, self._old, self._new = disk, old, new
        self.arriving = {file_of(edit): edit.path for edit in old.edits.lacking(new.edits)}
        self.arriving |= {file_of(edit): (*SCRATCH, *edit.path) for edit in old.scratch.lacking(new.scratch)}
        self.set_aside = [move for move in kept if not is_within(move[0], WORK)]
        self._arrive = [move for move in kept if is_within(move[0], WORK)]
        self._leave: list[Move] = []
        for file, target in self.arriving.items():
            self._bring(file.location, target)
        aside, taken = (*SET_ASIDE, stamp()), {source for source, _ in kept}
        for edit in *new.edits.lacking(old.edits), *new.scratch.lacking(old.scratch):
            file = file_of(edit)
            if file in self.arriving or file.location in taken or not os.path.lexists(file.path):
                continue
            if edit in replaced or is_within(file.location, SCRATCH):
                self._retire(file)
            else:
                self.set_aside.append((file.location, (*aside, *edit.path)))

    def _bring(self, source: Parts, target: Parts) -> None:
        """By way of `work`, since its target may be another's source, or lie inside its own."""
        if not is_within(source, WORK):
            self._leave.append((source, source := self._disk.new_name()))
        self._arrive.append((source, target))

    def _retire(self, file: ModFile) -> None:
        """A second name lets one rename replace a file that others still read, and that needs no journal."""
        retired = *OLD, f"{time.time_ns()}-{file.signature}"
        if os.name == "posix" and [target for _, target in self._arrive] == [file.location]:
            self._disk.check_parents(retired, make=True)
            with suppress(OSError):
                os.link(file.path, self._disk.path(retired), follow_symlinks=False)
                return
        self._leave.append((file.location, retired))

    def plan(self) -> tuple[Plan, bool]:
        """With whether it needs no journal: a hash whose edit never arrives does no harm."""
        old, new = self._old, self._new
        declared, undeclared = _lacking(old.shapes, new.shapes), _lacking(new.shapes, old.shapes)
        gone, come = new.hashes.lacking(old.hashes), old.hashes.lacking(new.hashes)
        lines = {
            "edits": lines_for([*gone, *undeclared], [*come, *declared]),
            "notes": lines_for(new.notes.lacking(old.notes), old.notes.lacking(new.notes)),
        }
        leave = [*self._leave, *self.set_aside]
        is_simple = len(self._arrive) < 2 and not (leave or declared or undeclared or lines["notes"])
        return Plan(leave, self._arrive, {name: text for name, text in lines.items() if text}), is_simple


def _lacking(old: Sequence[Record], new: Sequence[Record]) -> list[Record]:
    if old is new:
        return []
    known = set(old)
    return [record for record in new if record not in known]
