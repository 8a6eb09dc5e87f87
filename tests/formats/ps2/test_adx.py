import sys
from random import Random
from struct import pack, unpack_from

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.formats.base import Context
from gdfs.formats.ps2.adx import Adx
from gdfs.formats.ps2.adx_layout import Coding
from gdfs.media.sound import adpcm_encoder, stream
from gdfs.media.sound.wav import Loop
from tests.formats.specimens.sounds import tone
from tests.media.sound.waves import chunk, decibels_over_noise, fmt, heard, riff, smpl, wav_of
from tests.small_games import loose
from tests.support import contents, edited, edited_with_warnings, faults, opened, read, run, write_files

LOOPING = tunes.adx(tone(1000), 48_000, Loop(64, 900))
ONCE = tunes.adx(tone(1000), 48_000)


def laid_out(frames, channels=1, version=4, flags=0, fields=bytes(14), length=None):
    length = 32 * len(frames) // channels if length is None else length
    head = pack(
        ">HH4BIIHBB", 0x8000, 22 + len(fields), 3, 18, 4, channels, 48_000, length, 500, version, flags
    )
    return head + fields + b"(c)CRI" + b"".join(frames)


def encrypted(frames, key=0x49E1):
    for frame in frames:
        yield pack(">H", unpack_from(">H", frame)[0] ^ key) + frame[2:] if any(frame) else frame
        key = (key * 0x4A57 + 0x553D) & 0x7FFF


def noise(count):
    random = Random(count)
    return [
        pack(">H", random.randrange(99)) + random.randbytes(16) if n % 7 else bytes(18) for n in range(count)
    ]


def played(data):
    return heard(read(data, "file.wav"))


def saved(data, wav):
    new, warnings = edited_with_warnings(data, {"file.wav": wav})
    return new, [text.partition("file.wav: ")[2] for text in warnings]


def test_the_first_samples_of_literal_bytes():
    frames = [b"\0\x09\x7f" + bytes(15), b"\0\0\x80" + bytes(15)]
    rate, samples, loop = played(laid_out(frames, 2, fields=pack(">4x4h2x", 1000, 500, 0, 0), length=2))
    # 7 x 10 + ((7400 x 1000 - 3342 x 500) >> 12) = 1468, and -10 + ((7400 x 1468 - 3342 x 1000) >> 12) = 1826
    assert (rate, samples.tolist(), loop) == (48_000, [[1468, -8], [1826, -15]], None)


@pytest.mark.parametrize(("version", "channels", "gap"), [(3, 2, 0), (4, 1, 12), (4, 2, 12), (4, 4, 20)])
def test_where_the_loop_is(version, channels, gap):
    fields = bytes(gap) + pack(">HHIIIII", 0, 1, 1, 32, 0, 90, 0)
    assert played(laid_out(noise(3 * channels), channels, version, fields=fields))[2] == (32, 89)


def test_the_key_runs_on_across_blocks_and_past_its_period(monkeypatch):
    frames = noise(33_000)
    plain = read(laid_out(frames, 3), "file.wav")
    monkeypatch.setattr(stream, "BLOCK_SAMPLES", 200_000)
    assert read(laid_out(list(encrypted(frames)), 3, flags=8), "file.wav") == plain


def test_the_end_mark_ends_it():
    frames = noise(4)
    samples = played(laid_out([*frames[:2], b"\x80\1\0\x0e" + bytes(14), frames[3]]))[1]
    assert np.array_equal(samples[:64], played(laid_out(frames))[1][:64])
    assert samples[64:].tolist() == [[0]] * 64


@pytest.mark.parametrize(
    "data",
    [
        ONCE[:-40],
        ONCE.replace(b"(c)CRI", b"(c)XYZ"),
        laid_out(noise(2), length=2**32 - 1),
        laid_out(noise(2), channels=0, length=5),
        laid_out(noise(2), version=5),
        laid_out(noise(2), flags=9),
        laid_out(list(encrypted(noise(40), 0x1234)), flags=8),
    ],
    ids=["cut off", "signature", "length", "channels", "version", "encryption", "another key"],
)
def test_what_is_rejected_has_no_view_and_takes_any_bytes(data):
    archive = ps2.afs([data])
    assert (list(contents(archive, views=True)), faults(archive)) == (["0000.bin"], {})
    assert read(edited(archive, {"0000.bin": b"other"}), "0000.bin") == b"other"


def test_it_is_known_whatever_its_name():
    assert list(contents(ps2.afs([ONCE]), views=True)) == ["0000.bin", "0000.bin.wav"]


def test_sizing_sounds_needs_no_numpy(tmp_path):
    sounds = {f"loose/{name}": loose(name) for name in ("theme.adx", "pl00.ses", "jingle.afc")}
    write_files(tmp_path, sounds | {"loose/a.seq": tunes.sequence([(1, 2, 0.5)])})
    script = """if True:
        import sys, gdfs
        found = [path for path in gdfs.open(sys.argv[1]).rglob("*") if path.name.endswith((".wav", ".json"))]
        print(sum(path.stat().st_size > 99 for path in found), {"numpy", "soundfile"} & set(sys.modules))
    """
    assert run(sys.executable, "-c", script, tmp_path).stdout == "5 set()\n"


@pytest.mark.parametrize("data", [LOOPING, ONCE], ids=["looping", "once"])
def test_the_same_samples_change_nothing_however_an_editor_writes_them(data):
    samples = played(data)[1]
    floats = riff(fmt(2, bits=32, encoding=3), chunk(b"data", (samples / 32768).astype("<f4").tobytes()))
    for wav in read(data, "file.wav"), wav_of(samples, 48_000, chunk(b"LIST", b"INFO")), floats:
        assert saved(data + b"padding", wav) == (data + b"padding", [])


