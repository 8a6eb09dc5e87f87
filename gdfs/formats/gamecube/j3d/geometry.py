"""All of a model's geometry, decoded: its skeleton, and the vertices and triangles of each shape."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gdfs.formats.gamecube.j3d.bindings import Binding, Bindings
from gdfs.formats.gamecube.j3d.hierarchy import read_hierarchy
from gdfs.formats.gamecube.j3d.materials import CULL_FRONT, Look, read_looks
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.shapes import Group, Shape, Shapes
from gdfs.formats.gamecube.j3d.skeleton import Skeleton
from gdfs.formats.gamecube.j3d.vertices import (
    ARRAYS_AT,
    COLOURS,
    MATRIX,
    NORMAL,
    POSITION,
    UVS,
    Arrays,
    width_of,
)
from gdfs.media.models.scene import Floats, Integers
from gdfs.media.models.space import unit

# A row for each vertex, by attribute. That of MATRIX has one column: the number of the vertex's binding.
Vertices = dict[int, Floats]


class Part(NamedTuple):
    """A shape with its numbers decoded, but still in the spaces of its bindings."""

    vertices: Vertices  # at least one
    triangles: Integers  # clockwise, as stored
    groups: list[Group] | None  # with bindings for matrices; None if the triangles are not in strips
    indexes: Mapping[int, Integers]  # where VTX1 had each vertex's values, so that they can keep their order

    @property
    def bindings(self) -> Integers:
        return self.vertices[MATRIX][:, 0].astype(int)


class Geometry:
    """A model's decoded sections. `shapes`, `parts` and `looks` have an item for each shape."""

    def __init__(self, sections: Sections) -> None:
        self.sections = sections
        self.hierarchy = read_hierarchy(sections["INF1"])
        self.skeleton = Skeleton(sections, self.hierarchy)
        self.bindings = Bindings(sections, self.skeleton)
        self.arrays = Arrays(sections["VTX1"])
        self.shapes = Shapes(sections["SHP1"], self.arrays).read_all(self.hierarchy.materials)
        self.parts = [self._part(index, shape) for index, shape in enumerate(self.shapes)]
        looks = dict(enumerate(read_looks(section))) if (section := sections.get("MAT3")) else {}
        materials = (self.hierarchy.materials.get(index) for index in range(len(self.shapes)))
        self.looks = [Look() if material is None else looks.get(material, Look()) for material in materials]

    @property
    def drawn(self) -> list[int]:
        """The shapes that are in the model's tree."""
        return sorted(self.hierarchy.materials)

    def label(self, shape: int) -> str:
        return f"{shape:03}_{self.looks[shape].name or 'shape'}"

    def turned(self, shape: int, triangles: Integers) -> Integers:
        """Return a shape's triangles as glTF winds them, or the other way about."""
        return triangles if self.looks[shape].cull == CULL_FRONT else triangles[:, ::-1]

    def uv_sets(self, shape: int) -> list[int]:
        """Return the attributes that are shown as sets of UVs. The first lays on the base texture."""
        base = UVS[self.looks[shape].uv_set]
        return sorted(self.parts[shape].vertices.keys() & UVS, key=lambda uv: (uv != base, uv))

    def colour_sets(self, shape: int) -> list[int]:
        """Return the attributes that are shown as vertex colours: none, if the material reads none."""
        return sorted(self.parts[shape].vertices.keys() & COLOURS) if self.looks[shape].reads_colours else []

    def at_rest(self, vertices: Vertices) -> Vertices:
        """Return the vertices as a .glb has them: in the model's space."""
        distinct, choice = np.unique(vertices[MATRIX][:, 0].astype(int), return_inverse=True)
        matrices = self.bindings.matrices(distinct)[:, :3]
        positions = applied(matrices[choice, :, :3], vertices[POSITION]) + matrices[choice, :, 3]
        placed = {POSITION: _finite(positions)}
        if NORMAL in vertices:
            placed[NORMAL] = unit(
                applied(_for_normals(matrices[..., :3])[choice], vertices[NORMAL]), (0, 1, 0)
            )
        return vertices | placed

    def _part(self, index: int, shape: Shape) -> Part:
        attributes = [attribute for attribute in shape.fields if attribute in ARRAYS_AT]
        if not len(shape.triangles):
            vertices = {key: np.full((1, width_of(key)), float(key in COLOURS)) for key in attributes}
            joint = self.hierarchy.owners.get(index) or 0
            vertices[MATRIX] = np.full((1, 1), float(self.bindings.number(Binding((joint,)))))
            return Part(vertices, shape.triangles, None, {})
        vertices = {attribute: _finite(shape.values(attribute, self.arrays)) for attribute in attributes}
        number_of = self.bindings.of_entry
        vertices[MATRIX] = np.array([*map(number_of, shape.matrices.tolist())], float)[:, None]
        groups = shape.groups and [
            group._replace(slots={number_of(entry): slot for entry, slot in group.slots.items()})
            for group in shape.groups
        ]
        return Part(vertices, shape.triangles, groups, shape.indexes())


def rows_of(vertices: Vertices, chosen: Integers) -> Vertices:
    return {attribute: values[chosen] for attribute, values in vertices.items()}


def applied(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values.astype(np.float32)), values, 0)


def _for_normals(matrices: Floats) -> Floats:
    """Return the inverse transposes, but for their size. Even a matrix that flattens has one."""
    cofactors = np.cross(np.roll(matrices, -1, axis=1), np.roll(matrices, -2, axis=1))
    determinants = (cofactors[:, 0] * matrices[:, 0]).sum(axis=1)
    return np.where(determinants[:, None, None] < 0, -cofactors, cofactors)
