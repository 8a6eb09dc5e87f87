"""A figure of the player's build, and lively motions with about as many keys as the game's have."""

import time
from random import Random
from struct import unpack_from

import numpy as np

from gdfs.core.blob import Blob
from gdfs.demo.figure import packers
from gdfs.demo.figure.packers import WHOLE_OBJECT, Piece, Track
from gdfs.demo.figure.shapes import lathe
from tests.formats.godhand.modelling import Subject
from tests.media.animations import editor


def _arm(first, side):
    offsets = [(0.04, 0.16, 0), (0.16, 0, -0.02), (0.29, 0, 0), (0.26, 0, 0.01), (0.1, 0, 0), (0.05, 0, 0)]
    return [((side * x, y, z), first + n - 1 if n else 2) for n, (x, y, z) in enumerate(offsets)]


def _leg(thigh, side):
    offsets = [(side * 0.1, -0.08, 0), (0, -0.44, 0), (0, -0.45, 0), (0, -0.09, 0.14)]
    return [(offset, thigh + n - 1 if n else 17) for n, offset in enumerate(offsets)]


SPINE = [((0, 1.08, 0), -1), ((0, 0.1, 0), 0), ((0, 0.2, 0), 1), ((0, 0.22, -0.02), 2), ((0, 0.1, 0.02), 3)]
OTHERS = [
    ((0, 0.02, 0.08), 4),
    ((0, 0, 0), -1),
    ((0, 0, 0), -1),
    *(((0.1 * x, -0.1, -0.12), 17) for x in (-1, 0, 1)),
]
BONES = [*SPINE, *_arm(5, 1), *_arm(11, -1), ((0, -0.02, 0), 0), *_leg(18, 1), *_leg(22, -1), *OTHERS]
NAMES = [f"bone{n:02}" for n in range(len(BONES))]
THIGHS = {18: 1, 22: -1}
# How far each bone swings either way, in radians.
SWINGS = {
    0: 0.4,
    1: 0.3,
    2: 0.4,
    3: 0.3,
    4: 0.4,
    17: 0.2,
    18: 0.3,
    22: 0.3,
    20: 0.5,
    24: 0.5,
    21: 0.2,
    25: 0.2,
}
SWINGS |= {arm + n: swing for arm in (5, 11) for n, swing in enumerate([0.25, 1.5, 1.2, 0.7])}


def model():
    body = lathe(
        (0, 0, 0), [(1.7, 0.1), (1, 0.2), (0, 0.1)], weigh=lambda y: {2 if y > 1 else 19: 100}, sides=4
    )
    return packers.md(BONES, [Piece("body", [packers.figure_buffer(body, 0)])])


def _curve(random, frames, bone, channel, middle, swing, drift=0):
    """Four waves of up to 5 a second, with keys from 2 to 6 frames apart."""
    times = [0]
    while times[-1] < frames - 1:
        times.append(min(frames - 1, times[-1] + random.randint(2, 6)))
    times, gaps = np.array(times), np.diff(times)
    values, slopes = middle + drift * times, drift + 0.0 * times
    for most, share in (0.6, 0.6), (1.5, 0.3), (3, 0.1), (5, 0.03):
        rate = random.uniform(most / 2, most) * np.pi / 15
        phases = rate * times + random.uniform(0, 7)
        values = values + swing * share * np.sin(phases)
        slopes = slopes + swing * share * rate * np.cos(phases)
    columns = values, slopes * np.r_[gaps[0], gaps], slopes * np.r_[gaps, gaps[-1]]
    scales, steps = zip(*(packers._to_bytes(column.tolist()) for column in columns), strict=True)
    keys = np.stack([np.r_[0, gaps], *steps], 1).clip(0, 255).astype("u1").tobytes()
    return Track(bone, channel, 1, len(times), b"".join(scales) + keys, bone in THIGHS)


def motion(seed, frames=56):
    random = Random(seed)
    rows = [(bone, 3 + axis, 0, swing) for bone, swing in SWINGS.items() for axis in range(3)]
    rows += [(0, 0, 0, 0.1), (0, 1, 0.95, 0.12), (0, 2, 0, 0.15), (WHOLE_OBJECT, 4, 0, 1)]
    rows += [(WHOLE_OBJECT, 2, 0, 0.1, random.choice([0, 0.02, 0.06, 0.25]))]
    for thigh, side in THIGHS.items():
        rows += [(thigh + 2, 0, 0.18 * side, 0.1), (thigh + 2, 1, 0.1, 0.1), (thigh + 2, 2, 0.14, 0.4)]
    rows += [(bone, axis, 1 + axis, 0.5) for bone in (27, 28) for axis in range(3)]
    return packers.mot(frames, [_curve(random, frames, *row) for row in rows])


def figure(*motions):
    return Subject({"001.md": model()} | {f"{n:03}.mot": data for n, data in enumerate(motions, 2)})


def saved(subject, view, glb):
    """The figure as it is after the save, with `warnings`."""
    packed = subject.views[view].apply(Blob.of(bytes(glb)))
    assert packed.data.read() == subject.data
    after = Subject(subject.files | {name: data.read() for name, data in packed.others.items()})
    after.warnings = list(packed.warnings)
    return after


def tracks_of(data):
    """By bone and channel: the method, the flags, and the bytes of the keys or the constant."""
    found = {}
    for at in range(8, 8 + 12 * (data[6] - 1), 12):
        bone, kind, keys, flags, offset = unpack_from("<BBHII", data, at)
        size = {1: 12 + 4 * keys, 3: 24 + 8 * keys}.get(kind >> 4)
        found[bone, kind & 15] = (
            kind >> 4,
            flags,
            data[offset : offset + size] if size else data[at + 8 : at + 12],
        )
    return found


def refit(seed, frames):
    """Save a motion over another. Gives its bones' errors, its size before and after, and the CPU time."""
    original = motion(seed, frames)
    glb, other = figure(original).glb("002.mot.glb"), figure(motion(-1, 9))
    file, start = Blob.of(bytes(glb)), time.process_time()
    new = other.views["002.mot.glb"].apply(file).others["002.mot"].read()
    seconds = time.process_time() - start
    errors = editor.strays(glb, figure(new).glb("002.mot.glb"), NAMES)
    return errors.ravel(), len(original) + -len(original) % 64, len(new), seconds
