"""BTI, a texture: a header with no magic, pixels in tiles, and perhaps a palette."""

from __future__ import annotations

from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.layout import align, big_words
from gdfs.formats.picture import Picture

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Pixels, Raster

# Format, width, height, palette format, colours, palette offset, mipmap levels, pixel offset.
HEADER = Struct(">BxHH3xBHI8xB3xI")
SIDES_AT, COLOURS_AT, PALETTE_OFFSET_AT, MAX_LOD_AT, PIXEL_OFFSET_AT = 2, 10, 12, 23, 28
MAX_SIDE = 1024  # the console's limit
MAX_TRAILING = 64


class Encoding(NamedTuple):
    name: str
    bits: int
    tile_width: int
    tile_height: int
    capacity: int = 0  # of its palette

    def size(self, width: int, height: int) -> int:
        return align(width, self.tile_width) * align(height, self.tile_height) * self.bits // 8


ENCODINGS = {
    0: Encoding("I4", 4, 8, 8),
    1: Encoding("I8", 8, 8, 4),
    2: Encoding("IA4", 8, 8, 4),
    3: Encoding("IA8", 16, 4, 4),
    4: Encoding("RGB565", 16, 4, 4),
    5: Encoding("RGB5A3", 16, 4, 4),
    6: Encoding("RGBA32", 32, 4, 4),
    8: Encoding("C4", 4, 8, 8, capacity=16),
    9: Encoding("C8", 8, 8, 4, capacity=256),
    10: Encoding("C14X2", 16, 4, 4, capacity=1 << 14),
    14: Encoding("CMPR", 4, 8, 8),
}
PALETTE_ENCODINGS = ("IA8", "RGB565", "RGB5A3")


class Bti(Picture):
    label = "BTI picture"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        if size < 2 * HEADER.size or head[0] not in ENCODINGS:
            return False
        _, width, height, _, _, _, levels, pixels_at = HEADER.unpack_from(head)
        wraps_and_filters_are_known = max(head[6:8]) <= 2 and max(head[20:22]) <= 5
        return bool(
            width and height and wraps_and_filters_are_known and levels <= 11 and 32 <= pixels_at < size
        )

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        kind, self.width, self.height, palette_kind, colours, self.palette_at, levels, self.pixels_at = (
            data.unpack(HEADER)
        )
        self.encoding = ENCODINGS[kind]
        self.levels = max(1, levels)
        self.colours = min(colours, self.encoding.capacity)
        self.check_dimensions()
        self._pixels_end = self.pixels_at + sum(self.level_sizes(self.width, self.height, self.levels))
        self._palette_end = self.palette_at + 2 * colours if self.colours else 0
        end = max(self._pixels_end, self._palette_end)
        if end > data.size:
            raise Damaged(f"it is cut off at byte {data.size} of {end}")
        if data.size - end >= MAX_TRAILING and (self.pixels_at % 32 or any(data.read(end, MAX_TRAILING))):
            raise NotThisFormat  # with no magic, a size that fits is the best evidence
        if self.encoding.capacity:
            overlaps = self.palette_at < self._pixels_end and self.pixels_at < self._palette_end
            if (
                not colours
                or palette_kind >= len(PALETTE_ENCODINGS)
                or self.palette_at < HEADER.size
                or overlaps
            ):
                raise Damaged("its palette is missing, misplaced or of an unknown type")
            self.palette_encoding = PALETTE_ENCODINGS[palette_kind]

    def level_sizes(self, width: int, height: int, levels: int) -> list[int]:
        return [self.encoding.size(max(1, width >> n), max(1, height >> n)) for n in range(levels)]

    def check_new_size(self, width: int, height: int) -> None:
        rule = f"{width}x{height} is not allowed: each side must be from 1 to {MAX_SIDE}"
        if max(width, height) > MAX_SIDE:
            raise PackError(rule)
        if self.levels > 1 and (width.bit_count(), height.bit_count()) != (1, 1):
            raise PackError(f"{rule} and, as it has mipmaps, a power of two")

    def levels_for(self, width: int, height: int) -> int:
        is_same_size = (width, height) == (self.width, self.height)
        return self.levels if is_same_size else min(self.levels, max(width, height).bit_length())

    def rebuilt(self, width: int, height: int, levels: list[bytes], palette: bytes) -> Blob:
        """This file with other pixels and palette, in the order that it had them."""
        pixels = b"".join(levels)
        header = {SIDES_AT: big_words([width << 16 | height])}
        if len(levels) < self.levels:
            max_lod = min(self.data.read(MAX_LOD_AT, 1)[0], 8 * (len(levels) - 1))
            header[MAX_LOD_AT] = bytes([max_lod, len(levels)])
        if len(pixels) == self._pixels_end - self.pixels_at and len(palette) == 2 * self.colours:
            body = {self.pixels_at: pixels, self.palette_at: palette} if palette else {self.pixels_at: pixels}
            return self.data.overwrite(header | body)
        parts = [(self.pixels_at, PIXEL_OFFSET_AT, pixels)]
        if palette:
            parts.append((self.palette_at, PALETTE_OFFSET_AT, palette))
            header[COLOURS_AT] = (len(palette) // 2).to_bytes(2, "big")
        data = self.data.slice(0, min(parts)[0])
        for _, pointer_at, part in sorted(parts):
            data = data.padded(32)
            header[pointer_at] = big_words([data.size])
            data = Blob.join([data, Blob.of(part)])
        return data.overwrite(header)

    def decode(self) -> Raster:
        from gdfs.formats.gamecube import bti_pixels

        return bti_pixels.decode(self)

    def encode(self, pixels: Pixels) -> Blob:
        from gdfs.formats.gamecube import bti_pixels

        return bti_pixels.encode(self, pixels)
