"""What a mount shows that is no part of the mod: scratch files, and notes on names."""

from collections.abc import Iterable

from gdfs.core.names import Parts
from gdfs.edit.trial import Trial
from gdfs.mod import files as disk
from gdfs.mod import state as manifest
from gdfs.mod.files import ModFile
from gdfs.mod.ledger import Record
from gdfs.mod.state import FOLDER, HIDDEN, REFUSED, RENAMED
from gdfs.overlay.edits import Edit


def put_scratch(trial: Trial, path: Parts, file: ModFile) -> None:
    _replace_scratch(trial, path, [Edit(path, file.data, file.mtime)])
    forget(trial, path, REFUSED)


def drop_scratch(trial: Trial, path: Parts) -> None:
    _replace_scratch(trial, path, ())


def move(trial: Trial, old: Parts, new: Parts) -> None:
    scratch, notes = trial.state.scratch, trial.state.notes
    _replace_scratch(
        trial, old, [Edit((*new, *f.path[len(old) :]), f.data, f.mtime) for f in scratch.at(old)]
    )
    moved = [note._replace(path=(*new, *note.path[len(old) :])) for note in notes.at(old)]
    _change_notes(trial, [*notes.at(old), *notes.at(new)], moved)


def note(trial: Trial, *records: Record) -> None:
    trial.state = trial.state._replace(notes=manifest.updated(trial.state.notes, records))


def forget(trial: Trial, path: Parts, only: str | None = None) -> None:
    """Names at and under `path` are no longer hidden, made or renamed. With `only`, just that note goes."""
    notes = trial.state.notes.at(path)
    found, kinds = (notes.items, (only,)) if only else (notes, (HIDDEN, FOLDER, RENAMED))
    _change_notes(trial, [note for note in found if note.kind in kinds])


def forget_all(trial: Trial, path: Parts) -> None:
    _change_notes(trial, list(trial.state.notes.at(path)))


def refuse(trial: Trial, path: Parts, cause: str, file: ModFile | None) -> None:
    """Record why a save failed, and keep its bytes. The name shows the last good state again."""
    forget(trial, path, HIDDEN)
    kept_at = (*disk.REFUSED, f"{disk.stamp()}-{path[-1][-60:]}") if file else ()
    keep(trial, Record(REFUSED, path, origin=kept_at, text=cause), file)


def keep(trial: Trial, why: Record, file: ModFile | None) -> None:
    """Bytes that make no edit go to the note's `origin`."""
    note(trial, why)
    if file:
        trial.kept.append((file.location, why.origin))


def _replace_scratch(trial: Trial, path: Parts, files: Iterable[Edit]) -> None:
    scratch = trial.state.scratch
    trial.state = trial.state._replace(scratch=scratch.changed(scratch.at(path), files))


def _change_notes(trial: Trial, gone: list[Record], come: Iterable[Record] = ()) -> None:
    if gone:
        trial.state = trial.state._replace(notes=trial.state.notes.changed(gone, come))
