"""The demo's and the benchmark's sounds are valid."""

import json
from random import Random

import numpy as np
import pytest

from scripts.bench import sounds
from tests.media.sound.waves import heard
from tests.small_games import loose
from tests.support import opened, read


def test_the_demo_plays_its_tune():
    assert opened(loose("theme.adx")).identity.format.coding.is_encrypted
    rate, samples, loop = heard(read(loose("theme.adx"), "file.wav"))
    assert loop == (10_240, len(samples) - 1)
    pitches = [np.abs(np.fft.rfft(note, rate)).argmax() for note in samples[:10_240, 0].reshape(4, -1)]
    assert pitches == pytest.approx([330, 392, 440, 494], abs=2)
    for name, view in (
        ("pl00.ses", "file.d/000.wav"),
        ("pl00.ses", "file.d/001.wav"),
        ("jingle.afc", "file.wav"),
    ):
        assert 5000 < heard(read(loose(name), view))[1].max() < 32767


def test_the_benchmark_gets_the_sizes_that_it_asks_for():
    random = Random(1)
    for size in 0, 90, 3000, 60_000:
        data = sounds.adx(random, size)
        assert size <= len(data) < size + 4200
        assert len(heard(read(data, "file.wav"))[1]) == 32 * max(1, size // 36)
    for size in 0, 90, 3000:
        data = sounds.sequence(random, size)
        assert len(data) == pytest.approx(size, rel=0.2, abs=32)
        assert sum(map(len, json.loads(read(data, "file.json")).values())) == max(0, size - 32) // 10
