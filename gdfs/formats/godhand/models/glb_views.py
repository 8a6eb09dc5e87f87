"""Models as .glb files, each sized from headers and made when it is first read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import FormatError
from gdfs.formats.godhand.models.layout import Tables, bone_name
from gdfs.formats.godhand.models.textures import Textures, material_name
from gdfs.formats.layout import align
from gdfs.media.models import glb, sizing

if TYPE_CHECKING:
    from gdfs.formats.godhand.rooms.markers import Marker
    from gdfs.media.models.scene import Clip


class Clips(NamedTuple):
    """Animations whose size is known before they are baked."""

    identity: Hashable  # of all that they are made from
    size: int  # the most bytes that they take in a .glb
    bake: Callable[[], Sequence[Clip]]


def model_glb(model: Tables, textures: Textures, clips: Clips | None = None) -> Blob:
    """Return the model as a .glb. With clips, every mesh is bound to the skeleton, so that it moves."""
    size = align(_model_size(model, textures, bool(clips)) + (clips.size if clips else 0), 4)

    def make() -> bytes:
        import numpy as np

        from gdfs.formats.godhand.models.scenes import model_scene
        from gdfs.media.models.writing import write

        with np.errstate(all="ignore"):
            baked = clips.bake() if clips else ()
        return write(model_scene(model, textures, _shown_pictures(model, textures), baked), size)

    key = "model.glb", model.data.identity, textures.identity, clips and clips.identity
    return computed(key, make, size)


def room_for_clips(model: Tables, textures: Textures) -> int:
    """Return the bytes that clips may take before the .glb passes its limit."""
    return glb.MAX_SIZE - _model_size(model, textures, is_moved=True)


def _shown_pictures(model: Tables, textures: Textures) -> list[int]:
    """Return all of a figure's bank. A room's bank serves many models, so each shows only what it uses."""
    return sorted({*model.textures, *([] if model.is_room else textures.numbers())})


def _model_size(model: Tables, textures: Textures, is_moved: bool) -> int:
    materials = _materials_size(textures, _shown_pictures(model, textures))
    joints = sum(sizing.joint(bone_name(number)) for number in range(len(model.bones)))
    return sizing.FILE + _meshes_size(model, is_moved) + materials + joints


def room_glb(candidates: Iterable[tuple[Blob, Textures]], markers: Sequence[Marker]) -> Blob:
    """Return a room as a .glb, less the models that are damaged or would take it past the limit."""
    models: list[tuple[Tables, Textures]] = []
    used: set[tuple[Textures, int]] = set()
    size = sizing.FILE + sum(sizing.mesh(marker.name) for marker in markers)
    for data, textures in candidates:
        with suppress(FormatError):
            model = Tables(data)
            fresh = [number for number in model.textures if (textures, number) not in used]
            more = _meshes_size(model, is_moved=False) + _materials_size(textures, fresh)
            if size + more > glb.MAX_SIZE:
                break
            size += more
            models.append((model, textures))
            used.update((textures, number) for number in fresh)
    size = align(size, 4)

    def make() -> bytes:
        from gdfs.formats.godhand.models.scenes import room_scene
        from gdfs.media.models.writing import write

        return write(room_scene(models, markers), size)

    inputs = ((model.data.identity, textures.identity) for model, textures in models)
    return computed(("room.glb", *inputs, *markers), make, size)


def _meshes_size(model: Tables, is_moved: bool) -> int:
    size = 0
    for node in model.nodes:
        weights = 3 if is_moved or node.is_skinned else 0
        size += sizing.mesh(node.label)
        for _, _, arrays, count, _ in node.buffers:
            size += sizing.primitive(
                count, count, has_normals="normal" in arrays, has_colours="colour" in arrays, weights=weights
            )
    return size


def _materials_size(textures: Textures, numbers: Sequence[int]) -> int:
    size = 0
    for number in numbers:
        texture = textures.get(number)
        picture_name, png_size = (texture.name, texture.png().size) if texture else ("", 0)
        size += sizing.material(material_name(number), picture_name, png_size)
    return size
