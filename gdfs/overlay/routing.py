"""Which of a folder's entries each edit is for. A mod may spell a name in any letter case."""

from collections.abc import Mapping

from gdfs.core import names
from gdfs.core.names import RAW
from gdfs.overlay.edits import Edit, Edits
from gdfs.tree.lookup import view_named
from gdfs.tree.node import File, Node
from gdfs.tree.views import views_of

# An entry's own edits, in each spelling of its name; and those of the views beside it, by their names.
Route = tuple[tuple[Edits, ...], Mapping[str, Edits]]

NO_EDITS: Edits = Edits()
_NO_VIEWS: Mapping[str, Edits] = {}


def routes(folder: Node, edits: Mapping[str, Edits]) -> tuple[dict[str, Route], dict[str, Edits]]:
    """For each entry that has edits. The second are the edits of no entry."""
    entries = folder.entries()
    routed: dict[str, Route] = {name: ((own,), _NO_VIEWS) for name, own in edits.items() if name in entries}
    left_over = {}
    others = [name for name in edits if name not in entries] if len(routed) < len(edits) else []
    inner = (
        set(map(names.fold, views_of(folder, folder.context))) if others and isinstance(folder, File) else ()
    )
    for spelling in others:
        if name := entries.spelling(spelling):
            own, beside = routed.get(name, ((), _NO_VIEWS))
            routed[name] = (*own, edits[spelling]), beside
        elif names.fold(spelling) not in inner and (name := _source_of(folder, spelling, edits)):
            own, beside = routed.get(name, ((), _NO_VIEWS))
            routed[name] = own, {**beside, spelling: edits[spelling]}
        else:
            left_over[spelling] = edits[spelling]
    return routed, left_over


def _source_of(folder: Node, view: str, edits: Mapping[str, Edits]) -> str | None:
    """An entry that is itself replaced may have views that the game's own has not."""
    candidates = folder.entries().namesakes(view)
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    if found := view_named(folder, view):
        return found[0].name
    return next((name for name in candidates if name in edits), candidates[0])


def wholes_of(file: File, own: Edits, is_root: bool) -> tuple[list[Edit], Edits]:
    """The edits that replace it, and the rest. A root may have any name, as images are renamed."""
    wholes = [item for item in own.items if isinstance(item, Edit)]
    if file.has_raw and RAW in own.children:
        for name, raw in own.children[RAW].children.items():
            if is_root or names.fold(name) == names.fold(file.name):
                wholes += [item for item in raw.items if isinstance(item, Edit)]
    depth = min((len(whole.path) - 2 * (whole not in own.items) for whole in wholes), default=0)
    return wholes, own.changed(removed=wholes, depth=depth)
