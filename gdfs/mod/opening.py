"""Opening a mod, however it is stored."""

from pathlib import Path

from gdfs.mod.folder import ModFolder
from gdfs.mod.store import Mod


def open_mod(top: Path, layer: int) -> Mod:
    return ModFolder(top, layer)
