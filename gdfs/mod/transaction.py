"""Changes to the last mod, tried out in full before any is written."""

from __future__ import annotations

import errno
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from itertools import count
from typing import Concatenate, ParamSpec, Protocol

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, PackError, os_error
from gdfs.core.names import RAW, Parts, is_within
from gdfs.mod import manifest, shapes
from gdfs.mod.disk import NOT_EDITS, REFUSED, SET_ASIDE, ModFile, Move, stamp
from gdfs.mod.draft import Draft
from gdfs.mod.folder import ModFolder, file_of
from gdfs.mod.ledger import Record
from gdfs.mod.manifest import DROPPED, FOLDER, HIDDEN, RENAMED, REPLACE, State
from gdfs.mod.release import hash_of_original
from gdfs.mod.snapshot import Snapshot
from gdfs.overlay.edited import EditedFile
from gdfs.overlay.edits import Caution, Edit, Failed, Ignored, Item, Overridden, Shaping, Unmatched
from gdfs.overlay.encoder import Encoder
from gdfs.overlay.view_edits import changes_nothing, has_bytes
from gdfs.tree.node import File, Node
from gdfs.tree.resolve import home_of, spelled, trail, view_named
from gdfs.tree.views import ViewFile, ViewGroup

P = ParamSpec("P")


class Trials(Protocol):
    """What a transaction needs of its game."""

    encoder: Encoder

    def trial(self, state: State) -> Snapshot:
        """The game as it would be if the last mod held this."""

    def baseline(self, state: State) -> Node:
        """The same, for a state with few edits, and with no say in what is remembered for `trial`."""


def _replayable(
    step: Callable[Concatenate[Transaction, P], None],
) -> Callable[Concatenate[Transaction, P], None]:
    """If another process commits first, each step is taken again on what that one left."""

    @wraps(step)
    def recorded(self: Transaction, /, *args: P.args, **kwargs: P.kwargs) -> None:
        state = self.state
        try:
            step(self, *args, **kwargs)
        except BaseException:
            self.state = state
            raise
        self._steps.append(lambda: step(self, *args, **kwargs))

    return recorded


