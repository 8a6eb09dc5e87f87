"""The fewest and deepest edits that give a game the entries that are wanted.

Some entries follow from others, as a table of sizes does. No format has to say which: the differences are
applied from the deepest up, and each is compared again with what the earlier ones have made of it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, PackError
from gdfs.core.limits import MAX_IMPORTED_FOR_ITS_GAPS
from gdfs.core.names import Parts, is_within
from gdfs.jobs.diff import (
    Comparison,
    Difference,
    as_built,
    entries_beside,
    has_same_order,
    is_laid_out_otherwise,
    name_tables,
    stored,
)
from gdfs.jobs.importer.headers import accepted_part, takes_no_edit
from gdfs.jobs.importer.name_tables import containers_by_table, with_swapped_names, with_their_tables
from gdfs.jobs.importer.shapes import container_depth, is_numbered, reshaping_steps
from gdfs.jobs.importer.steps import Import, Step, bytes_to_save
from gdfs.jobs.importer.wanted import Wanted
from gdfs.overlay.apply import Overlay
from gdfs.overlay.diagnostics import Failed
from gdfs.overlay.edits import Edits, Item
from gdfs.overlay.encode_cache import Encoder
from gdfs.overlay.file import alignment_within, changes_nothing
from gdfs.tree.lookup import lookup, trail
from gdfs.tree.node import File, Node
from gdfs.tree.views import EntriesView, ViewFile


class Plan:
    """The steps of an import, tried out in memory. Making a plan writes nothing."""

    def __init__(self, source: Node, wanted: Wanted, encoder: Encoder) -> None:
        self._source, self._wanted, self._encoder = source, wanted, encoder
        self._comparison, self._entries = Comparison(), with_their_tables(source, wanted)
        self._found = {
            path: found
            for path, node in self._entries.items()
            if (found := self._differences(source, path, node))
        }
        self._wholes: dict[Parts, str] = {}  # the containers that must be stored whole, and why
        while not self._attempt():
            pass
        self._untried: list[Step] = []  # views that change other entries, which only a real save can do
        self._save_views()

    @property
    def steps(self) -> list[Step]:
        return [*self._items, *self._untried]

    def as_import(self) -> Import:
        notes = [
            f"left out {'/'.join(path)}, which follows from the other entries" for path in self._followers
        ]
        notes += [f"left out what lies outside the entries of {self._label(path)}" for path in self._gaps]
        notes += [
            f"{self._label(path)} is stored whole ({cause})"
            for path, cause in self._wholes.items()
            if self._wholes.keys().isdisjoint(self._holders(path))
        ]
        warnings = [
            f"{self._label(path)}: its entries were imported, but not their new order; "
            "if the game needs that, store it whole with gdfs put"
            for path in self.reordered
        ]
        return Import(self.steps, notes, [*self.warnings, *warnings], has_side_edits=True)

    def _label(self, path: Parts) -> str:
        return "/".join(path) or self._source.name

    def _attempt(self) -> bool:
        """Work out the steps. Return False if more containers turn out to need storing whole."""
        self.warnings = list(self._wanted.warnings)
        self._followers: list[Parts] = []  # they differ, and are left to follow from the others
        self._gaps: list[Parts] = []  # the containers that still differ, but only outside their entries
        self.reordered: list[Parts] = []  # those whose entries come out in another order
        self._items: dict[Step, Item] = {}
        self._overlay, self._edits = Overlay(self._source, self._encoder), Edits()
        self.built, wholes = self._source, len(self._wholes)
        reshaping, groups = self._sorted_differences()
        for step, cause in self._apply(reshaping_steps(self._source, reshaping)).items():
            self._store_whole_above(step.path, cause)
        for _, group in sorted(groups.items()):
            if len(self._wholes) == wholes:
                self._save(group)
        if len(self._wholes) == wholes:
            self._check()
        return len(self._wholes) == wholes

    def _sorted_differences(self) -> tuple[list[Difference], dict[tuple[int, bool], dict[Parts, Node]]]:
        """Return the differences of shape, and those of bytes in groups that can affect only later groups."""
        reshaping = list(self._wanted.reshaping)
        groups: dict[tuple[int, bool], dict[Parts, Node]] = defaultdict(dict)
        found = list(self._standing_differences())
        holders = {top for one in found for top in self._holders(one.path)}
        named = {top: self._theirs(top) for top in holders if name_tables(lookup(self._source, top))}
        for path, old, new in with_swapped_names(self._source, named, found):
            if not (old and new) or isinstance(old, File) != isinstance(new, File):
                halves = Difference(path, old, None), Difference(path, None, new)
                reshaping += [half for half in halves if half.old or half.new]
            elif not stored(new).is_whole:
                raise GdfsError(f"{'/'.join(path) or new.name}: it is cut off in what was to be imported")
            elif path in self._wholes or not (old.is_folder and new.is_folder) or _can_be_stored_whole(new):
                groups[-len(self._holders(path)), stored(old).size == stored(new).size][path] = new
        leaving = {one.path for one in reshaping if one.old}
        for path, _, _ in reshaping:
            holder = lookup(self._source, top := path[: container_depth(self._source, path)])
            if isinstance(holder, EntriesView):
                self._store_whole_above(path, f"{'/'.join(path)}: it cannot be added or deleted by itself")
            elif holder and is_numbered(holder) and all((*top, name) in leaving for name in holder.entries()):
                self._store_whole_above(path, f"{'/'.join(top) or holder.name}: none of its entries stays")
        return reshaping, groups

    def _standing_differences(self) -> Iterator[Difference]:
        """Yield the differences, with each container that is stored whole in place of those inside it."""
        for top, found in self._found.items():
            for one in found:
                wholes = [path for path in self._holders(one.path) if path in self._wholes]
                if not (wholes and is_within(wholes[0], top)):
                    yield one
                else:
                    yield Difference(wholes[0], lookup(self._source, wholes[0]), self._theirs(wholes[0]))

    def _save(self, group: dict[Parts, Node]) -> None:
        before, steps = self.built, {}
        tables = {
            table
            for folder in {path[:-1] for path in group if path}
            for table, container in containers_by_table(self._source, folder).items()
            if container not in self._wholes
        }
        for path, new in group.items():
            if path not in tables and (path in self._wholes or self._differences(before, path, new)):
                steps[Step("save", path, bytes_to_save(lookup(self._source, path), new))] = new
            else:
                self._followers.append(path)
        refused = self._apply(steps)
        for step, new in steps.items():
            if step in refused:
                self._salvage(step, before, refused[step])
            elif not new.is_folder and self._differences(self.built, step.path, new, is_repacked=True):
                self._salvage(step, before, f"{'/'.join(step.path)}: it does not read back as it was saved")

    def _salvage(self, step: Step, before: Node, cause: str) -> None:
        """Keep what can be kept of a save that its container does not take as it is."""
        now = lookup(before, step.path)
        part = (
            self._part_that_counts(step, before, now) if isinstance(now, File) and not now.is_folder else None
        )
        if not (now and part):
            self._store_whole_above(step.path, cause)
            return
        self._withdraw(step)
        if part.has_same_bytes(stored(now)):
            self._followers.append(step.path)
            self._apply([])
        elif self._apply([step._replace(data=part)]):
            self._store_whole_above(step.path, cause)
        else:
            self.warnings.append(f"{cause}; the part of it that its container takes was imported")

    def _part_that_counts(self, step: Step, before: Node, now: File) -> Blob | None:
        """Return a header without what it says of the layout, or None if more than that would be lost."""
        top = step.path[: container_depth(before, step.path)]
        holder, theirs = lookup(before, top), self._theirs(top)
        has_own_layout = not (isinstance(holder, File) and isinstance(theirs, File)) or is_laid_out_otherwise(
            holder, theirs
        )
        if step in self._items:  # it was taken, and put right
            is_following = has_own_layout or self._differences(self._source, step.path, now)
            return stored(lookup(self.built, step.path) or now) if is_following else None
        if not isinstance(holder, File):
            return None
        if takes_no_edit(holder, now):
            return now.stored
        return accepted_part(holder, step.path[len(top) :], step.data) if has_own_layout else None

    def _check(self) -> None:
        """Compare the result with what is wanted, and note the containers that must be stored whole."""
        settled = {*self._followers, *(step.path for step in self._items if step.kind == "save")}
        for top in self._found:
            for path, ours, theirs in self._differences(self.built, top, self._entries[top]):
                if path in settled:
                    continue
                if not (ours and theirs):
                    self._store_whole_above(path, f"{'/'.join(path)}: its name does not come out the same")
                elif ours.is_folder and theirs.is_folder:
                    self._note_layout(path, ours, theirs)
                elif entries_beside(ours):
                    self._wholes[path] = "more than its entries differs"
                elif not lookup(self._source, path):
                    self._store_whole_above(path, f"{'/'.join(path)}: it does not read back as it was added")

    def _note_layout(self, path: Parts, ours: Node, theirs: Node) -> None:
        """Deal with a container that has the wanted entries, and yet other bytes."""
        if has_same_order(ours, theirs):
            self._gaps.append(path)
        elif _can_be_stored_whole(theirs):
            self._wholes[path] = "its entries are in another order"
        else:
            self.reordered.append(path)

    def _save_views(self) -> None:
        """Save each wanted view, unless it is the game's own or the new entries give it already."""
        steps: list[Step] = []
        for path, data in self._wanted.views.items():
            if any(changes_nothing(root, path, data, self._encoder) for root in (self._source, self.built)):
                continue
            if (view := lookup(self.built, path)) and not (
                isinstance(view, ViewFile) and not view.view.apply
            ):
                (self._untried if self._changes_others(view, data) else steps).append(
                    Step("save", path, data)
                )
            else:
                why = "is only for reading" if view else "the game no longer has"
                self.warnings.append(f"left out {'/'.join(path)}, a view that {why}")
        for cause in self._apply(steps).values() if steps else ():
            raise GdfsError(cause)

    def _changes_others(self, view: Node, saved: Blob) -> bool:
        with suppress(PackError):  # which trying it out reports
            if isinstance(view, ViewFile):
                return bool(self._encoder.apply(view.source, view.path, saved, view.context).others)
        return False

    def _apply(self, steps: Iterable[Step]) -> dict[Step, str]:
        """Try steps out, and keep those that hold. Return the others, each with its cause."""
        new = {step: step.item(self._source) for step in steps}
        self._items |= new
        self._edits = self._edits.changed((), new.values())
        root, diagnostics, siblings, _ = self._overlay.apply(self._edits)
        self.built = as_built(root, siblings)
        causes = {
            diagnostic.edit: diagnostic.text for diagnostic in diagnostics if isinstance(diagnostic, Failed)
        }
        refused = {step: causes[item] for step, item in self._items.items() if item in causes}
        for step, cause in refused.items():
            self._withdraw(step)
            if step not in new:
                self._store_whole_above(step.path, cause)
        return refused

    def _withdraw(self, step: Step) -> None:
        if step in self._items:
            self._edits = self._edits.changed([self._items.pop(step)])

    def _store_whole_above(self, path: Parts, cause: str) -> None:
        holders = self._holders(path)
        if not (holders and isinstance(self._theirs(holders[-1]), File)):
            raise GdfsError(cause)
        self._wholes.setdefault(holders[-1], cause)

    def _holders(self, path: Parts) -> list[Parts]:
        """Return the files that `path` lies in, from the outermost."""
        nodes = trail(self._source, path[:-1]) if path else []
        return [
            (*path[: depth - 1], node.source.name) if isinstance(node, EntriesView) else path[:depth]
            for depth, node in enumerate(nodes)
            if isinstance(node, File) and node.is_folder
        ]

    def _theirs(self, path: Parts) -> Node | None:
        entries = self._entries
        depth = next((depth for depth in range(len(path) + 1) if path[:depth] in entries), None)
        return None if depth is None else lookup(entries[path[:depth]], path[depth:])

    def _differences(
        self, root: Node, path: Parts, new: Node, is_repacked: bool = False
    ) -> Sequence[Difference]:
        """Return how `root` differs from `new` at `path`. Each container that repacks an entry may pad it."""
        if not (old := lookup(root, path)):
            return [Difference(path, None, new)]
        alignment = max(_alignment_at(root, path), _alignment_at(self._source, path))
        if is_repacked and alignment > 1:
            alignment *= len(self._holders(path))
        return list(self._comparison.differences(old, new, path, alignment))


def _alignment_at(root: Node, path: Parts) -> int:
    holders = [node for node in trail(root, path[:-1]) if isinstance(node, File)] if path else []
    return reduce(lambda alignment, holder: alignment_within(holder, alignment), holders, 1)


def _can_be_stored_whole(container: Node) -> bool:
    """Return whether a container is small, and no disc or disc-sized archive, so that a mod may hold it."""
    kind = container.container if isinstance(container, File) else None
    return bool(kind and not kind.opens_when_cut_off) and container.data.size <= MAX_IMPORTED_FOR_ITS_GAPS
