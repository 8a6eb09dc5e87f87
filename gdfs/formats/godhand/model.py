"""MD and SCR: models."""

from gdfs.formats.base import Format


class Model(Format):
    label = "MD/SCR model"
    magic = (b"scr\x00",)
