"""CSO and ZSO: small blocks of deflate or LZ4, and a table of their offsets."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, Unreadable, Unsupported
from gdfs.formats.images import codecs
from gdfs.formats.images.blocks import Blocks, check_present

HEADER = Struct("<4s4xQIBB2x")  # magic, size of the disc, size of a block, version, shift of the offsets
FLAG = 1 << 31
MAX_SHIFT = 16
MAX_PADDINGS_TRIED = 64


class Cso(Blocks):
    is_parallel = False

    def __init__(self, stored: Blob) -> None:
        check_present(stored, HEADER.size)
        magic, size, block_size, self._version, self._shift = stored.unpack(HEADER)
        if self._version > 2:
            raise Unsupported(f"this image has version {self._version}, and gdfs reads up to 2")
        super().__init__(stored, size, block_size)
        if self._shift > MAX_SHIFT:
            raise Damaged(f"its offsets are shifted by {self._shift} bits, and the limit is {MAX_SHIFT}")
        self._is_zso = magic == b"ZISO"
        check_present(stored, HEADER.size + 4 * (self.count + 1))
        end = stored.words(HEADER.size + 4 * self.count, 1)[0] % FLAG << self._shift
        check_present(stored, end - (1 << self._shift) + 1)  # the last block need not be padded

    def decode(self, blocks: range) -> Iterator[bytes]:
        words = self.stored.words(HEADER.size + 4 * blocks.start, len(blocks) + 1).tolist()
        offsets = [word % FLAG << self._shift for word in words]
        first = offsets[0]
        if offsets != sorted(offsets):
            raise codecs.corrupt()
        stored = self.stored.slice(first, min(offsets[-1], self.stored.size))
        data = self.fetch(stored, len(blocks), padding=1 << self._shift)
        for block, word, start, end in zip(blocks, words, offsets, offsets[1:], strict=False):
            size = self.size_of(block)
            plain = self._unpack(data[start - first : end - first], word >= FLAG, size)
            yield plain[:size]

    def _unpack(self, data: bytes, is_flagged: bool, size: int) -> bytes:
        if self._version < 2:
            is_plain, is_lz4 = is_flagged, self._is_zso
        else:
            is_plain, is_lz4 = len(data) >= self.block_size, is_flagged
        if is_plain:
            return data
        return self._padded_lz4(data, size) if is_lz4 else codecs.deflate(data, self.block_size)

    def _padded_lz4(self, data: bytes, size: int) -> bytes:
        """Decode a padded block by trying each length, as the library must be told where a stream ends."""
        shortest = max(0, len(data) - (1 << self._shift) + 1)
        likeliest = max(shortest, len(data.rstrip(data[-1:])))
        for end in islice(
            chain(range(likeliest, len(data) + 1), range(shortest, likeliest)), MAX_PADDINGS_TRIED
        ):
            with suppress(Unreadable):
                if len(plain := codecs.lz4(data[:end], self.block_size)) >= size:
                    return plain
        raise codecs.corrupt()
