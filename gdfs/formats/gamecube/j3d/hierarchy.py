"""INF1: the tree of joints, materials and shapes."""

from struct import Struct
from typing import NamedTuple

from gdfs.formats.gamecube.j3d.sections import SHORT, Section

NODE = Struct(">HH")  # kind, index
FLAGS_AT, COUNTS_AT, TREE_AT = 8, 0x0C, 0x14  # the counts are of matrix groups and of positions
END, DOWN, UP, JOINT, MATERIAL, SHAPE = 0, 1, 2, 0x10, 0x11, 0x12
MAX_NODES = 1 << 17


class Hierarchy(NamedTuple):
    scaling: int
    parents: dict[int, int | None]  # of each joint, which comes after its parent
    materials: dict[int, int | None]  # of each shape, in the order of the tree
    owners: dict[int, int | None]  # of each shape: the joint that it is under


def read_hierarchy(section: Section) -> Hierarchy:
    found = Hierarchy(section.unpack(SHORT, FLAGS_AT)[0] & 15, {}, {}, {})
    count = min(max(0, section.data.size - section.offset(TREE_AT)) // NODE.size, MAX_NODES)
    above: list[int | None] = [None]  # the nearest joint over each open level
    nearest = material = None
    for kind, index in section.records(TREE_AT, NODE, count):
        if kind == END:
            break
        if kind == DOWN:
            above.append(nearest)
        elif kind == UP and len(above) > 1:
            above.pop()
        elif kind == JOINT:
            found.parents.setdefault(index, above[-1])
        elif kind == MATERIAL:
            material = index
        elif kind == SHAPE:
            found.materials.setdefault(index, material)
            found.owners.setdefault(index, above[-1])
        nearest = index if kind == JOINT else above[-1]
    return found
