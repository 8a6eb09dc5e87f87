"""The figure: its bones, its body, its pictures and its moves."""

import math
from collections.abc import Callable, Iterator, Mapping

from PIL.ImageDraw import ImageDraw

from gdfs.demo import ps2_packers as ps2
from gdfs.demo.figure import packers
from gdfs.demo.figure.packers import WHOLE_OBJECT, Bone, Piece, Strip, Vector
from gdfs.demo.figure.shapes import CANVAS, ball, bending, lathe, on, picture

Pose = Mapping[tuple[int, int], Vector]  # a bone and the first of three channels: their values

HIPS, CHEST, HEAD = 0, 1, 2
ARMS = {1: 3, -1: 6}  # for the left and the right: upper arm, forearm, fist
LEGS = {1: 9, -1: 13}  # thigh, shin, foot, toe
MOVE, TURN = 0, 3
HIP_HEIGHT, SHOULDER, STANCE, TOE = 0.70, 0.255, 0.105, (0, -0.08, 0.13)
STRIDE = 0.92  # of two steps

SKIN, JACKET, TROUSERS, RED, GOLD, DARK = "#f2b98a", "#f4efe4", "#27508f", "#d8322a", "#ffbf1f", "#2b2024"
_SWATCHES = SKIN, TROUSERS, RED, GOLD, DARK, JACKET  # in the lower half of the second picture


def skeleton() -> list[Bone]:
    bones: list[Bone] = [((0, HIP_HEIGHT, 0), -1), ((0, 0.12, 0), HIPS), ((0, 0.30, 0), CHEST)]
    for side, arm in ARMS.items():
        bones += [((side * SHOULDER, 0.22, 0), CHEST), ((0, -0.2, 0), arm), ((0, -0.18, 0), arm + 1)]
    for side, leg in LEGS.items():
        bones += [
            ((side * STANCE, -0.04, 0), HIPS),
            ((0, -0.29, 0), leg),
            ((0, -0.29, 0), leg + 1),
            (TOE, leg + 2),
        ]
    return bones


def _draw_head(pen: ImageDraw) -> None:
    pen.rectangle((0, 0, CANVAS, CANVAS), DARK)
    pen.rounded_rectangle((128, 120, 384, 600), 40, SKIN)
    pen.rectangle((0, 390, CANVAS, CANVAS), SKIN)
    pen.rectangle((0, 112, CANVAS, 176), RED)
    pen.ellipse((246, 122, 266, 166), GOLD)
    for side in -1, 1:
        x = 256 + 34 * side
        pen.ellipse((x - 18, 232, x + 18, 326), "white")
        pen.ellipse((x - 11 - 3 * side, 252, x + 11 - 3 * side, 318), DARK)
        pen.ellipse((x - 2 - 3 * side, 262, x + 5 - 3 * side, 280), "white")
        pen.polygon(
            [(x - 20 * side, 236), (x - 20 * side, 216), (x + 22 * side, 192), (x + 22 * side, 214)], DARK
        )
        pen.ellipse((x + 22 * side - 12, 334, x + 22 * side + 12, 364), "#ee9a78")
    pen.chord((232, 326, 280, 416), 0, 180, "#7a2323")
    pen.chord((236, 352, 276, 390), 0, 180, "white")


def _draw_clothes(pen: ImageDraw) -> None:
    pen.rectangle((0, 0, CANVAS, 256), JACKET)
    pen.polygon([(196, 0), (316, 0), (256, 120)], SKIN)
    pen.line([(190, 0), (256, 124)], RED, 14)
    pen.line([(322, 0), (230, 172)], RED, 14)
    pen.rectangle((0, 168, CANVAS, 204), DARK)
    pen.polygon([(256, 180), (226, 244), (240, 250), (256, 204), (272, 250), (286, 244)], DARK)
    for n, colour in enumerate(_SWATCHES):
        pen.rectangle((0, 264 + 40 * n, CANVAS, 312 + 40 * n), colour)
    pen.rectangle((0, 256, CANVAS, 264), JACKET)


