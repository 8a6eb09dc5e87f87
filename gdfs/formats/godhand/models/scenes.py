"""Models, their pictures and their motions, as a scene."""

from collections.abc import Mapping, Sequence

import numpy as np

from gdfs.formats.godhand.models import vertices
from gdfs.formats.godhand.models.layout import Buffer, Node, Tables, bone_name
from gdfs.formats.godhand.models.textures import Textures, material_name
from gdfs.formats.godhand.rooms.markers import Marker
from gdfs.media.models.embedded import marked
from gdfs.media.models.scene import AlphaMode, Clip, Joint, Material, Mesh, Primitive, Scene, Transform
from gdfs.media.models.space import euler_quaternion, matrix_of, transformed
from gdfs.media.pictures.raster import Pixels


def model_scene(model: Tables, textures: Textures, numbers: Sequence[int], clips: Sequence[Clip]) -> Scene:
    """Return one model as a scene, with a material for each picture in `numbers`."""
    places = {number: index for index, number in enumerate(numbers)}
    materials = [_material(textures, number) for number in numbers]
    with np.errstate(all="ignore"):
        meshes = [_mesh(model, node, places, node.is_skinned) for node in model.nodes]
        if not (model.is_skinned or clips):
            return Scene(meshes, materials)
        if clips:
            meshes = [
                mesh if node.is_skinned else _on_first_bone(mesh)
                for node, mesh in zip(model.nodes, meshes, strict=True)
            ]
        joints = [
            Joint(bone_name(n), bone.parent, Transform(_finite(bone.offset)))
            for n, bone in enumerate(model.bones)
        ]
    return Scene(meshes, materials, joints, clips)


def room_scene(models: Sequence[tuple[Tables, Textures]], markers: Sequence[Marker]) -> Scene:
    """Return a room's scenery and markers as one scene, in which models share their materials."""
    used: dict[tuple[Textures, int], int] = {}
    meshes = []
    for model, textures in models:
        places = {number: used.setdefault((textures, number), len(used)) for number in model.textures}
        with np.errstate(all="ignore"):
            meshes += [_mesh(model, node, places, is_skinned=False) for node in model.nodes]
    for name, position, rotation in markers:
        meshes.append(Mesh(name, [], Transform(position, euler_quaternion(rotation).tolist())))
    return Scene(meshes, [_material(textures, number) for textures, number in used])


def placement(node: Node) -> Transform:
    """Return where a node is. A skinned one has its vertices in the model's space already."""
    if node.is_skinned:
        return Transform()
    rotation = euler_quaternion(_finite(node.rotation)).tolist()
    return Transform(_finite(node.translation), rotation, _finite(node.scale))


def _finite(numbers: Sequence[float]) -> list[float]:
    return [number if np.isfinite(number) else 0 for number in numbers]


def _mesh(model: Tables, node: Node, materials: Mapping[int, int], is_skinned: bool) -> Mesh:
    parts = [
        _primitive(model, node, buffer, materials[buffer.texture], is_skinned) for buffer in node.buffers
    ]
    return Mesh(node.label, parts, placement(node))


def _primitive(model: Tables, node: Node, buffer: Buffer, material: int, is_skinned: bool) -> Primitive:
    stored = vertices.decode(model.data.read(buffer.at, buffer.size), buffer, node.is_room)
    joints, weights = vertices.influences(stored, len(model.bones)) if is_skinned else (None, None)
    return Primitive(
        vertices.positions(stored) / (vertices.ROOM_UNITS if node.is_room else 1),
        vertices.triangles(stored),
        material,
        stored["normal"][:, :3].astype(float) if "normal" in buffer.arrays else None,
        stored["uv"] / vertices.UV_UNITS + (0, 1) if "uv" in buffer.arrays else None,
        stored["colour"] / vertices.FULL_COLOUR if "colour" in buffer.arrays else None,
        joints,
        weights,
    )


def _on_first_bone(mesh: Mesh) -> Mesh:
    """Return the mesh bound to bone 0, so that what has no weights still moves with its model."""
    parts = [transformed(part, matrix_of(mesh.transform)) for part in mesh.primitives]
    ones = [np.ones((len(part.positions), 1)) for part in parts]
    bound = [
        part._replace(joints=0 * one.astype(int), weights=one) for part, one in zip(parts, ones, strict=True)
    ]
    return Mesh(mesh.name, bound)


def _material(textures: Textures, number: int) -> Material:
    if not (texture := textures.get(number)):
        return Material(material_name(number))
    alpha_mode = _alpha_mode(texture.picture.decode().pixels())
    return Material(material_name(number), marked(texture.png().read()), texture.name, alpha_mode)


def _alpha_mode(pixels: Pixels) -> AlphaMode:
    alpha = pixels[..., 3]
    if ((alpha > 0) & (alpha < 255)).any():
        return "BLEND"
    return "OPAQUE" if alpha.all() else "MASK"
