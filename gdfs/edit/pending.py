"""What a mount shows that is no part of the mod: scratch files, and notes on names."""

from collections.abc import Iterable

from gdfs.core.names import Parts
from gdfs.edit.staging import Staging
from gdfs.mod import files
from gdfs.mod.files import ModFile
from gdfs.mod.ledger import Record
from gdfs.mod.state import FOLDER, HIDDEN, REFUSED, RENAMED, updated
from gdfs.overlay.edits import Edit


def put_scratch(change: Staging, path: Parts, file: ModFile) -> None:
    _replace_scratch(change, path, [Edit(path, file.data, file.mtime)])
    forget(change, path, REFUSED)


def drop_scratch(change: Staging, path: Parts) -> None:
    _replace_scratch(change, path, ())


def move(change: Staging, old: Parts, new: Parts) -> None:
    scratch, notes = change.state.scratch, change.state.notes
    _replace_scratch(
        change, old, [Edit((*new, *f.path[len(old) :]), f.data, f.mtime) for f in scratch.at(old)]
    )
    moved = [note._replace(path=(*new, *note.path[len(old) :])) for note in notes.at(old)]
    _change_notes(change, [*notes.at(old), *notes.at(new)], moved)


def note(change: Staging, *records: Record) -> None:
    change.state = change.state._replace(notes=updated(change.state.notes, records))


def forget(change: Staging, path: Parts, only: str | None = None) -> None:
    """Drop the notes that hide, make or rename names at and under `path`; with `only`, just that note."""
    notes = change.state.notes.at(path)
    found, kinds = (notes.items, (only,)) if only else (notes, (HIDDEN, FOLDER, RENAMED))
    _change_notes(change, [note for note in found if note.kind in kinds])


def forget_all(change: Staging, path: Parts) -> None:
    _change_notes(change, list(change.state.notes.at(path)))


def refuse(change: Staging, path: Parts, cause: str, file: ModFile | None) -> None:
    """Record why a save failed, and keep its bytes. The name shows the last good state again."""
    forget(change, path, HIDDEN)
    kept_at = (*files.REFUSED, f"{files.stamp()}-{path[-1][-60:]}") if file else ()
    keep(change, Record(REFUSED, path, origin=kept_at, text=cause), file)


def keep(change: Staging, why: Record, file: ModFile | None) -> None:
    """Note why a save made no edit, and keep its bytes at the note's `origin`."""
    note(change, why)
    if file:
        change.kept.append((file.location, why.origin))


def _replace_scratch(change: Staging, path: Parts, new: Iterable[Edit]) -> None:
    scratch = change.state.scratch
    change.state = change.state._replace(scratch=scratch.changed(scratch.at(path), new))


def _change_notes(change: Staging, gone: list[Record], come: Iterable[Record] = ()) -> None:
    if gone:
        change.state = change.state._replace(notes=change.state.notes.changed(gone, come))
