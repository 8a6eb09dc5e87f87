"""The libraries' decoders. Each gives at most `size` bytes, or raises Unreadable."""

from __future__ import annotations

import io
import zlib
from contextlib import suppress
from struct import pack
from typing import Protocol

from gdfs.core.errors import Unreadable


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def corrupt() -> Unreadable:
    return Unreadable("a compressed block of the image is corrupt")


def bad_checksum() -> Unreadable:
    return Unreadable("a block of the image fails its checksum")


def _to_the_end(decompressor: _Decompressor, error: type[Exception], data: bytes, size: int) -> bytes:
    """Decode a whole stream, since its own checksum is tested only at its end."""
    with suppress(error):
        plain = decompressor.decompress(data, size + 1)
        if decompressor.eof and len(plain) <= size:
            return plain
    raise corrupt()


def deflate(data: bytes, size: int) -> bytes:
    return _to_the_end(zlib.decompressobj(-zlib.MAX_WBITS), zlib.error, data, size)


def wrapped_deflate(data: bytes, size: int) -> bytes:
    return _to_the_end(zlib.decompressobj(), zlib.error, data, size)


def bzip2(data: bytes, size: int) -> bytes:
    import bz2

    return _to_the_end(bz2.BZ2Decompressor(), OSError, data, size)


def zstd(data: bytes, size: int) -> bytes:
    from gdfs.core.zstd import zstd

    return _to_the_end(zstd.ZstdDecompressor(), zstd.ZstdError, data, size)


def lzma(data: bytes, size: int, properties: int | None = 0x5D) -> bytes:
    """Decode a bare stream, which need not mark its end. With no `properties`, it is LZMA2."""
    import lzma

    options = {"id": lzma.FILTER_LZMA2, "dict_size": max(size, 4096)}
    if properties is not None:
        options |= {
            "id": lzma.FILTER_LZMA1,
            "lc": properties % 9,
            "lp": properties // 9 % 5,
            "pb": properties // 45,
        }
    try:
        return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[options]).decompress(data, size)
    except lzma.LZMAError:
        raise corrupt() from None


def lz4(data: bytes, size: int) -> bytes:
    from lz4 import block

    try:
        return bytes(block.decompress(data, size))
    except block.LZ4BlockError:
        raise corrupt() from None


def flac(frames: bytes, size: int, max_block: int, is_big_endian: bool) -> bytes:
    """Decode bare frames of 16-bit stereo, which the library reads once they have a header."""
    import soundfile

    samples = block = size // 4
    while block > max_block:
        block //= 2
    layout = 44100 << 44 | (2 - 1) << 41 | (16 - 1) << 36 | samples  # rate, channels and bits
    header = pack(">4sIHH6xQ16x", b"fLaC", 0x80 << 24 | 34, block, block, layout)
    try:
        with soundfile.SoundFile(io.BytesIO(header + frames)) as sound:
            values = sound.read(samples, "int16")
    except (soundfile.SoundFileError, ValueError):
        raise corrupt() from None
    return bytes(values.astype(">i2" if is_big_endian else "<i2").tobytes())
