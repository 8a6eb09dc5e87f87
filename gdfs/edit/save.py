"""Saving new bytes for an entry, a view or a whole container.

A save is resolved once, when it is made: what it supersedes is set aside, and what it does to other entries
becomes ordinary edits of those.
"""

import errno
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, os_error
from gdfs.core.names import RAW, Parts, folded, is_within
from gdfs.edit import pending, release
from gdfs.edit.stack import shaping_of
from gdfs.edit.staging import Staging
from gdfs.formats.base import Format, Packed
from gdfs.mod.files import NOT_EDITS, SET_ASIDE, ModFile, stamp
from gdfs.mod.ledger import Record
from gdfs.mod.state import DROPPED, REFUSED
from gdfs.overlay.diagnostics import as_pack_error
from gdfs.overlay.edits import Shaping
from gdfs.overlay.file import changes_nothing, has_bytes
from gdfs.overlay.nodes import EditedFile
from gdfs.overlay.views import overlap
from gdfs.tree.context import TreeContext, entry_at, resolved
from gdfs.tree.lookup import context_of, file_at, home_of, is_slot, lookup, spelled, trail, without_raw
from gdfs.tree.node import File, Node
from gdfs.tree.views import ViewFile


def check_name(change: Staging, path: Parts) -> None:
    """Raise unless the mod can take a change at `path`."""
    if not path:
        raise os_error(errno.EISDIR, ".")
    if path[0].lower() in NOT_EDITS:
        raise PackError(f"{'/'.join(path)}: a mod folder keeps the name {path[0]} for itself")
    if change.snapshot.refusal:
        raise PackError(change.snapshot.refusal)


def write(change: Staging, path: Parts, file: ModFile) -> None:
    """Save over an entry or a view, or in a vacant slot."""
    check_name(change, path)
    if not (change.find(path) or is_slot(change.root_to_list(path[:-1]), path)):
        raise os_error(errno.ENOENT, "/".join(path))
    node, path = change.find(path), spelled(change.snapshot.root, path)
    if node and node.is_folder and not (isinstance(node, File) and node.has_raw):
        raise os_error(errno.EISDIR, "/".join(path))
    if change.state.notes:
        # An editor writes its backup back after a refused save, and that must not hide why it was refused.
        is_restored = node and change.state.note(REFUSED, path) and has_bytes(node, file.data)
        (pending.forget if is_restored else pending.forget_all)(change, path)
    entry, packed = without_raw(path), Packed(file.data)
    if isinstance(node, ViewFile):
        node = lookup(change.root_for(path), path) or node
        assert isinstance(node, ViewFile)
        entry, packed = _source_path(path, node), _encoded(change, path, node, file.data)
        if packed.others and packed.data is node.source.data:
            packed = packed._replace(others={**packed.others, **_put_back(change, path, file.data, packed)})
    if packed.others:
        change.warn(path, packed.warnings)
        write_packed(change, entry, packed)
        return
    source = node.source if isinstance(node, ViewFile) else change.find(entry)
    side_edits = side_edits_of(change, entry, source, packed.data)
    change.saved.add(folded(entry))
    _store(change, path, file, node, packed)
    write_others(change, entry, side_edits)


def write_packed(change: Staging, entry: Parts, packed: Packed) -> None:
    """Save an entry's new bytes, unless they are those that it has, and the others that change with it."""
    node = lookup(change.root_for(entry), entry)
    if not (node and packed.data.has_same_bytes(node.data)):
        _store(change, entry, change.file_for(packed.data), node)
    write_others(change, entry, packed.others)


def write_others(change: Staging, entry: Parts, others: Mapping[str, Blob]) -> None:
    for relative, data in others.items():
        if not ((path := resolved(entry[:-1], relative)) and isinstance(node := change.find(path), File)):
            raise PackError(f"{'/'.join(entry)}: it would change {relative}, which the game does not have")
        _store(change, spelled(change.snapshot.root, path), change.file_for(data), node)


