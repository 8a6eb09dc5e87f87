"""A texture, and its view as a PNG."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.computed import Computed
from gdfs.core.errors import Damaged
from gdfs.core.limits import MAX_PICTURE_SIDE
from gdfs.formats.base import Context, Format, Packed, View
from gdfs.media.pictures import png

if TYPE_CHECKING:
    from gdfs.media.pictures.raster import Pixels, Raster


class Picture(Format):
    """The constructor reads the header alone. NumPy comes in with `decode` and `encode`."""

    width: int
    height: int
    colours: int  # the length of the palette, or 0 if it has none

    @abstractmethod
    def decode(self) -> Raster: ...

    @abstractmethod
    def encode(self, pixels: Pixels) -> Blob:
        """This file with other pixels, keeping the stored form of those that look the same."""

    @abstractmethod
    def check_new_size(self, width: int, height: int) -> None:
        """Raise a PackError that names the sizes allowed."""

    def check_dimensions(self) -> None:
        if not (0 < self.width <= MAX_PICTURE_SIDE and 0 < self.height <= MAX_PICTURE_SIDE):
            raise Damaged(
                f"it claims {self.width}x{self.height} pixels; the limit is {MAX_PICTURE_SIDE} a side"
            )

    def views(self, context: Context) -> list[View]:
        return [self.png_view(f"{context.name}.png")]

    def png_view(self, name: str) -> View:
        return View(name, self._png, self._apply)

    def _png(self) -> Blob:
        colours = self.colours if self.colours <= 256 else 0
        source = Computed(("png", self.data.identity), lambda: self.decode().to_png())
        return Blob(source, 0, png.size(self.width, self.height, colours))

    def _apply(self, saved: Blob) -> Packed:
        from gdfs.media.pictures.painted import read_png

        pixels = read_png(saved, self._check_size)
        return Packed(self.data if self.decode().looks_like(pixels) else self.encode(pixels))

    def _check_size(self, width: int, height: int) -> None:
        if (width, height) != (self.width, self.height):
            self.check_new_size(width, height)
