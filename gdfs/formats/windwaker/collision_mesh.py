"""Collision as a scene: a mesh for each group, and a coloured material for each kind of ground."""

from collections import defaultdict
from colorsys import hsv_to_rgb
from struct import Struct
from typing import NamedTuple

import numpy as np

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.media.models.scene import Material, Mesh, Primitive, Scene

GROUP = Struct(">I48x")  # the offset of its name
PROPERTY = Struct(">II8x")
NO_EXIT = 63
MAX_NAME = 255
MAX_PARTS = 1 << 14  # pairs of a group and a kind of ground
GOLDEN_TURN = 0.618  # steps round the hues that never come back to one


class Ground(NamedTuple):
    surface: int
    wall: int
    exit: int

    def material(self) -> Material:
        has_exit = self.exit != NO_EXIT
        name = f"surface{self.surface:02}_wall{self.wall:02}" + (f"_exit{self.exit:02}" if has_exit else "")
        hue = GOLDEN_TURN * (self.surface + 32 * self.wall + 512 * self.exit) % 1
        return Material(name, colour=(*hsv_to_rgb(hue, 0.95 if has_exit else 0.5, 0.8), 1))


def read_scene(data: Blob, vertices: bytes, triangles: bytes, groups: bytes, properties: bytes) -> Scene:
    positions = np.frombuffer(vertices, ">f4").reshape(-1, 3)
    records = np.frombuffer(triangles, ">u2").reshape(-1, 5)
    name_offsets = [at for (at,) in GROUP.iter_unpack(groups)]
    grounds = [Ground(b >> 16 & 31, b >> 8 & 15, a >> 13 & 63) for a, b in PROPERTY.iter_unpack(properties)]
    if (wrong := records >= [len(positions)] * 3 + [len(grounds), len(name_offsets)]).any():
        raise Damaged(
            f"triangle {wrong.any(axis=1).argmax()} names a vertex, property or group that is missing"
        )

    parts = defaultdict(list)
    for *corners, kind, group in records.tolist():
        parts[group, grounds[kind]].append(corners)
    if len(parts) > MAX_PARTS:
        raise Damaged(f"it has {len(parts)} pairs of a group and a kind of ground; the limit is {MAX_PARTS}")
    materials: dict[Ground, int] = {}
    primitives = defaultdict(list)
    for (group, ground), corners in sorted(parts.items()):
        used, places = np.unique(corners, return_inverse=True)
        material = materials.setdefault(ground, len(materials))
        primitives[group].append(Primitive(positions[used], places.reshape(-1, 3), material))

    def name_of(group: int) -> str:
        stored = name_offsets[group] and names.decode(data.read(name_offsets[group], MAX_NAME))
        return f"{group:03}_{stored or 'group'}"

    meshes = [Mesh(name_of(group), found) for group, found in primitives.items()]
    return Scene(meshes, [ground.material() for ground in materials])