class Transaction:
    """A step that fails changes nothing. Containers are repacked only when they must be read."""

    def __init__(self, game: Trials, mod: ModFolder, snapshot: Snapshot) -> None:
        self._game, self._mod = game, mod
        self._steps: list[Callable[[], None]] = []
        self._drafts: list[Draft] = []
        self._serials = count(1)
        self.set_aside: Sequence[Move] = ()  # known once it is committed
        self._start(snapshot)

    def _start(self, snapshot: Snapshot) -> None:
        self._before = self._tried = snapshot
        self.state = snapshot.state
        self._untried: set[Parts] = set()  # the files that have changed since `_tried`
        self._may_fail: set[Item] = set()
        self.replaced: set[Edit] = set()
        self.kept: list[Move] = []
        self.warnings: list[str] = []

    def replay(self, snapshot: Snapshot) -> None:
        self._start(snapshot)
        for step in self._steps:
            step()

    def close(self) -> None:
        for draft in self._drafts:
            draft.discard()

    # Reading

    def root_for(self, path: Parts, is_whole: bool = True) -> Node:
        """A root in which `path` is as the steps so far leave it; with `is_whole`, in its bytes too."""
        if self._untried:
            home = home_of(self._tried.root, path)
            is_covered = any(home[:depth] in self._untried for depth in range(len(home) + 1))
            if is_covered or (is_whole and any(is_within(other, home) for other in self._holders(home))):
                self._try()
        return self._tried.root

    def _holders(self, home: Parts) -> Iterable[Parts]:
        return self._untried if self.state.edits.at(home) or self.state.shapes else ()

    def outcome(self) -> Snapshot:
        """Raises if any step cannot be packed."""
        self._try()
        if self._tried.remarks is not self._before.remarks:
            known = set(self._before.remarks)
            for remark in self._tried.remarks:
                if isinstance(remark, Caution) and remark not in known:
                    self.warnings.append(remark.text)
                elif isinstance(remark, Unmatched) and remark not in known:
                    self.warnings.append(
                        f"{remark.edit.label} now matches no entry; it stays in the mod, but is not packed"
                    )
        self.warnings = list(dict.fromkeys(self.warnings))
        return self._tried

    def _try(self) -> None:
        while self._tried.state is not self.state:
            tried = self._game.trial(self.state)
            lost: list[Item] = []
            if tried.remarks is not self._tried.remarks:
                lost = self._judge(tried)
            for edit in self._may_fail:
                if isinstance(edit, Edit):
                    edit.serial = 0
            self._tried, self._untried, self._may_fail = tried, set(), set()
            self._drop(lost)

    def _judge(self, tried: Snapshot) -> list[Item]:
        """Raises if a step has broken anything. Gives this mod's edits that the steps have superseded."""
        failed_before = {remark.edit for remark in self._tried.remarks if isinstance(remark, Failed)}
        lost = []
        for remark in tried.remarks:
            if isinstance(remark, Caution):
                continue
            edit = remark.edit.declared or remark.edit
            is_new = edit in self._may_fail
            if isinstance(remark, Failed) and remark.edit not in failed_before and self._may_fail:
                raise PackError(remark.text)
            if isinstance(remark, Unmatched) and is_new:
                raise PackError(f"{edit.label}: the game has no such entry any more")
            is_superseded = (
                isinstance(remark, Overridden) and (remark.by.declared or remark.by) in self._may_fail
            )
            if (is_superseded and edit.layer == self._mod.layer) or (is_new and isinstance(remark, Ignored)):
                lost.append(edit)
        return lost

    # Entries and views

    def file_for(self, content: Blob | Draft) -> ModFile:
        """The bytes as a file in the mod's `work`. A draft that is given stays its owner's."""
        if isinstance(content, Draft):
            return content.finished()
        self._drafts.append(draft := Draft(self._mod.disk, content))
        try:
            return draft.finished()
        finally:
            draft.close()

    def is_slot(self, path: Parts) -> bool:
        """Whether saving at `path` needs no declaring."""
        nodes = trail(self.root_for(path, is_whole=False), path)
        if len(nodes) > len(path):
            return True
        folder = nodes[-1].container if len(nodes) == len(path) and isinstance(nodes[-1], File) else None
        return bool(folder and folder.vacancies([path[-1].lower()]))

    def save(self, path: Parts, content: Blob, *, may_add: bool) -> None:
        """As commands and scripts write. A container's path stands for its `.raw`, so the bytes must open."""
        nodes = trail(self.root_for(path, is_whole=False), path)
        if len(nodes) > len(path) and isinstance(node := nodes[-1], File) and node.is_folder and node.has_raw:
            path = *path, RAW, node.name
        (self.add if may_add and not self.is_slot(path) else self.write)(path, self.file_for(content))

    @_replayable
    def write(self, path: Parts, file: ModFile) -> None:
        """Save over an entry or a view, or in a vacant slot."""
        self._check_name(path)
        root = self.root_for(path, is_whole=False)
        path, nodes = spelled(root, path), trail(root, path)
        if not self.is_slot(path):
            raise os_error(errno.ENOENT, "/".join(path))
        node = nodes[-1] if len(nodes) > len(path) else None
        if node and node.is_folder and not (isinstance(node, File) and node.has_raw):
            raise os_error(errno.EISDIR, "/".join(path))
        self._forget_notes(path)
        if node and self._is_no_edit(path, file, node):
            return
        if isinstance(node, ViewFile) and not node.view.apply:
            raise PackError(f"{'/'.join(path)}: this view is only for reading")
        folder = nodes[len(path) - 1] if RAW not in path else None
        if (
            isinstance(folder, File)
            and folder.saved_views
            and folder.has_raw
            and path[-1] in folder.entries()
        ):
            # Saving one row of a table sets its edited view aside. The other rows must not go back with it.
            self._put((*path[:-1], RAW, folder.name), self.file_for(folder.stored))
        self._put(path, file)
        self._untried.add(home_of(root, path) if node else path[:-1])

    def _is_no_edit(self, path: Parts, file: ModFile, node: Node) -> bool:
        """If these are the bytes of the game with the earlier mods, this mod's edit there is set aside."""
        state, target = self.state, path[:-2] if RAW in path else path
        if state.shapes and any(shape.path == target and shape.kind == "add" for shape in state.shapes):
            return False
        same = changes_nothing(self._baseline(target), path, file.data, self._game.encoder)
        if same is None:
            is_shown = not (state.edits.get(path) or self._untried) and has_bytes(node, file.data)
            return is_shown and RAW not in path
        is_container = RAW in path or node.is_folder
        own: list[Item] = [
            edit
            for edit in self._covered(target)
            if is_container or names.folded(edit.path) == names.folded(path)
        ]
        own += self._shapings_in(target) if is_container else []
        if own:
            self._drop(own)
            self._untried.add(home_of(self._tried.root, path))
        elif isinstance(node, EditedFile) and state.edits.at(path[:-1]) and not has_bytes(node, file.data):
            label = "/".join(path)
            self.warnings.append(f"{label}: these are the game's own bytes, so the edits of its views stay")
        elif (
            isinstance(node, ViewFile)
            and isinstance(node.source, EditedFile)
            and not has_bytes(node, file.data)
        ):
            self.warnings.append(f"{'/'.join(path)}: this is the game's own, so the edit of its source stays")
        if same.warnings:
            text = f"{'/'.join(path)}: {'; '.join(same.warnings)}"
            self._keep(Record(DROPPED, path, origin=(*SET_ASIDE, stamp(), *path), text=text), file)
            self.warnings.append(text)
        return True

    def _baseline(self, path: Parts) -> Node:
        """With only those of this mod's edits that `path` lies in."""
        edits = self.state.edits
        tries = [edits.at(path[:depth]) for depth in range(len(path))]
        above = [edit for trie in tries for edit in (*trie.items, *trie.at((RAW,)))]
        return self._game.baseline(self.state._replace(edits=State().edits.changed((), above)))

    def _put(self, path: Parts, file: ModFile) -> None:
        edits = self.state.edits
        if link := next((link for link in self.state.links if is_within(link, path) and link != path), None):
            raise PackError(f"{'/'.join(path)}: a link is in its way in the mod folder: {'/'.join(link)}")
        self.replaced.update(edits.at(path).items)
        self._drop(edits.at(path))
        for above in (path[:depth] for depth in range(1, len(path))):
            if edit := edits.get(above):  # a container that is a plain file in the mod must become a folder
                self._relocate({edit: (*above, RAW, above[-1])})
        self._add_edits([Edit(path, file.data, file.mtime, self._mod.layer, next(self._serials))])

    def _add_edits(self, edits: list[Edit]) -> None:
        records = [self._stamped(Record(REPLACE, edit.path)) for edit in edits]
        hashes = manifest.updated(self.state.hashes, records)
        self.state = self.state._replace(edits=self.state.edits.changed((), edits), hashes=hashes)
        self._may_fail.update(edits)

    def _relocate(self, moves: dict[Edit, Parts]) -> None:
        self._drop(moves)
        self._add_edits([Edit(path, e.data, e.mtime, e.layer, e.serial) for e, path in moves.items()])

    def _stamped(self, record: Record) -> Record:
        """With what tells the release, and the mods, that it was made on."""
        tried, paths = self._tried, (record.path, record.origin)
        is_stacked = not all(tried.stacked.as_the_game_has(path, self._mod.layer) for path in paths)
        if record.kind in ("add", "mkdir"):
            return record._replace(is_stacked=is_stacked)
        return record._replace(
            is_stacked=is_stacked, sha256=hash_of_original(tried.source, record.origin or record.path)
        )

    def _drop(self, items: Iterable[Item]) -> None:
        if not (gone := list(items)):
            return
        state, edits = self.state, [item for item in gone if isinstance(item, Edit)]
        hashes = [record for edit in edits for record in state.hashes.at(edit.path).items]
        state = state._replace(edits=state.edits.changed(edits), hashes=state.hashes.changed(hashes))
        if keys := {
            (item.kind, item.target, len(item.path)): item for item in gone if isinstance(item, Shaping)
        }:
            state = state._replace(shapes=tuple(shape for shape in state.shapes if shape.key not in keys))
            self.warnings += [
                f"{item.label} is undone, as its container was replaced" for item in keys.values()
            ]
        self.state = state

    def _shapings_in(self, path: Parts) -> list[Shaping]:
        layer = self._mod.layer
        return [
            item.declared or item
            for item in self._tried.stacked.edits.at(path)
            if isinstance(item, Shaping) and item.layer == layer
        ]

    def _covered(self, path: Parts) -> list[Edit]:
        """This mod's edits at `path`, under it and of its views, in any letter case."""
        tries = [self.state.edits]
        for name in path[:-1]:
            tries = [
                child
                for trie in tries
                for key, child in trie.children.items()
                if names.fold(key) == names.fold(name)
            ]
        if not path:
            return list(self.state.edits)
        return [
            edit
            for trie in tries
            for key, child in trie.children.items()
            if self._is_of(key, path)
            for edit in child
        ]

    def _is_of(self, name: str, path: Parts) -> bool:
        """Whether `name`, beside `path`, is it or one of its views."""
        key, own = names.fold(name), names.fold(path[-1])
        if key == own or not key.startswith((own.rpartition(".")[0] or own) + "."):
            return key == own
        nodes = trail(self._tried.root, path[:-1])
        if len(nodes) < len(path) or nodes[-1].entries().spelling(name):
            return False
        found = view_named(nodes[-1], name)
        return (
            names.fold(found[0].name) == own and found[0] is not nodes[-1]
            if found
            else key.startswith(own + ".")
        )

    def _check_name(self, path: Parts) -> None:
        if not path:
            raise os_error(errno.EISDIR, ".")
        if path[0].lower() in NOT_EDITS:
            raise PackError(f"{'/'.join(path)}: a mod folder keeps the name {path[0]} for itself")
        if self._tried.refusal:
            raise PackError(self._tried.refusal)

    # Shape

    @_replayable
    def add(self, path: Parts, file: ModFile) -> None:
        """A new entry, in a folder that is there."""
        path = self._vacant(path)
        if self.is_slot(path):
            self._untried.add(path[:-1])
        else:
            self._declare((*self.state.shapes, Record("add", path, self._container_depth(path))), path)
        self._put(path, file)

    @_replayable
    def mkdir(self, path: Parts) -> None:
        path = self._vacant(path)
        self._declare((*self.state.shapes, Record("mkdir", path, self._container_depth(path))), path)

    def make_folders(self, path: Parts) -> None:
        """Those on the way to `path`, and itself, that are not there yet."""
        for depth in range(len(trail(self.root_for(path, is_whole=False), path)), len(path) + 1):
            self.mkdir(path[:depth])

    def is_plain_folder(self, path: Parts) -> bool:
        nodes = trail(self.root_for(path, is_whole=False), path)
        return len(nodes) > len(path) and nodes[-1].is_folder and not (path and isinstance(nodes[-1], File))

    @_replayable
    def delete(self, path: Parts) -> None:
        """A file, a container, or a folder with all that is in it."""
        path = self._entry(path)
        depth, is_declared = self._container_depth(path), self._needs_declaring(path)
        self._drop(self._covered(path))
        self._forget_notes(path)
        self._untried.add(path)
        if is_declared:
            self._declare(shapes.deleting(self.state.shapes, path, depth), path)

    @_replayable
    def move(self, old: Parts, new: Parts) -> None:
        old = self._entry(old)
        is_respelt = names.folded(old) == names.folded(new)
        new = (*old[:-1], new[-1]) if is_respelt else self._vacant(new)
        depth = self._container_depth(old)
        if self._container_depth(new) != depth or old[:depth] != new[:depth]:
            raise PackError(
                f"{'/'.join(old)}: it can move only within its container; add a copy, and delete it"
            )
        if is_within(new, old) and new != old:
            raise PackError(f"{'/'.join(old)}: it cannot move inside itself")
        moves = {edit: _moved(edit.path, old, new) for edit in self._covered(old)}
        if self._needs_declaring(old):
            self._declare(shapes.moving(self.state.shapes, old, new, depth), old, new)
        self._relocate(moves)
        self._forget_notes(old)
        self._untried.update([old, new])

    def _declare(self, new: shapes.Shapes, *paths: Parts) -> None:
        known = set(self.state.shapes)
        self.state = self.state._replace(shapes=tuple(s if s in known else self._stamped(s) for s in new))
        self._may_fail.update(Shaping("add", path, ()) for path in paths)
        self._untried.update(paths)

    def _vacant(self, path: Parts) -> Parts:
        self._check_name(path)
        root = self.root_for(path, is_whole=False)
        nodes, label = trail(root, path), "/".join(path)
        if len(nodes) > len(path) and nodes[-2].entries().spelling(path[-1]):
            raise os_error(errno.EEXIST, label)
        if len(nodes) < len(path) or not nodes[len(path) - 1].is_folder:
            raise os_error(errno.ENOENT if nodes[-1].is_folder else errno.ENOTDIR, label)
        if not names.is_safe(path[-1]):
            raise PackError(f"{label}: that name is reserved, too long, or not allowed on every system")
        path = *spelled(root, path[:-1]), path[-1]
        self._forget_notes(path, manifest.REFUSED)
        return path

    def _entry(self, path: Parts) -> Parts:
        self._check_name(path)
        self._try()
        nodes = trail(self._tried.root, path)
        if len(nodes) <= len(path):
            raise os_error(errno.ENOENT, "/".join(path))
        if not nodes[-2].entries().spelling(path[-1]):
            raise PackError(f"{'/'.join(path)}: it is a view, which comes and goes with its source")
        return spelled(self._tried.root, path)

    def _container_depth(self, path: Parts) -> int:
        nodes = trail(self._tried.root, path[:-1])
        depth = max((depth for depth, node in enumerate(nodes) if isinstance(node, File)), default=0)
        holder = nodes[depth]
        if (
            RAW in path
            or isinstance(nodes[-1], ViewGroup)
            or (isinstance(holder, File) and not holder.has_raw)
        ):
            raise PackError(
                f"{'/'.join(path)}: what a folder of views holds cannot be added, deleted or renamed"
            )
        if not (depth or self._tried.is_folder):
            raise PackError(f"{'/'.join(path)}: the source is one file, with no entries")
        return depth

    def _needs_declaring(self, path: Parts) -> bool:
        """Not so for an entry that is there only because this mod saved it in a vacant slot."""
        return len(trail(self._baseline(path), path)) > len(path)

    @_replayable
    def revert(self, path: Parts) -> None:
        """Undo all at `path`, under it and of its views, and what a mount has pending there."""
        path = path[: path.index(RAW)] if RAW in path else path
        self._try()
        before = self.state
        key = names.folded(path)
        for move in before.shapes:  # by its old name too
            if (
                move.origin
                and names.folded(move.origin) == key
                and len(trail(self._tried.root, path)) <= len(path)
            ):
                path, key = move.path, names.folded(move.path)
        undone = {shape for shape in before.shapes if is_within(names.folded(shape.path), key)}
        self._drop(self._covered(path))
        if undone:
            self.state = self.state._replace(shapes=tuple(s for s in before.shapes if s not in undone))
        self._revert_pending(path)
        if self.state == before:
            raise GdfsError(f"{'/'.join(path) or '.'}: {self._mod.top} has no edit there")
        self._untried.add(())

    def _revert_pending(self, path: Parts) -> None:
        def is_covered(other: Parts) -> bool:
            if not path or len(other) < len(path):
                return not path
            return names.folded(other[: len(path) - 1]) == names.folded(path[:-1]) and self._is_of(
                other[len(path) - 1], path
            )

        state, key = self.state, names.folded(path)
        renames = [
            n for n in state.notes if n.kind == RENAMED and (is_covered(n.origin) or is_covered(n.path))
        ]
        both_ends = {end for rename in renames for end in (rename.path, rename.origin)}
        notes = [note for note in state.notes if is_covered(note.path) or note.path in both_ends]
        scratch = [
            file
            for file in state.scratch
            if is_within(names.folded(file.path), key) or file.path in both_ends
        ]
        self.state = state._replace(notes=state.notes.changed(notes), scratch=state.scratch.changed(scratch))
        aside = *SET_ASIDE, stamp()
        self.kept += [(file_of(file).location, (*aside, *file.path)) for file in scratch]

    # What a mount shows that is no part of the mod

    @_replayable
    def put_scratch(self, path: Parts, file: ModFile) -> None:
        scratch = self.state.scratch
        new = Edit(path, file.data, file.mtime)
        self.state = self.state._replace(scratch=scratch.changed(scratch.at(path), [new]))
        self._forget_notes(path, manifest.REFUSED)

    @_replayable
    def drop_scratch(self, path: Parts) -> None:
        scratch = self.state.scratch
        self.state = self.state._replace(scratch=scratch.changed(scratch.at(path)))

    @_replayable
    def move_pending(self, old: Parts, new: Parts) -> None:
        scratch, notes = self.state.scratch, self.state.notes
        files = [Edit((*new, *file.path[len(old) :]), file.data, file.mtime) for file in scratch.at(old)]
        moved = [note._replace(path=(*new, *note.path[len(old) :])) for note in notes.at(old)]
        notes = notes.changed([*notes.at(old), *notes.at(new)], moved)
        self.state = self.state._replace(scratch=scratch.changed(scratch.at(old), files), notes=notes)

    @_replayable
    def note(self, *records: Record) -> None:
        self.state = self.state._replace(notes=manifest.updated(self.state.notes, records))

    @_replayable
    def forget_pending(self, path: Parts, only: str | None = None) -> None:
        """Names at `path` and under it are no longer hidden, or noted as made or renamed."""
        notes = self.state.notes
        found = notes.at(path).items if only else notes.at(path)
        kinds = (only,) if only else (HIDDEN, FOLDER, RENAMED)
        self.state = self.state._replace(notes=notes.changed(note for note in found if note.kind in kinds))

    @_replayable
    def refuse(self, path: Parts, cause: str, file: ModFile | None) -> None:
        """Record why a save failed, and keep its bytes. The name shows the last good state again."""
        self._forget_notes(path, HIDDEN)
        kept_at = (*REFUSED, f"{stamp()}-{path[-1][-60:]}") if file else ()
        self._keep(Record(manifest.REFUSED, path, origin=kept_at, text=cause), file)

    def _keep(self, note: Record, file: ModFile | None) -> None:
        self.state = self.state._replace(notes=manifest.updated(self.state.notes, [note]))
        if file:
            self.kept.append((file.location, note.origin))

    def _forget_notes(self, path: Parts, only: str | None = None) -> None:
        """Those about `path` and what lies under it, or only one kind at `path` itself."""
        notes = self.state.notes
        found = [note for note in notes.at(path).items if note.kind == only] if only else list(notes.at(path))
        if found:
            self.state = self.state._replace(notes=notes.changed(found))


def _moved(path: Parts, old: Parts, new: Parts) -> Parts:
    """An edit's path, once the entry that it is of, or whose view it is of, has moved."""
    suffix, rest = path[len(old) - 1][len(old[-1]) :], path[len(old) :]
    if rest[:1] == (RAW,):
        rest = RAW, new[-1]
    return *new[:-1], new[-1] + suffix, *rest
