"""Models as .glb files, each sized from headers and made when it is first read."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import FormatError
from gdfs.formats.godhand.models.layout import Tables, bone_name
from gdfs.formats.godhand.models.textures import Textures, material_name, picture_name
from gdfs.formats.godhand.motion import Motion, Tracks
from gdfs.formats.layout import align
from gdfs.media.models import glb, sizing


def model_glb(model: Tables, textures: Textures, motions: Mapping[str, Blob]) -> Blob:
    """A figure has all of its bank. A room's bank serves many models, so each has only what it uses."""
    numbers = sorted({*model.textures, *([] if model.is_room else textures.numbers())})
    size = sizing.FILE + _meshes_size(model, is_moved=bool(motions)) + _materials_size(textures, numbers)
    size += sum(sizing.joint(bone_name(number)) for number in range(len(model.bones)))
    clips, clips_size = _clips(motions, len(model.bones), glb.MAX_SIZE - size)
    size = align(size + clips_size, 4)

    def make() -> bytes:
        from gdfs.formats.godhand.models.scenes import model_scene
        from gdfs.media.models.writing import write

        return write(model_scene(model, textures, numbers, clips), size)

    inputs = (
        model.data.identity,
        textures.identity,
        *((name, data.identity) for name, data in motions.items()),
    )
    return computed(("model.glb", *inputs), make, size)


def room_glb(candidates: Iterable[tuple[Blob, Textures]]) -> Blob:
    """Without the models that are damaged, and those that would take it past the limit."""
    models: list[tuple[Tables, Textures]] = []
    used: set[tuple[Textures, int]] = set()
    size = sizing.FILE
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

        return write(room_scene(models), size)

    inputs = ((model.data.identity, textures.identity) for model, textures in models)
    return computed(("room.glb", *inputs), make, size)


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
        size += sizing.material(
            material_name(number), picture_name(number, 0), texture.png().size if texture else 0
        )
    return size


def _clips(motions: Mapping[str, Blob], bones: int, room: int) -> tuple[dict[str, Tracks], int]:
    """Those that are sound and fit in `room`, and their size. Each has every channel that any of them has."""
    clips: dict[str, Tracks] = {}
    channels: set[tuple[int, str]] = set()
    own_sizes = size = 0
    for name, data in motions.items():
        with suppress(FormatError):
            tracks = Motion(data).tracks(bones)
            channels |= tracks.channels
            own_sizes += sizing.clip(name, tracks.frames, len(tracks.moving))
            grown = own_sizes + (len(clips) + 1) * len(channels) * sizing.CHANNEL
            if grown > room:
                break
            clips[name], size = tracks, grown
    return clips, size
