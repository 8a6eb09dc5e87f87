"""BTI, a texture: a header with no magic, pixels in tiles, and perhaps a palette."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.base import Context, Packed, Views
from gdfs.formats.gamecube.bti_encodings import ENCODINGS, KINDS, PALETTE_ENCODINGS
from gdfs.formats.gamecube.bti_header import COLUMNS, HEADER, NO_PALETTE, PIXEL_SETTINGS, Header, Settings
from gdfs.formats.orphans import refuse_orphan, source_name
from gdfs.formats.parts import winners
from gdfs.formats.picture import Picture
from gdfs.formats.settings import RowName, settings_view
from gdfs.formats.table_views import opened_versions
from gdfs.media.tables.table import Row

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Numbers, Pixels, Raster

__all__ = ["ENCODINGS", "Bti"]

MAX_SIDE = 1024  # the console's limit
MAX_TRAILING = 64
ALIGNMENT = 32
SMALLEST_FIRST = "I4", "I8", "IA4", "IA8", "RGB565", "RGB5A3", "RGBA32"  # the formats for a new BTI


class Conversions(NamedTuple):
    """Mods' changes to a picture's format or mipmaps, which can be made to another mod's painting too."""

    versions: set[int]  # the indexes of those that change nothing else
    settings: dict[str, int]  # the fields of Settings that the merged picture takes
    clashes: list[str]


