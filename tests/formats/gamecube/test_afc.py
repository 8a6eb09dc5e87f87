from random import Random
from struct import pack

import pytest

from gdfs.demo import tunes
from gdfs.formats.gamecube.afc import Afc
from tests.formats.specimens.sounds import tone
from tests.media.sound.waves import decibels_over_noise, heard, wav_of
from tests.support import edited_with_warnings, opened, read, run


def laid_out(frames, length=None, rate=32_000, loop=(0, 0)):
    length = len(frames) // 18 * 16 if length is None else length
    return pack(">II4HII8x", len(frames), length, rate, 4, 16, 30, *loop) + frames


def test_the_samples_of_literal_bytes():
    left, right = b"\x44\x7f" + bytes(7), b"\xf0\x18" + bytes(7)
    rate, samples, loop = heard(read(laid_out(left + right, 14, loop=(1, 3)), "file.wav"))
    assert samples[:4].tolist() == [[112, 32767], [208, -32768], [304, 0], [400, 0]]
    assert (rate, len(samples), loop) == (32_000, 16, (3, 13))


def test_the_demo_packer():
    _, samples, loop = heard(read(tunes.afc(tone(1600), 32_000), "file.wav"))
    assert decibels_over_noise(tone(1600), samples) > 40
    assert loop is None


def test_it_is_read_only():
    data = tunes.afc(tone(16), 32_000)
    warning = "file.wav: it is only for reading, and is ignored"
    assert edited_with_warnings(data, {"file.wav": wav_of(tone(32))}) == (data, [warning])


@pytest.mark.parametrize(
    "data",
    [
        bytes(4096),
        laid_out(b""),
        laid_out(bytes(180))[:-1],
        laid_out(bytes(180), rate=0),
        laid_out(bytes(180), length=10**6),
        laid_out(bytes(18 * 4000), length=16),
        laid_out(bytes(180)).replace(b"\0\x1e", b"\0\x1f"),
    ],
    ids=["zeros", "empty", "cut off", "no rate", "too long", "too short", "another kind"],
)
def test_it_claims_no_other_file(data):
    assert not isinstance(opened(data).identity.format, Afc)


def test_no_other_format_takes_one():
    random = Random(1)
    noise = random.randbytes(18 << 14)
    for _ in range(300):
        frames = noise[: 18 * random.randint(1, 1 << random.randrange(15))]
        data = laid_out(frames, loop=(random.randrange(2), random.randrange(9999))) + bytes(-len(frames) % 32)
        assert type(opened(data).identity.format) is Afc


@pytest.mark.heavy
@pytest.mark.parametrize(("rounds", "spare", "shifts"), [(10_000, 0, 16), (10_000, 5, 6), (3, 15, 6)])
def test_ffmpeg_gives_the_same_samples(rounds, spare, shifts, tmp_path):
    random = Random(rounds)
    frames = b"".join(bytes([random.randrange(16 * shifts)]) + random.randbytes(8) for _ in range(2 * rounds))
    data = laid_out(frames + bytes(spare), 16 * rounds - spare) + bytes(32)
    (tmp_path / "a.afc").write_bytes(data)
    run("ffmpeg", "-i", tmp_path / "a.afc", "-f", "s16le", tmp_path / "out")
    assert heard(read(data, "file.wav"))[1].tobytes() == (tmp_path / "out").read_bytes()
