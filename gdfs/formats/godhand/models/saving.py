"""A saved .glb as the model's new bytes. Names say which node, bone and picture each part is."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Packed
from gdfs.formats.godhand.models.corners import FACE
from gdfs.formats.godhand.models.faces import FaceMaker, number_in
from gdfs.formats.godhand.models.fitting import StoredBuffer, Style, fit
from gdfs.formats.godhand.models.layout import ARRAYS, NewNode, Node, Rebuilder, Tables, plain_name
from gdfs.formats.godhand.models.scenes import checksum, placement
from gdfs.formats.godhand.models.textures import Texture, Textures, picture_name
from gdfs.media.models import reading
from gdfs.media.models.reading import SavedMaterial, SavedObject, SavedScene
from gdfs.media.models.scene import Transform
from gdfs.media.models.space import matrix_of
from gdfs.media.pictures.painted import read_png

MAX_GAME_NODES = 255
NAME_SIZE = 8
_LARGEST_PICTURE = 1024
_COPIES_COMPARED = 4  # of one material, since each may mean decoding a picture


def save(model: Tables, textures: Textures, saved: Blob) -> Packed:
    with np.errstate(all="ignore"):
        return _Saver(model, textures, reading.read(saved)).packed()


class _Saver:
    def __init__(self, model: Tables, textures: Textures, scene: SavedScene) -> None:
        self._model, self._scene = model, scene
        self._warnings = [*scene.warnings, *_changed_pictures(scene, textures)]
        self._maker = FaceMaker(model, textures, scene, self._warnings)
        self._rebuilder = Rebuilder(model)
        self._names = {node.name for node in model.nodes}

    def packed(self) -> Packed:
        nodes = self._model.nodes
        owned, new = self._sort([saved for saved in self._scene.objects if saved.primitives])
        limit = max(MAX_GAME_NODES, len(nodes))
        if len(nodes) + len(new) > limit:
            raise PackError(f"{new[limit - len(nodes)].name} takes it past the limit of {limit} objects")
        changed = {
            node.number: buffers for node in nodes if (buffers := self._changed(node, owned[node.number]))
        }
        if changed and not new and not any(owned):
            raise PackError("it has no triangles at all")
        added = [node for saved in new if (node := self._added(saved)).buffers]
        if moved := self._maker.moved_bones():
            self._warnings.append(
                f"the skeleton cannot be changed, so {', '.join(moved)} stay where they were"
            )
        data = Blob.of(self._rebuilder.rebuild(changed, added)) if changed or added else self._model.data
        return Packed(data, list(dict.fromkeys(self._warnings)))

    def _sort(self, objects: Sequence[SavedObject]) -> tuple[list[list[SavedObject]], list[SavedObject]]:
        """The objects of each node, which may have been copied or split, and those of none."""
        nodes = self._model.nodes
        labels = {node.label: node for node in nodes}
        owned: list[list[SavedObject]] = [[] for _ in nodes]
        strangers, new = [], []
        for saved in objects:
            if node := labels.get(_without_copy_number(saved.name)):
                owned[node.number].append(saved)
            else:
                strangers.append(saved)
        for saved in strangers:
            matches = (re.match("([0-9]{3,4})_", name) for name in (saved.name, saved.mesh_name))
            numbers = [int(match[1]) for match in matches if match]
            if free := [number for number in numbers if number < len(nodes) and not owned[number]]:
                owned[free[0]].append(saved)
                self._warnings.append(
                    f"{saved.name} is saved as {nodes[free[0]].label}: the game finds it by name"
                )
            else:
                new.append(saved)
        return [sorted(own, key=lambda saved: saved.name) for own in owned], new

    def _changed(self, node: Node, objects: Sequence[SavedObject]) -> list[bytes] | None:
        matrix = matrix_of(placement(node))
        texture = node.buffers[0].texture if node.buffers else 0
        parts = [self._maker.faces(saved, matrix, node.is_room, texture) for saved in objects]
        is_skinned = node.is_skinned or any(np.isfinite(part["corners"]["weight"]).any() for part in parts)
        if is_skinned:
            for saved, faces in zip(objects, parts, strict=True):
                self._maker.bind(saved, faces, is_new=not node.is_skinned)
        style = self._style(node, is_skinned)
        stored = [StoredBuffer(buffer, self._rebuilder.stored(buffer), style) for buffer in node.buffers]
        buffers = fit(node.label, stored, np.concatenate([np.empty(0, FACE), *parts]), style)
        if buffers == [buffer.data for buffer in stored]:
            return None
        if not objects:
            self._warnings.append(f"{node.label} is not in the file, so it is left with nothing to draw")
        return buffers

    def _added(self, saved: SavedObject) -> NewNode:
        model = self._model
        # Scenery reaches only so far from its node.
        origin = np.nan_to_num(saved.matrix[:3, 3]).clip(-1e6, 1e6).round() if model.is_room else np.zeros(3)
        matrix = matrix_of(Transform(origin.tolist()))
        faces = self._maker.faces(saved, matrix, model.is_room, next(iter(model.textures), 0))
        if model.is_skinned and not model.is_room:
            self._maker.bind(saved, faces, is_new=True)
        buffers = fit(saved.name, [], faces, self._style(model.nodes[0], model.is_skinned))
        if not buffers:
            self._warnings.append(f"{saved.name} is not saved, since none of its triangles has any area")
        return NewNode(self._free_name(saved.name), origin.tolist(), buffers)

    def _style(self, like: Node, is_skinned: bool) -> Style:
        arrays = {"position", "uv", "colour", *(name for buffer in like.buffers for name in buffer.arrays)}
        return Style(
            like.is_room, len(self._model.bones), ARRAYS if is_skinned and not like.is_room else arrays
        )

    def _free_name(self, wanted: str) -> bytes:
        stem = plain_name(re.sub("^[0-9]{3}_", "", _without_copy_number(wanted))).encode()
        endings = (str(number or "").encode() for number in count())
        name = next(
            name for end in endings if (name := stem[: NAME_SIZE - len(end)] + end) not in self._names
        )
        self._names.add(name)
        return name


def _without_copy_number(name: str) -> str:
    return re.sub(r"(\.[0-9]{3,})+$", "", name)


def _changed_pictures(scene: SavedScene, textures: Textures) -> Iterator[str]:
    looked_at: Counter[int] = Counter()
    for material in scene.materials.values():
        number = number_in(material.name, "tex")
        if number is None or material.picture is None or not (texture := textures.get(number)):
            continue
        looked_at[number] += 1
        if looked_at[number] <= _COPIES_COMPARED and _was_changed(material, number, texture):
            yield f"the picture of {material.name} is not packed from a .glb; edit {texture.path}"


def _was_changed(material: SavedMaterial, number: int, texture: Texture) -> bool:
    """Whether it is neither what the bank has now, nor what it had when this file was made from it."""
    assert material.picture is not None
    if material.picture == texture.png().read():
        return False
    try:
        found = checksum(read_png(Blob.of(bytes(material.picture)), _check_size).pixels())
    except PackError:
        return True
    is_as_exported = material.picture_name.startswith(picture_name(number, found))
    return not is_as_exported and found != checksum(texture.picture.decode().pixels())


def _check_size(width: int, height: int) -> None:
    if max(width, height) > _LARGEST_PICTURE:
        raise PackError("no picture of the game's is so large")
