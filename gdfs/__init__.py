"""Game discs, as folders that can be edited. Start from `gdfs.open`."""

from gdfs.api.paths import GamePath, Stat, open
from gdfs.core.errors import GdfsError, GdfsWarning
from gdfs.core.version import VERSION as __version__

__all__ = ["GamePath", "GdfsError", "GdfsWarning", "Stat", "__version__", "open"]
