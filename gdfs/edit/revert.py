"""Making a path what it is without this mod."""

from typing import NamedTuple

from gdfs.core.errors import GdfsError
from gdfs.core.names import RAW, Parts, folded, is_within
from gdfs.core.trie import Trie
from gdfs.edit.covering import adopt, covers, edits_of
from gdfs.edit.following import shaping_of
from gdfs.edit.renames import Shapes
from gdfs.edit.slots import keep_later_slots
from gdfs.edit.trial import Trial
from gdfs.mod.files import SET_ASIDE, stamp
from gdfs.mod.ledger import Record
from gdfs.mod.scan import file_of
from gdfs.mod.state import HIDDEN, RENAMED


class _Away(NamedTuple):
    path: Parts  # where what the record deletes or moves belongs, folded
    record: Record


def revert(trial: Trial, path: Parts) -> None:
    """Undo all at `path`, under it and of its views, and what a mount has pending there."""
    path = path[: path.index(RAW)] if RAW in path else path
    trial.settled()
    adopt(trial, path)
    before = trial.state
    undone, places = _entangled(trial.shapes, path)
    if path and edits_of(trial, path) and not trial.shapes.is_added(path):
        keep_later_slots(trial, path)
    trial.drop(edit for place in places for edit in edits_of(trial, place))
    trial.declare(undone, (), must_pack=False)
    _revert_pending(trial, path)
    if trial.state == before:
        raise GdfsError(f"{'/'.join(path) or '.'}: {_why_not(trial, path)}")
    trial.untried.note_save(())
    trial.warnings += [
        f"{shaping_of(record, trial.mod.layer).label} is undone too, as it was in the way"
        for record in undone
        if not any(is_within(folded(end), folded(path)) for end in _ends(Shapes.of(before.shapes), record))
    ]


def _why_not(trial: Trial, path: Parts) -> str:
    gone = [record.path for record in trial.shapes.leading_to(path) if record.kind == "delete"]
    if gone and not trial.find(path):
        return f"it went with {'/'.join(gone[0])}, so revert that"
    return f"{trial.mod.top} has no edit there"


def _entangled(shapes: Shapes, path: Parts) -> tuple[list[Record], list[Parts]]:
    """The changes of shape with an end in `path`, then those at their other ends; and all these places."""
    leaving = (record for record in shapes.records if record.kind in ("delete", "move"))
    away = Trie[_Away]().changed((), (_Away(folded(shapes.home_of(record)), record) for record in leaving))
    undone: dict[Record, None] = {}
    places = [path]
    for place in places:
        for record in *shapes.within(place), *(found.record for found in away.at(folded(place))):
            if record not in undone:
                undone[record] = None
                places += [end for end in _ends(shapes, record) if not is_within(folded(end), folded(place))]
    return list(undone), places


def _ends(shapes: Shapes, record: Record) -> list[Parts]:
    arrives, leaves = record.kind != "delete", record.kind in ("delete", "move")
    return [record.path] * arrives + [shapes.home_of(record)] * leaves


def _revert_pending(trial: Trial, path: Parts) -> None:
    """A rename is undone by either of its names."""
    state, root = trial.state, trial.tried.root
    renames = [
        (note.path, note.origin)
        for note in state.notes
        if note.kind == RENAMED and state.note(HIDDEN, note.origin)
    ]
    both_ends = {end for ends in renames if any(covers(root, path, end) for end in ends) for end in ends}
    notes = [note for note in state.notes if covers(root, path, note.path) or note.path in both_ends]
    scratch = [f for f in state.scratch if is_within(folded(f.path), folded(path)) or f.path in both_ends]
    trial.state = state._replace(notes=state.notes.changed(notes), scratch=state.scratch.changed(scratch))
    aside = *SET_ASIDE, stamp()
    trial.kept += [(file_of(file).location, (*aside, *file.path)) for file in scratch]
