"""BNR, the banner that the console's menu shows for a disc: a picture, and titles in one language or six."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Context, Facts, Packed, Views
from gdfs.formats.gamecube.bti_encodings import ENCODINGS, KINDS
from gdfs.formats.orphans import refuse_orphan
from gdfs.formats.parts import winners
from gdfs.formats.picture import Picture
from gdfs.formats.settings import RowName, naming, settings_view
from gdfs.media.tables.columns import Prose
from gdfs.media.tables.table import Row

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Raster

LANGUAGES = {b"BNR1": ("any",), b"BNR2": ("English", "German", "French", "Spanish", "Italian", "Dutch")}
TEXT_SIZES = {"short_title": 32, "short_maker": 32, "title": 64, "maker": 64, "description": 128}
PIXELS_AT, TEXTS_AT = 0x20, 0x1820
ENCODING = ENCODINGS[KINDS["RGB5A3"]]
COLUMNS = RowName("language"), *map(Prose, TEXT_SIZES)
DISC_HEADER, REGION_AT = "../sys/boot.bin", 3
SHIFT_JIS, WESTERN = "cp932", "cp1252"


class Banner(Picture):
    label = "BNR banner"
    magic = tuple(LANGUAGES)
    suffixes = (".bnr",)
    pixel_format = ENCODING.name
    width, height, colours = 96, 32, 0

    @classmethod
    def from_view(cls, name: str, saved: Blob, context: Context) -> tuple[str, Packed] | None:
        refuse_orphan(name, cls.suffixes, ".csv")
        return super().from_view(name, saved, context)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._languages = LANGUAGES[data.read(0, 4)]
        self._extents: dict[tuple[str, str], tuple[int, int]] = {}  # of each text, by language and column
        end = TEXTS_AT
        for language in self._languages:
            for column, size in TEXT_SIZES.items():
                self._extents[language, column], end = (end, end + size), end + size
        if data.size < end:
            raise Damaged(f"it is cut off at byte {data.size} of {end}")

    def facts(self) -> Facts:
        return {**super().facts(), "languages": len(self._languages)}

    def views(self, context: Context) -> Views:
        rows, store = partial(self._rows, context), partial(self._store, context)
        return [
            self.png_view(f"{context.name}.png")._replace(part="pixels"),
            settings_view(f"{context.name}.csv", self.data, COLUMNS, rows, store),
        ]

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        """Take the picture, and each text, whole from the last mod that changes it."""
        if any((one.size, one.read(0, 4)) != (self.data.size, self.data.read(0, 4)) for one in versions):
            return None
        extents = {"the picture": (PIXELS_AT, TEXTS_AT)}
        extents |= {f"{language}, {column}": extent for (language, column), extent in self._extents.items()}
        original, *changed = (
            {name: data.slice(*extent).read() for name, extent in extents.items()}
            for data in (self.data, *versions)
        )
        chosen, clashes = winners(original, changed, str)
        patches = {extents[name][0]: changed[index][name] for name, index in chosen.items()}
        return Packed(self.data.overwrite(patches), clashes)

    def check_new_size(self, width: int, height: int) -> None:
        raise PackError(f"{width}x{height} is not allowed: a banner must stay {self.width}x{self.height}")

    def decode(self) -> Raster:
        from gdfs.formats.gamecube.bti_pixels import COLOURS, read_level
        from gdfs.media.pictures.raster import Raster

        stored = self.data.slice(PIXELS_AT, TEXTS_AT).read()
        return Raster(read_level(ENCODING, stored, self.width), None, COLOURS[ENCODING.name])

    def with_raster(self, new: Raster) -> Banner:
        from gdfs.formats.gamecube.bti_pixels import pack_level

        return Banner(self.data.overwrite({PIXELS_AT: pack_level(ENCODING, new.values)}))

    def _text(self, language: str, column: str) -> bytes:
        return self.data.slice(*self._extents[language, column]).read().partition(b"\0")[0]

    def _encoding(self, context: Context) -> str:
        """Return Shift-JIS for a Japanese disc, or for a banner on no disc that has kana in it."""
        if len(self._languages) > 1:
            return WESTERN
        if disc_header := context.read(DISC_HEADER):
            return SHIFT_JIS if disc_header.read(REGION_AT, 1) == b"J" else WESTERN
        text = b" ".join(self._text(*key) for key in self._extents).decode(SHIFT_JIS, "replace")
        return SHIFT_JIS if any("\u3041" <= character <= "\u30ff" for character in text) else WESTERN

    def _rows(self, context: Context) -> list[Row]:
        encoding = self._encoding(context)

        def cell(language: str, column: str) -> str:
            """Return a text as it will be read back, so that an untouched one is known for that."""
            return Prose(column).parse(self._text(language, column).decode(encoding, "replace"))

        return [
            (language, *(cell(language, column) for column in TEXT_SIZES)) for language in self._languages
        ]

    def _store(self, context: Context, changes: Mapping[int, Row]) -> Packed:
        encoding, rows, patches = self._encoding(context), self._rows(context), {}
        for index, (_, *texts) in changes.items():
            language = self._languages[index]
            for column, old, new in zip(TEXT_SIZES, rows[index][1:], texts, strict=True):
                if new != old:
                    with naming(f"language {language}, column {column}"):
                        start, _ = self._extents[language, column]
                        patches[start] = _encoded(str(new), encoding, TEXT_SIZES[column])
        return Packed(self.data.overwrite(patches))


def _encoded(text: str, encoding: str, size: int) -> bytes:
    text = unicodedata.normalize("NFC", text)
    try:
        stored = text.encode(encoding)
    except UnicodeEncodeError as error:
        raise PackError(f'the encoding of this banner, {encoding}, has no "{text[error.start]}"') from None
    if b"\0" in stored:
        raise PackError("a text cannot hold a NUL")
    if len(stored) >= size:
        raise PackError(f"it takes {len(stored)} bytes, and there is room for {size - 1}")
    return stored.ljust(size, b"\0")
