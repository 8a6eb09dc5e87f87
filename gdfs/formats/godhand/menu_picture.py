"""T32: a menu picture."""

from gdfs.formats.base import Format


class MenuPicture(Format):
    label = "T32 picture"
