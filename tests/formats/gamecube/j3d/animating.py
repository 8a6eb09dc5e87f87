"""A model beside a BCK, and the game's way of playing one from its JSON, with no help from gdfs."""

import json
import time
from itertools import pairwise
from random import Random

import numpy as np

from gdfs.core.blob import Blob
from gdfs.demo import gamecube_packers as cube
from gdfs.demo.j3d_animations import bck
from gdfs.demo.j3d_packers import joint
from tests.formats.godhand.modelling import Glb
from tests.formats.specimens import animations as specimens
from tests.formats.specimens.animations import MAYA, SOFTIMAGE
from tests.media.animations import editor
from tests.support import node_at, read


class Animated:
    def __init__(self, model, animation):
        self.model, self.bck, self.warnings = model, animation, []
        self.archive = cube.rarc({"a.bmd": model, "a.bck": animation})
        self.view = node_at(self.archive, "a.bmd.d/a.bck.glb")

    def glb(self):
        return Glb(self.view.data.read())

    def json(self):
        return json.loads(read(self.archive, "a.bck.json"))

    def save(self, glb):
        packed = self.view.view.apply(Blob.of(bytes(glb)))
        assert packed.data.read() == self.model
        after = Animated(self.model, packed.others["a.bck"].read() if packed.others else self.bck)
        after.warnings = list(packed.warnings)
        return after

    def changed_tracks(self, before):
        old, new = before.json()["keys"], self.json()["keys"]
        return {name for name in old if old[name] != new[name]}


def value(track, frame):
    if not isinstance(track, list):
        return track
    for a, b in pairwise(track):
        if a[0] <= frame < b[0]:
            length, t = b[0] - a[0], (frame - a[0]) / (b[0] - a[0])
            ends = (2 * t**3 - 3 * t**2 + 1) * a[1] + (3 * t**2 - 2 * t**3) * b[1]
            return ends + length * ((t**3 - 2 * t**2 + t) * a[-1] + (t**3 - t**2) * b[2])
    return track[0 if frame < track[0][0] else -1][1]


def _rotation(degrees):
    (a, b, c), (d, e, f) = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    about_x, about_y = [[1, 0, 0], [0, a, -d], [0, d, a]], [[b, 0, e], [0, 1, 0], [-e, 0, b]]
    return np.array([[c, -f, 0], [f, c, 0], [0, 0, 1]]) @ about_y @ about_x


def played_arm(document, scaling):
    """Where the game puts each joint of `specimens.arm`, by frame and joint."""
    worlds = np.zeros((document["frames"] + 1, len(document["names"]), 4, 4))
    for frame, row in enumerate(worlds):
        above, parents_scale = np.eye(4), np.ones(3)
        for n, name in enumerate(document["names"]):
            scale, angles, place = (
                np.array([value(document["keys"][f"{name}.{path}.{axis}"], frame) for axis in "xyz"], float)
                for path in ("scale", "rotation", "translation")
            )
            local = np.eye(4)
            if scaling == SOFTIMAGE:
                local[:3, :3], local[:3, 3], scale = (
                    _rotation(angles),
                    place * parents_scale,
                    scale * parents_scale,
                )
                above = above @ local
                row[n] = above * [*scale, 1]
            else:
                undo = parents_scale[:, None] if scaling == MAYA and n > 1 else 1
                local[:3, :3], local[:3, 3] = _rotation(angles) * scale / undo, place
                above = row[n] = above @ local
            parents_scale = scale
    return worlds


def hero(seed, frames=60):
    """A skeleton of Link's 42 joints, all of which turn, with keys from 2 to 8 frames apart."""
    random, joints, tracks = Random(seed), {}, []
    for n in range(42):
        joints[f"j{n}"] = (
            (None if n == 0 else 0 if n % 6 == 1 else n - 1),
            joint((12, 0, 0), compensates=True),
        )
        tracks.append({"translation.x": 12})
        for axis in "xyz":
            times = [0]
            while times[-1] < frames:
                times.append(min(frames, times[-1] + random.randint(2, 8)))
            swing, rate, phase = random.uniform(500, 9000), random.uniform(0.05, 0.4), random.uniform(0, 7)
            tracks[-1][f"rotation.{axis}"] = [
                (t, round(swing * np.sin(rate * t + phase)), round(swing * rate * np.cos(rate * t + phase)))
                for t in times
            ]
    return Animated(specimens.model(joints, MAYA), bck(frames, tracks))


def refit(seed, frames):
    """Save one BCK over another. Gives its joints' errors, its size before and after, and the CPU time."""
    original, other = hero(seed, frames), hero(-1, 9)
    file, start = Blob.of(bytes(original.glb())), time.process_time()
    new = other.view.view.apply(file).others["a.bck"].read()
    seconds = time.process_time() - start
    errors = editor.strays(original.glb(), Animated(original.model, new).glb(), [f"j{n}" for n in range(42)])
    return errors.ravel(), len(original.bck), len(new), seconds
