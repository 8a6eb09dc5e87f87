"""CHD, version 5: a DVD or a CD in hunks, each stored by the best of four codecs, or as a copy of another."""

import hashlib
from binascii import crc_hqx
from collections.abc import Iterator
from functools import partial
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.cache import DiskCache
from gdfs.core.errors import Damaged, Unreadable, Unsupported
from gdfs.core.limits import MIB
from gdfs.formats.images import advice, cd, codecs, huffman
from gdfs.formats.images.blocks import MAX_BLOCKS, Blocks, check_present

VERSION = Struct(">12xI")
HEADER = Struct(">16x16sQQQII40x20s")  # codecs, size, offsets of map and metadata, hunk, unit, parent's SHA-1
METADATA = Struct(">4sIQ")  # tag, flags and length, offset of the next
MAP_HEADER = Struct(">I12x")  # the length of the rest
RECORD = Struct(">IQ")  # of the unpacked map: kind << 24 | length, and offset or source << 16 | CRC
PLAIN, COPY = 4, 5  # kinds of hunk, after the four codecs

MAX_HUNK = MIB  # as in chdman
MAX_METADATA = 1000  # a CD has at most 99 tracks


def _flac(data: bytes, size: int) -> bytes:
    return codecs.flac(data[1:], size, max_block=2048, is_big_endian=data[:1] == b"B")


CODECS: dict[bytes, cd.Codec] = {
    b"zlib": codecs.deflate,
    b"lzma": codecs.lzma,
    b"zstd": codecs.zstd,
    b"huff": huffman.decompress,
    b"flac": _flac,
    b"cdzl": partial(cd.decompress, codecs.deflate, codecs.deflate),
    b"cdlz": partial(cd.decompress, codecs.lzma, codecs.deflate),
    b"cdzs": partial(cd.decompress, codecs.zstd, codecs.zstd),
    b"cdfl": cd.decompress_flac,
}


class Chd(Blocks):
    def __init__(self, stored: Blob) -> None:
        check_present(stored, VERSION.size)
        if (version := stored.unpack(VERSION)[0]) != 5:
            remedy = advice.OLD_CHD if version < 5 else advice.CHD_DVD
            raise Unsupported(f"this CHD has version {version}, and gdfs reads only version 5; {remedy}")
        check_present(stored, HEADER.size)
        tags, size, map_at, metadata_at, self._hunk_size, unit, parent = stored.unpack(HEADER)
        if any(parent):
            raise Unsupported(f"this CHD holds only what differs from its parent; {advice.CHILD_CHD}")
        if not 0 < self._hunk_size <= MAX_HUNK:
            raise Damaged(f"its hunks have {self._hunk_size} bytes, and the limit is {MAX_HUNK // MIB} MiB")
        self._tags = [tags[at : at + 4] for at in range(0, len(tags), 4)]
        if unknown := [tag for tag in self._tags if any(tag) and tag not in CODECS]:
            remedy = advice.CHD_CD if unit == cd.FRAME else advice.CHD_DVD
            raise Unsupported(f"this CHD uses the codec {ascii(unknown[0])[1:]}, which gdfs lacks; {remedy}")
        hunks = -(-size // self._hunk_size)
        if hunks > MAX_BLOCKS:
            raise Damaged(f"it has {hunks} hunks, and the limit is {MAX_BLOCKS}")

        self._track = cd.data_track(list(_tracks(stored, metadata_at))) if unit == cd.FRAME else None
        if track := self._track:
            if self._hunk_size % cd.FRAME or not 0 <= track.first <= size // cd.FRAME - track.frames:
                raise Damaged("its track does not fit its hunks")
            super().__init__(stored, cd.DATA * track.frames, cd.DATA * (self._hunk_size // cd.FRAME))
        else:
            super().__init__(stored, size, self._hunk_size)
        self._map_at = map_at
        self._map = _unpacked_map(stored, map_at, hunks, self._hunk_size) if any(self._tags[0]) else None
        if self._map is None:
            check_present(stored, map_at + 4 * hunks)
            check_present(stored, self._hunk_size * (max(stored.words(map_at, hunks, "big")) + 1))

    def decode(self, blocks: range) -> Iterator[bytes]:
        if not self._track:
            for block, hunk in zip(blocks, self._hunks(blocks), strict=True):
                yield hunk[: self.size_of(block)]
            return
        first, count, data_at = self._track
        per_hunk = self._hunk_size // cd.FRAME
        frames = range(first + blocks.start * per_hunk, first + min(count, blocks.stop * per_hunk))
        data = b"".join(self._hunks(range(frames.start // per_hunk, frames[-1] // per_hunk + 1)))
        start = frames.start % per_hunk * cd.FRAME + data_at
        for at in range(start, start + len(frames) * cd.FRAME, cd.FRAME):
            yield data[at : at + cd.DATA]

    def _hunks(self, numbers: range) -> Iterator[bytes]:
        if self._map is None:
            for place in self.stored.words(self._map_at + 4 * numbers.start, len(numbers), "big"):
                yield (
                    self.stored.read(place * self._hunk_size, self._hunk_size)
                    if place
                    else bytes(self._hunk_size)
                )
            return
        decoded: dict[tuple[int, int], bytes] = {}  # most copies are of one hunk of zeros
        for number in numbers:
            record = RECORD.unpack_from(self._map, RECORD.size * number)
            if record[0] >> 24 == COPY and record[1] >> 16 < number:
                record = RECORD.unpack_from(self._map, RECORD.size * (record[1] >> 16))
            if record not in decoded:
                decoded[record] = self._hunk(*divmod(record[0], 1 << 24), *divmod(record[1], 1 << 16))
            yield decoded[record]

    def _hunk(self, kind: int, length: int, offset: int, crc: int) -> bytes:
        if kind > PLAIN or length > self._hunk_size or (kind < PLAIN and not any(self._tags[kind])):
            raise Unreadable("the image's map is corrupt")
        data = self.stored.read(offset, length)
        if kind < PLAIN:
            data = CODECS[self._tags[kind]](data, self._hunk_size)
        if len(data) != self._hunk_size or crc_hqx(data, 0xFFFF) != crc:
            raise codecs.bad_checksum()
        return data


def _tracks(stored: Blob, at: int) -> Iterator[bytes]:
    for _ in range(MAX_METADATA):
        if not at:
            return
        check_present(stored, at + METADATA.size)
        tag, length, following = stored.unpack(METADATA, at)
        if tag in (b"CHT2", b"CHTR"):
            yield stored.read(at + METADATA.size, min(length % (1 << 24), 256))
        at = following
    raise Damaged(f"its metadata loops, or has over {MAX_METADATA} entries")


def _unpacked_map(stored: Blob, at: int, hunks: int, hunk_size: int) -> bytes:
    if not at:
        raise Damaged("it has no map, because chdman never finished writing it")
    check_present(stored, at + MAP_HEADER.size)
    length = MAP_HEADER.size + stored.unpack(MAP_HEADER, at)[0]
    check_present(stored, at + length)
    if length > 1024 + 8 * hunks:
        raise Damaged("its map is corrupt")
    packed = stored.read(at, length)
    key = hashlib.sha256(b"CHD map %d %d " % (hunks, hunk_size) + packed).digest()
    if (records := DiskCache().get(key)) is None or len(records) != RECORD.size * hunks:
        from gdfs.formats.images import chd_map

        DiskCache().put(key, records := chd_map.unpack(packed, hunks, hunk_size))
    return records
