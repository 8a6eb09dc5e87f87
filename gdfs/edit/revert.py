"""Making a path what it is without this mod."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, PackError
from gdfs.core.names import Parts, folded, is_within
from gdfs.core.trie import Trie
from gdfs.edit.renames import Shapes
from gdfs.edit.save import side_edits_of, write_others
from gdfs.edit.stack import shaping_of
from gdfs.edit.staging import Staging
from gdfs.edit.structure import declare_filled_slots
from gdfs.mod.files import SET_ASIDE, file_of, stamp
from gdfs.mod.ledger import Record
from gdfs.mod.state import HIDDEN, RENAMED
from gdfs.tree.context import resolved
from gdfs.tree.lookup import file_at, home_of, lookup, without_raw
from gdfs.tree.views import ViewFile


class _Away(NamedTuple):
    path: Parts  # where what the record deletes or moves belongs, folded
    record: Record


def revert(change: Staging, path: Parts) -> None:
    """Undo all at `path`, under it and of its views, and what a mount has pending there."""
    path = without_raw(path)
    entry, before = home_of(change.applied().root, path), change.state
    change.adopt(path)
    side_edits: Mapping[str, Blob] = {}
    if path and change.edits_of(path):
        if base := file_at(change.baseline(entry), path):
            side_edits = side_edits_of(change, entry, change.find(entry), base.data)
        elif not change.shapes.is_added(path):
            declare_filled_slots(change, path[:-1])
    shapes = change.shapes
    undone, places = _entangled(shapes, path)
    change.drop(edit for place in places for edit in change.edits_of(place))
    change.declare(undone, (), must_pack=False)
    _revert_pending(change, path)
    if change.state == before:
        if not (others := _edited_through(change, path, entry)):
            raise GdfsError(f"{'/'.join(path) or '.'}: {_why_not(change, path, entry)}")
        for other in others:
            revert(change, other)
    change.stale.add(())
    write_others(change, entry, side_edits)
    change.warnings += [
        f"{shaping_of(record, change.mod.layer).label} is undone too, as it was in the way"
        for record in undone
        if not any(is_within(folded(end), folded(path)) for end in _ends(shapes, record))
    ]


def _edited_through(change: Staging, path: Parts, source: Parts) -> list[Parts]:
    """Return the other entries whose edits show in the view at `path`, and that it saves to."""
    view, unedited = lookup(change.snapshot.root, path), lookup(change.baseline(path), path)
    with suppress(PackError):
        if isinstance(view, ViewFile) and view.view.apply and unedited:
            others = change.encoder.apply(view.source, view.path, unedited.data, view.context).others
            paths = filter(None, (resolved(source[:-1], name) for name in others))
            return [other for other in paths if change.edits_of(other)]
    return []


def _why_not(change: Staging, path: Parts, source: Parts) -> str:
    if change.state.edits.get(source):
        return f"the mod holds its source, so revert {'/'.join(source)}"
    if (gone := change.shapes.deleting_above(path)) and not change.find(path):
        return f"it went with {'/'.join(gone)}, so revert that"
    return f"{change.mod.top} has no edit there"


def _entangled(shapes: Shapes, path: Parts) -> tuple[list[Record], list[Parts]]:
    """Return the changes of shape that have an end in `path` or are in their way, and all their ends."""
    leaving = (record for record in shapes.records if record.kind in ("delete", "move"))
    away = Trie[_Away]().changed((), (_Away(folded(shapes.place_of(record)), record) for record in leaving))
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
    return [record.path] * arrives + [shapes.place_of(record)] * leaves


def _revert_pending(change: Staging, path: Parts) -> None:
    """Undo what a mount has pending at `path`. A rename is undone by either of its names."""
    state = change.state
    renames = [
        (note.path, note.origin)
        for note in state.notes
        if note.kind == RENAMED and state.note(HIDDEN, note.origin)
    ]
    both_ends = {end for ends in renames if any(change.covers(path, end) for end in ends) for end in ends}
    notes = [note for note in state.notes if change.covers(path, note.path) or note.path in both_ends]
    scratch = [f for f in state.scratch if is_within(folded(f.path), folded(path)) or f.path in both_ends]
    change.state = state._replace(notes=state.notes.changed(notes), scratch=state.scratch.changed(scratch))
    aside = *SET_ASIDE, stamp()
    change.kept += [(file_of(file).location, (*aside, *file.path)) for file in scratch]
