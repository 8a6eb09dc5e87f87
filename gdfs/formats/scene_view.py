"""A .glb of a model whose size is known only once all of it has been read."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from gdfs.core.computed import computed
from gdfs.core.errors import FormatError, Unreadable
from gdfs.formats.base import View

if TYPE_CHECKING:
    from gdfs.media.models.scene import Scene


def scene_view(name: str, identity: Hashable, read_scene: Callable[[], Scene]) -> View:
    """Return a view with no `apply`. The identity is that of all that the scene is read from."""

    def make() -> bytes:
        import numpy as np

        from gdfs.media.models.writing import write

        try:
            with np.errstate(all="ignore"):  # a file may hold any float, and the writer tames them
                return write(read_scene())
        except FormatError as error:
            raise Unreadable(f"the model is damaged: {error}") from None

    return View(name, lambda: computed(("scene", identity), make), is_costly=True)
