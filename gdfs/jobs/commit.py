"""Making real the new, removed and renamed names that a mount shows."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.mod.manifest import FOLDER, HIDDEN, RENAMED
from gdfs.mod.transaction import Transaction
from gdfs.overlay.view_edits import has_bytes
from gdfs.tree.node import File
from gdfs.tree.resolve import trail

# What editors and file managers leave behind, in lower case.
LITTER = """
    *~ *.sw[a-p] *.swx 4913 *.bak *.tmp *.temp *.orig *.part *.crdownload *.blend[0-9] *.blend@
    *.lock *.lck .~lock.* ~$* .#* #*# *.kate-swp .goutputstream-* .fuse_hidden* .nfs* .trash* .directory
    thumbs.db desktop.ini .ds_store ._* __macosx *.blend[0-9][0-9]
""".split()  # noqa: SIM905


class Committed(NamedTuple):
    done: list[str]
    left_out: list[Parts]  # litter


def is_litter(path: Parts) -> bool:
    return any(fnmatchcase(name.lower(), glob) for name in path for glob in LITTER)


def commit(change: Transaction, tops: Sequence[Parts] = ()) -> Committed:
    """All that is pending at `tops` and under them or, with none, all but litter."""
    state, result = change.state, Committed([], [])

    def is_wanted(*paths: Parts) -> bool:
        if tops:
            return any(
                names.is_within(names.folded(path), names.folded(top)) for path in paths for top in tops
            )
        if is_litter(paths[0]):
            result.left_out.append(paths[0])
        return not is_litter(paths[0])

    hidden = {note.path for note in state.notes if note.kind == HIDDEN}
    origins = {
        note.path: note.origin for note in state.notes if note.kind == RENAMED and note.origin in hidden
    }
    files = [file for file in state.scratch if is_wanted(file.path, origins.get(file.path, file.path))]
    folders = [note.path for note in state.notes if note.kind == FOLDER and is_wanted(note.path)]
    for top in tops:
        if not any(
            names.is_within(names.folded(p), names.folded(top))
            for p in (*hidden, *folders, *(f.path for f in files))
        ):
            raise GdfsError(f"{'/'.join(top) or '.'}: nothing is pending there")

    for path in folders:
        change.make_folders(path)
        change.forget_pending(path, FOLDER)
        result.done.append(f"added {'/'.join(path)}/")
    for file in files:
        path, origin = file.path, origins.get(file.path)
        change.make_folders(path[:-1])
        change.drop_scratch(path)
        if origin and _holder(change, origin) == _holder(change, path):
            hidden.discard(origin)
            change.move(origin, path)
            change.forget_pending(path)
            if not has_bytes(trail(change.root_for(path), path)[-1], file.data):
                change.save(path, file.data, may_add=False)
            result.done.append(f"moved {'/'.join(origin)} -> {'/'.join(path)}")
        else:
            change.add(path, change.file_for(file.data))
            result.done.append(f"added {'/'.join(path)}")

    # An entry that was renamed to litter is an editor's backup, and its save is still under way.
    hidden -= {origin for path, origin in origins.items() if path in result.left_out}
    for path in sorted(hidden):
        nodes = trail(change.root_for(path, is_whole=False), path)
        if not (is_wanted(path) if tops else True):
            continue
        if len(nodes) > len(path) and nodes[-2].entries().spelling(path[-1]):
            change.delete(path)
            result.done.append(f"deleted {'/'.join(path)}")
        else:
            change.forget_pending(path)
            if len(nodes) > len(path):
                change.warnings.append(
                    f"{'/'.join(path)}: it is a view, which goes only with its source, so it is back"
                )
    return result


def _holder(change: Transaction, path: Parts) -> Parts:
    nodes = trail(change.root_for(path, is_whole=False), path[:-1])
    return path[: max((depth for depth, node in enumerate(nodes) if isinstance(node, File)), default=0)]
