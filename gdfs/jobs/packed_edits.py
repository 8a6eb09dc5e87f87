"""A mod's edits as a player needs them: the deepest entries that differ, with every view already packed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from gdfs.core.digests import content_hash
from gdfs.core.errors import GdfsError
from gdfs.core.limits import MAX_IMPORTED_FOR_ITS_GAPS
from gdfs.core.names import Parts, folded, is_within
from gdfs.edit import release
from gdfs.edit.snapshot import Snapshot
from gdfs.edit.stack import shaping_of
from gdfs.game import Game
from gdfs.jobs.diff import as_built, entries_beside, name_tables
from gdfs.jobs.importer.plan import Plan
from gdfs.jobs.importer.wanted import Wanted
from gdfs.mod.ledger import Record
from gdfs.mod.state import REPLACE, State
from gdfs.overlay.diagnostics import Failed, Ignored, Unmatched
from gdfs.overlay.edits import Edit, Item
from gdfs.overlay.nodes import DerivedFile
from gdfs.tree.lookup import lookup, spelled, trail, view_named, without_raw
from gdfs.tree.node import File, Node, Site
from gdfs.tree.views import ViewFile, ViewGroup


class PackedEntry(NamedTuple):
    file: File
    origin: Parts  # where the game has it, before the mod's moves
    made_on: str = ""  # as in the ledger
    is_stacked: bool = False


class PackedEdits:
    """The last mod of a game, as entries and changes of shape.

    An entry is taken as the mod alone leaves it, unless it was saved on top of an earlier mod's work.
    """

    def __init__(self, game: Game) -> None:
        self._game, self._layer = game, len(game.mods) - 1
        self._all = game.snapshot
        self._alone = game.snapshot_of([self._layer]) if self._layer else self._all
        self._source, self._state = self._all.source, self._all.state
        self._arrivals = {folded(shape.path): shape for shape in self._state.shapes if shape.kind != "delete"}
        self.unmatched = list(filter(_with(self._all, Unmatched).__contains__, self._state.edits))
        self.entries: dict[Parts, PackedEntry] = {}

        places = _places(self._all, self._layer)
        groups = _by_outermost_entry(self._all.root, self._effective(places))
        tops = set(map(folded, groups))  # these are taken with their new shapes in them
        inside = {item for item, path in places.items() if not tops.isdisjoint(_prefixes(folded(path)))}
        self.shapes = [one for one in self._state.shapes if shaping_of(one, self._layer) not in inside]
        self._deepen(dict(self._take_all(groups)))

    def _effective(self, places: Mapping[Item, Parts]) -> dict[Edit, Parts]:
        """Return the edits that do something. A save of the game's own bytes may undo an earlier mod's."""
        idle = {edit for edit in _with(self._alone, Ignored) if not self._state.hashes.get(edit.path)}
        idle.update(self.unmatched)
        return {item: path for item, path in places.items() if isinstance(item, Edit) and item not in idle}

    def _take_all(self, groups: Mapping[Parts, Sequence[Edit]]) -> Iterator[tuple[Parts, File]]:
        """Note each group's entry, and yield those that can be compared with the game's entry by entry."""
        places, needy = _places(self._alone, self._layer), _with(self._alone, Unmatched, Failed)
        for path, group in groups.items():
            if any(edit in needy or edit not in places or self._is_on_others(edit) for edit in group):
                is_moved = self._all.stack.is_moved(path, slice(self._layer))
                is_stacked = is_moved or self._record(group[0]).is_stacked
                self._take(self._all.root, path, group, self._made_on(path, group), is_stacked)
                continue
            path = _entries_holding(self._alone.root, places[group[0]])[-1]
            new = self._take(self._alone.root, path, group)
            if new and (new.is_folder or entries_beside(new)) and self._is_the_games(path):
                yield path, new

    def _take(
        self, root: Node, path: Parts, group: Sequence[Edit], made_on: str = "", is_stacked: bool = False
    ) -> File | None:
        """Note an entry as `root` has it, and return it, unless its views turn out to change only others."""
        new, old = _afresh(lookup(root, path)), lookup(self._source, path)
        others = dict(_changed_by_views(root, path[:-1])) if path and not _is_as_saved(path, group) else {}
        self.entries |= {other: PackedEntry(file, self._origin(other)) for other, file in others.items()}
        if others and old and old.data.has_same_bytes(new.data):
            return None
        self.entries[path] = PackedEntry(new, self._origin(path), made_on, is_stacked)
        return new

    def _record(self, edit: Edit) -> Record:
        return self._state.hashes.get(edit.path) or Record(REPLACE, edit.path)

    def _is_on_others(self, edit: Edit) -> bool:
        return self._record(edit).is_stacked or bool(self._record(edit).made_on)

    def _made_on(self, path: Parts, group: Sequence[Edit]) -> str:
        """Return the hash of what the earlier mods make of an entry, unless that is the game's own."""
        if made_on := release.made_on(lookup(self._earlier, path), lookup(self._source, self._origin(path))):
            return made_on
        return self._record(group[0]).made_on if _is_as_saved(path, group) else ""  # that mod was not given

    @cached_property
    def _earlier(self) -> Node:
        """The root with the earlier mods, under the names that this one leaves."""
        states = [*self._all.states[:-1], State(shapes=self._state.shapes)]
        return self._game.new_maker().snapshot(states).root

    def _origin(self, path: Parts) -> Parts:
        """Return what `path` was before the mod's moves."""
        origin, end = path, len(path)
        while end:
            if shape := self._arrivals.get(folded(path[:end])):
                origin, end = (*(shape.origin or shape.path), *origin[end:]), shape.depth
            else:
                end -= 1
        return origin

    def _is_the_games(self, path: Parts) -> bool:
        """Return whether the game has an entry at `path`, and the mod neither moves nor adds one there."""
        return bool(lookup(self._source, path)) and self._arrivals.keys().isdisjoint(_prefixes(folded(path)))

    def _deepen(self, wholes: Mapping[Parts, File]) -> None:
        """Replace each container by its entries that differ, where those give the very same bytes.

        A large one need only get the same entries in the same order, or each player would unpack all of it.
        """
        built = as_built(self._alone.root)
        units = {path: _with_name_tables(self._source, built, path, new) for path, new in wholes.items()}
        with suppress(GdfsError):
            while units:
                wanted = {path: node for unit in units.values() for path, node in unit.items()}
                plan = Plan(self._source, Wanted(wanted), self._game.encoder)
                kept = {path: unit for path, unit in units.items() if _is_built(self._source, plan, unit)}
                if len(kept) == len(units):
                    self._replace(wanted, plan)
                    return
                units = kept

    def _replace(self, wholes: Mapping[Parts, Node], plan: Plan) -> None:
        self.entries = {path: entry for path, entry in self.entries.items() if path not in wholes}
        self.shapes += [step.record for step in plan.steps if step.kind != "save"]
        origins = {step.path: step.origin for step in plan.steps if step.kind == "move"}
        for step in plan.steps:
            if step.kind == "save":
                file = File((self._source.name, *step.path)[-1], 0, step.data, Site())
                self.entries[step.path] = PackedEntry(file, origins.get(step.path, step.path))

    def stamped(self, record: Record) -> Record:
        """Return a record with the hash that tells this release of the game from others."""
        return release.stamped(self._source, record)


