"""DZB: collision."""

from gdfs.formats.base import Format


class Collision(Format):
    label = "DZB collision"
