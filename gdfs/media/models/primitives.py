"""The primitives of a saved .glb: triangles with their attributes, and the materials that they use."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gdfs.core.errors import PackError
from gdfs.media.models.accessors import Accessors, name_of
from gdfs.media.models.losses import Loss, Losses
from gdfs.media.models.scene import Floats, Integers, Primitive

MAX_PARTS = 1 << 15  # nodes, and primitives
MAX_TRIANGLES = 1 << 18
TRIANGLES, STRIP, FAN = 4, 5, 6
MAX_SETS = 8  # of UVs, or of colours
_UNSIGNED_BYTE = 5121

_LINES = Loss(
    "{}: points and lines are not saved",
    "objects have points or lines, which are not saved",
    "make them into faces",
)
_SHAPE_KEYS = Loss(
    "{}: shape keys are saved only as they are now mixed",
    "objects have shape keys, which are saved only as they are now mixed",
    "keep your .blend to mix them again",
)


class SavedMaterial(NamedTuple):
    name: str
    picture_name: str = ""
    picture: memoryview | None = None  # empty if it is outside the file
    colour: tuple[float, float, float] = (1, 1, 1)  # where it has no picture


class PrimitiveReader:
    """A reader of a file's primitives, which keeps to the limits and gathers their `materials`."""

    def __init__(self, file: Accessors, losses: Losses) -> None:
        self._file, self._losses = file, losses
        self.materials: dict[int, SavedMaterial] = {}
        self._generator = str(file.document.get("asset", {}).get("generator", ""))
        self.is_from_blender = "Blender" in self._generator
        self._count = self._triangles = 0

    def read(self, name: str, stored: Any, skin: Integers | None, mix: Sequence[float]) -> Primitive | None:
        """Return a primitive of the object `name`, or None if it has no triangles."""
        file, attributes, mode = self._file, stored["attributes"], stored.get("mode", TRIANGLES)
        self._count += 1
        if self._count > MAX_PARTS:
            raise PackError(f"{name} takes it past the limit of {MAX_PARTS:,} primitives")
        if mode not in (TRIANGLES, STRIP, FAN) or "POSITION" not in attributes:
            self._losses.note(_LINES, name)
            return None
        if stored.get("targets"):
            self._losses.note(_SHAPE_KEYS, name)

        def optional(attribute: str, *widths: int) -> Floats | None:
            return self._mixed(stored, mix, attribute, *widths) if attribute in attributes else None

        positions = self._mixed(stored, mix, "POSITION", 3)
        count = len(positions)
        order = file.indices(stored["indices"], 1, count)[:, 0] if "indices" in stored else np.arange(count)
        self._triangles += len(order) // 3 if mode == TRIANGLES else len(order[2:])
        if self._triangles > MAX_TRIANGLES:
            raise PackError(f"{name} takes it past the limit of {MAX_TRIANGLES:,} triangles")
        texture = self._base_texture(stored.get("material"))
        shift = texture.get("extensions", {}).get("KHR_texture_transform", {})
        base = f"TEXCOORD_{shift.get('texCoord', texture.get('texCoord', 0))}"
        uvs = optional(base, 2)
        more_uvs = [file.floats(attributes[key], 2) for key in _sets(attributes, "TEXCOORD") if key != base]
        colours = self._colours(attributes)
        part = Primitive(
            positions,
            _triangles(order, mode),
            stored.get("material"),
            optional("NORMAL", 3),
            _shifted(uvs, shift) if shift and uvs is not None else uvs,
            colours[0] if colours else None,
            more_uvs=more_uvs,
            more_colours=colours[1:],
        )
        if skin is not None and (sets := [n for n in range(4) if f"JOINTS_{n}" in attributes]):
            joints = np.hstack([file.indices(attributes[f"JOINTS_{n}"], 4, len(skin)) for n in sets])
            weights = np.hstack([file.floats(attributes[f"WEIGHTS_{n}"], 4) for n in sets])
            part = part._replace(joints=skin[joints], weights=weights)
        arrays = part.normals, part.uvs, part.joints, part.weights, *more_uvs, *colours
        if any(len(array) != count for array in arrays if array is not None):
            raise ValueError(f"the attributes of {name} differ in length")
        return part if len(part.triangles) else None

    def _mixed(self, stored: Any, mix: Sequence[float], attribute: str, *widths: int) -> Floats:
        """Return an attribute of a primitive, with its shape keys at the strengths of `mix`."""
        values = self._file.floats(stored["attributes"][attribute], *widths)
        for strength, target in zip(mix, stored.get("targets", ()), strict=False):
            if strength and attribute in target:
                values += float(strength) * self._file.floats(target[attribute], *widths)
        return values

    def _colours(self, attributes: Any) -> list[Floats]:
        """Return the sets of vertex colours, with only the channels that the exporter is right about."""
        indexes = [attributes[key] for key in _sets(attributes, "COLOR")]
        sets: list[Floats] = [self._file.floats(index, 3, 4) for index in indexes]
        if not sets or not self.is_from_blender:
            return sets
        if "Blender I/O v3.4." in self._generator:
            self._losses.add(
                "Blender 3.4 scrambles vertex colours, so the stored ones are kept; paint in a later version"
            )
            return []
        # Where no material uses them, Blender puts a white set first. Only that one is in bytes.
        if (
            self._file.item("accessors", indexes[0])["componentType"] == _UNSIGNED_BYTE
            and (sets[0] == 1).all()
        ):
            del sets[0]
        return [
            colours[:, :3] if (colours[:, 3:] == 1).all() else colours for colours in sets
        ]  # it drops alpha

    def _base_texture(self, index: int | None) -> Any:
        """Return the glTF texture of a material's base colour, and note the material as one in use."""
        if index is None:
            return {}
        material = self._file.item("materials", index)
        shading = material.get("pbrMetallicRoughness", {})
        texture = shading.get("baseColorTexture", {})
        red, green, blue, _ = map(float, shading.get("baseColorFactor", (1, 1, 1, 1)))
        self.materials[index] = SavedMaterial(name_of(material), colour=(red, green, blue))
        if texture and (source := self._file.item("textures", texture["index"]).get("source")) is not None:
            image = self._file.item("images", source)
            picture = self._file.view(image["bufferView"]) if "bufferView" in image else memoryview(b"")
            self.materials[index] = SavedMaterial(name_of(material), name_of(image), picture)
        return texture


def _sets(attributes: Any, kind: str) -> list[str]:
    return [key for n in range(MAX_SETS) if (key := f"{kind}_{n}") in attributes]


def _triangles(order: Integers, mode: int) -> Integers:
    if mode == TRIANGLES:
        return order[: len(order) // 3 * 3].reshape(-1, 3)
    n = np.arange(len(order) - 2)
    corners = [n, n + 1 + n % 2, n + 2 - n % 2] if mode == STRIP else [n + 1, n + 2, 0 * n]
    return order[np.stack(corners, 1)]


def _shifted(uvs: Floats, shift: Any) -> Floats:
    angle = float(shift.get("rotation", 0))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    scale, offset = np.array([shift.get("scale", (1, 1)), shift.get("offset", (0, 0))], float).reshape(2, 2)
    return np.asarray((uvs * scale) @ turn + offset)
