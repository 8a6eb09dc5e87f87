"""Collision as a scene: a mesh for each group, and a coloured material for each kind of ground."""

from collections import Counter, defaultdict
from colorsys import hsv_to_rgb
from zlib import crc32

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.windwaker.dzb.grounds import MEDIA, Ground
from gdfs.formats.windwaker.dzb.layout import read_content
from gdfs.media.models.scene import Material, Mesh, Primitive, Scene

MAX_PARTS = 1 << 14  # pairs of an object and a kind of ground
_HUES = {MEDIA["water"]: 0.6, MEDIA["lava"]: 0.03}


def read_scene(data: Blob) -> Scene:
    """Return the scene. Blender drops a face that lies on another, so that goes in a copy of the object."""
    vertices, triangles, owners, groups = read_content(data)
    parts = defaultdict(list)
    met: Counter[object] = Counter()
    for triangle, corners, (group, ground) in zip(
        triangles, vertices[triangles].tolist(), owners, strict=True
    ):
        place = group, frozenset(map(tuple, corners))
        parts[group, met[place], ground].append(triangle)
        met[place] += 1
    if len(parts) > MAX_PARTS:
        raise Damaged(f"it has {len(parts)} pairs of a group and a kind of ground; the limit is {MAX_PARTS}")

    materials: dict[Ground, int] = {}
    primitives = defaultdict(list)
    for (group, copy, ground), own in sorted(parts.items(), key=lambda item: item[0][:2]):
        used, places = np.unique(own, return_inverse=True)
        part = Primitive(vertices[used], places.reshape(-1, 3), materials.setdefault(ground, len(materials)))
        primitives[groups.label(group) + (f".{copy:03}" if copy else "")].append(part)
    return Scene([Mesh(*named) for named in primitives.items()], list(map(_material, materials)))


def _material(ground: Ground) -> Material:
    name = ground.name()
    hue = _HUES.get(ground.medium, crc32(name.encode()) / 2**32)
    return Material(name, colour=(*hsv_to_rgb(hue, 0.95 if ground.is_exit else 0.5, 0.8), 1))
