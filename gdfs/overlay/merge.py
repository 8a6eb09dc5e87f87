"""Several mods' edits of one file, combined by a three-way merge.

An edit that lands on the bytes that it was made on is simply applied. Any other is applied to those bytes,
and that version is merged with the earlier mods' result: by the file's format, by entry, or by byte. Where
the two overlap, the later wins, and that is a clash.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from gdfs.core.blob import Blob
from gdfs.core.digests import content_hash
from gdfs.core.errors import PackError, Unreadable
from gdfs.core.names import RAW, Parts, folded, is_within
from gdfs.formats.base import Format, Packed
from gdfs.overlay.diagnostics import Caution, Diagnostics, Overridden, as_pack_error
from gdfs.overlay.edits import NO_EDITS, THE_GAME, Edit, Edits, Item, Shaping
from gdfs.overlay.encode_cache import Encoder
from gdfs.overlay.file import Applied, Memo, Task, alignment_within, changes_nothing, padded
from gdfs.overlay.nodes import EditedFile, pack
from gdfs.overlay.views import edits_of_views, overlap
from gdfs.tree.lookup import file_at, is_slot, without_raw
from gdfs.tree.node import File, Folder, Node


def is_needed(task: Task, combines: bool) -> bool:
    """Return whether mods' edits meet in this very file, so that they cannot be applied side by side."""
    wholes, views = task.wholes(), list(edits_of_views(task))
    has_merge = combines and _has_merge(task.file)
    if not (wholes or views or (has_merge and task.file.is_folder)):
        return False
    edits = [item for item in task if isinstance(item, Edit)]
    if len({edit.layer for edit in edits}) < 2:
        return False
    if not (wholes or has_merge) and all(view and view.order < 0 for _, view in views) and len(views) < 2:
        return False  # it is a setting for the entries' views, whichever mod those are in
    parts = [(edit.layer, view) for edit, view in views if view and view.part is not None]
    if len(parts) < len(edits):
        return True
    pairs = combinations(parts, 2)
    return has_merge and any(one != other and overlap(a, b) for (one, a), (other, b) in pairs)


