"""The game with edits applied: a pure function of the source and a list of edits.

Each file goes through the same steps, each on top of the last: it is replaced whole, its entries are
edited and it is repacked, its views are applied, and it is compressed if it was. An edit is dropped where
a later mod, or a later save, changed what it lay on top of.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import PackError
from gdfs.formats import registry as formats
from gdfs.formats.base import NEW, Entry, Packed
from gdfs.host import Parts
from gdfs.mod.edit import Caution, Edit, Overridden, Remark, Unmatched
from gdfs.mod.edited import EditedFile, EditedFolder
from gdfs.mod.packing import as_stored, blaming, followers, repack, step_within
from gdfs.nodes import Children, File, Leaf, Node, OpenedFile, ViewFile

Edits = list[Edit]
_ViewEdits = tuple[Sequence[Node], Parts, Edits]  # some views, the folder that shows them, and edits there
_by_rank = attrgetter("rank")


class _Done(NamedTuple):
    key: object
    edits: Edits
    file: File
    remarks: list[Remark]


class _SavedView(NamedTuple):
    view: Node
    content: Blob  # of its source, with the view applied


class Overlay:
    """Raises PackError, with the path of the edit, if one cannot be stored."""

    def __init__(self, source: Node, edits: Sequence[Edit], previous: Overlay | None = None) -> None:
        current = set(edits)
        reusable = previous._done.items() if previous else ()
        self._done: dict[Parts, _Done] = {
            path: done for path, done in reusable if current.issuperset(done.edits)
        }
        self.remarks: list[Remark] = []
        self.root = self._node(source, (), list(edits), [], step=1) if edits else source

    def _node(self, node: Node, path: Parts, edits: Edits, beside: Edits, step: int) -> Node:
        """`edits` are of the node or under it, and `beside` are of the views next to it.

        If its size changes, that should be by a multiple of `step`: see `step_within`.
        """
        if isinstance(node, File):
            return self._remembered_file(node, path, edits, beside, step)
        below = [edit for edit in edits if node.is_folder and len(edit.path) > len(path)]
        self._unmatched([*beside, *(set(edits).difference(below))])
        changed, left_over = self._entries(node.entries(), path, below, step)
        self._unmatched(left_over)
        return EditedFolder(node, changed) if changed else node

    def _remembered_file(self, file: File, path: Parts, edits: Edits, beside: Edits, step: int) -> File:
        """A save redoes only the containers above it."""
        key = file.stored.identity, file.site.companion and file.site.companion.identity, edits, beside, step
        if (done := self._done.get(path)) and done.key == key:
            self.remarks += done.remarks
            return done.file if isinstance(done.file, EditedFile) else file
        first_remark = len(self.remarks)
        edited = self._file(file, path, edits, beside, step)
        self._done[path] = _Done(key, [*edits, *beside], edited, self.remarks[first_remark:])
        return edited

    def _file(self, original: File, path: Parts, edits: Edits, beside: Edits, step: int) -> File:
        whole = self._winner([edit for edit in edits if _replaces(edit, original, path)])
        inside = [edit for edit in edits if not _replaces(edit, original, path)]
        file = original
        if whole:
            file = _replaced(original, path, whole)
            inside, beside = self._on_top_of([whole], inside), self._on_top_of([whole], beside)

        file, inside = self._with_new_entries(file, len(path), inside)
        changed, of_views = self._entries(file.entries(), path, inside, step_within(file, step))
        content = self._noting(path, repack(file, path, changed, step)) if changed else file.data
        entries = {**file.entries(), **changed} if changed else None

        views: Children = {}
        if of_views or beside:
            source = file.holding(content, file.mtime) if changed else file
            under = [edit for edit in inside if edit not in of_views] if changed else []
            groups = (source.views_inside(), path, of_views), (source.views_beside(), path[:-1], beside)
            if saved := self._saved_view(groups, under, step):
                views = {saved.view.name: saved.view}
                if not saved.content.has_same_bytes(content):
                    content, entries = saved.content, None

        parts = [*([file] if whole else []), *changed.values(), *views.values()]
        if not parts:
            return original
        with blaming(path):
            stored = as_stored(content, file, original)
        if original.identity.format:
            self._noting(
                path or (original.name,), original.identity.format.consequences(stored, original.context)
            )
        shown = whole.data if whole and content is file.data and not file.is_folder else content
        return EditedFile(file, max(part.mtime for part in parts), stored, shown, entries, views)

    def _entries(
        self, entries: Children, path: Parts, edits: Edits, step: int
    ) -> tuple[dict[str, Node], Edits]:
        """The entries that change, and the edits that are of no entry."""
        own: dict[str, Edits] = defaultdict(list)
        beside: dict[str, Edits] = defaultdict(list)
        left_over = []
        for spelling, group in _by_name(edits, len(path)).items():
            sources = (names.find(source, entries) for source in formats.view_sources(spelling))
            if name := names.find(spelling, entries):
                own[name] += group
            elif name := next(filter(None, sources), None):
                beside[name] += group
            else:
                left_over += group
        tried = {
            name: self._node(entries[name], (*path, name), own[name], beside[name], step)
            for name in own | beside
        }
        changed = {name: node for name, node in tried.items() if node is not entries[name]}
        return changed | followers(entries, changed), left_over

    def _with_new_entries(self, file: File, depth: int, edits: Edits) -> tuple[File, Edits]:
        """`file` with an empty entry for each edit that names a vacant slot, and the edits that stand."""
        by_slot: dict[str, Edits] = defaultdict(list)
        for edit in edits:
            name, *rest = edit.path[depth:]
            if rest[:1] in ([], [names.RAW]) and not names.find(name, file.entries()):
                by_slot[name.partition(".")[0]].append(edit)
        for number in sorted(by_slot, key=lambda number: (len(number), number)):
            container = file.container
            wanted = {
                edit: grown
                for edit in by_slot[number]
                if container and (grown := container.vacancies([edit.path[depth].lower()]))
            }
            if winner := self._winner(list(wanted)):
                assert container
                (name,) = wanted.pop(winner)
                listing = [*container.entries(file.context), Entry(NEW, name, EMPTY)]
                file = file.holding(container.reshape(listing, file.context).data, file.mtime)
                edits = [edit for edit in edits if edit not in wanted]
        return file, edits

    def _saved_view(self, groups: Iterable[_ViewEdits], under: Edits, step: int) -> _SavedView | None:
        """The one view of a file that has an edit."""
        rivals: dict[Edit, ViewFile] = {}
        for view, path, edits in self._match_views(groups):
            if isinstance(view, ViewFile):
                rivals |= dict.fromkeys(edits, view)
            elif not isinstance(view, File):
                for edit in edits:
                    if isinstance(inner := view.entries().get(edit.path[-1]), ViewFile):
                        rivals[edit] = inner
            elif (edited := self._node(view, path, edits, [], step)) is not view:
                return _SavedView(edited, edited.data)
        if not (winner := self._winner(self._on_top_of(under, list(rivals)))):
            return None
        with blaming(winner.path):
            if apply := rivals[winner].view.apply:
                content = self._noting(winner.path, apply(winner.data))
            elif winner.data.has_same_bytes(rivals[winner].data):
                content = rivals[winner].source.data
            else:
                raise PackError("this view is only for reading")
        return _SavedView(Leaf(rivals[winner].name, winner.mtime, winner.data), content)

    def _match_views(self, groups: Iterable[_ViewEdits]) -> list[tuple[Node, Parts, Edits]]:
        """Each view that is edited, with its path and its edits."""
        matches = []
        for views, folder, edits in groups:
            by_name = {view.name: view for view in views}
            for spelling, group in _by_name(edits, len(folder)).items():
                view, depth = by_name.get(names.find(spelling, by_name) or ""), len(folder) + 1
                fitting = [edit for edit in group if view and view.is_folder == (len(edit.path) > depth)]
                self._unmatched(set(group).difference(fitting))
                if view and fitting:
                    matches.append((view, (*folder, view.name), fitting))
        return matches

    def _winner(self, rivals: Edits) -> Edit | None:
        if not rivals:
            return None
        *losers, winner = sorted(rivals, key=_by_rank)
        if losers and losers[-1].rank == winner.rank:
            raise PackError(
                f"{losers[-1].label} and {winner.label} change the same thing; remove one of them"
            )
        self.remarks += [Overridden(loser, winner) for loser in losers]
        return winner

    def _on_top_of(self, under: Edits, edits: Edits) -> Edits:
        """Those of `edits` that are no older than all that they lie on top of."""
        if not under:
            return edits
        newest = max(under, key=_by_rank)
        self.remarks += [Overridden(edit, newest) for edit in edits if edit.rank < newest.rank]
        return [edit for edit in edits if edit.rank >= newest.rank]

    def _noting(self, path: Parts, packed: Packed) -> Blob:
        self.remarks += [Caution(f"{'/'.join(path)}: {warning}") for warning in packed.warnings]
        return packed.data

    def _unmatched(self, edits: Iterable[Edit]) -> None:
        self.remarks += map(Unmatched, edits)


def _by_name(edits: Edits, depth: int) -> dict[str, Edits]:
    groups = defaultdict(list)
    for edit in edits:
        groups[edit.path[depth]].append(edit)
    return groups


def _replaces(edit: Edit, file: File, path: Parts) -> bool:
    """The root's own name is not asked for, so that a mod works on an image under any name."""
    rest = edit.path[len(path) :]
    is_raw = len(rest) == 2 and rest[0] == names.RAW and not isinstance(file, OpenedFile)
    return not rest or (is_raw and (not path or names.fold(rest[1]) == names.fold(file.name)))


def _replaced(original: File, path: Parts, whole: Edit) -> File:
    file = original.holding(whole.data, whole.mtime)
    if len(whole.path) > len(path) and not file.is_folder:  # what is written to `.raw` must open
        raise PackError(f"{whole.label}: {file.identity.problem or 'it is no container that gdfs opens'}")
    return file
