"""A .glb as exporters write it, read as the objects that its scene shows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.media.models.accessors import Accessors, as_gltf, local_matrix, name_of
from gdfs.media.models.losses import Loss, Losses
from gdfs.media.models.primitives import MAX_PARTS, PrimitiveReader, SavedMaterial
from gdfs.media.models.scene import Floats, Integers, Primitive
from gdfs.media.models.space import inverse, unit

_HARMLESS_EXTENSIONS = (
    "KHR_mesh_quantization",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_materials_",
    "KHR_lights_",
)

_OWN_TRANSFORM = Loss(
    "{} is skinned, so glTF ignores its own transform",
    "objects are skinned, so glTF ignores their own transforms",
    "apply transforms before the export",
)


class SavedObject(NamedTuple):
    name: str
    mesh_name: str
    parent_name: str
    matrix: Floats  # from its primitives to the scene
    primitives: Sequence[Primitive]  # their joints are keys of `SavedScene.joints`; colours may lack alpha
    may_be_inside_out: bool  # Blender mirrors the vertices of a skinned object, and does not turn its faces


class SavedJoint(NamedTuple):
    name: str
    position: Floats  # in the bind pose


class SavedScene(NamedTuple):
    objects: Sequence[SavedObject]  # those that have triangles
    joints: Mapping[int, SavedJoint]
    materials: Mapping[int, SavedMaterial]  # those in use
    armature: Floats  # where the skeleton as a whole has been put
    losses: Losses

    def moved(self, matrix: Floats) -> SavedScene:
        return self._replace(
            objects=[saved._replace(matrix=matrix @ saved.matrix) for saved in self.objects],
            joints={
                node: joint._replace(position=matrix[:3, :3] @ joint.position + matrix[:3, 3])
                for node, joint in self.joints.items()
            },
            armature=matrix @ self.armature,
        )

    def material_name(self, part: Primitive) -> str:
        return "" if part.material is None else without_copy_number(self.materials[part.material].name)


def read(file: Blob) -> SavedScene:
    with as_gltf():
        return _Reader(Accessors(file)).scene()


def without_copy_number(name: str) -> str:
    """Return a name without the `.001` that Blender adds to tell copies apart."""
    return re.sub(r"(\.[0-9]{3,})+$", "", name)


class _Reader:
    def __init__(self, file: Accessors) -> None:
        self._file, self._document = file, file.document
        self._placed: dict[int, tuple[Floats, int | None]] = {}  # node: its matrix in the scene, its parent
        self._skins: dict[int, tuple[Integers, Floats]] = {}
        self._joints: dict[int, SavedJoint] = {}
        self._losses = Losses()
        self._primitives = PrimitiveReader(file, self._losses)

    def scene(self) -> SavedScene:
        for extension in self._document.get("extensionsRequired", ()):
            if not extension.startswith(_HARMLESS_EXTENSIONS):
                raise PackError(f"it needs the extension {extension}; export it without compression")
        if self._document.get("animations"):
            self._losses.add("its animations are not saved; export them over an animation's own .glb")
        objects = [saved for node in self._shown_nodes() if (saved := self._object(node)).primitives]
        return SavedScene(objects, self._joints, self._primitives.materials, self._armature(), self._losses)

    def _armature(self) -> Floats:
        """Return the matrix of the node above the joints. Its scale counts only if it is animated."""
        parents = (self._placed[joint][1] for joint in self._joints)
        node = next((parent for parent in parents if parent is not None and parent not in self._joints), None)
        if node is None:
            return np.eye(4)
        matrix = self._placed[node][0].copy()
        clips = self._document.get("animations", ())
        if not any(channel["target"].get("node") == node for clip in clips for channel in clip["channels"]):
            matrix[:3, :3] = unit(matrix[:3, :3].T, 0).T
        return matrix

    def _shown_nodes(self) -> list[int]:
        """Place every node, since a joint need not be in the scene, and return the scene's meshes."""
        nodes = self._document.get("nodes", [])
        if len(nodes) > MAX_PARTS:
            raise PackError(f"it has {len(nodes):,} nodes, and the limit is {MAX_PARTS:,}")
        children = {child for node in nodes for child in node.get("children", ())}
        trees = {root: list(self._place(root)) for root in range(len(nodes)) if root not in children}
        if len(self._placed) < len(nodes):
            raise ValueError("a node is its own ancestor")
        roots = list(trees)
        if self._document.get("scenes"):
            roots = self._file.item("scenes", self._document.get("scene", 0)).get("nodes", [])
        return [
            node for root in dict.fromkeys(roots) for node in trees.get(root, ()) if "mesh" in nodes[node]
        ]

    def _place(self, root: int) -> Iterator[int]:
        waiting: list[tuple[int, Floats, int | None]] = [(root, np.eye(4), None)]
        while waiting:
            index, above, parent = waiting.pop()
            node = self._file.item("nodes", index)
            if index in self._placed:
                raise ValueError(f"node {index} has two parents")
            matrix = above @ local_matrix(node)
            self._placed[index] = matrix, parent
            waiting += [(child, matrix, index) for child in reversed(node.get("children", []))]
            yield index

    def _object(self, index: int) -> SavedObject:
        node = self._file.item("nodes", index)
        mesh = self._file.item("meshes", node["mesh"])
        name = name_of(node) or name_of(mesh) or f"node{index}"
        matrix, parent = self._placed[index]
        parent_name = "" if parent is None else name_of(self._file.item("nodes", parent))
        joints = None
        if "skin" in node and any("JOINTS_0" in part["attributes"] for part in mesh["primitives"]):
            joints, matrix = self._skin(node["skin"])
            if not np.allclose(local_matrix(node), np.eye(4), atol=1e-5):
                self._losses.note(_OWN_TRANSFORM, name)
        mix = node.get("weights", mesh.get("weights", ()))
        parts = [
            part
            for stored in mesh["primitives"]
            if (part := self._primitives.read(name, stored, joints, mix))
        ]
        return SavedObject(
            name,
            name_of(mesh),
            parent_name,
            matrix,
            parts,
            joints is not None and self._primitives.is_from_blender,
        )

    def _skin(self, index: int) -> tuple[Integers, Floats]:
        """Return a skin's joints, and what it does to a whole mesh. A pose, which bends it, is left out."""
        if index not in self._skins:
            skin = self._file.item("skins", index)
            joints = skin["joints"]
            if not joints or len(set(joints)) < len(joints):
                raise ValueError(f"skin {index} has no joints, or one of them twice")
            binds = np.tile(np.eye(4), (len(joints), 1, 1))
            if "inverseBindMatrices" in skin:
                columns = self._file.floats(skin["inverseBindMatrices"], 16)
                binds = columns.reshape(-1, 4, 4).transpose(0, 2, 1)[: len(joints)]
            moves = np.array([self._placed[joint][0] for joint in joints]) @ binds
            is_rigid = np.allclose(moves, moves[0], atol=1e-4)
            if not is_rigid:
                self._losses.add("its pose is not saved; to keep that shape, apply the Armature modifier")
            matrix = moves[0] if is_rigid and not np.allclose(moves, np.eye(4), atol=1e-4) else np.eye(4)
            for joint, bind in zip(joints, binds, strict=True):
                if joint not in self._joints:
                    name = name_of(self._file.item("nodes", joint))
                    self._joints[joint] = SavedJoint(name, (matrix @ inverse(bind))[:3, 3])
            self._skins[index] = np.array(joints, int), matrix
        return self._skins[index]
