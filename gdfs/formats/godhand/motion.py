"""MOT: a motion."""

from gdfs.formats.base import Format


class Motion(Format):
    label = "MOT motion"
    magic = (b"mtb3",)
