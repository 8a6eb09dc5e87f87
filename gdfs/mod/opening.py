"""Opening a mod, however it is stored."""

from pathlib import Path

from gdfs.mod.folder import ModFolder
from gdfs.mod.store import Mod
from gdfs.tree.node import Node


def open_mod(top: Path, layer: int, source: Node | None = None) -> Mod:
    """The game's root tells one of its own folders from a folder that a mod was zipped in."""
    if not top.is_file():
        return ModFolder(top, layer)
    from gdfs.mod.zip import ZippedMod  # zipfile is slow to import

    return ZippedMod(top, layer, source)
