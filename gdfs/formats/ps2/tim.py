"""TIM2 and TIM3: one picture or several, each a header, the pixels of each mipmap level, then the palette."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from struct import Struct
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Context, Facts, View, ViewFolder, Views
from gdfs.formats.layout import align
from gdfs.formats.picture import Picture

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Numbers, Raster

FILE_HEADER = Struct("<4sxBH8x")  # magic, storage, number of pictures
# Total, palette and pixel bytes; header size; colours; 0; levels; palette and pixel type; sides; TEX0.
HEADER = Struct("<IIIHHBBBBHHQ")
MIN_HEADER_SIZE = 48
LEVEL_SIZES_AT = 64  # in a header that has mipmaps
ALIGNED_128, SWIZZLED = 1, 6
BITS = {1: 16, 2: 24, 3: 32, 4: 4, 5: 8}  # for each pixel or palette type
COLOUR_NAMES = {16: "RGBA16", 24: "RGB24", 32: "RGBA32"}
PALETTE_IN_ORDER = 0x80
MAX_LEVELS = 7
MAX_NEW_SIDE = 512


class Tim(Picture):
    """The file's first picture, or the one at `header_at`."""

    label = "TIM2/TIM3 picture"
    magic = (b"TIM2", b"TIM3")

    def __init__(self, data: Blob, header_at: int = 0) -> None:
        super().__init__(data)
        magic, storage, self._count = data.unpack(FILE_HEADER)
        self._is_swizzled = magic == b"TIM3" and storage == SWIZZLED
        self._alignment = 128 if magic == b"TIM2" and storage == ALIGNED_128 else 16
        self.header_at = header_at or self._alignment
        fields = data.unpack(HEADER, self.header_at)
        total, palette_size, self._pixels_size, header_size, colours = fields[:5]
        levels, palette_type, pixel_type, self.width, self.height = fields[6:11]
        self.check_dimensions()
        if pixel_type not in BITS:
            raise Damaged(f"its pixel type, {pixel_type}, is not known")
        if header_size < MIN_HEADER_SIZE:
            raise Damaged(f"its header claims {header_size} bytes, and needs {MIN_HEADER_SIZE}")
        if levels > MAX_LEVELS:
            raise Damaged(f"it claims {levels} mipmap levels; the limit is {MAX_LEVELS}")
        self.bits, self.levels = BITS[pixel_type], max(1, levels)
        if self._is_swizzled and not self._can_swizzle(self.width, self.height):
            raise Damaged(f"{self.width}x{self.height} pixels of {self.bits} bits cannot be swizzled")

        self.colours = 0
        if self.bits <= 8:
            palette_size = self._size_palette(palette_type, colours, palette_size)
        self._pixels_at = self.header_at + header_size
        self._palette_at = self._pixels_at + self._pixels_size
        self._level_starts = self._locate_levels(self.levels, header_size)
        end = self._palette_at + palette_size
        if end > data.size:
            raise Damaged(f"it is cut off at byte {data.size} of {end}")
        self._next_at = max(end, self.header_at + total)

    def _size_palette(self, kind: int, colours: int, size: int) -> int:
        """The bytes of all its palettes, of which the first is shown. Some writers leave `size` at 0."""
        self._palette_bits = BITS.get(kind & 0x3F, 0)
        self.colours = min(colours, 1 << self.bits)
        self._is_shuffled = self.colours == 256 and not kind & PALETTE_IN_ORDER
        if not colours:
            raise Damaged("its pixels are indexes, but it holds no palette")
        if self._palette_bits not in COLOUR_NAMES:
            raise Damaged(f"its palette type, {kind}, is not known")
        if 0 < 8 * size < self.colours * self._palette_bits:
            raise Damaged(f"{size} bytes are too few for a palette of {self.colours} colours")
        return size or colours * self._palette_bits // 8

    def _locate_levels(self, levels: int, header_size: int) -> list[int]:
        needed = [self._level_size(max(1, self.width >> n), max(1, self.height >> n)) for n in range(levels)]
        sizes = [align(size, 16) for size in needed]
        if levels > 1 and header_size >= LEVEL_SIZES_AT + 4 * levels:
            sizes = list(self.data.words(self.header_at + LEVEL_SIZES_AT, levels))
        starts = [self._pixels_at + sum(sizes[:level]) for level in range(levels)]
        if any(
            at + size > end
            for at, size, end in zip(starts, needed, [*starts[1:], self._palette_at], strict=True)
        ):
            raise Damaged(f"{self._pixels_size} bytes are too few for {self.width}x{self.height} pixels")
        return starts

    def _level_size(self, width: int, height: int) -> int:
        return -(-width * height * self.bits // 8)

    def _can_swizzle(self, width: int, height: int) -> bool:
        across, down = self._swizzle_block
        return self.bits <= 8 and width % across == 0 and height % down == 0

    @property
    def _swizzle_block(self) -> tuple[int, int]:
        return (128, 128) if self.bits == 4 else (16, 4)

    @property
    def pixel_format(self) -> str:
        if not self.colours:
            return COLOUR_NAMES[self.bits]
        return f"{self.bits}-bit indexed {COLOUR_NAMES[self._palette_bits]}{', swizzled' * self._is_swizzled}"

    def facts(self) -> Facts:
        if self._count < 2:
            return super().facts()
        facts = {**super().facts(), "pictures": self._count}
        return facts | {"reason": unread[0]} if (unread := self.cautions(Context())) else facts

    def cautions(self, context: Context) -> list[str]:
        sound = 0
        try:
            for _ in self._pictures():
                sound += 1
        except Damaged as error:
            return [f"only {sound} of its {self._count} pictures can be shown; of the next, {error}"]
        return []

    def views(self, context: Context) -> Views:
        first = self.png_view(self.png_name(context.name))
        if self._count < 2:
            return [first]
        return [first._replace(part=0), ViewFolder(f"{context.name}.d", self._views_of_each)]

    def png_name(self, name: str) -> str:
        return f"{name}.png"

    def _views_of_each(self) -> list[View]:
        views = []
        with suppress(Damaged):
            for number, picture in enumerate(self._pictures()):
                views.append(picture.png_view(f"{number:03}.png")._replace(part=number))
        return views

    def _pictures(self) -> Iterator[Tim]:
        picture = self
        yield picture
        for _ in range(self._count - 1):
            if picture._next_at + HEADER.size > self.data.size:
                raise Damaged("the header lies past the end of the file")
            picture = Tim(self.data, picture._next_at)
            yield picture

    def decode(self) -> Raster:
        from gdfs.formats.ps2.tim_pixels import COLOURS, read_level, read_palette
        from gdfs.media.pictures.raster import Raster

        stored = self.data.read(self._pixels_at, self._level_size(self.width, self.height))
        values = read_level(stored, self.bits, self.width, self.height, self._is_swizzled)
        if not self.colours:
            return Raster(values, None, COLOURS[self.bits])
        stored = self.data.read(self._palette_at, self.colours * self._palette_bits // 8)
        palette = read_palette(stored, self._palette_bits, self._is_shuffled)
        return Raster(values, palette, COLOURS[self._palette_bits])

    def check_new_size(self, width: int, height: int) -> None:
        refusal = f"{width}x{height} is not allowed:"
        if self.levels > 1:
            raise PackError(
                f"{refusal} its mipmaps have fixed places, so it must stay {self.width}x{self.height}"
            )
        smallest = self._swizzle_block[0] if self._is_swizzled else 8
        sides = [1 << n for n in range(10) if smallest <= 1 << n <= MAX_NEW_SIDE]
        if width not in sides or height not in sides:
            raise PackError(f"{refusal} each side must be one of {', '.join(map(str, sides))}")

    def with_raster(self, new: Raster) -> Tim:
        from gdfs.formats.ps2.tim_pixels import pack_level
        from gdfs.media.pictures.mipmaps import mipmap

        tim = (
            self if new.values.shape == (self.height, self.width) else self._resized(*new.values.shape[::-1])
        )
        patches = {}
        for level, start in enumerate(tim._level_starts):
            values = mipmap(new, level) if level else new.values
            is_swizzled = self._is_swizzled and self._can_swizzle(*values.shape[::-1])
            patches[start] = pack_level(values, self.bits, is_swizzled)
        tim = Tim(tim.data.overwrite(patches), self.header_at)
        return tim if new.palette is None else tim.with_palette(new.palette)

    def with_palette(self, palette: Numbers) -> Tim:
        from gdfs.formats.ps2.tim_pixels import pack_palette

        stored = pack_palette(palette, self._palette_bits, self._is_shuffled)
        return Tim(self.data.overwrite({self._palette_at: stored}), self.header_at)

    def _resized(self, width: int, height: int) -> Tim:
        """This picture with blank pixels of another size."""
        total, palette_size, _, *middle, _, _, tex0 = self.data.unpack(HEADER, self.header_at)
        size = align(self._level_size(width, height), self._alignment)
        tex0 &= ~(0x3F << 14 | 0xFF << 26)
        tex0 |= max(2, width // 64) << 14 | (width.bit_length() - 1) << 26 | (height.bit_length() - 1) << 30
        if self._count > 1:  # a total that was too small would no longer lead to the next picture
            total = self._next_at - self.header_at
        total = (total + size - self._pixels_size) % 2**32
        header = HEADER.pack(total, palette_size, size, *middle, width, height, tex0)
        before = self.data.slice(0, self._pixels_at).overwrite({self.header_at: header})
        return Tim(Blob.join([before, Blob.zeros(size), self.data.slice(self._palette_at)]), self.header_at)
