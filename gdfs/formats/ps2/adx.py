"""ADX, CRI's sound format."""

from gdfs.formats.base import Format


class Adx(Format):
    label = "ADX sound"
