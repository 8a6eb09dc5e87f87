"""TEX1: a BTI header for each texture, whose two offsets count from that header, and then the data."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged, FormatError
from gdfs.core.names import safe_names
from gdfs.formats.gamecube.bti import ENCODINGS, Bti
from gdfs.formats.gamecube.bti_header import HEADER, Header, Settings
from gdfs.formats.gamecube.j3d.sections import ALIGNMENT, Section
from gdfs.formats.layout import shift

HEADERS_AT, NAMES_AT = 0x0C, 0x10


class Texture:
    """One of a model's textures: its header, and where in the section its pixels and palette lie."""

    def __init__(self, section: Section, slot: int, name: str) -> None:
        self.slot, self.name, self._data = slot, name, section.data
        self.at = section.offset(HEADERS_AT) + HEADER.size * slot
        self.header = header = Header(*section.record(HEADERS_AT, HEADER, slot))
        pixels_at, palette_at = self.at + header.pixel_offset, self.at + header.palette_offset
        ends = [pixels_at + size for size in accumulate(self._level_sizes())]
        self.levels = sum(end <= self._data.size for end in ends)
        self.colours = min(header.colours, ENCODINGS[header.kind].capacity) if ends else 0
        self.pixels = pixels_at, ends[self.levels - 1] if self.levels else self._data.size
        self.palette = palette_at, min(palette_at + 2 * self.colours, self._data.size)

    def _level_sizes(self) -> list[int]:
        width, height = self.header.width, self.header.height
        levels = min(max(1, self.header.levels), max(width, height).bit_length())
        encoding = ENCODINGS.get(self.header.kind)
        return encoding.level_sizes(width, height, levels) if encoding else []

    def check(self, headers_end: int) -> None:
        if self.header.kind not in ENCODINGS:
            raise Damaged(f"its format, {self.header.kind}, is unknown")
        if not self.levels or self.pixels[0] < headers_end:
            raise Damaged("its pixels lie outside the data")
        if self.colours and not headers_end <= self.palette[0] <= self._data.size - 2 * self.colours:
            raise Damaged("its palette lies outside the data")

    @property
    def settings(self) -> Settings:
        return self.header.settings._replace(mipmaps=self.levels - 1)

    def as_bti(self, sharers: Sequence[Texture]) -> Bti:
        """Return it as a BTI, which repeats if any sharer does, so that a new size is judged for all."""
        pixels = self._data.slice(*self.pixels)
        header = HEADER.pack(
            *self.header._replace(
                wrap_s=max(texture.header.wrap_s for texture in sharers),
                wrap_t=max(texture.header.wrap_t for texture in sharers),
                colours=self.colours,
                levels=self.levels,
                pixel_offset=HEADER.size,
                palette_offset=HEADER.size + pixels.size if self.colours else 0,
            )
        )
        # Keyed by its bytes, so that the cache knows the picture again when the model is parsed anew.
        keyed = computed(("TEX1 header", header), lambda: header, len(header))
        return Bti(Blob.join([keyed, pixels, self._data.slice(*self.palette) if self.colours else EMPTY]))

    def appearance(self) -> Hashable:
        """Return a value that is equal for textures that show one picture."""
        header = self.header
        palette = self.colours and (header.palette_kind, self._data.slice(*self.palette).read())
        return self.pixels[0], header.kind, header.width, header.height, palette

    def header_for(self, old: Bti, new: Bti) -> Header:
        """Return its header once its picture has the size, the format and the palette of `new`."""
        header = self.header.with_size(new.width, new.height)
        if new.pixel_format != old.pixel_format:
            own = new.header
            header = header._replace(
                kind=own.kind, has_palette=own.has_palette, palette_kind=own.palette_kind
            )
        if new.colours != old.colours:
            header = header._replace(colours=new.colours)
        return header.with_levels(new.levels) if header.levels > new.levels else header


class SharedPicture(NamedTuple):
    """The textures that show one picture, each perhaps with its own wrapping and copy of the palette."""

    textures: list[Texture]
    bti: Bti

    @property
    def name(self) -> str:
        first = self.textures[0]
        return safe_names([(first.slot, f"{first.slot:03}" + (first.name and f"_{first.name}"))])[0]

    @property
    def png_name(self) -> str:
        return f"{self.name}.png"


class Change(NamedTuple):
    """What a picture becomes, with the header of each of its textures. Their offsets are worked out later."""

    picture: SharedPicture
    bti: Bti
    headers: Sequence[Header]

    @property
    def keeps_content(self) -> bool:
        old, new = self.picture.bti, self.bti
        is_same_shape = (old.pixel_format, old.width, old.height) == (new.pixel_format, new.width, new.height)
        return is_same_shape and old.content() == new.content()


