"""A model as plain data, in glTF's terms: Y is up, front faces are counter-clockwise, and v runs down."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
AlphaMode = Literal["OPAQUE", "MASK", "BLEND"]
Wrap = Literal["clamp", "repeat", "mirror"]

ROOT = -1  # stands for the whole skeleton, as a joint's parent or a channel's target


class Transform(NamedTuple):
    """A scale, a rotation and a translation, applied in that order."""

    translation: Sequence[float] = (0, 0, 0)
    rotation: Sequence[float] = (0, 0, 0, 1)  # a quaternion: x, y, z, w
    scale: Sequence[float] = (1, 1, 1)


class Material(NamedTuple):
    name: str
    png: bytes | None = None
    picture_name: str = ""
    alpha_mode: AlphaMode = "OPAQUE"
    alpha_cutoff: float = 0.5  # for MASK
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")  # across, down
    is_double_sided: bool = False
    colour: Sequence[float] = (1, 1, 1, 1)  # multiplies the picture


class Primitive(NamedTuple):
    """Triangles of one material. Each other array has a row for each position."""

    positions: Floats  # n x 3; in the bind pose, if it is skinned
    triangles: Integers  # m x 3
    material: int | None = None  # in `Scene.materials`
    normals: Floats | None = None  # n x 3, of any length
    uvs: Floats | None = None  # n x 2
    colours: Floats | None = None  # n x 4, from 0 to 1
    joints: Integers | None = None  # n x (1 to 8), in `Scene.joints`
    weights: Floats | None = None  # shaped as `joints`, with any sum
    more_uvs: Sequence[Floats] = ()  # after `uvs`, which is the set that lays on the material's picture
    more_colours: Sequence[Floats] = ()


class Mesh(NamedTuple):
    name: str
    primitives: Sequence[Primitive]
    transform: Transform = Transform()  # a skinned mesh has none: its joints place it


class Joint(NamedTuple):
    name: str
    parent: int = ROOT  # an earlier joint
    rest: Transform = Transform()  # within its parent
    inverse_bind: Floats | None = None  # 4 x 4, translating by its last column; by default it undoes the rest


class Channel(NamedTuple):
    joint: int
    path: Literal["translation", "rotation", "scale"]
    values: Floats  # a row for each frame of its clip, or one row for them all


class Clip(NamedTuple):
    name: str
    frames_per_second: float
    channels: Sequence[Channel]


class Scene(NamedTuple):
    meshes: Sequence[Mesh]
    materials: Sequence[Material] = ()
    joints: Sequence[Joint] = ()
    clips: Sequence[Clip] = ()
