from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.cache import Cache
from gdfs.media.sound import adpcm, adpcm_encoder, stream
from gdfs.media.sound.adpcm import Filter
from gdfs.media.sound.wav import Track
from tests.media.sound.waves import decibels_over_noise

FILTER = Filter(7400, -3342, 12)


def by_the_formula(residuals, steady, history):
    channels = []
    for row, (last, before_last) in zip(residuals, history, strict=True):
        samples = [before_last, last]
        for residual in row.ravel().tolist():
            predicted = (steady.a * samples[-1] + steady.b * samples[-2] + steady.rounding) >> steady.shift
            samples.append(max(-32768, min(32767, residual + predicted)))
        channels.append(samples[2:])
    return np.array(channels, "<i2").T


@pytest.mark.parametrize("steady", [FILTER, Filter(8192, -4096, 12), Filter(122, -60, 6, 32)], ids=str)
@pytest.mark.parametrize("kind", ["quiet", "clipping", "with silences"])
def test_lanes_give_what_the_formula_gives(kind, steady):
    residuals = np.random.default_rng(1).integers(-8, 8, (2, 1100, 32), np.int32)
    residuals *= 3000 if kind == "clipping" else 5
    if kind == "with silences":
        residuals[:, 100:400] = residuals[:, 700:] = 0
    assert residuals.size > adpcm.LANE * adpcm.MIN_LANES
    history = [(700, -300), (-5, 9)]
    assert (
        adpcm.decode_steady(residuals, steady, history)
        == by_the_formula(residuals, steady, history).tobytes()
    )


def encoded_and_decoded(samples):
    batches = list(adpcm_encoder.encode(samples, FILTER, 32, 0x2000))
    residuals = np.concatenate([frames.nibbles * frames.scales[..., None] for frames in batches], axis=1)
    return by_the_formula(residuals, FILTER, [(0, 0)] * samples.shape[1])[: len(samples)]


def test_seams_between_lanes_and_batches_add_no_noise(monkeypatch):
    time = np.arange(40_000)[:, None]
    samples = (9000 * np.sin(time * [0.03, 0.21]) + 4000 * np.sin(time * [0.37, 0.011])).astype(np.int16)
    monkeypatch.setattr(adpcm_encoder, "BATCH_SAMPLES", 50_000)
    seamed = encoded_and_decoded(samples)
    monkeypatch.setattr(adpcm_encoder, "BATCH_SAMPLES", 10**6)
    monkeypatch.setattr(adpcm_encoder, "LANE", 10**6)
    whole = encoded_and_decoded(samples)
    assert decibels_over_noise(samples, seamed) > decibels_over_noise(samples, whole) - 0.2 > 40
    assert np.abs(seamed - samples)[64:].max() < 1.2 * np.abs(whole - samples)[64:].max()


@pytest.mark.parametrize("frames", [1, 319, 320, 321, 576, 577])
def test_a_quiet_sound_of_any_length_is_stored_exactly(frames):
    samples = (60 * np.sin(np.arange(32 * frames - 5)[:, None] / 20)).astype(np.int16)
    assert np.array_equal(encoded_and_decoded(samples), samples)


class Summing:
    """A codec whose every sample is the last one plus a byte, and that ends at a byte of 255."""

    def __init__(self, stored):
        self.firsts = []
        codec = stream.Codec(4, 4, self.decode)
        self.samples = stream.decoded(object(), Blob.of(stored), codec, Track(8000, 1, len(stored) - 1))

    def decode(self, frames, first, history):
        self.firsts.append(first)
        return adpcm.interleaved(history[0][0] + np.cumsum(list(frames.partition(b"\xff")[0])))


@pytest.fixture
def small_blocks(monkeypatch):
    """Of ten frames, with room for three."""
    monkeypatch.setattr(stream, "BLOCK_SAMPLES", 40)
    monkeypatch.setattr(stream, "_blocks", Cache(3))


STORED = bytes(Random(1).choices(range(30), k=2000))
SUMS = np.cumsum(list(STORED[:-1])).astype("<i2").tobytes()


def test_a_stream_decodes_only_what_it_must(small_blocks):
    sound = Summing(STORED)
    assert (sound.samples.size, sound.firsts) == (len(SUMS), [])
    assert (sound.samples.read(0, 7), sound.firsts) == (SUMS[:7], [0])
    assert b"".join(sound.samples.chunks(13)) == SUMS
    assert sound.firsts == list(range(0, 500, 10))
    assert (sound.samples.read(1601, 9), sound.firsts[50:]) == (SUMS[1601:1610], [200])


def test_a_stream_is_read_anywhere_by_many_threads(small_blocks):
    samples = Summing(STORED).samples
    offsets = Random(2).choices(range(len(SUMS)), k=2000)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda at: samples.read(at, 200), offsets)) == [
            SUMS[at : at + 200] for at in offsets
        ]


def test_a_stream_that_ends_early_stays_silent(small_blocks):
    assert Summing(STORED[:90] + b"\xff" + STORED[91:]).samples.read() == SUMS[:180].ljust(len(SUMS), b"\0")
