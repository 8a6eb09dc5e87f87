"""JNT1: the joints, and where the game's three rules of scaling put them."""

from struct import Struct
from typing import NamedTuple

import numpy as np

from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d.hierarchy import Hierarchy
from gdfs.formats.gamecube.j3d.joint_names import joint_names
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.media.models.scene import ROOT, Floats, Joint, Transform
from gdfs.media.models.space import compose, euler_quaternion, inverse, matrix_of, rotation_matrix

JOINT = Struct(">2xBx3f3h2x3f28x")  # whether it undoes its parent's scale; scale, rotation, translation
JOINTS_AT = 0x0C
BOUNDS_AT = 0x24  # in a joint
SOFTIMAGE, MAYA = 1, 2  # whose rules of scaling a model follows
HALF_TURN = 0x8000


class Pose(NamedTuple):
    world: Floats  # where the game puts a joint
    scale: Floats  # what the rules of scaling hand down to its children
    unscaled: Floats  # `world` before Softimage's scale
    shown: Floats  # where glTF puts it, which differs from `world` only by a shear


class Skeleton:
    def __init__(self, sections: Sections, hierarchy: Hierarchy) -> None:
        self.scaling = hierarchy.scaling
        self.joints: list[Joint] = []
        self.stored: list[tuple[Transform, bool]] = []  # for each of `joints`, and whether it compensates
        self.places: dict[int, int] = {}  # in `joints`, by the index in JNT1
        poses = {ROOT: Pose(np.eye(4), np.ones(3), np.eye(4), np.eye(4))}
        records, names = sections["JNT1"].remapped(JOINTS_AT, JOINT), joint_names(sections)
        if not records:
            raise Damaged("it has no joints")
        strays = dict.fromkeys(index for index in range(len(records)) if index not in hierarchy.parents)
        for index, above in (hierarchy.parents | strays).items():
            if index >= len(records):
                raise Damaged(f"INF1 names joint {index}, and there are {len(records)}")
            compensates, *numbers = records[index]
            turn = euler_quaternion(np.array(numbers[3:6]) * np.pi / HALF_TURN)
            stored = Transform(numbers[6:], turn.tolist(), numbers[:3])
            parent = ROOT if above is None else self.places[above]
            self.places[index] = place = len(self.joints)
            rest, poses[place] = _pose(stored, poses[parent], self.scaling, compensates == 1)
            self.joints.append(Joint(names[index], parent, rest))
            self.stored.append((stored, compensates == 1))
        self.worlds = np.array(
            [poses[self.places[index]].world for index in range(len(records))]
        )  # by JNT1's index


def _pose(stored: Transform, parent: Pose, scaling: int, compensates: bool) -> tuple[Transform, Pose]:
    """Return the nearest that glTF, where a child takes on all its parent's scale, can say, and the pose."""
    rotation, scale = rotation_matrix(stored.rotation), np.array(stored.scale)
    if scaling == SOFTIMAGE:  # scales multiply down the tree axis by axis, and apply last
        scale = scale * parent.scale
        unscaled = parent.unscaled @ compose(parent.scale * np.array(stored.translation), rotation, (1, 1, 1))
        world = unscaled * np.append(scale, 1)
    else:
        local = matrix_of(stored)
        if scaling == MAYA and compensates:
            local[:3, :3] /= np.where(parent.scale, parent.scale, 1)[:, None]
        world = unscaled = parent.world @ local
    rest = stored
    if not np.allclose(parent.shown @ matrix_of(stored), world):
        local = inverse(parent.shown) @ world
        scales = np.diagonal(rotation.T @ local[:3, :3])
        rest = stored._replace(translation=local[:3, 3].tolist(), scale=scales.tolist())
    return rest, Pose(world, scale, unscaled, parent.shown @ matrix_of(rest))
