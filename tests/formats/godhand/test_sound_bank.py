from struct import pack

import pytest

from gdfs.core.errors import Unreadable
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from tests.formats.specimens.sounds import tone
from tests.media.sound.waves import decibels_over_noise, heard, wav_of
from tests.support import contents, edited_with_warnings, faults, read


def laid_out(rows, frames):
    table = b"".join(pack("<II8x", *row) for row in rows)
    return pack("<4sf24x4I16x", b"SES\0", 1.1, 64, len(table), 64 + len(table), len(frames)) + table + frames


def frame(flags, head=0x1C, nibbles=b""):
    return bytes([head, flags]) + nibbles.ljust(14, b"\0")


def sounds(data):
    found = contents(ps2.afs([data]), views=True)
    return {path.removeprefix("0000.bin.d/"): heard(wav) for path, wav in found.items() if ".d/" in path}


def test_the_samples_of_literal_bytes():
    ((rate, samples, loop),) = sounds(laid_out([(0, 22_050)], frame(1, 0x24, b"\xf7"))).values()
    # 7 << 8, then -256 + ((115 x 1792 + 32) >> 6), then (115 x 2964 - 52 x 1792 + 32) >> 6
    assert (rate, len(samples), samples[:3, 0].tolist(), loop) == (22_050, 28, [1792, 2964, 3870], None)


def test_flags_give_each_sound_its_end_and_loop():
    frames = b"".join(map(frame, [0, 6, 2, 3, 4, 1, 0, 7, 0, 0]))
    found = sounds(laid_out([(16 * first, 8000) for first in (0, 4, 6, 8, 2)], frames))
    shapes = [(len(samples), loop) for _, samples, loop in found.values()]
    assert shapes == [(112, (28, 111)), (56, None), (56, None), (56, None), (56, None)]


def test_a_row_that_names_no_sound_keeps_its_number():
    assert list(sounds(laid_out([(0, 0), (16, 8000), (3, 8000), (0, 8000)], frame(1)))) == ["003.wav"]


def test_an_unknown_filter_fails_the_read():
    with pytest.raises(Unreadable, match="filter 5"):
        sounds(laid_out([(0, 8000)], frame(1, 0x50)))


@pytest.mark.parametrize(
    "data",
    [b"SES\0", laid_out([(0, 8000)], frame(1))[:-1], laid_out([(0, 8000)] * 4097, frame(1))],
    ids=["no header", "cut off", "too many"],
)
def test_what_is_rejected_has_no_view(data):
    assert (list(contents(ps2.afs([data]), views=True)), faults(ps2.afs([data]))) == (["0000.bin"], {})


def test_the_demo_packer_and_that_it_is_read_only():
    data = tunes.ses([(16_000, tone(560)[:, 0])])
    assert decibels_over_noise(tone(560, 1), heard(read(data, "file.d/000.wav"))[1]) > 40
    warning = "file.d/000.wav: it is only for reading, and is ignored"
    assert edited_with_warnings(data, {"file.d/000.wav": wav_of(tone(28, 1))}) == (data, [warning])
