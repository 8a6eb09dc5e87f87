"""God Hand's models and motions: small, but with every part."""

from gdfs.demo import ps2_packers as ps2
from gdfs.demo.figure import packers
from gdfs.demo.figure.packers import Piece
from gdfs.demo.figure.shapes import lathe, sheet

BONES = [((0, 1, 0), -1), ((0.1, -0.1, 0), 0), ((0, -0.4, 0), 1), ((0, -0.4, 0), 2), ((0, -0.1, 0.1), 3)]


def bank():
    blank = ps2.blank_tim(8, 8, 4, is_swizzled=False)
    shades = {"solid": [128] * 16, "cut": [0, 128] * 8, "veil": [64] * 16}
    return ps2.bank(
        {
            name: blank[:64]
            + bytes(range(32))
            + b"".join(bytes([9 * n, 50, 200, a]) for n, a in enumerate(alphas))
            for name, alphas in shades.items()
        }
    )


def tinted(strips):
    """Some are brighter than glTF can show."""
    return [
        [vertex._replace(colour=(round(160 * vertex.uv[0]), 90, 200, 64)) for vertex in strip]
        for strip in strips
    ]


def figure():
    def leg(x, texture):
        strips = lathe(
            (x, 0, 0), [(0.9, 0.1), (0.5, 0.08), (0.1, 0.05)], weigh=lambda _: {1: 33, 2: 67}, sides=4
        )
        return packers.figure_buffer(tinted(strips), texture)

    head = packers.figure_buffer(
        lathe(
            (0, 1.2, 0), [(0.2, 0), (0.1, 0.17), (-0.1, 0.17), (-0.2, 0)], weigh=lambda _: {0: 100}, sides=3
        ),
        1,
    )
    return packers.md(BONES, [Piece("head", [head]), Piece("legs", [leg(0.2, 0), leg(-0.2, 0), leg(0.6, 1)])])


def scenery():
    floor = packers.room_buffer(tinted([sheet((-2, 0, -2), (4, 0, 0), (0, 0, 4))]), 0)
    wall = packers.room_buffer([sheet((0, 2, 0), (3, 0, 0), (0, -2, 0))], 255)
    return packers.scr(
        [Piece("floor", [floor]), Piece("wall", [wall], (1, 0, -2), (0.1, 0.5, 0.2), (1, 2, 1))]
    )


def step():
    toe = [
        packers.curve(3, axis, values) for axis, values in enumerate([[0.1], [0, 0.2, 0.1], [0.1, 0.2, 0.4]])
    ]
    return packers.mot(3, [packers.curve(0, 1, [1, 0.9, 0.8]), packers.curve(1, 4, [0.2], True), *toe])


def figure_dat():
    return ps2.dat([("tm3", bank()), ("md", figure()), ("mot", step())])


def room_dat():
    return ps2.dat([("scr", scenery()), ("tm3", bank())])


def documents():
    return {"MD": figure(), "MOT": step(), "figure": figure_dat(), "room": room_dat()}
