"""T32, a menu picture: swizzled tiles and a palette, among the commands that send them to the console.

The tiles are shown as one column, since the picture's true width is not read.
"""

from __future__ import annotations

from struct import Struct
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.picture import Picture

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Numbers, Raster

HEADER = Struct("<12xI")  # the size of the pixels and of the commands after them
PIXELS_AT = 224
COMMANDS_SIZE = 256
LAST_COMMAND = bytes.fromhex("4080000000000008") + bytes(8)  # "64 quadwords of colours follow"
PALETTE_SIZE = 4 * 256
TILE_WIDTH, TILE_HEIGHT = 128, 64
TILE_SIZE = TILE_WIDTH * TILE_HEIGHT
MAX_TILES = 512  # all of the console's video memory


class MenuPicture(Picture):
    label = "T32 picture"
    suffixes = (".t32",)
    pixel_format = "8-bit indexed RGBA32, swizzled"
    width = TILE_WIDTH
    colours = 256

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        if size < PIXELS_AT + TILE_SIZE + COMMANDS_SIZE + PALETTE_SIZE:
            return False
        span: int = HEADER.unpack_from(head)[0]
        return span % TILE_SIZE == COMMANDS_SIZE and TILE_SIZE < span <= size - PIXELS_AT - PALETTE_SIZE

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        (span,) = data.unpack(HEADER)
        self._palette_at = PIXELS_AT + span
        if data.read(self._palette_at - len(LAST_COMMAND), len(LAST_COMMAND)) != LAST_COMMAND:
            raise NotThisFormat
        tiles = span // TILE_SIZE
        if tiles > MAX_TILES:
            raise Damaged(f"it has {tiles} tiles; the limit is {MAX_TILES}")
        self.height = tiles * TILE_HEIGHT

    def check_new_size(self, width: int, height: int) -> None:
        raise PackError(f"{width}x{height} is not allowed: a T32 must stay {self.width}x{self.height}")

    def decode(self) -> Raster:
        from gdfs.formats.ps2.tim_pixels import COLOURS, read_level, read_palette
        from gdfs.media.pictures.raster import Raster

        stored = self.data.read(PIXELS_AT, self.width * self.height)
        # The swizzle repeats every 8 rows, so a column of swizzled tiles is a swizzled picture.
        values = read_level(stored, 8, self.width, self.height, is_swizzled=True)
        palette = read_palette(self.data.read(self._palette_at, PALETTE_SIZE), 32, is_shuffled=True)
        return Raster(values, palette, COLOURS[32])

    def with_raster(self, new: Raster) -> MenuPicture:
        from gdfs.formats.ps2.tim_pixels import pack_level

        assert new.palette is not None
        stored = pack_level(new.values, 8, is_swizzled=True)
        return MenuPicture(self.data.overwrite({PIXELS_AT: stored})).with_palette(new.palette)

    def with_palette(self, palette: Numbers) -> MenuPicture:
        from gdfs.formats.ps2.tim_pixels import pack_palette

        stored = pack_palette(palette, 32, is_shuffled=True)
        return MenuPicture(self.data.overwrite({self._palette_at: stored}))
