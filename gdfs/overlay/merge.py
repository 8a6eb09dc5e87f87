"""Several mods' edits of one table."""

from dataclasses import replace
from functools import partial

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Format
from gdfs.overlay.diagnostics import Caution, Diagnostics, Overridden, as_pack_error
from gdfs.overlay.edits import Item
from gdfs.overlay.file import FileEdit
from gdfs.overlay.memo import Applied, Memo
from gdfs.overlay.nodes import EditedFile
from gdfs.overlay.routing import wholes_of
from gdfs.tree.node import File, Node


def as_table(edit: FileEdit, stacked: Applied, merge: bool) -> Applied:
    """`stacked` has each mod on top of the last. Merge them if that is wanted, or else say that one could."""
    kind = edit.original.identity.format
    if not kind or type(kind).merge is Format.merge:
        return stacked
    layers = sorted({item.layer for item in (*edit.own, *edit.beside)})
    clashes = [r for r in stacked.diagnostics if isinstance(r, Overridden) and r.edit.layer != r.by.layer]
    if len(layers) < 2 or not (clashes or _is_covered(edit, stacked.node)):
        return stacked
    if merge:
        try:
            with as_pack_error():
                return _merged(edit, kind, layers) or stacked
        except PackError as error:
            warning = Caution(edit.label, f"{error}; so its edits are not merged", tuple(layers))
            return stacked._replace(diagnostics=[*stacked.diagnostics, warning])
    diagnostics = [
        replace(r, could_merge=True) if isinstance(r, Overridden) else r for r in stacked.diagnostics
    ]
    hint = Caution(edit.label, "one mod's edit covers another's; --merge combines their rows")
    return stacked._replace(diagnostics=diagnostics if clashes else [*diagnostics, hint])


def _is_covered(edit: FileEdit, node: Node) -> bool:
    """Otherwise only its entries are edited, and each of those is merged by itself."""
    wholes, _ = wholes_of(edit.original, edit.own, is_root=not edit.path)
    return isinstance(node, EditedFile) and bool(node.saved_views or wholes)


def _merged(edit: FileEdit, kind: Format, layers: list[int]) -> Applied | None:
    alone = [edit.keeping(partial(_is_of_layer, layer), Memo()).applied() for layer in layers]
    if not (merged := kind.merge([_unpacked(applied.node) for applied in alone], edit.context)):
        return None
    edit = replace(
        edit, diagnostics=Diagnostics(diagnostic for applied in alone for diagnostic in applied.diagnostics)
    )
    edit.diagnostics += [Caution(edit.label, text, tuple(layers)) for text in merged.warnings]
    stored = edit.finished(merged.data, edit.original, edit.original)
    mtime = max(applied.node.mtime for applied in alone)
    return Applied(EditedFile(edit.original, mtime, stored, merged.data), edit.diagnostics)


def _is_of_layer(layer: int, item: Item) -> bool:
    return item.layer == layer


def _unpacked(node: Node) -> Blob:
    return (node.identity.unpacked or node.data) if isinstance(node, File) else node.data
