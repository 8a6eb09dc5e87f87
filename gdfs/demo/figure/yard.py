"""The room: a paved yard with a wall, a gate and barrels."""

import math

from PIL.ImageDraw import ImageDraw

from gdfs.demo import ps2_packers as ps2
from gdfs.demo.art import paint
from gdfs.demo.figure.packers import Piece, figure_buffer, md, room_buffer, scr
from gdfs.demo.figure.shapes import CANVAS, ball, lathe, on, picture, sheet
from gdfs.formats.ps2.tim import Tim

PAVING, WOOD, SKY, BRICKS, TARGET = range(5)
WALL_AT, WALL_HEIGHT, GATE_AT = -2.5, 1.25, 6
_STAVES = [(0.8, 0), (0.79, 0.26), (0.6, 0.32), (0.4, 0.34), (0.2, 0.32), (0, 0.26)]


def _draw_paving(pen: ImageDraw) -> None:
    pen.rectangle((0, 0, CANVAS, CANVAS), "#8f7a62")
    for row in range(4):
        for column in range(4):
            x, y, shade = 128 * column, 128 * row, (3 * row + 2 * column + row * column) % 4 * 7
            pen.rounded_rectangle(
                (x + 3, y + 3, x + 124, y + 124), 8, (200 + shade, 178 + shade, 142 + shade)
            )


def _draw_wood(pen: ImageDraw) -> None:
    for stave in range(16):
        shade = stave * 7 % 3 * 12
        pen.rectangle((32 * stave, 0, 32 * stave + 32, CANVAS), (140 + shade, 90 + shade, 48), "#4c2e18", 2)
    for top in 72, 392:
        pen.rectangle((0, top, CANVAS, top + 48), "#44464d")


def _draw_sky(pen: ImageDraw) -> None:
    """Draw a sunset, squeezed for a sheet that is four times as wide as it is high."""
    for y in range(CANVAS):
        pen.line((0, y, CANVAS, y), (min(255, 96 + y // 2), 52 + y * 3 // 10, 132 - y // 10))
    pen.ellipse((266, 232, 322, 456), "#fff0b0")
    for height, phase, colour in (408, 0, "#a8505c"), (462, 2, "#5a2d52"):
        ridge = [
            (x, height + 36 * math.sin(x / 31 + phase) + 14 * math.sin(x / 11)) for x in range(CANVAS + 1)
        ]
        pen.polygon([*ridge, (CANVAS, CANVAS), (0, CANVAS)], colour)


def bank() -> bytes:
    blank = ps2.blank_tim(128, 128, 8, is_swizzled=True)
    borrowed = {name: paint(Tim, blank, name) for name in ("bricks", "target")}
    drawn = {"paving": picture(_draw_paving), "wood": picture(_draw_wood), "sky": picture(_draw_sky, 256)}
    return ps2.bank(drawn | borrowed)


def walls() -> bytes:
    ground = sheet((-8, 0, WALL_AT), (16, 0, 0), (0, 0, 8), (7, 3.5))
    front = sheet((-8, WALL_HEIGHT, 0), (16, 0, 0), (0, -WALL_HEIGHT, 0), (7.75, 1))
    top = sheet((-8, WALL_HEIGHT, -0.3), (16, 0, 0), (0, 0, 0.3), (7.75, 0.25))
    sky = sheet((-10, 6, 0), (20, 0, 0), (0, -5, 0))
    return scr(
        [
            Piece("ground", [room_buffer([ground], PAVING)]),
            Piece("wall", [room_buffer([front, top], BRICKS)], (0, 0, WALL_AT)),
            Piece("sky", [room_buffer([sky], SKY)], (0, 0, -12)),
        ]
    )


def props() -> bytes:
    barrel = room_buffer(lathe((0, 0, 0), _STAVES), WOOD)
    post = lathe((0, 0, 0), [(1.5, 0), (1.49, 0.07), (0, 0.07)], (0.3, 0.7), sides=8)
    post += lathe((0, 1.55, 0), ball(0.1, rings=4), (0.3, 0.7), sides=8)
    target = sheet((-0.4, 1.4, 0.08), (0.8, 0, 0), (0, -0.8, 0))
    return scr(
        [
            Piece("barrel0", [barrel], (-3.3, 0, -2)),
            Piece("barrel1", [barrel], (-2.6, 0, -2.1), (0, 1, 0), (0.8, 0.8, 0.8)),
            Piece(
                "target",
                [room_buffer(post, WOOD), room_buffer([target], TARGET)],
                (3.1, 0, -2.1),
                (0, -0.4, 0),
            ),
        ]
    )


def gate() -> bytes:
    leaves = sheet((-0.8, 2, 0.05), (1.6, 0, 0), (0, -2, 0))
    return scr([Piece("gate", [room_buffer([leaves], WOOD)], (GATE_AT, 0, WALL_AT))])


def loose_barrel() -> tuple[bytes, bytes]:
    """Return the bank and the model of a barrel that is an object, and no part of the scenery."""
    body = Piece("barrel", [figure_buffer(lathe((0, 0, 0), _STAVES, weigh=on(0)), 0)])
    return ps2.bank({"wood": picture(_draw_wood, 64)}), md([((0, 0, 0), -1)], [body])
