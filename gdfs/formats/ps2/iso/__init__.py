"""ISO 9660, with or without Rock Ridge, Joliet and UDF beside it."""

from gdfs.formats.ps2.iso.image import Iso

__all__ = ["Iso"]
