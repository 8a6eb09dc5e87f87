"""The views of a model with each animation that fits it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged, PackError, Unreadable, cause_of
from gdfs.core.names import safe_names
from gdfs.formats.base import Context, Packed, View
from gdfs.formats.gamecube.j3d.animations.layout import Content
from gdfs.formats.gamecube.j3d.animations.neighbours import fitting_animations
from gdfs.formats.gamecube.j3d.animations.reading import Stored
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.layout import align
from gdfs.formats.scene_view import scene_view
from gdfs.media.animations.limits import MAX_FRAMES, MAX_SAMPLES
from gdfs.media.animations.paths import PATHS
from gdfs.media.models import sizing

if TYPE_CHECKING:
    from gdfs.media.models.scene import Scene

BEFORE_THE_MODEL_CHANGES = -2  # so that the unedited views of an extract still match it


def animation_views(
    model: Blob, sections: Sections, read_scene: Callable[[], Scene], context: Context
) -> list[View]:
    """Return a view for each BCK that fits, for which only the BCK's header is read."""
    try:
        joints = sections["JNT1"].count()
    except Damaged:
        return []
    most_frames = min(MAX_FRAMES, MAX_SAMPLES // (2 * joints + 1))
    found = [pair for pair in fitting_animations(context, joints) if joints and pair[1].frames < most_frames]
    names = safe_names(enumerate(path.rpartition("/")[2] for path, _ in found))

    def scene(content: Content | None = None, name: str | None = None) -> Scene:
        from gdfs.formats.gamecube.j3d.animations.posing import Performance

        return Performance(sections, content).scene(read_scene(), name)

    def render(name: str, stored: Stored) -> Blob:
        content, action = stored.content(), name.rpartition(".")[0]
        at_rest = scene_view(name, (model.identity, "with every helper"), scene).render()
        size = align(at_rest.size + _clip_size(action, content), 4)
        key = "animated", model.identity, stored.data.identity, action
        return computed(key, partial(_glb, partial(scene, content, action), size), size)

    def save(name: str, path: str, stored: Stored, file: Blob) -> Packed:
        from gdfs.formats.gamecube.j3d.animations import glb_saving
        from gdfs.media.animations.meshes import reshaping_warnings

        try:
            data, warnings, _ = glb_saving.save(sections, stored, file)
            warnings = [*warnings, *reshaping_warnings(file, render(name, stored))]
        except (Damaged, Unreadable) as error:
            raise PackError(f"the model or the animation is damaged: {cause_of(error)}") from None
        return Packed(model, warnings, {} if data is stored.data else {path: data})

    return [
        View(
            f"{name}.glb",
            partial(render, name, stored),
            partial(save, name, path, stored),
            path,
            is_costly=True,
            order=BEFORE_THE_MODEL_CHANGES,
        )
        for name, (path, stored) in zip(names, found, strict=True)
    ]


def _clip_size(name: str, content: Content) -> int:
    """Return the most bytes that a BCK's clip can take, where every joint may have a helper."""
    (joints,) = content.groups
    curves = {
        (n, place % 3)
        for n, joint in enumerate(joints)
        for place, track in enumerate(joint.tracks)
        if isinstance(track, tuple)
    }
    nodes = 2 * len(joints)
    # A scale that moves may move that of any node below it.
    moving = 1 + len(curves) + nodes * any(pool == 0 for _, pool in curves)
    return sizing.clip(name, content.frames + 1, moving) + nodes * len(PATHS) * sizing.CHANNEL


def _glb(read_scene: Callable[[], Scene], size: int) -> bytes:
    import numpy as np

    from gdfs.media.models.writing import write

    with np.errstate(all="ignore"):
        return write(read_scene(), size)
