"""WAVs laid out and taken apart with no help from gdfs."""

import io
import wave
from struct import pack, unpack_from

import numpy as np


def chunk(tag, body):
    return tag + pack("<I", len(body)) + body + bytes(len(body) % 2)


def riff(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


def fmt(channels=1, rate=48_000, bits=16, encoding=1):
    stride = channels * bits // 8
    return chunk(b"fmt ", pack("<HHIIHH", encoding, channels, rate, rate * stride, stride, bits))


def smpl(*loops, direction=0):
    """Each loop is its first and its last sample."""
    records = b"".join(pack("<6I", 0, direction, first, last, 0, 0) for first, last in loops)
    return chunk(b"smpl", pack("<28xI4x", len(loops)) + records)


def wav_of(samples, rate=48_000, *extra):
    return riff(fmt(samples.shape[1], rate), chunk(b"data", samples.astype("<i2").tobytes()), *extra)


def heard(data):
    """The rate, the samples, and the first and last sample of any loop."""
    assert unpack_from("<I", data, 4) == (len(data) - 8,)
    with wave.open(io.BytesIO(data)) as file:
        assert file.getsampwidth() == 2
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2").reshape(-1, file.getnchannels())
        assert len(samples) == file.getnframes()
        at = data.find(b"smpl", 0, len(data) - samples.nbytes)
        return file.getframerate(), samples, unpack_from("<II", data, at + 52) if at > 0 else None


def decibels_over_noise(wanted, got):
    wanted = wanted.astype(float)
    return 10 * np.log10(np.sum(wanted**2) / max(1, np.sum((wanted - got) ** 2)))
