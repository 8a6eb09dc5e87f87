"""A BMD or BDL as a scene: at rest, skinned, and with each material's base texture."""

from collections.abc import Sequence

import numpy as np

from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d.hierarchy import read_hierarchy
from gdfs.formats.gamecube.j3d.materials import CULL_FRONT, CULL_NONE, Look, read_looks
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.shapes import Shape, Shapes
from gdfs.formats.gamecube.j3d.skeleton import Skeleton
from gdfs.formats.gamecube.j3d.textures import SharedPicture
from gdfs.formats.gamecube.j3d.vertices import COLOUR, NORMAL, POSITION, UV, Arrays
from gdfs.media.models.scene import Floats, Material, Mesh, Primitive, Scene, Wrap

WRAPS: dict[int, Wrap] = {0: "clamp", 1: "repeat", 2: "mirror"}
MAX_PIXELS = 1 << 25  # in all the pictures that its materials show


def read_scene(sections: Sections, pictures: Sequence[SharedPicture]) -> Scene:
    hierarchy = read_hierarchy(sections["INF1"])
    skeleton = Skeleton(sections, hierarchy)
    arrays = Arrays(sections["VTX1"])
    shapes = Shapes(sections["SHP1"], arrays)
    looks = dict(enumerate(read_looks(section))) if (section := sections.get("MAT3")) else {}
    used: dict[Look, int] = {}
    meshes = {}
    for index, material in hierarchy.materials.items():
        if shape := shapes.read(index):
            look = Look() if material is None else looks.get(material, Look())
            primitive = _primitive(shape, arrays, skeleton, look)
            primitive = primitive._replace(material=used.setdefault(look, len(used)))
            meshes[index] = Mesh(f"{index:03}_{look.name or 'shape'}", [primitive])
    return Scene(
        [meshes[index] for index in sorted(meshes)], _materials(list(used), pictures), skeleton.joints
    )


def _primitive(shape: Shape, arrays: Arrays, skeleton: Skeleton, look: Look) -> Primitive:
    distinct, choice = np.unique(shape.matrices, return_inverse=True)
    bindings = [skeleton.binding(index) for index in distinct.tolist()]
    width = max(len(binding.joints) for binding in bindings)
    joints = np.array([binding.joints + [0] * (width - len(binding.joints)) for binding in bindings])
    weights = np.array(
        [binding.weights + [0] * (width - len(binding.weights)) for binding in bindings], float
    )
    matrices = np.array([binding.matrix[:3] for binding in bindings])
    linear = matrices[..., :3]

    positions, normals = shape.values(POSITION, arrays), shape.values(NORMAL, arrays)
    assert positions is not None
    return Primitive(
        positions=_apply(linear[choice], positions) + matrices[choice, :, 3],
        triangles=shape.triangles if look.cull == CULL_FRONT else shape.triangles[:, ::-1],
        normals=None if normals is None else _apply(_for_normals(linear)[choice], normals),
        uvs=shape.values(UV + look.uv_set, arrays),
        colours=shape.values(COLOUR, arrays) if look.colour is None else None,
        joints=joints[choice],
        weights=weights[choice],
    )


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _for_normals(matrices: Floats) -> Floats:
    """The inverse transposes, but for their size. Even a matrix that flattens has one."""
    cofactors = np.cross(np.roll(matrices, -1, axis=1), np.roll(matrices, -2, axis=1))
    determinants = (cofactors[:, 0] * matrices[:, 0]).sum(axis=1)
    return np.where(determinants[:, None, None] < 0, -cofactors, cofactors)


def _materials(looks: Sequence[Look], pictures: Sequence[SharedPicture]) -> list[Material]:
    wanted = {look.texture for look in looks}
    shown = [picture for picture in pictures if any(texture.slot in wanted for texture in picture.textures)]
    if sum(picture.bti.width * picture.bti.height for picture in shown) > MAX_PIXELS:
        raise Damaged(f"its textures have more than the limit of {MAX_PIXELS} pixels")
    textured: dict[int | None, Material] = {}
    for picture in shown:
        png = picture.bti.png_view(picture.name).render().read()
        for texture in picture.textures:
            wrap = WRAPS.get(texture.header.wrap_s, "repeat"), WRAPS.get(texture.header.wrap_t, "repeat")
            textured[texture.slot] = Material(f"tex{texture.slot:03}", png, picture.name, wrap=wrap)
    return [_dress(textured.get(look.texture, Material(look.name or "plain")), look) for look in looks]


def _dress(material: Material, look: Look) -> Material:
    colour = [channel / 255 for channel in look.colour or (255,) * 4]
    return material._replace(
        alpha_mode=look.alpha_mode,
        alpha_cutoff=max(0, look.least_alpha - 0.5) / 255,
        is_double_sided=look.cull == CULL_NONE,
        colour=(*colour[:3], 1) if material.png else colour,  # a picture has an alpha of its own
    )
