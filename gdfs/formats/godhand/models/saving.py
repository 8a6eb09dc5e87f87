"""A saved .glb as the model's new bytes. Names say which node, bone and picture each part is."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Packed
from gdfs.formats.godhand.models.corners import FACE
from gdfs.formats.godhand.models.faces import faces_inwards, faces_of
from gdfs.formats.godhand.models.fitting import StoredBuffer, Style, fit
from gdfs.formats.godhand.models.layout import ARRAYS, NewNode, Node, Rebuilder, Tables, plain_name
from gdfs.formats.godhand.models.materials import Materials
from gdfs.formats.godhand.models.scenes import placement
from gdfs.formats.godhand.models.textures import Textures
from gdfs.formats.godhand.models.vertices import Records
from gdfs.formats.godhand.models.weights import Weigher, at_the_origin
from gdfs.media.models import embedded, reading
from gdfs.media.models.losses import DELETED, Loss
from gdfs.media.models.matching import bare_name, match_objects
from gdfs.media.models.reading import SavedObject, SavedScene
from gdfs.media.models.scene import Floats, Transform
from gdfs.media.models.space import matrix_of

MAX_GAME_NODES = 255
NAME_SIZE = 8

_NO_AREA = Loss(
    "{} is not saved, since none of its triangles has any area",
    "objects are not saved, since none of their triangles has any area",
    "check the scale",
)
_UNSKINNED = Loss(
    "{}: its weights are not saved, since the model has none",
    "objects have weights that are not saved, since the model has none",
    "replace a skinned model instead",
)


def save(model: Tables, textures: Textures, saved: Blob) -> Packed:
    """Return the model with the meshes of a saved .glb, and its bank if that gains pictures."""
    with np.errstate(all="ignore"):
        return _Saver(model, textures, at_the_origin(model, reading.read(saved))).packed()


def with_current_pictures(textures: Textures, saved: Blob) -> Blob:
    """Return a saved .glb with the bank's pictures as they are now."""

    def find(name: str) -> embedded.Original | None:
        number = textures.number_of(name)
        texture = None if number is None else textures.get(number)
        return embedded.Original(texture.path, texture.png()) if texture else None

    return embedded.refreshed(saved, textures.identity, find)


class _Saver:
    """One save, which matches the file's objects to the model's nodes and gives each node its buffers."""

    def __init__(self, model: Tables, textures: Textures, scene: SavedScene) -> None:
        self._model, self._textures, self._losses = model, textures, scene.losses
        self._owned, self._new = match_objects(
            [node.label for node in model.nodes], scene.objects, _node_name
        )
        self._materials = Materials(model, textures, scene, (saved for own in self._owned for saved in own))
        self._weigher = Weigher(model, scene)
        self._rebuilder = Rebuilder(model)
        self._names = {node.name for node in model.nodes}
        self._stored_points: list[Floats] = []
        self._saved_points: list[Floats] = []

    def packed(self) -> Packed:
        nodes, new = self._model.nodes, self._new
        limit = max(MAX_GAME_NODES, len(nodes))
        if len(nodes) + len(new) > limit:
            raise PackError(f"{new[limit - len(nodes)].name} takes it past the limit of {limit} objects")
        changed = {node.number: buffers for node in nodes if (buffers := self._changed(node))}
        if changed and not new and not any(self._owned):
            raise PackError("it has no triangles at all")
        added = [node for saved in new if (node := self._added(saved)).buffers]
        self._weigher.rig.note_moved_joints()
        self._losses.check_size(self._stored_points, self._saved_points)
        data = Blob.of(self._rebuilder.rebuild(changed, added)) if changed or added else self._model.data
        bank = self._materials.textures
        return Packed(data, self._losses.lines(), {} if bank is self._textures else {bank.name: bank.data})

    def _changed(self, node: Node) -> list[bytes] | None:
        objects, matrix = self._owned[node.number], matrix_of(placement(node))
        own = [buffer.texture for buffer in node.buffers]
        parts = [self._faces(saved, matrix, node.is_room, own, next(iter(own), 0)) for saved in objects]
        is_skinned = node.is_skinned or any(np.isfinite(part["corners"]["weight"]).any() for part in parts)
        style = self._style(node, is_skinned)
        stored = [StoredBuffer(buffer, self._rebuilder.stored(buffer), style) for buffer in node.buffers]
        before = np.concatenate([np.empty(0, FACE), *(buffer.faces for buffer in stored)])
        self._stored_points.append(before["corners"]["position"])
        for saved, faces in zip(objects, parts, strict=True):
            if not faces_inwards(before):
                _turn_outwards(saved, faces)
            if is_skinned:
                self._weigher.bind(saved, faces, is_new=not node.is_skinned)
        buffers = fit(node.label, stored, np.concatenate([np.empty(0, FACE), *parts]), style)
        if buffers == [buffer.data for buffer in stored]:
            return None
        if not objects:
            self._losses.note(DELETED, node.label)
        return buffers

    def _added(self, saved: SavedObject) -> NewNode:
        model = self._model
        # Scenery reaches only so far from its node.
        origin = np.nan_to_num(saved.matrix[:3, 3]).clip(-1e6, 1e6).round() if model.is_room else np.zeros(3)
        matrix = matrix_of(Transform(origin.tolist()))
        faces = self._faces(saved, matrix, model.is_room, (), next(iter(model.textures), 0))
        _turn_outwards(saved, faces)
        if model.is_skinned and not model.is_room:
            self._weigher.bind(saved, faces, is_new=True)
        buffers = fit(saved.name, [], faces, self._style(model.nodes[0], model.is_skinned))
        if not buffers:
            self._losses.note(_NO_AREA, saved.name)
        return NewNode(self._free_name(saved.name), origin.tolist(), buffers)

    def _faces(
        self, saved: SavedObject, matrix: Floats, is_room: bool, own: Sequence[int], fallback: int
    ) -> Records:
        has_weights = self._model.is_skinned and not is_room
        textures = self._materials.numbers(saved, own, fallback)
        faces = faces_of(saved, textures, matrix, is_room, self._weigher if has_weights else None)
        if (
            not has_weights
            and len(self._model.bones) > 1
            and any(part.joints is not None for part in saved.primitives)
        ):
            self._losses.note(_UNSKINNED, saved.name)
        self._saved_points.append(faces["corners"]["position"])
        return faces

    def _style(self, like: Node, is_skinned: bool) -> Style:
        arrays = {"position", "uv", "colour", *(name for buffer in like.buffers for name in buffer.arrays)}
        return Style(
            like.is_room, len(self._model.bones), ARRAYS if is_skinned and not like.is_room else arrays
        )

    def _free_name(self, wanted: str) -> bytes:
        stem = _node_name(bare_name(wanted)).encode()
        endings = (str(number or "").encode() for number in count())
        name = next(
            name for end in endings if (name := stem[: NAME_SIZE - len(end)] + end) not in self._names
        )
        self._names.add(name)
        return name


def _node_name(name: str) -> str:
    return plain_name(name)[:NAME_SIZE]


def _turn_outwards(saved: SavedObject, faces: Records) -> None:
    if saved.may_be_inside_out and faces_inwards(faces):
        faces["corners"] = faces["corners"][:, ::-1].copy()
