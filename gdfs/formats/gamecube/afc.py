"""AFC: streamed music."""

from gdfs.formats.base import Format


class Afc(Format):
    label = "AFC music"
