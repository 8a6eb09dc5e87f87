"""Adding, deleting and moving entries."""

import errno
from collections.abc import Sequence

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, os_error
from gdfs.core.names import RAW, Parts, folded, is_within
from gdfs.edit import pending
from gdfs.edit.save import check_name, put, write, write_packed
from gdfs.edit.stack import moved_path
from gdfs.edit.staging import Staging
from gdfs.formats import registry
from gdfs.mod.files import ModFile
from gdfs.mod.ledger import Record
from gdfs.mod.state import REFUSED
from gdfs.overlay.diagnostics import as_pack_error
from gdfs.overlay.edits import ShapeKind, Shaping
from gdfs.overlay.reshape import reshaped
from gdfs.tree.context import TreeContext, entry_at
from gdfs.tree.lookup import home_of, is_slot, lookup, spelled, trail
from gdfs.tree.node import File
from gdfs.tree.views import EntriesView, ViewGroup, view_at


def add(change: Staging, path: Parts, file: ModFile) -> None:
    """Add an entry to a folder that is there. If `path` is a view's name, its source is what is added."""
    path = _free_name(change, path)
    try:
        with as_pack_error():
            is_done = _add_to_source(change, path, file.data) or _add_from_view(change, path, file.data)
    except PackError as error:
        raise PackError(f"{'/'.join(path)}: {error}") from None
    if is_done:
        return
    if source := _source_of_view(change, path):
        _declare_new(change, "add", source)
        write(change, path, file)
        return
    if not is_slot(change.snapshot.root, path):
        _declare_new(change, "add", path)
    put(change, path, file)


def _add_to_source(change: Staging, path: Parts, saved: Blob) -> bool:
    """In a folder of views that takes new names, save what the new one makes of their source."""
    folder = change.find(path[:-1])
    if not (isinstance(folder, ViewGroup) or (isinstance(folder, File) and not folder.has_raw)):
        return False
    root = change.applied().root
    source = home_of(root, path[:-1])
    file = lookup(root, source)
    assert isinstance(file, File)
    views = view_at(file.holding(file.data, file.mtime), path[-2:-1], _context(change, source))
    if not (isinstance(views, ViewGroup | EntriesView) and views.add):
        return False
    packed = views.add(path[-1], saved)
    change.warn(path, packed.warnings)
    write_packed(change, source, packed)
    return True


def _context(change: Staging, path: Parts) -> TreeContext:
    return TreeContext(path, lambda wanted: entry_at(change.root_for(wanted), wanted))


def _add_from_view(change: Staging, path: Parts, saved: Blob) -> bool:
    """If the name is that of some format's view, add the file that has this view."""
    if path[-1].count(".") < 2:
        return False
    kinds = registry.formats_with_from_view()
    made = (kind.from_view(path[-1], saved, _context(change, path)) for kind in kinds)
    if not (found := next(filter(None, made), None)):
        return False
    name, packed = found
    change.warn(path, packed.warnings)
    add(change, (*path[:-1], name), change.file_for(packed.data))
    return True


def _source_of_view(change: Staging, path: Parts) -> Parts | None:
    """Return the entry to add, if `path` is the name of a view that it would have while it is empty."""
    folder, words = change.find(path[:-1]), path[-1].split(".")
    if not (words[2:] and isinstance(folder, File) and (kind := folder.container) and kind.has_empty_tables):
        return None
    source = ".".join(words[:2])
    with_source = reshaped(folder.holding(folder.data, 0), [Shaping("add", path[:-1], (source,))]).node
    is_new = not folder.entries().spelling(source)
    return (*path[:-1], source) if is_new and lookup(with_source, path[-1:]) else None


def mkdir(change: Staging, path: Parts) -> None:
    _declare_new(change, "mkdir", _free_name(change, path))


def make_folders(change: Staging, path: Parts) -> None:
    """Make `path` and the folders on the way to it, where they are not there yet."""
    for depth in range(len(change.trail(path)), len(path) + 1):
        mkdir(change, path[:depth])


def delete(change: Staging, path: Parts) -> None:
    """Delete a file, a container, or a folder with all that is in it."""
    path = _entry(change, path)
    change.declare(*change.shapes.deleting(path, container_depth(change, path)))
    change.drop(change.edits_of(path))
    pending.forget_all(change, path)
    change.stale.add_name(path)


