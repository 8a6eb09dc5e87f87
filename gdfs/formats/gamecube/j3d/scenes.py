"""A BMD or BDL as a scene: at rest, skinned, and with each material's base texture."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d.geometry import Geometry
from gdfs.formats.gamecube.j3d.materials import CULL_NONE, Look
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.textures import SharedPicture
from gdfs.formats.gamecube.j3d.vertices import NORMAL, POSITION
from gdfs.media.models.embedded import Original, marked
from gdfs.media.models.points import with_twins_apart
from gdfs.media.models.scene import Material, Mesh, Primitive, Scene, Wrap
from gdfs.media.models.space import unscaled

WRAPS: dict[int, Wrap] = {0: "clamp", 1: "repeat", 2: "mirror"}
MAX_PIXELS = 1 << 25  # in all the pictures that its materials show


def read_scene(sections: Sections, pictures: Sequence[SharedPicture]) -> Scene:
    geometry = Geometry(sections)
    used: dict[Look, int] = {}
    meshes = [
        Mesh(
            geometry.label(shape),
            [_primitive(geometry, shape, used.setdefault(geometry.looks[shape], len(used)))],
        )
        for shape in geometry.drawn
        if len(geometry.parts[shape].triangles)
    ]
    materials = _materials(list(used), material_names(geometry, pictures), pictures)
    return Scene(meshes, materials, unscaled(geometry.skeleton.joints))


def material_names(geometry: Geometry, pictures: Sequence[SharedPicture]) -> dict[Look, str]:
    """Return a different name for each material. `tex012` leads to the PNG whose name starts with 012."""
    shown = by_texture(pictures)
    names = {
        look: f"tex{shown[look.texture].textures[0].slot:03}"
        if look.texture in shown
        else look.name or "plain"
        for look in (geometry.looks[shape] for shape in geometry.drawn)
    }
    counts = Counter(names.values())
    names = {look: f"{name}_{look.name}" if counts[name] > 1 else name for look, name in names.items()}
    counts = Counter(names.values())
    return {look: f"{name}_{n}" if counts[name] > 1 else name for n, (look, name) in enumerate(names.items())}


def by_texture(pictures: Sequence[SharedPicture]) -> dict[int | None, SharedPicture]:
    return {texture.slot: picture for picture in pictures for texture in picture.textures}


def original(picture: SharedPicture) -> Original:
    path = f"{picture.name}.png"
    return Original(path, picture.bti.png_view(path).render())


def _primitive(geometry: Geometry, shape: int, material: int) -> Primitive:
    part = geometry.parts[shape]
    kept, triangles = with_twins_apart(geometry.turned(shape, part.triangles), len(part.bindings))
    shown = {attribute: values[kept] for attribute, values in geometry.at_rest(part.vertices).items()}
    distinct, choice = np.unique(part.bindings[kept], return_inverse=True)
    joints, weights = geometry.bindings.influences(distinct)
    uvs, colours = (
        [shown[key] for key in keys] for keys in (geometry.uv_sets(shape), geometry.colour_sets(shape))
    )
    return Primitive(
        positions=shown[POSITION],
        triangles=triangles,
        material=material,
        normals=shown.get(NORMAL),
        uvs=next(iter(uvs), None),
        colours=next(iter(colours), None),
        joints=joints[choice],
        weights=weights[choice],
        more_uvs=uvs[1:],
        more_colours=colours[1:],
    )


def _materials(
    looks: Sequence[Look], names: dict[Look, str], pictures: Sequence[SharedPicture]
) -> list[Material]:
    wanted = {look.texture for look in looks}
    shown = [picture for picture in pictures if any(texture.slot in wanted for texture in picture.textures)]
    if sum(picture.bti.width * picture.bti.height for picture in shown) > MAX_PIXELS:
        raise Damaged(f"its textures have more than the limit of {MAX_PIXELS} pixels")
    textured: dict[int | None, Material] = {}
    for picture in shown:
        png = marked(original(picture).png.read())
        for texture in picture.textures:
            wrap = WRAPS.get(texture.header.wrap_s, "repeat"), WRAPS.get(texture.header.wrap_t, "repeat")
            textured[texture.slot] = Material("", png, picture.name, wrap=wrap)
    return [
        _dressed(textured.get(look.texture, Material(""))._replace(name=names[look]), look) for look in looks
    ]


def _dressed(material: Material, look: Look) -> Material:
    if look.is_clear:
        return material._replace(alpha_mode="MASK", colour=(1, 1, 1, 0))
    colour = [channel / 255 for channel in look.colour or (255,) * 4]
    return material._replace(
        alpha_mode=look.alpha_mode,
        alpha_cutoff=max(0, look.least_alpha - 0.5) / 255,
        is_double_sided=look.cull == CULL_NONE,
        colour=(*colour[:3], 1) if material.png else colour,  # a picture has an alpha of its own
    )
