"""A BDL of the player's size in Wind Waker: 365 KB and 42 joints, laid out as Nintendo's converter does."""

from struct import pack

import numpy as np

from gdfs.demo import j3d_packers as j3d
from gdfs.demo.gamecube_packers import blank_bti
from gdfs.demo.j3d_packers import NONE, Shape, section, shorts

SIZE = 365_000
JOINTS, LIMBS, SIDES = 42, 20, 12
RINGS = 13  # of a limb, which bends from its first joint to its second
LENGTH = 30


def hero(limbs: int = LIMBS, size: int = SIZE) -> bytes:
    """Return a star of limbs, each a shape. Every second one has vertex colours and a second set of UVs."""
    materials = {f"limb{n}": 0 for n in range(limbs)}
    geometry = _geometry(limbs)
    tinted = list(materials)[1::2]
    textures = [("skin", blank_bti(64, 64, "RGB565"))]
    while True:
        looks = [j3d.mat3(materials, tinted), j3d.mdl3(materials, textures), j3d.tex1(textures)]
        if len(model := j3d.j3d("bdl4", [*geometry, *looks])) >= size:
            return model
        textures.append((f"face{len(textures)}", blank_bti(64, 32, "I4")[:-1] + bytes([len(textures)])))


def _turn(limb: int) -> int:
    return 0x10000 * limb // LIMBS - 0x8000


def _world(limb: int, along: float) -> np.ndarray:
    """Return the matrix of a joint on a limb, which points along its own X."""
    cos, sin = np.cos(angle := _turn(limb) * np.pi / 0x8000), np.sin(angle)
    return np.array(
        [[cos, -sin, 0, along * cos], [sin, cos, 0, 80 + along * sin], [0, 0, 1, 0], [0, 0, 0, 1]]
    )


def _geometry(limbs: int) -> list[bytes]:
    joints = {"root": j3d.joint((0, 0, 0)), "waist": j3d.joint((0, 80, 0))}
    worlds = [np.eye(4), _world(LIMBS // 2, 0)]
    down, up = (1, 0), (2, 0)
    tree = [(0x10, 0), down, (0x10, 1), down]
    for limb in range(LIMBS):
        joints[f"upper{limb}"] = j3d.joint((0, 0, 0), (0, 0, _turn(limb)))
        joints[f"lower{limb}"] = j3d.joint((LENGTH, 0, 0))
        worlds += [_world(limb, 0), _world(limb, LENGTH)]
        drawn = [(0x11, limb), down, (0x12, limb), up] if limb < limbs else []
        tree += [(0x10, 2 + 2 * limb), down, *drawn, (0x10, 3 + 2 * limb), up]
    tree += [up, up, (0, 0)]

    arrays: dict[int, list[bytes]] = {9: [], 10: [], 11: [], 13: [], 14: []}
    envelopes: list[dict[int, float]] = []
    shapes = [_limb(limb, arrays, envelopes) for limb in range(limbs)]
    kinds = {9: (1, 4, 0), 10: (0, 3, 14), 11: (1, 5, 0), 13: (1, 3, 8), 14: (1, 3, 8)}
    formats = b"".join(pack(">3IB3x", key, *kind) for key, kind in (kinds | {0xFF: (1, 0, 0)}).items())
    tables = [b"".join(arrays[key]) if key in arrays else None for key in (9, 10, 25, *range(11, 21))]
    targets = [*range(JOINTS), *range(len(envelopes)), *range(len(envelopes))]
    opening = pack(">HHII", 0, NONE, sum(len(shape.groups) for shape in shapes), len(arrays[9]))
    return [
        section("INF1", opening, [b"".join(shorts(*node) for node in tree)]),
        section("VTX1", b"", [formats, *tables]),
        j3d.evp1(envelopes, [np.linalg.inv(world)[:3].ravel() for world in worlds]),
        section(
            "DRW1", shorts(len(targets), NONE), [bytes(JOINTS).ljust(len(targets), b"\1"), shorts(*targets)]
        ),
        j3d.named_section("JNT1", joints),
        j3d.shp1(shapes),
    ]


def _limb(limb: int, arrays: dict[int, list[bytes]], envelopes: list[dict[int, float]]) -> Shape:
    """Return a tube, and add its values to the arrays. Its first and last rings are rigid."""
    keys = [9, 10, 11, 13, 14] if limb % 2 else [9, 10, 13]
    upper, lower, rings = 2 + 2 * limb, 3 + 2 * limb, []
    for ring in range(RINGS):
        share = ring / (RINGS - 1)
        entry = {0: upper, RINGS - 1: lower}.get(ring, JOINTS + len(envelopes))
        if entry >= JOINTS:
            envelopes.append({upper: 1 - share, lower: share})
        space = (
            _world(limb, 0)
            if entry >= JOINTS
            else np.linalg.inv(_world(limb, LENGTH * share)) @ _world(limb, 0)
        )
        vertices = []
        for side in range(SIDES + 1):
            cos, sin = np.cos(angle := 2 * np.pi * (side % SIDES) / SIDES), np.sin(angle)
            radius = 2 + share + 0.1 * np.sin(ring + limb)
            values = {
                9: j3d.floats(*(space @ (20 + 1.5 * LENGTH * share, radius * cos, radius * sin, 1))[:3]),
                10: np.rint(space[:3, :3] @ (0, cos, sin) * (1 << 14)).astype(">i2").tobytes(),
                11: bytes([20 * ring, 19 * side, 12 * limb, 255]),
                13: shorts(21 * side, 21 * ring + limb),
                14: shorts(40 * ring, 3 * side),
            }
            is_seam = side == SIDES
            for key in keys:
                arrays[key] += [] if is_seam and key < 11 else [values[key]]
            vertices.append(
                shorts(*(len(arrays[key]) - (SIDES if is_seam and key < 11 else 1) for key in keys))
            )
        rings.append((entry, vertices))

    groups = []
    for some in rings[:10], rings[9:]:
        strips = b""
        for slot in range(len(some) - 1):
            strips += pack(">BH", 0x98, 2 * (SIDES + 1))
            for near, far in zip(some[slot][1], some[slot + 1][1], strict=True):
                strips += bytes([3 * slot]) + near + bytes([3 * slot + 3]) + far
        groups.append(([entry for entry, _ in some], strips))
    return Shape({0: 1} | dict.fromkeys(keys, 3), groups)
