"""The fewest and deepest edits that give a game the entries that are wanted.

Some entries follow from others, as a table of sizes does. No format has to say which: the differences are
applied from the deepest up, and each is compared again with what the earlier ones have made of it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.limits import MAX_IMPORTED_FOR_ITS_GAPS
from gdfs.core.names import Parts, is_within
from gdfs.jobs.diff import Comparison, Difference, as_built, entries_beside, is_laid_out_otherwise, stored
from gdfs.jobs.importer.headers import accepted_part, takes_no_edit
from gdfs.jobs.importer.loose_files import Wanted, listed
from gdfs.jobs.importer.steps import Step, container_depth, is_numbered, reshaping_steps
from gdfs.overlay.apply import Overlay
from gdfs.overlay.diagnostics import Failed
from gdfs.overlay.edits import Edits, Item
from gdfs.overlay.encode_cache import Encoder
from gdfs.overlay.packing import step_within
from gdfs.overlay.views import changes_nothing
from gdfs.tree.lookup import lookup, trail
from gdfs.tree.node import File, Node
from gdfs.tree.views import EntriesView, ViewFile


class Plan:
    """It is worked out in memory, and writes nothing."""

    def __init__(self, source: Node, wanted: Wanted, encoder: Encoder) -> None:
        self._source, self._wanted, self._encoder = source, wanted, encoder
        self._comparison = Comparison()
        self._found = {
            path: found
            for path, node in wanted.entries.items()
            if (found := self._differences(source, path, node))
        }
        self._wholes: dict[Parts, str] = {}  # the containers that must be stored whole, and why
        while not self._attempt():
            pass
        self._save_views()
        self.warnings += [
            f"{'/'.join(path) or source.name} is stored whole, over any earlier mod's edits ({cause})"
            for path, cause in self._wholes.items()
            if self._wholes.keys().isdisjoint(self._holders(path))
        ]

    @property
    def steps(self) -> list[Step]:
        """In an order in which none undoes another."""
        return sorted(self._items, key=lambda step: len(step.path) if step.kind == "save" else -1)

    def _attempt(self) -> bool:
        """False if it has found more containers to store whole."""
        self.warnings = list(self._wanted.warnings)
        self.followers: list[Parts] = []  # they differ, and are left to follow from the others
        self._items: dict[Step, list[Item]] = {}
        self._overlay, self._edits = Overlay(self._source, self._encoder), Edits()
        self._built, wholes = self._source, len(self._wholes)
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
        """Those of shape; and those of bytes, in groups of which the earlier can affect the later."""
        reshaping = list(self._wanted.reshaping)
        groups: dict[tuple[int, bool], dict[Parts, Node]] = defaultdict(dict)
        for path, old, new in self._standing_differences():
            if not (old and new) or isinstance(old, File) != isinstance(new, File):
                reshaping += [Difference(path, old, None)] * bool(old) + [Difference(path, None, new)] * bool(
                    new
                )
            elif not stored(new).is_whole:
                raise GdfsError(f"{'/'.join(path) or new.name}: it is cut off in what was to be imported")
            elif path in self._wholes or not self._is_only_gaps(path, old, new):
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
        for top, found in self._found.items():
            for one in found:
                wholes = [path for path in self._holders(one.path) if path in self._wholes]
                if not (wholes and is_within(wholes[0], top)):
                    yield one
                else:
                    yield Difference(wholes[0], lookup(self._source, wholes[0]), self._theirs(wholes[0]))

    def _is_only_gaps(self, path: Parts, old: Node, new: Node) -> bool:
        """A small container's header may be what was modded. A disc's padding is not worth the disc."""
        return old.is_folder and new.is_folder and (not path or new.data.size > MAX_IMPORTED_FOR_ITS_GAPS)

    def _save(self, group: dict[Parts, Node]) -> None:
        before, steps = self._built, {}
        for path, new in group.items():
            if path in self._wholes or self._differences(before, path, new):
                steps[Step("save", path, _to_save(lookup(self._source, path), new))] = new
            else:
                self.followers.append(path)
        refused = self._apply(steps)
        for step, new in steps.items():
            if step in refused:
                self._salvage(step, before, refused[step])
            elif not new.is_folder and self._differences(self._built, step.path, new, is_repacked=True):
                self._salvage(step, before, f"{'/'.join(step.path)}: it does not read back as it was saved")

    def _salvage(self, step: Step, before: Node, cause: str) -> None:
        """Its container does not take it as it is."""
        now = lookup(before, step.path)
        part = (
            self._part_that_counts(step, before, now) if isinstance(now, File) and not now.is_folder else None
        )
        if not (now and part):
            self._store_whole_above(step.path, cause)
            return
        self._withdraw(step)
        if part.has_same_bytes(stored(now)):
            self.followers.append(step.path)
            self._apply([])
        elif self._apply([step._replace(data=part)]):
            self._store_whole_above(step.path, cause)
        else:
            self.warnings.append(f"{cause}; the part of it that its container takes was imported")

    def _part_that_counts(self, step: Step, before: Node, now: File) -> Blob | None:
        """What tells of the layout is no loss. None if more than that would be lost."""
        top = step.path[: container_depth(before, step.path)]
        holder, theirs = lookup(before, top), self._theirs(top)
        has_own_layout = not (isinstance(holder, File) and isinstance(theirs, File)) or is_laid_out_otherwise(
            holder, theirs
        )
        if step in self._items:  # it was taken, and put right
            is_following = has_own_layout or self._differences(self._source, step.path, now)
            return stored(lookup(self._built, step.path) or now) if is_following else None
        if not isinstance(holder, File):
            return None
        if takes_no_edit(holder, now):
            return now.stored
        return accepted_part(holder, step.path[len(top) :], step.data) if has_own_layout else None

    def _check(self) -> None:
        """That the result has the entries that are wanted."""
        settled = {*self.followers, *(step.path for step in self._items if step.kind == "save")}
        unlike = []
        for top in self._found:
            for path, ours, theirs in self._differences(self._built, top, self._wanted.entries[top]):
                if path in settled:
                    continue
                if not (ours and theirs):
                    self._store_whole_above(path, f"{'/'.join(path)}: its name does not come out the same")
                elif ours.is_folder and theirs.is_folder:
                    unlike.append(path or (self._source.name,))
                elif entries_beside(ours):
                    self._wholes[path] = "more than its entries differs"
                elif not lookup(self._source, path):
                    self._store_whole_above(path, f"{'/'.join(path)}: it does not read back as it was added")
        if unlike:
            self.warnings.append(
                f"{listed(unlike)}: the entries match, but not their order or the bytes between them; "
                "if those matter, store the container whole with gdfs put"
            )

    def _save_views(self) -> None:
        """One that is the game's own is stale, and one that the new entries give says nothing more."""
        steps = []
        for path, data in self._wanted.views.items():
            if any(changes_nothing(root, path, data, self._encoder) for root in (self._source, self._built)):
                continue
            if (view := lookup(self._built, path)) and not (
                isinstance(view, ViewFile) and not view.view.apply
            ):
                steps.append(Step("save", path, data))
            else:
                why = "is only for reading" if view else "the game no longer has"
                self.warnings.append(f"left out {'/'.join(path)}, a view that {why}")
        for cause in self._apply(steps).values() if steps else ():
            raise GdfsError(cause)

    def _apply(self, steps: Iterable[Step]) -> dict[Step, str]:
        """Gives those that are refused, with the causes, and keeps the others."""
        new = {step: list(step.items(self._source)) for step in steps}
        self._items |= new
        self._edits = self._edits.changed((), [item for items in new.values() for item in items])
        root, diagnostics, siblings, _ = self._overlay.apply(self._edits)
        self._built = as_built(root, siblings)
        causes = {
            diagnostic.edit: diagnostic.text for diagnostic in diagnostics if isinstance(diagnostic, Failed)
        }
        refused = {
            step: causes[item] for step, items in self._items.items() for item in items if item in causes
        }
        for step, cause in refused.items():
            self._withdraw(step)
            if step not in new:
                self._store_whole_above(step.path, cause)
        return refused

    def _withdraw(self, step: Step) -> None:
        self._edits = self._edits.changed(self._items.pop(step, ()))

    def _store_whole_above(self, path: Parts, cause: str) -> None:
        holders = self._holders(path)
        if not (holders and isinstance(self._theirs(holders[-1]), File)):
            raise GdfsError(cause)
        self._wholes.setdefault(holders[-1], cause)

    def _holders(self, path: Parts) -> list[Parts]:
        """The files that it lies in, from the outermost."""
        nodes = trail(self._source, path[:-1]) if path else []
        return [
            (*path[: depth - 1], node.source.name) if isinstance(node, EntriesView) else path[:depth]
            for depth, node in enumerate(nodes)
            if isinstance(node, File) and node.is_folder
        ]

    def _theirs(self, path: Parts) -> Node | None:
        entries = self._wanted.entries
        depth = next((depth for depth in range(len(path) + 1) if path[:depth] in entries), None)
        return None if depth is None else lookup(entries[path[:depth]], path[depth:])

    def _differences(
        self, root: Node, path: Parts, new: Node, is_repacked: bool = False
    ) -> Sequence[Difference]:
        """An entry that was padded already may be padded again by each container that repacks it."""
        if not (old := lookup(root, path)):
            return [Difference(path, None, new)]
        step = max(_padding_at(root, path), _padding_at(self._source, path))
        if is_repacked and step > 1:
            step *= len(self._holders(path))
        return list(self._comparison.differences(old, new, path, step))


def _padding_at(root: Node, path: Parts) -> int:
    holders = [node for node in trail(root, path[:-1]) if isinstance(node, File)] if path else []
    return reduce(lambda step, holder: step_within(holder, step), holders, 1)


def _to_save(old: Node | None, new: Node) -> Blob:
    """A file that gdfs would compress again is kept unpacked, so that it can be edited further."""
    is_packed = isinstance(old, File) and old.identity.codec
    return new.data if is_packed and not new.is_folder else stored(new)
