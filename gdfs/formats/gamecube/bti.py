"""BTI, a texture: a header with no magic, pixels in tiles, and perhaps a palette."""

from __future__ import annotations

from struct import Struct
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.base import Packed
from gdfs.formats.gamecube.bti_encodings import ENCODINGS, PALETTE_ENCODINGS
from gdfs.formats.layout import big_words
from gdfs.formats.picture import Picture

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Numbers, Pixels, Raster

__all__ = ["ENCODINGS", "Bti"]

# Format, width, height, palette format, colours, palette offset, mipmap levels, pixel offset.
HEADER = Struct(">BxHH3xBHI8xB3xI")
HAS_ALPHA_AT, SIDES_AT, WRAPS_AT, COLOURS_AT, PALETTE_OFFSET_AT = 1, 2, 6, 10, 12
MAX_LOD_AT, PIXEL_OFFSET_AT = 23, 28
WRAPS = {1: "repeat", 2: "mirror"}  # 0 clamps
MAX_SIDE = 1024  # the console's limit
MAX_TRAILING = 64


class Bti(Picture):
    label = "BTI picture"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        if size < 2 * HEADER.size or head[0] not in ENCODINGS:
            return False
        _, width, height, _, _, _, levels, pixels_at = HEADER.unpack_from(head)
        wraps_and_filters_are_known = max(head[6:8]) <= 2 and max(head[20:22]) <= 5
        offset_is_sound = HEADER.size <= pixels_at < size if pixels_at else max(width, height) <= MAX_SIDE
        return bool(width and height and wraps_and_filters_are_known and levels <= 11 and offset_is_sound)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        kind, self.width, self.height, palette_kind, colours, self.palette_at, levels, offset = data.unpack(
            HEADER
        )
        if kind not in ENCODINGS:
            raise Damaged(f"its pixel format, {kind}, is not known")
        self.encoding = ENCODINGS[kind]
        self.levels = max(1, levels)
        self.colours = min(colours, self.encoding.capacity)
        self.check_dimensions()
        self.pixels_at = offset or HEADER.size
        self._pixels_end = self.pixels_at + sum(self.level_sizes(self.width, self.height, self.levels))
        palette_end = self.palette_at + 2 * colours if self.colours else 0
        end = max(self._pixels_end, palette_end)
        # With no magic, a size that fits is the best evidence, and with no offset it is all there is.
        if not offset and not 0 <= data.size - end < MAX_TRAILING:
            raise NotThisFormat
        if data.size - end >= MAX_TRAILING and (self.pixels_at % 32 or any(data.read(end, MAX_TRAILING))):
            raise NotThisFormat
        if end > data.size:
            raise Damaged(f"it is cut off at byte {data.size} of {end}")
        if self.encoding.capacity:
            if not colours:
                raise Damaged("its pixels are indexes, but it holds no palette")
            if palette_kind >= len(PALETTE_ENCODINGS):
                raise Damaged(f"its palette format, {palette_kind}, is not known")
            if self.palette_at < HEADER.size or (
                self.pixels_at < palette_end and self.palette_at < self._pixels_end
            ):
                raise Damaged(f"its palette, at byte {self.palette_at}, overlaps its header or its pixels")
        self._colour_name = PALETTE_ENCODINGS[palette_kind] if self.colours else self.encoding.name

    @property
    def pixel_format(self) -> str:
        return f"{self.encoding.name} indexed {self._colour_name}" if self.colours else self.encoding.name

    @property
    def capacity(self) -> int:
        return self.encoding.capacity

    def level_sizes(self, width: int, height: int, levels: int) -> list[int]:
        return [self.encoding.size(max(1, width >> n), max(1, height >> n)) for n in range(levels)]

    def check_new_size(self, width: int, height: int) -> None:
        rule = f"{width}x{height} is not allowed: each side must be from 1 to {MAX_SIDE}"
        if max(width, height) > MAX_SIDE:
            raise PackError(rule)
        if self.levels > 1 and (width.bit_count(), height.bit_count()) != (1, 1):
            raise PackError(f"{rule} and, as it has mipmaps, a power of two")

    def decode(self) -> Raster:
        from gdfs.formats.gamecube.bti_pixels import COLOURS, read_level
        from gdfs.media.pictures.raster import Raster, unpack_numbers

        values = read_level(self.encoding, self._first_level(), self.width)[: self.height, : self.width]
        if not self.colours:
            return Raster(values, None, COLOURS[self._colour_name])
        palette = unpack_numbers(self.data.read(self.palette_at, 2 * self.colours), 16, ">")
        return Raster(values & (self.capacity - 1), palette, COLOURS[self._colour_name])

    def _first_level(self) -> bytes:
        return self.data.read(self.pixels_at, self.encoding.size(self.width, self.height))

    def save(self, painted: Raster) -> Packed:
        from gdfs.formats.gamecube import cmpr

        height, width = painted.values.shape
        is_same_size = (width, height) == (self.width, self.height)
        if is_same_size and self.encoding.name == "CMPR":
            painted = cmpr.as_the_console_mixes(painted, self._first_level())
        data, warnings, _ = super().save(painted)
        if self.data.read(HAS_ALPHA_AT, 1) == b"\0" and self._gains_transparency(painted.pixels(), Bti(data)):
            data = data.overwrite({HAS_ALPHA_AT: b"\1"})
        return Packed(data, warnings if is_same_size else [*warnings, *self._wrap_warnings(width, height)])

    def _gains_transparency(self, saved: Pixels, new: Bti) -> bool:
        if self.encoding.name in ("I4", "I8"):  # their alpha is their grey, and nobody paints it
            return False
        before, after = self.decode().pixels()[..., 3], new.decode().pixels()[..., 3]
        was = before if before.shape == after.shape else before.min()
        return bool(((saved[..., 3] < was) & (after < was)).any())

    def _wrap_warnings(self, width: int, height: int) -> list[str]:
        sides = zip(("width", "height"), (width, height), self.data.read(WRAPS_AT, 2), strict=True)
        return [
            f"it is set to {WRAPS[wrap]}, which needs a {name} that is a power of two, and {side} is not"
            for name, side, wrap in sides
            if wrap in WRAPS and side.bit_count() != 1
        ]

    def with_raster(self, new: Raster) -> Bti:
        from gdfs.formats.gamecube.bti_pixels import pack_level
        from gdfs.media.pictures.mipmaps import mipmap
        from gdfs.media.pictures.raster import pack_numbers

        height, width = new.values.shape
        is_same_size = (width, height) == (self.width, self.height)
        count = self.levels if is_same_size else min(self.levels, max(width, height).bit_length())
        levels = [pack_level(self.encoding, new.values, self._first_level() if is_same_size else None)]
        levels += [pack_level(self.encoding, mipmap(new, level)) for level in range(1, count)]
        palette = b"" if new.palette is None else pack_numbers(new.palette, 16, ">")
        return Bti(self._rebuilt(width, height, levels, palette))

    def with_palette(self, palette: Numbers) -> Bti:
        from gdfs.media.pictures.raster import pack_numbers

        return Bti(self.data.overwrite({self.palette_at: pack_numbers(palette, 16, ">")}))

    def _rebuilt(self, width: int, height: int, levels: list[bytes], palette: bytes) -> Blob:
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
