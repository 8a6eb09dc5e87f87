"""Playing and saving sounds and sequences through a mount."""

import json
from struct import unpack_from

import pytest
import soundfile

from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.media.sound.wav import Loop
from tests.formats.specimens.sounds import tone
from tests.media.sound.waves import decibels_over_noise, heard
from tests.support import read, write_files


@pytest.fixture
def top(mount, tmp_path, mod):
    entries = [tunes.adx(tone(300_000), 48_000, Loop(64, 9000)), tunes.sequence([(1, 2, 0.5)])]
    write_files(tmp_path, {"bgm.afs": ps2.afs(entries, [b"theme.adx", b"walk.seq"])})
    return mount(tmp_path / "bgm.afs", "--mod", mod)


def test_a_player_seeks_and_an_editor_saves(top):
    (view,) = top.glob("*.wav")
    late, rate = soundfile.read(view, start=290_000, dtype="int16")
    assert rate == 48_000
    assert decibels_over_noise(tone(300_000)[290_000:], late) > 50

    soundfile.write(view, tone(5000, 1), 22_050, "PCM_24")
    rate, samples, loop = heard(read((top / view.stem).read_bytes(), "file.wav"))
    assert (rate, loop) == (22_050, (0, 4999))
    assert decibels_over_noise(tone(5000, 1), samples) > 50


def test_a_sequence_is_saved(top):
    (view,) = top.glob("*.json")
    lists = json.loads(view.read_text())
    view.write_text(json.dumps(lists | {"flags": [{"first": 3, "last": 4, "mask": "0x41"}]}))
    assert unpack_from("<HHf4H", (top / view.stem).read_bytes(), 32) == (1, 2, 0.5, 3, 4, 0x41, 0)
