"""Sounds and sequences."""

import numpy as np

from gdfs.demo import tunes
from gdfs.formats.ps2.adx_layout import Coding
from gdfs.media.sound.wav import Loop


def tone(length, channels=2, level=12_000):
    return (level * np.sin(np.outer(np.arange(length), 0.05 + 0.02 * np.arange(channels)))).astype(np.int16)


def documents():
    return {
        "ADX, encrypted and looping": tunes.adx(tone(200), 48_000, Loop(64, 190)),
        "ADX, version 3": tunes.adx(tone(100, 1), 22_050, coding=Coding(3, is_encrypted=False)),
        "SES": tunes.ses([(16_000, tone(100)[:, 0]), (22_050, tone(56)[:, 1])]),
        "AFC": tunes.afc(tone(160), 32_000, 32),
        "SEQ": tunes.sequence(
            [(2, 5, 0.5)], [(1, 7, 0, 0, 1)] * 2, [(3, 6, 65)], [(2, 11, -1, 1, True)]
        ).ljust(128, b"\0"),
    }