def _with(snapshot: Snapshot, *kinds: type[Unmatched | Failed | Ignored]) -> set[Item]:
    """Return the edits, as their mods store them, that have one of these kinds of diagnostic."""
    return {found.edit.declared or found.edit for found in snapshot.diagnostics if isinstance(found, kinds)}


def _places(snapshot: Snapshot, layer: int) -> dict[Item, Parts]:
    """Return where each of a mod's edits lands, having followed any moves. A shape's is its container."""
    return {item.declared or item: item.path for item in snapshot.stack.edits if item.layer == layer}


def _prefixes(path: Parts) -> Iterator[Parts]:
    return (path[:depth] for depth in range(len(path) + 1))


def _by_outermost_entry(root: Node, edits: Mapping[Edit, Parts]) -> dict[Parts, list[Edit]]:
    """Return the edits by the outermost entry that one of them replaces or has a view of, that one first."""
    holders = {edit: _entries_holding(root, path) for edit, path in edits.items()}
    edited = {paths[-1] for paths in holders.values()}
    groups = defaultdict(list)
    for edit, paths in sorted(holders.items(), key=lambda item: len(item[1])):
        groups[next(path for path in paths if path in edited)].append(edit)
    return groups


def _entries_holding(root: Node, path: Parts) -> list[Parts]:
    """Return the files whose bytes hold what `path` shows, from the outermost."""
    path = spelled(root, without_raw(path))
    if len(nodes := trail(root, path)) <= len(path):
        raise GdfsError(f"{'/'.join(path)}: the mod's other edits leave no place for it; revert it")
    found: list[Parts] = [()] if isinstance(root, File) else []
    for depth, (folder, node) in enumerate(pairwise(nodes)):
        if isinstance(node, File) and node.has_raw:
            found.append(path[: depth + 1])
        elif isinstance(node, File | ViewFile | ViewGroup) and not isinstance(folder, ViewGroup):
            view = view_named(folder, path[depth], root, path[:depth])
            found += [(*path[:depth], view[0].name)] if view and view[0] is not folder else []
    return found


def _is_as_saved(path: Parts, group: Sequence[Edit]) -> bool:
    """Return whether an entry's only edit is of that entry itself, and not of a view."""
    return len(group) == 1 and folded(without_raw(group[0].path)) == folded(path)


def _afresh(node: Node | None) -> File:
    """Return an edited file as its container will hold it."""
    assert isinstance(node, File)
    return node.holding(node.stored, 0)


def _changed_by_views(root: Node, path: Parts) -> Iterator[tuple[Parts, File]]:
    """Yield a folder's entries that change with a view of another, which was put in the mod by hand."""
    entries = trail(root, path)[-1].entries()
    if changed := [name for name, node in entries.items() if isinstance(node, DerivedFile)]:
        tables = {entries.spelling(table) for node in entries.values() for table in name_tables(node)}
        yield from (((*path, name), _afresh(entries[name])) for name in changed if name not in tables)


def _with_name_tables(source: Node, built: Node, path: Parts, new: File) -> dict[Parts, Node]:
    tables = [spelled(source, (*path[:-1], name)) for name in name_tables(lookup(source, path)) if path]
    return {path: new} | {table: _afresh(lookup(built, table)) for table in tables}


def _is_built(source: Node, plan: Plan, wanted: Mapping[Parts, Node]) -> bool:
    """Return whether a plan's steps can stand for these containers."""
    if any(new.data.size > MAX_IMPORTED_FOR_ITS_GAPS for new in wanted.values()):
        return not any(is_within(path, top) for path in plan.reordered for top in wanted)
    for step in plan.steps:  # another tool's padding would make a delta of every entry
        old = lookup(source, step.path) if any(is_within(step.path, top) for top in wanted) else None
        if step.kind == "save" and old and content_hash(old.data) == content_hash(step.data):
            return False
    built = ((lookup(plan.built, path), new) for path, new in wanted.items())
    return all(ours and ours.data.has_same_bytes(new.data) for ours, new in built)