def bank() -> bytes:
    return ps2.bank({"head": picture(_draw_head, 256), "clothes": picture(_draw_clothes, 256)})


def _swatch(colour: str) -> tuple[float, float]:
    top = 264 + 40 * _SWATCHES.index(colour)
    return (top + 12) / CANVAS, (top + 28) / CANVAS


def _arm(side: int) -> Iterator[Strip]:
    arm, at = ARMS[side], (side * SHOULDER, 0, 0)
    fist, glove = (0.085, RED) if side > 0 else (0.115, GOLD)
    sleeve = [(1.11, 0), (1.095, 0.05), (1.05, 0.082), (0.98, 0.088), (0.91, 0.09), (0.905, 0.05)]
    limb = [(0.95, 0.058), (0.89, 0.056), (0.84, 0.052), (0.79, 0.06), (0.68, 0.046)]
    yield from lathe(at, sleeve, _swatch(JACKET), on(arm), sides=12)
    yield from lathe(at, limb, _swatch(SKIN), bending(arm, arm + 1, 0.84), sides=12)
    yield from lathe((at[0], 0.69, 0), ball(0.8 * fist, 0.035, 4), _swatch(glove), on(arm + 1), sides=12)
    yield from lathe((at[0], 0.68 - 0.85 * fist, 0), ball(fist), _swatch(glove), on(arm + 2), sides=12)


def _leg(side: int) -> Iterator[Strip]:
    leg, x = LEGS[side], side * STANCE
    trousers = [
        (0.72, 0.03),
        (0.62, 0.085),
        (0.46, 0.1),
        (0.37, 0.092),
        (0.28, 0.094),
        (0.19, 0.088),
        (0.15, 0.05),
    ]
    yield from lathe((x, 0, 0), trousers, _swatch(TROUSERS), bending(leg, leg + 1, 0.37), sides=12)
    yield from lathe((x, 0, 0), [(0.17, 0.052), (0.07, 0.048)], _swatch(JACKET), on(leg + 1), sides=12)
    yield from lathe((x, 0.055, 0.045), ball(0.075, 0.055, 6), _swatch(DARK), on(leg + 2), 1.8, 12)


def model() -> bytes:
    head = lathe((0, 1.33, 0.01), ball(0.245, 0.225, 12), weigh=on(HEAD), sides=20)
    hair = lathe((0, 1.6, -0.04), ball(0.075), _swatch(DARK), on(HEAD), sides=12)
    hair += lathe((0, 1.55, -0.035), ball(0.062, 0.022, 4), _swatch(RED), on(HEAD), sides=12)
    for side in ARMS:
        hair += lathe((side * 0.24, 1.29, 0.01), ball(0.035, 0.05, 4), _swatch(SKIN), on(HEAD), sides=8)
    jacket = [
        (1.14, 0.06),
        (1.1, 0.17),
        (1.02, 0.225),
        (0.9, 0.21),
        (0.78, 0.185),
        (0.7, 0.205),
        (0.6, 0.235),
    ]
    body = lathe((0, 0, 0), jacket, (0.005, 0.5), bending(CHEST, HIPS, 0.82), 0.75)
    limbs = {"arm": _arm, "leg": _leg}
    pieces = [
        Piece("head", [packers.figure_buffer(head, 0), packers.figure_buffer(hair, 1)]),
        Piece("body", [packers.figure_buffer(body, 1)]),
        *(
            Piece(f"{name}_{letter}", [packers.figure_buffer(list(limb(side)), 1)])
            for name, limb in limbs.items()
            for letter, side in (("L", 1), ("R", -1))
        ),
    ]
    return packers.md(skeleton(), pieces)


