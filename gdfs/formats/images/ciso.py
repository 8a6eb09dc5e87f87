"""A GameCube CISO: the disc's blocks as they are, less those that hold nothing."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from gdfs.core.blob import Blob, Source
from gdfs.core.errors import Damaged, FormatError
from gdfs.formats.base import Branch, Context, Listing
from gdfs.formats.gamecube.disc import GameCubeDisc
from gdfs.formats.images.blocks import MAX_IMAGE, Blocks, check_present

MAP_AT, DATA_AT = 8, 0x8000
STEP = 32 * 1024  # nothing is decoded, so these blocks need not be the file's


class Ciso(Blocks):
    is_parallel = False

    def __init__(self, stored: Blob) -> None:
        check_present(stored, DATA_AT)
        block_size = stored.words(4, 1)[0]
        present = stored.read(MAP_AT, DATA_AT - MAP_AT).rstrip(b"\0")
        if not present or max(present) > 1:
            raise Damaged("its map of blocks is empty or corrupt")
        check_present(stored, DATA_AT + block_size * sum(present))
        ends = (DATA_AT + block_size * count for count in accumulate(present))
        blocks = Blob.join(
            stored.slice(end - block_size, end) if is_present else Blob.zeros(block_size)
            for is_present, end in zip(present, ends, strict=True)
        )
        self._disc = Blob(_ThenZeros(blocks), 0, MAX_IMAGE)
        super().__init__(stored, max(blocks.size, _end_of_the_files(self._disc)), STEP)

    def decode(self, blocks: range) -> Iterator[bytes]:
        yield self._disc.slice(blocks.start * STEP, min(self.size, blocks.stop * STEP)).read()


class _ThenZeros(Source):
    def __init__(self, data: Blob) -> None:
        super().__init__()
        self._data = data

    def read(self, offset: int, size: int) -> bytes:
        return self._data.read(offset, size).ljust(size, b"\0")


def _end_of_the_files(disc: Blob) -> int:
    """Return where the last file ends. A CISO stores no length, and leaves out a file's last zeros."""
    with suppress(FormatError):
        if GameCubeDisc.sniff(disc.read(0, 64), disc.size):
            return _end(GameCubeDisc(disc).entries(Context()))
    return 0


def _end(listing: Listing) -> int:
    ends = (
        _end(item.children)
        if isinstance(item, Branch)
        else item.data.size and item.data.offset + item.data.size
        for item in listing
    )
    return max(ends, default=0)
