"""A little fighter who walks, and a yard to walk in."""

from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.demo.figure import fighter, yard


def files() -> dict[str, bytes]:
    timing = tunes.sequence(speed=[(0, 16, 1.0)], sound=[(16, 1, 0, 0, 0)])  # of the cheer
    walk, cheer = ("mot", fighter.walk()), ("mot", fighter.cheer())
    steps = tunes.sequence(sound=[(0, 2, 0, 0, 0), (16, 2, 0, 0, 0)])  # of the walk
    body = [("tm3", fighter.bank()), ("md", fighter.model())]
    scenery = ps2.dat([("tm3", yard.bank()), *(("scr", model) for model in yard.models())])
    return {
        "loose/em01.dat": ps2.dat([*body, walk, cheer, ("seq", timing)]),
        "loose/em02.dat": ps2.dat([*body, walk, ("seq", steps), cheer, ("seq", timing)]),
        "loose/r101.dat": ps2.dat([*((tag, bytes(64)) for tag in ("tsc", "tre", "tat")), ("scp", scenery)]),
    }