@pytest.mark.parametrize(
    "coding", [Coding(), Coding(4, 300, False), Coding(3, 500, False), Coding(3)], ids=str
)
@pytest.mark.parametrize(("length", "channels", "rate"), [(1, 1, 8000), (3001, 2, 44_100), (640, 1, 48_000)])
def test_a_new_sound_keeps_the_version_and_key(coding, length, channels, rate):
    samples = tone(length + 1, channels)[1:]
    data, warnings = saved(tunes.adx(tone(99), 48_000, coding=coding), wav_of(samples, rate))
    assert unpack_from(">BIIHBB", data, 7) == (
        channels,
        rate,
        length,
        coding.cutoff,
        coding.version,
        8 * coding[2],
    )
    assert (warnings, data[-18:]) == ([], b"\x80\1\0\x0e" + bytes(14))
    assert decibels_over_noise(samples, played(data)[1]) > (40 if length > 1 else 20)


def test_the_key_runs_on_across_batches(monkeypatch):
    monkeypatch.setattr(adpcm_encoder, "BATCH_SAMPLES", 640)
    assert decibels_over_noise(tone(2000), played(saved(ONCE, wav_of(tone(2000)))[0])[1]) > 50


def test_a_loop_starts_on_a_frame_and_a_sector():
    data, warnings = saved(LOOPING, wav_of(tone(4810), 48_000, smpl((1000, 3999))))
    assert unpack_from(">HHIIIII", data, 32) == (24, 1, 1, 1024, 2048, 4024, 5432)
    assert (unpack_from(">H", data, 2), len(data)) == ((892,), 8192)
    assert warnings == []
    _, samples, loop = played(data)
    assert (loop, len(samples)) == ((1024, 4023), 4834)
    assert decibels_over_noise(tone(4810), samples[24:]) > 50


@pytest.mark.parametrize("sampler", [b"", smpl(), smpl((0, 0))], ids=["no chunk", "no loops", "0 to 0"])
def test_a_sound_of_the_same_length_and_rate_keeps_the_loop(sampler):
    quieter = played(LOOPING)[1] // 2
    data, warnings = saved(LOOPING, wav_of(quieter, 48_000, sampler))
    assert (played(data)[2], warnings) == ((64, 899), [])
    assert decibels_over_noise(quieter, played(data)[1]) > 40
    assert played(saved(ONCE, wav_of(quieter, 48_000, sampler))[0])[2] is None


@pytest.mark.parametrize(("length", "rate"), [(777, 48_000), (1000, 44_100)])
def test_another_sound_with_no_loop_loops_whole_in_place_of_one_that_had(length, rate):
    data, (warning,) = saved(LOOPING, wav_of(tone(length), rate))
    assert played(data)[2] == (0, length - 1)
    assert "the whole of it loops" in warning


@pytest.mark.parametrize("name", ["new.adx", "NEW.ADX", "0007.bin"])
def test_a_wav_makes_a_new_adx_that_is_not_encrypted(name):
    source, (data, warnings, _) = Adx.from_view(
        f"{name}.wav", Blob.of(wav_of(tone(500), 32_000, smpl((32, 400)))), Context()
    )
    assert (source, warnings, data.read(18, 2)) == (name, [], b"\4\0")
    rate, samples, loop = played(data.read())
    assert (rate, loop) == (32_000, (32, 400))
    assert decibels_over_noise(tone(500), samples) > 40


def test_changing_only_the_loop_loses_nothing():
    data = laid_out(noise(8), 2, fields=pack(">4x4h2x", 1000, 500, -7, 8))
    samples = played(data)[1]
    new, (warning,) = saved(data, wav_of(samples, 48_000, smpl((32, 100))))
    assert np.array_equal(played(new)[1], samples)
    assert played(new)[2] == (32, 100)
    assert "the original has none" in warning


def test_other_warnings():
    data, (warning,) = saved(ONCE, wav_of(tone(500, 6), 96_000))
    assert "may not play 6 channels at 96000 Hz" in warning
    assert decibels_over_noise(tone(500, 6), played(data)[1]) > 40
    _, (warning,) = saved(laid_out(noise(2), fields=bytes(36) + b"AINF\0\0\0\x18"), wav_of(tone(9)))
    assert "header has more in it" in warning


@pytest.mark.parametrize(("shape", "cause"), [((0, 2), "no samples"), ((4, 256), "256 channels.* up to 255")])
def test_refusals(shape, cause):
    with pytest.raises(PackError, match=cause):
        saved(ONCE, wav_of(np.zeros(shape)))


def test_no_other_format_takes_one():
    random = Random(1)
    for _ in range(300):
        channels = random.randint(1, 2)
        fields = bytes(random.choice([14, 38, random.randrange(2100)]))
        data = laid_out(noise(channels * random.randrange(1, 300)), channels, fields=fields)
        assert type(opened(data).identity.format) is Adx


@pytest.mark.heavy
def test_ffmpeg_and_gdfs_hear_each_other(tmp_path):
    """Roughly: ffmpeg's scale is one less."""
    samples = tone(6400) + tone(64_000)[::10]
    write_files(tmp_path, {"in.wav": wav_of(samples)})
    run("ffmpeg", "-i", tmp_path / "in.wav", tmp_path / "theirs.adx")
    theirs = (tmp_path / "theirs.adx").read_bytes()
    assert decibels_over_noise(samples, played(theirs)[1]) > 25
    write_files(tmp_path, {"ours.adx": saved(theirs, wav_of(-samples))[0]})
    run("ffmpeg", "-i", tmp_path / "ours.adx", "-f", "s16le", tmp_path / "out")
    assert decibels_over_noise(-samples, np.fromfile(tmp_path / "out", "<i2").reshape(-1, 2)) > 25
