"""A J3D file and its sections."""

from gdfs.formats.base import Format


class J3d(Format):
    label = "J3D model"
    magic = (b"J3D2",)
