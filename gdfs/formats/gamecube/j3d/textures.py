"""TEX1: a BTI header for each texture, whose two offsets count from that header, and then the data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged, FormatError
from gdfs.core.names import safe_names
from gdfs.formats.gamecube.bti import ENCODINGS, Bti
from gdfs.formats.gamecube.j3d.sections import ALIGNMENT, Section
from gdfs.formats.layout import shift

HEADER = Struct(">BcHHBBcBHI7sBB3sI")
HEADERS_AT, NAMES_AT = 0x0C, 0x10
LOD_STEP = 8  # of `max_lod`, for each mipmap


class Header(NamedTuple):
    kind: int
    alpha: bytes  # often junk
    width: int
    height: int
    wrap_s: int
    wrap_t: int
    has_palette: bytes
    palette_kind: int
    colours: int
    palette_offset: int
    filtering: bytes
    max_lod: int
    levels: int
    bias: bytes
    pixel_offset: int


class Texture:
    """One header. Its extents are in the section, and stop at the section's end."""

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

    def _level_sizes(self) -> Iterator[int]:
        width, height = self.header.width, self.header.height
        if encoding := ENCODINGS.get(self.header.kind):
            for level in range(min(max(1, self.header.levels), max(width, height).bit_length())):
                yield encoding.size(max(1, width >> level), max(1, height >> level))

    def check(self, headers_end: int) -> None:
        if self.header.kind not in ENCODINGS:
            raise Damaged(f"its format, {self.header.kind}, is unknown")
        if not self.levels or self.pixels[0] < headers_end:
            raise Damaged("its pixels lie outside the data")
        if self.colours and not headers_end <= self.palette[0] <= self._data.size - 2 * self.colours:
            raise Damaged("its palette lies outside the data")

    def as_bti(self, sharers: Sequence[Texture]) -> Bti:
        """It repeats if any of them does, so that a new size is judged for them all."""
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
        """Equal for textures that show one picture."""
        header = self.header
        palette = self.colours and (header.palette_kind, self._data.slice(*self.palette).read())
        return self.pixels[0], header.kind, header.width, header.height, palette

    def header_for(self, old: Bti, new: Bti) -> Header:
        header = self.header._replace(width=new.width, height=new.height)
        if new.colours != old.colours:
            header = header._replace(colours=new.colours)
        if header.levels > new.levels:
            max_lod = min(header.max_lod, LOD_STEP * (new.levels - 1))
            header = header._replace(levels=new.levels, max_lod=max_lod)
        return header


class SharedPicture(NamedTuple):
    """The textures that show one picture, each perhaps with its own wrapping and copy of the palette."""

    textures: list[Texture]
    bti: Bti

    @property
    def name(self) -> str:
        first = self.textures[0]
        return safe_names([(first.slot, f"{first.slot:03}" + (first.name and f"_{first.name}"))])[0]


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

    def replaced(self, picture: SharedPicture, new: Bti) -> Blob:
        """The section with `new` for a picture. What follows shifts, and what overlaps it keeps its bytes."""
        data = self._section.data
        sharers = {texture.slot for texture in picture.textures}
        parts = _Parts()
        pixels_at = picture.textures[0].pixels[0]
        extent = pixels_at, max(texture.pixels[1] for texture in picture.textures)
        if any(other.pixels[0] == pixels_at for other in self.all if other.slot not in sharers):
            extent = data.size, data.size  # even if the pixels stay, or two pictures could become one
        pixels = parts.add(extent, _pixels(new))
        pointers = []
        for texture in self.all:
            if texture.slot in sharers:
                pointers.append((pixels, parts.add(texture.palette, _palette(new))))
            else:
                pointers.append((parts.add(texture.pixels), parts.add(texture.palette)))
        names = parts.add(self._section.names_extent(NAMES_AT)) if self._section.offset(NAMES_AT) else None

        layout = shift(data, parts.extents, parts.changes, ALIGNMENT)
        patches = {} if names is None else {NAMES_AT: layout.starts[names].to_bytes(4, "big")}
        for texture, slots in zip(self.all, pointers, strict=True):
            header = texture.header_for(picture.bti, new) if texture.slot in sharers else texture.header
            offsets = {
                field: layout.starts[slot] - texture.at
                for field, slot in zip(("pixel_offset", "palette_offset"), slots, strict=True)
                if slot is not None
            }
            patches[texture.at] = HEADER.pack(*header._replace(**offsets))  # type: ignore[arg-type]
        patched = layout.data.overwrite(patches)
        return patched if patched.size == data.size else patched.padded(ALIGNMENT)


class _Parts:
    """The ranges of a section that something points at, each with a slot for `shift`."""

    def __init__(self) -> None:
        self.extents: dict[int, tuple[int, int]] = {}
        self.changes: dict[int, Blob] = {}
        self._slots: dict[object, int] = {}

    def add(self, extent: tuple[int, int], new: Blob | None = None) -> int | None:
        """None where there is nothing to point at."""
        if extent[0] >= extent[1] and not (new and new.size):
            return None
        slot = self._slots.setdefault((extent, new is None), len(self._slots))
        self.extents[slot] = extent
        if new is not None:
            self.changes[slot] = new
        return slot


def _pixels(bti: Bti) -> Blob:
    size = sum(bti.level_sizes(bti.width, bti.height, bti.levels))
    return bti.data.slice(bti.pixels_at, bti.pixels_at + size)


def _palette(bti: Bti) -> Blob:
    return bti.data.slice(bti.palette_at, bti.palette_at + 2 * bti.colours) if bti.colours else EMPTY
