"""Making real the new, removed and renamed names that a mount shows."""

import errno
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, os_error
from gdfs.core.names import Parts
from gdfs.edit.transaction import Transaction
from gdfs.formats.orphans import folder_source_name
from gdfs.jobs.copied_containers import Copy, Originals, Pending, holding
from gdfs.jobs.litter import is_in_trash, is_litter
from gdfs.mod.state import FOLDER, HIDDEN, RENAMED
from gdfs.overlay.file import has_bytes
from gdfs.tree.lookup import home_of, trail
from gdfs.tree.node import Node
from gdfs.tree.views import ViewGroup


class Committed(NamedTuple):
    done: list[str]  # a line for each change
    left_out: list[Parts]  # litter


def commit(change: Transaction, tops: Sequence[Parts] = ()) -> Committed:
    """Make real what is pending at or under `tops` or, with none, all but litter."""
    state = change.state
    hidden = {note.path for note in state.notes if note.kind == HIDDEN}
    origins = {
        note.path: note.origin for note in state.notes if note.kind == RENAMED and note.origin in hidden
    }
    pending: dict[Parts, Blob | None] = {note.path: None for note in state.notes if note.kind == FOLDER}
    pending |= {file.path: file.data for file in state.scratch}
    if idle := [top for top in tops if not any(_is_in(path, [top]) for path in (*hidden, *pending))]:
        raise GdfsError(f"{'/'.join(idle[0]) or '.'}: nothing is pending there")

    # The trash is never packed, so what was moved there is simply deleted.
    new = {path: data for path, data in pending.items() if not is_in_trash(path)}
    left_out = [path for path in new if is_litter(path) and not _is_named(path, origins, tops)]
    for path in left_out:
        del new[path]
        hidden.discard(origins.get(path, ()))  # that is an editor's backup, and its save is under way
    folders = (path for path, data in new.items() if data is None and _leads_to(path, tops))
    copies = Originals(change.root_for(()), pending).copies(folders)
    if tops:
        tops = [*tops, *(copy.path for copy in copies)]  # a container goes whole
        left_out = [path for path in left_out if _is_in(path, tops)]
        new = {
            path: data
            for path, data in new.items()
            if _is_in(path, tops) or _is_in(origins.get(path, path), tops)
        }
        hidden = {path for path in hidden if _is_in(path, tops)} | {origins[p] for p in new if p in origins}

    for folder in [path for path, data in new.items() if data is None and _lacks_source(change, path, new)]:
        new = {path: data for path, data in new.items() if not _is_in(path, [folder])}
        change.warnings.append(
            f"{'/'.join(folder)}: left out, as it holds a missing file's views; add that first"
        )

    done = []
    for path in sorted(new.keys() & origins.keys()):
        data = new[path]
        if data is not None and not holding(copies, path) and _moved(change, origins[path], path, data):
            done.append(f"moved {'/'.join(origins[path])} -> {'/'.join(path)}")
            hidden.discard(origins[path])
            del new[path]
    done += [f"deleted {'/'.join(path)}" for path in sorted(hidden) if _deleted(change, path, hidden)]
    for path, data in sorted(new.items()):  # a source comes before its views
        if (copy := holding(copies, path)) and (original := copy.counterpart(path)):
            is_top = path == copy.path
            done += _copied(change, copy, pending) if is_top else _edited(change, path, data, original)
        elif not (copy and copy.borrows(path)) and _added(change, path, data):
            done.append(f"added {'/'.join(path)}{'/' * (data is None)}")
    return Committed(done, left_out)


def _is_named(path: Parts, origins: Mapping[Parts, Parts], tops: Sequence[Parts]) -> bool:
    """Return whether the user asked for this litter itself, and not just for a folder that it lies in."""
    named = [top for top in tops if is_litter(top)]
    return _is_in(path, named) or (path in origins and origins[path] in tops)


def _lacks_source(change: Transaction, folder: Parts, new: Pending) -> bool:
    """Return whether a folder is named for the views of a file that is not there."""
    if not (name := folder_source_name(folder[-1])):
        return False
    return (source := (*folder[:-1], name)) not in new and not change.find(source)


def _leads_to(folder: Parts, tops: Sequence[Parts]) -> bool:
    """Return whether committing `tops` makes this folder."""
    return not tops or _is_in(folder, tops) or any(_is_in(top, [folder]) for top in tops)


def _is_in(path: Parts, tops: Sequence[Parts]) -> bool:
    return any(names.is_within(names.folded(path), names.folded(top)) for top in tops)


def _is_entry(change: Transaction, path: Parts) -> bool:
    """Return whether `path` is there, and is neither a view nor in a folder of them."""
    nodes = trail(change.root_for(path, is_whole=False), path)
    return len(nodes) > len(path) and names.folded(home_of(nodes[0], path)) == names.folded(path)


def _moved(change: Transaction, old: Parts, new: Parts, data: Blob) -> bool:
    """Move an entry. Return False for a view, or one that has left its container: those are new files."""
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
    """Delete an entry. Return False for a view, and for what goes with a folder above it."""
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
    """Add a file or a folder. Return False if it turns out to be a view, or lies among a file's views."""
    change.make_folders(path[:-1])
    is_new = not change.find(path)
    if data is None:
        change.make_folders(path)
        change.forget_pending(path, FOLDER)
        return is_new
    if is_new and isinstance(views := change.find(path[:-1]), ViewGroup) and not views.add:
        change.warnings.append(
            f"{'/'.join(path)}: left out, as {views.source.name} has no such view here; remove it"
        )
        return False
    if not is_new and _is_entry(change, path):
        raise os_error(errno.EEXIST, "/".join(path))
    _forget(change, path)
    change.save(path, data, may_add=True)
    return is_new


def _copied(change: Transaction, copy: Copy, pending: Pending) -> list[str]:
    """Add a container as its original is, less what was removed from the copy, and say so."""
    change.make_folders(copy.path[:-1])
    change.forget_pending(copy.path, FOLDER)
    change.add(copy.path, change.file_for(copy.original.stored))
    done = [f"added {'/'.join(copy.path)}, a copy of {copy.original.name}"]
    for path, data in pending.items():
        if data is not None and holding([copy], path) and copy.borrows(path):
            _discard_borrowed(change, path, data)
    for path in copy.removed(pending):
        change.delete(path)
        done.append(f"deleted {'/'.join(path)}")
    return done


def _discard_borrowed(change: Transaction, path: Parts, data: Blob) -> None:
    """Forget a copied view of another container's entry. If saved, it would undo later edits of that."""
    if (view := change.find(path)) and has_bytes(view, data):
        _forget(change, path)
    else:
        change.warnings.append(f"{'/'.join(path)}: left out, as it is no part of the copy; remove it")


def _edited(change: Transaction, path: Parts, data: Blob | None, original: Node) -> list[str]:
    """Save a file of a copied container if it differs from the original's, and say so."""
    if data is None:
        change.forget_pending(path, FOLDER)
        return []
    _forget(change, path)
    if has_bytes(original, data):
        return []
    change.save(path, data, may_add=False)
    return [f"saved {'/'.join(path)}"]


def _forget(change: Transaction, path: Parts) -> None:
    change.drop_scratch(path)
    change.forget_pending(path)
