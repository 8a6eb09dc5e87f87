"""New bytes for an entry, a view or a whole container."""

import errno

from gdfs.core.errors import PackError, os_error
from gdfs.core.names import RAW, Parts, folded, is_within
from gdfs.edit import pending
from gdfs.edit.covering import edits_of
from gdfs.edit.following import shaping_of
from gdfs.edit.trial import Trial
from gdfs.mod.files import NOT_EDITS, SET_ASIDE, ModFile, stamp
from gdfs.mod.ledger import Record
from gdfs.mod.state import DROPPED
from gdfs.overlay.edits import Item
from gdfs.overlay.nodes import EditedFile
from gdfs.overlay.views import changes_nothing, has_bytes
from gdfs.tree.lookup import lookup, spelled
from gdfs.tree.node import File, Node
from gdfs.tree.views import ViewFile


def write(trial: Trial, path: Parts, file: ModFile) -> None:
    """Save over an entry or a view, or in a vacant slot."""
    check_name(trial, path)
    if not is_slot(trial, path):
        raise os_error(errno.ENOENT, "/".join(path))
    node, path = trial.find(path), spelled(trial.tried.root, path)
    if node and node.is_folder and not (isinstance(node, File) and node.has_raw):
        raise os_error(errno.EISDIR, "/".join(path))
    pending.forget_all(trial, path)
    if node and _makes_no_edit(trial, path, file, node):
        return
    if isinstance(node, ViewFile) and not node.view.apply:
        raise PackError(f"{'/'.join(path)}: this view is only for reading")
    _keep_the_other_rows(trial, path)
    put(trial, path, file)
    if node:
        trial.untried.note_save(path)
    else:
        note_arrival(trial, path)


def check_name(trial: Trial, path: Parts) -> None:
    if not path:
        raise os_error(errno.EISDIR, ".")
    if path[0].lower() in NOT_EDITS:
        raise PackError(f"{'/'.join(path)}: a mod folder keeps the name {path[0]} for itself")
    if trial.tried.refusal:
        raise PackError(trial.tried.refusal)


def is_slot(trial: Trial, path: Parts) -> bool:
    """Whether saving at `path` needs no declaring."""
    if trial.find(path):
        return True
    if _vacancy(trial, path) in trial.untried.slots[folded(path[:-1])]:
        trial.settled()  # another name has just taken that slot
    return _vacancy(trial, path) is not None


def _vacancy(trial: Trial, path: Parts) -> int | None:
    folder, name = lookup(trial.tried.root, path[:-1]), path[-1].lower()
    return (
        folder.container.vacancies([name]).get(name)
        if isinstance(folder, File) and folder.container
        else None
    )


def note_arrival(trial: Trial, path: Parts) -> None:
    trial.untried.note_name(path)
    if (slot := _vacancy(trial, path)) is not None:
        trial.untried.slots[folded(path[:-1])].add(slot)


def put(trial: Trial, path: Parts, file: ModFile) -> None:
    """Make it the mod's file at `path`."""
    edits = trial.state.edits
    if link := next((link for link in trial.state.links if is_within(link, path) and link != path), None):
        raise PackError(f"{'/'.join(path)}: a link is in its way in the mod folder: {'/'.join(link)}")
    trial.replaced.update(edits.at(path).items)
    trial.drop(edits.at(path))
    for above in (path[:depth] for depth in range(1, len(path))):
        if edit := edits.get(above):  # a container that is a plain file in the mod must become a folder
            trial.move_edits({edit: (*above, RAW, above[-1])})
    trial.add_edit(path, file)


def _keep_the_other_rows(trial: Trial, path: Parts) -> None:
    """Saving one row of a table sets its edited view aside. The other rows must not go back with it."""
    table = lookup(trial.tried.root, path[:-1])
    if isinstance(table, File) and table.saved_views and table.has_raw and path[-1] in table.entries():
        put(trial, (*path[:-1], RAW, table.name), trial.file_for(table.stored))


def _makes_no_edit(trial: Trial, path: Parts, file: ModFile, shown: Node) -> bool:
    """If these are the bytes of the game with the earlier mods, this mod's edit there is set aside."""
    target, label = path[:-2] if RAW in path else path, "/".join(path)
    if trial.shapes.is_added(target):
        return False
    same = changes_nothing(trial.baseline(target), path, file.data, trial.applier.encoder)
    if same is None:
        is_own = RAW in path or trial.state.edits.get(path) or trial.untried.affects_bytes(path)
        return not is_own and has_bytes(shown, file.data)
    if own := _own_edits(trial, target, is_container=RAW in path or shown.is_folder):
        trial.drop(own)
        trial.untried.note_save(path)
    elif isinstance(shown, EditedFile) and trial.state.edits.at(path[:-1]):
        if not has_bytes(shown, file.data):
            trial.warnings.append(f"{label}: these are the game's own bytes, so the edits of its views stay")
    elif (
        isinstance(shown, ViewFile)
        and isinstance(shown.source, EditedFile)
        and not has_bytes(shown, file.data)
    ):
        trial.warnings.append(f"{label}: this is the game's own, so the edit of its source stays")
    if same.warnings:
        trial.warnings.append(text := f"{label}: {'; '.join(same.warnings)}")
        pending.keep(trial, Record(DROPPED, path, origin=(*SET_ASIDE, stamp(), *path), text=text), file)
    return True


def _own_edits(trial: Trial, path: Parts, is_container: bool) -> list[Item]:
    edits = edits_of(trial, path)
    if not is_container:
        return [edit for edit in edits if folded(edit.path) == folded(path)]
    inside = [record for record in trial.shapes.within(path) if record.depth >= len(path)]
    return [*edits, *(shaping_of(record, trial.mod.layer) for record in inside)]