class Textures:
    def __init__(self, section: Section) -> None:
        self._section = section
        self.all = [Texture(section, slot, name) for slot, name in enumerate(section.names(NAMES_AT))]
        self.faults: list[str] = []
        headers_end = section.offset(HEADERS_AT) + HEADER.size * len(self.all)
        groups = defaultdict(list)
        for texture in self.all:
            with self._noting_damage(texture):
                texture.check(headers_end)
                groups[texture.appearance()].append(texture)
        self.pictures: list[SharedPicture] = []
        for sharers in groups.values():
            with self._noting_damage(sharers[0]):
                fullest = max(sharers, key=lambda texture: texture.levels)
                self.pictures.append(SharedPicture(sharers, fullest.as_bti(sharers)))

    @contextmanager
    def _noting_damage(self, texture: Texture) -> Iterator[None]:
        try:
            yield
        except FormatError as error:
            self.faults.append(f"texture {texture.slot}: {error}")

    def png_name(self, slot: int) -> str | None:
        """Return the name of the PNG that shows a texture, or None if it is damaged or absent."""
        return self._png_names.get(slot)

    @cached_property
    def _png_names(self) -> dict[int, str]:
        return {texture.slot: picture.png_name for picture in self.pictures for texture in picture.textures}

    def layout(self) -> object:
        """Return a value that is equal for sections with the same textures, sharing the same pictures."""
        return [texture.name for texture in self.all], self._png_names

    def replaced(self, changes: Sequence[Change]) -> Blob:
        """Return the section with these changes. What follows shifts, and what overlaps keeps its bytes."""
        data, parts = self._section.data, _Parts()
        headers = {texture.slot: texture.header for texture in self.all}
        pointers: dict[int, tuple[int | None, int | None]] = {}
        for change in changes:
            headers |= {t.slot: new for t, new in zip(change.picture.textures, change.headers, strict=True)}
            if not change.keeps_content:
                pointers |= self._add_picture(parts, change)
        for texture in self.all:
            if texture.slot not in pointers:
                pointers[texture.slot] = parts.keep(texture.pixels), parts.keep(texture.palette)
        names = parts.keep(self._section.names_extent(NAMES_AT)) if self._section.offset(NAMES_AT) else None

        layout = shift(data, parts.extents, parts.changes, ALIGNMENT)
        patches = {} if names is None else {NAMES_AT: layout.starts[names].to_bytes(4, "big")}
        for texture in self.all:
            old, (pixels, palette) = texture.header, pointers[texture.slot]
            header = headers[texture.slot]._replace(
                pixel_offset=old.pixel_offset if pixels is None else layout.starts[pixels] - texture.at,
                palette_offset=old.palette_offset if palette is None else layout.starts[palette] - texture.at,
            )
            patches[texture.at] = header.pack()
        patched = layout.data.overwrite(patches)
        return patched if patched.size == data.size else patched.padded(ALIGNMENT)

    def _add_picture(self, parts: _Parts, change: Change) -> dict[int, tuple[int | None, int | None]]:
        """Add its new pixels and palettes to the parts, and return those of each of its textures."""
        sharers, new = change.picture.textures, change.bti
        at_the_end = self._section.data.size, self._section.data.size
        extent = sharers[0].pixels[0], max(texture.pixels[1] for texture in sharers)
        if self._users[extent[0]] > len(sharers):
            extent = at_the_end  # even if the pixels stay, or two pictures could become one
        pixels = parts.replace(extent, new.stored_pixels)
        extents = [texture.palette if texture.colours else at_the_end for texture in sharers]
        has_palette = new.colours or change.picture.bti.colours
        palettes = {
            one: parts.replace(one, new.stored_palette) for one in dict.fromkeys(extents) if has_palette
        }
        return {
            texture.slot: (pixels, palettes.get(one)) for texture, one in zip(sharers, extents, strict=True)
        }

    @cached_property
    def _users(self) -> Counter[int]:
        """How many textures have their pixels at each offset."""
        return Counter(texture.pixels[0] for texture in self.all)


class _Parts:
    """The ranges of a section that something points at, each with a slot for `shift`."""

    def __init__(self) -> None:
        self.extents: dict[int, tuple[int, int]] = {}
        self.changes: dict[int, Blob] = {}
        self._kept: dict[tuple[int, int], int] = {}

    def keep(self, extent: tuple[int, int]) -> int | None:
        """Return the slot of a range that keeps its bytes, or None if it is empty."""
        if extent[0] >= extent[1]:
            return None
        slot = self._kept.setdefault(extent, len(self.extents))
        self.extents[slot] = extent
        return slot

    def replace(self, extent: tuple[int, int], new: Blob) -> int:
        """Return the slot of new bytes that take the place of a range."""
        slot = len(self.extents)
        self.extents[slot], self.changes[slot] = extent, new
        return slot
