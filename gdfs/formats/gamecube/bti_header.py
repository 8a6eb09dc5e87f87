"""The header of a texture, in a BTI or in a model, and the settings in it that a modder may change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from struct import Struct
from typing import Any, NamedTuple

from gdfs.formats.gamecube.bti_encodings import ENCODINGS, PALETTE_ENCODINGS
from gdfs.formats.parts import winners
from gdfs.formats.settings import Keyword
from gdfs.media.tables.columns import Integer

HEADER = Struct(">BBHHBBBBHIB3sBBBBB3sI")
LOD_STEP = 8  # of `max_lod`, for each mipmap
CLAMP, NEAREST, LINEAR = 0, 0, 1
NO_PALETTE = -1

WRAPS = {CLAMP: "clamp", 1: "repeat", 2: "mirror"}
FILTERS = {NEAREST: "nearest", LINEAR: "linear"}
MIPMAP_FILTERS = {
    2: "nearest_mipmap_nearest",
    3: "linear_mipmap_nearest",
    4: "nearest_mipmap_linear",
    5: "linear_mipmap_linear",
}
_WITH_MIPMAPS = {NEAREST: 4, LINEAR: 5}


class Settings(NamedTuple):
    """A row of the CSV, after the picture's name."""

    kind: int
    palette_kind: int
    wrap_s: int
    wrap_t: int
    min_filter: int
    mag_filter: int
    mipmaps: int


COLUMNS = (
    Keyword("pixel_format", {kind: encoding.name for kind, encoding in ENCODINGS.items()}),
    Keyword("palette_format", {NO_PALETTE: "", **dict(enumerate(PALETTE_ENCODINGS))}, {"none": NO_PALETTE}),
    Keyword("wrap_s", WRAPS),
    Keyword("wrap_t", WRAPS),
    Keyword("min_filter", FILTERS | MIPMAP_FILTERS),
    Keyword("mag_filter", FILTERS),
    Integer("mipmaps"),
)
# The settings that change the stored pixels, with their columns.
PIXEL_SETTINGS = {"kind": "pixel_format", "palette_kind": "palette_format", "mipmaps": "mipmaps"}


class Header(NamedTuple):
    kind: int
    has_alpha: int = 0  # often junk in a model
    width: int = 1
    height: int = 1
    wrap_s: int = CLAMP
    wrap_t: int = CLAMP
    has_palette: int = 0
    palette_kind: int = 0
    colours: int = 0
    palette_offset: int = 0
    has_mipmaps: int = 0
    lod_options: bytes = bytes(3)
    min_filter: int = LINEAR
    mag_filter: int = LINEAR
    min_lod: int = 0
    max_lod: int = 0
    levels: int = 1  # the picture and its mipmaps; 0 also means 1
    bias: bytes = bytes(3)
    pixel_offset: int = HEADER.size

    def pack(self) -> bytes:
        return HEADER.pack(*self)

    @property
    def settings(self) -> Settings:
        palette_kind = self.palette_kind if ENCODINGS[self.kind].capacity else NO_PALETTE
        return Settings(self.kind, palette_kind, **self.sampling, mipmaps=max(0, self.levels - 1))

    @property
    def sampling(self) -> dict[str, int]:
        """The wrapping and the filters, which are the settings that leave the pixels as they are."""
        return {field: getattr(self, field) for field in ("wrap_s", "wrap_t", "min_filter", "mag_filter")}

    @property
    def suits_mipmaps(self) -> bool:
        return self.width.bit_count() == self.height.bit_count() == 1

    def without_offsets(self) -> Header:
        return self._replace(pixel_offset=0, palette_offset=0)

    def without_sampling(self) -> Header:
        """Return only what describes the picture, to compare headers by."""
        return self.without_offsets()._with(dict.fromkeys(self.sampling, 0))

    def with_merged_sampling(self, original: Header, versions: Sequence[Header]) -> tuple[Header, list[str]]:
        """Return it with each sampling setting from the last version to change that, and any clashes."""
        samplings = [version.sampling for version in versions]
        chosen, clashes = winners(original.sampling, samplings, str)
        merged = original.sampling | {field: samplings[index][field] for field, index in chosen.items()}
        return self._with(merged), clashes

    def _with(self, fields: Mapping[str, Any]) -> Header:
        return self._replace(**fields)

    def with_sampling(self, new: Settings) -> Header:
        """Return it with new wrapping and filters. Its first mipmaps get a filter that uses them."""
        min_filter = new.min_filter
        if new.mipmaps and self.levels <= 1 and min_filter == self.min_filter:
            min_filter = _WITH_MIPMAPS.get(min_filter, min_filter)
        return self._replace(
            wrap_s=new.wrap_s, wrap_t=new.wrap_t, min_filter=min_filter, mag_filter=new.mag_filter
        )

    def with_size(self, width: int, height: int) -> Header:
        """Return it with other sides, and with as many of its mipmaps as they allow."""
        if (width, height) == (self.width, self.height):
            return self
        new = self._replace(width=width, height=height)
        levels = min(self.levels, max(width, height).bit_length())
        return (
            new.with_levels(levels)
            if levels < self.levels or (levels > 1 and not self.suits_mipmaps)
            else new
        )

    def with_levels(self, levels: int) -> Header:
        """Return it with that many levels. They stay switched off while a side is no power of two."""
        max_lod = LOD_STEP * (levels - 1) if self.suits_mipmaps else 0
        return self._replace(
            levels=levels, has_mipmaps=int(max_lod > 0), min_lod=min(self.min_lod, max_lod), max_lod=max_lod
        )

    def wrap_warnings(self) -> list[str]:
        return [
            f"it is set to {WRAPS[wrap]}, which needs a {name} that is a power of two, and {side} is not; "
            f"resize it, or set {column} to clamp"
            for name, side, column, wrap in [
                ("width", self.width, "wrap_s", self.wrap_s),
                ("height", self.height, "wrap_t", self.wrap_t),
            ]
            if wrap in WRAPS and wrap != CLAMP and side.bit_count() != 1
        ]
