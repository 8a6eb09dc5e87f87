"""Opening a mod, however it is stored."""

from pathlib import Path

from gdfs.mod.folder import ModFolder
from gdfs.mod.state import Mod
from gdfs.tree.node import Node


def open_mod(top: Path, layer: int, source: Node | None = None) -> Mod:
    """Return the mod in a folder or a zip. `source` is the root of the game."""
    if not top.is_file():
        return ModFolder(top, layer)
    from gdfs.mod.zip import ZippedMod  # zipfile is slow to import

    return ZippedMod(top, layer, source)