def move(change: Staging, old: Parts, new: Parts) -> None:
    """Move an entry within its container, with its edits and those of its views."""
    old, label = _entry(change, old), "/".join(old)
    new = (*old[:-1], new[-1]) if folded(old) == folded(new) else _free_name(change, new)
    depth = container_depth(change, old)
    if container_depth(change, new) != depth or old[:depth] != new[:depth]:
        raise PackError(f"{label}: it can move only within its container; add a copy, and delete it")
    if is_within(new[:-1], old):
        raise PackError(f"{label}: it cannot move inside itself")
    if new == old:
        return
    edits = change.edits_of(old)
    change.declare(*change.shapes.moving(old, new, depth))
    change.move_edits({edit: moved_path(edit.path, old, new) for edit in edits})
    pending.forget_all(change, old)
    change.stale.add_name(old)
    change.stale.add_name(new)


def take_shapes(change: Staging, records: Sequence[Record]) -> None:
    """Declare another mod's changes of shape as they are. They happen at once, as a swap must."""
    change.declare((), records)
    change.stale.add(())


def container_depth(change: Staging, path: Parts) -> int:
    """Return how much of `path` is that of the container whose shape it is a part of."""
    nodes, label = change.trail(path[:-1]), "/".join(path)
    depth = max((depth for depth, node in enumerate(nodes) if isinstance(node, File)), default=0)
    is_a_view = isinstance(holder := nodes[depth], File) and not holder.has_raw
    if is_a_view or RAW in path or isinstance(nodes[-1], ViewGroup):
        raise PackError(f"{label}: it comes and goes with the file that its folder is a view of; revert that")
    if not (depth or change.snapshot.is_folder):
        raise PackError(f"{label}: the source is one file, with no entries")
    return depth


def declare_filled_slots(change: Staging, container: Parts) -> None:
    """Declare as adds the entries that the mod made just by saving them in vacant slots.

    They can then be deleted, moved and reverted as any other, and those after them stay where they are.
    """
    folder = change.find(container)
    if not (isinstance(folder, File) and folder.container and folder.container.has_safe_names):
        return
    roots = change.root_to_list(container), change.baseline((*container, ""))
    nodes = (lookup(root, container) for root in roots)
    names_now, names_before = (node.entries() if node else {} for node in nodes)
    filled = [(*container, name) for name in names_now if name not in names_before]
    change.declare((), [Record("add", path, len(container)) for path in filled], must_pack=False)


def _declare_new(change: Staging, kind: ShapeKind, path: Parts) -> None:
    change.declare((), [Record(kind, path, container_depth(change, path))])
    change.stale.add_name(path, is_new_folder=kind == "mkdir")


def _free_name(change: Staging, path: Parts) -> Parts:
    """Return `path` in its folder's own spelling, or raise unless a new entry can have it."""
    check_name(change, path)
    nodes, label = change.trail(path), "/".join(path)
    if len(nodes) > len(path):
        if nodes[-2].entries().spelling(path[-1]) or change.shapes.within(path):
            raise os_error(errno.EEXIST, label)
        raise PackError(f"{label}: that name is reserved, or is a view's")
    if len(nodes) < len(path) or not nodes[-1].is_folder:
        raise os_error(errno.ENOENT if nodes[-1].is_folder else errno.ENOTDIR, label)
    if not names.is_safe(path[-1]):
        raise PackError(f"{label}: that name is reserved, too long, or not allowed on every system")
    path = *spelled(change.snapshot.root, path[:-1]), path[-1]
    pending.forget(change, path, REFUSED)
    return path


def _entry(change: Staging, path: Parts) -> Parts:
    """Return the entry's own spelling, having made it ready to be deleted or moved."""
    check_name(change, path)
    root = change.root_for(path, is_whole=False)
    if len(nodes := trail(root, path)) <= len(path):
        raise os_error(errno.ENOENT, "/".join(path))
    if not nodes[-2].entries().spelling(path[-1]):
        raise PackError(f"{'/'.join(path)}: it is a view, which comes and goes with its source")
    change.adopt(path := spelled(root, path))
    declare_filled_slots(change, path[:-1])
    return path