def _motion(frames: int, pose_at: Callable[[float], Pose], loops: bool) -> bytes:
    poses = [pose_at(frame / (frames - 1)) for frame in range(frames)]
    tracks = [
        packers.curve(bone, first + axis, [pose[bone, first][axis] for pose in poses], bone in LEGS.values())
        for bone, first in poses[0]
        for axis in range(3)
    ]
    return packers.mot(frames, tracks, loops=loops)


def _walking(time: float) -> Pose:
    swing = math.cos(math.tau * time)
    pose = {
        (WHOLE_OBJECT, MOVE): (0, 0, STRIDE * time),
        (HIPS, MOVE): (0, HIP_HEIGHT - 0.012 - 0.045 * swing**2, 0),
        (HIPS, TURN): (0, -0.12 * swing, 0),
        (CHEST, TURN): (0.08, 0.3 * swing, 0),
        (HEAD, TURN): (-0.08, -0.15 * swing, 0),
    }
    for side, arm in ARMS.items():
        pose[arm, TURN] = (0.75 * side * swing, 0, 0.22 * side)
        pose[arm + 1, TURN] = (-0.85 + 0.45 * side * swing, 0, 0)
    for side, leg in LEGS.items():
        phase = (time + (side < 0) / 2) % 1  # the foot is on the ground for the first half
        lift = max(0, -math.sin(math.tau * phase))
        ahead = 1 - 4 * phase if phase < 0.5 else math.cos(math.tau * phase)
        pose[leg, TURN] = (0, 0.08 * side, 0)
        pose[leg + 2, MOVE] = (side * STANCE, 0.09 * lift, TOE[2] + STRIDE / 4 * ahead)
        pose[leg + 2, TURN] = (0.5 * lift + 0.6 * min(0, ahead) ** 2, 0, 0)
    return pose


def _cheering(time: float) -> Pose:
    rise = math.sin(math.pi / 2 * min(1, 1.5 * time)) ** 2
    pose = {
        (HIPS, MOVE): (0, HIP_HEIGHT - 0.2 + 0.15 * rise, 0),
        (CHEST, TURN): (0.35 - 0.42 * rise, 0, -0.14 * rise),
        (HEAD, TURN): (-0.1 * rise, 0, -0.1 * rise),
        (ARMS[1], TURN): (0.45, 0, 0.5),
        (ARMS[1] + 1, TURN): (-1.7, 0, 0),
        (ARMS[-1], TURN): (0, 0, -0.3 - 1.95 * rise),
        (ARMS[-1] + 1, TURN): (-2 + 2 * rise, 0, -0.45 * rise),
    }
    for side, leg in LEGS.items():
        pose[leg, TURN] = pose[leg + 2, TURN] = (0, 0.45 * side, 0)
        pose[leg + 2, MOVE] = (0.29 * side, 0, TOE[2])
    return pose


def _punching(time: float) -> Pose:
    reach = math.sin(math.pi * time) ** 4
    pose = {
        (HIPS, MOVE): (0, HIP_HEIGHT - 0.09, 0.1 * reach),
        (CHEST, TURN): (0.15 * reach, -0.3 + 0.8 * reach, 0),
        (HEAD, TURN): (0, 0.3 - 0.8 * reach, 0),
        (ARMS[1], TURN): (-0.5 + 0.9 * reach, 0, 0.25),
        (ARMS[1] + 1, TURN): (-1.9, 0, 0),
        (ARMS[-1], TURN): (0.3 - 1.95 * reach, -0.4 * reach, -0.25),
        (ARMS[-1] + 1, TURN): (-2 + 1.9 * reach, 0, 0),
    }
    for side, leg in LEGS.items():
        pose[leg, TURN] = pose[leg + 2, TURN] = (0, 0.15 * side, 0)
        pose[leg + 2, MOVE] = (0.16 * side, 0, TOE[2] + 0.17 * side)
    return pose


def walk() -> bytes:
    return _motion(33, _walking, loops=True)


def cheer() -> bytes:
    return _motion(25, _cheering, loops=False)


def punch() -> bytes:
    return _motion(21, _punching, loops=False)
