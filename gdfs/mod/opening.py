"""Opening a mod, however it is stored, and wherever in its folder or zip it starts."""

import os
from collections.abc import Collection
from pathlib import Path

from gdfs.core.names import STATE, Parts, fold, is_within
from gdfs.mod.delta import SUFFIX
from gdfs.mod.files import Disk
from gdfs.mod.folder import ModFolder
from gdfs.mod.state import Mod
from gdfs.tree.lookup import child
from gdfs.tree.node import Node


def open_mod(top: Path, layer: int, source: Node | None = None) -> Mod:
    """Return the mod in a folder or a zip. `source` is the root of the game."""
    if not top.is_file():
        return ModFolder(top, layer)
    from gdfs.mod.zip import ZippedMod  # zipfile is slow to import

    return ZippedMod(top, layer, source)


def inner_folder(top: Path, source: Node) -> Path:
    """Return the folder that is the mod: `top`, unless it was unzipped into one more."""
    if not top.is_dir() or STATE in (found := os.listdir(top)) or _has_any(source, found):
        return top
    paths = [path for path, _ in Disk(top).walk() if path[0] != "__MACOSX"]
    return top.joinpath(*folder_of_the_mod(paths, source))


def folder_of_the_mod(paths: Collection[Parts], source: Node | None) -> Parts:
    """Return where a mod starts among `paths`: people zip its folder as often as its files."""
    marked = sorted({path[: path.index(STATE)] for path in paths if STATE in path[:-1]}, key=len)
    if marked and all(is_within(other, marked[0]) for other in marked):
        return marked[0]
    folder: Parts = ()
    while source and paths:
        if _has_any(source, {path[len(folder)] for path in paths}):
            return folder
        paths = [path for path in paths if len(path) > len(folder) + 1]  # a README may lie beside it
        if len(inner := {path[: len(folder) + 1] for path in paths}) != 1:
            break
        if _is_another_container((folder := inner.pop())[-1], source):
            break
    return ()


def _has_any(source: Node, names: Collection[str]) -> bool:
    return any(child(source, name.removesuffix(SUFFIX), any_case=True) for name in names)


def _is_another_container(name: str, source: Node) -> bool:
    """Return whether a folder is named as a sibling of the source, whose entries have the same names."""
    (stem, suffix), (own_stem, own_suffix) = (os.path.splitext(fold(one)) for one in (name, source.name))
    return bool(suffix) and suffix == own_suffix and stem != own_stem
