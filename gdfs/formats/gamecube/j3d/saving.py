"""A saved .glb as a model's new geometry. Names say which shape and which joint each part is."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Packed
from gdfs.formats.gamecube.j3d.bindings import DECIMALS, MAX_WEIGHTS, Binding
from gdfs.formats.gamecube.j3d.fitting import Fitter
from gdfs.formats.gamecube.j3d.geometry import Geometry, Vertices, rows_of
from gdfs.formats.gamecube.j3d.layout import sections_of
from gdfs.formats.gamecube.j3d.scenes import by_texture, material_names, original
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.textures import SharedPicture
from gdfs.formats.gamecube.j3d.vertices import MATRIX, NORMAL, POSITION
from gdfs.media.models import embedded, reading
from gdfs.media.models.losses import DELETED, INHERITED_WEIGHTS, TOO_MANY_WEIGHTS, Loss, some_of
from gdfs.media.models.normals import is_inside_out
from gdfs.media.models.points import POSITION_NOISE, number_rows
from gdfs.media.models.reading import SavedObject, SavedScene, without_copy_number
from gdfs.media.models.rig import NO_JOINT, Rig
from gdfs.media.models.scene import Floats, Integers, Primitive
from gdfs.media.models.space import heaviest_weights, transformed, unit

MAX_COORDINATE = 1e18  # whose square is still a 32-bit float

_UNSHOWN_COLOURS = Loss(
    "{}: its vertex colours are not saved, since its material shows none",
    "objects have vertex colours that are not saved, since their materials show none",
    "paint the texture instead",
)
_NEW_COLOUR = Loss(
    "the new base colour of {} is not saved",
    "materials have new base colours, which are not saved",
    "to recolour, edit the PNGs or materials.csv",
)
_NEW_MATERIAL = Loss(
    '{} keeps its material, since "{}" is none of the model\'s',
    "objects keep their materials, since theirs are none of the model's",
    "to recolour, edit the PNGs or materials.csv",
)


def save(sections: Sections, pictures: Sequence[SharedPicture], saved: Blob) -> Packed:
    scene = reading.read(saved)
    try:
        with np.errstate(all="ignore"):
            return _Saver(Geometry(sections), pictures, scene).packed()
    except Damaged as error:
        raise PackError(f"the model is damaged: {error}") from None


def with_current_pictures(sections: Sections, pictures: Sequence[SharedPicture], saved: Blob) -> Blob:
    named = {picture.name.partition(".")[0]: picture for picture in pictures}  # Blender cuts a name at a dot

    def find(name: str) -> embedded.Original | None:
        picture = named.get(name.partition(".")[0])
        return original(picture) if picture else None

    return embedded.refreshed(saved, sections.data.identity, find)


class _Saver:
    def __init__(self, geometry: Geometry, pictures: Sequence[SharedPicture], scene: SavedScene) -> None:
        self._geometry, self._scene, self._losses = geometry, scene, scene.losses
        self._pictures = by_texture(pictures)
        skeleton = geometry.skeleton
        self._joints = {skeleton.joints[place].name: joint for joint, place in skeleton.places.items()}
        self._rig = Rig(scene, skeleton.worlds[:, :3, 3], self._joint_named)
        names = material_names(geometry, pictures)
        self._materials = {
            shape: without_copy_number(names[geometry.looks[shape]]) for shape in geometry.drawn
        }
        self._by_material: dict[str, int] = {}
        for shape, name in reversed(self._materials.items()):
            self._by_material[name] = shape
        self._by_alias = self._aliases()

    def packed(self) -> Packed:
        geometry = self._geometry
        pieces = defaultdict(list)
        for saved in self._scene.objects:
            for part in saved.primitives:
                pieces[self._shape_of(saved, part)].append((saved, transformed(part, saved.matrix)))
        self._note_repainted({(part.material, shape) for shape, own in pieces.items() for _, part in own})
        stored = [geometry.at_rest(part.vertices)[POSITION] for part in geometry.parts if len(part.triangles)]
        noise = POSITION_NOISE * max(abs(points).max(initial=1) for points in [self._rig.positions, *stored])

        changed = {}
        for shape in geometry.drawn:
            if not pieces[shape] and geometry.looks[shape].is_clear:
                continue  # it cannot be seen, so it is easily left out
            fitter = Fitter(geometry, shape, noise)
            corners = [self._corners(shape, fitter, *piece) for piece in pieces[shape]]
            joined = {
                key: np.concatenate([none[:0], *(some[key] for some in corners)])
                for key, none in fitter.shown.items()
            }
            if (fitted := fitter.fit(joined)) is not geometry.parts[shape]:
                changed[shape] = fitted
                if not corners:
                    self._losses.note(DELETED, geometry.label(shape))
        if changed and not self._scene.objects:
            raise PackError("it has no triangles at all")
        self._rig.note_moved_joints()
        self._losses.check_size(stored, [part.positions for own in pieces.values() for _, part in own])
        sections = geometry.sections
        data = sections.replaced(sections_of(geometry, changed)) if changed else sections.data
        return Packed(data, self._losses.lines())

    def _joint_named(self, name: str) -> int:
        return self._joints.get(name, self._joints.get(without_copy_number(name), NO_JOINT))

    def _aliases(self) -> dict[str, int]:
        """Return the first shape that has each alias, and one that can be seen before any that cannot."""
        aliases: dict[str, int] = {}
        for shape in sorted(self._materials, key=lambda shape: self._geometry.looks[shape].is_clear):
            for alias in self._aliases_of(shape):
                aliases.setdefault(alias, shape)
        return aliases

    def _aliases_of(self, shape: int) -> tuple[str, str]:
        """Return the other names of a shape's material: the stored one, and its picture's number alone."""
        return self._geometry.looks[shape].name, self._materials[shape].partition("_")[0]

    def _shape_of(self, saved: SavedObject, part: Primitive) -> int:
        """Return the shape of a primitive's material, or else the one that its object is numbered for."""
        matches = (re.match("([0-9]{3,4})_", name) for name in (saved.name, saved.mesh_name))
        own = next((int(match[1]) for match in matches if match and int(match[1]) in self._materials), None)
        material = self._scene.material_name(part)
        if own is not None and material in (self._materials[own], *self._aliases_of(own)):
            return own
        if material and (shape := self._by_material.get(material, self._by_alias.get(material))) is not None:
            return shape
        if own is not None:
            if material:
                self._losses.note(_NEW_MATERIAL, saved.name, material)
            return own
        lack, count = f'the material "{material}"' if material else "no material", len(self._by_material)
        raise PackError(
            f"{saved.name} has {lack}, and the model cannot gain more than its {count} materials; "
            f"give it one of them ({some_of(sorted(self._by_material))})"
        )

    def _note_repainted(self, uses: set[tuple[int | None, int]]) -> None:
        for material, shape in sorted((material, shape) for material, shape in uses if material is not None):
            look, saved = self._geometry.looks[shape], self._scene.materials[material]
            if picture := self._pictures.get(look.texture):
                embedded.note_repainted(saved, original(picture), self._losses)
                shown = np.divide(look.colour or (255,) * 3, 255)[:3]
                is_recoloured = not any(np.allclose(saved.colour, one, atol=0.01) for one in (1, shown))
                if is_recoloured and without_copy_number(saved.name) == self._materials[shape]:
                    self._losses.note(_NEW_COLOUR, saved.name)

    def _corners(self, shape: int, fitter: Fitter, saved: SavedObject, part: Primitive) -> Vertices:
        """Return a primitive's corners with the attributes of its shape. What it does not give is NaN."""
        geometry, count = self._geometry, len(part.positions)
        vertices = {key: np.full((count, values.shape[1]), np.nan) for key, values in fitter.shown.items()}
        vertices[POSITION] = part.positions
        vertices[MATRIX][:, 0] = self._bindings(saved, part, len(np.unique(fitter.shown[MATRIX])) > 1)
        uvs = [] if part.uvs is None else [part.uvs, *part.more_uvs]
        vertices |= zip(geometry.uv_sets(shape), uvs, strict=False)
        colours = [] if part.colours is None else [part.colours, *part.more_colours]
        for attribute, values in zip(geometry.colour_sets(shape), colours, strict=False):
            vertices[attribute][:, : values.shape[1]] = values.clip(0, 1)
        if not geometry.colour_sets(shape) and any(
            (values[part.triangles] < 0.99).any() for values in colours
        ):
            self._losses.note(_UNSHOWN_COLOURS, saved.name)
        triangles = part.triangles
        if part.normals is not None:
            if NORMAL in vertices:
                vertices[NORMAL] = unit(part.normals, np.nan)
            if saved.may_be_inside_out and is_inside_out(part.positions[triangles], part.normals[triangles]):
                triangles = triangles if fitter.is_inside_out() else triangles[:, ::-1]
        corners = rows_of(vertices, triangles.ravel())
        numbers = [corners[key] for key in (POSITION, *geometry.uv_sets(shape)[: len(uvs)])]
        if not all((abs(values) < MAX_COORDINATE).all() for values in numbers):
            raise PackError(
                f"{saved.name} has a position or a UV that is no number, or is past {MAX_COORDINATE:g}"
            )
        return corners

    def _bindings(self, saved: SavedObject, part: Primitive, has_a_choice: bool) -> Floats:
        """Return the number of each vertex's binding, or NaN where it takes the nearest stored vertex's."""
        numbers = np.full(len(part.positions), np.nan)
        if part.joints is not None and part.weights is not None:
            joints, weights = self._rig.influences(saved.name, part.joints, part.weights)
            has_weights = weights.any(1)
            numbers[has_weights] = self._weighted(saved.name, joints[has_weights], weights[has_weights])
        elif (parent := self._joint_named(saved.parent_name)) != NO_JOINT:
            numbers[:] = self._geometry.bindings.number(Binding((parent,)))
        if has_a_choice and np.isnan(numbers[part.triangles]).any():
            self._losses.note(INHERITED_WEIGHTS, saved.name)
        return numbers

    def _weighted(self, name: str, joints: Integers, weights: Floats) -> Integers:
        weights = weights / weights.max(1, keepdims=True, initial=0)
        joints, kept, lost = heaviest_weights(joints, weights, MAX_WEIGHTS)
        if (lost > 0.005).any():
            self._losses.note(TOO_MANY_WEIGHTS, name, MAX_WEIGHTS)
        shares = (kept / kept.sum(1, keepdims=True)).round(DECIMALS)
        firsts, choice = number_rows(np.hstack([joints, shares]))
        rows = zip(joints[firsts].tolist(), shares[firsts].tolist(), strict=True)
        return np.array([self._geometry.bindings.of_weights(*row) for row in rows], int)[choice]
