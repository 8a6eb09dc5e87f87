"""Making real the new, removed and renamed names that a mount shows."""

import errno
from collections.abc import Sequence
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, os_error
from gdfs.core.names import Parts
from gdfs.edit.transaction import Transaction
from gdfs.jobs.litter import is_litter
from gdfs.mod.state import FOLDER, HIDDEN, RENAMED
from gdfs.overlay.views import has_bytes
from gdfs.tree.lookup import home_of, trail

__all__ = ["commit", "is_litter"]


class Committed(NamedTuple):
    done: list[str]
    left_out: list[Parts]  # litter


def commit(change: Transaction, tops: Sequence[Parts] = ()) -> Committed:
    """All that is pending at `tops` and under them or, with none, all but litter."""
    state = change.state
    hidden = {note.path for note in state.notes if note.kind == HIDDEN}
    origins = {
        note.path: note.origin for note in state.notes if note.kind == RENAMED and note.origin in hidden
    }
    new: dict[Parts, Blob | None] = {note.path: None for note in state.notes if note.kind == FOLDER}
    new |= {file.path: file.data for file in state.scratch}
    if idle := [top for top in tops if not any(_is_in(path, [top]) for path in (*hidden, *new))]:
        raise GdfsError(f"{'/'.join(idle[0]) or '.'}: nothing is pending there")

    left_out = [] if tops else list(filter(is_litter, new))
    if tops:
        new = {
            path: data
            for path, data in new.items()
            if _is_in(path, tops) or _is_in(origins.get(path, path), tops)
        }
        hidden = {path for path in hidden if _is_in(path, tops)} | {origins[p] for p in new if p in origins}
    for (
        path
    ) in left_out:  # an entry that was renamed to litter is an editor's backup, and its save is under way
        del new[path]
        hidden.discard(origins.get(path, ()))

    done = []
    for path in sorted(new.keys() & origins.keys()):
        if (data := new[path]) is not None and _moved(change, origins[path], path, data):
            done.append(f"moved {'/'.join(origins[path])} -> {'/'.join(path)}")
            hidden.discard(origins[path])
            del new[path]
    done += [f"deleted {'/'.join(path)}" for path in sorted(hidden) if _deleted(change, path, hidden)]
    for path, data in sorted(new.items()):  # a source comes before its views
        if _added(change, path, data):
            done.append(f"added {'/'.join(path)}{'/' * (data is None)}")
    return Committed(done, left_out)


def _is_in(path: Parts, tops: Sequence[Parts]) -> bool:
    return any(names.is_within(names.folded(path), names.folded(top)) for top in tops)


def _is_entry(change: Transaction, path: Parts) -> bool:
    """And not a view, or in a folder of them."""
    nodes = trail(change.root_for(path, is_whole=False), path)
    return len(nodes) > len(path) and names.folded(home_of(nodes[0], path)) == names.folded(path)


def _moved(change: Transaction, old: Parts, new: Parts, data: Blob) -> bool:
    """False if it has left its container, or is a view, so that it is a new file."""
    change.make_folders(new[:-1])
    if not _is_entry(change, old) or change.container_of(old) != change.container_of(new):
        return False
    is_unchanged = has_bytes(trail(change.root_for(old), old)[-1], data)
    _forget(change, new)
    change.move(old, new)
    if not is_unchanged:
        change.save(new, data, may_add=False)
    return True


def _deleted(change: Transaction, path: Parts, hidden: set[Parts]) -> bool:
    if any(path[:depth] in hidden for depth in range(len(path))):
        return False
    if _is_entry(change, path):
        change.delete(path)
        return True
    change.forget_pending(path)
    if change.find(path):
        change.warnings.append(
            f"{'/'.join(path)}: it is a view, which goes only with its source, so it is back"
        )
    return False


def _added(change: Transaction, path: Parts, data: Blob | None) -> bool:
    """False for what has turned out to be a view of a file that was just added."""
    change.make_folders(path[:-1])
    is_new = not change.find(path)
    if data is None:
        change.make_folders(path)
        change.forget_pending(path, FOLDER)
        return is_new
    if not is_new and _is_entry(change, path):
        raise os_error(errno.EEXIST, "/".join(path))
    _forget(change, path)
    change.save(path, data, may_add=True)
    return is_new


def _forget(change: Transaction, path: Parts) -> None:
    change.drop_scratch(path)
    change.forget_pending(path)
