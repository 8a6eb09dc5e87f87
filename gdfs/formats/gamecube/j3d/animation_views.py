"""The views of a model with each animation that fits it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.formats.base import Context, View
from gdfs.formats.gamecube.j3d.sections import Sections

if TYPE_CHECKING:
    from gdfs.media.models.scene import Scene


def animation_views(
    model: Blob, sections: Sections, read_scene: Callable[[], Scene], context: Context
) -> list[View]:
    return []
