"""Adding, deleting and moving entries."""

import errno

from gdfs.core import names
from gdfs.core.errors import PackError, os_error
from gdfs.core.names import RAW, Parts, folded, is_within
from gdfs.edit import pending
from gdfs.edit.covering import adopt, edits_of
from gdfs.edit.following import moved_path
from gdfs.edit.save import check_name, is_slot, note_arrival, put, write
from gdfs.edit.slots import check_slot, keep_later_slots, source_of_view
from gdfs.edit.trial import Trial
from gdfs.mod.files import ModFile
from gdfs.mod.ledger import Record
from gdfs.mod.state import REFUSED
from gdfs.overlay.edits import ShapeKind, Shaping
from gdfs.tree.lookup import lookup, spelled, trail
from gdfs.tree.node import File
from gdfs.tree.views import ViewGroup


def add(trial: Trial, path: Parts, file: ModFile) -> None:
    """A new entry, in a folder that is there. A table can also be begun by giving its view."""
    path = _free_name(trial, path)
    if source := source_of_view(trial, path):
        _declare_new(trial, "add", source)
        trial.untried.note_name(source)
        write(trial, path, file)
        return
    if not is_slot(trial, path):
        check_slot(trial, Shaping("add", path[:-1], path[-1:]))
        _declare_new(trial, "add", path)
    put(trial, path, file)
    note_arrival(trial, path)


def mkdir(trial: Trial, path: Parts) -> None:
    _declare_new(trial, "mkdir", path := _free_name(trial, path))
    trial.untried.note_folder(path)


def make_folders(trial: Trial, path: Parts) -> None:
    """Those on the way to `path`, and itself, that are not there yet."""
    for depth in range(len(trial.trail(path)), len(path) + 1):
        mkdir(trial, path[:depth])


def delete(trial: Trial, path: Parts) -> None:
    """A file, a container, or a folder with all that is in it."""
    path = _entry(trial, path)
    depth = container_depth(trial, path)
    if _needs_declaring(trial, path):
        trial.declare(*trial.shapes.deleting(path, depth))
    else:
        keep_later_slots(trial, path)
        trial.declare(trial.shapes.within(path), ())
    trial.drop(edits_of(trial, path))
    pending.forget_all(trial, path)
    trial.untried.note_name(path)


def move(trial: Trial, old: Parts, new: Parts) -> None:
    """With its edits, and those of its views."""
    old, label = _entry(trial, old), "/".join(old)
    new = (*old[:-1], new[-1]) if folded(old) == folded(new) else _free_name(trial, new)
    depth = container_depth(trial, old)
    if container_depth(trial, new) != depth or old[:depth] != new[:depth]:
        raise PackError(f"{label}: it can move only within its container; add a copy, and delete it")
    if is_within(new[:-1], old):
        raise PackError(f"{label}: it cannot move inside itself")
    if new == old:
        return
    check_slot(trial, Shaping("move", new[:-1], new[-1:], old[-1:]))
    is_declared = _needs_declaring(trial, old)
    edits, (gone, come) = edits_of(trial, old), trial.shapes.moving(old, new, depth)
    if not is_declared:  # it has no origin to move from
        keep_later_slots(trial, old)
        come = [record for record in come if record.depth > depth]
        come.append(Record("add", new, depth))
    trial.declare(gone, come)
    trial.move_edits({edit: moved_path(edit.path, old, new) for edit in edits})
    pending.forget_all(trial, old)
    trial.untried.note_name(old)
    note_arrival(trial, new)


def container_depth(trial: Trial, path: Parts) -> int:
    """How much of `path` is that of the container whose shape it is a part of."""
    nodes, label = trial.trail(path[:-1]), "/".join(path)
    depth = max((depth for depth, node in enumerate(nodes) if isinstance(node, File)), default=0)
    is_a_view = isinstance(holder := nodes[depth], File) and not holder.has_raw
    if is_a_view or RAW in path or isinstance(nodes[-1], ViewGroup):
        raise PackError(f"{label}: what a folder of views holds cannot be added, deleted or renamed")
    if not (depth or trial.tried.is_folder):
        raise PackError(f"{label}: the source is one file, with no entries")
    return depth


def _declare_new(trial: Trial, kind: ShapeKind, path: Parts) -> None:
    trial.declare((), [Record(kind, path, container_depth(trial, path))])


def _free_name(trial: Trial, path: Parts) -> Parts:
    check_name(trial, path)
    nodes, label = trial.trail(path), "/".join(path)
    if len(nodes) > len(path):
        if nodes[-2].entries().spelling(path[-1]) or trial.shapes.within(path):
            raise os_error(errno.EEXIST, label)
        raise PackError(f"{label}: that name is reserved, or is a view's")
    if len(nodes) < len(path) or not nodes[-1].is_folder:
        raise os_error(errno.ENOENT if nodes[-1].is_folder else errno.ENOTDIR, label)
    if not names.is_safe(path[-1]):
        raise PackError(f"{label}: that name is reserved, too long, or not allowed on every system")
    path = *spelled(trial.tried.root, path[:-1]), path[-1]
    pending.forget(trial, path, REFUSED)
    return path


def _entry(trial: Trial, path: Parts) -> Parts:
    check_name(trial, path)
    root = trial.root_for(path, is_whole=False)
    if len(nodes := trail(root, path)) <= len(path):
        raise os_error(errno.ENOENT, "/".join(path))
    if not nodes[-2].entries().spelling(path[-1]):
        raise PackError(f"{'/'.join(path)}: it is a view, which comes and goes with its source")
    adopt(trial, path := spelled(root, path))
    return path


def _needs_declaring(trial: Trial, path: Parts) -> bool:
    """Not so for an entry that is there only because this mod saved it in a vacant slot."""
    return bool(lookup(trial.baseline(path), path))
