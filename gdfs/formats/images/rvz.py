"""RVZ and WIA: a GameCube disc in compressed chunks. RVZ adds smaller chunks, and seeds in place of junk."""

import hashlib
from collections.abc import Iterator
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, Unsupported
from gdfs.formats.images import advice, codecs
from gdfs.formats.images.blocks import Blocks, check_present

# Magic, oldest version that can read it, size and SHA-1 of DISC, size of the disc and of the file, own SHA-1.
HEADER = Struct(">4s4xII20sQQ20s")
# Console, method, chunk size, the disc's first bytes; count, offset and size of two tables; LZMA's options.
DISC = Struct(">II4xI128s36xIQIIQIxB6x")
RANGE = Struct(">QQII")  # its start and size on the disc, its first group, its number of groups
WIA_GROUP, RVZ_GROUP = (
    Struct(">II"),
    Struct(">III"),
)  # offset / 4, size, and size once decompressed if it has runs
SEGMENT = Struct(">II")  # offset and size of bytes that a purged chunk keeps

VERSION = 0x01000000
WII = 2
NONE, PURGE, BZIP2, LZMA, LZMA2, ZSTD = range(6)
FLAG = 1 << 31  # on a group's size, that it is compressed; on a run's, that it is junk
SECTOR, SEED_SIZE, SHA1_SIZE = 32 * 1024, 68, 20

_Junk = tuple[bytes, int, int]  # a seed, how many of its bytes to skip, and how many to give


class Rvz(Blocks):
    def __init__(self, stored: Blob) -> None:
        check_present(stored, HEADER.size + DISC.size)
        magic, version, disc_size, disc_hash, size, stored_size, own_hash = stored.unpack(HEADER)
        _check_hash(stored.read(0, HEADER.size - SHA1_SIZE), own_hash)
        check_present(stored, stored_size)
        _check_hash(stored.read(HEADER.size, min(disc_size, SECTOR)), disc_hash)
        console, self._method, chunk_size, self._head, *tables, self._options = stored.unpack(
            DISC, HEADER.size
        )
        if version > VERSION or self._method > ZSTD:
            raise Unsupported(f"this image is of a newer version than gdfs reads; {advice.DOLPHIN}")
        if console == WII:
            raise Unsupported(f"this image is of a Wii disc, which gdfs does not open; {advice.PACKED_WII}")
        if chunk_size % SECTOR:
            raise Damaged(f"its chunks have {chunk_size} bytes, which is no multiple of {SECTOR}")
        super().__init__(stored, size, chunk_size)
        self._group = RVZ_GROUP if magic == b"RVZ\1" else WIA_GROUP

        ranges, groups = tables[:3], tables[3:]
        if ranges[0] != 1:
            raise Unsupported(
                f"this image holds {ranges[0]} ranges of a disc, and gdfs reads one; {advice.DOLPHIN}"
            )
        start, length, first, count = RANGE.unpack(self._table(RANGE, *ranges))
        if start >= SECTOR or start + length != size or first or not count == groups[0] == self.count:
            raise Damaged("its tables do not cover the disc")
        self._groups = self._table(self._group, *groups)

    def _table(self, record: Struct, count: int, offset: int, size: int) -> bytes:
        wanted = record.size * count
        if size <= 2 * wanted + SECTOR:
            table = self._decompress(self.stored.slice(offset, offset + size).read(), wanted)
            if len(table) == wanted:
                return table
        raise Damaged("one of its tables has the wrong length")

    def decode(self, blocks: range) -> list[bytes]:
        parts = [part for block in blocks for part in self._parts(block)]
        made: Iterator[bytes] = iter(())
        if wanted := [part for part in parts if isinstance(part, tuple)]:
            from gdfs.formats.images import junk

            made = junk.generate([junk.Run(*part) for part in wanted])
        plain = [next(made) if isinstance(part, tuple) else part for part in parts]
        if blocks.start == 0:
            return [self._head[: self.size], b"".join(plain)[len(self._head) :]]
        return plain

    def _parts(self, block: int) -> list[bytes | _Junk]:
        offset, word, *rest = self._group.unpack_from(self._groups, self._group.size * block)
        size, packed_size = self.size_of(block), sum(rest)
        if not word % FLAG:
            return [bytes(size)]
        if packed_size > 2 * self.block_size:
            raise codecs.corrupt()
        data = self.fetch(self.stored.slice(4 * offset, 4 * offset + word % FLAG))
        if word & FLAG or self._group is WIA_GROUP:
            data = self._decompress(data, packed_size or size)
        return _runs(data, size) if packed_size else [data]

    def _decompress(self, data: bytes, size: int) -> bytes:
        if self._method in (LZMA, LZMA2):
            return codecs.lzma(data, size, self._options if self._method == LZMA else None)
        if self._method == NONE:
            return data
        return {PURGE: _unpurge, BZIP2: codecs.bzip2, ZSTD: codecs.zstd}[self._method](data, size)


def _check_hash(data: bytes, expected: bytes) -> None:
    if hashlib.sha1(data).digest() != expected:
        raise Damaged("its header fails its checksum")


def _runs(packed: bytes, size: int) -> list[bytes | _Junk]:
    runs: list[bytes | _Junk] = []
    at = done = 0
    while at < len(packed):
        is_junk, length = divmod(int.from_bytes(packed[at : at + 4], "big"), FLAG)
        start, at = at + 4, at + 4 + (SEED_SIZE if is_junk else length)
        if at > len(packed) or done + length > size:
            raise codecs.corrupt()
        if length:
            runs.append((packed[start:at], done % SECTOR, length) if is_junk else packed[start:at])
        done += length
    if done < size:
        raise codecs.corrupt()
    return runs


def _unpurge(data: bytes, size: int) -> bytes:
    """Return a purged chunk's bytes: its segments, with zeros between them."""
    segments, plain, at = data[:-SHA1_SIZE], bytearray(size), 0
    if hashlib.sha1(segments).digest() != data[-SHA1_SIZE:]:
        raise codecs.bad_checksum()
    while at + SEGMENT.size <= len(segments):
        offset, length = SEGMENT.unpack_from(segments, at)
        at += SEGMENT.size + length
        if at > len(segments) or offset + length > size:
            raise codecs.corrupt()
        plain[offset : offset + length] = segments[at - length : at]
    return bytes(plain)
