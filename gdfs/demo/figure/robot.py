"""The enemy: a tin sparring partner. It has the fighter's skeleton, so either can play the other's moves."""

from collections.abc import Iterator

from PIL.ImageDraw import ImageDraw

from gdfs.demo import ps2_packers as ps2
from gdfs.demo.figure import packers
from gdfs.demo.figure.fighter import ARMS, CHEST, HEAD, HIPS, LEGS, SHOULDER, STANCE, skeleton
from gdfs.demo.figure.packers import Piece, Strip, Vector
from gdfs.demo.figure.shapes import CANVAS, PINHOLE, ball, lathe, on, picture

TIN, RIVET, LAMP = "#9fb4bd", "#4a5a63", "#ff7a1a"
_PLAIN, _DARK, _LIT = (0.72, 0.78), (0.84, 0.87), (0.94, 0.97)  # rows of the body's picture


def _draw_face(pen: ImageDraw) -> None:
    pen.rectangle((0, 0, CANVAS, CANVAS), TIN)
    pen.rounded_rectangle((176, 130, 336, 290), 24, RIVET)
    for x in 220, 292:
        pen.ellipse((x - 20, 160, x + 20, 260), LAMP)
    for x in range(208, 304, 24):
        pen.rectangle((x, 350, x + 15, 430), RIVET)


def _draw_plates(pen: ImageDraw) -> None:
    pen.rectangle((0, 0, CANVAS, 416), TIN)
    for ring, colour in enumerate((LAMP, "white", LAMP)):
        pen.ellipse((200 + 20 * ring, 60 + 36 * ring, 312 - 20 * ring, 260 - 36 * ring), colour)
    for x in range(8, CANVAS, 32):
        pen.ellipse((x, 284, x + 14, 308), RIVET)
    pen.rectangle((0, 416, CANVAS, 464), RIVET)
    pen.rectangle((0, 464, CANVAS, CANVAS), LAMP)


def bank() -> bytes:
    return ps2.bank({"face": picture(_draw_face, 64), "plates": picture(_draw_plates, 64)})


def _can(foot: Vector, height: float, radius: float, band: tuple[float, float], bone: int) -> list[Strip]:
    rim = 0.9 * radius
    profile = [(height, PINHOLE), (height, rim), (0.95 * height, radius), (0, radius), (0, PINHOLE)]
    return lathe(foot, profile, band, on(bone), sides=10)


def _limbs(side: int) -> Iterator[Strip]:
    arm, leg = ARMS[side], LEGS[side]
    yield from _can((side * SHOULDER, 0.85, 0), 0.22, 0.055, _DARK, arm)
    yield from _can((side * SHOULDER, 0.67, 0), 0.18, 0.065, _PLAIN, arm + 1)
    yield from lathe((side * SHOULDER, 0.6, 0), ball(0.09, rings=5), _LIT, on(arm + 2), sides=10)
    yield from _can((side * STANCE, 0.37, 0), 0.29, 0.06, _DARK, leg)
    yield from _can((side * STANCE, 0.08, 0), 0.29, 0.075, _PLAIN, leg + 1)
    yield from _can((side * STANCE, 0, 0.05), 0.08, 0.1, _DARK, leg + 2)


def model() -> bytes:
    head = _can((0, 1.14, 0), 0.32, 0.18, (0, 1), HEAD)
    aerial = _can((0, 1.46, 0), 0.12, 0.012, _DARK, HEAD)
    aerial += lathe((0, 1.6, 0), ball(0.04, rings=4), _LIT, on(HEAD), sides=8)
    body = _can((0, 0.76, 0), 0.37, 0.2, (0.02, 0.66), CHEST) + _can((0, 0.62, 0), 0.14, 0.17, _DARK, HIPS)
    pieces = [
        Piece("head", [packers.figure_buffer(head, 0), packers.figure_buffer(aerial, 1)]),
        Piece("body", [packers.figure_buffer(body, 1)]),
        Piece("limbs", [packers.figure_buffer([strip for side in ARMS for strip in _limbs(side)], 1)]),
    ]
    return packers.md(skeleton(), pieces)
