"""TIM2 and TIM3: one picture or several, each a header, the pixels of each mipmap level, then the palette."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from struct import Struct
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Context, Facts, Packed, View, ViewFolder, Views
from gdfs.formats.layout import align
from gdfs.formats.parts import winners
from gdfs.formats.picture import Picture
from gdfs.formats.table_views import opened_versions

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Numbers, Raster

FILE_HEADER = Struct("<4sBBH8x")  # magic, version, storage, number of pictures
STORAGE_AT = 5
# Total, palette and pixel bytes; header size; colours; 0; levels; palette and pixel type; sides; TEX0.
HEADER = Struct("<IIIHHBBBBHHQ")
MIN_HEADER_SIZE = 48
LEVEL_SIZES_AT = 64  # in a header that has mipmaps
VERSION = 4
LINEAR, ALIGNED_128, SWIZZLED = 0, 1, 6
BITS = {1: 16, 2: 24, 3: 32, 4: 4, 5: 8}  # for each pixel or palette type
TYPES = {bits: kind for kind, bits in BITS.items()}
COLOUR_NAMES = {16: "RGBA16", 24: "RGB24", 32: "RGBA32"}
PALETTE_IN_ORDER = 0x80
MAX_LEVELS = 7
NEW_SIDES = 8, 16, 32, 64, 128, 256, 512
PAGE_SIDE = 128  # a picture that fills whole pages of the console's memory can be swizzled at any depth
STORAGE_MODES = {4: 20, 8: 19}  # TEX0's field for the depth
LINEAR_FILTERS = 0x260  # TEX1, as the game's own pictures have it


def new_tim3(painted: Raster) -> Packed:
    """Return a TIM3 of a picture whose sides are allowed. It has 16 colours if they are enough, or 256."""
    height, width = painted.values.shape
    bits = 4 if painted.colour_count() <= 16 else 8
    pixels, palette = width * height * bits // 8, 4 << bits
    header = FILE_HEADER.pack(b"TIM3", VERSION, SWIZZLED if min(width, height) >= PAGE_SIDE else LINEAR, 1)
    sizes = MIN_HEADER_SIZE + pixels + palette, palette, pixels, MIN_HEADER_SIZE, 1 << bits
    tex0 = _with_sides(STORAGE_MODES[bits] << 20, width, height)
    header += HEADER.pack(*sizes, 0, 1, TYPES[32], TYPES[bits], width, height, tex0)
    header += LINEAR_FILTERS.to_bytes(16, "little")
    return Tim(Blob.of(header + bytes(pixels + palette))).save(painted)


def nearest_side(side: int) -> int:
    """Return the allowed side that is the fewest times larger or smaller than this one."""
    return min(NEW_SIDES, key=lambda allowed: max(allowed / side, side / allowed))


def check_sides(width: int, height: int, sides: Sequence[int] = NEW_SIDES) -> None:
    """Raise a PackError unless both sides are among `sides`."""
    if width not in sides or height not in sides:
        raise PackError(
            f"{width}x{height} is not allowed: each side must be one of {', '.join(map(str, sides))}"
        )


def _with_sides(tex0: int, width: int, height: int) -> int:
    """Return the TEX0 register with the buffer's width, and the logarithm of each side, to match."""
    tex0 &= ~(0x3F << 14 | 0xFF << 26)
    return tex0 | max(2, width // 64) << 14 | (width.bit_length() - 1) << 26 | (height.bit_length() - 1) << 30


class Tim(Picture):
    """The first picture of a file, or the one whose header is at `header_at`."""

    label = "TIM2/TIM3 picture"
    magic = (b"TIM2", b"TIM3")
    suffixes = (".tim", ".tim2", ".tim3", ".tm2", ".tm3")

    def __init__(self, data: Blob, header_at: int = 0) -> None:
        super().__init__(data)
        magic, _, storage, self._count = data.unpack(FILE_HEADER)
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
        if self._is_swizzled and not _can_swizzle(self.width, self.height, self.bits):
            raise Damaged(f"{self.width}x{self.height} pixels of {self.bits} bits cannot be swizzled")

        self.colours = 0
        if self.bits <= 8:
            palette_size = self._size_palette(palette_type, colours, palette_size)
        self._pixels_at = self.header_at + header_size
        self._palette_at = self._pixels_at + self._pixels_size
        self._level_starts = self._locate_levels(self.levels, header_size)
        self._end = end = self._palette_at + palette_size
        if end > data.size:
            raise Damaged(f"it is cut off at byte {data.size} of {end}")
        self._next_at = max(end, self.header_at + total)

    def _size_palette(self, kind: int, colours: int, size: int) -> int:
        """Return the size of all its palettes, of which the first is shown. Some writers state 0."""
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

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        """Take each of several pictures whole from the last mod that changes it."""
        header = self.data.read(0, self.header_at)
        if self._count < 2 or any(version.read(0, len(header)) != header for version in versions):
            return None
        if not (files := opened_versions(lambda data: Tim(data)._stored(), [self.data, *versions])):
            return None
        original, *changed = files
        chosen, clashes = winners(original, changed, "picture {:03}".format)
        pictures = original | {number: changed[index][number] for number, index in chosen.items()}
        return Packed(Blob.of(header + b"".join(pictures.values())), clashes)

    def _stored(self) -> dict[int, bytes]:
        """Return the bytes of each picture, by its number. The last has whatever follows it."""
        edges = [*(picture.header_at for picture in self._pictures()), self.data.size]
        return {number: self.data.slice(*extent).read() for number, extent in enumerate(pairwise(edges))}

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
        if self.levels > 1:
            raise PackError(
                f"{width}x{height} is not allowed: "
                f"its mipmaps have fixed places, so it must stay {self.width}x{self.height}"
            )
        check_sides(width, height, [side for side in NEW_SIDES if self._can_store(side, side, self.bits)])

    def _can_store(self, width: int, height: int, bits: int) -> bool:
        """Return whether it can have this size. It is unswizzled if need be, unless the file has others."""
        return not (self._is_swizzled and self._count > 1) or _can_swizzle(width, height, bits)

    def with_depth(self, bits: int) -> Packed:
        """Return the file with this picture in 16 colours (4 bits) or 256 (8 bits)."""
        if bits not in STORAGE_MODES:
            raise PackError("a picture can be changed only to 16 colours or 256 colours")
        if self.levels > 1:
            raise PackError("its mipmaps have fixed places, so its format cannot change")
        if self.colours and self.data.unpack(HEADER, self.header_at)[4] >= 2 << self.bits:
            raise PackError("it has several palettes, so its format cannot change")
        if not self._can_store(self.width, self.height, bits):
            raise PackError(
                "the file's pictures are swizzled, and this one is too small for that in 16 colours"
            )
        return self._blank(self.width, self.height, bits).showing(self)

    def with_raster(self, new: Raster) -> Tim:
        from gdfs.formats.ps2.tim_pixels import pack_level
        from gdfs.media.pictures.mipmaps import mipmap

        height, width = new.values.shape
        tim = self if (width, height) == (self.width, self.height) else self._blank(width, height, self.bits)
        patches = {}
        for level, start in enumerate(tim._level_starts):
            values = mipmap(new, level) if level else new.values
            is_swizzled = tim._is_swizzled and _can_swizzle(values.shape[1], values.shape[0], self.bits)
            patches[start] = pack_level(values, self.bits, is_swizzled)
        tim = Tim(tim.data.overwrite(patches), self.header_at)
        return tim if new.palette is None else tim.with_palette(new.palette)

    def with_palette(self, palette: Numbers) -> Tim:
        from gdfs.formats.ps2.tim_pixels import pack_palette

        stored = pack_palette(palette, self._palette_bits, self._is_shuffled)
        return Tim(self.data.overwrite({self._palette_at: stored}), self.header_at)

    def _blank(self, width: int, height: int, bits: int) -> Tim:
        """Return this picture with blank pixels of another size or depth. A new depth has a blank palette."""
        fields = self.data.unpack(HEADER, self.header_at)
        total, palette_size, _, header_size, colours, zero, levels, palette_type, _, _, _, tex0 = fields
        pixels = Blob.zeros(align(-(-width * height * bits // 8), self._alignment))
        palette = self.data.slice(self._palette_at, self._end)
        if bits == self.bits:
            tex0 = _with_sides(tex0, width, height)
        else:
            palette_bits = self._palette_bits if self.colours else 32
            colours, palette_type = 1 << bits, TYPES[palette_bits]
            palette = Blob.zeros(align(colours * palette_bits // 8, self._alignment))
            palette_size, tex0 = palette.size, tex0 & ~(0x3F << 20) | STORAGE_MODES[bits] << 20
        if self._count > 1:  # a total that was too small would no longer lead to the next picture
            total = self._next_at - self.header_at
        total = (total + pixels.size + palette.size - (self._end - self._pixels_at)) % 2**32
        sizes = total, palette_size, pixels.size, header_size, colours
        patches = {
            self.header_at: HEADER.pack(*sizes, zero, levels, palette_type, TYPES[bits], width, height, tex0)
        }
        if self._is_swizzled and not _can_swizzle(width, height, bits):
            patches[STORAGE_AT] = bytes([LINEAR])
        header = self.data.slice(0, self._pixels_at).overwrite(patches)
        return Tim(Blob.join([header, pixels, palette, self.data.slice(self._end)]), self.header_at)


def _can_swizzle(width: int, height: int, bits: int) -> bool:
    across, down = (PAGE_SIDE, PAGE_SIDE) if bits == 4 else (16, 4)
    return bits <= 8 and width % across == 0 and height % down == 0
