"""GCZ, Dolphin's older format: zlib blocks, with a table of offsets and one of checksums."""

import zlib
from collections.abc import Iterator
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.images import codecs
from gdfs.formats.images.blocks import Blocks, check_present

HEADER = Struct("<8xQQII")  # size of the stored blocks, size of the disc, size of a block, number of blocks
OFFSET = Struct("<Q")
IS_PLAIN = 1 << 63


class Gcz(Blocks):
    def __init__(self, stored: Blob) -> None:
        check_present(stored, HEADER.size)
        stored_size, size, block_size, self._listed = stored.unpack(HEADER)
        super().__init__(stored, size, block_size)
        if self._listed < self.count:
            raise Damaged(f"it lists {self._listed} blocks, and needs {self.count}")
        self._checksums_at = HEADER.size + OFFSET.size * self._listed
        data_at = self._checksums_at + 4 * self._listed
        check_present(stored, data_at + stored_size)
        self._data = stored.slice(data_at, data_at + stored_size)

    def decode(self, blocks: range) -> Iterator[bytes]:
        listed = min(len(blocks) + 1, self._listed - blocks.start)
        table = self.stored.read(HEADER.size + OFFSET.size * blocks.start, OFFSET.size * listed)
        offsets = [*(offset for (offset,) in OFFSET.iter_unpack(table)), self._data.size]
        checksums = self.stored.words(self._checksums_at + 4 * blocks.start, len(blocks))
        for block, start, end, checksum in zip(blocks, offsets, offsets[1:], checksums, strict=False):
            data = self.fetch(self._data.slice(start % IS_PLAIN, end % IS_PLAIN))
            if zlib.adler32(data) != checksum:
                raise codecs.bad_checksum()
            plain = data if start & IS_PLAIN else codecs.wrapped_deflate(data, self.block_size)
            yield plain[: self.size_of(block)]
