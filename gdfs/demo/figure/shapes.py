"""Round and flat shapes, and the pictures that go on them."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from gdfs.demo import ps2_packers as ps2
from gdfs.demo.art import Drawing, paint
from gdfs.demo.figure.packers import Strip, Vector, Vertex
from gdfs.formats.ps2.tim import Tim

Profile = Sequence[tuple[float, float]]  # heights and radii, from the top down
Weigher = Callable[[float], Mapping[int, int] | None]  # for a height
CANVAS = 512
PINHOLE = 0.001  # at a ball's poles, where triangles with no area would be shaded black


def lathe(
    centre: Vector,
    profile: Profile,
    band: tuple[float, float] = (0, 1),
    weigh: Weigher = lambda _: None,
    depth: float = 1,
    sides: int = 16,
) -> list[Strip]:
    """Return a profile turned about Y, wrapped in the picture's rows of `band`, their middle in front."""
    top, bottom = profile[0][0], profile[-1][0]
    rings = []
    for n, (y, radius) in enumerate(profile):
        (y_above, above), (y_below, below) = profile[max(n - 1, 0)], profile[min(n + 1, len(profile) - 1)]
        outward, upward = (y_above - y_below) * (radius > PINHOLE), below - above
        v = band[0] + (band[1] - band[0]) * (top - y) / (top - bottom)
        ring = []
        for side in range(sides + 1):
            angle = math.tau * (side % sides / sides - 0.5)
            x, z = math.sin(angle), math.cos(angle)
            position = centre[0] + radius * x, centre[1] + y, centre[2] + radius * z * depth
            normal = outward * x, upward, outward * z / depth
            length = math.hypot(*normal)
            ring.append(Vertex(position, [n / length for n in normal], (side / sides, v), weigh(position[1])))
        rings.append(ring)
    return [[vertex for pair in zip(*both, strict=True) for vertex in pair] for both in pairwise(rings)]


def ball(radius: float, height: float | None = None, rings: int = 8) -> Profile:
    angles = (math.pi * n / rings for n in range(rings + 1))
    return [
        ((height or radius) * math.cos(angle), max(PINHOLE, radius * math.sin(angle))) for angle in angles
    ]


def sheet(corner: Vector, across: Vector, down: Vector, repeats: tuple[float, float] = (1, 1)) -> Strip:
    """Return a flat rectangle, with the picture's top left at `corner`."""
    return [
        Vertex(
            [at + u * right + v * below for at, right, below in zip(corner, across, down, strict=True)],
            uv=(u * repeats[0], v * repeats[1]),
        )
        for u, v in ((0, 0), (0, 1), (1, 0), (1, 1))
    ]


def on(bone: int) -> Weigher:
    """Return the weights of a rigid part."""
    return lambda _: {bone: 100}


def bending(upper: int, lower: int, height: float) -> Weigher:
    """Return the weights of a part that bends at `height`."""

    def weigh(y: float) -> dict[int, int]:
        share = min(100, max(0, round(50 + 600 * (y - height))))
        return {bone: percent for bone, percent in ((upper, share), (lower, 100 - share)) if percent}

    return weigh


def picture(drawing: Drawing, side: int = 128) -> bytes:
    """Return a TIM3 of what is drawn on a square of CANVAS pixels."""
    return paint(Tim, ps2.blank_tim(side, side, 8, is_swizzled=True), drawing, CANVAS)