class Merge:
    """Puts the last mod's edits of a file on the earlier mods' result. `apply` does a smaller task."""

    def __init__(
        self, task: Task, apply: Callable[[Task], Applied], encoder: Encoder, combines: bool
    ) -> None:
        self._task, self._apply, self._encoder, self._combines = task, apply, encoder, combines
        edits = [item for item in task if isinstance(item, Edit)]
        self._layer = max(edit.layer for edit in edits)
        self._earlier = [edit for edit in edits if edit.layer < self._layer]
        self._later = [edit for edit in edits if edit.layer == self._layer]
        self._shapings = [item for item in task if isinstance(item, Shaping)]
        self._diagnostics = Diagnostics()
        self._others: dict[str, Blob] = {}

    def applied(self) -> Applied:
        # All edits are named as the last change of shape leaves them, so every version gets all of those.
        result = self._result_of(self._only([*self._shapings, *self._earlier]))
        under: list[Item] = list(self._shapings)
        for edits in self._by_nesting():
            base = self._result_of(self._only(under), is_kept=False)
            apart = self._made_apart(edits, base, result)
            if apart:
                result = self._merged(base, result, self._result_of(self._only([*under, *apart])))
            result = self._on_top(result, [edit for edit in edits if edit not in apart])
            under += edits
        return Applied(result, list(dict.fromkeys(self._diagnostics)), self._others)

    def _only(self, items: Iterable[Item]) -> Task:
        return replace(self._task.keeping(set(items).__contains__), memo=Memo())

    def _result_of(self, task: Task, is_kept: bool = True) -> File:
        applied = self._apply(task)
        if is_kept:
            self._diagnostics += applied.diagnostics
            self._others |= applied.others
        assert isinstance(applied.node, File)
        return applied.node

    def _by_nesting(self) -> list[list[Edit]]:
        """Return the last mod's edits in groups, each after the whole containers that it lies in."""
        wholes = {folded(without_raw(edit.path)) for edit in self._later}
        groups: dict[int, list[Edit]] = {}
        for edit in self._later:
            path = folded(without_raw(edit.path))
            groups.setdefault(sum(path[:depth] in wholes for depth in range(len(path))), []).append(edit)
        return [group for _, group in sorted(groups.items())]

    def _made_apart(self, edits: Sequence[Edit], base: File, result: File) -> set[Edit]:
        """Return the edits that were made on other bytes than the earlier mods leave."""
        apart, unknown = set(), set()
        for edit in edits:
            old, now = (file_at(*self._rooted(version, edit)) for version in (base, result))
            if now and edit.made_on not in ("", THE_GAME) and edit.made_on == content_hash(now.data):
                continue
            if now and not (old or is_slot(*self._rooted(base, edit))):  # only an earlier mod has its entry
                continue
            unknown.add(edit)
            if _is_same(old, now, self._task.alignment):
                continue
            # To save the game's own bytes over an earlier mod's is to undo that mod's edit.
            root, path = self._rooted(base, edit)
            if not (edit.made_on == THE_GAME and changes_nothing(root, path, edit.data, self._encoder)):
                apart.add(edit)
        # The entries of a table refer to one another, so they are merged together.
        return unknown if apart and base.is_folder and _has_merge(base) else apart

    def _rooted(self, version: File, edit: Edit) -> tuple[Node, Parts]:
        """Return a root that holds this version of the file, and the edit's path from there."""
        if not (path := self._task.path):
            return version, edit.path
        return Folder("", 0, {path[-1]: version}), edit.path[len(path) - 1 :]

    def _on_top(self, result: File, edits: Sequence[Edit]) -> File:
        if not edits:
            return result
        wholes = [folded(without_raw(edit.path)) for edit in edits]
        again = [one for one in self._shapings if any(is_within(folded(one.path), path) for path in wholes)]
        flat = self._flattened(result)
        edited = self._result_of(replace(self._only([*edits, *again]), file=flat, is_merged=True))
        return result if edited is flat else edited

    def _flattened(self, file: File) -> File:
        """Return a plain file with the bytes of an edited one, to which more edits can be applied."""
        self._diagnostics += pack(file)
        return file.holding(file.stored, file.mtime) if isinstance(file, EditedFile) else file

    def _merged(self, base: File, earlier: File, later: File) -> File:
        task = self._task
        merged = self._three_way(base, earlier, later, task.path, task.alignment)
        if merged is earlier or merged is later:
            return merged
        mtime = max(earlier.mtime, later.mtime)
        whole = Edit(task.path or (RAW, task.file.name), merged.stored, mtime, self._layer)
        own = Edits().changed((), [whole]).at(task.path)
        return self._result_of(replace(task, own=own, beside=NO_EDITS, memo=Memo()), is_kept=False)

    def _three_way(self, base: File | None, earlier: File, later: File, path: Parts, alignment: int) -> File:
        if _is_same(earlier, later, alignment) or _is_same(base, earlier, alignment):
            return later
        if _is_same(base, later, alignment):
            return earlier
        versions = earlier, later
        if base and not any(_is_a_sibling(version, base, alignment) for version in versions):
            if self._combines and (packed := self._by_format(base, versions, path, alignment)):
                self._diagnostics += [self._clash(path, warning) for warning in packed.warnings]
                return base.holding(packed.data, later.mtime)
            is_table = _has_merge(base) and not self._combines
            kinds = {type(file.container) for file in (base, *versions)}
            if base.is_folder and not is_table and len(kinds) == 1:
                return self._by_entry(base, earlier, later, path, alignment)
        if path == self._task.path:
            self._diagnostics += [Overridden(edit, self._later[0]) for edit in self._earlier]
        else:
            self._diagnostics.append(self._clash(path, "two mods change it, and the later wins"))
        return later

    def _by_format(self, base: File, versions: Sequence[File], path: Parts, alignment: int) -> Packed | None:
        from gdfs.formats.plain import merge_plain

        data = list(map(_unpacked, versions))
        context = self._task.context if path == self._task.path else base.context
        with suppress(PackError), as_pack_error():
            if kind := base.identity.format:
                return kind.merge(data, context)
            if not any(file.identity.format or file.identity.is_damaged for file in (base, *versions)):
                return merge_plain(base.data, [padded(one, base.data, alignment) for one in data], context)
        return None

    def _by_entry(self, base: File, earlier: File, later: File, path: Parts, alignment: int) -> File:
        """Return one version, whose header and order of entries stay, with the other's changes made in it."""
        old, *versions = (dict(_entries(file)) for file in (base, earlier, later))
        is_whole = not (isinstance(later, EditedFile) and later.base.stored.identity == base.stored.identity)
        keeps_later = versions[1].keys() != old.keys() or (is_whole and versions[0].keys() == old.keys())
        frame, (ours, theirs) = (later, versions[::-1]) if keeps_later else (earlier, versions)
        inner, items = alignment_within(base, alignment), list[Item]()
        for name in {**old, **theirs}:
            was, first, second = old.get(name), versions[0].get(name), versions[1].get(name)
            wanted: Node | None = second
            if isinstance(first, File) and isinstance(second, File):
                common = was if isinstance(was, File) else None
                wanted = self._three_way(common, first, second, (*path, *name), inner)
            elif _is_same(was, second, inner):
                wanted = first
            elif not (_is_same(was, first, inner) or _is_same(first, second, inner)):
                clash = self._clash((*path, *name), "one mod deletes it, and the later wins")
                self._diagnostics.append(clash)
            items += _edits_for(path, name, ours.get(name), wanted, self._layer)
        kept = [item.name for item in items if isinstance(item, Shaping) and item.kind != "delete"]
        items = [item for item in items if not _would_take(item, [*kept, *ours.keys() - old.keys()])]
        own = Edits().changed((), items).at(path)
        task = replace(self._task, file=self._flattened(frame), path=path, own=own, beside=NO_EDITS)
        return self._result_of(replace(task, alignment=alignment, memo=Memo()))

    def _clash(self, path: Parts, cause: str) -> Caution:
        """Return a clash between the last mod and those of the earlier ones that change `path`."""

        def reaches(edit: Edit) -> bool:
            pairs = zip(folded(without_raw(edit.path)), folded(path), strict=False)
            return all(own.startswith(other) for own, other in pairs)  # as a view's name does

        layers = {edit.layer for edit in list(filter(reaches, self._earlier)) or self._earlier}
        return Caution(path or self._task.label, cause, (*sorted(layers), self._layer))


