"""What changes to the last mod have done to the game, told from the snapshots before and after."""

from collections.abc import Collection, Iterator
from itertools import filterfalse

from gdfs.core.errors import PackError
from gdfs.edit.snapshot import Snapshot
from gdfs.overlay.diagnostics import Caution, Failed, Ignored, Overridden, Unmatched
from gdfs.overlay.edits import Edit, Item, Shaping
from gdfs.tree.lookup import spelled


def judge(old: Snapshot, new: Snapshot, fresh: Collection[Edit], must_pack: bool) -> list[Item]:
    """The mod's edits that the `fresh` ones supersede, or that change nothing.

    Raises if a change of shape no longer holds or, with `must_pack`, if anything has broken.
    """
    if new.diagnostics is old.diagnostics:
        return []
    layer, is_reshaped = len(new.states) - 1, must_pack and new.state.shapes is not old.state.shapes
    failed_before = {_declared(r.edit) for r in old.diagnostics if isinstance(r, Failed)}
    unused_before = {_declared(r.edit) for r in old.diagnostics if isinstance(r, Unmatched | Overridden)}
    lost = []
    for diagnostic in new.diagnostics:
        if isinstance(diagnostic, Caution):
            continue
        item = _declared(diagnostic.edit)
        is_own, was_used = item.layer == layer, item not in unused_before
        must_hold = must_pack or (is_own and isinstance(item, Shaping))
        match diagnostic:
            case Failed() if must_hold and item not in failed_before:
                raise PackError(diagnostic.text)
            case Unmatched() if item in fresh:
                raise PackError(f"{item.label}: the game has no such entry any more")
            case Unmatched() if is_own and was_used and is_reshaped:
                raise PackError(f"{item.label}: this change would leave no place for it; revert it first")
            case Overridden() if is_own and was_used and _declared(diagnostic.by) in fresh:
                lost.append(item)
            case Ignored() if item in fresh:
                lost.append(item)
    return lost


def news(old: Snapshot, new: Snapshot) -> Iterator[str]:
    """What to warn of."""
    if new.diagnostics is not old.diagnostics:
        for diagnostic in filterfalse(set(old.diagnostics).__contains__, new.diagnostics):
            if isinstance(diagnostic, Caution):
                yield diagnostic.text
            elif isinstance(diagnostic, Unmatched):
                yield f"{diagnostic.edit.label} now matches no entry; it stays in the mod, but is not packed"
    if new.state.shapes is not old.state.shapes:
        for record in filterfalse(set(old.state.shapes).__contains__, new.state.shapes):
            if record.kind != "delete" and (name := spelled(new.root, record.path)[-1]) != record.path[-1]:
                yield f"{'/'.join(record.path)}: its container stores that name as {name}"


def _declared(item: Item) -> Item:
    return item.declared or item
