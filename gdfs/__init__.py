"""Game discs, as folders that can be edited. Start from `gdfs.open`.

It imports no other package: `python -m gdfs` runs it while the current folder can still shadow any module.
"""

from gdfs.core.version import VERSION as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gdfs.api.paths import GamePath, Stat, open
    from gdfs.core.errors import GdfsError, GdfsWarning

__all__ = ["GamePath", "GdfsError", "GdfsWarning", "Stat", "__version__", "open"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'gdfs' has no attribute {name!r}")
    module = "gdfs.core.errors" if name.startswith("Gdfs") else "gdfs.api.paths"
    return getattr(__import__(module, fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
