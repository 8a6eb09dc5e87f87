"""A saved object as faces in a model's own units. What the game cannot take is refused here."""

import re

import numpy as np

from gdfs.core.errors import PackError
from gdfs.formats.godhand.models.corners import CORNER, FACE, three_weights
from gdfs.formats.godhand.models.layout import Tables, bone_name
from gdfs.formats.godhand.models.textures import NO_PICTURE, Textures, material_name
from gdfs.formats.godhand.models.vertices import FULL_COLOUR, ROOM_UNITS, UV_UNITS, Records
from gdfs.formats.godhand.motions.posing import bone_positions
from gdfs.media.models.points import nearest
from gdfs.media.models.reading import SavedObject, SavedScene
from gdfs.media.models.scene import Floats, Integers, Primitive
from gdfs.media.models.space import inverse, transformed, unit

_NO_BONE = ("neutral_bone", "root", "skeleton")  # the first is where Blender puts a vertex with no weights
_SHORT = np.iinfo(np.int16)


def number_in(name: str, prefix: str) -> int | None:
    """Of `bone07`, `tex003.001` and the like."""
    match = re.fullmatch(rf"(?:.*[\W_])?{prefix}([0-9]{{1,6}})(\.[0-9]+)*", name, re.IGNORECASE)
    return int(match[1]) if match else None


