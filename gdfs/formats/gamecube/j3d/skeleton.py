"""JNT1, DRW1 and EVP1: the joints, and how vertices hang from them."""

from functools import cached_property
from itertools import accumulate
from struct import Struct
from typing import NamedTuple

import numpy as np

from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d.hierarchy import Hierarchy
from gdfs.formats.gamecube.j3d.sections import NONE, Sections
from gdfs.media.models.scene import ROOT, Floats, Joint, Transform
from gdfs.media.models.space import compose, euler_quaternion, inverse, matrix_of, rotation_matrix

JOINT = Struct(">2xBx3f3h2x3f28x")  # whether it undoes its parent's scale; scale, rotation, translation
JOINTS_AT, NAMES_AT = 0x0C, 0x14  # in JNT1
IS_WEIGHTED_AT, TARGETS_AT = 0x0C, 0x10  # in DRW1
COUNTS_AT, MEMBERS_AT, WEIGHTS_AT, INVERSE_BINDS_AT = 0x0C, 0x10, 0x14, 0x18  # in EVP1
WEIGHT, MATRIX = Struct(">f"), Struct(">12f")
SOFTIMAGE, MAYA = 1, 2  # whose rules of scaling a model follows
HALF_TURN = 0x8000
MAX_WEIGHTS = 8


class Pose(NamedTuple):
    world: Floats  # where the game puts a joint
    scale: Floats  # what the rules of scaling hand down to its children
    unscaled: Floats  # `world` before Softimage's scale
    shown: Floats  # where glTF puts it, which differs from `world` only by a shear


class Binding(NamedTuple):
    matrix: Floats  # from a stored vertex to the model at rest
    joints: list[int]  # in `Skeleton.joints`, the heaviest first
    weights: list[float]


class Skeleton:
    def __init__(self, sections: Sections, hierarchy: Hierarchy) -> None:
        self._sections = sections
        self.joints: list[Joint] = []
        self._places: dict[int, int] = {}  # in `joints`, by the index in JNT1
        self._poses = {ROOT: Pose(np.eye(4), np.ones(3), np.eye(4), np.eye(4))}
        self._bindings: dict[tuple[bool, int], Binding] = {}
        records, names = sections["JNT1"].remapped(JOINTS_AT, JOINT), sections["JNT1"].names(NAMES_AT)
        strays = dict.fromkeys(index for index in range(len(records)) if index not in hierarchy.parents)
        for index, above in (hierarchy.parents | strays).items():
            if index >= len(records):
                raise Damaged(f"INF1 names joint {index}, and there are {len(records)}")
            compensates, *numbers = records[index]
            turn = euler_quaternion(np.array(numbers[3:6]) * np.pi / HALF_TURN)
            stored = Transform(numbers[6:], turn.tolist(), numbers[:3])
            parent = ROOT if above is None else self._places[above]
            rest, pose = _pose(stored, self._poses[parent], hierarchy.scaling, compensates == 1)
            self._places[index] = len(self.joints)
            self._poses[len(self.joints)] = pose
            self.joints.append(Joint(names[index] or f"bone{index:02}", parent, rest))

    def binding(self, index: int) -> Binding:
        """For an entry of DRW1, which is a joint or an envelope of weighted joints."""
        section = self._sections["DRW1"]
        if index >= section.count(NONE):
            raise Damaged(f"a shape uses matrix {index}, and DRW1 has {section.count(NONE)}")
        is_weighted, target = (
            any(section.table(IS_WEIGHTED_AT, 1, index)),
            section.shorts(TARGETS_AT, 1, index)[0],
        )
        if (is_weighted, target) not in self._bindings:
            self._bindings[is_weighted, target] = (
                self._envelope(target) if is_weighted else self._rigid(target)
            )
        return self._bindings[is_weighted, target]

    def _place(self, joint: int) -> int:
        if joint not in self._places:
            raise Damaged(f"a vertex hangs from joint {joint}, and there are {len(self.joints)}")
        return self._places[joint]

    def _rigid(self, joint: int) -> Binding:
        """Such a vertex is stored in its joint's space."""
        place = self._place(joint)
        return Binding(self._poses[place].world, [place], [1])

    @cached_property
    def _envelope_starts(self) -> list[int]:
        section = self._sections["EVP1"]
        return list(accumulate(section.table(COUNTS_AT, section.count(NONE)), initial=0))

    def _envelope(self, index: int) -> Binding:
        """Such a vertex is stored in the model's space, in EVP1's pose, which may not be the rest pose."""
        section, bounds = self._sections["EVP1"], self._envelope_starts[index : index + 2]
        if len(set(bounds)) < 2:
            raise Damaged(f"envelope {index} is missing or empty")
        first, count = bounds[0], bounds[1] - bounds[0]
        weights = [weight for (weight,) in section.records(WEIGHTS_AT, WEIGHT, count, first)]
        members = sorted(zip(weights, section.shorts(MEMBERS_AT, count, first), strict=True), reverse=True)
        matrix = np.zeros((4, 4))
        for weight, joint in members:
            inverse_bind = np.reshape([*section.record(INVERSE_BINDS_AT, MATRIX, joint), 0, 0, 0, 1], (4, 4))
            matrix += weight * self._poses[self._place(joint)].world @ inverse_bind
        kept = members[:MAX_WEIGHTS]
        return Binding(matrix, [self._place(joint) for _, joint in kept], [weight for weight, _ in kept])


def _pose(stored: Transform, parent: Pose, scaling: int, compensates: bool) -> tuple[Transform, Pose]:
    """Also the nearest that glTF, where a child takes on all its parent's scale, can say of it."""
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