def side_edits_of(change: Staging, entry: Parts, file: Node | None, new: Blob) -> Mapping[str, Blob]:
    """Return the entries that must change if `entry` gets these bytes, but for any that were just saved."""
    kind = file.identity.format if isinstance(file, File) else None
    if not (entry and change.has_side_edits and _has_side_edits(kind)):
        return {}
    root = change.applied().root
    *_, folder, file = trail(root, entry)
    assert isinstance(file, File) and file.identity.format
    context = context_of(file, folder, root, entry[:-1])
    context.unedited = TreeContext(entry, partial(entry_at, change.baseline(entry)))
    with as_pack_error():
        others = file.identity.format.side_edits(new, context)
    return {name: data for name, data in others.items() if folded((*entry[:-1], name)) not in change.saved}


def _has_side_edits(kind: Format | None) -> bool:
    return kind is not None and type(kind).side_edits is not Format.side_edits


def _source_path(path: Parts, view: ViewFile) -> Parts:
    folder = path[: -len(view.path)]
    return folder if view.source.is_folder else (*folder, view.source.name)


def _encoded(change: Staging, path: Parts, view: ViewFile, saved: Blob) -> Packed:
    """Return what saving a view makes of its source. The overlay then finds that in the cache."""
    source = view.source
    if not view.view.apply:
        return Packed(source.data)
    # A view that is saved again replaces its last save, and so is applied to what that was applied to.
    is_saved_again = change.state.edits.get(path) and not change.state.edits.at(_source_path(path, view))
    base = file_at(change.baseline(path), path) if is_saved_again else None
    try:
        if base and not _has_side_edits(source.identity.format):
            packed = change.encoder.apply(base, view.path, saved, view.context)
            if not packed.others:
                return packed
        return change.encoder.apply(source, view.path, saved, view.context)
    except PackError as error:
        if changes_nothing(change.baseline(path), path, saved, change.encoder):
            return Packed(source.data)  # the game's own view, which no longer fits its edited source
        raise PackError(f"{'/'.join(path)}: {error}") from None


def _put_back(change: Staging, path: Parts, saved: Blob, packed: Packed) -> dict[str, Blob]:
    """Return the exact bytes of the other entries that a saved view has as they were before this mod."""
    view, folder = lookup(change.baseline(path), path), home_of(change.snapshot.root, path)[:-1]
    edited = [name for name in packed.others if change.state.edits.get(resolved(folder, name) or ())]
    with suppress(PackError):
        if edited and isinstance(view, ViewFile):
            changed = change.encoder.apply(view.source, view.path, saved, view.context).others
            return {name: own for name in edited if name not in changed and (own := view.context.read(name))}
    return {}


def _store(
    change: Staging, path: Parts, file: ModFile, node: Node | None, packed: Packed | None = None
) -> None:
    """Make `file` the mod's edit at `path`, unless it changes nothing. `packed` is what a view gives."""
    change.adopt(_source_path(path, node) if isinstance(node, ViewFile) else without_raw(path))
    if node and _makes_no_edit(change, path, file, node, packed):
        return
    if isinstance(node, ViewFile) and not node.view.apply:
        raise PackError(f"{'/'.join(path)}: this view is only for reading")
    _keep_the_other_rows(change, path)
    put(change, path, file, node)


def put(change: Staging, path: Parts, file: ModFile, node: Node | None = None) -> None:
    """Make `file` the mod's edit at `path`, where `node` is, in place of the edits that it supersedes."""
    edits, made_on = change.state.edits, _made_on(change, path) if node and change.mod.layer else ""
    if link := next((link for link in change.state.links if is_within(link, path) and link != path), None):
        raise PackError(f"{'/'.join(path)}: a link is in its way in the mod folder: {'/'.join(link)}")
    change.replaced.update(edits.at(path).items)
    change.drop(edits.at(path))
    if isinstance(node, ViewFile):
        _drop_rival_views(change, path, node)
    elif node:
        _drop_edits_of(change, without_raw(path))
    for above in (path[:depth] for depth in range(1, len(path))):
        if (edit := change.state.edits.get(above)) and not edit.is_delta:  # that file must become a folder
            change.move_edits({edit: (*above, RAW, above[-1])})
    if not (node or change.shapes.is_added(path)) and _may_have_grown(change, path[:-1]):
        change.declare((), [Record("add", path, len(path) - 1)])
    change.add_edit(path, file, made_on)
    change.stale.add(path) if node else change.stale.add_name(path)