class FaceMaker:
    def __init__(self, model: Tables, textures: Textures, scene: SavedScene, warnings: list[str]) -> None:
        self._model, self._textures, self._scene, self._warn = model, textures, scene, warnings.append
        self._bone_of = np.full(max(scene.joints, default=0) + 1, -1)
        for node, joint in scene.joints.items():
            self._bone_of[node] = self._bone_named(joint.name)
        self._is_from_blender = "Blender" in scene.generator
        self._scrambles_colours = "Blender I/O v3.4." in scene.generator

    def faces(self, saved: SavedObject, placement: Floats, is_room: bool, texture: int) -> Records:
        """`placement` is its node's matrix, and `texture` is for any part that names none."""
        is_in_place = np.allclose(saved.matrix, placement, rtol=1e-5, atol=1e-5)
        made = [np.empty(0, FACE)]
        for part in saved.primitives:
            if not is_in_place:
                part = transformed(part, inverse(placement) @ saved.matrix)
            faces = np.empty(len(part.triangles), FACE)
            faces["corners"] = self._corners(saved.name, part, is_room)
            faces["texture"] = self._texture(saved.name, part.material, texture)
            made.append(faces)
        return np.concatenate(made)

    def bind(self, saved: SavedObject, faces: Records, is_new: bool) -> None:
        """Sees to the corners that have no weights. In a stored node, they are left to inherit some."""
        corners = faces["corners"]
        is_loose = np.isnan(corners["weight"][..., 0])
        if not is_loose.any():
            return
        bones, points = bone_positions(self._model.bones), corners["position"][is_loose]
        if is_loose.all() and (parent := self._bone_named(saved.parent_name)) >= 0:
            chosen = np.array([parent])
        elif not is_new:
            self._warn(
                f"{saved.name}: vertices with no weights follow the bones of the nearest stored vertex"
            )
            return
        elif is_loose.all():
            chosen = nearest((points.min(0) + points.max(0))[None] / 2, bones)
            self._warn(
                f"{saved.name} has no weights, and is bound to the nearest bone, {bone_name(chosen[0])}"
            )
        else:
            chosen = nearest(points, bones)
            self._warn(f"{saved.name}: each vertex with no weights is bound to the nearest bone")
        corners["weight"][is_loose] = chosen[:, None] * (1, 0, 0, 0, 0, 0) + (0, 0, 0, 100, 0, 0)

    def moved_bones(self) -> list[str]:
        stored = bone_positions(self._model.bones)
        return [
            joint.name
            for node, joint in self._scene.joints.items()
            if (bone := self._bone_of[node]) >= 0
            and not np.allclose(joint.position, stored[bone], 1e-4, 1e-3)
        ]

    def _bone_named(self, name: str) -> int:
        number = number_in(name, "bone")
        return number if number is not None and number < len(self._model.bones) else -1

    def _corners(self, name: str, part: Primitive, is_room: bool) -> Records:
        used, triangles = np.unique(part.triangles, return_inverse=True)
        corners = np.full(len(used), np.nan, CORNER)
        corners["position"] = _positions(name, part.positions[used], is_room)
        if part.normals is not None:
            corners["normal"] = unit(part.normals[used], np.nan)
        if part.uvs is not None:
            corners["uv"] = uvs = np.rint((part.uvs[used] - (0, 1)) * UV_UNITS)
            if not ((uvs >= _SHORT.min) & (uvs <= _SHORT.max)).all():
                raise PackError(
                    f"{name} has a UV out of range; the limit is 8 repeats of the picture either way"
                )
        if part.colours is not None:
            colours = self._trusted(part.colours[used])
            corners["colour"][:, : colours.shape[1]] = (colours * FULL_COLOUR).clip(0, 255)
        if part.joints is not None and part.weights is not None:
            if self._model.is_skinned and not is_room:
                corners["weight"] = self._weights(name, part.joints[used], part.weights[used])
            else:
                self._warn(f"{name}: its weights are not saved, since the model has none")
        return corners[triangles.reshape(-1, 3)]

    def _trusted(self, colours: Floats) -> Floats:
        """The channels that the exporter can be believed about."""
        if self._scrambles_colours:
            self._warn(
                "Blender 3.4 scrambles vertex colours, so the stored ones are kept; paint in a later version"
            )
            return colours[:, :0]
        may_have_lost_alpha = self._is_from_blender and (colours[:, 3:] == 1).all()
        return colours[:, :3] if may_have_lost_alpha else colours

    def _weights(self, name: str, joints: Integers, weights: Floats) -> Floats:
        bones, weights = self._bone_of[joints], np.nan_to_num(weights, posinf=0).clip(0)
        for node in np.unique(joints[(bones < 0) & (weights > 0)]).tolist():
            if (joint := self._scene.joints[node].name).partition(".")[0] not in _NO_BONE:
                count = len(self._model.bones)
                raise PackError(
                    f'{name} is weighted to "{joint}", but the limit is the model\'s own {count} bones, '
                    f"{bone_name(0)} to {bone_name(count - 1)}"
                )
        weights[bones < 0] = 0
        kept, lost = three_weights(bones, weights)
        if (lost > 0.005).any():
            self._warn(f"{name}: a vertex keeps only its 3 heaviest weights, which is the game's limit")
        return np.where(weights.any(1, keepdims=True), kept, np.nan)

    def _texture(self, name: str, material: int | None, fallback: int) -> int:
        called = "" if material is None else self._scene.materials[material].name
        number = number_in(called, "tex")
        if number is None:
            lack = (
                f'its material "{called}" is not named for a picture of the bank'
                if called
                else "it has no material"
            )
            self._warn(f"{name}: {lack}, so it takes {material_name(fallback)}")
            return fallback
        last = max(self._textures.numbers(), default=NO_PICTURE)
        is_known = number in self._model.textures or (number == NO_PICTURE and self._model.is_room)
        if number > last and not is_known:
            raise PackError(
                f"{name} uses {called}, but the limit is {material_name(last)}, the last of the bank"
            )
        return number


def _positions(name: str, positions: Floats, is_room: bool) -> Floats:
    if not np.isfinite(positions.astype(np.float32)).all():
        raise PackError(f"{name} has a vertex whose position is not a finite number")
    if not is_room:
        return positions.astype(np.float32)
    whole = np.rint(positions * ROOM_UNITS)
    if whole.min() < _SHORT.min or whole.max() > _SHORT.max:
        raise PackError(
            f"{name} reaches {abs(positions).max():.2f} m from its origin, "
            f"and the limit for scenery is {_SHORT.max / ROOM_UNITS} m"
        )
    return whole
