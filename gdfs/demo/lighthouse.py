"""A lighthouse that sways, with its other coat of paint and the ground that it stands on."""

import math
from struct import pack

from gdfs.demo import j3d_packers as j3d
from gdfs.demo.art import paint
from gdfs.demo.gamecube_packers import blank_bti
from gdfs.demo.j3d_animations import Track, bck
from gdfs.demo.j3d_packers import NONE, Point, Shape, floats, section, shorts
from gdfs.formats.gamecube.bti import Bti

SIDES = 12
JOINTS = {"base": 0, "waist": 120, "lamp": 240}  # and their heights
MATERIALS = {"wall": 0, "roof": 1}  # and their textures
# Rings of vertices: radius, height as stored, entry of DRW1, and v. A rigid ring's height is from its joint.
WALL = [(70, 0, 0, 2), (55, 120, 3, 1), (45, 0, 2, 0)]
ROOF = [(45, 0, 2, 1), (75, 0, 2, 1), (75, 12, 2, 0.85), (0, 80, 2, 0)]
SHORE = (200, 0), (320, -60)  # the radius and height of its top and its foot


def model() -> bytes:
    textures = _textures("bricks", "plaid")
    looks = [j3d.mat3(MATERIALS), j3d.mdl3(MATERIALS, textures), j3d.tex1(textures)]
    return j3d.j3d("bdl4", [*_geometry(), *looks])


def other_paint() -> bytes:
    return j3d.j3d("bmt3", [j3d.mat3(MATERIALS), j3d.tex1(_textures("waves", "sunset"))])


def sway() -> bytes:
    joints: list[dict[str, Track]] = [{"translation.y": min(y, 120)} for y in JOINTS.values()]
    joints[1]["rotation.z"] = [(0, 0, 300), (10, 2048, 0), (30, -2048, 0), (40, 0, 300)]
    joints[2]["rotation.y"] = [(0, -0x4000, 0), (20, 0x4000, 0), (40, -0x4000, 0)]
    return bck(40, joints, sounds=[(0x1234, 10)])


def _textures(wall: str, roof: str) -> list[tuple[str, bytes]]:
    return [
        ("wall", paint(Bti, blank_bti(64, 64, "RGB565"), wall)),
        ("roof", paint(Bti, blank_bti(32, 32, "C8"), roof)),
    ]


def _around(side: int, radius: float, height: float) -> Point:
    angle = 2 * math.pi * (side % SIDES) / SIDES
    return round(radius * math.sin(angle), 3), height, round(radius * math.cos(angle), 3)


def _geometry() -> list[bytes]:
    positions: list[bytes] = []
    uvs: list[bytes] = []
    shapes = []
    for rings in WALL, ROOF:
        vertices = []
        for radius, height, entry, v in rings:
            for side in range(SIDES + 1):
                vertices.append(pack(">BHH", 3 * entry, len(positions), len(uvs)))
                positions.append(floats(*_around(side, radius, height)))
                uvs.append(floats(3 * side / SIDES, v))
        strips = b""
        for lower in range(0, len(vertices) - SIDES - 1, SIDES + 1):
            strips += pack(">BH", 0x98, 2 * (SIDES + 1))
            strips += b"".join(vertices[n] + vertices[n + SIDES + 1] for n in range(lower, lower + SIDES + 1))
        shapes.append(Shape({0: 1, 9: 3, 13: 3}, [(range(4), strips)]))

    down, up = (1, 0), (2, 0)
    tree = [(0x10, 0), down, (0x11, 0), down, (0x12, 0), up, (0x10, 1), down, (0x10, 2), down]
    tree += [(0x11, 1), down, (0x12, 1), up, up, up, up, (0, 0)]
    formats = b"".join(pack(">3I4x", attribute, 1, 4) for attribute in (9, 13, 0xFF))
    opening = pack(">HHII", 0, NONE, len(shapes), len(positions))
    return [
        section("INF1", opening, [b"".join(shorts(*node) for node in tree)]),
        section("VTX1", b"", [formats, b"".join(positions), *[None] * 4, b"".join(uvs), *[None] * 7]),
        j3d.evp1([{0: 0.5, 1: 0.5}], [(1, 0, 0, 0, 0, 1, 0, -y, 0, 0, 1, 0) for y in JOINTS.values()]),
        section("DRW1", shorts(4, NONE), [bytes([0, 0, 0, 1]), shorts(0, 1, 2, 0)]),
        j3d.named_section("JNT1", {name: j3d.joint((0, min(y, 120), 0)) for name, y in JOINTS.items()}),
        j3d.shp1(shapes),
    ]


def ground() -> bytes:
    """Return a round island's collision. One slope of its shore is an exit."""
    top, shore = [], []
    for side in range(SIDES):
        (a, b), (c, d) = ([_around(side + n, *ring) for n in (0, 1)] for ring in SHORE)
        top.append((((0.0, 0.0, 0.0), a, b), 0))
        shore += [((a, c, d), int(side == 0)), ((a, d, b), int(side == 0))]
    return j3d.dzb({"top": top, "shore": shore}, exits=[63, 0])
