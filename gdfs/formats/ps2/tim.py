"""TIM2 and TIM3: a header, the pixels of each mipmap level, then the palette."""

from __future__ import annotations

from struct import Struct
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.layout import align
from gdfs.formats.picture import Picture

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Pixels, Raster

FILE_HEADER = Struct("<4sxB10x")  # magic, storage
# Total, palette and pixel bytes; header size; colours; 0; levels; palette and pixel type; sides; TEX0.
HEADER = Struct("<IIIHHBBBBHHQ")
MIN_HEADER_SIZE = 48
LEVEL_SIZES_AT = 64  # in a header that has mipmaps
ALIGNED_128, SWIZZLED = 1, 6
BITS = {1: 16, 2: 24, 3: 32, 4: 4, 5: 8}  # for each pixel or palette type
PALETTE_IN_ORDER = 0x80
MAX_NEW_SIDE = 512


class Tim(Picture):
    label = "TIM2/TIM3 picture"
    magic = (b"TIM2", b"TIM3")

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        magic, storage = data.unpack(FILE_HEADER)
        self.is_swizzled = magic == b"TIM3" and storage == SWIZZLED
        self._header_at = 128 if magic == b"TIM2" and storage == ALIGNED_128 else FILE_HEADER.size
        fields = data.unpack(HEADER, self._header_at)
        _, palette_size, self._pixels_size, header_size, colours, _, levels, palette_type, pixel_type = (
            fields[:9]
        )
        self.width, self.height = fields[9:11]
        self.check_dimensions()
        if pixel_type not in BITS or header_size < MIN_HEADER_SIZE or levels > 7:
            raise Damaged(
                f"pixel type {pixel_type}, header size {header_size} or {levels} levels is not known"
            )
        self.bits = BITS[pixel_type]
        self.palette_bits = BITS.get(palette_type & 0x3F, 0)
        self.colours = min(colours, 1 << self.bits) if self.bits <= 8 else 0
        self.is_palette_shuffled = self.colours == 256 and not palette_type & PALETTE_IN_ORDER
        if self.bits <= 8 and (
            self.palette_bits < 16 or not 0 < self.colours * self.palette_bits <= 8 * palette_size
        ):
            raise Damaged("its palette is missing, too short or of an unknown type")
        if self.is_swizzled and not self.can_swizzle(self.width, self.height):
            raise Damaged(f"{self.width}x{self.height} pixels of {self.bits} bits cannot be swizzled")

        self._pixels_at = self._header_at + header_size
        self.palette_at = self._pixels_at + self._pixels_size
        self.level_starts = self._locate_levels(max(1, levels), header_size)
        if self.palette_at + palette_size > data.size:
            raise Damaged(f"it is cut off at byte {data.size} of {self.palette_at + palette_size}")

    def _locate_levels(self, levels: int, header_size: int) -> list[int]:
        needed = [self.level_size(max(1, self.width >> n), max(1, self.height >> n)) for n in range(levels)]
        sizes = [align(size, 16) for size in needed]
        if levels > 1 and header_size >= LEVEL_SIZES_AT + 4 * levels:
            sizes = list(self.data.words(self._header_at + LEVEL_SIZES_AT, levels))
        starts = [self._pixels_at + sum(sizes[:level]) for level in range(levels)]
        if any(
            at + size > end
            for at, size, end in zip(starts, needed, [*starts[1:], self.palette_at], strict=True)
        ):
            raise Damaged(f"{self._pixels_size} bytes are too few for {self.width}x{self.height} pixels")
        return starts

    def level_size(self, width: int, height: int) -> int:
        return -(-width * height * self.bits // 8)

    def can_swizzle(self, width: int, height: int) -> bool:
        across, down = self._swizzle_block
        return self.bits <= 8 and width % across == 0 and height % down == 0

    @property
    def _swizzle_block(self) -> tuple[int, int]:
        return (128, 128) if self.bits == 4 else (16, 4)

    def check_new_size(self, width: int, height: int) -> None:
        refusal = f"{width}x{height} is not allowed:"
        if len(self.level_starts) > 1:
            raise PackError(
                f"{refusal} its mipmaps have fixed places, so it must stay {self.width}x{self.height}"
            )
        smallest = self._swizzle_block[0] if self.is_swizzled else 8
        sides = [1 << n for n in range(10) if smallest <= 1 << n <= MAX_NEW_SIDE]
        if width not in sides or height not in sides:
            raise PackError(f"{refusal} each side must be one of {', '.join(map(str, sides))}")

    def resized(self, width: int, height: int) -> Tim:
        """This picture with blank pixels of another size."""
        total, palette_size, _, *middle, _, _, tex0 = self.data.unpack(HEADER, self._header_at)
        size = align(self.level_size(width, height), 16 if self._header_at == FILE_HEADER.size else 128)
        tex0 &= ~(0x3F << 14 | 0xFF << 26)
        tex0 |= max(2, width // 64) << 14 | (width.bit_length() - 1) << 26 | (height.bit_length() - 1) << 30
        total = (total + size - self._pixels_size) % 2**32
        header = HEADER.pack(total, palette_size, size, *middle, width, height, tex0)
        before = self.data.slice(0, self._pixels_at).overwrite({self._header_at: header})
        return Tim(Blob.join([before, Blob.zeros(size), self.data.slice(self.palette_at)]))

    def decode(self) -> Raster:
        from gdfs.formats.ps2 import tim_pixels

        return tim_pixels.decode(self)

    def encode(self, pixels: Pixels) -> Blob:
        from gdfs.formats.ps2 import tim_pixels

        return tim_pixels.encode(self, pixels)
