"""God Hand and Wind Waker discs, as folders. Start from `gdfs.open`."""

from gdfs.api import GamePath, Stat, open
from gdfs.core.errors import GdfsError

__all__ = ["GamePath", "GdfsError", "Stat", "__version__", "open"]
__version__ = "0.1.0"