class Bti(Picture):
    label = "BTI picture"
    suffixes = (".bti",)

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        if size < 2 * HEADER.size or head[0] not in ENCODINGS:
            return False
        header = Header._make(HEADER.unpack_from(head))
        sides, pixels_at = (header.width, header.height), header.pixel_offset
        wraps_and_filters_are_known = max(head[6:8]) <= 2 and max(head[20:22]) <= 5
        offset_is_sound = HEADER.size <= pixels_at < size if pixels_at else max(sides) <= MAX_SIDE
        return all(sides) and wraps_and_filters_are_known and header.levels <= 11 and offset_is_sound

    @classmethod
    def from_view(cls, name: str, saved: Blob, context: Context) -> tuple[str, Packed] | None:
        """Make a BTI of a PNG, in the smallest format without a palette that holds its colours exactly."""
        refuse_orphan(name, cls.suffixes, ".csv")
        if not (source := source_name(name, cls.suffixes, ".png")):
            return None
        from gdfs.formats.gamecube.bti_pixels import COLOURS
        from gdfs.media.pictures.painted import read_png

        pixels = read_png(saved, _check_sides).pixels()
        encoding = next(name for name in SMALLEST_FIRST if (COLOURS[name].snap(pixels) == pixels).all())
        height, width = pixels.shape[:2]
        header = Header(KINDS[encoding], int(pixels[..., 3].min() < 255), width, height)
        blank = Bti(Blob.of(header.pack() + bytes(ENCODINGS[header.kind].size(width, height))))
        return source, Packed(blank.with_pixels(pixels).data)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self.header = header = Header._make(data.unpack(HEADER))
        if header.kind not in ENCODINGS:
            raise Damaged(f"its pixel format, {header.kind}, is not known")
        self.encoding = ENCODINGS[header.kind]
        self.width, self.height, self.levels = header.width, header.height, max(1, header.levels)
        self.colours = min(header.colours, self.encoding.capacity)
        self.check_dimensions()
        self._pixels_at, self._palette_at = header.pixel_offset or HEADER.size, header.palette_offset
        self._pixels_end = self._pixels_at + sum(
            self.encoding.level_sizes(self.width, self.height, self.levels)
        )
        palette_end = self._palette_at + 2 * header.colours if self.colours else 0
        end = max(self._pixels_end, palette_end)
        # With no magic, a size that fits is the best evidence, and with no offset it is all there is.
        if not header.pixel_offset and not 0 <= data.size - end < MAX_TRAILING:
            raise NotThisFormat
        if data.size - end >= MAX_TRAILING and (self._pixels_at % 32 or any(data.read(end, MAX_TRAILING))):
            raise NotThisFormat
        if end > data.size:
            raise Damaged(f"it is cut off at byte {data.size} of {end}")
        if self.encoding.capacity:
            self._check_palette(palette_end)
        self._colour_name = PALETTE_ENCODINGS[header.palette_kind] if self.colours else self.encoding.name

    def _check_palette(self, end: int) -> None:
        if not self.colours:
            raise Damaged("its pixels are indexes, but it holds no palette")
        if self.header.palette_kind >= len(PALETTE_ENCODINGS):
            raise Damaged(f"its palette format, {self.header.palette_kind}, is not known")
        if self._palette_at < HEADER.size or (self._pixels_at < end and self._palette_at < self._pixels_end):
            raise Damaged(f"its palette, at byte {self._palette_at}, overlaps its header or its pixels")

    @property
    def pixel_format(self) -> str:
        return f"{self.encoding.name} indexed {self._colour_name}" if self.colours else self.encoding.name

    @property
    def capacity(self) -> int:
        return self.encoding.capacity

    @property
    def stored_pixels(self) -> Blob:
        """The pixels of every level."""
        return self.data.slice(self._pixels_at, self._pixels_end)

    @property
    def stored_palette(self) -> Blob:
        start = self._palette_at if self.colours else 0
        return self.data.slice(start, start + 2 * self.colours)

    def content(self) -> tuple[bytes, bytes]:
        """Return the stored pixels and palette, to compare pictures by."""
        return self.stored_pixels.read(), self.stored_palette.read()

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        """Combine one mod's picture with the others' settings. Two pictures are never mixed."""
        if not (btis := opened_versions(Bti, versions)):
            return None
        conversions = self.conversions_among(btis)
        painted = [self if n in conversions.versions else bti for n, bti in enumerate(btis)]
        old, *new = ({"picture": (bti.content(), bti.header.without_sampling())} for bti in (self, *painted))
        chosen, is_painted_twice = winners(old, new, str)
        if is_painted_twice:
            return None
        winner = btis[chosen["picture"]] if chosen else self
        header, clashes = winner.header.with_merged_sampling(self.header, [bti.header for bti in btis])
        data = winner.data.overwrite({0: header.pack()})
        if conversions.settings:
            try:
                data = Bti(data).with_settings(header.settings._replace(**conversions.settings)).data
            except PackError:
                return None
        return Packed(data, [*conversions.clashes, *clashes])

    def conversions_among(self, versions: Sequence[Bti]) -> Conversions:
        """Return the conversions, or none if the versions have only one new picture, to be taken whole."""
        has_rivals = len({version.content() for version in versions} - {self.content()}) > 1
        if not (converted := {n for n, one in enumerate(versions) if has_rivals and self._converts_to(one)}):
            return Conversions(set(), {}, [])
        rows = (bti.header.settings for bti in (self, *versions))
        old, *new = ({field: getattr(row, field) for field in PIXEL_SETTINGS} for row in rows)
        chosen, clashes = winners(old, new, PIXEL_SETTINGS.__getitem__)
        return Conversions(converted, {field: new[index][field] for field, index in chosen.items()}, clashes)

    def _converts_to(self, other: Bti) -> bool:
        """Return whether the other picture is just this one, in another format or with other mipmaps."""
        if other.content() == self.content() or (other.width, other.height) != (self.width, self.height):
            return False
        try:
            return Bti(self.with_settings(other.header.settings).data).content() == other.content()
        except PackError:
            return False

    def views(self, context: Context) -> Views:
        png = self.png_view(f"{context.name}.png")

        def rows() -> list[Row]:
            return [(png.name, *self.header.settings)]

        def store(changes: Mapping[int, Row]) -> Packed:
            return self.with_settings(Settings._make(cast(tuple[int, ...], changes[0][1:])))

        columns = RowName("picture"), *COLUMNS
        return [
            png._replace(part="pixels"),
            settings_view(f"{context.name}.csv", self.data, columns, rows, store),
        ]

    def check_new_size(self, width: int, height: int) -> None:
        _check_sides(width, height)
        if self.levels > 1 and not self.header.with_size(width, height).suits_mipmaps:
            raise PackError(
                f"{width}x{height} is not allowed: as it has mipmaps, each side must be a power of two"
            )

    def decode(self) -> Raster:
        from gdfs.formats.gamecube.bti_pixels import COLOURS, read_level
        from gdfs.media.pictures.raster import Raster, unpack_numbers

        values = read_level(self.encoding, self._first_level(), self.width)[: self.height, : self.width]
        if not self.colours:
            return Raster(values, None, COLOURS[self._colour_name])
        palette = unpack_numbers(self.stored_palette.read(), 16, ">")
        return Raster(values & (self.capacity - 1), palette, COLOURS[self._colour_name])

    def _first_level(self) -> bytes:
        return self.data.read(self._pixels_at, self.encoding.size(self.width, self.height))

    def save(self, painted: Raster) -> Packed:
        from gdfs.formats.gamecube import cmpr

        height, width = painted.values.shape
        is_same_size = (width, height) == (self.width, self.height)
        if is_same_size and self.encoding.name == "CMPR":
            painted = cmpr.as_the_console_mixes(painted, self._first_level())
        data, warnings, _ = super().save(painted)
        new = Bti(data)
        if not self.header.has_alpha and self._gains_transparency(painted.pixels(), new):
            data = data.overwrite({0: new.header._replace(has_alpha=1).pack()})
        return Packed(data, warnings if is_same_size else [*warnings, *new.header.wrap_warnings()])

    def _gains_transparency(self, saved: Pixels, new: Bti) -> bool:
        if self.encoding.name in ("I4", "I8"):  # their alpha is their grey, and nobody paints it
            return False
        before, after = self.decode().pixels()[..., 3], new.decode().pixels()[..., 3]
        was = before if before.shape == after.shape else before.min()
        return bool(((saved[..., 3] < was) & (after < was)).any())

    def with_raster(self, new: Raster) -> Bti:
        from gdfs.formats.gamecube.bti_pixels import pack_level
        from gdfs.media.pictures.raster import pack_numbers

        height, width = new.values.shape
        header = self.header.with_size(width, height)
        first = pack_level(self.encoding, new.values, self._first_level() if header == self.header else None)
        palette = b"" if new.palette is None else pack_numbers(new.palette, 16, ">")
        return self._rebuilt(header, first + self._mipmaps(new, range(1, header.levels)), palette)

    def with_palette(self, palette: Numbers) -> Bti:
        from gdfs.media.pictures.raster import pack_numbers

        return Bti(self.data.overwrite({self._palette_at: pack_numbers(palette, 16, ">")}))

    def with_settings(self, new: Settings) -> Packed:
        """Return the file with these settings. Its pixels are encoded again only for another format."""
        old = self.header.settings
        bti = Bti(self.data.overwrite({0: self.header.with_sampling(new).pack()}))
        warnings = [text for text in bti.header.wrap_warnings() if text not in self.header.wrap_warnings()]
        if new.mipmaps != old.mipmaps:
            bti = bti._with_mipmaps(new.mipmaps)
            if new.mipmaps and not self.header.suits_mipmaps:
                warnings.append(
                    "its mipmaps are off unless its PNG is saved with sides that are powers of two"
                )
        palette_kind = self._palette_kind_for(new)
        if (new.kind, palette_kind) == (old.kind, old.palette_kind):
            return Packed(bti.data, warnings)
        data, losses, _ = bti._blank(new.kind, palette_kind).showing(self)
        return Packed(data, [*losses, *warnings])

    def _palette_kind_for(self, new: Settings) -> int:
        """Return the palette's format. Where the row gives none, it is the nearest to the present colours."""
        if not ENCODINGS[new.kind].capacity:
            return NO_PALETTE
        if new.palette_kind != NO_PALETTE:
            return new.palette_kind
        nearest = "IA8" if self._colour_name.startswith("I") else self._colour_name
        return PALETTE_ENCODINGS.index(nearest if nearest in PALETTE_ENCODINGS else "RGB5A3")

    def _with_mipmaps(self, count: int) -> Bti:
        """Return it with that many mipmaps. Those that it has are kept, as they may be drawn by hand."""
        if count > (most := max(self.width, self.height).bit_length() - 1):
            raise PackError(
                f"the original is {self.width}x{self.height}, so it can have at most {most} mipmaps"
            )
        kept = self.stored_pixels.read(0, sum(self.encoding.level_sizes(self.width, self.height, count + 1)))
        pixels = kept + self._mipmaps(self.decode(), range(self.levels, count + 1))
        return self._rebuilt(self.header.with_levels(count + 1), pixels, self.stored_palette.read())

    def _mipmaps(self, base: Raster, levels: range) -> bytes:
        from gdfs.formats.gamecube.bti_pixels import pack_level
        from gdfs.media.pictures.mipmaps import mipmap

        return b"".join(pack_level(self.encoding, mipmap(base, level)) for level in levels)

    def _blank(self, kind: int, palette_kind: int) -> Bti:
        """Return it with blank pixels in another format."""
        encoding = ENCODINGS[kind]
        if encoding.name == "C14X2" and kind != self.header.kind:
            raise PackError("the game reads at most 256 colours of a palette, so use C8 and not C14X2")
        colours = int(encoding.capacity > 0)
        header = self.header._replace(
            kind=kind, has_palette=colours, palette_kind=max(0, palette_kind), colours=colours
        )
        pixels = bytes(sum(encoding.level_sizes(self.width, self.height, self.levels)))
        return self._rebuilt(
            header if colours else header._replace(palette_offset=0), pixels, bytes(2 * colours)
        )

    def _rebuilt(self, header: Header, pixels: bytes, palette: bytes) -> Bti:
        """Return this file with another header, pixels and palette, in the order that it had them."""
        if len(pixels) == self.stored_pixels.size and len(palette) == self.stored_palette.size:
            body = {self._pixels_at: pixels} | ({self._palette_at: palette} if palette else {})
            return Bti(self.data.overwrite({0: header.pack()} | body))
        is_palette_first = bool(self.colours) and self._palette_at < self._pixels_at
        data = self.data.slice(0, self._palette_at if is_palette_first else self._pixels_at).padded(ALIGNMENT)
        if is_palette_first:
            palette_at, data = data.size, Blob.join([data, Blob.of(palette)]).padded(ALIGNMENT)
        header, data = header._replace(pixel_offset=data.size), Blob.join([data, Blob.of(pixels)])
        if not is_palette_first:
            palette_at, data = data.size, Blob.join([data, Blob.of(palette)])
        if palette:
            header = header._replace(colours=len(palette) // 2, palette_offset=palette_at)
        return Bti(data.overwrite({0: header.pack()}))


def _check_sides(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise PackError(f"{width}x{height} is not allowed: each side must be from 1 to {MAX_SIDE}")
