"""Sounds and sequences that other programs wrote."""

import json

import numpy as np
import pytest

from tests.media.sound.waves import decibels_over_noise, heard, smpl, wav_of
from tests.support import SHARED, edited, read, sha256


def sample(name, game="god-hand"):
    folder = SHARED / "samples" / f"{game}-assets"
    return (folder / name).read_bytes(), json.loads((folder / f"{name}.expected.json").read_text())


@pytest.mark.parametrize("name", ["tone_plain.adx", "tone_encrypted_mono.adx", "tone_encrypted_loop.adx"])
def test_adx(name):
    data, expected = sample(name)
    rate, samples, loop = heard(read(data, "file.wav"))
    assert (rate, samples.shape) == (expected["rate"], (expected["samples"], expected["channels"]))
    assert (loop and [loop[0], loop[1] + 1]) == expected["loop"]
    assert sha256(samples.tobytes()) == expected["pcm_s16le_sha256"]
    assert edited(data, {"file.wav": read(data, "file.wav")}) == data


def test_a_new_adx_is_laid_out_as_another_encoder_does_it():
    plain, looping = sample("tone_plain.adx")[0], sample("tone_encrypted_loop.adx")[0]
    samples = np.negative(heard(read(plain, "file.wav"))[1])
    for old, loop, start, end in (plain, b"", 40, 5476), (looping, smpl((1000, 3999)), 896, 6368):
        new = edited(old, {"file.wav": wav_of(samples, 48_000, loop)})
        assert (new[:start], new[end:]) == (old[:start], old[end:])
        assert decibels_over_noise(samples, heard(read(new, "file.wav"))[1][-4810:]) > 45


def test_ses():
    data, expected = sample("tones.ses")
    found = [heard(read(data, f"file.d/{number:03}.wav")) for number in range(2)]
    assert [(rate, len(samples), sha256(samples.tobytes())) for rate, samples, _ in found] == [
        (one["rate"], one["length"], one["pcm_s16le_sha256"]) for one in expected["samples"]
    ]


def test_afc():
    data, expected = sample("noise.afc", "wind-waker")
    rate, samples, loop = heard(read(data, "file.wav"))
    assert (rate, loop) == (expected["rate"], (expected["loop_start"], expected["samples"] - 1))
    assert sha256(samples.tobytes()) == expected["pcm_s16le_sha256"]


def test_seq():
    data, expected = sample("events.seq")
    found = {
        name: [list(row.values()) for row in rows]
        for name, rows in json.loads(read(data, "file.json")).items()
    }
    assert found == {
        "speed": expected["speed"],
        "sound": [row[:5] for row in expected["sound"]],
        "flags": expected["flags"],
        "effect": [[*row, outlives == -1] for outlives, *row in expected["effect"]],
    }
    assert edited(data, {"file.json": read(data, "file.json")}) == data


@pytest.mark.parametrize(
    ("name", "wanted"), [("theme_quieter.wav", (10_240, 51_199)), ("theme_empty_loop.wav", (0, 9599))]
)
def test_a_tune_saved_without_a_loop_keeps_the_old_one_or_else_loops_whole(name, wanted):
    data, saved = ((SHARED / "samples" / "faults" / one).read_bytes() for one in ("theme.adx", name))
    _, samples, loop = heard(read(edited(data, {"file.wav": saved}), "file.wav"))
    assert loop == wanted
    assert decibels_over_noise(heard(saved)[1], samples) > 25
