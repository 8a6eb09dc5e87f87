"""The player of the Wind Waker disc: a penguin in a sailor's shirt, and what he can do."""

from collections.abc import Mapping, Sequence

from gdfs.demo.art import SIDE, Drawing, Pen, paint
from gdfs.demo.figure.shapes import PINHOLE, ball, bending, lathe, on
from gdfs.demo.gamecube_packers import blank_bti
from gdfs.demo.j3d_animations import Track, bck
from gdfs.demo.j3d_models import Joint, Part, bdl, offset
from gdfs.formats.gamecube.bti import Bti

ROOT, WAIST, CHEST, HEAD = range(4)
WINGS, FEET = {1: 4, -1: 5}, {1: 6, -1: 7}  # for the left and the right
JOINTS = [
    Joint("root", None, (0, 0, 0)),
    Joint("waist", ROOT, (0, 0.2, 0)),
    Joint("chest", WAIST, (0, 0.45, 0)),
    Joint("head", CHEST, (0, 0.72, 0)),
    Joint("wing_L", CHEST, (0.27, 0.64, 0)),
    Joint("wing_R", CHEST, (-0.27, 0.64, 0)),
    Joint("foot_L", ROOT, (0.12, 0.04, 0)),
    Joint("foot_R", ROOT, (-0.12, 0.04, 0)),
]

BLACK, WHITE, ORANGE, NAVY = _SWATCHES = "#23262f", "#f7f5ee", "#ff9d1c", "#1f4fa3"


def _draw_shirt(pen: Pen) -> None:
    pen.rectangle((0, 0, SIDE, SIDE), BLACK)
    pen.ellipse((72, 100, 184, 270), WHITE)
    for stripe in range(10):
        pen.rectangle((0, 16 * stripe, SIDE, 16 * stripe + 15), NAVY if stripe % 2 else WHITE)
    pen.polygon([(100, 0), (156, 0), (128, 72)], "#d8322a")


def _draw_face(pen: Pen) -> None:
    pen.rectangle((0, 0, SIDE, SIDE), BLACK)
    for x in 111, 145:
        pen.ellipse((x - 24, 60, x + 24, 250), WHITE)
    for x in 111, 145:
        pen.ellipse((x - 6, 92, x + 6, 132), BLACK)
        pen.ellipse((x - 3, 98, x + 1, 110), WHITE)


def _draw_swatches(pen: Pen) -> None:
    for n, colour in enumerate(_SWATCHES):
        pen.rectangle((0, 64 * n, SIDE, 64 * n + 64), colour)


def _swatch(colour: str) -> tuple[float, float]:
    top = _SWATCHES.index(colour) / 4
    return top + 0.1, top + 0.15


def _texture(drawing: Drawing, side: int, encoding: str) -> bytes:
    return paint(Bti, blank_bti(side, side, encoding), drawing)


def model() -> bytes:
    belly = [(0.76, 0.12), (0.66, 0.22), (0.52, 0.28), (0.45, 0.3), (0.38, 0.31), (0.2, 0.28), (0.09, 0.17)]
    body = lathe((0, 0, 0), [*belly, (0.06, PINHOLE)], weigh=bending(CHEST, WAIST, 0.45))
    head = lathe((0, 0.88, 0), ball(0.21, 0.19), weigh=on(HEAD))
    cap = [(0.13, PINHOLE), (0.11, 0.19), (0.05, 0.15)]
    trim = lathe((0, 1, 0), cap, _swatch(WHITE), on(HEAD))
    trim += lathe((0, 1, 0), [(0.05, 0.15), (0, 0.165)], _swatch(NAVY), on(HEAD))
    trim += lathe((0, 0.84, 0.21), ball(0.055, 0.03, 4), _swatch(ORANGE), on(HEAD), 1.8, 8)
    for side in WINGS:
        trim += lathe((0.31 * side, 0.46, 0), ball(0.04, 0.21, 6), _swatch(BLACK), on(WINGS[side]), 2.4, 8)
        trim += lathe(
            (0.12 * side, 0.035, 0.08), ball(0.09, 0.035, 4), _swatch(ORANGE), on(FEET[side]), 1.6, 8
        )
    parts = [
        Part("shirt", _texture(_draw_shirt, 64, "CMPR"), body),
        Part("face", _texture(_draw_face, 128, "C8"), head),
        Part("trim", _texture(_draw_swatches, 16, "C4"), trim),
    ]
    return bdl(JOINTS, parts)


def animations() -> dict[str, bytes]:
    """Return each BCK by its name. A track's values are spread evenly over its frames."""
    wait = {(CHEST, "rotation.x"): (0, 4, 0), (HEAD, "rotation.y"): (0, 25, 25, -25, -25, 0)}
    walk: dict[tuple[int, str], Sequence[float]] = {
        (WAIST, "rotation.z"): (9, -9, 9),
        (HEAD, "rotation.z"): (-6, 6, -6),
    }
    for side in FEET:
        walk[WINGS[side], "rotation.z"] = [
            side * degrees for degrees in (25 + 12 * side, 25 - 12 * side, 25 + 12 * side)
        ]
        walk[FEET[side], "translation.z"] = (-9 * side, 9 * side, -9 * side)
    wave = {(WINGS[-1], "rotation.z"): (0, -150, -105, -150, -105, 0), (HEAD, "rotation.z"): (0, -10, 0)}
    return {
        "wait.bck": _animation(90, wait),
        "walk.bck": _animation(24, walk, sounds=[(0x1803, 0), (0x1803, 12)]),
        "wave.bck": _animation(40, wave),
    }


def _animation(
    frames: int, moves: Mapping[tuple[int, str], Sequence[float]], sounds: Sequence[tuple[int, float]] = ()
) -> bytes:
    """Return a BCK of moves in degrees and centimetres. What they leave out stays at rest."""
    joints: list[dict[str, Track]] = [
        {f"translation.{axis}": at for axis, at in zip("xyz", offset(JOINTS, joint), strict=True)}
        for joint in JOINTS
    ]
    for (joint, track), values in moves.items():
        unit = 0x8000 / 180 if track.startswith("rotation") else 1
        step = frames // (len(values) - 1)
        joints[joint][track] = [(step * n, round(unit * value), 0) for n, value in enumerate(values)]
    return bck(frames, joints, sounds=sounds)
