"""The three things that an animation changes in a joint, under glTF's word for them. It needs no NumPy."""

from typing import Literal

Path = Literal["translation", "rotation", "scale"]

PATHS: tuple[Path, ...] = ("translation", "rotation", "scale")
TRANSLATION, ROTATION, SCALE = range(3)
