"""BMG: dialogue."""

from gdfs.formats.base import Format


class Dialogue(Format):
    label = "BMG dialogue"
    magic = (b"MESG",)
