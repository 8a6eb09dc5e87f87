"""The demo's textures, drawn from nothing."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from gdfs.core.blob import Blob
from gdfs.formats.picture import Picture

Pen = ImageDraw.ImageDraw
Drawing = Callable[[Pen], None]
SIDE = 256


def _bricks(pen: Pen) -> None:
    pen.rectangle((0, 0, SIDE, SIDE), "#d8cdb8")
    for row in range(8):
        for column in range(-1, 4):
            x, shade = 64 * column + 32 * (row % 2), (row * 5 + column * 3) % 4 * 14
            pen.rounded_rectangle(
                (x + 2, 32 * row + 2, x + 61, 32 * row + 29), 3, (150 + shade, 62 + shade // 2, 44)
            )


def _sunset(pen: Pen) -> None:
    for y in range(SIDE):
        pen.line((0, y, SIDE, y), (min(255, 90 + y), 40 + y * 3 // 4, 130 - y // 4))
    pen.ellipse((88, 100, 168, 180), "#fff3b0")
    ridge = [(x, 185 + 14 * math.sin(x / 23) + 7 * math.sin(x / 9)) for x in range(SIDE + 1)]
    pen.polygon([*ridge, (SIDE, SIDE), (0, SIDE)], "#3a1d3f")


def _star(pen: Pen) -> None:
    for radius, colour in (124, "#7a4a00"), (108, "#ffc400"), (60, "#ffe98a"):
        reaches = (radius * (0.45 if point % 2 else 1) for point in range(10))
        angles = (point * math.pi / 5 for point in range(10))
        pen.polygon(
            [(128 + r * math.sin(a), 138 - r * math.cos(a)) for r, a in zip(reaches, angles, strict=True)],
            colour,
        )


def _waves(pen: Pen) -> None:
    for row in range(-1, 8):
        crest = [(x, 36 * row + 20 + 9 * math.sin(x * math.pi / 32 + row * 2)) for x in range(SIDE + 1)]
        pen.polygon([*crest, (SIDE, SIDE), (0, SIDE)], (20, 150 - 11 * row, 225 - 9 * row))
        pen.line(crest, "#e8f8ff", 4)


def _plaid(pen: Pen) -> None:
    pen.rectangle((0, 0, SIDE, SIDE), "#1f5c3d")
    for width, start, colour in (28, 32, "#123524"), (4, 0, "#e8c547"), (6, 32, "#b23030"):
        for at in range(start, SIDE + 1, 64):
            pen.line((at, 0, at, SIDE), colour, width)
            pen.line((0, at, SIDE, at), colour, width)


def _target(pen: Pen) -> None:
    for ring in range(6):
        pen.ellipse(
            (4 + 22 * ring, 4 + 22 * ring, 252 - 22 * ring, 252 - 22 * ring),
            "#f4f0e6" if ring % 2 else "#c62828",
        )


DRAWINGS: dict[str, Drawing] = {
    "bricks": _bricks,
    "sunset": _sunset,
    "star": _star,
    "waves": _waves,
    "plaid": _plaid,
    "target": _target,
}


def paint(kind: type[Picture], blank: bytes, drawing: str | Drawing, canvas: int = SIDE) -> bytes:
    """Return a blank picture with a drawing in it, which is made on a square of `canvas` pixels."""
    picture, image = kind(Blob.of(blank)), Image.new("RGBA", (canvas, canvas))
    (DRAWINGS[drawing] if isinstance(drawing, str) else drawing)(ImageDraw.Draw(image))
    pixels = np.asarray(image.resize((picture.width, picture.height), Image.Resampling.BOX))
    return picture.with_pixels(pixels).data.read()
