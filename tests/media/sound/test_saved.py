import io
from random import Random
from struct import pack

import numpy as np
import pytest
import soundfile

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.media.sound.saved import MAX_CHUNKS, read_wav
from gdfs.media.sound.wav import Loop, Track
from tests.media.sound.waves import chunk, fmt, riff, smpl, wav_of
from tests.support import run

LEVELS = [-32768, -256, 0, 256, 32512]
DATA = chunk(b"data", pack("<5h", *LEVELS))


def read(data):
    track, samples, warnings = read_wav(Blob.of(data))
    return track, samples.ravel().tolist(), warnings


@pytest.mark.parametrize(
    ("bits", "encoding", "stored"),
    [
        (8, 1, bytes([0, 127, 128, 129, 255])),
        (16, 1, pack("<5h", *LEVELS)),
        (24, 1, b"".join((level << 8).to_bytes(3, "little", signed=True) for level in LEVELS)),
        (32, 1, pack("<5i", *(level << 16 for level in LEVELS))),
        (32, 3, pack("<5f", *(level / 32768 for level in LEVELS))),
        (64, 3, pack("<5d", *(level / 32768 for level in LEVELS))),
    ],
)
def test_every_depth_is_read_exactly(bits, encoding, stored):
    data = riff(fmt(1, 8000, bits, encoding), chunk(b"data", stored))
    assert read(data) == (Track(8000, 1, 5), LEVELS, [])


@pytest.mark.parametrize("container", ["WAVEX", "RF64"])
def test_extended_headers(container):
    out = io.BytesIO()
    soundfile.write(out, np.array([LEVELS] * 3, np.int16), 44_100, "PCM_24", format=container)
    assert read(out.getvalue()) == (Track(44_100, 5, 3), LEVELS * 3, [])


@pytest.mark.parametrize(
    "data",
    [
        riff(chunk(b"JUNK", bytes(27)), fmt(), chunk(b"LIST", b"INFOx"), DATA, chunk(b"id3 ", b"ID3")),
        riff(fmt(), b"note\3\0\0\0abc", DATA),
        riff(DATA, fmt()),
        riff(fmt(), DATA, smpl()),
        riff(fmt(), DATA) + b"TAG" + b"a title".ljust(125),
        b"RIFF\xff\xff\xff\xffWAVE" + fmt() + b"data\xff\xff\xff\xff" + DATA[8:],
    ],
    ids=["extra chunks", "no padding", "format last", "no loops", "a tag after it", "from a pipe"],
)
def test_the_ways_that_programs_lay_it_out(data):
    assert read(data) == (Track(48_000, 1, 5), LEVELS, [])


def test_what_16_bits_cannot_hold_is_a_warning():
    stored = pack("<7f", 1, -1, 1.5, float("-inf"), float("nan"), 100.4 / 32768, -100.6 / 32768)
    _, samples, warnings = read(riff(fmt(bits=32, encoding=3), chunk(b"data", stored)))
    assert samples == [32767, -32768, 32767, -32768, 0, 100, -101]
    assert warnings == [
        "2 of its samples were past full scale, and were clipped; lower its volume",
        "1 of its samples were not numbers, and were made silent; export it again",
    ]


@pytest.mark.parametrize(
    ("sampler", "loop", "warning"),
    [
        (smpl((1, 4)), Loop(1, 5), ""),
        (smpl((1, 5)), Loop(1, 5), ""),
        (smpl((1, 6)), Loop(1, 5), "end was moved from sample 7 to 5"),
        (smpl((0, 0)), None, ""),
        (smpl((0, 2), (3, 4)), Loop(0, 3), "it has 2 loops"),
        (smpl((0, 2), direction=1), Loop(0, 3), "forwards"),
        (smpl((5, 9)), None, "dropped"),
        (smpl((3, 1)), None, "dropped"),
    ],
)
def test_loops(sampler, loop, warning):
    for data in riff(fmt(), sampler, DATA), riff(fmt(), DATA, sampler):
        track, _, warnings = read(data)
        assert track.loop == loop
        assert [warning in text for text in warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a WAV"),
        (b"OggS" + bytes(100), "not a WAV"),
        (riff(fmt(), DATA)[:-3], "cut off"),
        (riff(fmt(), DATA, chunk(b"smpl", bytes(8))), "cut off"),
        (riff(fmt()), "lacks"),
        (riff(fmt(encoding=0x2000), DATA), "Export it as 16-bit PCM"),
        (riff(fmt(channels=0), DATA), "cannot be read"),
        (riff(fmt(rate=800_000), DATA), "the limit is 768000"),
        (riff(fmt(), DATA, bytes(8 * MAX_CHUNKS)), "more chunks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, cause):
    with pytest.raises(PackError, match=cause):
        read(data)


def test_a_huge_sound_is_refused_unread():
    head = Blob.of(riff(fmt(bits=8), b"data" + pack("<I", 1 << 30)))
    with pytest.raises(PackError, match="1073741824 samples in all, and the limit is 134217728"):
        read_wav(Blob.join([head, Blob.zeros(1 << 30)]))


def test_a_corrupt_wav_is_read_or_refused(capfd):
    random = Random(1)
    sound = wav_of(np.arange(200).reshape(-1, 2), 8000, smpl((3, 50)))
    refused = 0
    for _ in range(1000):
        data = bytearray(sound)
        for _ in range(random.randint(1, 3)):
            data[random.randrange(-68, 44)] = random.choice([0, 1, 2, 3, 17, 255, random.randrange(256)])
        try:
            track, samples, _ = read(bytes(data))
            assert len(samples) == track.length * track.channels
        except PackError:
            refused += 1
    assert 0 < refused < 1000
    assert capfd.readouterr() == ("", "")


@pytest.mark.heavy
@pytest.mark.parametrize("codec", ["u8", "s16le", "s24le", "s32le", "f32le", "f64le"])
def test_what_ffmpeg_writes(codec, tmp_path):
    (tmp_path / "in.wav").write_bytes(riff(fmt(), DATA))
    command = (
        "ffmpeg",
        "-i",
        tmp_path / "in.wav",
        "-metadata",
        "title=odd",
        "-c:a",
        f"pcm_{codec}",
        "-f",
        "wav",
    )
    piped = run(*command, "-", text=False, errors=None).stdout
    run(*command, tmp_path / "out.wav")
    assert read(piped) == read((tmp_path / "out.wav").read_bytes()) == (Track(48_000, 1, 5), LEVELS, [])