def _may_have_grown(change: Staging, container: Parts) -> bool:
    """Return whether a vacant slot may be there only for another entry's sake, and so could go with it."""
    items = change.snapshot.stack.edits.at(container).items
    kinds = [item.kind for item in items if isinstance(item, Shaping)]
    return bool({*kinds, *(record.kind for record in change.shapes.inside(container))} - {"delete"})


def _made_on(change: Staging, path: Parts) -> str:
    """Return the hash of what the earlier mods make of the entry, if that is not the game's own."""
    shown = file_at(change.snapshot.root, path)
    home = home_of(change.snapshot.root, path) if shown and shown.is_folder else without_raw(path)
    base = file_at(change.baseline(home, bool(shown and shown.is_folder)), path)
    return release.made_on(base, file_at(change.snapshot.source, path))


def _drop_rival_views(change: Staging, path: Parts, view: ViewFile) -> None:
    """Set aside the mod's other views of the same bytes."""
    source = _source_path(path, view)
    for edit in change.edits_of(source):
        other = lookup(change.snapshot.root, edit.path)
        if not (isinstance(other, ViewFile) and overlap(view.view, other.view)):
            continue
        if folded(_source_path(edit.path, other)) == folded(source):
            change.drop([edit])


def _drop_edits_of(change: Staging, entry: Parts) -> None:
    """Set aside all that the mod does to an entry, inside it and to its views."""
    change.drop(change.edits_of(entry))
    if undone := change.shapes.inside(entry):
        change.declare(undone, (), must_pack=False)
        labels = (shaping_of(record, change.mod.layer).label for record in undone)
        change.warnings += [f"{label} is undone, as its container was replaced" for label in labels]


def _keep_the_other_rows(change: Staging, path: Parts) -> None:
    """Before an entry of a table with an edited view is saved, store the table as it stands."""
    root = change.snapshot.root
    for depth, table in enumerate(trail(root, path[:-1])):
        if not (isinstance(table, File) and table.saved_views and table is not file_at(root, path)):
            continue
        saved = ((*path[:depth], *view) for view in table.saved_views)
        views = (lookup(root, own) for own in saved if change.state.edits.get(own))
        if any(isinstance(view, ViewFile) and view.view.order >= 0 for view in views):
            whole = (*path[:depth], RAW, table.name) if table.has_raw else home_of(root, path[:depth])
            put(change, whole, change.file_for(table.stored), table)
            change.applied()
            return


def _makes_no_edit(change: Staging, path: Parts, file: ModFile, shown: Node, packed: Packed | None) -> bool:
    """If these are the bytes of the game with the earlier mods, set this mod's edit there aside."""
    target, label = without_raw(path), "/".join(path)
    if change.shapes.is_added(target):
        return False
    is_container = RAW in path or shown.is_folder
    same = changes_nothing(change.baseline(target, is_container), path, file.data, change.encoder)
    edits = change.edits_of(target) if same else []
    own = [edit for edit in edits if is_container or folded(edit.path) == folded(path)]
    if same is None:
        if RAW in path or change.state.edits.get(path) or change.stale.has_bytes_of(path):
            return False
        source = shown.source.data if isinstance(shown, ViewFile) and shown.view.apply else None
        if not ((packed and packed.data is source) or has_bytes(shown, file.data)):
            return False
        same = packed or Packed(file.data)
    elif own or (is_container and change.shapes.inside(target)):
        _drop_edits_of(change, target) if is_container else change.drop(own)
        change.stale.add(path)
    elif isinstance(shown, EditedFile) and change.state.edits.at(path[:-1]):
        if not has_bytes(shown, file.data):
            change.warnings.append(f"{label}: these are the game's own bytes, so the edits of its views stay")
    elif isinstance(shown, ViewFile) and type(shown.source) is EditedFile and not has_bytes(shown, file.data):
        change.warnings.append(f"{label}: this is the game's own, so the edit of its source stays")
    if same.warnings:
        change.warnings.append(text := f"{label}: {'; '.join(same.warnings)}")
        pending.keep(change, Record(DROPPED, path, origin=(*SET_ASIDE, stamp(), *path), text=text), file)
    return True
