"""What the formats that are pictures share: the PNG view, and saving it."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged
from gdfs.core.limits import MAX_PICTURE_SIDE
from gdfs.formats.base import Context, Facts, Format, Packed, View, Views
from gdfs.formats.orphans import UNNAMED, refuse_orphan
from gdfs.media.pictures import png

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Numbers, Pixels, Raster


class Picture(Format):
    """A texture. The constructor reads the header alone; NumPy is imported to decode, and Pillow to save."""

    width: int
    height: int
    colours: int  # the length of the palette, or 0 if it has none
    levels = 1  # the picture itself, and its mipmaps
    header_at = 0
    suffixes: ClassVar[tuple[str, ...]] = ()  # that files of this format are usually named with

    @classmethod
    def from_view(cls, name: str, saved: Blob, context: Context) -> tuple[str, Packed] | None:
        refuse_orphan(name, [*cls.suffixes, UNNAMED], ".png")
        return None

    @property
    @abstractmethod
    def pixel_format(self) -> str: ...

    @property
    def capacity(self) -> int:
        """The length that its palette may grow to."""
        return self.colours

    @abstractmethod
    def decode(self) -> Raster: ...

    @abstractmethod
    def with_raster(self, new: Raster) -> Picture:
        """Return it with these stored values, of any size that is allowed, and mipmaps made from them."""

    def with_palette(self, palette: Numbers) -> Picture:
        """Return it with another palette of the same length. Override this to keep any mipmaps."""
        return self.with_raster(self.decode()._replace(palette=palette))

    @abstractmethod
    def check_new_size(self, width: int, height: int) -> None:
        """Raise a PackError that names the sizes allowed, unless this is one."""

    def check_dimensions(self) -> None:
        if not (0 < self.width <= MAX_PICTURE_SIDE and 0 < self.height <= MAX_PICTURE_SIDE):
            raise Damaged(
                f"it claims {self.width}x{self.height} pixels; the limit is {MAX_PICTURE_SIDE} a side"
            )

    def facts(self) -> Facts:
        return {
            "width": self.width,
            "height": self.height,
            "pixel_format": self.pixel_format,
            "colours": self.colours or None,
            "mipmaps": self.levels - 1,
        }

    def views(self, context: Context) -> Views:
        return [self.png_view(f"{context.name}.png")]

    def png_view(self, name: str) -> View:
        return View(name, self._png, self._apply)

    def with_pixels(self, pixels: Pixels) -> Picture:
        """Return it with these pixels. Those that look as they did keep their stored values."""
        from gdfs.media.pictures.fitting import fit

        return self.with_raster(fit(self.decode(), pixels, self.capacity))

    def save(self, painted: Raster) -> Packed:
        from gdfs.media.pictures.fitting import recoloured

        old, pixels = self.decode(), painted.pixels()
        if old.looks_like(pixels):
            return Packed(self.data)
        palette = recoloured(old, painted)
        new = self.with_pixels(pixels) if palette is None else self.with_palette(palette)
        return Packed(new.data, self._losses(pixels, new.decode().pixels()))

    def showing(self, source: Picture) -> Packed:
        """Return this picture, which is blank, with the pixels of one of its size in another format."""
        from gdfs.media.pictures.fitting import converted

        old = source.decode()
        new = self.with_raster(converted(old, self.decode(), self.capacity))
        return Packed(new.data, self._losses(old.pixels(), new.decode().pixels()))

    def _losses(self, saved: Pixels, stored: Pixels) -> list[str]:
        from gdfs.media.pictures.painted import loss

        changed, largest = loss(saved, stored)
        if not changed:
            return []
        room = f", with {self.capacity} colours at most" if self.capacity else ""
        return [
            f"colours were lost: {changed} pixel{'s' * (changed > 1)} changed, by up to {largest} of 255, "
            f"to fit its format ({self.pixel_format}{room}); see the result with `gdfs cat --as-packed`"
        ]

    def _png(self) -> Blob:
        size = png.size(self.width, self.height, self.colours if self.colours <= 256 else 0)
        return computed(("png", self.data.identity, self.header_at), lambda: self.decode().to_png(), size)

    def _apply(self, saved: Blob) -> Packed:
        from gdfs.media.pictures.painted import read_png

        return self.save(read_png(saved, self._check_size, self.decode))

    def _check_size(self, width: int, height: int) -> None:
        if (width, height) != (self.width, self.height):
            self.check_new_size(width, height)
