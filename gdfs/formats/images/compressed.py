"""Which kind of compressed image a file is."""

from typing import NamedTuple

from gdfs.core.blob import Blob


class PlainImage(NamedTuple):
    label: str  # of the way that it is stored, such as "RVZ"
    data: Blob


def plain_image(stored: Blob) -> PlainImage | None:
    """None if it is no compressed image. Raises Unsupported or Damaged, with the cause and any advice."""
    return None
