"""Whatever numbers a saved action or a stored animation holds, the outcome is sound or refused."""

from random import Random

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from tests.formats.godhand.modelling import Glb
from tests.formats.specimens import animations, models
from tests.formats.test_laws import corrupt, refusing, savable_views
from tests.support import read

ROUNDS = 20
GAMES = {
    "MOT": (lambda one, two: ps2.dat([("md", one), ("mot", two)]), models.figure(), models.step()),
    "BCK": (lambda one, two: cube.rarc({"a.bmd": one, "a.bck": two}), animations.arm(), animations.stretch()),
}
VIEWS = {"MOT": "000.md.d/001.mot.glb", "BCK": "a.bmd.d/a.bck.glb"}


def with_wild_numbers(data, random):
    glb = Glb(data)
    for sampler in random.sample(glb.json["animations"][0]["samplers"], random.randint(1, 3)):
        key = random.choice(["input", "output", "output"])
        rows, factor = glb.get(sampler[key]).astype(float), random.choice([0, -1, 1e-7, 0.3, 3, 1e4, 1e8])
        if key == "output":
            rows[random.randrange(len(rows)) :, random.randrange(3)] += random.choice([0, 1])
        sampler[key] = glb.put(rows * np.where([random.random() < 0.7 for _ in rows.T], factor, 1))
    return bytes(glb)


@pytest.mark.parametrize("kind", GAMES)
@pytest.mark.parametrize("damaged", ["action", "animation", "model"])
def test_what_is_saved_can_be_shown_again(kind, damaged):
    (pack, *sound), random, saved = GAMES[kind], Random(kind + damaged), 0
    shown = read(pack(*sound), VIEWS[kind])
    for _ in range(ROUNDS):
        model, animation = (
            corrupt(data, random) if name == damaged else data
            for name, data in zip(("model", "animation"), sound, strict=True)
        )
        others = {}
        if node := savable_views(pack(model, animation)).get(VIEWS[kind]):
            with refusing(Unreadable):
                assert len(node.data.read()) == node.data.size
                with refusing(PackError):
                    others = node.view.apply(Blob.of(with_wild_numbers(shown, random))).others
        for new in others.values():
            saved += len(Glb(read(pack(model, new.read()), VIEWS[kind])).json["animations"])
    assert saved
