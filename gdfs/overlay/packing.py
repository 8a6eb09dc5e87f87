"""The former names of two functions of `file`."""

from gdfs.overlay.file import alignment_within as step_within
from gdfs.overlay.file import culprits

__all__ = ["culprits", "step_within"]