def _has_merge(file: File) -> bool:
    return (kind := file.identity.format) is not None and type(kind).merge is not Format.merge


def _unpacked(file: File) -> Blob:
    """Return a file's content. An edited one shows what was saved, and that may have been compressed."""
    return file.data if file.is_folder else file.identity.unpacked or file.data


def _is_same(one: Node | None, other: Node | None, alignment: int) -> bool:
    """Return whether both are missing, are folders, or are files with the same bytes but for padding."""
    if one is other or not (isinstance(one, File) and isinstance(other, File)):
        return one is other or (bool(one and other) and isinstance(one, File) == isinstance(other, File))
    with suppress(Unreadable):
        short, long = sorted(map(_unpacked, (one, other)), key=lambda data: data.size)
        return padded(short, long, alignment).has_same_bytes(long)
    return False


def _is_a_sibling(version: File, base: File, alignment: int) -> bool:
    """Return whether a mod has put another entry in this one's place, as a swap does."""
    others = (node for node in base.site.folder.entries().values() if isinstance(node, File))
    alike = (node for node in others if abs(node.stored.size - version.stored.size) < alignment)
    return any(_is_same(node, version, alignment) for node in alike)


def _entries(folder: Node, path: Parts = ()) -> Iterator[tuple[Parts, Node]]:
    """Yield a container's files and folders, each folder before what it holds."""
    for name, node in folder.entries().items():
        yield (*path, name), node
        if not isinstance(node, File):
            yield from _entries(node, (*path, name))


def _edits_for(
    container: Parts, name: Parts, now: Node | None, wanted: Node | None, layer: int
) -> Iterator[Item]:
    """Yield the edits that turn an entry from what it is `now` into what is `wanted`."""
    is_same_kind = now and wanted and isinstance(now, File) == isinstance(wanted, File)
    if now and not is_same_kind:
        yield Shaping("delete", container, name, layer=layer)
    if wanted and not is_same_kind:
        yield Shaping("add" if isinstance(wanted, File) else "mkdir", container, name, layer=layer)
    if isinstance(wanted, File) and wanted is not now:
        yield Edit((*container, *name), wanted.stored, wanted.mtime, layer)


def _would_take(item: Item, added: Iterable[Parts]) -> bool:
    """Return whether `item` deletes a folder in which the other mod has added something."""
    if not (isinstance(item, Shaping) and item.kind == "delete"):
        return False
    return any(name != item.name and is_within(name, item.name) for name in added)
